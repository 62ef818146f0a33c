/* Writes the calls of several readers by turns. */
#include "search/readers.h"

#define MAX_TURNS 24 /* in one program */
#define SPARE 2      /* the handle of a bitmap that comes and goes meanwhile */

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
	uint64_t operand = any_bitmap(writer);

	write_op(writer, OP_CREATE, SPARE);
	write_contents(writer, SPARE);
	if (!random_one_in(writer->random, 4))
		put_on(writer, random_one_in(writer->random, 2) ? OP_UNION : OP_INTERSECT, SPARE, F_OTHER,
			   operand);
	put_on(writer, OP_FREE, SPARE, F_UNCHECKED, false);
}

void
readers_write(Writer *writer)
{
	static void (*const turns[])(Writer *) = {open_reader,  open_reader,     advance,
											  advance,      advance,         close_reader,
											  read_at_once, use_other_bitmap};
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
	open_reader(writer);
	for (uint64_t left = random_magnitude(random, MAX_TURNS) + 2; left > 0; left--)
		RANDOM_PICK(random, turns)(writer);
}
