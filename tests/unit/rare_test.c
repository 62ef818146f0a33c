/* Which program the search mutates next, and what the directed mutations make of it. */
#include "search/rare.h"

#include "search/directed.h"
#include "search/generate.h"
#include "search/relate.h"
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
run(const char *text, uint64_t feature, uint32_t distance)
{
	parse(&program, text);
	rare_note(feature, 1, (Sighting){1, distance});
	rare_finish(&program);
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
		rare_forget(feature);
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
		rare_finish(&program);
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
	assert_int_equal(assert_chooses("create b0\nbatch b0 pages=9000").distance, 3);
	for (int i = 0; i < 30; i++)
		assert_int_equal(assert_chooses(middle).distance, 101);
	for (int i = 0; i < 5 && rare_choose(&program, &sighting) && sighting.distance != 3; i++)
		continue;
	assert_int_equal(sighting.distance, 3);
	rare_forget(COUNTER);
	run(common, COUNTER, 5000);
	assert_int_equal(assert_chooses(common).distance, 5000);
}

TEST(a_distance_that_every_program_matches_is_not_rare)
{
	run(seldom, SELDOM, 0);
	for (int i = 0; i < 1000; i++)
		run(common, COUNTER, 63);
	assert_chooses(seldom);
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

/* How many mutants of the text are the wanted one. */
static int
count_mutants(const char *text, Sighting sighting, const char *wanted_text)
{
	static Program wanted;
	Random random = {1};
	int count = 0;

	parse(&wanted, wanted_text);
	for (int round = 0; round < ROUNDS; round++)
	{
		parse(&program, text);
		count += directed_mutate(&program, sighting, &random) && program_equal(&program, &wanted);
	}
	return count;
}

TEST(a_distance_is_closed_by_a_count_or_by_repetition)
{
	assert_true(count_mutants("create b0 limit=1MB\nbatch b0 pages=700", (Sighting){1, 2},
							  "create b0 limit=2MB\nbatch b0 pages=1400") >= ROUNDS / 10);
	assert_true(count_mutants("create b0\nbatch b0 pages=7", (Sighting){1, 1234},
							  "create b0\nbatch b0 pages=1241") >= 20);
	assert_true(count_mutants("create b0\ncreate b1\nunion b0 b1", (Sighting){2, 333},
							  "create b0\ncreate b1\nunion b0 b1\nrepeat last=1 times=333") >= 10);
}

TEST(a_slice_keeps_both_operands_and_drops_the_rest)
{
	assert_true(count_mutants("create b2\nbatch b2 pages=30000\ncreate b0\ncreate b1\nadd b1\n"
							  "add b2\nunion b0 b1\niterate b0",
							  (Sighting){6, 0},
							  "create b0\ncreate b1\nadd b1\nunion b0 b1") >= ROUNDS / 5);
}

TEST(a_sweep_meets_every_page_again)
{
	assert_true(count_mutants("create b0\nbatch b0 block=9 pages=77", (Sighting){1, 0},
							  "create b0\nbatch b0 block=9 pages=77\n"
							  "batch b0 block=9 pages=77 offset=2") >= 5);
}

TEST(a_twin_gets_what_went_into_a_bitmap_and_is_combined_with_it)
{
	const char *text =
		"create b0 limit=1kB\nbatch b0 pages=77\ncreate b1\nadd b1 block=99\nunion b0 b1";
	char wanted[512];

	snprintf(wanted, sizeof wanted,
			 "%s\ncreate b2\nadd b2 block=99\nbatch b2 pages=77\nintersect b2 b0", text);
	assert_true(count_mutants(text, (Sighting){4, 0}, wanted) >= 10);
}

TEST(a_table_is_filled_so_that_the_operation_makes_it_grow)
{
	Random random = {4};
	int count = 0;

	for (int round = 0; round < ROUNDS; round++)
	{
		parse(&program, "create b0\nbatch b0 pages=10\nadd-page b0 block=999");
		count += directed_mutate(&program, (Sighting){2, 0}, &random) && program.nops == 4 &&
				 program.ops[2].code == OP_BATCH && program.ops[2].f[F_PAGES] == 230 - 10;
	}
	assert_true(count >= 20);
}

TEST(an_operation_is_interrupted_and_tried_again_if_the_target_keeps_state)
{
	const char *
		text = "create b0\nbatch b0 block=9",
	   *failed = "create b0\nfail nth=1\nbatch b0 block=9",
	   *retried =
		   "create b0\nfail nth=1\nbatch b0 block=9\nfree b0\ncommit\ncreate b0\nbatch b0 block=10";

	assert_true(count_mutants(text, (Sighting){1, 0}, failed) >= 5);
	assert_int_equal(count_mutants(text, (Sighting){1, 0}, retried), 0);
	style_target.keeps_state = true;
	assert_true(count_mutants(text, (Sighting){1, 0}, retried) >= 5);
	style_target.keeps_state = false;
}

TEST(a_magnified_program_passes_2_to_the_16_within_its_limit)
{
	assert_true(count_mutants("create b0 limit=64kB\nbatch b0 pages=1500", (Sighting){1, 0},
							  "create b0 limit=4416kB\nbatch b0 pages=103500") >= 1);
}

TEST(a_small_program_is_magnified_to_thousands_of_pages_and_stays_over_its_limit)
{
	Random random = {1};
	int count = 0;

	for (int round = 0; round < ROUNDS; round++)
	{
		parse(&program, "create b0 limit=2kB\nbatch b0 pages=48");
		count += directed_mutate(&program, (Sighting){1, 0}, &random) && program.nops == 2 &&
				 program.ops[1].f[F_PAGES] > 1024 && program.ops[1].f[F_PAGES] < 32768 &&
				 program.ops[0].f[F_LIMIT] * 48 == program.ops[1].f[F_PAGES] * 2048;
	}
	assert_in_range(count, 5, ROUNDS / 20);
}

TEST(a_set_is_varied_to_the_first_pages_of_its_chunks_with_every_offset)
{
	Random random = {1};
	int count = 0;

	for (int round = 0; round < ROUNDS; round++)
	{
		const Op *op = &program.ops[1];

		parse(&program, "create b0\nbatch b0 block=300 pages=40");
		relate_vary_set(&program.ops[1], &random);
		count += op->f[F_BLOCK] == 256 && op->f[F_STRIDE] == 256 && op->f[F_TUPLES] > 256;
	}
	assert_true(count >= ROUNDS / 40);
}

TEST(directed_mutants_are_legal_wherever_the_sighting_is)
{
	Random random = {2};

	for (int round = 0; round < ROUNDS; round++)
	{
		generate_program(&program, &random);
		for (int generation = 0; generation < 3 && program.nops > 0; generation++)
		{
			Sighting sighting = {(uint32_t) random_below(&random, program.nops + 2),
								 (uint32_t) random_magnitude(&random, 1 << 18) * (round % 2)};

			directed_mutate(&program, sighting, &random);
			assert_legal(&program);
		}
	}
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
		cmocka_unit_test(programs_of_one_recipe_differ_but_stay_near_the_same_blocks),
		cmocka_unit_test(a_table_is_filled_so_that_the_operation_makes_it_grow),
		cmocka_unit_test(a_distance_is_closed_by_a_count_or_by_repetition),
		cmocka_unit_test(a_slice_keeps_both_operands_and_drops_the_rest),
		cmocka_unit_test(a_twin_gets_what_went_into_a_bitmap_and_is_combined_with_it),
		cmocka_unit_test(a_sweep_meets_every_page_again),
		cmocka_unit_test(an_operation_is_interrupted_and_tried_again_if_the_target_keeps_state),
		cmocka_unit_test(a_magnified_program_passes_2_to_the_16_within_its_limit),
		cmocka_unit_test(
			a_small_program_is_magnified_to_thousands_of_pages_and_stays_over_its_limit),
		cmocka_unit_test(a_set_is_varied_to_the_first_pages_of_its_chunks_with_every_offset),
		cmocka_unit_test(directed_mutants_are_legal_wherever_the_sighting_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
