/*
 * The search tries many plans, and then climbs from the best few for each figure and direction.
 * Effort is counted in units of about one TID, which the driver and the oracle handle too.
 */
#include "cli/analysis/cost.h"

#include <math.h>

#include "cli/util/files.h"
#include "search/plan.h"
#include "search/reduce.h"
#include "search/sketch.h"

/* The effort for each stage.  Together they take about five seconds. */
#define SHIPPED_EFFORT 1000000
#define DRAWN_EFFORT 7000000
#define CLIMBING_EFFORT 12000000
#define REDUCING_EFFORT 2000000 /* for each measure */

/* What a run costs besides its TIDs: itself, its operations, and the target's work and memory. */
#define RUN_EFFORT 500
#define HANG_EFFORT 2000000
#define OP_EFFORT 20
#define BLOCKS_PER_EFFORT 100
#define BYTES_PER_EFFORT 1000

/* Most plans are cheap, yet pass the least work_mem.  A few pass the default, of 65,536 pages. */
static const uint64_t plan_tids[] = {64, 512, 2048, 8192, 32768, 131072};
static const unsigned plan_weights[] = {100, 200, 300, 80, 10, 2};

#define MAX_PLAN_COST 400000 /* a sketch's; well within a program's budget */
#define MAX_SHIPPED_COST 60000

/* So many unrelated programs are kept for each goal, as the best start need not climb highest. */
#define LINEAGES 3

/* A ratio nearer to 1 than this is not worth climbing. */
#define LEAST_GAIN 1.01

/* Twice the effort must buy this share of the ratio's logarithm, or programs would only grow. */
#define GAIN_PER_DOUBLING 0.015

/* The reduced program keeps this share of the ratio's distance from 1. */
#define KEPT_SHARE 0.97

/* After so many findings the patch has other worries than its cost. */
#define MAX_FAILURES 200

typedef enum Direction
{
	UP,
	DOWN,
	DIRECTIONS
} Direction;

typedef struct Climber
{
	GBytes *bytes; /* NULL if the place is free */
	guint64 lineage;
	double score;
} Climber;

/* One figure in one direction. */
typedef struct Goal
{
	Climber climbers[LINEAGES];
	Extreme extreme;
	guint64 spent;
} Goal;

typedef struct Search
{
	Cost *cost;
	Counter counter;
	Random random;
	Goal goals[DIRECTIONS][FIGURE_COUNT];
	GHashTable *known; /* by a program's bytes, its Counts, or NULL if it has none */
	guint64 spent, lineages, failures;
	bool failed[KIND_COUNT];

	/* Of the reduction under way. */
	Figure figure;
	double needed;
	guint64 until;
} Search;

static Program program;

static bool
may_spend(const Search *search, guint64 until)
{
	return search->spent < until && search->failures < MAX_FAILURES && !interrupted();
}

static guint64
effort_of(const Program *plan, const Counts *counts)
{
	return RUN_EFFORT + plan->nops * OP_EFFORT + sketch_of(plan, plan->nops).cost +
		   MAX(counts->base[FIGURE_WORK], counts->patched[FIGURE_WORK]) / BLOCKS_PER_EFFORT +
		   MAX(counts->base[FIGURE_PEAK], counts->patched[FIGURE_PEAK]) / BYTES_PER_EFFORT;
}

static void
note_failure(Search *search, Counted counted, GBytes *bytes)
{
	Kind kind = search->counter.kind;

	if (counted == COUNT_BASE_FAILS)
	{
		search->cost->base_failures++;
		search->spent += kind == KIND_HANG ? HANG_EFFORT : 0;
		return;
	}
	/* A passed bound is the very thing to measure, but a wrong result ends the search. */
	search->failures += kind_is_choice(kind) ? 1 : MAX_FAILURES;
	if (!search->failed[kind])
		g_ptr_array_add(search->cost->failing, g_bytes_ref(bytes));
	search->failed[kind] = true;
}

/* Returns NULL if the plan is too large, or a side did not run it whole. */
static const Counts *
count(Search *search, const Program *plan, GBytes *bytes)
{
	Counts counts;
	Counted counted;
	void *kept = NULL;

	search->spent += RUN_EFFORT / 4 + plan->nops;
	if (g_hash_table_lookup_extended(search->known, bytes, NULL, &kept) || plan->nops == 0 ||
		sketch_of(plan, plan->nops).cost > MAX_PLAN_COST)
		return kept;
	counted = counter_run(&search->counter, plan, &counts);
	search->cost->programs++;
	search->spent += effort_of(plan, &counts);
	if (counted == COUNTED)
		kept = g_memdup2(&counts, sizeof counts);
	else if (counted != COUNT_CUT_SHORT)
		note_failure(search, counted, bytes);
	g_hash_table_insert(search->known, g_bytes_ref(bytes), kept);
	return kept;
}

static void
set_extreme(Extreme *extreme, Figure figure, const Counts *counts, GBytes *bytes)
{
	GBytes *old = extreme->input.bytes;

	*extreme =
		(Extreme){figure, counts_ratio(counts, figure), *counts, {.bytes = g_bytes_ref(bytes)}};
	g_bytes_unref(old);
}

