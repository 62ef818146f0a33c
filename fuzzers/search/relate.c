/* Derives a page, or a set of pages, from an earlier operation's. */
#include "search/relate.h"

#include "program/expand.h"

#define CHUNK ORACLE_CHUNK_PAGES
#define BUCKET_BITS                                                                                \
	20                 /* hash values that agree in these share a bucket in all but giant tables   \
						*/
#define CHEAP_PAGES 64 /* so many can be copied into an operation that was drawn smaller */
#define FULL_PAGES 3   /* so few can afford every offset */

static bool
adds_pages(const Op *op)
{
	return op_has(op->code, F_BLOCK) && op->f[F_PAGES] > 0;
}

const Op *
relate_last_addition(const Program *program, size_t at, uint64_t bitmap)
{
	while (at-- > 0)
		if (adds_pages(&program->ops[at]) && program->ops[at].f[F_BITMAP] == bitmap)
			return &program->ops[at];
	return NULL;
}

/* Recent ones are likelier.  It may be of a freed bitmap, or an intersect may have undone it. */
static const Op *
recent_addition(const Program *program, size_t at, Random *random)
{
	const Op *chosen = NULL;

	while (at-- > 0 && !(chosen && random_one_in(random, 3)))
		if (adds_pages(&program->ops[at]))
		{
			chosen = &program->ops[at];
			if (random_one_in(random, 3))
				break;
		}
	return chosen;
}

uint64_t
relate_page_of(const Op *op, Random *random)
{
	uint64_t pages = op->f[F_PAGES], choice = random_below(random, 5);

	return expand_block(op, choice < 2 ? pages - 1 : choice == 2 ? 0 : random_below(random, pages));
}

/* murmurhash32(), which stock's table uses. */
static uint32_t
hash_of(uint32_t block)
{
	block = (block ^ block >> 16) * 0x85EBCA6BU;
	block = (block ^ block >> 13) * 0xC2B2AE35U;
	return block ^ block >> 16;
}

uint64_t
relate_neighbour(uint64_t block, Random *random)
{
	uint64_t header = block - block % CHUNK,
			 bucket = hash_of((uint32_t) block) + random_one_in(random, 4);
	uint32_t colliding = expand_unhash((uint32_t) (bucket + (random_next(random) << BUCKET_BITS)));
	uint64_t any = random_next(random);
	const uint64_t choices[] = {
		block + 1,
		block + 1,
		block - 1,
		header,
		header + CHUNK - any % 2,
		header + any % CHUNK,
		colliding,
		colliding,
		colliding,
		block ^ 1ULL << any % 32,
	};

	return (uint32_t) RANDOM_PICK(random, choices) % INVALID_BLOCK;
}

void
relate_vary_set(Op *op, Random *random)
{
	uint64_t pages = op->f[F_PAGES], block = op->f[F_BLOCK], stride = op->f[F_STRIDE];
	uint64_t part = random_magnitude(random, pages), span = (pages - 1) * stride;

	switch (random_below(random, 11))
	{
		case 0: /* its start, its end, or its middle */
			pages = part;
			break;
		case 1:
			block += (pages - part) * stride;
			pages = part;
			break;
		case 2:
			block += random_below(random, pages - part + 1) * stride;
			pages = part;
			break;
		case 3: /* only its two ends */
			stride = span;
			pages = 2;
			break;
		case 4: /* every second or third page */
			part = random_between(random, 2, 3);
			stride *= part;
			pages = (pages + part - 1) / part;
			break;
		case 5: /* more at one end or both */
			block -= part * stride * random_below(random, 2);
			pages += part + random_below(random, 2);
			break;
		case 6: /* after it or before it, with one page in common or none */
			block += span + stride * random_below(random, 2);
			break;
		case 7:
			block -= span + stride * random_below(random, 2);
			break;
		case 8: /* the first pages of its chunks, whose entries may be lossy ones */
			block = (block + stride * random_below(random, pages) * random_below(random, 2)) /
					CHUNK * CHUNK;
			stride = CHUNK;
			pages = random_between(random, 1, FULL_PAGES);
			op_set(op, F_PATTERN, PATTERN_RUN);
			op_set(op, F_TUPLES, random_one_in(random, 2) ? ORACLE_MAX_OFFSET : op->f[F_TUPLES]);
			break;
		default:
			break;
	}
	op_set(op, F_BLOCK, (uint32_t) block % INVALID_BLOCK);
	op_set(op, F_STRIDE, stride);
	op_set(op, F_PAGES, pages);
}

void
relate_same_set(Op *op, const Op *earlier)
{
	static const Field fields[] = {F_BLOCK, F_PAGES, F_PATTERN, F_STRIDE, F_SEED};

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		op_set(op, fields[i], earlier->f[fields[i]]);
}

void
relate_blocks(Op *op, const Program *program, size_t at, Random *random)
{
	const Op *earlier = recent_addition(program, at, random);

	if (!earlier)
		return;
	if (earlier->f[F_PAGES] > 1 && op->f[F_PAGES] > 1 && !random_one_in(random, 4))
	{
		relate_same_set(op, earlier);
		relate_vary_set(op, random);
		if (op->f[F_PAGES] > CHEAP_PAGES)
			op->f[F_TUPLES] = op->f[F_COPIES] = 1;
	}
	else if (op->f[F_PATTERN] != PATTERN_BUCKETS)
	{
		uint64_t block = relate_page_of(earlier, random);

		op_set(op, F_BLOCK, random_one_in(random, 2) ? block : relate_neighbour(block, random));
	}
}
