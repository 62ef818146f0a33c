/* Our mutator as the library that afl-fuzz loads through AFL_CUSTOM_MUTATOR_LIBRARY. */
#include <stdlib.h>

#include "base/random.h"
#include "search/strategy.h"

#define MUTATIONS_PER_ENTRY 32 /* few, so that new entries get their turn soon */
#define CROSSOVER_ODDS 3 /* afl-fuzz offers a second input every time; one in so many is used */

typedef struct Mutator
{
	Random random;
	Strategy strategy;
	uint8_t out[MUTATOR_MAX_BYTES];
} Mutator;

void *afl_custom_init(void *afl, unsigned seed);
unsigned afl_custom_fuzz_count(void *state, const uint8_t *data, size_t size);
size_t afl_custom_fuzz(void *state, uint8_t *data, size_t size, uint8_t **out, uint8_t *other,
					   size_t other_size, size_t capacity);
void afl_custom_deinit(void *state);

void *
afl_custom_init(void *afl, unsigned seed)
{
	Mutator *mutator = calloc(1, sizeof *mutator);

	(void) afl;
	strategy_take_hints(&progress_map()->hints);
	if (mutator)
	{
		mutator->random.state = seed;
		mutator->strategy = strategy_from_environment();
	}
	return mutator;
}

unsigned
afl_custom_fuzz_count(void *state, const uint8_t *data, size_t size)
{
	(void) state;
	(void) data;
	(void) size;
	return MUTATIONS_PER_ENTRY;
}

size_t
afl_custom_fuzz(void *state, uint8_t *data, size_t size, uint8_t **out, uint8_t *other,
				size_t other_size, size_t capacity)
{
	Mutator *mutator = state;

	*out = mutator->out;
	return strategy_next(mutator->strategy, random_next(&mutator->random), data, size,
						 random_one_in(&mutator->random, CROSSOVER_ODDS) ? other : NULL, other_size,
						 mutator->out,
						 capacity < sizeof mutator->out ? capacity : sizeof mutator->out);
}

void
afl_custom_deinit(void *state)
{
	free(state);
}
