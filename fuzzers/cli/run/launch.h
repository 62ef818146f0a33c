/* Starts the processes of an engine. */
#ifndef CLI_RUN_LAUNCH_H
#define CLI_RUN_LAUNCH_H

#include "cli/run/harness.h"
#include "cli/run/referee.h"

typedef enum Engine
{
	ENGINE_LIBFUZZER,
	ENGINE_AFL
} Engine;

extern const char *const engine_names[2];

/* One libFuzzer job runs programs of this cost under ASan, then in the fast build, and so on. */
#define ASAN_TURN 100000
#define FAST_TURN 1400000

typedef struct FuzzerPlan
{
	const Target *target;
	Engine engine;
	const char *strategy; /* or NULL */
	int jobs;
	guint32 seed;
	const GPtrArray *seeds;      /* Inputs, or NULL */
	const GPtrArray *fast_seeds; /* for the fast build alone, in place of those; or NULL */
	const char *log_dir;         /* or NULL */
} FuzzerPlan;

/* An engine at work, in one or more processes.  Only engine.c and launch.c look inside. */
typedef struct Fuzzer
{
	FuzzerPlan plan;
	char *dir, *corpus, *binary, *mutator;
	Harness **jobs;
	int processes; /* the length of `jobs`: 2 where one job takes turns between two builds */
	int turn;      /* which of those two runs */

	/* The fast build, or NULL; its seeds; what it has kept and ASan has not yet run; its ENV_AIM.
	 */
	char *fast_binary, *fast_seeds, *handed, *aim;
	guint starts;
	guint64 programs_before; /* of processes that are gone */
	GHashTable *taken;
	char *crash_log;
	bool stopped;
	Referee *referee;
} Fuzzer;

/* Every second process runs the fast build, if there is one. */
bool job_is_fast(const Fuzzer *fuzzer, int job);
char *job_path(const Fuzzer *fuzzer, int job, const char *name);
void launch_job(Fuzzer *fuzzer, int job);

/* Returns a folder with inputs that together reach all that any does. */
char *fuzzer_merge(const Target *target, const GPtrArray *inputs);

#endif
