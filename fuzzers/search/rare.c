/* Keeps an account and two programs for each feature. */
#include "search/rare.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "program/bytes.h"
#include "search/sketch.h"

#define SLOTS (1 << 16) /* features that share one are taken for the same */
#define MAX_DRIFT 3     /* times the cheapest example's price */

/* Below 1, so that a feature of large programs gets more time than others, though fewer runs. */
#define CHARGE_POWER 0.85

typedef struct Example
{
	uint8_t *bytes; /* NULL if there is none */
	size_t size;
	Sighting sighting;
} Example;

typedef struct Feature
{
	/* The first is quick to run.  The second drifts, and so meets the feature in other states. */
	Example cheapest, latest;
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

static void
keep(Example *example, Sighting sighting, const uint8_t *bytes, size_t size)
{
	free(example->bytes);
	*example = (Example){malloc(size), size, sighting};
	if (!example->bytes)
		abort();
	memcpy(example->bytes, bytes, size);
}

void
rare_finish(const Program *program)
{
	static uint8_t bytes[PROGRAM_MAX_BYTES];
	size_t size = 0;
	uint64_t cost = rare_cost(program);
	double charge = pow((double) cost, CHARGE_POWER);

	/* A mutant that has missed its feature was still run for its sake. */
	if (chosen && !(chosen->is_seen && chosen->seen.distance == 0))
		chosen->charged += charge / chosen->weight;
	chosen = NULL;
	while (nseen > 0)
	{
		Feature *feature = seen[--nseen];
		bool arrives = feature->seen.distance == 0;
		uint64_t price = cost + RARE_STEP_COST * feature->seen.distance;
		bool is_best = feature->least_price == 0 || price <= feature->least_price;

		feature->is_seen = false;
		if (!feature->cheapest.bytes)
			known[nknown++] = feature;
		if (arrives && running_recipe)
			feature->recipe = running_recipe;
		if (arrives)
			feature->charged += charge / feature->weight;
		if (!is_best && (!arrives || price > MAX_DRIFT * feature->least_price))
			continue;
		size = size ? size : bytes_encode(program, bytes, sizeof bytes);
		keep(&feature->latest, feature->seen, bytes, size);
		if (!is_best)
			continue;
		/* Most of the charge was for large programs, and a small one can do more with it. */
		if (price < feature->least_price / 2)
			feature->charged /= 2;
		feature->least_price = price;
		keep(&feature->cheapest, feature->seen, bytes, size);
	}
	running_recipe = 0;
}

bool
rare_choose(Program *program, Sighting *sighting)
{
	static unsigned turn;
	const Example *example;

	chosen = NULL;
	for (size_t i = 0; i < nknown; i++)
		if (known[i]->least_price > 0 && (!chosen || known[i]->charged < chosen->charged))
			chosen = known[i];
	if (!chosen)
		return false;
	example = turn++ % 3 == 0 ? &chosen->cheapest : &chosen->latest;
	bytes_decode(program, example->bytes, example->size);
	*sighting = example->sighting;
	return true;
}
