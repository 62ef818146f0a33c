/* Shares the search between new programs, injected faults and the two sorts of mutation. */
#include "search/strategy.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "program/bytes.h"
#include "protocol/message.h"
#include "search/directed.h"
#include "search/mutate.h"
#include "search/threshold.h"

Strategy
strategy_from_environment(void)
{
	const char *name = getenv(ENV_STRATEGY);

	if (name && strcmp(name, "bytes") == 0)
		return STRATEGY_BYTES;
	return name && strcmp(name, "generate") == 0 ? STRATEGY_GENERATE : STRATEGY_FULL;
}

static Hints *hints;

void
strategy_take_hints(Hints *from)
{
	hints = from;
	thresholds_set(getenv(ENV_THRESHOLDS));
}

/* Fault injection: repeats the last program, failing an allocation that the driver pointed out. */
static bool
follow_hint(Program *last)
{
	Op fail = op_make(OP_FAIL);

	if (!hints || hints->count == 0 || hints->count > MAX_HINTS)
		return false;
	op_set(&fail, F_NTH, hints->allocations[--hints->count]);
	if (last->nops > 0 && last->ops[0].code == OP_FAIL)
		program_remove(last, 0, 1);
	return program_insert(last, 0, &fail);
}

static Program last_made;

void
strategy_note_last(const uint8_t *data, size_t size)
{
	bytes_decode(&last_made, data, size);
}

/* This gives mutants about a third of the time. */
#define MUTANT_SURCHARGE 2

/* Takes turns between mutants and new programs.  False if no feature is known. */
static bool
aim_at_rare(Program *program, Random *random)
{
	static int64_t lead; /* of the mutants */
	Sighting sighting;

	while (lead <= 0)
	{
		if (!rare_choose(program, &sighting) || program->nops == 0)
			return false;
		if (directed_mutate(program, sighting, random))
		{
			lead += MUTANT_SURCHARGE * (int64_t) MIN(rare_cost(program), MUTANT_MAX_COST);
			return true;
		}
	}
	program->nops = 0;
	mutate_program(program, NULL, random);
	lead -= (int64_t) MIN(rare_cost(program), MUTANT_MAX_COST);
	return true;
}

size_t
strategy_next(Strategy strategy, uint64_t seed, const uint8_t *data, size_t size,
			  const uint8_t *other, size_t other_size, uint8_t *out, size_t capacity)
{
	static Program second;
	Random random = {mix64(seed)};
	/* New programs find the easy bugs twice as soon as mutants do, so the search starts with them.
	 */
	bool mutates = strategy != STRATEGY_GENERATE && (!hints || hints->settled);

	if (hints)
		style_target = *hints;
	if ((strategy == STRATEGY_GENERATE || !follow_hint(&last_made)) &&
		!(mutates && aim_at_rare(&last_made, &random)))
	{
		bytes_decode(&last_made, data, mutates ? size : 0);
		bytes_decode(&second, other, other ? other_size : 0);
		mutate_program(&last_made, &second, &random);
	}
	return bytes_encode(&last_made, out, MIN(capacity, MUTATOR_MAX_BYTES));
}
