/* The search for a loop that grows faster than the program, on made-up laws of its count. */
#include "search/growth.h"

#include "search/climb.h"
#include "search/rare.h"
#include "tests/unit/programs.h"

#define ROUNDS 3000

static const char plain[] = "create b0\nbatch b0 pages=900",
				  seldom[] = "create b0 limit=64kB\nbatch b0 pages=300 order=descending";
static Program program;

static int
reset(void **state)
{
	(void) state;
	growth_reset();
	return 0;
}

typedef uint64_t (*Law)(uint64_t pages);

/* The law holds for descending pages, whose loop is at first lost in the other work. */
static double
search(Law law, uint64_t costs[2])
{
	double most = 0;

	for (int round = 0; round < ROUNDS; round++)
	{
		bool is_doubled = growth_next(&program);
		const Op *batch = &program.ops[1];
		Hits hits = {.op = 1};
		double share;

		if (!is_doubled)
			parse(&program, round % 100 == 99 ? seldom : plain);
		hits.count = (uint32_t) (batch->f[F_ORDER] ? law(batch->f[F_PAGES]) : batch->f[F_PAGES]);
		share = 0.01 + (double) hits.count / (double) batch->f[F_PAGES] / 2000;
		most = share > most ? share : most;
		costs[is_doubled] += rare_cost(&program);
		growth_note(&program, rare_cost(&program), share, &hits, 1);
	}
	return most;
}

static uint64_t
quadratic(uint64_t pages)
{
	return pages * pages / 64;
}

static uint64_t
quadratic_over_limit(uint64_t pages)
{
	return program.ops[0].f[F_LIMIT] == MIN_WORK_MEM ? quadratic(pages) : pages;
}

static uint64_t
sorting(uint64_t pages)
{
	return pages * (uint64_t) (64 - __builtin_clzll(pages));
}

TEST(a_quadratic_loop_is_doubled_until_the_climb_takes_over)
{
	double share = search(quadratic, (uint64_t[2]){0});

	assert_true(share >= CLIMB_SUSPECT_SHARE && share < 2 * CLIMB_SUSPECT_SHARE);
}

TEST(a_loop_that_needs_the_limit_to_stay_is_found_too)
{
	assert_true(search(quadratic_over_limit, (uint64_t[2]){0}) >= CLIMB_SUSPECT_SHARE);
}

TEST(n_log_n_is_tried_once_and_left)
{
	uint64_t costs[2] = {0};

	assert_true(search(sorting, costs) < 0.02);
	assert_in_range(costs[true], 1, costs[false] / 100);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(a_quadratic_loop_is_doubled_until_the_climb_takes_over, reset),
		cmocka_unit_test_setup(a_loop_that_needs_the_limit_to_stay_is_found_too, reset),
		cmocka_unit_test_setup(n_log_n_is_tried_once_and_left, reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
