/*
 * The oracle against brute force: the rules written out again over a tiny universe, with a cell
 * for every TID and no sorting, merging or bit sets.
 */
#include "oracle/oracle.h"

#include <string.h>

#include "program/program.h"
#include "base/random.h"
#include "tests/unit/unit.h"

static const uint32_t blocks[] = {0,   1,   2,   255,  256,        257,        511,       513,
								  514, 768, 769, 1025, 0x80000000, 0xFFFFFF00, LAST_BLOCK};

/* Offset 2 is never added singly: it stands for the rest of a whole page. */
static const uint16_t offsets[] = {1, 63, 64, ORACLE_MAX_OFFSET, 2};

#define BLOCKS COUNT_OF(blocks)
#define OFFSETS COUNT_OF(offsets)
#define SETS 3

typedef enum Level
{
	ABSENT,
	CANDIDATE,
	CERTAIN
} Level;

typedef struct Page
{
	bool held, lossy, recheck;
	Level level[OFFSETS];
	bool allowed[OFFSETS];
} Page;

typedef struct Brute
{
	Page pages[BLOCKS];
	bool had_pressure[BLOCKS];
	size_t entry_limit;
} Brute;

static bool
same_chunk(size_t a, size_t b)
{
	return blocks[a] / 256 == blocks[b] / 256;
}

static size_t
held(const Brute *set)
{
	size_t count = 0;

	for (size_t b = 0; b < BLOCKS; b++)
		count += set->pages[b].held;
	return count;
}

static void
brute_spread(Brute *set)
{
	bool pressure = 2 * held(set) > set->entry_limit;

	for (size_t b = 0; b < BLOCKS; b++)
		for (size_t other = 0; other < BLOCKS; other++)
			set->had_pressure[b] |= pressure && same_chunk(b, other) && set->pages[other].held;
	for (size_t b = 0; b < BLOCKS; b++)
		set->pages[b].lossy |= set->pages[b].held && set->had_pressure[b];
	for (size_t b = 0; b < BLOCKS; b++)
		for (size_t other = 0; other < BLOCKS; other++)
			set->pages[b].lossy |= set->pages[b].held && blocks[b] % 256 == 0 &&
								   same_chunk(b, other) && set->pages[other].lossy;
}

static void
brute_raise(Page *page, size_t o, Level level)
{
	page->level[o] = level > page->level[o] ? level : page->level[o];
}

/* `offset` is an index, or OFFSETS for the whole page. */
static void
brute_add(Page *page, size_t offset, bool recheck)
{
	bool whole = offset == OFFSETS;

	page->held = true;
	page->lossy |= whole;
	page->recheck |= whole || recheck;
	for (size_t o = 0; o < OFFSETS; o++)
		if (whole || o == offset)
		{
			brute_raise(page, o, whole || recheck ? CANDIDATE : CERTAIN);
			page->allowed[o] = true;
		}
}

static void
brute_unite(Page *a, const Page *b)
{
	a->held |= b->held;
	a->lossy |= b->lossy;
	a->recheck |= b->recheck;
	for (size_t o = 0; o < OFFSETS; o++)
	{
		brute_raise(a, o, b->level[o]);
		a->allowed[o] |= b->allowed[o];
	}
}

static void
brute_intersect(Page *a, const Page *b)
{
	bool any = false;

	for (size_t o = 0; o < OFFSETS; o++)
	{
		a->level[o] = b->level[o] < a->level[o] ? b->level[o] : a->level[o];
		a->allowed[o] =
			(a->allowed[o] && (b->allowed[o] || b->lossy)) || (b->allowed[o] && a->lossy);
		any |= a->allowed[o];
	}
	a->recheck |= b->recheck || a->lossy || b->lossy;
	if (!a->held || !b->held || (!a->lossy && !any))
		*a = (Page){0};
}

/* So that the comparison is known to have met every kind of page. */
static size_t kinds_met[2][2];

static void
assert_same(const Oracle *set, const Brute *brute)
{
	size_t next = 0;

	assert_int_equal(set->npages, held(brute));
	for (size_t b = 0; b < BLOCKS; b++)
	{
		const Page *expected = &brute->pages[b];
		const OraclePage *page = oracle_find(set, blocks[b]);

		assert_ptr_equal(page, expected->held ? &set->pages[next++] : NULL);
		if (!page)
			continue;
		kinds_met[expected->lossy][expected->recheck]++;
		assert_int_equal(page->may_be_lossy, expected->lossy);
		assert_int_equal(page->may_recheck, expected->recheck);
		for (size_t o = 0; o < OFFSETS; o++)
		{
			assert_int_equal(offsets_have(&page->required, offsets[o]),
							 expected->level[o] != ABSENT);
			assert_int_equal(offsets_have(&page->certain, offsets[o]),
							 expected->level[o] == CERTAIN);
			assert_int_equal(offsets_have(&page->allowed, offsets[o]), expected->allowed[o]);
		}
		assert_false(offsets_have(&page->allowed, 0));
		assert_false(offsets_have(&page->allowed, ORACLE_MAX_OFFSET + 1));
	}
}

