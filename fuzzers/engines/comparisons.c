/* Takes the compiler's calls for comparisons, and those that target/aimed-comparisons.awk adds. */
#include "engines/comparisons.h"

#include <stdlib.h>
#include <sys/param.h>

#include "driver/backend.h"
#include "driver/feedback.h"
#include "search/rare.h"

#define MAX_SITES 4096
#define UNNUMBERED UINT16_MAX
#define CALL_BYTES 4            /* no two calls are closer */
#define FARTHEST (1 << 18)      /* no count in a program could close a wider gap */
#define LARGEST_COUNT (1 << 22) /* a larger dividend is a hash value or an address */
#define LEAST_POWER 32          /* most programs meet the smaller ones */
#define STEPS_OF_COUNTER 6      /* an operand that moves by 1 so often in a row is a counter */

/*
 * A comparison's hook is no longer called after so many calls, if they showed nothing rare, or if
 * it has no limit and no counter.  Such operands, hash values for one, meet only by chance.
 */
#define HOT_CALLS 100000
#define COMMON_ONE_IN 16 /* programs */

extern const char text_start[] __asm__("__executable_start"), text_end[] __asm__("etext");

/* How the first operand stands to the second. */
typedef enum Relation
{
	ONE_ABOVE,
	EQUAL,
	ONE_BELOW,
	ABOVE,
	BELOW,
	NEAREST, /* not a relation: the feature of coming near */
	RELATIONS
} Relation;

/* A buffer that is just full, or a counter that has just wrapped, matters to the next call. */
typedef enum Moment
{
	AT_ANY_TIME,
	AT_LAST_IN_OP,
	MOMENTS
} Moment;

typedef enum Shape
{
	TWO_VARIABLES,
	WITH_CONSTANT,
	WITH_MULTIPLES,
	WITH_POWERS
} Shape;

/* target/inline-x86-64.sed keeps one for each hook, and fills it even if the hook is not called. */
typedef struct Latest
{
	bool is_ignored, has_run;
	uint64_t a, b;
} Latest;

/* Operations are counted from 1 here, and 0 is none in the running program. */
typedef struct Seen
{
	uint32_t ops[RELATIONS];
	int32_t nearest;
} Seen;

typedef struct Site
{
	Seen seen[MOMENTS];
	Shape shape;
	bool may_wrap;
	uint64_t mask; /* of the operands' bits */
	Latest *latest;
	bool is_hot;
	uint64_t last_up, calls, equal_programs;
	int steps; /* in a row, negative if downwards; it stays once it shows a counter */
} Site;

/* What takes the first operand to the second, past a wrap if need be. */
typedef struct Ways
{
	uint64_t up, down;
} Ways;

static Site sites[MAX_SITES];
static size_t nsites = 1;
static uint64_t programs;

/* By address: 0 if it is not watched, UNNUMBERED, or the number of the comparison that is there. */
static uint16_t *site_numbers;

static uint16_t *
site_number(uintptr_t address)
{
	return &site_numbers[(address - (uintptr_t) text_start) / CALL_BYTES];
}

void
comparisons_start(const char *ranges)
{
	site_numbers = calloc(((uintptr_t) text_end - (uintptr_t) text_start) / CALL_BYTES + 1,
						  sizeof *site_numbers);
	if (!site_numbers)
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
}

bool
comparisons_are_watched(uintptr_t start, uintptr_t end)
{
	for (uintptr_t address = start; address < MIN(end, (uintptr_t) text_end); address += CALL_BYTES)
		if (*site_number(address))
			return true;
	return false;
}

uint32_t
running_op(void)
{
	return MIN((uint32_t) driver_options.progress->op, PROGRAM_MAX_OPS) + 1;
}

static uint64_t
feature_of(const Site *site, Moment moment, Relation relation)
{
	return ((uint64_t) (site - sites) * MOMENTS + moment) * RELATIONS + relation;
}

static RareSort
sort_of(const Site *site, Relation relation)
{
	if (relation == ONE_ABOVE || relation == ONE_BELOW)
		return RARE_BESIDE;
	return site->may_wrap ? RARE_WRAP : RARE_COMPARISON;
}

/* Among the multiples, 0 does not count: it is where every counter starts. */
static Ways
ways_between(const Site *site, uint64_t a, uint64_t b)
{
	uint64_t rest;

	if (site->shape < WITH_MULTIPLES)
		return (Ways){(b - a) & site->mask, (a - b) & site->mask};
	if (site->shape == WITH_POWERS)
		b = 1ULL << log2_of(MAX(a, LEAST_POWER));
	if (a < b || a > LARGEST_COUNT)
		return (Ways){a < b ? b - a : UINT64_MAX, UINT64_MAX};
	rest = (uint32_t) a % (uint32_t) b;
	return (Ways){rest ? b - rest : 0, rest};
}

static bool
is_counter(const Site *site)
{
	return abs(site->steps) == STEPS_OF_COUNTER;
}

static void
follow_steps(Site *site, uint64_t up)
{
	if (up + 1 == site->last_up)
		site->steps = MAX(site->steps, 0) + 1;
	else if (up - 1 == site->last_up)
		site->steps = MIN(site->steps, 0) - 1;
	else if (up != site->last_up)
		site->steps = 0;
	site->last_up = up;
	/* The gaps so far may have been measured against its direction. */
	for (Moment moment = 0; is_counter(site) && moment < MOMENTS; moment++)
	{
		rare_forget(sort_of(site, NEAREST), feature_of(site, moment, NEAREST));
		site->seen[moment].ops[NEAREST] = 0;
	}
}

