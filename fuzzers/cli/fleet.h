/* The processes of one fuzzing engine, behind one interface. */
#ifndef CLI_FLEET_H
#define CLI_FLEET_H

#include "cli/runner.h"

typedef enum Engine
{
	ENGINE_LIBFUZZER,
	ENGINE_AFL
} Engine;

extern const char *const engine_names[2];

typedef struct FleetPlan
{
	const Target *target;
	Engine engine;
	const char *strategy; /* or NULL */
	int jobs;
	guint32 seed;
	const GPtrArray *seeds; /* Inputs, or NULL */
	const char *log_dir;    /* or NULL */
} FleetPlan;

typedef struct Fleet Fleet;

/* Builds what the engine needs, and the replay binary beside it. */
void fleet_build(const Target *target, Engine engine);
Fleet *fleet_start(const FleetPlan *plan);

/*
 * The path of an input that crashed since the last call, or NULL.  Restarts libFuzzer processes
 * that stopped on one.  Dies if an engine stops for any other reason.
 */
char *fleet_poll(Fleet *fleet);

/* Polls for at most `seconds`. */
char *fleet_wait(Fleet *fleet, double seconds);

guint64 fleet_programs(const Fleet *fleet);
guint64 fleet_resident_bytes(const Fleet *fleet);

/* The end of the log of the process that crashed last. */
const char *fleet_crash_log(const Fleet *fleet);

/* After this, fleet_poll() still gives the crashes that came last. */
void fleet_stop(Fleet *fleet);

/* Adds what the engine kept, seeds included, to `inputs`. */
void fleet_collect(const Fleet *fleet, GPtrArray *inputs);
guint fleet_corpus_size(const Fleet *fleet);

/* AFL++'s lowest stability in percent, once it has stopped; negative if there is none. */
double fleet_stability(const Fleet *fleet);
void fleet_free(Fleet *fleet);

/* Fuzzes until the first crash, and returns its outcome if it replays; else NULL. */
Outcome *fleet_first_finding(const FleetPlan *plan, double seconds);

/* Has libFuzzer choose inputs that together reach all that any does.  Returns a folder with those.
 */
char *fleet_merge(const Target *target, const GPtrArray *inputs);

#endif
