/* The magnifying of programs until a branch is taken 2^16 times, on made-up laws of its count. */
#include "search/hits.h"

#include "search/rare.h"
#include "tests/unit/programs.h"

#define ROUNDS 4000

static const char plain[] = "create b0\nbatch b0 pages=200",
				  crowded[] =
					  "create b0 limit=64kB\nbatch b0 pages=100 tuples=5\ncreate b1\nadd b1";
static Program program;

static int
reset(void **state)
{
	(void) state;
	hits_reset();
	return 0;
}

typedef uint64_t (*Law)(const Op *batch);

/* Runs the two programs by turns with those that it makes.  Returns the highest count. */
static uint64_t
search(Law law, int rounds, uint64_t costs[2])
{
	uint64_t most = 0;

	for (int round = 0; round < rounds; round++)
	{
		bool is_magnified = hits_next(&program);
		Hits hits = {.op = 1};

		if (!is_magnified)
			parse(&program, round % 10 ? plain : crowded);
		hits.count = (uint32_t) law(&program.ops[1]);
		most = hits.count > most ? hits.count : most;
		costs[is_magnified] += rare_cost(&program);
		hits_note(&program, rare_cost(&program), &hits, 1);
	}
	return most;
}

static uint64_t
crowded_pages(const Op *batch)
{
	return batch->f[F_TUPLES] >= 5 ? batch->f[F_PAGES] : 0;
}

static uint64_t
fixed_and_pages(const Op *batch)
{
	return 40 + batch->f[F_PAGES] / 2;
}

static uint64_t
fixed(const Op *batch)
{
	(void) batch;
	return 256;
}

static void
wait_for_next(void)
{
	for (int round = 0; round < ROUNDS && !hits_next(&program); round++)
	{
		parse(&program, plain);
		hits_note(&program, rare_cost(&program), &(Hits){0}, 1);
	}
}

TEST(a_branch_that_only_some_pages_take_is_magnified_with_those_and_their_limit)
{
	assert_int_equal(search(crowded_pages, 100, (uint64_t[2]){0}), 100);
	wait_for_next();
	assert_program_is(&program, "create b0 limit=550kB\nbatch b0 pages=2200 tuples=5");
	hits_note(&program, rare_cost(&program), &(Hits){0}, 1);
	wait_for_next();
	assert_program_is(&program, "create b0 limit=17425kB\nbatch b0 pages=69700 tuples=5");
}

TEST(a_count_that_is_partly_fixed_arrives_in_steps)
{
	assert_in_range(search(fixed_and_pages, ROUNDS, (uint64_t[2]){0}), 1 << 16, 1 << 18);
}

TEST(a_count_that_never_rises_takes_little_of_the_time)
{
	uint64_t costs[2] = {0};

	assert_int_equal(search(fixed, 10 * ROUNDS, costs), 256);
	assert_in_range(costs[true], 1, costs[false] / 5);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(
			a_branch_that_only_some_pages_take_is_magnified_with_those_and_their_limit, reset),
		cmocka_unit_test_setup(a_count_that_is_partly_fixed_arrives_in_steps, reset),
		cmocka_unit_test_setup(a_count_that_never_rises_takes_little_of_the_time, reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
