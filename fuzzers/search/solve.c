/* Tries a few of a program's numbers in turn, until the gap answers to one. */
#include "search/solve.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "search/directed.h"
#include "search/mutate.h"
#include "search/sketch.h"

#define START_ONE_IN 3     /* of the programs that come near */
#define MAX_PRICES 6       /* that a step may cost, by rare_price() */
#define MAX_VARIABLES 3    /* that are tried on one program */
#define MAX_STEPS 4        /* with one variable; a gap that is linear in it takes two */
#define NEIGHBOURS 2       /* of a solution, which are run too */
#define FOLLOWED_COST 4000 /* a program of this cost is too seldom run to wait for its mutants */

/* One number of the program, as its change from the value that it had. */
typedef struct Variable
{
	size_t op;
	Field field;
	bool is_joint; /* the other large additions change with it, as both operands may have to */
} Variable;

typedef struct Point
{
	int64_t change, gap;
} Point;

static struct
{
	Program program;
	Sighting start;
	Variable variable;
	Point before, running;
	unsigned variables_left, steps, neighbours_left;
	bool is_running;
} solver;

static unsigned
weight_of(Field field)
{
	static const unsigned weights[F_COUNT] = {
		[F_PAGES] = 8,  [F_TIMES] = 24, [F_STEPS] = 4, [F_BLOCK] = 2,
		[F_TUPLES] = 1, [F_OFFSET] = 1, [F_LIMIT] = 1, [F_STRIDE] = 1};

	return weights[field];
}

/* Weighted reservoir sampling.  The gap most likely answers to the operation itself. */
static bool
choose_variable(Random *random)
{
	const Program *program = &solver.program;
	uint64_t total = 0;

	for (size_t i = 0; i < program->nops; i++)
	{
		const Op *op = &program->ops[i];
		bool is_near = i == solver.start.op || (op->code == OP_REPEAT && i > solver.start.op &&
												program_stretch(program, i) <= solver.start.op);

		if (i > solver.start.op && !is_near)
			continue;
		FOR_EACH_FIELD(field, op->code)
		{
			uint64_t weight = weight_of(*field) * (is_near ? 4ULL : 1);

			if (weight > 0 && random_below(random, total += weight) < weight)
				solver.variable = (Variable){i, *field, false};
		}
	}
	solver.variable.is_joint = solver.variable.field == F_PAGES && random_one_in(random, 4);
	return total > 0;
}

static int64_t
unit_of(Field field)
{
	return field == F_LIMIT ? ENTRY_BYTES : 1;
}

/* False if the field cannot hold the result, or the program would take too long. */
static bool
write_change(Program *program, int64_t change)
{
	Variable variable = solver.variable;
	uint64_t old = solver.program.ops[variable.op].f[variable.field];
	uint64_t value = old + (uint64_t) (change * unit_of(variable.field));

	if (value < field_table[variable.field].min || value > field_table[variable.field].max)
		return false;
	program_copy(program, &solver.program);
	for (Op *op = program->ops; variable.field == F_PAGES && op < program->ops + program->nops;
		 op++)
	{
		if (variable.is_joint && 2 * op->f[F_PAGES] > old && op->f[F_PAGES] + value > old)
			op_set(op, F_PAGES, op->f[F_PAGES] + value - old);
		/* A bitmap that was exact stays so. */
		if (op->f[F_LIMIT] > ENTRY_BYTES * old && value > old)
			op_set(op, F_LIMIT, MAX(op->f[F_LIMIT], ROOMY * value));
	}
	op_set(&program->ops[variable.op], variable.field, value);
	solver.running.change = change;
	return rare_cost(program) < MIN(GIANT_MAX_COST, MAX_PRICES * rare_price());
}

/* A step of the gap's own size may close it at once.  One of half the value shows a low slope. */
static bool
start_variable(Program *program, Random *random)
{
	while (solver.variables_left > 0 && choose_variable(random))
	{
		Field field = solver.variable.field;
		int64_t value = (int64_t) solver.program.ops[solver.variable.op].f[field] / unit_of(field);
		int64_t change = MIN(value, UINT16_MAX) / 2 + 2;

		solver.variables_left--;
		if (!random_one_in(random, 3))
			change = MIN(change, abs(solver.start.gap));
		solver.before = (Point){0, solver.start.gap};
		solver.steps = 0;
		if (write_change(program, change))
			return true;
	}
	return false;
}

static bool
take_secant_step(Program *program)
{
	Point before = solver.before, last = solver.running;
	int64_t step;

	if (last.gap == before.gap || ++solver.steps == MAX_STEPS ||
		(solver.steps > 1 && llabs(last.gap) >= llabs(before.gap)))
		return false;
	step = llround((double) last.gap * (double) (last.change - before.change) /
				   (double) (before.gap - last.gap));
	solver.before = last;
	return step != 0 && write_change(program, last.change + step);
}

static bool
take_neighbour(Program *program)
{
	while (solver.neighbours_left > 0)
		if (write_change(program, solver.before.change + (solver.neighbours_left-- % 2 ? 1 : -1)))
			return true;
	return false;
}

static bool
go_on(Program *program, Random *random)
{
	Sighting result;
	bool has_result = rare_take_result(NULL, &result);

	if (has_result && result.gap == 0 && solver.steps < MAX_STEPS)
	{
		solver.before = solver.running;
		solver.neighbours_left = rare_price() < 4 * FOLLOWED_COST ? NEIGHBOURS : 0;
		solver.variables_left = 0;
		solver.steps = MAX_STEPS;
	}
	solver.running.gap = has_result ? result.gap : 0;
	return take_neighbour(program) ||
		   (has_result && solver.steps < MAX_STEPS && take_secant_step(program)) ||
		   start_variable(program, random);
}

static bool
start(Program *program, Random *random)
{
	Sighting *start = &solver.start;

	if (!random_one_in(random, START_ONE_IN) || !rare_take_result(&solver.program, start) ||
		start->gap == 0)
		return false;
	/* What does not bear on the operation would only add numbers that do nothing. */
	if (start->op < solver.program.nops && !random_one_in(random, 4))
		start->op = (uint32_t) directed_slice(&solver.program, start->op);
	solver.variables_left = MAX_VARIABLES;
	return start_variable(program, random);
}

bool
solve_next(Program *program, Random *random)
{
	solver.is_running = solver.is_running ? go_on(program, random) : start(program, random);
	if (!solver.is_running)
		return false;
	if (solver.steps > 0 && rare_cost(program) > FOLLOWED_COST)
		directed_follow(program, solver.start.op, random);
	rare_choose_again();
	return true;
}
