/*
 * Tells one fault from another, and reduces a program without sliding to another fault.
 *
 * A crash, an assertion or a leak has a place in the code.  A wrong result has none, as it shows
 * long after it was made.  Its fault is known by what its reduced program still needs.
 */
#ifndef CLI_RUN_FAULT_H
#define CLI_RUN_FAULT_H

#include "cli/run/runner.h"

/* Whether the finding names a place in the code.  A leak does so only with REQUEST_STACKS. */
bool fault_has_place(const Outcome *outcome);

/* Whether the finding is of that kind, or was in an earlier release. */
bool fault_is_called(const Outcome *outcome, const char *kind);

/* Equal for two findings of one binary that have the same place; NULL if it has none. */
char *fault_addresses(const Outcome *outcome);

/* The innermost line of the target in a symbolized finding, or "". */
char *fault_line(const Outcome *outcome);

enum
{
	NEEDS_LOSSY = 1,
	NEEDS_UNION = 2,
	NEEDS_INTERSECT = 4,
	NEEDS_SHARED = 8,
	NEEDS_ERROR = 16,
	NEEDS_OFFSETS = 32,
	NEEDS_RECHECK = 64
};

/* What a reduced program has, besides plain adding and reading. */
unsigned fault_needs(const Program *program);

/*
 * Shrinks a failing program in place.  It goes into overtime only while the program is too long to
 * read.  With `same_call` it must go on failing in that call.  Returns false if the time ran out.
 */
bool fault_reduce(Runner *runner, Program *program, double seconds, double overtime,
				  bool same_call);

#endif
