/* The climb towards the work bound, on made-up laws of how a target's work grows. */
#include "search/climb.h"

#include "search/rare.h"
#include "tests/unit/programs.h"

#define ROUNDS 2000
#define FLAT_SHARE 0.02

static const char small[] = "create b0\nbatch b0 block=1 pages=100 stride=7";
static Program program;

static int
reset(void **state)
{
	(void) state;
	climb_reset();
	return 0;
}

static void
note(const char *text, double share, size_t op, uint64_t bitmap)
{
	parse(&program, text);
	climb_note(&program, rare_cost(&program), share, op, bitmap);
}

/* Work that is quadratic in the pages of one stride, which passes the bound at 20,000 of them. */
static double
quadratic_share(void)
{
	uint64_t pages = 0;

	for (const Op *op = program.ops; op < program.ops + program.nops; op++)
		pages += op->f[F_STRIDE] == 7 ? op->f[F_PAGES] : 0;
	return FLAT_SHARE + (double) pages / 20000;
}

TEST(a_new_peak_is_cut_down_and_doubled_with_its_limit_and_without)
{
	Random random = {1};

	assert_false(climb_next(&program, &random));
	note("create b0\ncreate b1 limit=64kB\nbatch b1 block=1 pages=100 tuples=9\nfree b1", 0.1, 2,
		 1);
	assert_true(climb_next(&program, &random));
	assert_program_is(&program, "create b1 limit=128kB\nbatch b1 block=1 pages=200");
	assert_true(climb_next(&program, &random));
	assert_program_is(&program, "create b1 limit=64kB\nbatch b1 block=1 pages=200");
}

TEST(work_after_the_last_line_is_put_down_to_its_bitmap)
{
	Random random = {1};

	note("create b0\ncreate b1\nadd b0 block=1\nadd b1 block=2", 0.1, SIZE_MAX, 0);
	assert_true(climb_next(&program, &random));
	assert_program_is(&program, "create b0 limit=8MB\nadd b0 block=1\nfree b0");
}

TEST(quadratic_work_is_followed_to_the_bound)
{
	for (uint64_t seed = 1; seed <= 20; seed++)
	{
		Random random = {seed};
		double share = 0;

		climb_reset();
		for (int round = 0; round < ROUNDS / 10 && share <= 1; round++)
		{
			if (!climb_next(&program, &random))
				parse(&program, small);
			share = quadratic_share();
			climb_note(&program, rare_cost(&program), share, SIZE_MAX, 0);
		}
		assert_true(share > 1);
	}
}

TEST(two_sizes_of_quadratic_work_give_a_program_that_just_passes_the_bound)
{
	Random random = {1};

	parse(&program, "create b0\nbatch b0 block=1 pages=1000 stride=7");
	while (climb_note(&program, 0, quadratic_share(), SIZE_MAX, 0), !climb_leap(&program))
		assert_true(quadratic_share() < 0.2 && climb_next(&program, &random));
	assert_true(quadratic_share() > 1 && quadratic_share() < 1.2);
}

TEST(a_suspect_share_is_taken_for_quadratic_and_a_usual_one_is_not)
{
	note(small, 0.2, SIZE_MAX, 0);
	assert_false(climb_leap(&program));
	note(small, 0.5, SIZE_MAX, 0);
	assert_true(climb_leap(&program));
	assert_int_equal(program.ops[1].f[F_PAGES], 220);
}

TEST(a_high_flat_peak_does_not_hide_a_low_one_that_grows)
{
	static const char flat[] = "create b0\nbatch b0 block=1 pages=400 stride=5 recheck",
					  low[] = "create b0\nbatch b0 block=1 pages=400 stride=7";
	Random random = {1};
	double share = 0;

	for (int round = 0; round < ROUNDS && share <= 1; round++)
	{
		if (!climb_next(&program, &random))
			parse(&program, round > 100 ? low : flat);
		share = quadratic_share();
		for (const Op *op = program.ops; op < program.ops + program.nops; op++)
			share = op->f[F_RECHECK] ? 0.05 : share;
		climb_note(&program, rare_cost(&program), share, SIZE_MAX, 0);
	}
	assert_true(share > 1);
}

TEST(linear_work_leaves_most_of_the_time_to_the_other_searches)
{
	Random random = {1};
	uint64_t costs[2] = {0};

	for (int round = 0; round < ROUNDS; round++)
	{
		bool climbs = climb_next(&program, &random);

		if (!climbs)
			parse(&program, small);
		costs[climbs] += rare_cost(&program);
		climb_note(&program, rare_cost(&program), FLAT_SHARE, SIZE_MAX, 0);
	}
	assert_in_range(costs[true], costs[false] / 30, costs[false] / 5);
}

TEST(a_record_that_leads_nowhere_stops_taking_the_time)
{
	Random random = {1};
	uint64_t costs[2] = {0};

	note(small, 0.9, SIZE_MAX, 0);
	for (int round = 0; round < 50 * ROUNDS; round++)
	{
		bool climbs = climb_next(&program, &random);

		if (!climbs)
			parse(&program, "create b0\nbatch b0 pages=20000");
		costs[climbs] += rare_cost(&program);
		climb_note(&program, rare_cost(&program), 0, SIZE_MAX, 0);
		/* It is charged for the high work that it expects. */
		costs[true] += climbs ? 20 * rare_cost(&program) : 0;
	}
	assert_in_range(costs[true], 1, costs[false] / 3);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_new_peak_is_cut_down_and_doubled_with_its_limit_and_without,
							   reset),
		cmocka_unit_test_setup(work_after_the_last_line_is_put_down_to_its_bitmap, reset),
		cmocka_unit_test_setup(quadratic_work_is_followed_to_the_bound, reset),
		cmocka_unit_test_setup(
			two_sizes_of_quadratic_work_give_a_program_that_just_passes_the_bound, reset),
		cmocka_unit_test_setup(a_suspect_share_is_taken_for_quadratic_and_a_usual_one_is_not,
							   reset),
		cmocka_unit_test_setup(a_high_flat_peak_does_not_hide_a_low_one_that_grows, reset),
		cmocka_unit_test_setup(linear_work_leaves_most_of_the_time_to_the_other_searches, reset),
		cmocka_unit_test_setup(a_record_that_leads_nowhere_stops_taking_the_time, reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