static void
note_ways(const Site *site, Seen *seen, Ways ways)
{
	bool goes_up = is_counter(site) ? site->steps > 0 : ways.up <= ways.down;
	uint64_t distance = goes_up ? ways.up : ways.down;

	if (ways.up <= 1 || ways.down == 1)
		seen->ops[ways.up == 0 ? EQUAL : ways.up == 1 ? ONE_BELOW : ONE_ABOVE] = running_op();
	if (distance <= (seen->ops[NEAREST] ? (uint64_t) abs(seen->nearest) : FARTHEST))
	{
		seen->nearest = goes_up ? (int32_t) distance : -(int32_t) distance;
		seen->ops[NEAREST] = running_op();
	}
}

static void
note_call(Site *site, uint64_t a, uint64_t b)
{
	Seen *seen = &site->seen[AT_ANY_TIME];
	Ways ways;

	site->calls++;
	if (driver_options.progress->op == OP_PROBE)
		return;
	ways = ways_between(site, a, b);
	if (!is_counter(site))
		follow_steps(site, ways.up);
	/* A branch shows only two of the three ways in which two variables can stand. */
	if (site->shape == TWO_VARIABLES && ways.up != 0)
		seen->ops[ways.up < ways.down ? BELOW : ABOVE] = running_op();
	else if (site->shape == WITH_MULTIPLES && a > b && a <= LARGEST_COUNT)
		seen->ops[ABOVE] = running_op();
	note_ways(site, seen, ways);
}

static __attribute__((noinline)) void
take_call(uintptr_t call, Shape shape, uint64_t mask, uint64_t a, uint64_t b, Latest *latest)
{
	uint16_t *number = site_numbers ? site_number(call) : &(uint16_t){0};

#ifndef __x86_64__
	latest = NULL;
#endif
	if (*number == UNNUMBERED)
	{
		*number = nsites < MAX_SITES ? (uint16_t) nsites++ : 0;
		sites[*number] = (Site){.shape = shape, .mask = mask, .latest = latest};
		sites[*number].may_wrap = shape == WITH_MULTIPLES && b > UINT16_MAX;
	}
	if (*number != 0 && !sites[*number].is_hot)
		note_call(&sites[*number], a, b);
	else if (latest)
		latest->is_ignored = true;
}

/* The build renames the compiler's hooks to these. */
#define HOOK(name, type, shape)                                                                    \
	void name(type a, type b, Latest *latest);                                                     \
	void name(type a, type b, Latest *latest)                                                      \
	{                                                                                              \
		take_call((uintptr_t) __builtin_return_address(0) - 1, shape, (type) ~0ULL, a, b, latest); \
	}
#define HOOKS(bytes, type)                                                                         \
	HOOK(tbmfuzz_cmp##bytes, type, TWO_VARIABLES)                                                  \
	HOOK(tbmfuzz_const_cmp##bytes, type, WITH_CONSTANT)

HOOKS(1, uint8_t)
HOOKS(2, uint16_t)
HOOKS(4, uint32_t)
HOOKS(8, uint64_t)
HOOK(tbmfuzz_multiple, uint64_t, WITH_MULTIPLES)
HOOK(tbmfuzz_power, uint64_t, WITH_POWERS)

void
comparisons_skip(void)
{
	for (Site *site = sites + 1; site < sites + nsites; site++)
		if (site->latest)
			site->latest->has_run = false;
}

void
comparisons_after_op(void)
{
	for (Site *site = sites + 1; site < sites + nsites; site++)
		if (is_counter(site) && site->latest && site->latest->has_run)
		{
			site->latest->has_run = false;
			note_ways(site, &site->seen[AT_LAST_IN_OP],
					  ways_between(site, site->latest->a, site->latest->b));
		}
}

static void
check_heat(Site *site)
{
	site->equal_programs += site->seen[AT_ANY_TIME].ops[EQUAL] != 0;
	if (site->is_hot || site->calls <= HOT_CALLS ||
		(site->equal_programs * COMMON_ONE_IN <= programs &&
		 (site->shape == WITH_CONSTANT || is_counter(site))))
		return;
	site->is_hot = true;
	site->seen[AT_ANY_TIME] = (Seen){0};
	for (Relation relation = 0; relation < RELATIONS; relation++)
		rare_forget(sort_of(site, relation), feature_of(site, AT_ANY_TIME, relation));
}

static void
report(Site *site, Moment moment)
{
	Seen *seen = &site->seen[moment];

	for (Relation relation = 0; relation < RELATIONS; relation++)
	{
		uint64_t feature = feature_of(site, moment, relation);

		if (seen->ops[relation] == 0)
			continue;
		if (relation != NEAREST)
			feedback_note(SIGNAL_COMPARISON, feature, 0);
		rare_note(sort_of(site, relation), feature,
				  (Sighting){seen->ops[relation] - 1, relation == NEAREST ? seen->nearest : 0});
	}
	*seen = (Seen){0};
}

void
comparisons_finish(void)
{
	programs++;
	for (Site *site = sites + 1; site < sites + nsites; site++)
	{
		check_heat(site);
		report(site, AT_ANY_TIME);
		report(site, AT_LAST_IN_OP);
	}
}
