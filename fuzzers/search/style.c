/* The distributions from which programs and their fields are drawn. */
#include "search/style.h"

#include "oracle/oracle.h"
#include "search/sketch.h"

#define CHUNK ORACLE_CHUNK_PAGES
#define WORD_BITS 32     /* offsets and pages are bits in words of this size, or of twice this */
#define DEFAULT_WEIGHT 4 /* for an operation whose traits give none */
#define LIFETIME_BOOST 4 /* makes lifetimes the bulk of a program that is about them */
#define SMALL_PAGES 64   /* an existing program with this many in one operation is SCALE_SMALL */
#define LARGE_PAGES FULL(1024) /* and with enough to fill the first table of 48 kB, SCALE_LARGE */
#define TIDS_PER_BATCH 256     /* time goes on TIDs, so a batch of many pages gets few on each */

Hints style_target;

/* Sign changes, carries between the halves of a block number, and the end of the range. */
static uint64_t
draw_block(Random *random)
{
	static const uint64_t edges[] = {
		CHUNK, CHUNK, 1 << 16, 1U << 31, 1U << 31, INVALID_BLOCK - CHUNK + 1, INVALID_BLOCK};
	uint64_t choice = random_below(random, 8);

	if (choice < 3) /* half are at those edges, and most of the rest where real tables are */
		return choice < 2 ? 0 : random_below(random, 4ULL * CHUNK);
	if (choice == 3)
		return random_below(random, INVALID_BLOCK);
	return RANDOM_PICK(random, edges) - random_magnitude(random, 16);
}

/* Dense pages share chunks and can be lossified away; at a chunk's stride nothing can. */
static uint64_t
draw_stride(Random *random)
{
	static const uint64_t strides[] = {1, 1,  1,  1,         1,         1,     2,     3,
									   7, 31, 64, CHUNK / 2, CHUNK - 1, CHUNK, CHUNK, CHUNK + 1};

	return random_one_in(random, 8) ? random_magnitude(random, UINT32_MAX)
									: RANDOM_PICK(random, strides);
}

/* The bytes in which blocks differ.  A radix sort or tree has shortcuts for those that agree. */
static uint64_t
draw_mask(Random *random)
{
	/* With few bits in the upper bytes, the pages come in clusters, which can be lossified. */
	bool clustered = random_one_in(random, 2);
	uint64_t bytes = random_between(random, 1, 15) | clustered, mask = 0;

	for (unsigned byte = 0; byte < 4; byte++)
		if (bytes >> byte & 1)
			mask |= ((clustered && byte > 0) || random_one_in(random, 4)
						 ? 1ULL << random_below(random, 8)
						 : 0xFF)
					<< 8 * byte;
	return mask;
}

/* The first and last offsets of a page, and of each word in its bitmap. */
static uint64_t
draw_offset(Random *random)
{
	switch (random_below(random, 5))
	{
		case 0:
			return 1;
		case 1:
			return ORACLE_MAX_OFFSET - random_below(random, 2);
		case 2:
			return WORD_BITS * random_between(random, 1, ORACLE_MAX_OFFSET / WORD_BITS) -
				   random_below(random, 2);
		default:
			return random_between(random, 1, ORACLE_MAX_OFFSET);
	}
}

/* Mostly a limit that bitmaps of this scale will pass, since going lossy is where the bugs are. */
static uint64_t
draw_limit(const Style *style)
{
	/* The weight of each case below. */
	static const unsigned weights[SCALE_COUNT][6] = {
		[SCALE_TINY] = {2, 4, 7, 3, 0, 0},
		[SCALE_SMALL] = {2, 4, 0, 0, 10, 0},
		[SCALE_LARGE] = {2, 4, 0, 2, 2, 6},
		[SCALE_HUGE] = {6, 2, 0, 0, 2, 6},
	};
	static const uint64_t overflows[] = {1ULL << 31, 1ULL << 32, 1ULL << 32,
										 1ULL << 37, 1ULL << 38, MAX_LIMIT - KB};
	Random *random = style->random;

	switch (random_weighted(random, weights[style->scale], COUNT_OF(weights[0])))
	{
		case 0: /* where bytes, kilobytes or entries no longer fit an int */
			return RANDOM_PICK(random, overflows) + KB * random_below(random, 2);
		case 1:
			return DEFAULT_WORK_MEM;
		case 2: /* up to twice the fewest entries that a bitmap is allowed */
			return random_below(random, 2 * KB);
		case 3:
			return MIN_WORK_MEM;
		case 4: /* at or below the least work_mem, as a share of it can be */
			return random_one_in(random, 3)
					   ? MIN_WORK_MEM
					   : ENTRY_BYTES * random_magnitude(random, MIN_WORK_MEM / ENTRY_BYTES);
		default: /* most of a large bitmap, or one or two tables, where a cache has to choose */
			if (random_one_in(random, 3))
				return ENTRY_BYTES * random_between(random, LARGE_PAGES, 3 * LARGE_PAGES)
					   << style->doublings;
			return (random_between(random, 64, 256) * KB)
				   << (style->doublings + random_one_in(random, 4));
	}
}

