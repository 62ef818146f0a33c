/*
 * AFL++'s entry point: persistent mode, with the input in shared memory.
 *
 * The target is the same object that libFuzzer runs, so that both count the same work and a finding
 * of either replays alike.  Its counters are copied into AFL++'s map after each input.
 */
#include <string.h>
#include <unistd.h>

#include "driver/driver.h"
#include "engines/engine.h"

#define INPUTS_PER_PROCESS 100000

/* afl-clang-fast defines the real macros; these let other tools read the file. */
#ifndef __AFL_FUZZ_INIT
/* NOLINTBEGIN(bugprone-reserved-identifier) */
#define __AFL_FUZZ_INIT() extern int afl_is_absent
#define __AFL_INIT() (void) 0
#define __AFL_LOOP(count) afl_is_absent
#define __AFL_FUZZ_TESTCASE_BUF NULL
#define __AFL_FUZZ_TESTCASE_LEN 0
/* NOLINTEND(bugprone-reserved-identifier) */
#endif

__AFL_FUZZ_INIT();

extern uint8_t *
	afl_map __asm__("\001__afl_area_ptr"); /* \001 stops the AFL++ pass from renaming it */
extern uint32_t afl_map_used __asm__("\001__afl_final_loc");

/* The compiler's own few counters, for this file, come first. */
#define OUR_START 256
#define MAP_SIZE 65536

/* The map's size must be known before the runtime's constructors tell afl-fuzz. */
static void
claim_map(void)
{
	afl_map_used = MAP_SIZE;
}

int
main(void)
{
	size_t nedges;
	const uint8_t *edges = driver_edges(&nedges);

	if (nedges > MAP_SIZE - OUR_START - FEEDBACK_SIZE)
		nedges = MAP_SIZE - OUR_START - FEEDBACK_SIZE;
	engine_start();
	claim_map();
	__AFL_INIT();
	while (__AFL_LOOP(INPUTS_PER_PROCESS))
	{
		driver_clear_coverage();
		/* afl-fuzz keeps a crash only if it left some trace in the map. */
		afl_map[OUR_START - 1] = 1;
		engine_run(__AFL_FUZZ_TESTCASE_BUF, __AFL_FUZZ_TESTCASE_LEN);
		memset(afl_map, 0, OUR_START);
		memcpy(afl_map + OUR_START, driver_feedback, FEEDBACK_SIZE);
		memcpy(afl_map + OUR_START + FEEDBACK_SIZE, edges, nedges);
	}
	return 0;
}
