/* A small addition beside a large one keeps its size, as it is often what makes the case rare. */
#include "search/magnify.h"

#include <sys/param.h>

#include "search/mutate.h"
#include "search/rare.h"

#define MAGNIFIED_PART 16 /* a smaller part of the largest addition is left as it is */

static bool
is_magnified(const Op *op, uint64_t largest)
{
	return op->f[F_PAGES] * MAGNIFIED_PART >= largest && op->f[F_PAGES] > 1 &&
		   op->f[F_PATTERN] != PATTERN_BUCKETS;
}

void
magnify_by(Program *program, uint64_t factor)
{
	uint64_t largest = sketch_most_pages(program);

	for (Op *op = program->ops; op < program->ops + program->nops; op++)
	{
		if (is_magnified(op, largest))
			op_set(op, F_PAGES, op->f[F_PAGES] * factor);
		if (op->code == OP_CREATE && op->f[F_LIMIT] < ROOMY * largest * factor)
			op_set(op, F_LIMIT, MIN(op->f[F_LIMIT], ROOMY * largest) * factor);
		op_set(op, F_STEPS, op->f[F_STEPS] * factor);
	}
}

bool
magnify_to(Program *program, uint64_t pages)
{
	uint64_t largest = sketch_most_pages(program), smallest = largest, factor;

	for (Op *op = program->ops; op < program->ops + program->nops; op++)
	{
		/* What a limit holds back is no more than the limit. */
		if (op->code == OP_CREATE && op->f[F_LIMIT] / ENTRY_BYTES >= largest / 2)
			smallest = MIN(smallest, MAX(op->f[F_LIMIT] / ENTRY_BYTES, 1));
		if (is_magnified(op, largest))
		{
			op->f[F_TUPLES] = MIN(op->f[F_TUPLES], 2);
			op->f[F_COPIES] = 1;
		}
	}
	factor = pages / smallest + 1;
	magnify_by(program, factor);
	return largest > 1 && factor > 1 && rare_cost(program) < GIANT_MAX_COST;
}