/* None, one and two pages each have code of their own; dozens pass the lowest limits. */
static uint64_t
tiny_pages(Random *random)
{
	return random_one_in(random, 16) ? 0
									 : random_magnitude(random, random_one_in(random, 2) ? 4 : 48);
}

/* Sometimes a table that is just full, so that it grows in whichever call comes next. */
static uint64_t
small_pages(Random *random)
{
	if (random_one_in(random, 6))
		return FULL(256ULL << random_below(random, 2)) - random_below(random, 3) / 2;
	return 16 + random_magnitude(random, 600);
}

/* Mostly just past a doubling, which is the cheapest way to a table of that size. */
static uint64_t
large_pages(Random *random, unsigned doublings)
{
	return (random_one_in(random, 4) ? random_between(random, LARGE_PAGES - 1, FULL(2048) + 1)
									 : random_between(random, FULL(1024) + 1, 1024 + 1))
		   << (random_one_in(random, 3) ? random_below(random, 2) : doublings);
}

/* Tables of up to 65,536 slots; now and then, more pages than 16 bits can count. */
static uint64_t
huge_pages(Random *random)
{
	if (random_one_in(random, 16))
		return random_between(random, UINT16_MAX + 1, 68000);
	return random_between(random, 3600, 7400) << random_below(random, 3);
}

uint64_t
style_cached_pages(const Style *style)
{
	uint64_t pages = style_target.cached_pages;

	if (pages == 0)
		return large_pages(style->random, style->doublings);
	return (pages - random_below(style->random, pages / 16)) << random_one_in(style->random, 8);
}

/* Half of the large bitmaps are of the size that the target caches, or else twice the least. */
static unsigned
draw_doublings(Random *random)
{
	unsigned cached = style_target.cached_pages == 0;

	while ((uint64_t) FULL(2048) << cached < style_target.cached_pages)
		cached++;
	return random_one_in(random, 2) ? 0 : cached + random_one_in(random, 8);
}

static uint64_t
draw_pages(const Style *style)
{
	Random *random = style->random;
	Scale scale = style->scale;

	/* Collisions make a table grow early, so these need not fill one. */
	if (style->colliding && scale == SCALE_LARGE)
		return random_one_in(random, 2) ? random_between(random, 200, LARGE_PAGES)
										: random_between(random, LARGE_PAGES, 2400);
	/* Operands of unlike sizes take other paths than two of a kind. */
	if (scale > SCALE_TINY && random_one_in(random, 6))
		scale = (Scale) random_below(random, scale);
	if (scale <= SCALE_SMALL)
		return scale == SCALE_TINY ? tiny_pages(random) : small_pages(random);
	return scale == SCALE_LARGE ? large_pages(random, style->doublings) : huge_pages(random);
}

/* Swarm testing: leaves out about half of the operations, so that the rest meet more often. */
static void
draw_weights(Style *style)
{
	/* Only large bitmaps have memory worth caching, so they are created and freed more often. */
	bool lifetimes = style->scale == SCALE_LARGE && !random_one_in(style->random, 3);
	/* A reading or an ERROR ends a bitmap's history, so some programs have neither. */
	bool only_building = !lifetimes && random_one_in(style->random, 3);

	for (int code = 0; code < OP_COUNT; code++)
	{
		const OpTraits *traits = &op_traits[code];

		if (((OPTIONAL_OPS & ~style_target.optional_ops) >> code & 1) ||
			(only_building ? !traits->builds || (!traits->core && random_one_in(style->random, 8))
						   : !traits->core && !random_one_in(style->random, 2)))
			continue;
		style->weights[code] = traits->weight ? traits->weight : DEFAULT_WEIGHT;
		if (lifetimes && (traits->core || traits->lifetime))
			style->weights[code] *= LIFETIME_BOOST;
	}
}

/* Few handles as a rule, and rarely all.  A large program is about a cache, which takes private
 * bitmaps from one context to another. */
