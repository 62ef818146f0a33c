/* Writes random calls on a handful of related pages. */
#include "search/scope.h"

#include "search/relate.h"
#include "search/threshold.h"

#define MAX_PAGES 6      /* in one scope */
#define MAX_CALLS 16     /* in one life, not counting those on operands */
#define SCOPE_OPS 160    /* a program of them still fits the mutator's bytes */
#define SCOPE_COST 2500  /* and takes no longer than an average one */
#define MAX_DEPTH 2      /* of operands that have operands */
#define MAX_PREFILL 2048 /* the largest number from the target's source that is tried as a size */

typedef struct Scope
{
	Writer *writer;
	Random *random;
	uint64_t pages[MAX_PAGES], npages;
	Op prefill; /* other pages that the bitmap begins with */
	unsigned lossy_one_in, combine_one_in;
} Scope;

/* A size at which the next few pages fill an array, pass the least limit or make a table grow. */
static uint64_t
draw_prefill(Random *random)
{
	uint64_t size;

	switch (random_below(random, 8))
	{
		case 0:
			size = FULL(FIRST_TABLE << random_one_in(random, 4));
			return size - random_below(random, 2) * random_below(random, 4);
		case 1:
			size = thresholds_draw(random, MAX_PREFILL);
			break;
		case 2:
			size = 4ULL << random_below(random, 4);
			break;
		case 3:
			return random_magnitude(random, 64);
		default:
			return 0;
	}
	return size - random_below(random, size < 4 ? size : 4);
}

static Scope
draw_scope(Writer *writer)
{
	Random *random = writer->random;
	Style style = style_draw(random); /* for other blocks than the last scope's */
	Scope scope = {.writer = writer, .random = random, .prefill = op_make(OP_BATCH)};
	bool inside;

	if (random_one_in(random, 3))
		style = *writer->style;
	scope.npages = random_between(random, 3, random_one_in(random, 3) ? MAX_PAGES : 3);
	scope.lossy_one_in =
		random_one_in(random, 4) ? UINT16_MAX : 3 + (unsigned) random_below(random, 3);
	scope.combine_one_in =
		random_one_in(random, 4) ? UINT16_MAX : 3 + (unsigned) random_below(random, 4);
	op_set(&scope.prefill, F_PAGES, draw_prefill(random));
	op_set(&scope.prefill, F_BLOCK, style.blocks[0] % INVALID_BLOCK);
	op_set(&scope.prefill, F_STRIDE, style.strides[0]);
	inside = scope.prefill.f[F_PAGES] > 0 && random_one_in(random, 2);
	scope.pages[0] = scope.prefill.f[F_BLOCK];
	for (uint64_t i = 1; i < scope.npages; i++)
		scope.pages[i] =
			inside ? relate_page_of(&scope.prefill, random)
				   : relate_neighbour(
						 scope.pages[random_below(random, 2) * random_below(random, i)], random);
	return scope;
}

/* Each has an offset of its own, as a rule, so that none hides the loss of another. */
static void
add_tuple(const Scope *scope, uint64_t bitmap, uint64_t block)
{
	Op op = op_make(OP_ADD);

	op_set(&op, F_BITMAP, bitmap);
	op_set(&op, F_BLOCK, block);
	op_set(&op, F_OFFSET,
		   random_one_in(scope->random, bitmap ? 2 : 4)
			   ? 1
			   : scope->writer->style->offset + random_below(scope->random, 8));
	op_set(&op, F_RECHECK, style_value(scope->writer->style, &op, F_RECHECK));
	put_op(scope->writer, &op);
}