/* How far from 1 a ratio is in that direction; negative if it lies in the other. */
static double
gain(double ratio, Direction direction)
{
	return direction == UP ? log(ratio) : -log(ratio);
}

/* A program competes with its own lineage, or else with the weakest. */
static void
offer(Goal *goal, Climber offered)
{
	Climber *place = goal->climbers;

	for (Climber *climber = place; climber < goal->climbers + LINEAGES; climber++)
		if (climber->lineage == offered.lineage ||
			(place->lineage != offered.lineage && climber->score < place->score))
			place = climber;
	if (offered.score < place->score)
		return;
	g_bytes_ref(offered.bytes);
	g_bytes_unref(place->bytes);
	*place = offered;
}

static void
try_program(Search *search, guint64 lineage)
{
	g_autoptr(GBytes) bytes = program_bytes(&program);
	const Counts *counts = count(search, &program, bytes);
	double discount;

	if (!counts)
		return;
	discount = 1 - GAIN_PER_DOUBLING * log2((double) effort_of(&program, counts));
	for (Direction direction = 0; direction < DIRECTIONS; direction++)
		for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
		{
			Goal *goal = &search->goals[direction][figure];
			double gained = gain(counts_ratio(counts, figure), direction);

			if (!goal->extreme.input.bytes || gained > gain(goal->extreme.ratio, direction))
				set_extreme(&goal->extreme, figure, counts, bytes);
			if (gained > log(LEAST_GAIN))
				offer(goal, (Climber){bytes, lineage, gained * discount});
		}
}

static void
try_drawn(Search *search)
{
	Random *random = &search->random;
	uint64_t most = plan_tids[random_weighted(random, plan_weights, COUNT_OF(plan_weights))];
	uint64_t tids = random_between(random, most / 4, most);

	plan_generate(&program, random, tids, search->counter.optional);
	try_program(search, ++search->lineages);
}

static void
try_shipped(Search *search)
{
	g_autofree char *workloads = g_build_filename(home_dir(), "fuzzers/workloads/quick", NULL),
					*scenarios = g_build_filename(home_dir(), "corpus/scenarios", NULL);
	g_autoptr(GPtrArray) inputs = inputs_load((char *[]){workloads, scenarios, NULL});
	guint64 until = search->spent + SHIPPED_EFFORT;

	FOR_EACH(const Input, input, inputs)
		if (input->cost <= MAX_SHIPPED_COST && may_spend(search, until))
		{
			program_copy(&program, input_program(input));
			plan_repair(&program, search->counter.optional);
			try_program(search, ++search->lineages);
		}
}

/* The goal of that measure that has come furthest. */
static Goal *
leader(Search *search, Direction direction, Measure measure)
{
	Goal *best = NULL;

	for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
	{
		Goal *goal = &search->goals[direction][figure];

		if (figure_measure(figure) == measure &&
			(!best || gain(goal->extreme.ratio, direction) > gain(best->extreme.ratio, direction)))
			best = goal;
	}
	return best;
}

/* The goals share the effort, and those that the verdict will name get the most.  NULL if none. */
static Goal *
next_goal(Search *search)
{
	static const double shares[DIRECTIONS][2] = {[UP] = {3, 12}, [DOWN] = {1, 2}};
	Goal *next = NULL;
	double least = INFINITY;

	for (Direction direction = 0; direction < DIRECTIONS; direction++)
		for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
		{
			Goal *goal = &search->goals[direction][figure];
			double used =
				(double) goal->spent /
				shares[direction][goal == leader(search, direction, figure_measure(figure))];

			if (goal->climbers[0].bytes && used < least)
			{
				next = goal;
				least = used;
			}
		}
	return next;
}

/* The better of two, so that the leading lineage gets most turns but not all. */
static const Climber *
choose_climber(Search *search, const Goal *goal)
{
	const Climber *one = &RANDOM_PICK(&search->random, goal->climbers),
				  *other = &RANDOM_PICK(&search->random, goal->climbers);

	one = one->score > other->score ? one : other;
	return one->bytes ? one : goal->climbers;
}

static void
climb(Search *search)
{
	Goal *goal = next_goal(search);
	guint64 before = search->spent, usual;
	const Climber *climber;

	if (!goal)
	{
		try_drawn(search);
		return;
	}
	climber = choose_climber(search, goal);
	program_copy(&program, input_program(&(Input){.bytes = climber->bytes}));
	usual = sketch_of(&program, program.nops).cost + RUN_EFFORT;
	plan_mutate(&program, &search->random, search->counter.optional);
	/* A mutant that is far more expensive gets its turn that much more seldom. */
	if (random_below(&search->random, sketch_of(&program, program.nops).cost) <= 2 * usual)
		try_program(search, climber->lineage);
	goal->spent += search->spent - before;
}

