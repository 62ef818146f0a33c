/*
 * The reference model of a TIDBitmap: a sorted array of pages.
 *
 * It bounds the result from both sides and never predicts which pages go lossy, so any correct
 * implementation passes.  docs/checks.md states the rules.
 */
#ifndef ORACLE_H
#define ORACLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifndef ORACLE_BLOCK_SIZE
#define ORACLE_BLOCK_SIZE 8192
#endif

/* A heap page has a 24-byte header; a tuple takes at least 24 bytes and a 4-byte pointer. */
#ifndef ORACLE_MAX_OFFSET
#define ORACLE_MAX_OFFSET ((ORACLE_BLOCK_SIZE - 24) / 28)
#endif
#define ORACLE_CHUNK_PAGES (ORACLE_BLOCK_SIZE / 32)
#define ORACLE_WORDS (ORACLE_MAX_OFFSET / 64 + 1)
#define ORACLE_WHOLE_PAGE 0 /* as an offset: every TID of the page, as a candidate */

/* What a correct bitmap may choose for itself. */
typedef struct OracleDesign
{
	uint32_t chunk_pages;
	uint32_t entry_bytes; /* of the limit, for each page that is held exactly */
	bool lossy_at_will;   /* any page may be lossy, whatever the limit */
	bool caches_nothing;  /* what the backend keeps between bitmaps is scratch space */
} OracleDesign;

/* All sets follow oracle_design, which is stock's at first.  It must not change while one is used.
 */
extern const OracleDesign oracle_stock_design;
extern OracleDesign oracle_design;

typedef struct OracleTid
{
	uint32_t block;
	uint16_t offset;
	bool recheck;
} OracleTid;

typedef struct OffsetSet
{
	uint64_t words[ORACLE_WORDS];
} OffsetSet;

typedef struct OraclePage
{
	uint32_t block;
	bool may_be_lossy;
	bool may_recheck;
	OffsetSet required; /* candidate or certain: must come out */
	OffsetSet certain;  /* may come out without recheck */
	OffsetSet allowed;  /* may come out at all */
} OraclePage;

/* A chunk's worth of blocks in which the bitmap has ever held a page. */
typedef struct OracleRange
{
	uint32_t number;
	bool had_pressure; /* it held one while under pressure */
} OracleRange;

/* All zeros is a valid value to pass to oracle_reset(). */
typedef struct Oracle
{
	OraclePage *pages;
	size_t npages, page_capacity;
	OracleRange *ranges;
	size_t nranges, range_capacity;
	size_t peak_pages;
	size_t lossy_ranges; /* at most this many ranges have a page that may be lossy */
	uint64_t entry_limit;
} Oracle;

static inline bool
offsets_have(const OffsetSet *set, unsigned offset)
{
	return (set->words[offset / 64] >> (offset % 64)) & 1;
}

static inline void
offsets_add(OffsetSet *set, unsigned offset)
{
	set->words[offset / 64] |= (uint64_t) 1 << (offset % 64);
}

/* The lowest offset, or 0 if there is none. */
static inline unsigned
offsets_first(const OffsetSet *set)
{
	for (unsigned i = 0; i < ORACLE_WORDS; i++)
		if (set->words[i])
			return i * 64 + (unsigned) __builtin_ctzll(set->words[i]);
	return 0;
}

/* How many pages a design holds one by one under this limit. */
uint64_t oracle_entry_limit(const OracleDesign *design, uint64_t limit_bytes);

/* Makes an empty set, keeping the memory. */
void oracle_reset(Oracle *set, uint64_t limit_bytes);
void oracle_free(Oracle *set);

/* Makes a set of just these TIDs, with no memory limit, to be united into another. */
void oracle_from_tids(Oracle *set, const OracleTid *tids, size_t ntids);

/* The same as a union with a set of just these TIDs. */
void oracle_add(Oracle *set, const OracleTid *tids, size_t ntids);

/* These change `a`, as tbm_union() and tbm_intersect() do. */
void oracle_union(Oracle *a, const Oracle *b);
void oracle_intersect(Oracle *a, const Oracle *b);

/* Makes every TID optional: what is known of the operand of a call that failed half-way. */
void oracle_make_optional(Oracle *set);

/* Lets every page held now be lossy, as after an allocation that was refused without an ERROR. */
void oracle_allow_lossy(Oracle *set);

/* Which of `count` participants a partitioned scan gives the block to. */
unsigned oracle_partition_of(uint32_t block, unsigned count);

/* Makes `part`, with no memory limit, the pages of `set` that belong to one participant. */
void oracle_partition(Oracle *part, const Oracle *set, unsigned id, unsigned count);

/* The page of that block, or NULL. */
const OraclePage *oracle_find(const Oracle *set, uint32_t block);

#endif
