/* Sorts the lines that a patch adds by what the compiler and the inputs did with them. */
#include "cli/analysis/review.h"

#include "cli/build/changed.h"
#include "cli/build/preprocess.h"
#include "cli/build/stage.h"
#include "cli/patch/patch.h"
#include "cli/util/json.h"

#define MAX_PRINTED_LINES 40

/* A tenth of the corpus costs more than this, and takes three quarters of its time. */
#define LARGE_COST 10000

typedef struct Review
{
	const Target *target;
	const Coverage *coverage; /* may be NULL */
	const Preprocessed *preprocessed;
	json_t *not_compiled, *never_ran, *other_files;
	int compiled, measured; /* lines; the second are those that llvm-cov counts */
	bool macro_used;
	json_t *never_decided; /* lines with a condition that was not shown to decide alone */
	int conditions, conditions_shown;
} Review;

void
review_add_line(json_t *list, const char *file, guint line, const char *text)
{
	g_autofree char *stripped = g_strstrip(g_strdup(text));

	json_array_append_new(list, json_pack("{s:o, s:i, s:o}", "file", json_text(file), "line",
										  (int) line, "text", json_text(stripped)));
}

/* A file that the target does not include is linked only if the target calls it. */
static bool
is_linked(const Review *review, const char *file)
{
	return preprocessed_has_file(review->preprocessed, file) ||
		   (review->coverage && coverage_has_file(review->coverage, file));
}

