/* The reducer.  Every accepted step makes the program shorter or a field simpler, so it ends. */
#include "search/reduce.h"

#include "search/sketch.h"

#define MAX_DELAYED_NTH 10  /* one call seldom allocates more often */
#define COST_GROWTH 2       /* how many times as expensive a simpler program may be */
#define COST_SLACK 100      /* and a little more, so that tiny programs can change at all */
#define BISECT_PRECISION 16 /* a count within a sixteenth of the least is not worth more runs */
#define LOW_BLOCKS 1024     /* whole chunks at any block size, so a page keeps its place in one */

/* The state of the one reduction that runs at a time. */
static Program *best, candidate;
static StillFails judge;
static void *judge_argument;
static bool improved;

static Program *
start_candidate(void)
{
	program_copy(&candidate, best);
	return &candidate;
}

static bool
try_candidate(void)
{
	/* A default can make a program far more expensive, as a higher limit does to `lossify`. */
	if (sketch_of(&candidate, candidate.nops).cost >
		COST_GROWTH * sketch_of(best, best->nops).cost + COST_SLACK)
		return false;
	if (program_equal(&candidate, best) || !judge(&candidate, judge_argument))
		return false;
	program_copy(best, &candidate);
	improved = true;
	return true;
}

/* Delta debugging: removes runs of operations, from half the program down to one. */
static void
remove_ops(void)
{
	for (size_t size = (best->nops + 1) / 2; size > 0; size /= 2)
		for (size_t end = best->nops; end > 0;)
		{
			size_t count = size < end ? size : end;

			end -= count;
			program_remove(start_candidate(), end, count);
			try_candidate();
		}
}

/* Gives a handle another number throughout.  With `swap` the two trade; without, they merge. */
static void
rename_handle(Program *program, char prefix, uint64_t from, uint64_t to, bool swap)
{
	for (Op *op = program->ops; op < program->ops + program->nops; op++)
		FOR_EACH_FIELD(field, op->code)
			if (field_table[*field].prefix == prefix &&
				(op->f[*field] == from || (swap && op->f[*field] == to)))
				op->f[*field] = op->f[*field] == from ? to : from;
}

/* Folds a union away, by letting the operations on its right operand work on the left one. */
static void
merge_operands(void)
{
	for (size_t i = best->nops; i-- > 0;)
	{
		Op op = best->ops[i];

		for (int side = 0; side < 2 && op_has(op.code, F_OTHER); side++)
		{
			program_remove(start_candidate(), i, 1);
			rename_handle(&candidate, 'b', op.f[side ? F_BITMAP : F_OTHER],
						  op.f[side ? F_OTHER : F_BITMAP], false);
			if (try_candidate())
				break;
		}
	}
}

/* Where it is the number of pages that matters, one batch can do for two. */
static void
merge_batches(void)
{
	for (size_t i = best->nops; i-- > 1;)
	{
		const Op *later = &best->ops[i], *earlier = later - 1;

		if (later->code != OP_BATCH || earlier->code != OP_BATCH ||
			later->f[F_BITMAP] != earlier->f[F_BITMAP])
			continue;
		op_set(&start_candidate()->ops[i - 1], F_PAGES, earlier->f[F_PAGES] + later->f[F_PAGES]);
		program_remove(&candidate, i, 1);
		try_candidate();
	}
}

/* `fail` counts allocations, which every other reduction shifts, so it goes as late as it can. */
static void
delay_failure(size_t fail)
{
	Op op = best->ops[fail];
	uint64_t most = op.f[F_NTH] < MAX_DELAYED_NTH ? op.f[F_NTH] : MAX_DELAYED_NTH;

	for (size_t at = best->nops - 1; at > fail; at--)
		for (op.f[F_NTH] = 1; op.f[F_NTH] <= most; op.f[F_NTH]++)
		{
			program_remove(start_candidate(), fail, 1);
			program_insert(&candidate, at, &op);
			if (try_candidate())
				return;
		}
}

