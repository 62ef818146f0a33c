/* Writes the sequences of history.h. */
#include "search/history.h"

#include <sys/param.h>

#include "oracle/oracle.h"
#include "search/relate.h"

#define AFFORDABLE_COST 4000 /* above this, the chance of a count falls with its cost */
#define MAX_COST 1500000     /* about what the driver's budget allows */
#define FEW_ROUNDS 40        /* passes any small array or pool */
#define MAX_TOGETHER 17      /* bitmaps of one round; one more than a pool of 16 holds */
#define MAX_AGAIN 8          /* operations; a bitmap's whole life */
#define BLOCK_BITS 32

/* Calls of a page or a few, whatever the program's own scale. */
static Style
tiny_style(const Style *style)
{
	Style tiny = *style;

	tiny.scale = SCALE_TINY;
	tiny.colliding = false;
	return tiny;
}

static void
touch(Writer *writer, uint64_t bitmap, uint64_t block)
{
	Op op = op_make(random_one_in(writer->random, 5) ? OP_ADD_PAGE : OP_ADD);

	op_set(&op, F_BITMAP, bitmap);
	op_set(&op, F_BLOCK, block);
	op_set(&op, F_OFFSET, style_value(writer->style, &op, F_OFFSET));
	op_set(&op, F_RECHECK, style_value(writer->style, &op, F_RECHECK));
	put_op(writer, &op);
}

static void
add_something(Writer *writer, uint64_t bitmap)
{
	static const Opcode codes[] = {OP_ADD, OP_ADD, OP_BATCH, OP_BATCH, OP_ADD_PAGE};

	write_op(writer, RANDOM_PICK(writer->random, codes), bitmap);
}

void
history_combine(Writer *writer, uint64_t bitmap)
{
	uint64_t operand = lowest_free_bitmap(writer);

	if (operand == NO_SLOT || !write_op(writer, OP_CREATE, operand))
		return;
	do
		add_something(writer, operand);
	while (random_one_in(writer->random, 3));
	put_on(writer, random_one_in(writer->random, 2) ? OP_UNION : OP_INTERSECT, bitmap, F_OTHER,
		   operand);
	put_on(writer, OP_FREE, operand, F_UNCHECKED, !random_one_in(writer->random, 4));
}

bool
history_revisit(Writer *writer)
{
	Random *random = writer->random;
	uint64_t bitmap = pick_handle(writer, writer->sketch.writable), block;
	const Op *last = relate_last_addition(writer->program, writer->at, bitmap);
	const Style *usual = writer->style;
	Style related = random_one_in(random, 4) ? *usual : tiny_style(usual);
	Op again;

	if (!last)
		return false;
	again = *last;
	block = relate_page_of(last, random);
	related.related_in_8 = 7;
	writer->style = &related;
	if (random_one_in(random, 3))
	{
		const Op *add = write_op(writer, OP_ADD, bitmap);

		block = add ? add->f[F_BLOCK] : block;
	}
	else if (random_one_in(random, 2))
		touch(writer, bitmap, block);
	do
		(random_one_in(random, 3) ? add_something : history_combine)(writer, bitmap);
	while (random_one_in(random, 4));
	if (random_one_in(random, 8))
		put_op(writer, &again);
	else
		touch(writer, bitmap, block);
	while (random_one_in(random, 3))
		touch(writer, bitmap, relate_page_of(&again, random));
	writer->style = usual;
	return true;
}

bool
history_deepest(Writer *writer)
{
	Random *random = writer->random;
	/* The deep path is the first that a walk takes, the last, or any. */
	const uint64_t blocks[] = {0, LAST_BLOCK, writer->style->blocks[0]};
	uint64_t bitmap = pick_handle(writer, writer->sketch.writable),
			 block = RANDOM_PICK(random, blocks);
	bool ascending = random_one_in(random, 2);
	Op op = op_make(random_one_in(random, 4) ? OP_ADD_PAGE : OP_ADD);

	if (bitmap == NO_SLOT)
		return false;
	op_set(&op, F_BITMAP, bitmap);
	op_set(&op, F_OFFSET, writer->style->offset);
	/* The bit beyond the highest gives the page itself. */
	for (unsigned i = 0; i <= BLOCK_BITS; i++)
	{
		op_set(&op, F_BLOCK, (uint32_t) (block ^ 1ULL << (ascending ? i : BLOCK_BITS - i)));
		put_op(writer, &op);
	}
	return true;
}

/*
 * Moves `at` back to an addition that went into one of the bitmaps, itself or by a union, whose
 * operand then joins them.  False if there is none.
 */