static Style
style_at(Random *random, Scale scale)
{
	static const unsigned shares[] = {0, 0, 1, 4, 8};
	Style style = {.random = random, .scale = scale};

	draw_weights(&style);
	style.bitmaps =
		random_one_in(random, 32) ? MAX_BITMAPS : (unsigned) random_between(random, 2, FEW_BITMAPS);
	style.contexts = random_one_in(random, 16)
						 ? MAX_CONTEXTS
						 : (unsigned) random_between(random, scale == SCALE_LARGE ? 2 : 1, 3);
	style.shared_in_8 =
		scale == SCALE_LARGE && random_one_in(random, 2) ? 0 : RANDOM_PICK(random, shares);
	style.recheck_in_8 = (unsigned) random_below(random, 5);
	style.nondefault_in_8 = (unsigned) random_below(random, 5);
	style.colliding = scale <= SCALE_LARGE && random_one_in(random, scale == SCALE_TINY ? 12 : 6);
	style.doublings = scale == SCALE_HUGE ? 3 : draw_doublings(random);
	style.related_in_8 = random_one_in(random, 3) ? 0 : (unsigned) random_between(random, 1, 6);
	style.singly = random_one_in(random, 4);
	style.offset = draw_offset(random);
	for (size_t i = 0; i < 2; i++)
	{
		style.blocks[i] = draw_block(random);
		style.strides[i] = draw_stride(random);
	}
	for (size_t i = 0; i < COUNT_OF(style.limits); i++)
		style.limits[i] = draw_limit(&style);
	return style;
}

Style
style_draw(Random *random)
{
	/* These give each scale a similar share of the time, not of the programs.  A cache gets more.
	 */
	const unsigned weights[SCALE_COUNT] = {
		740, 150, style_target.cached_pages || style_target.settled ? 120 : 40, 4};

	return style_at(random, (Scale) random_weighted(random, weights, SCALE_COUNT));
}

Style
style_like(Random *random, const Program *program)
{
	uint64_t most = sketch_most_pages(program);
	Style style;

	style = style_at(random, most < SMALL_PAGES   ? SCALE_TINY
							 : most < LARGE_PAGES ? SCALE_SMALL
												  : SCALE_LARGE);
	for (size_t tries = 0; tries < 8 && program->nops > 0; tries++)
	{
		const Op *op = &program->ops[random_below(random, program->nops)];

		if (op_has(op->code, F_BLOCK))
			style.blocks[0] = op->f[F_BLOCK];
		if (op_has(op->code, F_STRIDE))
			style.strides[0] = op->f[F_STRIDE];
		if (op_has(op->code, F_OFFSET))
			style.offset = op->f[F_OFFSET];
		if (op_has(op->code, F_LIMIT))
			style.limits[0] = op->f[F_LIMIT];
	}
	return style;
}

/* On or near the style's block, so that operands share pages and chunks. */
static uint64_t
near_block(const Style *style)
{
	Random *random = style->random;
	uint64_t block = style->blocks[random_one_in(random, 8)];

	switch (random_below(random, 8))
	{
		case 0:
			return block - block % CHUNK + CHUNK * random_below(random, 2);
		case 1:
			return block + style->strides[0] * random_magnitude(random, 32);
		case 2:
			return block + random_magnitude(random, style->scale >= SCALE_LARGE ? 4096 : CHUNK);
		case 3:
		case 4:
			return block + random_below(random, 4);
		default:
			return block;
	}
}

/* A field with no case here is uniform over its range. */
static uint64_t
nondefault_value(const Style *style, const Op *op, Field field)
{
	Random *random = style->random;
	const FieldInfo *info = &field_table[field];
	uint64_t room = TIDS_PER_BATCH / (op->f[F_PAGES] + 1) + 1;

	switch (field)
	{
		case F_PATTERN:
			return random_one_in(random, 4)
					   ? PATTERN_MASKED
					   : random_between(random, PATTERN_SCATTER, PATTERN_EDGES);
		case F_TUPLES: /* only up to three pages can afford to be full */
			return room > 64 && random_one_in(random, 4)
					   ? ORACLE_MAX_OFFSET
					   : 1 + random_magnitude(random, room) * (op->f[F_PAGES] < LARGE_PAGES);
		case F_COPIES:
			return room > 2 ? random_between(random, 1, 3) : 1;
		case F_GAP: /* the same offset again, or the same bit of another word */
			return random_one_in(random, 2) ? WORD_BITS * random_below(random, 3)
											: random_magnitude(random, info->max);
		case F_SPLIT:
			return random_magnitude(random, random_one_in(random, 2) ? 8 : 256);
		case F_QUEUE: /* a full queue holds every result that a shorter one would */
			return random_one_in(random, 2) ? info->max : random_magnitude(random, info->max);
		case F_EXCESS:
			return random_magnitude(random, info->max);
		default:
			return random_between(random, info->min, info->max);
	}
}

/* Mostly small, or beside a power of two that overflows.  Those between make expensive tables. */
static uint64_t
draw_estimate(Random *random)
{
	if (!random_one_in(random, 4))
		return random_magnitude(random, 4096) - 1;
	if (random_one_in(random, 8))
		return random_magnitude(random, 1 << 20);
	return (1ULL << random_between(random, 30, 39)) + random_below(random, 3) - 1;
}

