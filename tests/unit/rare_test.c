/* Which program the search mutates next. */
#include "search/rare.h"

#include "search/generate.h"
#include "tests/unit/programs.h"

#define ROUNDS 3000

enum
{
	COMMON = 1,
	SELDOM,
	COUNTER
};

static const char common[] = "create b0\nadd b0 block=1", seldom[] = "create b0\nadd b0 block=2";
static Program program;

static void
run(const char *text, uint64_t feature, int32_t gap)
{
	parse(&program, text);
	rare_note(RARE_COMPARISON, feature, (Sighting){1, gap});
	rare_finish(&program, rare_cost(&program));
}

static Sighting
assert_chooses(const char *text)
{
	Sighting sighting = {0};

	assert_true(rare_choose(&program, &sighting));
	assert_program_is(&program, text);
	return sighting;
}

static int
forget_all(void **state)
{
	(void) state;
	for (uint64_t feature = COMMON; feature <= COUNTER; feature++)
		rare_forget(RARE_COMPARISON, feature);
	return 0;
}

TEST(a_rare_feature_gets_the_mutants_until_it_has_caught_up)
{
	Sighting sighting;

	assert_false(rare_choose(&program, &sighting));
	for (int i = 0; i < 10; i++)
		run(common, COMMON, 0);
	run(seldom, SELDOM, 0);
	/* Each of these mutants loses the feature. */
	for (int i = 0; i < 9; i++)
	{
		assert_int_equal(assert_chooses(seldom).op, 1);
		rare_finish(&program, rare_cost(&program));
	}
	run(seldom, SELDOM, 0);
	assert_chooses(common);
}

TEST(a_cheaper_program_replaces_a_large_one_and_a_larger_does_not)
{
	run("create b0\nbatch b0 pages=9000", SELDOM, 0);
	run(seldom, SELDOM, 0);
	run("create b0\nbatch b0 pages=8000", SELDOM, 0);
	for (int i = 0; i < 6; i++)
		assert_chooses(seldom);
}

TEST(the_nearest_program_shares_the_time_with_the_one_that_is_cheapest_for_its_distance)
{
	static const char middle[] = "create b0\nbatch b0 pages=100";
	Sighting sighting;

	run(common, COUNTER, 200);
	run(middle, COUNTER, 101);
	run("create b0\nbatch b0 pages=9000", COUNTER, 3);
	assert_int_equal(assert_chooses("create b0\nbatch b0 pages=9000").gap, 3);
	for (int i = 0; i < 30; i++)
		assert_int_equal(assert_chooses(middle).gap, 101);
	for (int i = 0; i < 5 && rare_choose(&program, &sighting) && sighting.gap != 3; i++)
		continue;
	assert_int_equal(sighting.gap, 3);
	rare_forget(RARE_COMPARISON, COUNTER);
	run(common, COUNTER, 5000);
	assert_int_equal(assert_chooses(common).gap, 5000);
}

TEST(a_distance_that_every_program_matches_is_not_rare)
{
	run(seldom, SELDOM, 0);
	for (int i = 0; i < 1000; i++)
		run(common, COUNTER, 63);
	assert_chooses(seldom);
}

TEST(many_rare_comparisons_leave_a_branch_its_share_of_the_time)
{
	Sighting sighting;
	int branches = 0;

	for (uint64_t number = 0; number < 100; number++)
		run(common, COUNTER + 1 + number, 0);
	parse(&program, seldom);
	rare_note(RARE_BRANCH, 0, (Sighting){0, 0});
	rare_finish(&program, rare_cost(&program));
	for (int i = 0; i < 1000; i++)
	{
		assert_true(rare_choose(&program, &sighting));
		branches += sighting.op == 0;
		rare_finish(&program, rare_cost(&program));
	}
	assert_in_range(branches, 400, 600);
	rare_forget(RARE_BRANCH, 0);
	for (uint64_t number = 0; number < 100; number++)
		rare_forget(RARE_COMPARISON, COUNTER + 1 + number);
}

TEST(a_program_that_only_looks_cheap_does_not_replace_one_that_is)
{
	run("create b0\nbatch b0 pages=9", SELDOM, 0);
	parse(&program, seldom);
	rare_note(RARE_COMPARISON, SELDOM, (Sighting){1, 0});
	rare_finish(&program, 100000);
	for (int i = 0; i < 6; i++)
		assert_chooses("create b0\nbatch b0 pages=9");
}

TEST(a_feature_keeps_the_recipe_of_the_last_new_program_that_reached_it)
{
	rare_set_recipe(7);
	run(seldom, SELDOM, 0);
	rare_set_recipe(8);
	run(seldom, SELDOM, 5);
	run(seldom, SELDOM, 0);
	assert_chooses(seldom);
	assert_int_equal(rare_recipe(), 7);
}

static uint64_t
first_block(void)
{
	for (size_t i = 0; i < program.nops; i++)
		if (op_has(program.ops[i].code, F_BLOCK))
			return program.ops[i].f[F_BLOCK];
	return 0;
}

TEST(programs_of_one_recipe_differ_but_stay_near_the_same_blocks)
{
	static Program first;
	Random random = {3};
	int same = 0, near = 0, near_by_chance = 0;

	for (uint64_t recipe = 1; recipe <= ROUNDS; recipe++)
	{
		uint64_t region;

		generate_from(&program, recipe, &random);
		program_copy(&first, &program);
		region = first_block() >> 16;
		generate_from(&program, recipe, &random);
		same += program_equal(&first, &program);
		near += first_block() >> 16 == region;
		generate_program(&program, &random);
		near_by_chance += first_block() >> 16 == region;
	}
	assert_true(same < ROUNDS / 100);
	assert_true(2 * near > 3 * near_by_chance);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_rare_feature_gets_the_mutants_until_it_has_caught_up,
								  forget_all),
		cmocka_unit_test_teardown(a_cheaper_program_replaces_a_large_one_and_a_larger_does_not,
								  forget_all),
		cmocka_unit_test_teardown(
			the_nearest_program_shares_the_time_with_the_one_that_is_cheapest_for_its_distance,
			forget_all),
		cmocka_unit_test_teardown(a_distance_that_every_program_matches_is_not_rare, forget_all),
		cmocka_unit_test_teardown(
			a_feature_keeps_the_recipe_of_the_last_new_program_that_reached_it, forget_all),
		cmocka_unit_test_teardown(many_rare_comparisons_leave_a_branch_its_share_of_the_time,
								  forget_all),
		cmocka_unit_test_teardown(a_program_that_only_looks_cheap_does_not_replace_one_that_is,
								  forget_all),
		cmocka_unit_test(programs_of_one_recipe_differ_but_stay_near_the_same_blocks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
