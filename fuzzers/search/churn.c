/* Writes additions, unions and intersects on overlapping parts of a range. */
#include "search/churn.h"

#include <sys/param.h>

#include "oracle/oracle.h"
#include "search/history.h"
#include "search/relate.h"

#define LEAST_RANGE 16 /* pages */
#define USUAL_RANGE 2048
#define MOST_RANGE 16384
#define WIDE_ONE_IN 8 /* ranges is above the usual, and those take half of the time */
#define MAX_PHASES 20
#define MAX_STEP 64     /* thins a table to where it may be worth shrinking */
#define COST_PER_PAGE 6 /* of the range: enough to fill it three times */
#define LEAST_BUDGET 1000
#define OPERAND 1 /* a handle */

typedef struct Range
{
	Writer *writer;
	Random *random;
	uint64_t block, stride, pages;
	bool is_aligned; /* then it and its parts start and end at powers of two */
	uint64_t lossy_in_8;
	Op added[MAX_PHASES + 1]; /* the parts that the bitmap has been given */
	size_t nadded;
} Range;

static uint64_t
power_below(uint64_t value)
{
	return 1ULL << (63 - __builtin_clzll(value));
}

/* Every `step`th of so many of the range's pages. */
static Op
part_at(const Range *range, uint64_t first, uint64_t pages, uint64_t step)
{
	static const uint64_t orders[] = {ORDER_ASCENDING,  ORDER_ASCENDING, ORDER_DESCENDING,
									  ORDER_DESCENDING, ORDER_SHUFFLED,  ORDER_RUNS,
									  ORDER_INTERLEAVED};
	Random *random = range->random;
	const Style *style = range->writer->style;
	Op op = op_make(random_below(random, 8) < range->lossy_in_8 ? OP_ADD_PAGE : OP_BATCH);

	op_set(&op, F_BLOCK, (range->block + first * range->stride) % INVALID_BLOCK);
	op_set(&op, F_STRIDE, step * range->stride);
	op_set(&op, F_PAGES, (pages + step - 1) / step);
	op_set(&op, F_PATTERN, step > 1 && random_one_in(random, 2) ? PATTERN_SCATTER : PATTERN_RUN);
	op_set(&op, F_SEED, random_below(random, UINT8_MAX + 1));
	op_set(&op, F_ORDER, RANDOM_PICK(random, orders));
	op_set(&op, F_OFFSET, style->offset + random_one_in(random, 8));
	op_set(&op, F_RECHECK, style_value(style, &op, F_RECHECK));
	op_set(&op, F_SPLIT, style_value(style, &op, F_SPLIT));
	return op;
}

static uint64_t
draw_step(Random *random)
{
	return random_one_in(random, 3) ? 1 + random_magnitude(random, MAX_STEP) : 1;
}

/* Half lie at an end of the range; the others anywhere, and some reach past it. */
static Op
draw_part(const Range *range, bool small)
{
	Random *random = range->random;
	uint64_t whole = range->pages;
	uint64_t pages = small || random_one_in(random, 2) ? random_magnitude(random, whole)
													   : random_between(random, whole / 4, whole);
	uint64_t first = random_one_in(random, 2) ? (whole - pages) * random_below(random, 2)
											  : random_below(random, whole - pages + whole / 4);
	Op op;

	if (range->is_aligned)
	{
		pages = power_below(pages);
		first -= first % (random_one_in(random, 2) ? pages : MAX(pages, ORACLE_CHUNK_PAGES));
	}
	op = part_at(range, first, pages, draw_step(random));
	/* Lossy pages fill a table only if each has a chunk of its own. */
	if (op.code == OP_ADD_PAGE && !range->is_aligned && random_one_in(random, 3))
		op_set(&op, F_STRIDE, op.f[F_STRIDE] * ORACLE_CHUNK_PAGES);
	/* A page with every offset has the bits of a full chunk. */
	if (op.f[F_PAGES] <= 2 && random_one_in(random, 2))
		op_set(&op, F_TUPLES, ORACLE_MAX_OFFSET);
	return op;
}

static void
put_part(const Range *range, Op part, uint64_t bitmap)
{
	op_set(&part, F_BITMAP, bitmap);
	put_op(range->writer, &part);
}