static bool
find_addition(const Program *program, size_t *at, uint32_t *bitmaps)
{
	while (*at > 0 && *bitmaps)
	{
		const Op *op = &program->ops[--*at];

		if (!op_has(op->code, F_BITMAP) || !(*bitmaps & BIT(op->f[F_BITMAP])))
			continue;
		if (op->code == OP_CREATE)
			*bitmaps &= ~BIT(op->f[F_BITMAP]);
		else if (op->code == OP_UNION)
			*bitmaps |= BIT(op->f[F_OTHER]);
		else if (op->code == OP_ADD || op->code == OP_BATCH || op->code == OP_ADD_PAGE)
			return true;
	}
	return false;
}

/* Writes for `twin` those before `end`.  It gets them backwards, which is another order too. */
static void
copy_additions(Writer *writer, size_t end, uint64_t bitmap, uint64_t twin)
{
	uint32_t sources = BIT(bitmap);

	for (size_t copied = 0; copied < MAX_AGAIN && find_addition(writer->program, &end, &sources);)
	{
		Op op = writer->program->ops[end];

		op_set(&op, F_BITMAP, twin);
		copied += put_op(writer, &op) != NULL;
	}
}

bool
history_twin(Writer *writer, uint64_t bitmap)
{
	Random *random = writer->random;
	uint64_t twin = lowest_free_bitmap(writer);
	size_t end = writer->at;
	Op create = op_make(OP_CREATE);
	Opcode code = random_one_in(random, 3) ? OP_UNION : OP_INTERSECT;

	if (twin == NO_SLOT || bitmap == NO_SLOT || !(writer->sketch.writable & BIT(bitmap)))
		return false;
	op_set(&create, F_BITMAP, twin);
	op_set(&create, F_SHARED, style_value(writer->style, &create, F_SHARED));
	op_set(&create, F_LIMIT,
		   random_one_in(random, 3) ? style_value(writer->style, &create, F_LIMIT)
									: MAX(DEFAULT_WORK_MEM, ROOMY * writer->sketch.pages[bitmap]));
	put_op(writer, &create);
	/* A union into an empty bitmap shows as much. */
	if (code == OP_INTERSECT || random_one_in(random, 2))
		copy_additions(writer, end, bitmap, twin);
	if (random_one_in(random, 3))
		put_on(writer, code, bitmap, F_OTHER, twin);
	else
		put_on(writer, code, twin, F_OTHER, bitmap);
	return true;
}

void
history_probe(Writer *writer, uint64_t bitmap)
{
	uint64_t operand = lowest_free_bitmap(writer), probes = 0;
	uint32_t sources = BIT(bitmap);

	if (operand == NO_SLOT || !(writer->sketch.writable & BIT(bitmap)))
		return;
	for (size_t i = writer->at; probes < MAX_AGAIN && find_addition(writer->program, &i, &sources);)
	{
		Op source = writer->program->ops[i];

		for (int times = source.f[F_PAGES] > 1 ? 2 : 1; times > 0 && source.f[F_PAGES] > 0;
			 times--, probes++)
		{
			Op add = op_make(random_one_in(writer->random, 3) ? OP_ADD_PAGE : OP_ADD);

			op_set(&add, F_BITMAP, operand);
			op_set(&add, F_BLOCK, relate_page_of(&source, writer->random));
			op_set(&add, F_OFFSET, source.f[F_OFFSET]);
			put_on(writer, OP_CREATE, operand, F_NONE, 0);
			put_op(writer, &add);
			put_on(writer, OP_INTERSECT, operand, F_OTHER, bitmap);
			put_on(writer, OP_FREE, operand, F_UNCHECKED, false);
		}
	}
}

/* One less puts the use after the rounds exactly `edge` from the use before them. */
static uint64_t
beside(Random *random, uint64_t edge)
{
	static const int steps[] = {-2, -1, -1, -1, 0, 0, 1, 2};

	return edge + (uint64_t) RANDOM_PICK(random, steps);
}

/* Beside a point where a counter wraps, if that is affordable. */
static uint64_t
draw_rounds(Random *random, uint64_t cost_of_one)
{
	static const uint64_t edges[] = {64,   100,  128,  256,  256,  256,   512,  1000,
									 1024, 1024, 1026, 2048, 4096, 10000, 32768};
	uint64_t rounds = beside(random, RANDOM_PICK(random, edges));

	if (rounds * cost_of_one > MAX_COST ||
		random_below(random, rounds * cost_of_one) > AFFORDABLE_COST)
		return 1 + random_magnitude(random, MIN(FEW_ROUNDS, AFFORDABLE_COST / cost_of_one + 1));
	return rounds;
}

