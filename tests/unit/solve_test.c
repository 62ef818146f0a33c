/* The closing of a comparison's gap, on made-up laws of how it answers to a program's numbers. */
#include "search/solve.h"

#include "search/rare.h"
#include "tests/unit/programs.h"

#define SEEDS 20
#define MAX_RUNS 400

static Program program;

typedef int64_t (*Law)(void);

static int64_t
run(uint64_t feature, Law law)
{
	int64_t gap = law();

	assert_legal(&program);
	rare_note(RARE_COMPARISON, feature, (Sighting){1, (int32_t) gap});
	rare_finish(&program, rare_cost(&program));
	return gap;
}

/* Only the solver changes the program.  Returns a bit for each of the gaps -1, 0 and 1 that it met.
 */
static unsigned
search(const char *text, Law law, uint64_t seed)
{
	static uint64_t feature;
	Random random = {seed};
	Sighting sighting;
	unsigned met = 0;

	parse(&program, text);
	run(++feature, law);
	for (int runs = 0; runs < MAX_RUNS; runs++)
	{
		int64_t gap;

		if (!solve_next(&program, &random))
		{
			if (met & 2)
				break;
			assert_true(rare_choose(&program, &sighting));
		}
		gap = run(feature, law);
		met |= gap >= -1 && gap <= 1 ? 1U << (gap + 1) : 0;
	}
	rare_forget(RARE_COMPARISON, feature);
	return met;
}

static int64_t
pages_to_1237(void)
{
	return 1237 - (int64_t) program.ops[1].f[F_PAGES];
}

static int64_t
chunks_to_40(void)
{
	return (int64_t) (program.ops[1].f[F_PAGES] / 64) - 40;
}

/* A counter that stops when the bitmap goes lossy. */
static int64_t
exact_pages_to_30000(void)
{
	uint64_t pages = program.ops[1].f[F_PAGES], room = program.ops[0].f[F_LIMIT] / 64;

	return 30000 - (int64_t) (pages < room ? pages : room);
}

static int64_t
calls_to_777(void)
{
	for (size_t i = 0; i < program.nops; i++)
		if (program.ops[i].code == OP_REPEAT)
			return 777 - 3 * (int64_t) program.ops[i].f[F_TIMES];
	return 777;
}

static int64_t
never(void)
{
	return 5;
}

TEST(a_count_is_brought_to_its_limit_and_to_both_sides_of_it)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++)
		assert_int_equal(search("create b0\nbatch b0 pages=30", pages_to_1237, seed), 7);
}

TEST(a_count_that_moves_slowly_arrives)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++)
		assert_true(search("create b0\nbatch b0 pages=700", chunks_to_40, seed) & 2);
}

TEST(the_limit_of_an_exact_bitmap_grows_with_its_pages)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++)
		assert_true(search("create b0 limit=64kB\nbatch b0 pages=30", exact_pages_to_30000, seed) &
					2);
}

TEST(a_count_of_calls_arrives_by_the_rounds_of_a_repeat)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++)
		assert_true(search("create b0\nadd b0\nrepeat last=1 times=9", calls_to_777, seed) & 2);
}

TEST(a_gap_that_answers_to_nothing_is_given_up_after_a_few_steps)
{
	Random random = {1};
	Sighting sighting;
	int steps = 0, most = 0;

	parse(&program, "create b0\nbatch b0 pages=30");
	for (int runs = 0; runs < MAX_RUNS; runs++)
	{
		run(0, never);
		steps = solve_next(&program, &random) ? steps + 1 : 0;
		most = steps > most ? steps : most;
		if (steps == 0)
			assert_true(rare_choose(&program, &sighting));
	}
	assert_in_range(most, 1, 3);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_count_is_brought_to_its_limit_and_to_both_sides_of_it),
		cmocka_unit_test(a_count_that_moves_slowly_arrives),
		cmocka_unit_test(the_limit_of_an_exact_bitmap_grows_with_its_pages),
		cmocka_unit_test(a_count_of_calls_arrives_by_the_rounds_of_a_repeat),
		cmocka_unit_test(a_gap_that_answers_to_nothing_is_given_up_after_a_few_steps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
