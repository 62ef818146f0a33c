/* Chooses operations, and what follows them. */
#include "search/generate.h"

#include "search/churn.h"
#include "search/history.h"
#include "search/mixture.h"
#include "search/plan.h"
#include "search/readers.h"
#include "search/scope.h"

#define MAX_TRIES 16      /* to draw an operation that applies; some states allow hardly any */
#define SCOPE_ONE_IN 4    /* programs is of the small scope */
#define MIXTURE_ONE_IN 10 /* programs combines chunks in every state */
#define TWIN_ONE_IN 24
#define DEEPEST_ONE_IN 256
#define CHURN_ONE_IN 8      /* programs fills and thins one bitmap by turns */
#define PLAN_ONE_IN 24      /* programs is a plan tree, as the executor runs it */
#define PLAN_TIDS 2048      /* enough to pass the least work_mem */
#define GIANT_ONE_IN 500    /* each takes as long as a hundred of the others */
#define LONGEST_ONE_IN 3000 /* and each of these as long as several hundred */
#define RESCANS_ONE_IN 40   /* programs has rescans, if the target keeps nothing between bitmaps */
#define STATEFUL_ONE_IN 6   /* and if it does */

/* Any call on a live bitmap that may allocate. */
static bool
use_bitmap(Writer *writer)
{
	static const Opcode codes[] = {OP_BATCH,     OP_BATCH,   OP_ADD_PAGE, OP_UNION,
								   OP_INTERSECT, OP_ITERATE, OP_ITERATE,  OP_PREPARE};

	return write_op(writer, RANDOM_PICK(writer->random, codes), NO_SLOT) ||
		   write_op(writer, OP_ITERATE, NO_SLOT);
}

/* Uses a bitmap and resets the current context, which frees whatever was wrongly put there. */
static void
use_then_reset(Writer *writer, uint64_t context)
{
	Op reset = op_make(OP_RESET);

	op_set(&reset, F_CONTEXT, context);
	if (use_bitmap(writer) && context != 0)
		put_op(writer, &reset);
}

/* A dangling pointer in a cache only shows when a new bitmap takes that memory, or evicts it. */
static void
create_after_reset(Writer *writer)
{
	Op create = op_make(OP_CREATE);
	uint64_t slot = pick_handle(writer, ~writer->sketch.live);
	bool small = random_one_in(writer->random, 2);

	op_set(&create, F_BITMAP, slot);
	op_set(&create, F_LIMIT, small ? MIN_WORK_MEM : style_value(writer->style, &create, F_LIMIT));
	if (slot != NO_SLOT && put_op(writer, &create) && !small)
		write_contents(writer, slot);
}

/* Bitmaps are made or grown in a subtransaction, which ends.  Then a new one asks for their memory.
 */
static void
use_savepoint(Writer *writer)
{
	Random *random = writer->random;
	const Op *op = random_one_in(random, 3) ? NULL : write_op(writer, OP_CREATE, NO_SLOT);
	Op end;

	if (op)
		write_contents(writer, op->f[F_BITMAP]);
	else
		use_bitmap(writer);
	while (writer->sketch.savepoints > 0 && !random_one_in(random, 4))
	{
		end = op_make(random_one_in(random, 2) ? OP_COMMIT : OP_ROLLBACK);
		op_set(&end, F_SUB, true);
		if (!put_op(writer, &end))
			return;
	}
	create_after_reset(writer);
}

/* What real callers do next, some of the time. */
static void
follow_up(Writer *writer, const Op *op)
{
	Random *random = writer->random;
	uint64_t bitmap = op->f[F_BITMAP], other = op->f[F_OTHER];

	if (op->code == OP_CREATE)
		write_contents(writer, bitmap);
	else if (op->code == OP_INTERSECT && random_one_in(random, 2))
		write_op(writer, OP_IS_EMPTY, bitmap);
	else if ((op->code == OP_UNION || op->code == OP_INTERSECT) && random_one_in(random, 2))
		write_op(writer, OP_FREE, other);
	else if (op->code == OP_PREPARE && random_one_in(random, 3))
		write_op(writer, OP_FREE, bitmap);
	else if (((op_traits[op->code].ends_context && writer->sketch.live) || op->code == OP_COMMIT ||
			  op->code == OP_ROLLBACK) &&
			 !random_one_in(random, 3))
		create_after_reset(writer);
	else if (op->code == OP_SAVEPOINT && !random_one_in(random, 4))
		use_savepoint(writer);
	else if (op->code == OP_SWITCH && random_one_in(random, 2))
		use_then_reset(writer, op->f[F_CONTEXT]);
}

