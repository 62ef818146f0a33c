/* Writes additions, unions and intersects on overlapping parts of a range. */
#include "search/churn.h"

#include "search/history.h"

#define LEAST_RANGE 16 /* pages */
#define MOST_RANGE 2048
#define MAX_PHASES 20
#define COST_PER_PAGE 6 /* of the range: enough to fill it three times */
#define LEAST_BUDGET 1000
#define OPERAND 1 /* a handle */

/* Half lie at an end of the range; the others anywhere, and some reach past it. */
static Op
draw_part(const Writer *writer, Opcode code, uint64_t range, bool small)
{
	static const uint64_t orders[] = {ORDER_ASCENDING,  ORDER_ASCENDING, ORDER_DESCENDING,
									  ORDER_DESCENDING, ORDER_SHUFFLED,  ORDER_RUNS,
									  ORDER_INTERLEAVED};
	Random *random = writer->random;
	const Style *style = writer->style;
	uint64_t pages = small || random_one_in(random, 2) ? random_magnitude(random, range)
													   : random_between(random, range / 4, range);
	uint64_t first = random_one_in(random, 2) ? (range - pages) * random_below(random, 2)
											  : random_below(random, range - pages + range / 4);
	uint64_t step = random_one_in(random, 6) ? random_between(random, 2, 3) : 1;
	Op op = op_make(code);

	op_set(&op, F_BLOCK, (style->blocks[0] + first * style->strides[0]) % INVALID_BLOCK);
	op_set(&op, F_STRIDE, step * style->strides[0]);
	op_set(&op, F_PAGES, pages);
	op_set(&op, F_ORDER, RANDOM_PICK(random, orders));
	op_set(&op, F_OFFSET, style->offset + random_one_in(random, 6));
	op_set(&op, F_RECHECK, style_value(style, &op, F_RECHECK));
	op_set(&op, F_SPLIT, style_value(style, &op, F_SPLIT));
	return op;
}

/* OP_BATCH stands for adding to the bitmap itself. */
static void
write_phase(Writer *writer, uint64_t range, bool lossy)
{
	static const Opcode codes[] = {OP_INTERSECT, OP_INTERSECT, OP_INTERSECT, OP_UNION,
								   OP_BATCH,     OP_BATCH,     OP_BATCH,     OP_BATCH};
	Opcode code = RANDOM_PICK(writer->random, codes);
	Op part = draw_part(writer, lossy ? OP_ADD_PAGE : OP_BATCH, range, code == OP_INTERSECT);

	if (code == OP_BATCH)
	{
		put_op(writer, &part);
		return;
	}
	op_set(&part, F_BITMAP, OPERAND);
	put_on(writer, OP_CREATE, OPERAND, F_NONE, 0);
	put_op(writer, &part);
	put_on(writer, code, 0, F_OTHER, OPERAND);
	put_on(writer, OP_FREE, OPERAND, F_UNCHECKED, true);
}

void
churn_write(Writer *writer)
{
	Random *random = writer->random;
	uint64_t range = LEAST_RANGE * random_magnitude(random, MOST_RANGE / LEAST_RANGE);
	uint64_t lossy_in_8 = random_one_in(random, 2) ? 0 : random_between(random, 1, 6);
	Op create = op_make(OP_CREATE);

	op_set(&create, F_SHARED, style_value(writer->style, &create, F_SHARED));
	if (random_one_in(random, 3))
		op_set(&create, F_LIMIT, ENTRY_BYTES * random_between(random, range / 4, range));
	put_op(writer, &create);
	for (uint64_t left = random_between(random, 3, MAX_PHASES);
		 left > 0 && writer->sketch.cost < LEAST_BUDGET + COST_PER_PAGE * range; left--)
	{
		write_phase(writer, range, random_below(random, 8) < lossy_in_8);
		if (random_one_in(random, 6))
			history_revisit(writer);
	}
}
