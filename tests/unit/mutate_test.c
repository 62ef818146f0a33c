/* What the generator and the mutator must be able to reach, and must never produce. */
#include "search/mutate.h"

#include <stdlib.h>

#include "program/bytes.h"
#include "search/generate.h"
#include "search/strategy.h"
#include "search/style.h"
#include "search/threshold.h"
#include "tests/unit/programs.h"

#define ROUNDS 6000

static Program program, other, before;

typedef struct Reach
{
	bool ops[OP_COUNT], changed[F_COUNT], words[F_COUNT][8];
	uint64_t highest[F_COUNT];
	bool all_bitmaps_live, zero_limit, last_block;
} Reach;

/* A cautious count: whatever might end bitmaps is taken to end them all. */
static uint32_t
live_after(uint32_t live, const Op *op)
{
	if (op->code == OP_CREATE)
		return live | 1U << op->f[F_BITMAP];
	if (op->code == OP_FREE)
		return live & ~(1U << op->f[F_BITMAP]);
	return op->code == OP_RESET || op->code == OP_ERROR || op->code == OP_BAD_OFFSET ? 0 : live;
}

static void
note_reach(Reach *reach)
{
	uint32_t live = 0;

	for (const Op *op = program.ops; op < program.ops + program.nops; op++)
	{
		reach->ops[op->code] = true;
		live = live_after(live, op);
		reach->all_bitmaps_live |= live == UINT32_MAX;
		reach->zero_limit |= op->f[F_LIMIT] == 0;
		reach->last_block |= op->f[F_BLOCK] == LAST_BLOCK;
		FOR_EACH_FIELD(field, op->code)
		{
			uint64_t value = op->f[*field];

			reach->changed[*field] |= value != field_table[*field].default_value;
			if (value > reach->highest[*field])
				reach->highest[*field] = value;
			if (field_table[*field].words)
				reach->words[*field][value] = true;
		}
	}
}

TEST(generated_programs_are_legal_and_reach_everything)
{
	Random random = {1};
	Reach reach = {0};

	style_target.optional_ops = OPTIONAL_OPS;
	for (int round = 0; round < 3 * ROUNDS; round++)
	{
		generate_program(&program, &random);
		assert_true(program.nops > 0);
		assert_legal(&program);
		note_reach(&reach);
	}
	for (int code = 0; code < OP_COUNT; code++)
		if (!reach.ops[code])
			fail_msg("no program has %s", op_table[code].name);
	for (int field = F_NONE + 1; field < F_COUNT; field++)
	{
		const FieldInfo *info = &field_table[field];

		if (!reach.changed[field])
			fail_msg("%s never leaves its default", info->name);
		for (uint64_t value = 0; info->words && value <= info->max; value++)
			if (!reach.words[field][value])
				fail_msg("no program has %s=%s", info->name, info->words[value]);
	}
	assert_true(reach.all_bitmaps_live);
	assert_true(reach.zero_limit);
	assert_true(reach.last_block);
	assert_true(reach.highest[F_LIMIT] > UINT32_MAX);
	assert_true(reach.highest[F_PAGES] >= 17000);
}

TEST(once_settled_some_programs_pass_16_bits_of_rounds_and_17_of_pages)
{
	Random random = {8};
	Reach reach = {0};

	style_target.settled = style_target.keeps_state = true;
	for (int round = 0; round < 20000; round++)
	{
		generate_program(&program, &random);
		assert_legal(&program);
		note_reach(&reach);
	}
	style_target.settled = style_target.keeps_state = false;
	assert_true(reach.highest[F_TIMES] >= UINT16_MAX);
	assert_true(reach.highest[F_PAGES] >= 1 << 17);
}

TEST(a_repeat_keeps_its_stretch_when_operations_come_and_go)
{
	Op op = op_make(OP_IS_EMPTY);

	parse(&program, "create b1\ncreate b0\nadd b0\nfree b0\nrepeat last=3 times=9");
	program_insert(&program, 1, &op);
	program_insert(&program, 3, &op);
	assert_int_equal(program_stretch(&program, 6), 2);
	program_remove(&program, 1, 2);
	assert_int_equal(program_stretch(&program, 4), 1);
}

