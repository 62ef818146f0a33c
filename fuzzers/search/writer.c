/* Draws the fields of an operation, and handles that suit it. */
#include "search/writer.h"

#include "search/relate.h"

#define ROOT BIT(0) /* the query's context */
#define FIRST_SLOTS(count) ((uint32_t) ((1ULL << (count)) - 1))

uint64_t
pick_handle(const Writer *writer, uint32_t slots)
{
	if (slots == 0)
		return NO_SLOT;
	for (uint64_t skip = random_below(writer->random, (uint64_t) __builtin_popcount(slots));
		 skip > 0; skip--)
		slots &= slots - 1;
	return (uint64_t) __builtin_ctz(slots);
}

static uint32_t
suitable_bitmaps(const Writer *writer, const OpTraits *traits)
{
	uint32_t usable = traits->read_only ? writer->sketch.live : writer->sketch.writable;

	if (traits->makes == F_BITMAP)
		return ~writer->sketch.live & FIRST_SLOTS(writer->style->bitmaps);
	return traits->shared_only ? usable & writer->sketch.shared : usable;
}

uint64_t
lowest_free_bitmap(const Writer *writer)
{
	return pick_handle(writer, ~writer->sketch.live & (writer->sketch.live + 1));
}

uint64_t
free_bitmap_handle(const Writer *writer)
{
	return pick_handle(writer, suitable_bitmaps(writer, &op_traits[OP_CREATE]));
}

static uint32_t
suitable_contexts(const Writer *writer, const OpTraits *traits)
{
	const Sketch *sketch = &writer->sketch;
	uint32_t contexts = FIRST_SLOTS(writer->style->contexts), empty = sketch->contexts & ~ROOT;

	if (traits->makes == F_CONTEXT)
		return contexts & ~sketch->contexts;
	/* Resetting the root ends everything, so the other contexts get more than their share. */
	if (contexts != ROOT && !random_one_in(writer->random, 3))
		contexts &= ~ROOT;
	if (!traits->ends_context)
		return contexts;
	/* A callback that a freed bitmap left in its context can harm the bitmaps in other ones. */
	for (unsigned slot = 0; slot < MAX_BITMAPS; slot++)
		if (sketch->live & BIT(slot))
			empty &= ~BIT(sketch->context_of[slot]);
	return empty && random_one_in(writer->random, 2) ? empty : contexts & sketch->contexts;
}

/* Half stop anywhere in the bitmap, or at its last page. */
static uint64_t
draw_steps(const Writer *writer, const Op *op)
{
	uint64_t pages = writer->sketch.pages[writer->sketch.iterated[op->f[F_ITERATOR]]];

	if (random_one_in(writer->random, 2))
		return style_value(writer->style, op, F_STEPS);
	return random_one_in(writer->random, 8) ? pages : random_below(writer->random, pages);
}

static uint64_t
draw_field(const Writer *writer, const Op *op, Field field)
{
	const Sketch *sketch = &writer->sketch;
	const OpTraits *traits = &op_traits[op->code];
	uint32_t invert = traits->makes == field ? UINT32_MAX : 0; /* to get the free handles */

	switch (field)
	{
		case F_BITMAP:
			return pick_handle(writer, suitable_bitmaps(writer, traits));
		case F_OTHER:
			/* The same bitmap twice is rare where only a mode allows it. */
			if (random_one_in(writer->random, traits->same_twice ? 3 : 12))
				return pick_handle(writer, sketch->live);
			return pick_handle(writer, sketch->live & ~BIT(op->f[F_BITMAP]));
		case F_CONTEXT:
			return pick_handle(writer, suitable_contexts(writer, traits));
		case F_PARENT:
			return pick_handle(writer, FIRST_SLOTS(op->f[F_CONTEXT]));
		case F_ITERATOR:
			return pick_handle(writer, (sketch->iterators ^ invert) & FIRST_SLOTS(MAX_ITERATORS));
		case F_SCAN:
			return pick_handle(writer, (sketch->scans ^ invert) & FIRST_SLOTS(MAX_SCANS));
		case F_STEPS:
			return draw_steps(writer, op);
		case F_LEVELS:
			return random_one_in(writer->random, 4) ? random_between(writer->random, 2, 3) : 1;
		case F_SUB:
			return sketch->savepoints > 0 && !random_one_in(writer->random, 4);
		default:
			return style_value(writer->style, op, field);
	}
}

