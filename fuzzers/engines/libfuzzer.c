/* libFuzzer's entry points. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "driver/backend.h"
#include "engines/aim.h"
#include "engines/engine.h"
#include "engines/record.h"
#include "search/climb.h"
#include "search/rare.h"
#include "search/sketch.h"
#include "search/strategy.h"

/* So many programs run between two looks at the folder of handed inputs. */
#define PROGRAMS_PER_LOOK 20

/* However many are waiting, one input in so many is our own: only this build sees work and races.
 */
#define OWN_INPUT_ODDS 4

/* The cost that handed inputs may have on average, which is about that of a new program. */
#define HANDED_COST 2000

/* In a usual program, the driver's budget counts half of the cost, and these blocks the rest. */
#define BLOCKS_PER_COST 64

/* A bitmap of this size misses the processor's caches, and takes twice as long for each page. */
#define UNCACHED_PAGES 65536

/* A handed input of this name may pass the work bound, and waits for no credit. */
#define URGENT_NAME "urgent"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
								 size_t other_size, uint8_t *out, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

static Strategy strategy;
static bool is_climbing;
static uint64_t turn_cost; /* of the programs since the last engine_take_turn() */
static const char *handed; /* the folder from the fast build to ASan's, or NULL */

int
LLVMFuzzerInitialize(int *argc, char ***argv) /* NOLINT(readability-non-const-parameter) */
{
	(void) argc;
	(void) argv;
	strategy = strategy_from_environment();
	handed = getenv(ENV_HANDED);
	engine_start();
	/* A probe takes as long as ten small programs.  The ASan build probes all that it is handed. */
	driver_options.samples_probes = getenv(ENV_STRATEGY) && !driver_options.counted_work;
	aim_start(getenv(ENV_AIM));
	strategy_take_hints(&driver_options.progress->hints);
	engine_take_turn(0);
	return 0;
}

/* Only the ASan build's count of work can be a finding.  False if this is that build. */
static bool
hand_over_at_once(const uint8_t *data, size_t size)
{
	char path[PATH_MAX];
	FILE *file;

	if (!handed || driver_options.counted_work)
		return false;
	snprintf(path, sizeof path, "%s/" URGENT_NAME, handed);
	if (!(file = fopen(path, "we")))
		return false;
	fwrite(data, 1, size, file);
	fclose(file);
	/* The next doubling would take seconds, and decide nothing here. */
	climb_rest();
	return true;
}

/* The search prefers cheap programs, so it would fill up with those of which the guess is too low.
 */
static uint64_t
cost_of_run(const Program *program)
{
	uint64_t cost =
		MAX(rare_cost(program), RARE_RUN_COST + backend.spent + shim.work / BLOCKS_PER_COST);

	return cost + cost * MIN(sketch_most_pages(program), UNCACHED_PAGES) / UNCACHED_PAGES;
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const Program *program = engine_run(data, size);
	uint64_t cost = cost_of_run(program);
	double share = driver_stats.run.work;

	aim_finish(program, cost);
	strategy_note_cost(cost);
	turn_cost += is_climbing ? 0 : cost;
	/* Such a program takes too long to run again for each of its allocations. */
	if (share > CLIMB_SUSPECT_SHARE)
		driver_options.progress->hints.count = 0;
	if (climb_note(program, cost, share, (size_t) driver_stats.work_op,
				   (uint64_t) driver_stats.work_bitmap) &&
		share > CLIMB_SUSPECT_SHARE)
		hand_over_at_once(data, size);
	return 0;
}

/* A giant takes seconds here, and the fast build keeps many, so they wait until there is credit. */
static bool
pay_for(const uint8_t *data, size_t size, uint64_t *credit)
{
	static Program program;
	uint64_t cost;

	bytes_decode(&program, data, size);
	if ((cost = rare_cost(&program)) > *credit)
		return false;
	*credit -= cost;
	return true;
}

/* Reads and removes a handed input.  Returns 0 if it is absent or has to wait for `credit`. */
static size_t
take_file(const char *name, uint8_t *out, size_t capacity, uint64_t *credit)
{
	static uint8_t bytes[MUTATOR_MAX_BYTES];
	char path[PATH_MAX];
	ssize_t size;
	int file;

	snprintf(path, sizeof path, "%s/%s", handed, name);
	if ((file = open(path, O_RDONLY | O_CLOEXEC)) < 0)
		return 0;
	size = read(file, bytes, MIN(capacity, sizeof bytes));
	close(file);
	/* An empty one is still being written. */
	if (size <= 0 || (credit && !pay_for(bytes, (size_t) size, credit)))
		return 0;
	unlink(path);
	memcpy(out, bytes, (size_t) size);
	return (size_t) size;
}

/* The next input that the fast build has kept, in the order of their names; 0 if there is none. */
static size_t
take_handed(uint8_t *out, size_t capacity)
{
	static struct dirent **entries;
	static int count, calls;
	static uint64_t credit;
	size_t size;

	if (!handed || !driver_options.counted_work)
		return 0;
	size = take_file(URGENT_NAME, out, capacity, NULL);
	credit += HANDED_COST;
	if (count <= 0 && calls++ % PROGRAMS_PER_LOOK == 0)
	{
		free(entries);
		entries = NULL;
		count = scandir(handed, &entries, NULL, alphasort);
	}
	while (count > 0 && size == 0)
	{
		size = take_file(entries[--count]->d_name, out, capacity, &credit);
		free(entries[count]);
	}
	return size;
}

static size_t
take_climber(uint8_t *out, size_t capacity, unsigned seed)
{
	static Program program;
	Random random = {mix64(seed)};

	capacity = MIN(capacity, MUTATOR_MAX_BYTES);
	if (strategy != STRATEGY_FULL)
		return 0;
	if (climb_leap(&program))
	{
		uint8_t bytes[MUTATOR_MAX_BYTES];

		if (hand_over_at_once(bytes, bytes_encode(&program, bytes, capacity)))
			return 0;
	}
	else if (!climb_next(&program, &random))
		return 0;
	return bytes_encode(&program, out, capacity);
}

static size_t
next_input(const uint8_t *data, size_t size, const uint8_t *other, size_t other_size, uint8_t *out,
		   size_t capacity, unsigned seed)
{
	/* A hint is about the last program, so it goes first. */
	bool has_hint = driver_options.progress->hints.count > 0;
	size_t taken = has_hint ? 0 : take_climber(out, capacity, seed);

	/* Climbing has a budget of its own, and takes no part of a turn. */
	is_climbing = taken > 0;
	if (!is_climbing)
	{
		engine_take_turn(turn_cost);
		turn_cost = 0;
	}
	if (taken == 0 && !has_hint && seed % OWN_INPUT_ODDS != 0)
		taken = take_handed(out, capacity);
	if (taken == 0)
		return strategy_next(strategy, seed, data, size, other, other_size, out, capacity);
	strategy_note_last(out, taken);
	return taken;
}

size_t
LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
	if (strategy == STRATEGY_BYTES)
		return LLVMFuzzerMutate(data, size, capacity);
	return next_input(data, size, NULL, 0, data, capacity, seed);
}

size_t
LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other, size_t other_size,
						  uint8_t *out, size_t capacity, unsigned seed)
{
	/* Returning 0 makes libFuzzer choose another mutation. */
	if (strategy == STRATEGY_BYTES)
		return 0;
	return next_input(data, size, other, other_size, out, capacity, seed);
}
