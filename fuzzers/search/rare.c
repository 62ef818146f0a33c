/* Keeps an account and three programs for each feature. */
#include "search/rare.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/random.h"
#include "search/sketch.h"
#include "search/stored.h"

#define SLOTS (1 << 20)        /* features that share one are taken for the same */
#define MAX_FEATURES (1 << 16) /* any more are taken for the first */
#define MAX_DRIFT 3            /* times the cheapest example's price */

/* Below 1, so that a feature of large programs gets more time than others, though fewer runs. */
#define CHARGE_POWER 0.85

/* A feature that may be out of reach pays this much more for each try that has come no nearer. */
#define STALE_CHARGE 0.03

/* A feature starts as if it had had these runs, so that the cheap ones come first. */
#define PRIOR_RUNS 2

typedef struct Example
{
	Stored *program; /* or NULL */
	Sighting sighting;
} Example;

typedef struct Feature
{
	/* The first is quick to run.  The second drifts, and so meets the feature in other states. */
	Example cheapest, latest;
	/* At any price: a depth or a number of levels only rises by 1 when the size doubles. */
	Example nearest;
	int64_t nearest_lead; /* the cost of the times that it was chosen, less that of the others' */
	uint64_t least_price; /* 0 while it is set aside */
	uint64_t recipe;      /* of the latest new program that showed it, or 0 */
	double charged, usual_charge; /* the second is that of a run at the least price */
	RareSort sort;
	unsigned stale_tries;
	bool is_active; /* in its queue */
	bool is_seen;   /* in the running program, and then where */
	Sighting seen;
} Feature;

static uint16_t numbers[SLOTS]; /* in `features`, or 0 */
static Feature features[MAX_FEATURES];
static Feature *seen[MAX_FEATURES], *chosen;
static size_t nfeatures = 1, nseen;

static const double time_shares[RARE_SORTS] = {
	[RARE_BRANCH] = 4, [RARE_COMPARISON] = 3, [RARE_BESIDE] = 0.7, [RARE_WRAP] = 1.5};

/* The features of one sort, and the time that they have had, over their share. */
static struct Queue
{
	Feature *features[MAX_FEATURES];
	size_t count;
	double spent;
} queues[RARE_SORTS];

static uint64_t running_recipe;

/* The last run for a chosen feature.  Its example is empty if it did not come near. */
static struct
{
	Feature *feature;
	Example example;
} result;

static uint64_t
distance_of(Sighting sighting)
{
	return (uint64_t) abs(sighting.gap);
}

static Feature *
find(RareSort sort, uint64_t feature)
{
	uint16_t *number = &numbers[mix64(feature * RARE_SORTS + sort) % SLOTS];

	if (*number == 0 && nfeatures < MAX_FEATURES)
		*number = (uint16_t) nfeatures++;
	return &features[*number];
}

void
rare_note(RareSort sort, uint64_t number, Sighting sighting)
{
	Feature *slot = find(sort, number);

	if (!slot->is_seen)
		seen[nseen++] = slot;
	slot->is_seen = true;
	slot->sort = sort;
	slot->seen = sighting;
}

void
rare_forget(RareSort sort, uint64_t number)
{
	find(sort, number)->least_price = 0;
}

void
rare_set_recipe(uint64_t recipe)
{
	running_recipe = recipe;
}

uint64_t
rare_recipe(void)
{
	return chosen ? chosen->recipe : 0;
}

uint64_t
rare_cost(const Program *program)
{
	return RARE_RUN_COST + sketch_of(program, program->nops).cost;
}

static struct
{
	const Program *program;
	uint64_t cost;
	Stored *stored; /* NULL until a feature keeps it */
} finished;

static void
keep(Example *example, Sighting sighting)
{
	if (!finished.stored)
		stored_keep(&finished.stored, finished.program, finished.cost);
	stored_share(&example->program, finished.stored);
	example->sighting = sighting;
}

/* Whether the running program has come as near to the feature as any before it. */
static bool
has_matched(const Feature *feature)
{
	return feature->is_seen &&
		   (feature->least_price == 0 ||
			distance_of(feature->seen) <= distance_of(feature->nearest.sighting));
}

/* The runs so far count at the new price. */
static void
set_price(Feature *feature, uint64_t price)
{
	double charge = pow((double) price, CHARGE_POWER);

	feature->charged =
		feature->usual_charge > 0 ? feature->charged * charge / feature->usual_charge : 0;
	feature->usual_charge = charge;
	feature->least_price = price;
}

