/* Keeps for each branch the program that takes it most often for its cost, and magnifies that. */
#include "search/hits.h"

#include <string.h>
#include <sys/param.h>

#include "search/directed.h"
#include "search/magnify.h"
#include "search/mutate.h"
#include "search/stored.h"

/* A round first gathers programs for this cost. */
#define GATHERING_COST 500000

/* Prices are blurred by up to this factor, so that each round has other programs. */
#define BLUR 3

/* A count that is partly constant takes several steps, and one that is all constant never arrives.
 */
#define MAX_STEPS 3

typedef struct Goal
{
	uint64_t count;
	uint64_t least;      /* fewer hits or pages say little of what a larger program would do */
	uint64_t most_pages; /* in one addition */
	double share;        /* its cost, as a part of the other programs' */
} Goal;

/* The first passes small arrays and first tables, and lets quadratic work show at little cost. */
static const Goal goals[] = {{1 << 11, 4, 1 << 15, 0.06}, {1 << 16, 24, (1 << 18) - 1, 0.12}};

typedef struct Branch
{
	Stored *program;      /* or NULL */
	uint64_t price, name; /* the cost once it is magnified, and which program it is */
	Hits hits;
	uint64_t sightings;
	unsigned steps; /* MAX_STEPS once it has arrived, or cannot */
} Branch;

/* One pass over the branches, for one goal. */
typedef struct Round
{
	Branch branches[MAX_HIT_BRANCHES];
	uint64_t gathered; /* the cost of the programs since it began */
	uint64_t running;  /* the name of the program whose magnified form is running, or 0 */
	double debt;
} Round;

static Round rounds[COUNT_OF(goals)];
static size_t nbranches;
static uint64_t programs; /* their numbers are their names */

static void
start_round(Round *round)
{
	for (Branch *branch = round->branches; branch < round->branches + nbranches; branch++)
	{
		stored_share(&branch->program, NULL);
		*branch = (Branch){0};
	}
	round->gathered = 0;
}

void
hits_reset(void)
{
	for (size_t i = 0; i < COUNT_OF(rounds); i++)
		start_round(&rounds[i]);
	memset(rounds, 0, sizeof rounds);
	programs = 0;
}

/* With room for a few that are counted otherwise. */
static uint64_t
factor_for(const Goal *goal, Hits hits)
{
	return (goal->count + goal->count / 16) / hits.count + 1;
}

static void
note_for_goal(const Goal *goal, Round *round, const Program *program, uint64_t cost,
			  const Hits *hits)
{
	uint64_t pages = sketch_most_pages(program);
	uint64_t blurred = (cost - RARE_RUN_COST) * (1 + mix64(programs) % BLUR);

	round->gathered += cost;
	round->debt = MAX(0, round->debt + (double) cost * (round->running ? 1 : -goal->share));
	for (size_t i = 0; i < nbranches && (round->running || pages >= goal->least); i++)
	{
		Branch *branch = &round->branches[i];
		bool is_step = round->running && branch->name == round->running;
		/* An inner loop would arrive with few pages, and take no other branch with it. */
		Hits seen = {(uint32_t) MIN(hits[i].count, pages), hits[i].op};
		bool arrives = seen.count > goal->count;
		uint64_t factor;

		branch->steps += is_step;
		/* A program that arrives by chance does not count, so that each round tries all again. */
		if ((round->running && arrives) || (is_step && seen.count < 2 * branch->hits.count))
			branch->steps = MAX_STEPS;
		if (seen.count < goal->least || arrives || branch->steps >= MAX_STEPS)
			continue;
		branch->sightings++;
		factor = factor_for(goal, seen);
		if (pages * factor > goal->most_pages)
			branch->steps = is_step ? MAX_STEPS : branch->steps;
		else if (is_step ||
				 (branch->steps == 0 && (!branch->program || blurred * factor < branch->price)))
		{
			stored_keep(&branch->program, program, cost);
			branch->hits = seen;
			branch->price = blurred * factor;
			branch->name = programs;
		}
	}
	round->running = 0;
}

void
hits_note(const Program *program, uint64_t cost, const Hits *hits, size_t branches)
{
	programs++;
	nbranches = MIN(branches, MAX_HIT_BRANCHES);
	for (size_t i = 0; i < COUNT_OF(goals); i++)
		note_for_goal(&goals[i], &rounds[i], program, cost, hits);
}

/* A rare branch is worth a higher price, as its program takes many common ones too. */
static Branch *
choose_branch(Round *round)
{
	Branch *chosen = NULL;

	for (Branch *branch = round->branches; branch < round->branches + nbranches; branch++)
		if (branch->program && branch->steps < MAX_STEPS &&
			(!chosen || branch->sightings * branch->price < chosen->sightings * chosen->price))
			chosen = branch;
	return chosen;
}

static bool
next_for_goal(const Goal *goal, Round *round, Program *program)
{
	Branch *branch;

	if (round->debt > 0 || round->gathered < GATHERING_COST)
		return false;
	while ((branch = choose_branch(round)))
	{
		stored_load(program, branch->program);
		if (branch->hits.op < program->nops)
			directed_slice(program, branch->hits.op);
		magnify_by(program, factor_for(goal, branch->hits));
		if (MAX(rare_cost(program), branch->price / BLUR) < GIANT_MAX_COST)
		{
			round->running = branch->name;
			return true;
		}
		branch->steps = MAX_STEPS;
	}
	start_round(round);
	return false;
}

bool
hits_next(Program *program)
{
	for (size_t i = 0; i < COUNT_OF(goals); i++)
		if (next_for_goal(&goals[i], &rounds[i], program))
			return true;
	return false;
}