TEST(no_program_is_spent_on_functions_that_the_target_lacks)
{
	Random random = {6};

	style_target.optional_ops = 0;
	for (int round = 0; round < ROUNDS; round++)
	{
		generate_program(&program, &random);
		for (size_t i = 0; i < program.nops; i++)
			assert_false(OPTIONAL_OPS >> program.ops[i].code & 1);
	}
	style_target.optional_ops = OPTIONAL_OPS;
}

TEST(sizes_and_blocks_land_on_and_beside_a_threshold)
{
	Random random = {7};
	bool pages[3] = {false}, blocks[3] = {false};

	thresholds_set(" 23456 ");
	for (int round = 0; round < ROUNDS; round++)
	{
		generate_program(&program, &random);
		thresholds_apply(&program, &random);
		assert_legal(&program);
		for (const Op *op = program.ops; op < program.ops + program.nops; op++)
			for (uint64_t i = 0; i < 3; i++)
			{
				pages[i] |= op->f[F_PAGES] == 23455 + i;
				blocks[i] |= op->f[F_BLOCK] == 23455 + i;
			}
	}
	thresholds_set(NULL);
	for (int i = 0; i < 3; i++)
		assert_true(pages[i] && blocks[i]);
}

TEST(mutants_are_legal_and_nearly_always_new)
{
	Random random = {2};
	int unchanged = 0;

	program.nops = 0;
	for (int round = 0; round < ROUNDS; round++)
	{
		program_copy(&before, &program);
		generate_program(&other, &random);
		mutate_program(&program, round % 2 ? &other : NULL, &random);
		assert_legal(&program);
		unchanged += program_equal(&program, &before);
	}
	assert_in_range(unchanged, 0, ROUNDS / 10);
}

static bool
has_block(uint64_t block)
{
	for (size_t i = 0; i < program.nops; i++)
		if (program.ops[i].f[F_BLOCK] == block)
			return true;
	return false;
}

TEST(crossover_takes_from_both_parents)
{
	Random random = {3};
	int both = 0;

	parse(&other, "create b1\nadd b1 block=7654321\niterate b1");
	for (int round = 0; round < 200; round++)
	{
		parse(&program, "create b0\nadd b0 block=1234567\niterate b0");
		mutate_program(&program, &other, &random);
		both += has_block(1234567) && has_block(7654321);
	}
	assert_true(both >= 10);
}

TEST(a_full_program_does_not_overflow)
{
	Random random = {4};
	Op op = op_make(OP_IS_EMPTY);

	for (before.nops = 0; program_insert(&before, before.nops, &op);)
		continue;
	for (int round = 0; round < 40; round++)
	{
		program_copy(&program, &before);
		mutate_program(&program, &before, &random);
		assert_legal(&program);
	}
}

TEST(mutating_bytes_depends_only_on_its_arguments_and_stays_in_the_buffer)
{
	Random random = {5};
	uint8_t noise[64];

	for (uint64_t seed = 0; seed < 1000; seed++)
	{
		size_t capacity = sizeof noise + seed, size;
		uint8_t *apart = malloc(capacity), *in_place = malloc(capacity);

		for (size_t i = 0; i < sizeof noise; i++)
			noise[i] = in_place[i] = (uint8_t) random_next(&random);
		size = strategy_next(STRATEGY_FULL, seed, noise, sizeof noise, NULL, 0, apart, capacity);
		assert_in_range(size, 1, capacity);
		assert_true(bytes_have_header(apart, size));
		assert_int_equal(
			strategy_next(STRATEGY_FULL, seed, in_place, sizeof noise, NULL, 0, in_place, capacity),
			size);
		assert_memory_equal(apart, in_place, size);
		free(apart);
		free(in_place);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(generated_programs_are_legal_and_reach_everything),
		cmocka_unit_test(once_settled_some_programs_pass_16_bits_of_rounds_and_17_of_pages),
		cmocka_unit_test(a_repeat_keeps_its_stretch_when_operations_come_and_go),
		cmocka_unit_test(no_program_is_spent_on_functions_that_the_target_lacks),
		cmocka_unit_test(sizes_and_blocks_land_on_and_beside_a_threshold),
		cmocka_unit_test(mutants_are_legal_and_nearly_always_new),
		cmocka_unit_test(crossover_takes_from_both_parents),
		cmocka_unit_test(a_full_program_does_not_overflow),
		cmocka_unit_test(mutating_bytes_depends_only_on_its_arguments_and_stays_in_the_buffer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
