/* What the directed mutations make of a program. */
#include "search/directed.h"

#include "program/expand.h"
#include "search/generate.h"
#include "search/relate.h"
#include "tests/unit/programs.h"

#define ROUNDS 3000

static Program program;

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

TEST(a_probe_asks_for_a_page_that_came_by_a_union)
{
	const char *text = "create b0\ncreate b1\nadd b1 block=99\nunion b0 b1";
	char wanted[512];

	snprintf(wanted, sizeof wanted, "%s\ncreate b2\nadd b2 block=99\nintersect b2 b0\nfree b2",
			 text);
	assert_true(count_mutants(text, (Sighting){3, 0}, wanted) >= 10);
}

TEST(a_giant_is_often_only_added_to_and_becomes_the_operand_of_a_union)
{
	Random random = {1};
	int count = 0;

	for (int round = 0; round < ROUNDS; round++)
	{
		parse(&program, "create b0 limit=16MB\nbatch b0 pages=65536");
		count += directed_mutate(&program, (Sighting){1, 0}, &random) && program.nops > 3 &&
				 program.ops[1].f[F_PAGES] == 65536 && program.ops[3].code == OP_UNION &&
				 program.ops[3].f[F_OTHER] == 0;
	}
	assert_true(count >= ROUNDS / 4);
}

/* Whether the bitmap gets that page as lossy, or else as exact. */
static bool
adds_page(uint64_t bitmap, uint64_t block, bool lossy)
{
	for (const Op *op = program.ops; op < program.ops + program.nops; op++)
		for (uint64_t i = 0; op->code == (lossy ? OP_ADD_PAGE : OP_BATCH) && i < op->f[F_PAGES];
			 i++)
			if (op->f[F_BITMAP] == bitmap && expand_block(op, i) == block)
				return true;
	return false;
}

TEST(operands_are_given_the_first_page_of_a_chunk_in_each_pair_of_states)
{
	Random random = {1};
	int counts[3][3] = {0};

	for (int round = 0; round < 3 * ROUNDS; round++)
	{
		int states[2];

		parse(&program, "create b0\ncreate b1\nadd b0 block=5130\nintersect b0 b1");
		directed_mutate(&program, (Sighting){3, 0}, &random);
		for (uint64_t bitmap = 0; bitmap < 2; bitmap++)
			states[bitmap] = adds_page(bitmap, 5376, true) ? 2 : adds_page(bitmap, 5376, false);
		counts[states[0]][states[1]]++;
	}
	for (int pair = 0; pair < 9; pair++)
		assert_true(counts[pair / 3][pair % 3] >= 5);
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
								 (int32_t) random_magnitude(&random, 1 << 18) * (round % 2)};

			directed_mutate(&program, sighting, &random);
			assert_legal(&program);
		}
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_distance_is_closed_by_a_count_or_by_repetition),
		cmocka_unit_test(a_slice_keeps_both_operands_and_drops_the_rest),
		cmocka_unit_test(a_sweep_meets_every_page_again),
		cmocka_unit_test(a_twin_gets_what_went_into_a_bitmap_and_is_combined_with_it),
		cmocka_unit_test(a_probe_asks_for_a_page_that_came_by_a_union),
		cmocka_unit_test(a_giant_is_often_only_added_to_and_becomes_the_operand_of_a_union),
		cmocka_unit_test(operands_are_given_the_first_page_of_a_chunk_in_each_pair_of_states),
		cmocka_unit_test(a_table_is_filled_so_that_the_operation_makes_it_grow),
		cmocka_unit_test(an_operation_is_interrupted_and_tried_again_if_the_target_keeps_state),
		cmocka_unit_test(a_magnified_program_passes_2_to_the_16_within_its_limit),
		cmocka_unit_test(
			a_small_program_is_magnified_to_thousands_of_pages_and_stays_over_its_limit),
		cmocka_unit_test(a_set_is_varied_to_the_first_pages_of_its_chunks_with_every_offset),
		cmocka_unit_test(directed_mutants_are_legal_wherever_the_sighting_is),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
