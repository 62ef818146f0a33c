/* A giant makes a dozen new allocations, so such programs wait until there is time for them. */
#include "search/faults.h"

#include "search/mutate.h"
#include "search/rare.h"
#include "search/stored.h"

#define CHEAP_COST 4000 /* a program of up to this runs at once */
#define TIME_SHARE 0.05 /* of the other programs' cost */
#define MAX_WAITING 256 /* any more run at once too */

static Stored *waiting[MAX_WAITING];
static size_t count;
static double credit;

void
faults_reset(void)
{
	while (count > 0)
		stored_share(&waiting[--count], NULL);
	credit = 0;
}

static bool
follow_hint(Program *program, Hints *hints)
{
	Op fail = op_make(OP_FAIL);

	if (hints->count == 0 || hints->count > MAX_HINTS)
		return false;
	op_set(&fail, F_NTH, hints->allocations[--hints->count]);
	if (program->nops > 0 && program->ops[0].code == OP_FAIL)
		program_remove(program, 0, 1);
	else if (hints->keeps_state)
		mutate_retry(program);
	return program_insert(program, 0, &fail);
}

static bool
take_cheapest(Program *program)
{
	Stored **cheapest = waiting;

	for (Stored **each = waiting; each < waiting + count; each++)
		cheapest = (*each)->cost < (*cheapest)->cost ? each : cheapest;
	if (count == 0 || credit < (double) (*cheapest)->cost)
		return false;
	credit -= (double) (*cheapest)->cost;
	stored_load(program, *cheapest);
	stored_share(cheapest, waiting[--count]);
	stored_share(&waiting[count], NULL);
	return true;
}

bool
faults_next(Program *program, Hints *hints)
{
	credit = count > 0 ? credit + TIME_SHARE * (double) rare_cost(program) : 0;
	while (follow_hint(program, hints))
	{
		uint64_t cost = rare_cost(program);

		if (cost <= CHEAP_COST || count == MAX_WAITING)
			return true;
		stored_keep(&waiting[count++], program, cost);
	}
	return take_cheapest(program);
}
