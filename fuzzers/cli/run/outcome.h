/* What came of running one program. */
#ifndef CLI_RUN_OUTCOME_H
#define CLI_RUN_OUTCOME_H

#include <jansson.h>

#include "cli/util/system.h"
#include "protocol/message.h"
#include "protocol/turns.h"

typedef struct Outcome
{
	bool found;
	bool cut_short; /* by an interrupt, so it neither passed nor failed */
	Finding finding;
	RunStats stats;
	GPtrArray *frames; /* "function file:line", innermost first; only with REQUEST_STACKS */
	char *tool_report; /* what a sanitizer or Valgrind said, or NULL */
	char *output;      /* with a finding, the end of what the target printed; or NULL */
	char *crash_stack; /* its innermost addresses, which need no symbolizer; or NULL */
	GArray *turns; /* the Turns of the scheduled scan in which it failed, if those were requested */
	char *interleaving; /* those in words; only with REQUEST_STACKS */
	GArray *points;     /* with REQUEST_POINTS, the PointRecords of its last scheduled scan */
	char *edges;        /* with REQUEST_EDGES, the text of MESSAGE_EDGES */
	GString *trace, *script;
	json_t *figures; /* with REQUEST_MEASURE, by name */
} Outcome;

Outcome *outcome_new(void);
void outcome_free(Outcome *outcome);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outcome, outcome_free)

/* Takes in a line that the driver wrote.  Returns true at the last. */
bool outcome_take_line(Outcome *outcome, const char *line);

/* Makes it a finding that the driver did not live to report. */
void outcome_set_finding(Outcome *outcome, Kind kind, const char *site, const char *expected,
						 const char *actual);

#endif
