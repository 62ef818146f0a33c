/* The ratio of quadratic to linear work doubles with the size. */
#include "cli/analysis/cost_growth.h"

#include "search/mutate.h"
#include "search/plan.h"

#define LEAST_RATIO 3
#define LEAST_RISE 1.4 /* in one doubling; that of n log n over n is far below */

#define MAX_COST 900000 /* a sketch's; within a program's budget */

/* Basic blocks.  The next size would take seconds under ASan, and this one is past most bounds. */
#define ENOUGH_WORK 1000000000

/* Returns the new ratio; 0 if there is none, and infinity if the target fails. */
static double
try_doubled(Counter *counter, Program *program, bool limits_too, Figure figure, Counts *counts)
{
	Counted counted;

	mutate_double(program, limits_too);
	plan_repair(program, counter->optional);
	if (sketch_of(program, program->nops).cost > MAX_COST)
		return 0;
	counted = counter_run(counter, program, counts);
	return counted == COUNTED               ? counts_ratio(counts, figure)
		   : counted == COUNT_PATCHED_FAILS ? G_MAXDOUBLE
											: 0;
}

GBytes *
cost_grow(Counter *counter, const Input *input, Figure figure, Counts counts)
{
	static Program program, larger;
	double ratio = counts_ratio(&counts, figure);
	bool limits_too = true, grown = false;

	if (ratio < LEAST_RATIO)
		return NULL;
	program_copy(&program, input_program(input));
	while (ratio < G_MAXDOUBLE && counts.patched[FIGURE_WORK] < ENOUGH_WORK && !interrupted())
	{
		double next;

		program_copy(&larger, &program);
		next = try_doubled(counter, &larger, limits_too, figure, &counts);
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
	return grown ? program_bytes(&program) : NULL;
}
