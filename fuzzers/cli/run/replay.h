/* Replays a set of inputs under one sanitizer. */
#ifndef CLI_RUN_REPLAY_H
#define CLI_RUN_REPLAY_H

#include "cli/run/runner.h"

typedef struct Run
{
	const Sanitizer *sanitizer;
	const char *path;
	const Program *program;
	bool swept;                /* then the program is not quite the file's */
	guint64 failed_allocation; /* from 1; 0 if none fails */
	const Outcome *outcome;
	double seconds;
} Run;

typedef struct Replay
{
	const Target *target;
	void (*on_run)(const Run *run, void *argument);
	void *argument;
	double deadline;      /* for input_is_late(); late inputs are not counted as run */
	guint64 sweep_budget; /* the summed cost of the runs of a sweep; 0 for no limit */
	bool stop_early;      /* at the first failure */
	bool drop_failing;    /* leave in the array only those that ran and passed, for an engine */
	bool unions_judged;   /* another build has held these inputs' unions to the base */
	bool trace;
	GHashTable *edges; /* if not NULL, replay_in_parallel() adds each passing Input's edges */

	/* The results, summed over all calls. */
	guint64 runs, failures;
	RunStats nearest; /* to each bound */
} Replay;

/* Whether the deadline, unless it is 0, has passed.  No input of the shipped corpus is late. */
bool input_is_late(const Input *input, double deadline);

/* Each returns how many of the inputs it got through. */
guint replay_inputs(Replay *replay, const Sanitizer *sanitizer, GPtrArray *inputs);

/* The same on `jobs` cores.  on_run() hears only of the inputs that fail. */
guint replay_in_parallel(Replay *replay, const Sanitizer *sanitizer, GPtrArray *inputs, int jobs);

/* Runs each input once for each of its allocations, failing that one. */
guint replay_sweep(Replay *replay, const Sanitizer *sanitizer, GPtrArray *inputs);

#endif