static void
write_life(const Scope *scope, uint64_t bitmap, uint64_t calls) /* NOLINT(misc-no-recursion) */
{
	Random *random = scope->random;
	Writer *writer = scope->writer;
	Op create = op_make(OP_CREATE), prefill = scope->prefill;
	uint64_t last = scope->pages[0];
	bool disturbed = false;

	op_set(&create, F_BITMAP, bitmap);
	op_set(&create, F_SHARED, style_value(writer->style, &create, F_SHARED));
	if (random_one_in(random, 4))
		op_set(&create, F_LIMIT, ENTRY_BYTES * (prefill.f[F_PAGES] + random_below(random, 3)));
	put_op(writer, &create);
	op_set(&prefill, F_BITMAP, bitmap);
	if (prefill.f[F_PAGES] > 0 && (bitmap == 0) != random_one_in(random, 6))
		put_op(writer, &prefill);
	for (; calls > 0; calls--)
	{
		uint64_t block = scope->pages[random_below(random, scope->npages)];

		/* What a call remembered of its page may be stale after a call of another kind. */
		if (disturbed && random_one_in(random, 2))
			add_tuple(scope, bitmap, last);
		else if (bitmap < MAX_DEPTH && random_one_in(random, scope->combine_one_in << 2 * bitmap))
		{
			write_life(scope, bitmap + 1,
					   random_magnitude(random, scope->npages + 1) - random_one_in(random, 12));
			put_on(writer, random_one_in(random, 2) ? OP_UNION : OP_INTERSECT, bitmap, F_OTHER,
				   bitmap + 1);
			if (random_one_in(random, 4))
				put_on(writer, OP_IS_EMPTY, bitmap, F_NONE, 0);
			/* The result of one combination is the operand of the next. */
			if (random_one_in(random, 6))
				put_on(writer, random_one_in(random, 2) ? OP_UNION : OP_INTERSECT, bitmap + 1,
					   F_OTHER, bitmap);
			put_on(writer, OP_FREE, bitmap + 1, F_UNCHECKED, random_one_in(random, 2));
			disturbed = true;
			continue;
		}
		else if (random_one_in(random, scope->lossy_one_in))
		{
			put_on(writer, OP_ADD_PAGE, bitmap, F_BLOCK, block);
			disturbed = true;
			continue;
		}
		else
			add_tuple(scope, bitmap, last = block);
		disturbed = false;
	}
}

void
scope_write(Writer *writer)
{
	while (writer->at < SCOPE_OPS && writer->sketch.cost < SCOPE_COST)
	{
		Scope scope = draw_scope(writer);

		write_life(&scope, 0, random_between(writer->random, 2, MAX_CALLS));
		put_on(writer, OP_FREE, 0, F_UNCHECKED, false);
	}
}

/* A small bitmap gets the TIDs that were added since `from`, and is intersected with the large. */
static void
probe_large(Writer *writer, size_t from)
{
	size_t to = writer->at;

	put_on(writer, OP_CREATE, 1, F_NONE, 0);
	for (size_t i = from; i < to; i++)
	{
		Op op = writer->program->ops[i];

		op_set(&op, F_BITMAP, 1);
		op_set(&op, F_RECHECK, RECHECK_NO);
		put_op(writer, &op);
	}
	put_on(writer, OP_INTERSECT, 1, F_OTHER, 0);
	put_on(writer, OP_FREE, 1, F_UNCHECKED, false);
}

void
scope_write_on_large(Writer *writer)
{
	Random *random = writer->random;
	Op large = op_make(OP_BATCH);

	write_op(writer, OP_CREATE, 0);
	op_set(&large, F_BLOCK, writer->style->blocks[0] % INVALID_BLOCK);
	op_set(&large, F_STRIDE, writer->style->strides[0]);
	op_set(&large, F_PAGES, random_between(random, 1024, 2048) << random_below(random, 3));
	put_op(writer, &large);
	while (writer->at < SCOPE_OPS)
	{
		Scope scope = draw_scope(writer);
		size_t from = writer->at;

		if (random_one_in(random, 2))
			scope.pages[0] = relate_page_of(&large, random);
		for (uint64_t calls = random_between(random, 2, MAX_CALLS / 2); calls > 0; calls--)
		{
			uint64_t block = scope.pages[random_magnitude(random, scope.npages) - 1];

			if (random_one_in(random, 2ULL * scope.lossy_one_in))
				put_on(writer, OP_ADD_PAGE, 0, F_BLOCK, block);
			else
				add_tuple(&scope, 0, block);
		}
		probe_large(writer, from);
	}
}
