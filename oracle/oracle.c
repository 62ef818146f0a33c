/* Set operations of the reference model.  Pages and ranges always ascend strictly. */
#include "oracle/oracle.h"

#include <string.h>

#include "oracle/grow.h"

/* tbm_calculate_entries() never gives fewer. */
#define MIN_ENTRIES 16

/* An entry is an 8-byte header and a bit per offset, and two pointers to sort it by. */
#define WORD sizeof(void *)
#define STOCK_ENTRY_BYTES (8 + ((ORACLE_MAX_OFFSET - 1) / (8 * WORD) + 1 + 2) * WORD)

const OracleDesign oracle_stock_design = {ORACLE_CHUNK_PAGES, STOCK_ENTRY_BYTES, false, false};
OracleDesign oracle_design = {ORACLE_CHUNK_PAGES, STOCK_ENTRY_BYTES, false, false};

uint64_t
oracle_entry_limit(const OracleDesign *design, uint64_t limit_bytes)
{
	uint64_t entries = limit_bytes / design->entry_bytes;

	return entries > MIN_ENTRIES ? entries : MIN_ENTRIES;
}

void
oracle_reset(Oracle *set, uint64_t limit_bytes)
{
	set->npages = set->nranges = set->peak_pages = set->lossy_ranges = 0;
	set->entry_limit = oracle_entry_limit(&oracle_design, limit_bytes);
}

void
oracle_free(Oracle *set)
{
	free(set->pages);
	free(set->ranges);
	*set = (Oracle){0};
}

/* How many pages lie below that block. */
static size_t
count_below(const Oracle *set, uint32_t block)
{
	size_t low = 0, high = set->npages;

	while (low < high)
	{
		size_t middle = low + (high - low) / 2;

		if (set->pages[middle].block < block)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const OraclePage *
oracle_find(const Oracle *set, uint32_t block)
{
	size_t at = count_below(set, block);

	return at < set->npages && set->pages[at].block == block ? &set->pages[at] : NULL;
}

/* A radix sort: qsort() under a sanitizer would cost more than the target does. */
static const OracleTid *
sorted_by_block(const OracleTid *tids, size_t ntids)
{
	static OracleTid *buffers[2];
	static size_t capacities[2];
	size_t ordered = 1;

	while (ordered < ntids && tids[ordered - 1].block <= tids[ordered].block)
		ordered++;
	for (unsigned byte = 0; ordered < ntids && byte < 4; byte++)
	{
		OracleTid *out = GROW(buffers[byte % 2], capacities[byte % 2], ntids);
		uint32_t starts[257] = {0};

		for (size_t i = 0; i < ntids; i++)
			starts[((tids[i].block >> (8 * byte)) & 255) + 1]++;
		for (unsigned digit = 0; digit < 256; digit++)
			starts[digit + 1] += starts[digit];
		for (size_t i = 0; i < ntids; i++)
			out[starts[(tids[i].block >> (8 * byte)) & 255]++] = tids[i];
		tids = out;
	}
	return tids;
}

/* How far a block lies into a range that does not start after it.  This spares a division. */
static uint32_t
place_in(const OracleRange *range, uint32_t block)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): a set has a range for each of its pages */
	return block - range->number * oracle_design.chunk_pages;
}

static OraclePage *
last_page(Oracle *set, uint32_t block)
{
	if (set->npages == 0 || set->pages[set->npages - 1].block != block)
	{
		GROW(set->pages, set->page_capacity, set->npages + 1);
		/* clang would build a literal on the stack and copy it, at three times the cost. */
		memset(&set->pages[set->npages], 0, sizeof *set->pages);
		set->pages[set->npages++].block = block;
	}
	if (set->nranges == 0 ||
		place_in(&set->ranges[set->nranges - 1], block) >= oracle_design.chunk_pages)
	{
		GROW(set->ranges, set->range_capacity, set->nranges + 1);
		set->ranges[set->nranges++] = (OracleRange){.number = block / oracle_design.chunk_pages};
	}
	return &set->pages[set->npages - 1];
}

static void
add_whole_page(OraclePage *page)
{
	for (unsigned i = 0; i < ORACLE_WORDS - 1; i++)
		page->required.words[i] = UINT64_MAX;
	page->required.words[ORACLE_WORDS - 1] = UINT64_MAX >> (63 - ORACLE_MAX_OFFSET % 64);
	page->required.words[0] &= ~(uint64_t) 1; /* offsets start at 1 */
	page->allowed = page->required;
	page->may_be_lossy = page->may_recheck = true;
}

/* The set must never have held a page. */
static void
fill(Oracle *set, const OracleTid *tids, size_t ntids)
{
	tids = sorted_by_block(tids, ntids);
	for (size_t i = 0; i < ntids; i++)
	{
		OraclePage *page = last_page(set, tids[i].block);

		if (tids[i].offset == ORACLE_WHOLE_PAGE)
		{
			add_whole_page(page);
			continue;
		}
		offsets_add(&page->required, tids[i].offset);
		offsets_add(&page->allowed, tids[i].offset);
		if (tids[i].recheck)
			page->may_recheck = true;
		else
			offsets_add(&page->certain, tids[i].offset);
	}
	set->peak_pages = set->npages;
}

void
oracle_from_tids(Oracle *set, const OracleTid *tids, size_t ntids)
{
	oracle_reset(set, UINT64_MAX);
	fill(set, tids, ntids);
}