/* Repeats what was written since `from`, when the sketch's cost was `cost`. */
static void
repeat_since(Writer *writer, size_t from, uint64_t cost, unsigned shifted_one_in)
{
	const uint64_t shifts[] = {1, 1, 2, ORACLE_CHUNK_PAGES, writer->style->strides[0], LAST_BLOCK};
	Op op = op_make(OP_REPEAT);
	uint64_t rounds = draw_rounds(writer->random, writer->sketch.cost - cost + 1);

	op_set(&op, F_LAST, writer->at - from);
	op_set(&op, F_TIMES, rounds - 1);
	/* A bitmap that grows makes each round slower than the last. */
	if (random_one_in(writer->random, shifted_one_in) &&
		(!writer->sketch.live || rounds < AFFORDABLE_COST))
		op_set(&op, F_SHIFT, RANDOM_PICK(writer->random, shifts));
	put_op(writer, &op);
}

bool
history_repeat(Writer *writer)
{
	Random *random = writer->random;
	uint64_t bitmap = pick_handle(writer, writer->sketch.writable), cost = writer->sketch.cost;
	const Style *usual = writer->style;
	Style tiny = tiny_style(usual);
	size_t from = writer->at;

	if (from == 0)
		return false;
	if (bitmap == NO_SLOT || random_one_in(random, 3))
	{
		from -= (size_t) random_magnitude(random, MIN(from, MAX_AGAIN));
		repeat_since(writer, from, sketch_of(writer->program, from).cost, 3);
		return true;
	}
	writer->style = &tiny;
	do
		(random_one_in(random, 3) ? add_something : history_combine)(writer, bitmap);
	while (random_one_in(random, 4));
	writer->style = usual;
	repeat_since(writer, from, cost, 2);
	return true;
}

void
history_recombine(Writer *writer, const Op *combination)
{
	Op again = *combination, repeat = op_make(OP_REPEAT);
	size_t from = writer->at;

	touch(writer, again.f[F_OTHER], writer->style->blocks[0]);
	put_op(writer, &again);
	touch(writer, again.f[F_BITMAP], writer->style->blocks[1]);
	op_set(&repeat, F_LAST, writer->at - from);
	op_set(&repeat, F_TIMES, random_magnitude(writer->random, FEW_ROUNDS));
	op_set(&repeat, F_SHIFT, 1);
	put_op(writer, &repeat);
}

/* The lives of some bitmaps at once, and perhaps the end of their query or transaction. */
static void
write_query(Writer *writer, uint64_t bitmaps, bool minimal)
{
	static const Opcode ends[] = {OP_RESET, OP_RESET, OP_COMMIT, OP_ROLLBACK, OP_ERROR, OP_CLOSE};
	Random *random = writer->random;
	bool newest_first = random_one_in(random, 2), freed = !random_one_in(random, 8);
	uint64_t context = random_below(random, writer->style->contexts);

	for (uint64_t bitmap = 0; bitmap < bitmaps; bitmap++)
	{
		Op create = op_make(OP_CREATE), batch = op_make(OP_BATCH);

		op_set(&create, F_BITMAP, bitmap);
		op_set(&create, F_CONTEXT, context);
		op_set(&create, F_SHARED, style_value(writer->style, &create, F_SHARED));
		if (random_one_in(random, 4))
			op_set(&create, F_LIMIT, style_value(writer->style, &create, F_LIMIT));
		put_op(writer, &create);
		/* Two pages are the fewest that make a table. */
		op_set(&batch, F_BITMAP, bitmap);
		op_set(&batch, F_PAGES, 2);
		op_set(&batch, F_BLOCK, writer->style->blocks[1]);
		op_set(&batch, F_RECHECK, style_value(writer->style, &batch, F_RECHECK));
		if (minimal)
			put_op(writer, &batch);
		else
			write_contents(writer, bitmap);
	}
	if (!minimal && random_one_in(random, 3))
		history_combine(writer, 0);
	if (random_one_in(random, 4))
		write_op(writer, OP_ITERATE, 0);
	for (uint64_t i = 0; freed && i < bitmaps; i++)
		put_on(writer, OP_FREE, newest_first ? bitmaps - 1 - i : i, F_UNCHECKED, false);
	if (!freed || random_one_in(random, 4))
		put_on(writer, RANDOM_PICK(random, ends), 0, F_CONTEXT, context);
}

/* With other offsets, what is left of the first time cannot pass for the right answer. */
static void
write_again(Writer *writer, size_t from, size_t to)
{
	uint64_t step = !random_one_in(writer->random, 4);

	for (size_t i = from; i < to; i++)
	{
		Op op = writer->program->ops[i];

		op_set(&op, F_OFFSET, op.f[F_OFFSET] + step);
		put_op(writer, &op);
	}
}