static void
settle(Feature *feature, double charge)
{
	Sighting sighting = feature->seen;
	uint64_t price = finished.cost + RARE_STEP_COST * distance_of(sighting);
	bool is_new = feature->least_price == 0, is_best = is_new || price <= feature->least_price;
	bool is_nearer = !is_new && distance_of(sighting) < distance_of(feature->nearest.sighting);

	if (!feature->is_active)
		queues[feature->sort].features[queues[feature->sort].count++] = feature;
	feature->is_active = true;
	if (has_matched(feature))
	{
		/* A distance that every program matches is no more rare than a branch that all take. */
		feature->charged += is_nearer ? 0 : MIN(charge, feature->usual_charge);
		feature->stale_tries = is_new || is_nearer ? 0 : feature->stale_tries;
		feature->recipe = running_recipe ? running_recipe : feature->recipe;
		if (is_new || is_nearer || finished.cost < feature->nearest.program->cost)
			keep(&feature->nearest, sighting);
	}
	if (is_best || (sighting.gap == 0 && price <= MAX_DRIFT * feature->least_price))
		keep(&feature->latest, sighting);
	feature->is_seen = false;
	if (!is_best)
		return;
	if (price != feature->least_price)
		set_price(feature, price);
	keep(&feature->cheapest, sighting);
}

static void
note_result(Feature *feature, double charge)
{
	/* A mutant that has missed its feature was still run for its sake. */
	double paid = has_matched(feature) ? MIN(charge, feature->usual_charge) : 0;
	double rate = 1 + STALE_CHARGE * feature->stale_tries;

	feature->stale_tries += feature->nearest.sighting.gap != 0;
	feature->charged += charge * rate - paid;
	queues[feature->sort].spent += (double) finished.cost * rate / time_shares[feature->sort];
	result.feature = feature;
	if (feature->is_seen)
		keep(&result.example, feature->seen);
	else
		stored_share(&result.example.program, NULL);
}

bool
rare_take_result(Program *program, Sighting *sighting)
{
	if (!result.example.program)
		return false;
	if (program)
		stored_load(program, result.example.program);
	*sighting = result.example.sighting;
	stored_share(&result.example.program, NULL);
	return true;
}

uint64_t
rare_price(void)
{
	return result.feature->least_price;
}

void
rare_choose_again(void)
{
	chosen = result.feature;
}

void
rare_finish(const Program *program, uint64_t cost)
{
	double charge;

	finished.program = program;
	finished.cost = cost;
	stored_share(&finished.stored, NULL);
	charge = pow((double) finished.cost, CHARGE_POWER);
	if (chosen)
		note_result(chosen, charge);
	chosen = NULL;
	while (nseen > 0)
		settle(seen[--nseen], charge);
	running_recipe = 0;
}

/* If the nearest is another, it gets half of the time. */
static const Example *
choose_example(Feature *feature)
{
	static unsigned turn;
	const Example *example = turn++ % 3 == 0 ? &feature->cheapest : &feature->latest;

	if (distance_of(feature->nearest.sighting) >= distance_of(feature->cheapest.sighting))
		return example;
	if (feature->nearest_lead > 0)
	{
		feature->nearest_lead -= (int64_t) example->program->cost;
		return example;
	}
	feature->nearest_lead += (int64_t) feature->nearest.program->cost;
	return &feature->nearest;
}

/* Drops those that are set aside, as it passes them.  NULL if none is left. */
static Feature *
least_charged(struct Queue *queue)
{
	Feature *best = NULL;
	double least = INFINITY;

	for (size_t i = queue->count; i-- > 0;)
	{
		Feature *feature = queue->features[i];
		double due = feature->charged + PRIOR_RUNS * feature->usual_charge;

		if (feature->least_price == 0)
		{
			feature->is_active = false;
			queue->features[i] = queue->features[--queue->count];
		}
		else if (due < least)
		{
			least = due;
			best = feature;
		}
	}
	return best;
}

/* NULL if all are empty. */
static struct Queue *
choose_queue(void)
{
	struct Queue *best = NULL;

	for (struct Queue *queue = queues; queue < queues + RARE_SORTS; queue++)
		if (queue->count > 0 && (!best || queue->spent < best->spent))
			best = queue;
	/* An empty one saves up no time. */
	for (struct Queue *queue = queues; best && queue < queues + RARE_SORTS; queue++)
		queue->spent = MAX(queue->spent, best->spent);
	return best;
}

bool
rare_choose(Program *program, Sighting *sighting)
{
	const Example *example;
	struct Queue *queue;

	for (chosen = NULL; !chosen && (queue = choose_queue());)
		chosen = least_charged(queue);
	if (!chosen)
		return false;
	example = choose_example(chosen);
	stored_load(program, example->program);
	*sighting = example->sighting;
	return true;
}