/* The name of the macro whose definition the line is part of, or NULL. */
static char *
macro_at(const Listing *listing, guint line)
{
	g_autoptr(GRegex) regex = g_regex_new("^\\s*#\\s*define\\s+(\\w+)", G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	while (line > 1 && g_str_has_suffix(listing->text[line - 1], "\\"))
		line--;
	return g_regex_match(regex, listing->code[line], 0, &match) ? g_match_info_fetch(match, 1)
																: NULL;
}

/* Whether a line of that file which was compiled, and is not known never to have run, has the name.
 */
static bool
is_used_in(const Review *review, const char *name, const char *file)
{
	g_autofree char *pattern = g_strdup_printf("(?<!define )\\b%s\\b", name);
	const Listing *listing = is_linked(review, file) ? listing_of(review->target, file) : NULL;

	for (guint line = 1; listing && line <= listing->nlines; line++)
	{
		LineCoverage counts =
			review->coverage ? coverage_of(review->coverage, file, line) : (LineCoverage){0};

		if (strstr(listing->code[line], name) &&
			g_regex_match_simple(pattern, listing->code[line], G_REGEX_RAW, 0) &&
			preprocessed_has_line(review->preprocessed, listing, line) &&
			(counts.ran || !counts.has_code))
			return true;
	}
	return false;
}

static void
sort_line(Review *review, const Listing *listing, guint line)
{
	g_autofree char *macro = macro_at(listing, line);
	LineCoverage counts =
		review->coverage ? coverage_of(review->coverage, listing->file, line) : (LineCoverage){0};

	if (!macro && !listing_has_statement(listing, line))
		return;
	if (preprocessed_has_file(review->preprocessed, listing->file) &&
		!preprocessed_has_line(review->preprocessed, listing, line))
	{
		review_add_line(review->not_compiled, listing->file, line, listing->text[line]);
		return;
	}
	/* A macro has no counts of its own: it runs where it is used. */
	if (macro)
	{
		review->macro_used = review->macro_used || is_used_in(review, macro, listing->file) ||
							 is_used_in(review, macro, TARGET_FILE) ||
							 is_used_in(review, macro, SIMPLEHASH_FILE);
		return;
	}
	review->compiled++;
	review->conditions += counts.conditions;
	review->conditions_shown += counts.conditions_shown;
	if (counts.ran && counts.conditions_shown < counts.conditions)
		review_add_line(review->never_decided, listing->file, line, listing->text[line]);
	review->measured += counts.has_code;
	if (counts.has_code && !counts.ran)
		review_add_line(review->never_ran, listing->file, line, listing->text[line]);
}

static void
sort_file(Review *review, const char *file)
{
	const Staging *staging = review->target->staging;
	bool archived = false;
	const char *fate;

	if (is_linked(review, file))
		return;
	FOR_EACH(const Stage, stage, staging->optional)
		archived |= stage_has(stage, file) && !(stage->role == ROLE_TARGET && review->coverage);
	fate = stage_has(staging->sorts, file) ? "linked, but its lines are not counted"
		   : archived && g_str_has_suffix(file, ".c")
			   ? "linked only if the target calls it, and its lines are not counted"
		   : g_regex_match_simple("^(src|contrib)/.*\\.[chyl]$|\\.dat$", file, G_REGEX_RAW, 0)
			   ? "only tbmfuzz server tests it"
			   : "not code that tbmfuzz compiles";
	json_array_append_new(review->other_files,
						  json_pack("{s:o, s:s}", "file", json_text(file), "why", fate));
}

static void
append_list(GString *notes, const json_t *list)
{
	json_t *each;
	size_t i;

	json_array_foreach(list, i, each)
		if (i == MAX_PRINTED_LINES)
			g_string_append_printf(notes, "    and %zu more\n", json_array_size(list) - i);
		else if (i < MAX_PRINTED_LINES && json_object_get(each, "line"))
			g_string_append_printf(notes, "    %s:%.0f: %s\n", member_text(each, "file"),
								   member_number(each, "line"), member_text(each, "text"));
		else if (i < MAX_PRINTED_LINES)
			g_string_append_printf(notes, "    %s: %s\n", member_text(each, "file"),
								   member_text(each, "why"));
}

void
review_describe(GString *notes, const json_t *account)
{
	const json_t *never_ran = json_object_get(account, "never_ran"),
				 *never_decided = json_object_get(account, "never_decided"),
				 *not_compiled = json_object_get(account, "not_compiled"),
				 *other_files = json_object_get(account, "other_files");
	size_t lines = (size_t) member_number(account, "lines"), missed = json_array_size(never_ran);

	if (lines > 0)
		g_string_append_printf(notes, "%zu of the patch's %zu lines of code ran%s\n",
							   lines - missed, lines, missed ? ".  These never did:" : ".");
	append_list(notes, never_ran);
	if (member_number(account, "conditions") > 0)
		g_string_append_printf(
			notes, "%.0f of the patch's %.0f conditions were shown to decide alone (MC/DC)%s\n",
			member_number(account, "conditions_shown"), member_number(account, "conditions"),
			json_array_size(never_decided) ? ".  These lines have others:" : ".");
	append_list(notes, never_decided);
	if (json_array_size(not_compiled) > 0)
		g_string_append(notes, "These lines of the patch were not compiled, because of an #if:\n");
	append_list(notes, not_compiled);
	if (json_array_size(other_files) > 0)
		g_string_append(notes, "The patch's other files:\n");
	append_list(notes, other_files);
}

/* False too for a patch with no line that llvm-cov counts, as its macros may run anywhere. */
static bool
covers_patch(const Target *target, const Coverage *coverage)
{
	const GArray *lines = target_changes(target)->lines;
	bool has_code = false;

	for (guint i = 0; i < lines->len; i++)
	{
		const SourceLine *at = &g_array_index(lines, SourceLine, i);
		LineCoverage counts = coverage_of(coverage, at->file, at->number);

		if ((counts.has_code && !counts.ran) || counts.conditions_shown < counts.conditions)
			return false;
		has_code |= counts.has_code;
	}
	return has_code || lines->len == 0;
}

Coverage *
review_coverage(const Target *target, const GPtrArray *inputs)
{
	g_autoptr(GPtrArray) small = g_ptr_array_new(), large = g_ptr_array_new();
	Coverage *coverage;

	FOR_EACH(Input, input, inputs)
		g_ptr_array_add(input->cost > LARGE_COST ? large : small, input);
	coverage = coverage_measure(target, small, 0);
	inputs_sort_for_jobs(large);
	if (large->len > 0 && !covers_patch(target, coverage))
		coverage_add(coverage, large, 0);
	return coverage;
}

json_t *
review_patch(const Target *target, const Coverage *coverage, GString *notes, const char **untested)
{
	const Changes *changes = target_changes(target);
	Review review = {.target = target,
					 .coverage = coverage,
					 .preprocessed = changes->files->len > 0 ? preprocess(target) : NULL,
					 .not_compiled = json_array(),
					 .never_ran = json_array(),
					 .other_files = json_array(),
					 .never_decided = json_array()};
	size_t missed, dropped;
	json_t *account;

	for (guint i = 0; i < changes->lines->len; i++)
	{
		const SourceLine *at = &g_array_index(changes->lines, SourceLine, i);

		if (is_linked(&review, at->file))
			sort_line(&review, listing_of(target, at->file), at->number);
	}
	FOR_EACH(const char, file, changes->files)
		sort_file(&review, file);
	missed = json_array_size(review.never_ran);
	dropped = json_array_size(review.not_compiled);
	if (dropped > 0 && !review.macro_used && (coverage ? review.measured : review.compiled) == 0)
		*untested = "none of the code that the patch adds was compiled";
	else if (missed > 0 && !review.macro_used && missed == (size_t) review.measured)
		*untested = NO_LINE_RAN;
	account = json_pack("{s:o, s:o, s:o, s:o}", "lines",
						coverage ? json_integer(review.measured) : json_null(), "never_ran",
						review.never_ran, "not_compiled", review.not_compiled, "other_files",
						review.other_files);
	if (coverage && coverage_has_mcdc())
		json_object_update_new(account,
							   json_pack("{s:i, s:i, s:O}", "conditions", review.conditions,
										 "conditions_shown", review.conditions_shown,
										 "never_decided", review.never_decided));
	json_decref(review.never_decided);
	review_describe(notes, account);
	return account;
}

void
review_for_verdict(Findings *findings, const Coverage *coverage)
{
	if (!interrupted() && (coverage || target_changes(findings->target)->origin != SHIPPED_PATCHES))
		json_object_set_new(findings->basis->members, "patch",
							review_patch(findings->target, coverage, findings->basis->notes,
										 &findings->inconclusive));
}
