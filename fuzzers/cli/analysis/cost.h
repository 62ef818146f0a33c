/* Searches for the programs on which a target costs the most, and the least, against its base. */
#ifndef CLI_ANALYSIS_COST_H
#define CLI_ANALYSIS_COST_H

#include "cli/analysis/cost_count.h"

/* The program with the highest or the lowest ratio of a figure. */
typedef struct Extreme
{
	Figure figure;
	double ratio;
	Counts counts;
	Input input; /* its path is NULL until cost_save() */
} Extreme;

typedef struct Cost
{
	char *trouble;                                      /* why nothing was compared, or NULL */
	Extreme worst[MEASURE_COUNT], best[MEASURE_COUNT];  /* the worst are reduced */
	double highest[FIGURE_COUNT], lowest[FIGURE_COUNT]; /* the ratios, before any reduction */
	GPtrArray *failing; /* GBytes: for each kind of finding, a program on which `patched` gave it */
	uint64_t uncompared; /* as in Counter */
	guint64 programs, base_failures;
} Cost;

/* The search is counted and has a fixed seed, so its result is the same in every run. */
Cost *cost_search(const Target *patched);
void cost_free(Cost *cost);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cost, cost_free)

/*
 * Writes worst-work.tbm, worst-bytes.tbm and worst-lossy.tbm into `dir`.  Returns the Inputs among
 * them whose ratio is above 1; they belong to `cost`.
 */
GPtrArray *cost_save(Cost *cost, const char *dir);

/* Writes one of `failing` into `dir`, and returns its path. */
char *cost_save_failing(const Cost *cost, guint index, const char *dir);

#endif