const Op *
put_op(Writer *writer, const Op *op)
{
	if (!program_insert(writer->program, writer->at, op))
		return NULL;
	sketch_apply(&writer->sketch, op);
	return &writer->program->ops[writer->at++];
}

void
put_on(Writer *writer, Opcode code, uint64_t bitmap, Field field, uint64_t value)
{
	Op op = op_make(code);

	op_set(&op, F_BITMAP, bitmap);
	op_set(&op, field, value);
	put_op(writer, &op);
}

const Op *
write_op(Writer *writer, Opcode code, uint64_t bitmap)
{
	Op op = op_make(code);

	FOR_EACH_FIELD(field, code)
	{
		uint64_t value =
			*field == F_BITMAP && bitmap != NO_SLOT ? bitmap : draw_field(writer, &op, *field);

		if (field_table[*field].prefix && value == NO_SLOT)
			return NULL;
		op_set(&op, *field, value);
	}
	if (op_has(code, F_BLOCK) && random_below(writer->random, 8) < writer->style->related_in_8)
		relate_blocks(&op, writer->program, writer->at, writer->random);
	/* `lossify` fills the limit, which must suit the scale: 2 kB, and 16 times more for each. */
	if (code == OP_LOSSIFY &&
		writer->sketch.limits[op.f[F_BITMAP]] > 2 * KB << (4 * writer->style->scale))
		return NULL;
	return put_op(writer, &op);
}

/* Puts a size hint before the batch that was just written: the right one, or any. */
static void
hint_size(Writer *writer, Opcode code)
{
	const Op *batch = &writer->program->ops[writer->at - 1];
	Field field = op_traits[code].size_hint;
	Op hint = op_make(code);
	bool right = random_one_in(writer->random, 2);

	op_set(&hint, F_BITMAP, batch->f[F_BITMAP]);
	op_set(&hint, field, right ? batch->f[F_PAGES] : style_value(writer->style, &hint, field));
	writer->at += program_insert(writer->program, writer->at - 1, &hint);
}

/* Just enough pages in one bucket to pass SH_GROW_MAX_DIB, 25, at which simplehash grows early. */
static void
add_collisions(Writer *writer, uint64_t bitmap)
{
	Op op = op_make(OP_BATCH);

	op_set(&op, F_BITMAP, bitmap);
	op_set(&op, F_PATTERN, PATTERN_BUCKETS);
	op_set(&op, F_PAGES, random_between(writer->random, 24, 48));
	op_set(&op, F_BLOCK, style_value(writer->style, &op, F_BLOCK));
	op_set(&op, F_STRIDE, style_value(writer->style, &op, F_STRIDE));
	put_op(writer, &op);
}

/* Most bitmaps are filled at once; one that stays empty tests little. */
void
write_contents(Writer *writer, uint64_t bitmap)
{
	static const Opcode small[] = {OP_BATCH, OP_BATCH, OP_BATCH,    OP_BATCH,
								   OP_ADD,   OP_ADD,   OP_ADD_PAGE, OP_LOSSIFY};
	Random *random = writer->random;
	Opcode code = RANDOM_PICK(random, small);

	if (random_one_in(random, 10))
		return;
	if ((writer->style->scale >= SCALE_LARGE && !random_one_in(random, 4)) ||
		writer->style->weights[code] == 0 || !write_op(writer, code, bitmap))
		write_op(writer, OP_BATCH, bitmap);
	for (Opcode hint = 0; hint < OP_COUNT; hint++)
		if (op_traits[hint].size_hint && writer->style->weights[hint] > 0 && writer->at > 0 &&
			random_one_in(random, 2))
			hint_size(writer, hint);
	if (writer->style->colliding && random_one_in(random, 2))
		add_collisions(writer, bitmap);
}
