/* What became of the work under review: which of its lines and files were tested. */
#ifndef CLI_ANALYSIS_REVIEW_H
#define CLI_ANALYSIS_REVIEW_H

#include "cli/analysis/coverage.h"
#include "cli/report/findings.h"

#define NO_LINE_RAN "none of the code that the patch adds ever ran"

/* For an account that is made elsewhere: adds to one of its lists of lines, and words it. */
void review_add_line(json_t *list, const char *file, guint line, const char *text);
void review_describe(GString *notes, const json_t *account);

/*
 * A coverage that says of the patch's lines all that the inputs can.  The large ones take most of
 * the time, so they run only if the others leave a line or a condition out.
 */
Coverage *review_coverage(const Target *target, const GPtrArray *inputs);

/*
 * Appends the account to `notes`, and returns it as JSON.  Without a coverage, it says only what
 * was compiled.  `*untested` gets the reason if the work adds code and none of that was tested.
 */
json_t *review_patch(const Target *target, const Coverage *coverage, GString *notes,
					 const char **untested);

/* Makes that a part of the verdict.  Without a coverage, it does so only for the user's own work.
 */
void review_for_verdict(Findings *findings, const Coverage *coverage);

#endif
