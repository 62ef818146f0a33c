/* Runs the coverage build and reads llvm-cov's exports. */
#include "cli/analysis/coverage.h"

#include <stdio.h>

#include "cli/build/toolchain.h"
#include "cli/run/replay.h"
#include "cli/util/files.h"
#include "cli/util/jobs.h"
#include "cli/util/process.h"

/* The replay takes a few seconds, so more processes would gain little. */
#define MAX_SHARES 4

struct Coverage
{
	const Target *target;
	char *binary, *raw, *profile; /* the last is the sum of the profiles in the folder `raw` */
	GHashTable *files;            /* path in the tree -> GArray of LineCoverage */
};

static char *
run_llvm(const char *const *argv)
{
	char *output = NULL;

	if (!run_command(argv, &output))
		die("%s failed:\n%s", argv[0], output);
	return output;
}

/* NULL for a file outside the target's tree. */
static GArray *
lines_of(Coverage *coverage, const char *path)
{
	const char *file = g_strrstr(path, "/tree/");
	GArray *lines;

	if (!file)
		return NULL;
	file += strlen("/tree/");
	lines = g_hash_table_lookup(coverage->files, file);
	if (!lines)
	{
		lines = g_array_new(FALSE, TRUE, sizeof(LineCoverage));
		g_hash_table_insert(coverage->files, g_strdup(file), lines);
	}
	return lines;
}

static LineCoverage *
line_at(GArray *lines, guint64 number)
{
	if (number >= lines->len)
		g_array_set_size(lines, (guint) number + 1);
	return &g_array_index(lines, LineCoverage, number);
}

static void
read_lines(Coverage *coverage)
{
	g_autofree char *output =
		run_llvm((const char *[]){llvm_tool("llvm-cov"), "export", "-format=lcov", "-instr-profile",
								  coverage->profile, coverage->binary, NULL});
	g_auto(GStrv) records = g_strsplit(output, "\n", -1);
	GArray *lines = NULL;

	for (char **record = records; *record; record++)
	{
		char *count;
		LineCoverage *line;

		if (g_str_has_prefix(*record, "SF:"))
			lines = lines_of(coverage, *record + strlen("SF:"));
		if (!lines || !g_str_has_prefix(*record, "DA:"))
			continue;
		line = line_at(lines, g_ascii_strtoull(*record + strlen("DA:"), &count, 10));
		line->has_code = true;
		line->ran = strcmp(count, ",0") != 0;
	}
}

/* llvm-cov gives the body of an `if` the count of the `if` itself when that body is a macro, such
 * as elog(). */
static void
correct_lines(const Listing *source, GArray *lines)
{
	for (guint i = 1; i + 1 < lines->len && i < source->nlines; i++)
		if (line_at(lines, i)->branches > 0 && !line_at(lines, i)->ever_true &&
			g_regex_match_simple("^\\s*(else )?if \\((?!.*!\\().*\\)\\s*$", source->code[i], 0, 0))
			line_at(lines, i + 1)->ran = false;
}

/* A record starts with its line, and has an array with a boolean for each condition. */
static void
read_decision(GArray *lines, const json_t *record)
{
	LineCoverage *line = line_at(lines, (guint64) json_real_value(json_array_get(record, 0)));
	json_t *member, *shown;
	size_t i, j;

	json_array_foreach(record, i, member)
		json_array_foreach(member, j, shown)
		{
			line->conditions += json_is_boolean(shown);
			line->conditions_shown += json_is_true(shown);
		}
}

/* The JSON export keeps branches inside macros apart.  Those are mostly failed Asserts. */
static void
read_branches(Coverage *coverage)
{
	g_autofree char *output = run_llvm(
		(const char *[]){llvm_tool("llvm-cov"), "export", "-skip-functions", "-skip-expansions",
						 "-instr-profile", coverage->profile, coverage->binary, NULL});
	json_t *root = json_loads(output + strcspn(output, "{"),
							  JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, NULL);
	json_t *file, *branch;
	size_t i, j;

	if (!root)
		die("cannot read the output of llvm-cov export");
	json_array_foreach(json_object_get(json_array_get(json_object_get(root, "data"), 0), "files"),
					   i, file)
	{
		const char *path = json_string_value(json_object_get(file, "filename"));
		GArray *lines = lines_of(coverage, path);

		json_array_foreach(lines ? json_object_get(file, "branches") : NULL, j, branch)
		{
			LineCoverage *line =
				line_at(lines, (guint64) json_real_value(json_array_get(branch, 0)));
			int taken = (json_real_value(json_array_get(branch, 4)) > 0) +
						(json_real_value(json_array_get(branch, 5)) > 0);

			/* A constant condition, as in while (true), has no counts at all. */
			line->branches += taken == 0 && line->ran ? 0 : 2;
			line->branches_taken += taken;
			line->ever_true |= json_real_value(json_array_get(branch, 4)) > 0;
		}
		json_array_foreach(lines ? json_object_get(file, "mcdc_records") : NULL, j, branch)
			read_decision(lines, branch);
		if (lines && strstr(path, "/tree/src/"))
			correct_lines(
				listing_of(coverage->target, g_strrstr(path, "/tree/") + strlen("/tree/")), lines);
	}
	json_decref(root);
}

