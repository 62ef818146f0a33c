/* The planted bugs in fuzzers/patches/bugs, as their headers describe them. */
#ifndef CLI_CATALOGUE_H
#define CLI_CATALOGUE_H

#include "cli/runner.h"

typedef struct Bug
{
	char *name;
	char **kinds;               /* Expect: the findings that it may give */
	char *mode;                 /* Mode: the --mode that it needs, or "" */
	const Sanitizer *sanitizer; /* San: */
} Bug;

/* The Bugs whose name matches --only.  Dies if there is none. */
GPtrArray *catalogue_load(void);

/* Also switches on the bug's mode, for the processes that are started from now on. */
Target *bug_target(const Bug *bug);
bool bug_expects(const Bug *bug, const Outcome *outcome);

#endif