void
history_rescans(Writer *writer)
{
	Random *random = writer->random;
	const Style *usual = writer->style;
	Style tiny = tiny_style(usual);
	uint64_t cost;
	size_t first;

	if (!random_one_in(random, 4))
		write_query(writer, 1, false);
	first = writer->at;
	cost = writer->sketch.cost;
	writer->style = random_one_in(random, 4) ? usual : &tiny;
	write_query(writer, random_one_in(random, 4) ? random_between(random, 2, MAX_TOGETHER) : 1,
				random_one_in(random, 2));
	writer->style = usual;
	repeat_since(writer, first, cost, 4);
	write_again(writer, 0, first);
	if (first == 0 || random_one_in(random, 2))
		write_query(writer, 1, false);
}

void
history_contexts(Writer *writer)
{
	Random *random = writer->random;
	uint64_t contexts = random_between(random, 2, random_one_in(random, 4) ? MAX_CONTEXTS - 1 : 4);
	bool cached = style_target.cached_pages > 0 && random_one_in(random, 4);
	uint64_t pages = cached ? style_cached_pages(writer->style) : 2;

	for (uint64_t steps = contexts * random_between(random, 2, cached ? 3 : 6); steps > 0; steps--)
	{
		/* Handle 0 is their parent.  Each has one bitmap at most, of its own number. */
		uint64_t context = random_between(random, 1, contexts);
		Op create = op_make(OP_CREATE), batch = op_make(OP_BATCH), end = op_make(OP_RESET);

		op_set(&create, F_BITMAP, context);
		op_set(&create, F_CONTEXT, context);
		op_set(&batch, F_BITMAP, context);
		op_set(&batch, F_BLOCK, steps);
		op_set(&batch, F_PAGES, pages);
		op_set(&end, F_CONTEXT, context);
		op_set(&end, F_DELETE, random_one_in(random, 3));
		if ((writer->sketch.contexts & BIT(context)) && random_one_in(random, 3))
			put_op(writer, &end);
		else if (writer->sketch.live & BIT(context))
			put_on(writer, OP_FREE, context, F_UNCHECKED, false);
		else if (put_op(writer, &create) && put_op(writer, &batch) && random_one_in(random, 2))
			put_on(writer, OP_FREE, context, F_UNCHECKED, random_one_in(random, 4));
	}
}

/* The rounds keep off the pages of the first bitmap, so that whatever it left stays there. */
void
history_longest(Writer *writer)
{
	static const uint64_t sizes[] = {1, 2, 2, 2, 20};
	Random *random = writer->random;
	const Style *usual = writer->style;
	Style tiny = tiny_style(usual);
	Op repeat = op_make(OP_REPEAT), batch = op_make(OP_BATCH);
	bool rescans = !random_one_in(random, style_target.keeps_state ? 6 : 2);
	size_t first, from;

	writer->style = &tiny;
	op_set(&batch, F_PAGES, RANDOM_PICK(random, sizes) + 1);
	op_set(&batch, F_BLOCK, usual->blocks[0]);
	put_on(writer, OP_CREATE, 0, F_SHARED, false);
	put_op(writer, &batch);
	if (random_one_in(random, 2))
		put_on(writer, OP_ADD_PAGE, 0, F_BLOCK,
			   (usual->blocks[0] + ORACLE_CHUNK_PAGES) % INVALID_BLOCK);
	if (rescans)
		put_on(writer, OP_FREE, 0, F_UNCHECKED, false);
	first = from = writer->at;
	op_set(&batch, F_BLOCK, (usual->blocks[0] + 2 * ORACLE_CHUNK_PAGES) % INVALID_BLOCK);
	op_set(&batch, F_PAGES, 2);
	op_set(&batch, F_BITMAP, 1);
	put_on(writer, OP_CREATE, 1, F_SHARED, false);
	put_op(writer, &batch);
	if (rescans)
		put_on(writer, OP_FREE, 1, F_UNCHECKED, false);
	else
	{
		from = writer->at;
		put_on(writer, random_one_in(random, 2) ? OP_UNION : OP_INTERSECT, 0, F_OTHER, 1);
	}
	if (rescans && random_one_in(random, 4))
		put_on(writer, random_one_in(random, 2) ? OP_RESET : OP_COMMIT, 0, F_CONTEXT, 0);
	op_set(&repeat, F_LAST, writer->at - from);
	op_set(&repeat, F_TIMES, beside(random, 1 << 16) - 1);
	put_op(writer, &repeat);
	for (int times = 0; times < 3; times++)
		write_again(writer, !rescans, first);
	writer->style = usual;
}

