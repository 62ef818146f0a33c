/* A giant makes a dozen new allocations, so such programs wait until there is time for them. */
#include "search/faults.h"

#include <string.h>

#include "program/bytes.h"
#include "search/mutate.h"
#include "search/rare.h"

#define CHEAP_COST 4000 /* a program of up to this runs at once */
#define TIME_SHARE 0.05 /* of the other programs' cost */
#define MAX_WAITING 256 /* any more run at once too */

typedef struct Waiting
{
	uint64_t cost;
	size_t size;
	uint8_t bytes[MUTATOR_MAX_BYTES];
} Waiting;

static Waiting waiting[MAX_WAITING];
static size_t count;
static double credit;

void
faults_reset(void)
{
	count = 0;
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
	Waiting *cheapest = waiting;

	for (Waiting *each = waiting; each < waiting + count; each++)
		cheapest = each->cost < cheapest->cost ? each : cheapest;
	if (count == 0 || credit < (double) cheapest->cost)
		return false;
	credit -= (double) cheapest->cost;
	bytes_decode(program, cheapest->bytes, cheapest->size);
	memmove(cheapest, &waiting[--count], sizeof *cheapest);
	return true;
}

bool
faults_next(Program *program, Hints *hints)
{
	credit = count > 0 ? credit + TIME_SHARE * (double) rare_cost(program) : 0;
	while (follow_hint(program, hints))
	{
		Waiting *last = &waiting[count];
		uint64_t cost = rare_cost(program);

		if (cost <= CHEAP_COST || count == MAX_WAITING)
			return true;
		last->cost = cost;
		last->size = bytes_encode(program, last->bytes, sizeof last->bytes);
		count++;
	}
	return take_cheapest(program);
}
