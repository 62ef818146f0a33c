/* Keeps an account and three programs for each feature. */
#include "search/rare.h"

#include <math.h>

#include "base/random.h"
#include "search/sketch.h"
#include "search/stored.h"

#define SLOTS (1 << 16) /* features that share one are taken for the same */
#define MAX_DRIFT 3     /* times the cheapest example's price */

/* Below 1, so that a feature of large programs gets more time than others, though fewer runs. */
#define CHARGE_POWER 0.85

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
	double charged;
	unsigned weight;
	bool is_seen; /* in the running program, and then where */
	Sighting seen;
} Feature;

static Feature features[SLOTS];
static Feature *known[SLOTS], *seen[SLOTS], *chosen;
static size_t nknown, nseen;
static uint64_t running_recipe;

void
rare_note(uint64_t feature, unsigned weight, Sighting sighting)
{
	Feature *slot = &features[mix64(feature) % SLOTS];

	if (!slot->is_seen)
		seen[nseen++] = slot;
	slot->is_seen = true;
	slot->weight = weight;
	slot->seen = sighting;
}

void
rare_forget(uint64_t feature)
{
	features[mix64(feature) % SLOTS].least_price = 0;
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
		stored_keep(&finished.stored, finished.program);
	stored_share(&example->program, finished.stored);
	example->sighting = sighting;
}

/* Whether the running program has come as near to the feature as any before it. */
static bool
has_matched(const Feature *feature)
{
	return feature->is_seen && (feature->least_price == 0 ||
								feature->seen.distance <= feature->nearest.sighting.distance);
}

static void
settle(Feature *feature, double charge)
{
	Sighting sighting = feature->seen;
	uint64_t price = finished.cost + RARE_STEP_COST * sighting.distance;
	bool is_new = feature->least_price == 0, is_best = is_new || price <= feature->least_price;
	bool is_nearer = !is_new && sighting.distance < feature->nearest.sighting.distance;

	if (!feature->cheapest.program)
		known[nknown++] = feature;
	if (has_matched(feature))
	{
		/* A distance that every program matches is no more rare than a branch that all take. */
		feature->charged += is_nearer ? 0 : charge / feature->weight;
		feature->recipe = running_recipe ? running_recipe : feature->recipe;
		if (is_new || is_nearer || finished.cost < feature->nearest.program->cost)
			keep(&feature->nearest, sighting);
	}
	if (is_best || (sighting.distance == 0 && price <= MAX_DRIFT * feature->least_price))
		keep(&feature->latest, sighting);
	feature->is_seen = false;
	if (!is_best)
		return;
	/* Most of the charge was for large programs, and a small one can do more with it. */
	if (price < feature->least_price / 2)
		feature->charged /= 2;
	feature->least_price = price;
	keep(&feature->cheapest, sighting);
}

void
rare_finish(const Program *program)
{
	double charge;

	finished.program = program;
	finished.cost = rare_cost(program);
	stored_share(&finished.stored, NULL);
	charge = pow((double) finished.cost, CHARGE_POWER);
	/* A mutant that has missed its feature was still run for its sake. */
	if (chosen && !has_matched(chosen))
		chosen->charged += charge / chosen->weight;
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

	if (feature->nearest.sighting.distance >= feature->cheapest.sighting.distance)
		return example;
	if (feature->nearest_lead > 0)
	{
		feature->nearest_lead -= (int64_t) example->program->cost;
		return example;
	}
	feature->nearest_lead += (int64_t) feature->nearest.program->cost;
	return &feature->nearest;
}

bool
rare_choose(Program *program, Sighting *sighting)
{
	const Example *example;

	chosen = NULL;
	for (size_t i = 0; i < nknown; i++)
		if (known[i]->least_price > 0 && (!chosen || known[i]->charged < chosen->charged))
			chosen = known[i];
	if (!chosen)
		return false;
	example = choose_example(chosen);
	stored_load(program, example->program);
	*sighting = example->sighting;
	return true;
}
