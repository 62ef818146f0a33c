/* Writes the calls of several readers by turns. */
#include "search/readers.h"

#define MAX_TURNS 24 /* in one program */

static uint64_t
any_bitmap(const Writer *writer)
{
	return pick_handle(writer, writer->sketch.live);
}

/* A parallel scan that is open mostly gets one more worker; else the bitmap is scanned again. */
static void
open_reader(Writer *writer)
{
	uint64_t bitmap = any_bitmap(writer);

	if (!(writer->sketch.shared & BIT(bitmap)))
		write_op(writer, OP_BEGIN, bitmap);
	else if ((writer->sketch.scans && !random_one_in(writer->random, 3)) ||
			 write_op(writer, OP_PREPARE, bitmap))
		write_op(writer, OP_ATTACH, NO_SLOT);
}

static void
advance(Writer *writer)
{
	if (!write_op(writer, OP_STEP, NO_SLOT))
		open_reader(writer);
}

static void
close_reader(Writer *writer)
{
	write_op(writer, random_one_in(writer->random, 4) ? OP_RELEASE : OP_END, NO_SLOT);
}

static void
read_at_once(Writer *writer)
{
	write_op(writer, random_one_in(writer->random, 3) ? OP_IS_EMPTY : OP_ITERATE, NO_SLOT);
}

/* A bitmap that is being read may still be the right operand. */
static void
use_other_bitmap(Writer *writer)
{
	uint64_t operand = any_bitmap(writer), spare = lowest_free_bitmap(writer);

	if (spare == NO_SLOT || !write_op(writer, OP_CREATE, spare))
		return;
	write_contents(writer, spare);
	if (!random_one_in(writer->random, 4))
		put_on(writer, random_one_in(writer->random, 2) ? OP_UNION : OP_INTERSECT, spare, F_OTHER,
			   operand);
	put_on(writer, OP_FREE, spare, F_UNCHECKED, false);
}

void
readers_overlap(Writer *writer)
{
	static void (*const turns[])(Writer *) = {open_reader,  open_reader,     advance,
											  advance,      advance,         close_reader,
											  read_at_once, use_other_bitmap};
	Op finish = op_make(OP_STEP);

	if (!writer->sketch.live)
		return;
	open_reader(writer);
	for (uint64_t left = random_magnitude(writer->random, MAX_TURNS) + 2; left > 0; left--)
		RANDOM_PICK(writer->random, turns)(writer);

	/* What the others did to a reader only shows if it goes on. */
	op_set(&finish, F_STEPS, UINT16_MAX);
	for (uint64_t iterator = 0; iterator < MAX_ITERATORS; iterator++)
	{
		op_set(&finish, F_ITERATOR, iterator);
		if ((writer->sketch.iterators & BIT(iterator)) && !random_one_in(writer->random, 3))
			put_op(writer, &finish);
	}
}

void
readers_write(Writer *writer)
{
	Random *random = writer->random;

	for (uint64_t bitmap = 0, count = 1 + random_one_in(random, 4); bitmap < count; bitmap++)
	{
		/* Only exact pages have to be sorted, so half have the memory to keep them all. */
		if (random_one_in(random, 2))
			write_op(writer, OP_CREATE, bitmap);
		else
			put_on(writer, OP_CREATE, bitmap, F_SHARED, random_one_in(random, 3));
		do
			write_contents(writer, bitmap);
		while (random_one_in(random, 2));
	}
	readers_overlap(writer);
}