/* All of the range but a hole. */
static void
put_all_but_hole(const Range *range)
{
	uint64_t hole = random_magnitude(range->random, range->pages),
			 first = random_below(range->random, range->pages - hole + 1);

	put_part(range, part_at(range, 0, first, 1), OPERAND);
	put_part(range, part_at(range, first + hole, range->pages - first - hole, 1), OPERAND);
}

/* Fills the operand of an intersect with what is to stay. */
static void
put_survivors(const Range *range)
{
	Random *random = range->random;

	switch (random_below(random, 10))
	{
		case 0: /* nothing */
			put_part(range, part_at(range, 2 * range->pages, 2, 1), OPERAND);
			break;
		case 1: /* everything */
			put_on(range->writer, OP_UNION, OPERAND, F_OTHER, 0);
			break;
		case 2:
		case 3:
			put_all_but_hole(range);
			break;
		case 4:
		case 5:
			put_part(range, range->added[random_below(random, range->nadded)], OPERAND);
			break;
		default:
			do
				put_part(range, draw_part(range, random_one_in(random, 2)), OPERAND);
			while (random_one_in(random, 3));
	}
}

static void
write_phase(Range *range)
{
	Writer *writer = range->writer;
	uint64_t choice = random_below(range->random, 8);
	bool intersects = choice < 3, unites = choice == 3;

	if (intersects || unites)
		put_on(writer, OP_CREATE, OPERAND, F_NONE, 0);
	if (intersects)
		put_survivors(range);
	else
		put_part(range, range->added[range->nadded++] = draw_part(range, false),
				 unites ? OPERAND : 0);
	if (!intersects && !unites)
		return;
	put_on(writer, unites ? OP_UNION : OP_INTERSECT, 0, F_OTHER, OPERAND);
	put_on(writer, OP_FREE, OPERAND, F_UNCHECKED, true);
}

static void
draw_range(Range *range, Writer *writer, Random *random)
{
	*range = (Range){.writer = writer,
					 .random = writer->random,
					 .block = writer->style->blocks[0],
					 .stride = writer->style->strides[0],
					 .pages = LEAST_RANGE * random_magnitude(random, USUAL_RANGE / LEAST_RANGE),
					 .is_aligned = random_one_in(random, 5)};
	range->lossy_in_8 = random_one_in(random, 2) ? 0 : random_between(random, 1, 6);
	if (random_one_in(random, WIDE_ONE_IN) && style_target.settled)
		range->pages =
			USUAL_RANGE / 2 * (1 + random_magnitude(random, MOST_RANGE / USUAL_RANGE * 2));
	if (!range->is_aligned)
		return;
	range->pages = power_below(MAX(range->pages, 2 * ORACLE_CHUNK_PAGES));
	range->block -= range->block % range->pages;
	range->stride = 1;
	range->lossy_in_8 = random_between(random, 2, 6);
}

void
churn_write(Writer *writer, Random *chooser)
{
	static Range range;
	Random *random = writer->random;
	Op create = op_make(OP_CREATE), again;

	draw_range(&range, writer, chooser);
	op_set(&create, F_SHARED, style_value(writer->style, &create, F_SHARED));
	if (random_one_in(chooser, 3))
		op_set(&create, F_LIMIT,
			   ENTRY_BYTES * random_between(random, range.pages / 8, range.pages));
	put_op(writer, &create);
	range.added[range.nadded++] =
		random_one_in(random, 2) ? part_at(&range, 0, range.pages, 1 + random_one_in(random, 3))
								 : draw_part(&range, false);
	put_part(&range, range.added[0], 0);
	for (uint64_t left = random_magnitude(random, MAX_PHASES);
		 left > 0 && writer->sketch.cost < LEAST_BUDGET + COST_PER_PAGE * range.pages; left--)
	{
		write_phase(&range);
		if (random_one_in(random, 6))
			history_revisit(writer);
	}
	if (random_one_in(random, 2))
		return;
	/* An entry that can no longer be found shows only when its page is added again. */
	again = range.added[random_below(random, range.nadded) * random_below(random, 2)];
	op_set(&again, F_OFFSET, again.f[F_OFFSET] + 1);
	put_part(&range, again, 0);
}
