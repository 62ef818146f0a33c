/* tbmfuzz coverage: llvm-cov's pages, and a summary that accounts for every gap. */
#include <stdio.h>

#include "cli/coverage.h"
#include "cli/findings.h"
#include "cli/inputs.h"
#include "cli/options.h"

static bool
function_ran(const Coverage *coverage, const Source *source, guint line)
{
	while (line > 1 && source->function[line - 1] == source->function[line])
		line--;
	return coverage_of(coverage, source->file, line).ran;
}

/* Of a template such as simplehash.h, only the functions that the target calls are counted. */
static json_t *
summarize(const Coverage *coverage, const Source *source, bool is_template)
{
	g_autoptr(GString) listing = g_string_new(NULL);
	int lines = 0, ran = 0, branches = 0, taken = 0, unexplained = 0;
	json_t *gaps = json_array();

	for (guint i = 1; i <= source->nlines; i++)
	{
		LineCoverage line = coverage_of(coverage, source->file, i);
		const char *gap = line.ran ? "branch" : "line", *reason;
		g_autofree char *text = g_strstrip(g_utf8_make_valid(source->text[i], -1));

		if (!line.has_code || !source->function[i] || !source_has_statement(source, i) ||
			(is_template && !function_ran(coverage, source, i)))
			continue;
		lines++;
		ran += line.ran;
		branches += line.branches;
		taken += line.branches_taken;
		if (line.ran && line.branches == line.branches_taken)
			continue;
		reason = excuse_for("unreachable.txt", source, i, gap);
		unexplained += !reason;
		g_string_append_printf(listing, "  %s %u in %s(): %s\n      %s\n",
							   line.ran ? "a branch of line" : "line", i, source->function[i], text,
							   reason ? reason : "NOT REACHED, and no reason is on file");
		json_array_append_new(gaps,
							  json_pack("{s:i, s:s, s:s, s:o}", "line", (int) i, "gap", gap, "text",
										text, "reason", reason ? json_text(reason) : json_null()));
	}
	printf("%s: %d of %d lines, %d of %d branches; %d gaps without a reason\n%s", source->file, ran,
		   lines, taken, branches, unexplained, listing->str);
	return json_pack("{s:i, s:i, s:i, s:i, s:i, s:o}", "lines", lines, "lines_run", ran, "branches",
					 branches, "branches_taken", taken, "unexplained", unexplained, "gaps", gaps);
}

int
command_coverage(void)
{
	g_autoptr(GPtrArray) inputs = inputs_load(options.files);
	g_autofree char *out = out_dir(true);
	g_autofree char *html = g_build_filename(out, "html", NULL),
					*path = g_build_filename(out, "coverage.json", NULL);
	Target *target = target_prepare(&options.target);
	g_autofree char *simplehash = g_build_filename(target->tree, SIMPLEHASH_FILE, NULL);
	Coverage *coverage = coverage_measure(target, inputs, 0);
	json_t *files = json_object(), *result;

	printf("Coverage of %s by %u inputs\n", target->description, inputs->len);
	json_object_set_new(files, TARGET_FILE,
						summarize(coverage, source_of(target, TARGET_FILE), false));
	if (g_file_test(simplehash, G_FILE_TEST_EXISTS))
		json_object_set_new(files, SIMPLEHASH_FILE,
							summarize(coverage, source_of(target, SIMPLEHASH_FILE), true));
	result = json_pack("{s:o, s:o, s:o}", "target", json_text(target->description), "files", files,
					   "patch", coverage_report_patch(coverage));
	write_json(path, result);
	json_decref(result);
	coverage_write_html(coverage, html);
	printf("The pages are at %s/index.html\n", html);
	return STATUS_CLEAN;
}
