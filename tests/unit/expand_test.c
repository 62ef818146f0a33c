/* The TIDs that patterns stand for.  Stored programs depend on them. */
#include "program/expand.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/random.h"
#include "tests/unit/programs.h"

static Program program;
static OracleTid tids[20000];

static size_t
expand(const char *line)
{
	parse(&program, line);
	assert_in_range(expand_count(program.ops), 0, COUNT_OF(tids));
	expand_tids(program.ops, tids);
	return (size_t) expand_count(program.ops);
}

/* The finaliser of MurmurHash3, which is PostgreSQL's murmurhash32(). */
static uint32_t
murmur(uint32_t h)
{
	h = (h ^ (h >> 16)) * 0x85EBCA6BU;
	h = (h ^ (h >> 13)) * 0xC2B2AE35U;
	return h ^ (h >> 16);
}

TEST(unhash_inverts_murmurhash32)
{
	Random random = {1};

	for (uint32_t i = 0; i < 100000; i++)
	{
		uint32_t any = (uint32_t) random_next(&random);

		assert_int_equal(murmur(expand_unhash(i)), i);
		assert_int_equal(expand_unhash(murmur(any)), any);
	}
}

TEST(colliding_pages_land_in_their_buckets_and_are_capped)
{
	assert_int_equal(expand("batch b0 block=7 pages=5000 pattern=buckets stride=4096"),
					 MAX_COLLIDING_PAGES);
	for (size_t i = 0; i < MAX_COLLIDING_PAGES; i++)
		assert_int_equal(murmur(tids[i].block), 7 + i * 4096);
}

TEST(scattered_pages_are_distinct)
{
	assert_int_equal(expand("batch b0 block=5 pages=17000 pattern=scatter stride=10"), 17000);
	for (size_t i = 0; i < 17000; i++)
		assert_in_range(tids[i].block, 5 + i * 10, 14 + i * 10);
}

TEST(small_cases_can_be_read_off)
{
	static const char *const cases[][2] = {
		{"add b0 block=7 offset=292 recheck=mixed", "7:1r "},
		{"batch b0 pages=0", ""},
		{"batch b0 block=4294967293 pages=3", "4294967293:1 4294967294:1 0:1 "},
		{"batch b0 block=300 pages=4 pattern=edges stride=2", "511:1 512:1 513:1 1023:1 "},
		{"batch b0 offset=290 tuples=3", "0:290 0:291 0:1 "},
		{"batch b0 pages=2 tuples=2 gap=5 order=interleaved", "0:1 1:1 0:6 1:6 "},
		{"batch b0 pages=2 copies=2 order=descending recheck", "1:1r 0:1r 1:1r 0:1r "},
		{"add-page b0 block=1 pages=2 stride=256", "1:0 257:0 "},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		char text[256] = "";
		size_t count = expand(cases[i][0]), at = 0;

		for (size_t j = 0; j < count; j++)
			at += (size_t) snprintf(text + at, sizeof text - at, "%" PRIu32 ":%d%s ", tids[j].block,
									tids[j].offset, tids[j].recheck ? "r" : "");
		assert_string_equal(text, cases[i][1]);
	}
}

TEST(mixed_recheck_changes_only_between_calls)
{
	size_t count = expand("batch b0 pages=1000 split=7 recheck=mixed"), rechecked = 0;

	for (size_t i = 0; i < count; i++)
	{
		assert_int_equal(tids[i].recheck, tids[i - i % 7].recheck);
		rechecked += tids[i].recheck;
	}
	assert_in_range(rechecked, 300, 700);
}

TEST(the_golden_digests_still_hold)
{
	FILE *file = fopen("tests/golden/patterns.txt", "r");
	char line[OP_TEXT_SIZE];
	size_t cases = 0;

	assert_non_null(file);
	while (fgets(line, sizeof line, file))
	{
		char *op;
		uint64_t expected = strtoull(line, &op, 16), digest = 0;

		if (line[0] == '#')
			continue;
		for (size_t i = 0, count = expand(op); i < count; i++)
			digest =
				mix64(digest + 1 +
					  ((uint64_t) tids[i].block << 32 | tids[i].offset << 1 | tids[i].recheck));
		if (digest != expected)
			fail_msg("the digest is now %016" PRIx64 " for%s", digest, op);
		cases++;
	}
	fclose(file);
	assert_true(cases >= 20);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(unhash_inverts_murmurhash32),
		cmocka_unit_test(colliding_pages_land_in_their_buckets_and_are_capped),
		cmocka_unit_test(scattered_pages_are_distinct),
		cmocka_unit_test(small_cases_can_be_read_off),
		cmocka_unit_test(mixed_recheck_changes_only_between_calls),
		cmocka_unit_test(the_golden_digests_still_hold),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
