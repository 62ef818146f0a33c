/* Chooses how an engine's next input is made. */
#ifndef SEARCH_STRATEGY_H
#define SEARCH_STRATEGY_H

#include <stddef.h>

#include "protocol/progress.h"
#include "search/mutate.h"

/* The other two are the baselines that `make bench` measures against. */
typedef enum Strategy
{
	STRATEGY_FULL,
	STRATEGY_BYTES,
	STRATEGY_GENERATE
} Strategy;

/* Reads TBMFUZZ_STRATEGY: "bytes", "generate", or anything else for the full one. */
Strategy strategy_from_environment(void);

/* Lets strategy_next() use the driver's hints on its last result, and TBMFUZZ_THRESHOLDS. */
void strategy_take_hints(Hints *from);

/* The engine offers `data` to mutate, and `other` or NULL.  `out` may be `data`.  Returns its size.
 */
size_t strategy_next(Strategy strategy, uint64_t seed, const uint8_t *data, size_t size,
					 const uint8_t *other, size_t other_size, uint8_t *out, size_t capacity);

/* Tells of the cost of the input that has just run. */
void strategy_note_cost(uint64_t cost);

/* Says that this input runs next, though it was not made here, so that hints apply to it. */
void strategy_note_last(const uint8_t *data, size_t size);

#endif