uint64_t
style_value(const Style *style, const Op *op, Field field)
{
	Random *random = style->random;
	bool large = style->scale >= SCALE_LARGE;

	switch (field)
	{
		case F_LIMIT:
			return random_one_in(random, 4) ? style->limits[0] : RANDOM_PICK(random, style->limits);
		case F_SHARED:
			return random_below(random, 8) < style->shared_in_8;
		case F_BLOCK:
			return near_block(style) % INVALID_BLOCK;
		case F_PAGES:
			return op->code == OP_ADD_PAGE && random_one_in(random, 2) ? 1 : draw_pages(style);
		case F_STRIDE:
			/* Neighbouring buckets make a long run; a power of two makes one bucket. */
			if (op->f[F_PATTERN] == PATTERN_BUCKETS)
				return random_one_in(random, 3) ? 1 : 1ULL << random_between(random, 7, 22);
			return op->f[F_PATTERN] == PATTERN_MASKED ? draw_mask(random)
													  : style->strides[random_one_in(random, 4)];
		case F_OFFSET:
			return random_one_in(random, 8) ? draw_offset(random)
											: style->offset + random_below(random, 3) / 2;
		case F_RECHECK:
			if (op->code == OP_BATCH_CHECK)
				return RECHECK_MIXED;
			if (random_below(random, 8) >= style->recheck_in_8)
				return RECHECK_NO;
			return RECHECK_YES + random_below(random, op->code == OP_ADD ? 1 : 2); /* or mixed */
		case F_TUPLES: /* Runs on one page take their own path through a batch. */
			if (style->singly && op->f[F_PAGES] >= TIDS_PER_BATCH && style->scale < SCALE_HUGE)
				return random_between(random, 1, 3);
			return random_one_in(random, 3) ? nondefault_value(style, op, field) : 1;
		case F_SPLIT:
			if (style->singly && op->code == OP_BATCH)
				return 1;
			break;
		case F_LAST:
		case F_TIMES:
		case F_SHIFT:
		case F_AFTER:
			return random_magnitude(random, 32) - 1;
		case F_STEPS: /* mostly stops midway, leaving the iterator open for what follows */
			return random_magnitude(random, random_one_in(random, 4) ? UINT16_MAX : 8);
		case F_NTH: /* a bitmap allocates once per doubling, so a later one would seldom come */
			return random_between(random, 1, random_one_in(random, 2) ? 3 : large ? 12 : 6);
		case F_LONG_LIVED: /* only large bitmaps make a cache allocate */
			return large && random_one_in(random, 2);
		case F_ESTIMATE:
			return draw_estimate(random);
		case F_VERIFY: /* it is expensive, and only the limit changes its result */
			return op->f[F_LIMIT] <= 2 * MIN_WORK_MEM && random_one_in(random, 16);
		case F_PARTICIPANTS: /* a shared scan is for several; in a private one, each reads it all */
			if (random_below(random, 16) >= style->shared_in_8 + 2 * style->nondefault_in_8)
				return 1;
			return random_between(random, 2,
								  style->scale > SCALE_SMALL ? 2 : 3 + random_one_in(random, 4));
		case F_SEED:
			if (op->f[F_RACE])
				return random_below(random, UINT8_MAX + 1);
			break;
		case F_SCHEDULE:
			return op->f[F_RACE] ? random_below(random, SCHEDULE_LISTED + random_one_in(random, 8))
								 : 0;
		case F_TRIES:
			return op->f[F_RACE] ? random_magnitude(random, 8) : field_table[field].default_value;
		case F_STOP:
		case F_ABORT:
		case F_AT:
			return (op->f[F_RACE] ? random_one_in(random, 8) : field == F_AT)
					   ? random_magnitude(random, 16)
					   : 0;
		case F_FROM:
		case F_TO:
			return random_below(random, 3);
		case F_TEAM:
			return random_magnitude(random, random_one_in(random, 4) ? MAX_TEAM + 1 : 8);
		case F_LATE:
			return random_one_in(random, 2) ? 0 : random_magnitude(random, MAX_LATE);
		case F_COMBINE:
		case F_RACE:
		case F_DELETE:
			return random_one_in(random, 2);
		case F_UNCHECKED: /* a cache must also cope with a table that was never read */
			return random_one_in(random, style->scale == SCALE_LARGE ? 2 : 6);
		default:
			break;
	}
	if (field == F_PATTERN && style->colliding && !large && !random_one_in(random, 4))
		return PATTERN_BUCKETS;
	/* `batch-check` tests grouping, which only matters where one TID comes in several calls. */
	if ((op->code == OP_BATCH_CHECK && (field == F_COPIES || field == F_SPLIT)) ||
		random_below(random, 8) < style->nondefault_in_8)
		return nondefault_value(style, op, field);
	return field_table[field].default_value;
}