/* A bitmap's whole life, with an allocation failing in one stage of it. */
static bool
write_failure(Writer *writer)
{
	enum
	{
		CREATING,
		FILLING,
		READING,
		OTHER_BITMAP,
		STAGES
	};
	uint64_t stage = random_below(writer->random, STAGES);
	uint64_t bitmap = free_bitmap_handle(writer);

	if (stage == OTHER_BITMAP || bitmap == NO_SLOT)
		return write_op(writer, OP_FAIL, NO_SLOT) && use_bitmap(writer);
	if (stage == CREATING)
		write_op(writer, OP_FAIL, NO_SLOT);
	write_op(writer, OP_CREATE, bitmap);
	write_contents(writer, bitmap);
	if (stage != CREATING)
		write_op(writer, OP_FAIL, NO_SLOT);
	if (stage == FILLING)
		write_contents(writer, bitmap);
	if (stage == READING)
		write_op(writer, OP_ITERATE, bitmap);
	/* The sketch cannot know whether the bitmap survives, so it is freed either way. */
	return write_op(writer, OP_FREE, bitmap);
}

/* As BitmapAnd and BitmapOr do it: a new bitmap is one of the operands, and the result is read. */
static const Op *
write_combination(Writer *writer, Opcode code)
{
	Random *random = writer->random;
	Style tight = *writer->style;
	const Style *usual = writer->style;
	const Op *op;
	uint64_t bitmap;

	/* An operand far beyond the result's limit must be lossified on its way in. */
	for (size_t i = 0; i < COUNT_OF(tight.limits); i++)
		tight.limits[i] = ENTRY_BYTES * random_magnitude(random, 256);
	writer->style = random_one_in(random, 3) ? &tight : usual;
	op = write_op(writer, OP_CREATE, NO_SLOT);
	writer->style = usual;
	bitmap = op ? op->f[F_BITMAP] : NO_SLOT;
	if (op && (code == OP_INTERSECT || random_one_in(random, 2)))
		write_contents(writer, bitmap);
	op = write_op(writer, code, random_one_in(random, 3) ? NO_SLOT : bitmap);
	if (op && usual->scale < SCALE_HUGE && random_one_in(random, usual->singly ? 2 : 8))
		history_recombine(writer, op);
	else if (op && random_one_in(random, 3))
		write_op(writer, OP_ITERATE, op->f[F_BITMAP]);
	return op;
}

void
generate_ops(Writer *writer)
{
	const Op *op = NULL;

	if (random_below(writer->random, 16) < writer->style->related_in_8 && history_revisit(writer))
		return;
	if (random_one_in(writer->random, TWIN_ONE_IN) &&
		history_twin(writer, pick_handle(writer, writer->sketch.writable)))
		return;
	if (random_one_in(writer->random, DEEPEST_ONE_IN) && history_deepest(writer))
		return;
	for (int tries = 0; tries < MAX_TRIES && !op; tries++)
	{
		Opcode code = (Opcode) random_weighted(writer->random, writer->style->weights, OP_COUNT);
		bool combines = (code == OP_UNION || code == OP_INTERSECT) && writer->sketch.live;

		if (code == OP_REPEAT && history_repeat(writer))
			return;
		if (code == OP_REPEAT)
			continue;
		if (code == OP_FAIL && write_failure(writer))
			return;
		op = combines && random_one_in(writer->random, 2) ? write_combination(writer, code)
														  : write_op(writer, code, NO_SLOT);
	}
	if (op)
		follow_up(writer, op);
}

/* Most bugs in a cache need an earlier query to have left a table in it. */
static void
earlier_query(Writer *writer)
{
	Random *random = writer->random;
	Op create = op_make(OP_CREATE), batch = op_make(OP_BATCH), release = op_make(OP_FREE);

	op_set(&create, F_CONTEXT, random_below(random, writer->style->contexts));
	op_set(&batch, F_PAGES, style_cached_pages(writer->style));
	op_set(&batch, F_BLOCK, writer->style->blocks[random_below(random, 2)]);
	op_set(&release, F_UNCHECKED, random_one_in(random, 2));
	put_op(writer, &create);
	put_op(writer, &batch);
	put_op(writer, &release);
}