static const Sanitizer counting = {"coverage", BUILD_COVERAGE, false};

typedef struct Recording
{
	const Target *target;
	const GPtrArray *inputs;
	const char *setting;
	double deadline;
	Queue *queue;
} Recording;

/* Each process writes a profile of its own. */
static char *
record_share(guint number G_GNUC_UNUSED, void *argument)
{
	const Recording *recording = argument;
	g_autoptr(Runner) runner = runner_new(recording->target, &counting);

	runner_set(runner, recording->setting);
	runner_spare_base(runner);
	for (guint i; queue_take(recording->queue, &i);)
		if (i == 0 || !input_is_late(recording->inputs->pdata[i], recording->deadline))
			outcome_free(runner_run(runner, input_program(recording->inputs->pdata[i]), 0));
	return "";
}

static void
end_share(guint number G_GNUC_UNUSED, const char *result, void *argument G_GNUC_UNUSED)
{
	if (!result)
		die("a part of the coverage replay gave no result");
}

void
coverage_add(Coverage *coverage, const GPtrArray *inputs, double deadline)
{
	g_autofree char *setting = g_strdup_printf("LLVM_PROFILE_FILE=%s/%%p.profraw", coverage->raw);
	g_autoptr(Queue) queue = queue_new(inputs->len);
	Recording recording = {coverage->target, inputs, setting, deadline, queue};
	guint shares = MIN(usable_cores(), MAX_SHARES);

	run_tasks(shares, (int) shares, record_share, end_share, &recording);
	g_free(run_llvm((const char *[]){llvm_tool("llvm-profdata"), "merge", "-o", coverage->profile,
									 coverage->raw, NULL}));
	g_hash_table_remove_all(coverage->files);
	read_lines(coverage);
	read_branches(coverage);
}

Coverage *
coverage_measure(const Target *target, const GPtrArray *inputs, double deadline)
{
	Coverage *coverage = g_new0(Coverage, 1);

	tools_require("coverage", NULL);
	coverage->target = target;
	coverage->binary = target_binary(target, BUILD_COVERAGE);
	coverage->raw = g_strdup_printf("%s/profiles", scratch_dir());
	coverage->profile = g_strconcat(coverage->raw, ".profdata", NULL);
	coverage->files =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_array_unref);
	remove_tree(coverage->raw);
	make_dir(coverage->raw);
	coverage_add(coverage, inputs, deadline);
	return coverage;
}

bool
coverage_has_mcdc(void)
{
	return clang_major() >= MCDC_CLANG;
}

bool
coverage_has_file(const Coverage *coverage, const char *file)
{
	return g_hash_table_contains(coverage->files, file);
}

LineCoverage
coverage_of(const Coverage *coverage, const char *file, guint line)
{
	GArray *lines = g_hash_table_lookup(coverage->files, file);

	return lines && line < lines->len ? g_array_index(lines, LineCoverage, line)
									  : (LineCoverage){0};
}

bool
coverage_counts(const Coverage *coverage, const Listing *source, guint line)
{
	guint first = line;

	if (!coverage_of(coverage, source->file, line).has_code || !source->function[line] ||
		!listing_has_statement(source, line))
		return false;
	while (source->function[first - 1] == source->function[line])
		first--;
	return !g_str_has_suffix(source->file, ".h") || coverage_of(coverage, source->file, first).ran;
}

json_t *
coverage_totals(const Coverage *coverage, const Listing *source)
{
	int lines = 0, ran = 0, branches = 0, taken = 0, conditions = 0, shown = 0;
	json_t *totals;

	for (guint i = 1; i <= source->nlines; i++)
		if (coverage_counts(coverage, source, i))
		{
			LineCoverage line = coverage_of(coverage, source->file, i);

			lines++;
			ran += line.ran;
			branches += line.branches;
			taken += line.branches_taken;
			conditions += line.conditions;
			shown += line.conditions_shown;
		}
	totals = json_pack("{s:i, s:i, s:i, s:i}", "lines", lines, "lines_run", ran, "branches",
					   branches, "branches_taken", taken);
	if (coverage_has_mcdc())
		json_object_update_new(
			totals, json_pack("{s:i, s:i}", "conditions", conditions, "conditions_shown", shown));
	return totals;
}

void
coverage_write_html(const Coverage *coverage, const char *dir)
{
	g_free(run_llvm((const char *[]){llvm_tool("llvm-cov"), "show", "-format=html",
									 "-show-branches=count", "-tab-size=4", "-output-dir", dir,
									 "-instr-profile", coverage->profile, coverage->binary,
									 coverage_has_mcdc() ? "-show-mcdc" : NULL, NULL}));
}
