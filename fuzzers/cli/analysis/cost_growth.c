/* The ratio of quadratic to linear work doubles with the size. */
#include "cli/analysis/cost_growth.h"

#include "search/mutate.h"
#include "search/plan.h"

#define LEAST_RATIO 3
#define LEAST_RISE 1.4 /* in one doubling; that of n log n over n is far below */

#define MAX_COST 900000 /* a sketch's; within a program's budget */

/* Basic blocks.  The next size would take seconds under ASan, and this one is past most bounds. */
#define ENOUGH_WORK 1000000000

/* Returns the ratio; 0 if there is none, and infinity if the target fails. */
static double
ratio_of(Counter *counter, Program *program, Figure figure, Counts *counts)
{
	Counted counted;

	plan_repair(program, counter->optional);
	if (sketch_of(program, program->nops).cost > MAX_COST)
		return 0;
	counted = counter_run(counter, program, counts);
	return counted == COUNTED               ? counts_ratio(counts, figure)
		   : counted == COUNT_PATCHED_FAILS ? G_MAXDOUBLE
											: 0;
}

GBytes *
cost_grow(const Target *patched, const Extreme *slowest, bool *failed)
{
	static Program program, larger;
	Counts counts = slowest->counts;
	double ratio = slowest->ratio;
	bool limits_too = true, grown = false;
	g_autofree char *trouble = NULL;
	Counter counter;

	*failed = false;
	if (ratio < LEAST_RATIO)
		return NULL;
	if ((trouble = counter_open(&counter, patched)))
		die("%s", trouble);
	program_copy(&program, input_program(&slowest->input));
	/* A rise only shows between programs of one shape. */
	mutate_thin(&program);
	ratio = ratio_of(&counter, &program, slowest->figure, &counts);
	grown = ratio == G_MAXDOUBLE;
	while (ratio > 0 && ratio < G_MAXDOUBLE && counts.patched[FIGURE_WORK] < ENOUGH_WORK &&
		   !interrupted())
	{
		double next;

		program_copy(&larger, &program);
		mutate_double(&larger, limits_too);
		next = ratio_of(&counter, &larger, slowest->figure, &counts);
		if (next >= ratio * LEAST_RISE)
		{
			program_copy(&program, &larger);
			ratio = next;
			grown = true;
		}
		/* What grows may be the part that is over the limit. */
		else if (limits_too && !grown)
			limits_too = false;
		else
			break;
	}
	counter_close(&counter);
	*failed = ratio == G_MAXDOUBLE;
	return grown ? program_bytes(&program) : NULL;
}