void
generate_from(Program *program, uint64_t recipe, Random *random)
{
	/* A program ends at this cost, which buys a few bitmaps of its scale. */
	static const uint64_t budgets[SCALE_COUNT] = {600, 4000, 16000, 40000};
	/* Readers that overlap have more to show on more pages. */
	static const unsigned readers_one_in[SCALE_COUNT] = {32, 8, 4, 16};
	Random chooser = {recipe};
	Style style = style_draw(&chooser);
	Writer writer = {program, 0, &style, random, sketch_of(program, program->nops = 0)};
	bool crowded = style.bitmaps == MAX_BITMAPS; /* it takes a longer program to use them all */
	uint64_t rounds = crowded ? random_between(random, 32, 96) : random_between(random, 3, 16);
	uint64_t budget = budgets[style.scale] * (crowded ? 2 : 1);

	style.random = random;
	if (random_one_in(&chooser, LONGEST_ONE_IN / (style_target.keeps_state ? 4 : 1)) &&
		style_target.settled)
	{
		history_longest(&writer);
		return;
	}
	if (random_one_in(&chooser, GIANT_ONE_IN) && style_target.settled)
	{
		history_giant(&writer);
		return;
	}
	if (style.scale < SCALE_LARGE && random_one_in(&chooser, SCOPE_ONE_IN))
	{
		scope_write(&writer);
		return;
	}
	if (style.scale == SCALE_LARGE && random_one_in(&chooser, 3ULL * SCOPE_ONE_IN))
	{
		scope_write_on_large(&writer);
		return;
	}
	if (style.scale == SCALE_TINY &&
		random_one_in(&chooser, style_target.keeps_state ? STATEFUL_ONE_IN : RESCANS_ONE_IN * 4))
	{
		history_contexts(&writer);
		return;
	}
	if (random_one_in(&chooser, readers_one_in[style.scale]))
	{
		readers_write(&writer);
		return;
	}
	if (random_one_in(&chooser, MIXTURE_ONE_IN))
	{
		mixture_write(&writer);
		return;
	}
	if (random_one_in(&chooser, CHURN_ONE_IN))
	{
		churn_write(&writer, &chooser);
		return;
	}
	if (random_one_in(&chooser, PLAN_ONE_IN))
	{
		plan_generate(program, random, random_magnitude(random, PLAN_TIDS),
					  style_target.optional_ops);
		return;
	}
	if (style.scale < SCALE_HUGE &&
		random_one_in(&chooser, style_target.keeps_state ? STATEFUL_ONE_IN : RESCANS_ONE_IN))
	{
		history_rescans(&writer);
		rounds = random_below(random, 4);
	}
	/* Some programs fail one of a cache's first allocations, of which it makes few. */
	if (style.scale == SCALE_LARGE && random_one_in(random, 8))
	{
		Op fail = op_make(OP_FAIL);

		op_set(&fail, F_NTH, random_between(random, 1, 8));
		op_set(&fail, F_LONG_LIVED, true);
		writer.at += program_insert(program, 0, &fail);
	}
	/* Random creates and frees never have every bitmap alive at once, so some programs start so. */
	if (crowded && random_one_in(random, 4))
		for (uint64_t bitmap = 0; bitmap < MAX_BITMAPS; bitmap++)
			if (write_op(&writer, OP_CREATE, bitmap) && writer.sketch.cost < budget / 2)
				write_contents(&writer, bitmap);
	if (style.scale == SCALE_LARGE && random_one_in(random, 2))
	{
		earlier_query(&writer);
		/* A later query with a lower limit would mostly just evict that table. */
		style.limits[0] = style.limits[1] = DEFAULT_WORK_MEM;
	}
	for (uint64_t i = 0; i < rounds && writer.sketch.cost < budget; i++)
		generate_ops(&writer);
	/* Large bitmaps are too expensive to build for nothing but reading. */
	if (style.scale >= SCALE_LARGE && writer.sketch.live &&
		random_one_in(random, style.scale == SCALE_HUGE ? 2 : 6))
		write_combination(&writer, OP_UNION);
	else if (style.scale >= SCALE_SMALL && random_one_in(random, 8))
		history_twin(&writer, pick_handle(&writer, writer.sketch.writable));
}

void
generate_program(Program *program, Random *random)
{
	generate_from(program, random_next(random), random);
}