/* Most of a giant goes in an intersect, and then the pages that are left get more TIDs. */
static void
thin_and_refill(Writer *writer, const Op *create, const Op *filled)
{
	uint64_t step = 1 + random_magnitude(writer->random, 64);
	Op sample = *filled, refill = op_make(OP_BATCH);

	op_set(&sample, F_BITMAP, 1);
	op_set(&sample, F_STRIDE, filled->f[F_STRIDE] * step);
	op_set(&sample, F_PAGES, filled->f[F_PAGES] / step);
	put_on(writer, OP_CREATE, 1, F_LIMIT, create->f[F_LIMIT]);
	put_op(writer, &sample);
	put_on(writer, OP_INTERSECT, 0, F_OTHER, 1);
	op_set(&refill, F_BLOCK, sample.f[F_BLOCK]);
	op_set(&refill, F_STRIDE, sample.f[F_STRIDE]);
	op_set(&refill, F_PAGES, sample.f[F_PAGES]);
	op_set(&refill, F_OFFSET, 2);
	put_op(writer, &refill);
}

void
history_giant(Writer *writer)
{
	static const uint64_t sizes[] = {1 << 15, 1 << 16, 1 << 16, 1 << 16, 1 << 16, 1 << 17};
	Random *random = writer->random;
	const Style *usual = writer->style;
	Style tiny = tiny_style(usual);
	uint64_t pages = RANDOM_PICK(random, sizes);
	Op create = op_make(OP_CREATE),
	   batch = op_make(random_one_in(random, 4) ? OP_ADD_PAGE : OP_BATCH);

	pages += random_one_in(random, 4) ? 0 : random_magnitude(random, pages / 16);
	op_set(&create, F_LIMIT, random_one_in(random, 6) ? ENTRY_BYTES * (pages - 1) : ROOMY * pages);
	op_set(&create, F_SHARED, random_one_in(random, 4));
	op_set(&batch, F_PAGES, pages);
	op_set(&batch, F_BLOCK, random_one_in(random, 2) ? usual->blocks[0] : 0);
	op_set(&batch, F_RECHECK, style_value(usual, &batch, F_RECHECK));
	if (batch.code == OP_ADD_PAGE && !random_one_in(random, 3))
	{
		/* A chunk for each, and not its first page, which is a case of its own. */
		op_set(&batch, F_BLOCK, batch.f[F_BLOCK] | 1);
		op_set(&batch, F_STRIDE, ORACLE_CHUNK_PAGES);
	}
	else if (random_one_in(random, 2))
	{
		op_set(&batch, F_STRIDE, usual->strides[0]);
		op_set(&batch, F_ORDER, random_below(random, ORDER_SHUFFLED + 1));
	}
	put_op(writer, &create);
	put_op(writer, &batch);
	writer->style = &tiny;
	/* Beside a distant page, all the others agree in the bits that a sort or a tree tries first. */
	if (random_one_in(random, 3))
		touch(writer, 0, random_below(random, INVALID_BLOCK));
	if (random_one_in(random, batch.code == OP_ADD_PAGE ? 2 : 4))
		thin_and_refill(writer, &create, &batch);
	else if (random_one_in(random, 3))
		history_revisit(writer);
	else if (random_one_in(random, 4))
	{
		/* Both operands are giants, and every page matches. */
		put_on(writer, OP_CREATE, 1, F_LIMIT, create.f[F_LIMIT]);
		put_on(writer, OP_UNION, 1, F_OTHER, 0);
		put_on(writer, random_one_in(random, 3) ? OP_UNION : OP_INTERSECT, 0, F_OTHER, 1);
		put_on(writer, OP_FREE, 1, F_UNCHECKED, true);
	}
	else if (random_one_in(random, 3))
	{
		/* It is the right operand, of a small bitmap. */
		put_on(writer, OP_CREATE, 1, F_LIMIT, create.f[F_LIMIT]);
		add_something(writer, 1);
		put_on(writer, random_one_in(random, 2) ? OP_UNION : OP_INTERSECT, 1, F_OTHER, 0);
	}
	/* A second reading finds the lists already made. */
	for (int times = random_one_in(random, 4) ? 2 : 0; times > 0; times--)
		put_on(writer, OP_ITERATE, 0, F_NONE, 0);
	put_on(writer, OP_FREE, 0, F_UNCHECKED, false);
	write_query(writer, 1, false);
	writer->style = usual;
}