static bool
keeps_ratio(const Program *candidate, void *argument)
{
	static Program plan;
	Search *search = argument;
	g_autoptr(GBytes) bytes = NULL;
	const Counts *counts;

	/* The result is kept apart, and a reducer whose every step is accepted ends soonest. */
	if (!may_spend(search, search->until))
		return true;
	program_copy(&plan, candidate);
	plan_repair(&plan, search->counter.optional);
	bytes = program_bytes(&plan);
	counts = count(search, &plan, bytes);
	if (!counts || counts_ratio(counts, search->figure) < search->needed)
		return false;
	set_extreme(&search->cost->worst[figure_measure(search->figure)], search->figure, counts,
				bytes);
	return true;
}

static void
conclude(Search *search, Measure measure)
{
	const Extreme *worst = &leader(search, UP, measure)->extreme,
				  *best = &leader(search, DOWN, measure)->extreme;

	set_extreme(&search->cost->best[measure], best->figure, &best->counts, best->input.bytes);
	set_extreme(&search->cost->worst[measure], worst->figure, &worst->counts, worst->input.bytes);
	if (worst->ratio <= 1)
		return;
	search->figure = worst->figure;
	search->needed = 1 + (worst->ratio - 1) * KEPT_SHARE;
	search->until = search->spent + REDUCING_EFFORT;
	program_copy(&program, input_program(&worst->input));
	reduce_program(&program, keeps_ratio, search);
}

static void
explore(Search *search)
{
	guint64 until;

	/* The first program stands for the worst where no other is worse. */
	program.nops = 1;
	program.ops[0] = op_make(OP_CREATE);
	plan_repair(&program, 0);
	try_program(search, ++search->lineages);
	if (search->counter.same_binary)
		return;
	try_shipped(search);
	for (until = search->spent + DRAWN_EFFORT; may_spend(search, until);)
		try_drawn(search);
	for (until = search->spent + CLIMBING_EFFORT; may_spend(search, until);)
		climb(search);
}

static char *
why_no_result(const Search *search)
{
	if (interrupted())
		return g_strdup("interrupted");
	if (search->failures >= MAX_FAILURES)
		return g_strdup("the target fails on the programs of the search");
	if (2 * search->cost->base_failures > search->cost->programs ||
		!search->goals[UP][FIGURE_WORK].extreme.input.bytes)
		return g_strdup("the base fails on most programs");
	return NULL;
}

Cost *
cost_search(const Target *patched)
{
	Cost *cost = g_new0(Cost, 1);
	g_autofree Search *search = g_new0(Search, 1);

	cost->failing = g_ptr_array_new_with_free_func((GDestroyNotify) g_bytes_unref);
	if ((cost->trouble = counter_open(&search->counter, patched)))
		return cost;
	cost->uncompared = search->counter.uncompared;
	search->cost = cost;
	search->known =
		g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify) g_bytes_unref, g_free);
	explore(search);
	cost->trouble = why_no_result(search);
	for (Measure measure = 0; measure < MEASURE_COUNT && !cost->trouble; measure++)
		conclude(search, measure);
	for (Direction direction = 0; direction < DIRECTIONS; direction++)
		for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
		{
			Goal *goal = &search->goals[direction][figure];

			(direction == UP ? cost->highest : cost->lowest)[figure] = goal->extreme.ratio;
			g_bytes_unref(goal->extreme.input.bytes);
			for (int i = 0; i < LINEAGES; i++)
				g_bytes_unref(goal->climbers[i].bytes);
		}
	g_hash_table_unref(search->known);
	counter_close(&search->counter);
	return cost;
}

void
cost_free(Cost *cost)
{
	for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
	{
		g_bytes_unref(cost->worst[measure].input.bytes);
		g_bytes_unref(cost->best[measure].input.bytes);
		g_free(cost->worst[measure].input.path);
	}
	g_ptr_array_unref(cost->failing);
	g_free(cost->trouble);
	g_free(cost);
}

GPtrArray *
cost_save(Cost *cost, const char *dir)
{
	GPtrArray *worse = g_ptr_array_new();

	for (Measure measure = 0; measure < MEASURE_COUNT && !cost->trouble; measure++)
	{
		Extreme *worst = &cost->worst[measure];
		g_autofree char *figures = counts_text(&worst->counts, worst->figure),
						*operations = program_text(input_program(&worst->input)),
						*text = g_strdup_printf("# Against its base, the target takes %s.\n%s",
												figures, operations);

		g_free(worst->input.path);
		worst->input.path = g_strdup_printf("%s/worst-%s.tbm", dir, measure_names[measure]);
		write_file(worst->input.path, text, strlen(text));
		if (worst->ratio > 1)
			g_ptr_array_add(worse, &worst->input);
	}
	return worse;
}

char *
cost_save_failing(const Cost *cost, guint index, const char *dir)
{
	char *path = g_strdup_printf("%s/failing-%u.tbm", dir, index + 1);
	g_autofree char *text =
		program_text(input_program(&(Input){.bytes = cost->failing->pdata[index]}));

	write_file(path, text, strlen(text));
	return path;
}
