/* Keeps for each branch the program that takes it most often for its size, and doubles that. */
#include "search/growth.h"

#include <string.h>
#include <sys/param.h>

#include "program/expand.h"
#include "search/climb.h"
#include "search/directed.h"
#include "search/mutate.h"
#include "search/stored.h"

#define TIME_SHARE 0.04 /* of the other programs' cost */
#define LEAST_PAGES 128 /* with fewer, a loop over the bits of one page holds every record */
#define LEAST_HITS 64   /* a lower count can triple by chance */
#define GROWTH 3        /* of a count, in a program of twice the size; n log n stays below it */
#define CLEAR_RISE 1.5  /* over the rate that was last tried */

typedef struct Record
{
	Stored *program; /* NULL once it has been tried */
	uint32_t op;
	double rate, tried_rate; /* hits for each page */
} Record;

static struct
{
	Record records[MAX_HIT_BRANCHES];
	size_t nbranches;
	double credit;

	/* The last program of the series that grew, or its first; NULL if there is no series. */
	Stored *base;
	uint32_t counts[MAX_HIT_BRANCHES];
	unsigned doublings;
	bool is_running, keeps_limits;
} growth;

void
growth_reset(void)
{
	for (size_t i = 0; i < MAX_HIT_BRANCHES; i++)
		stored_share(&growth.records[i].program, NULL);
	stored_share(&growth.base, NULL);
	memset(&growth, 0, sizeof growth);
}

static bool
has_grown(const Hits *hits)
{
	for (size_t i = 0; i < growth.nbranches; i++)
		if (growth.counts[i] >= LEAST_HITS && hits[i].count / GROWTH >= growth.counts[i])
			return true;
	return false;
}

static void
note_step(const Program *program, uint64_t cost, double share, const Hits *hits)
{
	/* Quadratic work doubles its share with the size.  From a suspect one, the climb takes over. */
	bool may_arrive = share * GIANT_MAX_COST >= CLIMB_SUSPECT_SHARE * (double) rare_cost(program);

	if ((!growth.base || has_grown(hits)) && may_arrive && share < CLIMB_SUSPECT_SHARE)
	{
		growth.doublings += growth.base != NULL;
		stored_keep(&growth.base, program, cost);
		for (size_t i = 0; i < growth.nbranches; i++)
			growth.counts[i] = hits[i].count;
	}
	else if (growth.doublings == 0 && !growth.keeps_limits)
		growth.keeps_limits = true;
	else
		stored_share(&growth.base, NULL);
}

static void
note_records(const Program *program, uint64_t cost, const Hits *hits)
{
	uint64_t pages = sketch_most_pages(program);
	Stored *stored = NULL;

	for (size_t i = 0; i < growth.nbranches && pages >= LEAST_PAGES; i++)
	{
		Record *record = &growth.records[i];
		uint64_t items = pages;
		double rate;

		if (hits[i].count < LEAST_HITS)
			continue;
		if (hits[i].op < program->nops)
			items = MAX(items, expand_count(&program->ops[hits[i].op]));
		rate = (double) hits[i].count / (double) items;
		if (rate <= MAX(record->rate, CLEAR_RISE * record->tried_rate))
			continue;
		if (!stored)
			stored_keep(&stored, program, cost);
		stored_share(&record->program, stored);
		record->op = hits[i].op;
		record->rate = rate;
	}
	stored_share(&stored, NULL);
}

void
growth_note(const Program *program, uint64_t cost, double share, const Hits *hits, size_t branches)
{
	growth.nbranches = MIN(branches, MAX_HIT_BRANCHES);
	growth.credit += (double) cost * (growth.is_running ? -1 : TIME_SHARE);
	if (growth.is_running)
		note_step(program, cost, share, hits);
	else
		note_records(program, cost, hits);
	growth.is_running = false;
}

/* One that is cheap to try, or whose rate stands out. */
static Record *
choose_record(void)
{
	Record *chosen = NULL;

	for (Record *record = growth.records; record < growth.records + growth.nbranches; record++)
		if (record->program && (!chosen || record->rate * (double) chosen->program->cost >
											   chosen->rate * (double) record->program->cost))
			chosen = record;
	return chosen;
}

static bool
start_series(Program *program)
{
	Record *chosen = growth.credit > 0 ? choose_record() : NULL, tried;

	if (!chosen)
		return false;
	tried = *chosen;
	stored_load(program, tried.program);
	if (tried.op < program->nops)
		directed_slice(program, tried.op);
	mutate_thin(program);
	for (Record *record = growth.records; record < growth.records + growth.nbranches; record++)
		if (record->program == tried.program && record->op == tried.op)
		{
			record->tried_rate = record->rate;
			stored_share(&record->program, NULL);
		}
	growth.doublings = 0;
	growth.keeps_limits = false;
	return true;
}

/* A series that has begun goes on, whatever the credit. */
bool
growth_next(Program *program)
{
	if (growth.base)
	{
		stored_load(program, growth.base);
		mutate_double(program, !growth.keeps_limits);
		if (rare_cost(program) >= GIANT_MAX_COST)
			stored_share(&growth.base, NULL);
	}
	return growth.is_running = growth.base || start_series(program);
}
