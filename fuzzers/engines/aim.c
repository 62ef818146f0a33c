/* Reads the edge counters after each operation, and takes the compiler's calls for comparisons. */
#include "engines/aim.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "driver/feedback.h"
#include "search/hits.h"
#include "search/rare.h"

#define MAX_SITES 4096
#define UNNUMBERED UINT16_MAX
#define CALL_BYTES 4       /* no two calls are closer */
#define FARTHEST (1 << 18) /* no count in a program could close a wider distance */
#define STEPS_OF_COUNTER                                                                           \
	6 /* an operand that moves by 1 so often in a row is taken for a counter                       \
	   */

/*
 * A comparison is no longer watched after so many calls, if they showed nothing rare, or if it is
 * of two variables that are no counters.  Those, such as hash values, meet only by chance.
 */
#define HOT_CALLS 100000
#define COMMON_ONE_IN 16 /* programs */

/* Just beside a boundary matters less than on it. */
#define WEIGHT 4
#define BESIDE_WEIGHT 1

/* For each counter, the address of its block and some flags. */
extern const uintptr_t blocks_start[][2] __asm__("__start___sancov_pcs") __attribute__((weak));
/* From target/count-edges-x86-64.awk: a wide counter for each branch of the patch. */
extern uint32_t wide_start[] __asm__("__start_tbmfuzz_hits") __attribute__((weak));
extern uint32_t wide_stop[] __asm__("__stop_tbmfuzz_hits") __attribute__((weak));
extern const char text_start[] __asm__("__executable_start"), text_end[] __asm__("etext");

/* The first five say how a comparison's first operand stands to its second. */
typedef enum Sort
{
	ONE_ABOVE,
	EQUAL,
	ONE_BELOW,
	ABOVE,
	BELOW,
	APPROACH,
	BRANCH,
	SORTS
} Sort;

/* Operations are counted from 1 here, and 0 is none in the running program. */
typedef struct Edge
{
	size_t counter;
	uint8_t before; /* its count before the operation */
	uint32_t last_op;
} Edge;

typedef struct Site
{
	uint32_t last_op[APPROACH], nearest_op;
	uint32_t nearest;
	uint64_t last_up, calls, equal_programs;
	uint16_t *number;
	bool has_constant;
	int steps; /* in a row, negative if downwards; it stays once it shows a counter */
} Site;

static uint8_t *counters;
static Edge *edges;
static Site sites[MAX_SITES];
static Hits hits[MAX_HIT_BRANCHES];
static size_t nhits, nedges, nsites = 1;
static uint64_t programs;

/* By address: 0 if it is not watched, UNNUMBERED, or the number of the comparison that is there. */
static uint16_t *site_numbers;

static uint16_t *
site_number(uintptr_t address)
{
	return &site_numbers[(address - (uintptr_t) text_start) / CALL_BYTES];
}

/* A block ends where the next one begins. */
static bool
has_patch_code(size_t counter, size_t count)
{
	uintptr_t start = blocks_start[counter][0], end = (uintptr_t) text_end;

	for (size_t i = 0; i < count; i++)
		if (blocks_start[i][0] > start && blocks_start[i][0] < end)
			end = blocks_start[i][0];
	for (uintptr_t address = start; address < end; address += CALL_BYTES)
		if (*site_number(address))
			return true;
	return false;
}

/* The calls after the last line count as one more operation. */
static uint32_t
running_op(void)
{
	return MIN((uint32_t) driver_options.progress->op, PROGRAM_MAX_OPS) + 1;
}

static void
before_op(void)
{
	for (size_t i = 0; i < nedges; i++)
		edges[i].before = counters[edges[i].counter];
	if (nhits > 0)
		memset(wide_start, 0, nhits * sizeof *wide_start);
}

/* A branch of the patch is news again in each situation. */
static void
after_op(uint64_t situation)
{
	for (size_t i = 0; i < nedges; i++)
		if (edges[i].before != counters[edges[i].counter])
		{
			edges[i].last_op = running_op();
			feedback_note(SIGNAL_PATCH, i, situation);
		}
	for (size_t i = 0; i < nhits; i++)
		if (wide_start[i] > hits[i].count)
			hits[i] = (Hits){wide_start[i], running_op() - 1};
}

void
aim_start(const char *ranges)
{
	size_t count;

	if (!ranges)
		return;
	counters = driver_edges(&count);
	site_numbers = calloc(((uintptr_t) text_end - (uintptr_t) text_start) / CALL_BYTES + 1,
						  sizeof *site_numbers);
	edges = calloc(count + 1, sizeof *edges);
	if (!site_numbers || !edges)
		abort();
	for (char *next = (char *) ranges;;)
	{
		uintptr_t first = strtoul(next, &next, 16), after = strtoul(next, &next, 16);

		if (after == 0)
			break;
		/* The lines of code that the linker dropped have addresses near 0. */
		for (first = MAX(first, (uintptr_t) text_start); first < MIN(after, (uintptr_t) text_end);
			 first++)
			*site_number(first) = UNNUMBERED;
	}
	for (size_t counter = 0; counter < count; counter++)
		if (has_patch_code(counter, count))
			edges[nedges++].counter = counter;
	nhits = MIN(((uintptr_t) wide_stop - (uintptr_t) wide_start) / sizeof *wide_start,
				MAX_HIT_BRANCHES);
	feedback_around_ops(before_op, after_op);
}

