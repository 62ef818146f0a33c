/* When the search fails the allocations that the driver has pointed out. */
#include "search/faults.h"

#include "tests/unit/programs.h"

static const char small[] = "create b0\nbatch b0 pages=300";
static Program program;

static int
reset(void **state)
{
	(void) state;
	faults_reset();
	return 0;
}

TEST(a_small_program_runs_again_at_once_for_each_allocation)
{
	Hints hints = {.count = 2, .allocations = {3, 5}};

	parse(&program, small);
	assert_true(faults_next(&program, &hints));
	assert_program_is(&program, "fail nth=5\ncreate b0\nbatch b0 pages=300");
	assert_true(faults_next(&program, &hints));
	assert_program_is(&program, "fail nth=3\ncreate b0\nbatch b0 pages=300");
	assert_false(faults_next(&program, &hints));
}

TEST(a_giant_waits_for_its_share_of_the_time_and_is_not_lost)
{
	Hints hints = {.count = 2, .allocations = {3, 5}};
	uint64_t failed = 0;
	int waited = 0;

	parse(&program, "create b0\nbatch b0 pages=70000");
	assert_false(faults_next(&program, &hints));
	for (int round = 0; round < 10000; round++)
	{
		parse(&program, small);
		if (faults_next(&program, &hints))
		{
			assert_int_equal(program.ops[2].f[F_PAGES], 70000);
			failed += program.ops[0].f[F_NTH];
		}
		waited += failed == 0;
	}
	assert_int_equal(failed, 3 + 5);
	assert_true(waited > 1000);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_small_program_runs_again_at_once_for_each_allocation, reset),
		cmocka_unit_test_setup(a_giant_waits_for_its_share_of_the_time_and_is_not_lost, reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
