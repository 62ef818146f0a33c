/* Replays a set of inputs under one sanitizer. */
#ifndef CLI_REPLAY_H
#define CLI_REPLAY_H

#include "cli/findings.h"

typedef struct Replay
{
	Findings *findings;
	double started;
	double deadline; /* 0 for none; inputs that do not fit are not counted as run */
	bool stop_early; /* at the first failure */
	bool trace;
	GString *junit; /* <testsuite> elements, or NULL */
	guint64 runs, failures;
	double nearness[3];
} Replay;

/* Each returns how many of the inputs it got through. */
guint replay_inputs(Replay *replay, const Sanitizer *sanitizer, const GPtrArray *inputs);

/* Runs each input once for each of its allocations, failing that one. */
guint replay_sweep(Replay *replay, const Sanitizer *sanitizer, const GPtrArray *inputs);

void write_junit(const char *path, const GString *suites);

#endif