static uint64_t
feature_of(size_t number, Sort sort)
{
	return number * SORTS + sort;
}

/* Returns whether the comparison is now known to be of a counter. */
static bool
follow_steps(Site *site, uint64_t up)
{
	if (abs(site->steps) == STEPS_OF_COUNTER)
		return true;
	if (up + 1 == site->last_up)
		site->steps = MAX(site->steps, 0) + 1;
	else if (up - 1 == site->last_up)
		site->steps = MIN(site->steps, 0) - 1;
	else if (up != site->last_up)
		site->steps = 0;
	site->last_up = up;
	if (abs(site->steps) < STEPS_OF_COUNTER)
		return false;
	/* The distances so far may have been measured against its direction. */
	rare_forget(feature_of((size_t) (site - sites), APPROACH));
	site->nearest_op = 0;
	return true;
}

/* `up` and `down` take the first operand to the second, past a wrap if need be. */
static __attribute__((noinline)) void
note_comparison(uint16_t *number, uint64_t up, uint64_t down, bool has_constant)
{
	uint64_t distance = MIN(up, down);
	Site *site;

	if (*number == UNNUMBERED)
		*number = nsites < MAX_SITES ? (uint16_t) nsites++ : 0;
	site = &sites[*number];
	site->number = number;
	site->has_constant = has_constant;
	site->calls++;
	if (follow_steps(site, up))
		distance = site->steps > 0 ? up : down;
	/* The branch shows only two of the three ways in which two variables can stand. */
	if (!has_constant && up != 0)
		site->last_op[up < down ? BELOW : ABOVE] = running_op();
	if (up <= 1 || down == 1)
		site->last_op[up == 0 ? EQUAL : up == 1 ? ONE_BELOW : ONE_ABOVE] = running_op();
	if (distance <= (site->nearest_op ? site->nearest : FARTHEST))
	{
		site->nearest = (uint32_t) distance;
		site->nearest_op = running_op();
	}
}

/* target/inline-x86-64.sed passes a flag with which a hook stops the calls from that place. */
static void
ignore_from_now(bool *flag)
{
#ifdef __x86_64__
	*flag = true;
#else
	(void) flag;
#endif
}

/* The build renames the compiler's hooks to these. */
#define HOOK(name, type, has_constant)                                                             \
	void name(type a, type b, bool *ignored);                                                      \
	void name(type a, type b, bool *ignored)                                                       \
	{                                                                                              \
		uintptr_t call = (uintptr_t) __builtin_return_address(0) - 1;                              \
                                                                                                   \
		if (site_numbers && *site_number(call))                                                    \
			note_comparison(site_number(call), (type) (b - a), (type) (a - b), has_constant);      \
		else                                                                                       \
			ignore_from_now(ignored);                                                              \
	}
#define HOOKS(bytes, type)                                                                         \
	HOOK(tbmfuzz_cmp##bytes, type, false)                                                          \
	HOOK(tbmfuzz_const_cmp##bytes, type, true)

HOOKS(1, uint8_t)
HOOKS(2, uint16_t)
HOOKS(4, uint32_t)
HOOKS(8, uint64_t)

static void
report_comparison(size_t number)
{
	Site *site = &sites[number];

	site->equal_programs += site->last_op[EQUAL] != 0;
	if (site->calls > HOT_CALLS && (site->equal_programs * COMMON_ONE_IN > programs ||
									(!site->has_constant && abs(site->steps) < STEPS_OF_COUNTER)))
	{
		*site->number = 0;
		*site = (Site){0};
		for (Sort sort = 0; sort < BRANCH; sort++)
			rare_forget(feature_of(number, sort));
	}
	if (site->nearest_op)
		rare_note(feature_of(number, APPROACH), WEIGHT,
				  (Sighting){site->nearest_op - 1, site->nearest});
	site->nearest_op = 0;
	for (Sort sort = 0; sort < APPROACH; sort++)
		if (site->last_op[sort])
		{
			feedback_note(SIGNAL_COMPARISON, number, sort);
			rare_note(feature_of(number, sort),
					  sort == ONE_ABOVE || sort == ONE_BELOW ? BESIDE_WEIGHT : WEIGHT,
					  (Sighting){site->last_op[sort] - 1, 0});
			site->last_op[sort] = 0;
		}
}

void
aim_finish(const Program *program)
{
	static bool reached;
	bool reaches = false;

	if (nedges == 0)
		return;
	programs++;
	for (size_t i = 0; i < nedges; i++)
	{
		reaches |= counters[edges[i].counter] != 0;
		if (edges[i].last_op)
			rare_note(feature_of(i, BRANCH), WEIGHT, (Sighting){edges[i].last_op - 1, 0});
		edges[i].last_op = 0;
	}
	for (size_t number = 1; number < nsites; number++)
		report_comparison(number);
	rare_finish(program);
	hits_note(program, hits, nhits);
	memset(hits, 0, nhits * sizeof *hits);
	reached |= reaches;
	if (reached && !reaches)
		driver_clear_coverage();
}
