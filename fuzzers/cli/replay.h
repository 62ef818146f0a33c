/* Replays a set of inputs under one sanitizer. */
#ifndef CLI_REPLAY_H
#define CLI_REPLAY_H

#include "cli/findings.h"

typedef struct Replay
{
	Findings *findings;
	double started;
	double deadline;   /* 0 for none; inputs that do not fit are not counted as run */
	bool stop_early;   /* at the first failure */
	bool drop_failing; /* leave in the array only those that ran and passed, for an engine */
	bool trace;
	GString *junit; /* <testsuite> elements, or NULL */
	guint64 runs, failures;
	double nearness[3];
} Replay;

/* Each returns how many of the inputs it got through. */
guint replay_inputs(Replay *replay, const Sanitizer *sanitizer, GPtrArray *inputs);

/* Runs each input once for each of its allocations, failing that one. */
guint replay_sweep(Replay *replay, const Sanitizer *sanitizer, GPtrArray *inputs);

/* Adds a suite with a failure for each finding, or one passing case. */
void junit_add_findings(GString *suites, const Findings *findings);
void write_junit(const char *path, const GString *suites);

#endif
