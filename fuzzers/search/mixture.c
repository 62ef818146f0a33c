/* Writes one addition for each sort of page, on a random subset of the chunks. */
#include "search/mixture.h"

#include "oracle/oracle.h"
#include "search/threshold.h"

#define CHUNK ORACLE_CHUNK_PAGES
#define MAX_CHUNK_BITS 5
#define MAX_FILLER 2048 /* pages */
#define NEARBY_PAGES                                                                               \
	(CHUNK << (MAX_CHUNK_BITS + 1)) /* a filler starts in the region or beside it */
#define MAX_COMBINATIONS 4

typedef struct Region
{
	uint64_t first, chunks;
	uint64_t inner[2]; /* the other pages that are used in each chunk */
} Region;

static Region
draw_region(const Writer *writer)
{
	Random *random = writer->random;
	uint64_t block = writer->style->blocks[0] % INVALID_BLOCK;

	return (Region){
		block - block % CHUNK,
		1ULL << random_between(random, 1, MAX_CHUNK_BITS),
		{random_magnitude(random, CHUNK - 1), CHUNK - random_magnitude(random, CHUNK - 1)}};
}

static void
add_sort(Writer *writer, const Region *region, uint64_t bitmap, Opcode code, uint64_t page,
		 uint64_t most)
{
	Random *random = writer->random;
	Op op = op_make(code);

	op_set(&op, F_BITMAP, bitmap);
	op_set(&op, F_BLOCK, region->first + page);
	op_set(&op, F_PATTERN, PATTERN_MASKED);
	op_set(&op, F_STRIDE, (region->chunks - 1) * CHUNK);
	op_set(&op, F_PAGES, random_between(random, 1, most));
	op_set(&op, F_SEED, random_below(random, UINT8_MAX + 1));
	/* A tuple with the bit of a lossy page shows if one is taken for the other. */
	op_set(&op, F_OFFSET, region->inner[0] + !random_one_in(random, 4));
	op_set(&op, F_TUPLES, random_between(random, 1, 2));
	op_set(&op, F_RECHECK, style_value(writer->style, &op, F_RECHECK));
	put_op(writer, &op);
}

/* Some bitmaps stay exact, and some stay small, as a patch may have a path for only those. */
static void
add_sorts(Writer *writer, const Region *region, uint64_t bitmap)
{
	Random *random = writer->random;
	uint64_t most = random_one_in(random, 3) ? random_between(random, 1, 2) : region->chunks;
	bool stays_exact = random_one_in(random, 3);
	size_t from = writer->at;

	for (int sort = 0; sort < 4; sort++)
	{
		bool is_lossy = (sort + region->inner[1]) % 2 == 1, is_first = random_one_in(random, 2);

		if ((is_lossy && stays_exact) || (writer->at > from && random_one_in(random, 4)))
			continue;
		add_sort(writer, region, bitmap, is_lossy ? OP_ADD_PAGE : OP_BATCH,
				 is_first ? 0 : region->inner[random_one_in(random, 4)], most);
	}
}

void
mixture_add(Writer *writer, uint64_t bitmap, uint64_t other)
{
	Region region = draw_region(writer);

	add_sorts(writer, &region, bitmap);
	if (other != NO_SLOT)
		add_sorts(writer, &region, other);
}

/* Other pages, whose number may pass a limit of the patch, or nearly fill a table. */
static void
add_filler(Writer *writer, const Region *region, uint64_t bitmap)
{
	Random *random = writer->random;
	uint64_t pages = random_one_in(random, 2) ? thresholds_draw(random, MAX_FILLER) : 0;
	Op op = op_make(OP_BATCH);

	if (pages == 0)
		pages = random_one_in(random, 2)
					? random_magnitude(random, MAX_FILLER)
					: FULL(FIRST_TABLE) - random_below(random, 2 * region->chunks);
	op_set(&op, F_BITMAP, bitmap);
	op_set(&op, F_BLOCK,
		   (region->first + random_magnitude(random, NEARBY_PAGES) - 1) % INVALID_BLOCK);
	op_set(&op, F_PAGES, pages);
	op_set(&op, F_STRIDE, writer->style->strides[0]);
	put_op(writer, &op);
}

static void
write_operand(Writer *writer, const Region *region, uint64_t bitmap, unsigned filled_one_in)
{
	Op create = op_make(OP_CREATE);

	op_set(&create, F_BITMAP, bitmap);
	op_set(&create, F_SHARED, style_value(writer->style, &create, F_SHARED));
	if (random_one_in(writer->random, 4))
		op_set(&create, F_LIMIT, style_value(writer->style, &create, F_LIMIT));
	put_op(writer, &create);
	if (random_one_in(writer->random, filled_one_in))
		add_filler(writer, region, bitmap);
	add_sorts(writer, region, bitmap);
}

void
mixture_write(Writer *writer)
{
	Random *random = writer->random;
	Region region = draw_region(writer);

	write_operand(writer, &region, 0, 2);
	for (uint64_t left = random_magnitude(random, MAX_COMBINATIONS); left > 0; left--)
	{
		bool reversed = random_one_in(random, 3);

		write_operand(writer, &region, 1, 6);
		put_on(writer, random_one_in(random, 2) ? OP_UNION : OP_INTERSECT, reversed, F_OTHER,
			   !reversed);
		put_on(writer, OP_FREE, 1, F_UNCHECKED, !reversed);
		if (random_one_in(random, 4))
			add_sorts(writer, &region, 0);
	}
}