/* Applies the rules by which a page may be lossy because of its neighbours. */
static void
spread_lossiness(Oracle *set, bool under_pressure)
{
	OracleRange *range = set->ranges;
	const OracleRange *counted = NULL;
	OraclePage *chunk_head = NULL;

	set->lossy_ranges = 0;
	for (size_t i = 0; i < set->npages; i++)
	{
		OraclePage *page = &set->pages[i];

		while (place_in(range, page->block) >= oracle_design.chunk_pages)
			range++;
		range->had_pressure |= under_pressure;
		page->may_be_lossy |= range->had_pressure;
		if (page->may_be_lossy && range != counted)
		{
			counted = range;
			set->lossy_ranges++;
		}

		if (place_in(range, page->block) == 0)
			chunk_head = page;
		else if (page->may_be_lossy && chunk_head &&
				 page->block - chunk_head->block < oracle_design.chunk_pages)
			chunk_head->may_be_lossy = true;
	}
}

void
oracle_allow_lossy(Oracle *set)
{
	spread_lossiness(set, true);
}

static void
unite_page(OraclePage *a, const OraclePage *b)
{
	a->may_be_lossy |= b->may_be_lossy;
	a->may_recheck |= b->may_recheck;
	for (unsigned i = 0; i < ORACLE_WORDS; i++)
	{
		a->required.words[i] |= b->required.words[i];
		a->certain.words[i] |= b->certain.words[i];
		a->allowed.words[i] |= b->allowed.words[i];
	}
}

/* Merges from the back, so that no second array is needed. */
static void
unite_pages(Oracle *a, const Oracle *b)
{
	size_t left = a->npages, out = a->npages + b->npages;

	if (b->npages == 0)
		return;
	for (size_t i = count_below(a, b->pages[0].block), j = 0; i < a->npages && j < b->npages;)
	{
		uint32_t in_a = a->pages[i].block, in_b = b->pages[j].block;

		out -= in_a == in_b;
		i += in_a <= in_b;
		j += in_b <= in_a;
	}
	GROW(a->pages, a->page_capacity, out);
	a->npages = out;
	for (size_t right = b->npages; right > 0; right--)
	{
		const OraclePage *page = &b->pages[right - 1];
		size_t end = left;
		bool in_both;

		while (left > 0 && a->pages[left - 1].block > page->block)
			left--;
		if ((in_both = left > 0 && a->pages[left - 1].block == page->block))
			unite_page(&a->pages[--left], page);
		out -= end - left;
		if (out != left && end > left)
			memmove(a->pages + out, a->pages + left, (end - left) * sizeof *page);
		if (!in_both)
			a->pages[--out] = *page;
	}
}

static void
unite_ranges(Oracle *a, const Oracle *b)
{
	size_t left = a->nranges, end = a->nranges + b->nranges, out = end;

	GROW(a->ranges, a->range_capacity, end);
	for (size_t right = b->nranges; right > 0; right--)
	{
		OracleRange range = b->ranges[right - 1];

		/* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): `left` is 0 if there was no array */
		while (left > 0 && a->ranges[left - 1].number > range.number)
			a->ranges[--out] = a->ranges[--left];
		if (left > 0 && a->ranges[left - 1].number == range.number)
			range.had_pressure |= a->ranges[--left].had_pressure;
		a->ranges[--out] = range;
	}
	memmove(a->ranges + left, a->ranges + out, (end - out) * sizeof *a->ranges);
	a->nranges = left + end - out;
}

static void
note_growth(Oracle *set)
{
	if (set->npages > set->peak_pages)
		set->peak_pages = set->npages;
	spread_lossiness(set, set->npages > set->entry_limit / 2 || oracle_design.lossy_at_will);
}

void
oracle_union(Oracle *a, const Oracle *b)
{
	unite_pages(a, b);
	unite_ranges(a, b);
	note_growth(a);
}

void
oracle_add(Oracle *set, const OracleTid *tids, size_t ntids)
{
	static Oracle added;

	/* Most pages come with a set's first TIDs, and need no copy. */
	if (set->nranges == 0)
	{
		fill(set, tids, ntids);
		note_growth(set);
		return;
	}
	oracle_from_tids(&added, tids, ntids);
	oracle_union(set, &added);
}

/* Returns false if the page is gone. */
static bool
intersect_page(OraclePage *a, const OraclePage *b)
{
	for (unsigned i = 0; i < ORACLE_WORDS; i++)
	{
		uint64_t in_a = a->allowed.words[i], in_b = b->allowed.words[i];

		a->required.words[i] &= b->required.words[i];
		a->certain.words[i] &= b->certain.words[i];
		a->allowed.words[i] =
			(in_a & in_b) | (b->may_be_lossy ? in_a : 0) | (a->may_be_lossy ? in_b : 0);
	}
	a->may_recheck |= b->may_recheck || a->may_be_lossy || b->may_be_lossy;
	return a->may_be_lossy || offsets_first(&a->allowed) != 0;
}

void
oracle_intersect(Oracle *a, const Oracle *b)
{
	size_t kept = 0, j = 0;

	for (size_t i = 0; i < a->npages; i++)
	{
		OraclePage *page = &a->pages[i];

		while (j < b->npages && b->pages[j].block < page->block)
			j++;
		if (j < b->npages && b->pages[j].block == page->block && intersect_page(page, &b->pages[j]))
			a->pages[kept++] = *page;
	}
	a->npages = kept;
}

void
oracle_make_optional(Oracle *set)
{
	for (size_t i = 0; i < set->npages; i++)
		set->pages[i].required = (OffsetSet){0};
}