static void
add_random_batch(Oracle *set, Brute *brute, Random *random)
{
	OracleTid tids[8];
	size_t count = random_below(random, COUNT_OF(tids) + 1);

	for (size_t i = 0; i < count; i++)
	{
		size_t b = random_below(random, BLOCKS);
		size_t o = random_one_in(random, 10) ? OFFSETS : random_below(random, OFFSETS - 1);

		tids[i] = (OracleTid){blocks[b], o == OFFSETS ? ORACLE_WHOLE_PAGE : offsets[o],
							  random_one_in(random, 4)};
		brute_add(&brute->pages[b], o, tids[i].recheck);
	}
	brute_spread(brute);
	oracle_add(set, tids, count);
}

static void
take_random_step(Oracle *sets, Brute *brutes, Random *random)
{
	size_t a = random_below(random, SETS), b = (a + 1 + random_below(random, SETS - 1)) % SETS;
	uint64_t choice = random_below(random, 5);

	if (choice < 3)
		add_random_batch(&sets[a], &brutes[a], random);
	else if (choice == 3)
	{
		oracle_union(&sets[a], &sets[b]);
		for (size_t i = 0; i < BLOCKS; i++)
		{
			brute_unite(&brutes[a].pages[i], &brutes[b].pages[i]);
			brutes[a].had_pressure[i] |= brutes[b].had_pressure[i];
		}
		brute_spread(&brutes[a]);
	}
	else
	{
		oracle_intersect(&sets[a], &sets[b]);
		for (size_t i = 0; i < BLOCKS; i++)
			brute_intersect(&brutes[a].pages[i], &brutes[b].pages[i]);
	}
	assert_same(&sets[a], &brutes[a]);
	assert_same(&sets[b], &brutes[b]);
}

TEST(random_programs_agree_with_brute_force)
{
	static const size_t entry_limits[] = {16, 21, 1000};
	Random random = {1};
	Oracle sets[SETS] = {0};

	for (int round = 0; round < 3000; round++)
	{
		Brute brutes[SETS] = {0};

		for (size_t i = 0; i < SETS; i++)
		{
			brutes[i].entry_limit = RANDOM_PICK(&random, entry_limits);
			oracle_reset(&sets[i], brutes[i].entry_limit * 64);
		}
		for (int step = 0; step < 24; step++)
			take_random_step(sets, brutes, &random);
	}
	for (size_t i = 0; i < SETS; i++)
		oracle_free(&sets[i]);
	for (int kind = 0; kind < 4; kind++)
		assert_true(kinds_met[kind / 2][kind % 2] > 1000);
}

TEST(the_entry_limit_is_a_64th_of_the_bytes_and_at_least_16)
{
	assert_int_equal(oracle_entry_limit(&oracle_design, 0), 16);
	assert_int_equal(oracle_entry_limit(&oracle_design, 17 * 64 - 1), 16);
	assert_int_equal(oracle_entry_limit(&oracle_design, 17 * 64), 17);
	assert_int_equal(oracle_entry_limit(&oracle_design, 4 << 20), 65536);
	assert_int_equal(oracle_entry_limit(&oracle_design, 1ULL << 40), 1ULL << 34);
}

TEST(a_large_batch_comes_out_sorted_and_whole)
{
	static OracleTid tids[5000];
	Oracle set = {0};

	/* An odd multiplier gives distinct blocks that differ in every byte. */
	for (uint32_t i = 0; i < COUNT_OF(tids); i++)
		tids[i] = (OracleTid){i * 0x9E3779B1U, (uint16_t) (i % ORACLE_MAX_OFFSET + 1), false};
	oracle_from_tids(&set, tids, COUNT_OF(tids));
	assert_int_equal(set.npages, COUNT_OF(tids));
	for (size_t i = 0; i < COUNT_OF(tids); i++)
	{
		const OraclePage *page = oracle_find(&set, tids[i].block);

		assert_true(i == 0 || set.pages[i - 1].block < set.pages[i].block);
		assert_true(page && offsets_first(&page->certain) == tids[i].offset);
	}
	oracle_free(&set);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_programs_agree_with_brute_force),
		cmocka_unit_test(the_entry_limit_is_a_64th_of_the_bytes_and_at_least_16),
		cmocka_unit_test(a_large_batch_comes_out_sorted_and_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