/* An `error` is easier to follow than a failed allocation, and may show the same fault. */
static bool
replace_failure(size_t fail)
{
	for (size_t created = 0; created < best->nops; created++)
		for (size_t at = best->nops;
			 best->ops[created].code == OP_CREATE && at > fail && at > created; at--)
		{
			Op error = op_make(OP_ERROR);

			if (best->ops[at - 1].f[F_BITMAP] != best->ops[created].f[F_BITMAP])
				continue;
			op_set(&error, F_CONTEXT, best->ops[created].f[F_CONTEXT]);
			program_insert(start_candidate(), at, &error);
			program_remove(&candidate, fail, 1);
			if (try_candidate())
				return true;
		}
	return false;
}

static bool
try_value(size_t at, Field field, uint64_t value)
{
	op_set(&start_candidate()->ops[at], field, value);
	return try_candidate();
}

/* Operands that must overlap only change together. */
static bool
try_value_everywhere(Field field, uint64_t from, uint64_t to)
{
	start_candidate();
	for (size_t i = 0; i < candidate.nops; i++)
		if (candidate.ops[i].f[field] == from)
			op_set(&candidate.ops[i], field, to);
	return try_candidate();
}

/* Binary search for the least count that still fails. */
static void
bisect(size_t at, Field field)
{
	const uint64_t *value = &best->ops[at].f[field];
	uint64_t low = field_table[field].default_value;

	while (*value > low && *value - low > 1 + (field == F_TIMES ? 0 : *value / BISECT_PRECISION))
	{
		uint64_t middle = low + (*value - low) / 2;

		if (!try_value(at, field, middle))
			low = middle;
	}
}

static void
simplify_field(size_t at, Field field)
{
	const FieldInfo *info = &field_table[field];
	uint64_t value = best->ops[at].f[field];

	if (value == info->default_value || (info->prefix && info->prefix != 'c'))
		return;
	if (try_value_everywhere(field, value, info->default_value) ||
		try_value(at, field, info->default_value))
		return;
	if (field == F_LIMIT && value > 0 &&
		((value < MIN_WORK_MEM && try_value(at, field, 0)) || try_value(at, field, MIN_WORK_MEM)))
		return;
	if (field == F_LIMIT && value % KB != 0)
		try_value(at, field, value - value % KB);
	if (field == F_BLOCK && value >= LOW_BLOCKS)
		try_value_everywhere(field, value, value % LOW_BLOCKS);
	if (info->is_count || field == F_LAST)
		bisect(at, field);
}

/* A batch of one TID reads better as an add. */
static void
simplify_op(size_t at)
{
	Op add = op_make(OP_ADD);
	const Op *op = &best->ops[at];

	if (op->code == OP_BATCH || op->code == OP_LOSSIFY)
	{
		FOR_EACH_FIELD(field, OP_ADD)
			add.f[*field] = op->f[*field];
		start_candidate()->ops[at] = add;
		try_candidate();
	}
	FOR_EACH_FIELD(field, op->code)
		simplify_field(at, *field);
}

/* Numbers the handles of one kind in the order in which they appear. */
static void
renumber(char prefix, uint64_t next)
{
	start_candidate();
	for (Op *op = candidate.ops; op < candidate.ops + candidate.nops; op++)
		FOR_EACH_FIELD(field, op->code)
			if (field_table[*field].prefix == prefix && op->f[*field] >= next)
				rename_handle(&candidate, prefix, op->f[*field], next++, true);
	try_candidate();
}

void
reduce_program(Program *program, StillFails still_fails, void *argument)
{
	bool delayed = false; /* once only, or two of them could pass each other for ever */

	best = program;
	judge = still_fails;
	judge_argument = argument;
	for (improved = true; improved;)
	{
		improved = false;
		remove_ops();
		merge_operands();
		merge_batches();
		for (size_t i = program->nops; i-- > 0;)
			if (program->ops[i].code == OP_FAIL && !replace_failure(i) && !delayed)
				delay_failure(i);
		delayed = true;
		for (size_t i = 0; i < program->nops; i++)
			simplify_op(i);
	}
	renumber('b', 0);
	renumber('i', 0);
	renumber('s', 0);
	renumber('c', 1); /* c0 is the query's context */
}
