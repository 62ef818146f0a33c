/* Runs programs in a replay binary, and turns whatever happens to it into an outcome. */
#ifndef CLI_RUN_RUNNER_H
#define CLI_RUN_RUNNER_H

#include <jansson.h>

#include "cli/build/compile.h"
#include "cli/run/inputs.h"
#include "cli/run/outcome.h"

/* A value of --san. */
typedef struct Sanitizer
{
	const char *name;
	Build build;
	bool valgrind;
} Sanitizer;

/* The build that `compare` times; --san does not offer it. */
extern const Sanitizer measuring_build;

/* Names a real server in a report; no Runner takes it. */
extern const Sanitizer in_server;

/* NULL means the default.  Dies on an unknown name. */
const Sanitizer *sanitizer_named(const char *name);

typedef struct Runner Runner;

/* Builds the binary if need be.  Its process starts with the first program. */
Runner *runner_new(const Target *target, const Sanitizer *sanitizer);

/* The first input that gives a finding, with its outcome in `*found`; or NULL. */
const Input *runner_first_failure(Runner *runner, const GPtrArray *inputs, Outcome **found);

/* Adds a NAME=value to the environment of its processes. */
void runner_set(Runner *runner, const char *setting);

/*
 * `flags` are REQUEST_ bits.  Dies if the fault is the harness's own or the binary cannot start.
 * Soon after an interrupt, an outcome is either that of an earlier run or cut_short.
 */
Outcome *runner_run(Runner *runner, const Program *program, unsigned flags);

/* One run in two halves, so that two runners can work at once.  `limit` is a union_limit, or 0. */
void runner_send(Runner *runner, const Program *program, unsigned flags, double limit);
Outcome *runner_receive(Runner *runner, const Program *program);

/* From now on runner_run() does not ask the base, which would have to be built. */
void runner_spare_base(Runner *runner);

/* Whether runner_run() holds the target's unions to its base; see unions.h. */
bool runner_asks_base(const Target *target);

/* Whether some run of its current process has left state behind for the next query. */
bool runner_saw_state(const Runner *runner);

/* What its process printed as it started; the caller frees it. */
char *runner_log(const Runner *runner);
void runner_free(Runner *runner);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Runner, runner_free)

#endif
