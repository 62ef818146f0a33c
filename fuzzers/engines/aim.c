/* Reads the edge counters after each operation. */
#include "engines/aim.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "driver/feedback.h"
#include "engines/comparisons.h"
#include "search/growth.h"
#include "search/rare.h"

/* For each counter, the address of its block and some flags. */
extern const uintptr_t blocks_start[][2] __asm__("__start___sancov_pcs") __attribute__((weak));
/* From target/count-edges-x86-64.awk: a wide counter for each branch of the patch. */
extern uint32_t wide_start[] __asm__("__start_tbmfuzz_hits") __attribute__((weak));
extern uint32_t wide_stop[] __asm__("__stop_tbmfuzz_hits") __attribute__((weak));

typedef struct Edge
{
	size_t counter;
	uint8_t count;    /* at the last look */
	uint32_t last_op; /* by running_op(), or 0 */
} Edge;

static uint8_t *counters;
static Edge *edges;
static Hits hits[MAX_HIT_BRANCHES];
static size_t nhits, nedges;

/* A block ends where the next one begins. */
static bool
has_patch_code(size_t counter, size_t count)
{
	uintptr_t start = blocks_start[counter][0], end = UINTPTR_MAX;

	for (size_t i = 0; i < count; i++)
		if (blocks_start[i][0] > start && blocks_start[i][0] < end)
			end = blocks_start[i][0];
	return comparisons_are_watched(start, end);
}

/* A probe takes the same branches after each program, which would make them all seem common. */
static void
before_op(void)
{
	static bool was_probing;

	for (size_t i = 0; was_probing && i < nedges; i++)
		edges[i].count = counters[edges[i].counter];
	if (was_probing)
		comparisons_skip();
	was_probing = driver_options.progress->op == OP_PROBE;
	if (nhits > 0)
		memset(wide_start, 0, nhits * sizeof *wide_start);
}

/*
 * A branch of the patch is news again in each situation.  Most rounds of a `repeat` are not told
 * of, and their branches count for the next that is.
 */
static void
after_op(uint64_t situation)
{
	for (size_t i = 0; i < nedges; i++)
		if (edges[i].count != counters[edges[i].counter])
		{
			edges[i].count = counters[edges[i].counter];
			edges[i].last_op = running_op();
			feedback_note(SIGNAL_PATCH, i, situation);
		}
	for (size_t i = 0; i < nhits; i++)
		if (wide_start[i] > hits[i].count)
			hits[i] = (Hits){wide_start[i], running_op() - 1};
	comparisons_after_op();
}

void
aim_start(const char *ranges)
{
	size_t count;

	if (!ranges)
		return;
	counters = driver_edges(&count);
	if (!(edges = calloc(count + 1, sizeof *edges)))
		abort();
	comparisons_start(ranges);
	for (size_t counter = 0; counter < count; counter++)
		if (has_patch_code(counter, count))
			edges[nedges++].counter = counter;
	nhits = MIN(((uintptr_t) wide_stop - (uintptr_t) wide_start) / sizeof *wide_start,
				MAX_HIT_BRANCHES);
	feedback_around_ops(before_op, after_op);
}

void
aim_finish(const Program *program, uint64_t cost)
{
	static bool reached;
	bool reaches = false;

	if (nedges == 0)
		return;
	for (size_t i = 0; i < nedges; i++)
	{
		reaches |= counters[edges[i].counter] != 0;
		if (edges[i].last_op)
			rare_note(RARE_BRANCH, i, (Sighting){edges[i].last_op - 1, 0});
		edges[i].last_op = edges[i].count = 0;
	}
	comparisons_finish();
	rare_finish(program, cost);
	growth_note(program, cost, driver_stats.run.work, hits, nhits);
	hits_note(program, cost, hits, nhits);
	memset(hits, 0, nhits * sizeof *hits);
	reached |= reaches;
	if (reached && !reaches)
		driver_clear_coverage();
}
