/* Line, branch and MC/DC coverage of the target, measured by llvm-cov. */
#ifndef CLI_ANALYSIS_COVERAGE_H
#define CLI_ANALYSIS_COVERAGE_H

#include <jansson.h>

#include "cli/build/listing.h"

typedef struct LineCoverage
{
	bool has_code, ran, ever_true;
	int branches, branches_taken;     /* outside macros; each condition is two */
	int conditions, conditions_shown; /* MC/DC, of the decisions that start on the line */
} LineCoverage;

typedef struct Coverage Coverage;

/* Replays the inputs, but for those that input_is_late() for. */
Coverage *coverage_measure(const Target *target, const GPtrArray *inputs, double deadline);
void coverage_add(Coverage *coverage, const GPtrArray *inputs, double deadline);

/* Whether clang is new enough to tell which conditions were shown to decide a result alone. */
bool coverage_has_mcdc(void);

/* Whether the binary has any code of that file. */
bool coverage_has_file(const Coverage *coverage, const char *file);

/* All zeros for a line or file that has no code. */
LineCoverage coverage_of(const Coverage *coverage, const char *file, guint line);

/* Whether a line is a statement in a function; in a header, in a function that is used. */
bool coverage_counts(const Coverage *coverage, const Listing *source, guint line);

/* An object with lines, lines_run, branches and branches_taken; with MC/DC, conditions and
 * conditions_shown. */
json_t *coverage_totals(const Coverage *coverage, const Listing *source);

/* llvm-cov's pages, with index.html at the top. */
void coverage_write_html(const Coverage *coverage, const char *dir);

#endif
