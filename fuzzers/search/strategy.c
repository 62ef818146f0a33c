/* Shares the search between new programs, injected faults and the two sorts of mutation. */
#include "search/strategy.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "program/bytes.h"
#include "protocol/message.h"
#include "search/directed.h"
#include "search/faults.h"
#include "search/generate.h"
#include "search/growth.h"
#include "search/hits.h"
#include "search/mutate.h"
#include "search/solve.h"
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

static Program last_made;

void
strategy_note_last(const uint8_t *data, size_t size)
{
	bytes_decode(&last_made, data, size);
}

/* The ways to a program that is aimed at the patch. */
typedef enum Way
{
	WAY_MUTANT,  /* of a program that showed a rare feature */
	WAY_SIBLING, /* a new one from that program's recipe, as in directed swarm testing */
	WAY_NEW,
	WAYS
} Way;

static const uint64_t time_shares[WAYS] = {[WAY_MUTANT] = 2, [WAY_SIBLING] = 1, [WAY_NEW] = 1};
static uint64_t spent[WAYS]; /* over the share */
static Way running = WAYS;   /* if the running program came by none */

void
strategy_note_cost(uint64_t cost)
{
	if (running < WAYS)
		spent[running] += cost / time_shares[running];
	running = WAYS;
}

static void
generate_with(Program *program, uint64_t recipe, Random *random)
{
	generate_from(program, recipe, random);
	thresholds_apply(program, random);
}

static void
generate_new(Program *program, Random *random)
{
	uint64_t recipe = random_next(random);

	rare_set_recipe(recipe);
	generate_with(program, recipe, random);
}

/* False if no feature is known. */
static bool
aim_at_rare(Program *program, Random *random)
{
	Way way = WAY_MUTANT;
	Sighting sighting;

	if (solve_next(program, random))
	{
		running = WAY_MUTANT;
		return true;
	}
	for (Way other = 0; other < WAYS; other++)
		way = spent[other] < spent[way] ? other : way;
	if (way == WAY_NEW)
		generate_new(program, random);
	for (bool made = way == WAY_NEW; !made;)
	{
		if (!rare_choose(program, &sighting) || program->nops == 0)
			return false;
		made = way == WAY_SIBLING && rare_recipe();
		if (made)
			generate_with(program, rare_recipe(), random);
		else
			made = directed_mutate(program, sighting, random);
	}
	running = way;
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
	if (strategy != STRATEGY_GENERATE && hints && faults_next(&last_made, hints))
		return bytes_encode(&last_made, out, MIN(capacity, MUTATOR_MAX_BYTES));
	if (!mutates)
		generate_new(&last_made, &random);
	else if (!growth_next(&last_made) && !hits_next(&last_made) &&
			 !aim_at_rare(&last_made, &random))
	{
		bytes_decode(&last_made, data, size);
		bytes_decode(&second, other, other ? other_size : 0);
		mutate_program(&last_made, &second, &random);
	}
	return bytes_encode(&last_made, out, MIN(capacity, MUTATOR_MAX_BYTES));
}
