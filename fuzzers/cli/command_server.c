/* tbmfuzz server: the same questions, put to a real PostgreSQL server. */
#include <stdio.h>

#include "cli/export.h"
#include "cli/fuzzing.h"
#include "cli/inputs.h"
#include "cli/options.h"
#include "cli/server.h"

#define SQL_SECONDS 60

void
trial_report(Trial *trial, const char *kind, const char *message, const char *details,
			 const char *name, const char *contents)
{
	Findings *findings = trial->findings;
	g_autofree char *dir = finding_dir(findings, kind, contents),
					*log = cluster_log(trial->cluster);
	g_autofree char *path = g_build_filename(dir, name, NULL),
					*command = replay_command(findings->target, &in_server, path);
	g_autoptr(GString) report = g_string_new(NULL);

	g_string_printf(report, "%s: %s\n\ntarget:    %s, in a server\n\n%s", kind, message,
					findings->target->description, details);
	if (g_str_has_suffix(name, ".sql") || g_str_has_suffix(name, ".c"))
		g_string_append_printf(report, "\nReplay:\n    %s\n", command);
	save_in(dir, name, contents, strlen(contents));
	save_in(dir, "server.log", log, strlen(log));
	save_in(dir, "report.txt", report->str, report->len);
	printf("\n%s\n", report->str);
	if (findings->first_seconds < 0)
		findings->first_seconds = now() - trial->started;
	list_finding(findings, kind, dir, message);
}

/* The tests and the schedule of `make check`, which itself cannot run as root or outside its tree.
 */
static void
trial_regress(Trial *trial)
{
	g_autofree char *output = NULL, *diffs = NULL;
	g_autoptr(GRegex) tally = g_regex_new("(All |\\d+ of )\\d+ tests (passed|failed)", 0, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *verdict = NULL;
	int status;

	say("running PostgreSQL's regression tests");
	cluster_connect(trial->cluster);
	status =
		cluster_run(trial->cluster,
					(const char *[]){"sh", "-c",
									 "cd pgsql/regress && exec ./pg_regress --bindir= --dlpath=. "
									 "--inputdir=. --schedule=parallel_schedule",
									 NULL},
					&output);
	if (!g_regex_match(tally, output, 0, &match))
		die("pg_regress did not run:\n%s", output);
	verdict = g_match_info_fetch(match, 0);
	trial->runs++;
	json_object_set_new(trial->summary, "regress", json_text(verdict));
	diffs = cluster_get(trial->cluster, "pgsql/regress/regression.diffs");
	if (status != 0)
		trial_report(trial, "regress", verdict, "The differences are in regression.diffs.\n",
					 "regression.diffs", diffs ? diffs : output);
	else
		printf("PostgreSQL's regression suite: %s\n", verdict);
}

static bool
is_program(const char *path)
{
	return !g_str_has_suffix(path, ".sql") && !g_str_has_suffix(path, ".c");
}

/* A finding's folder stands for its script. */
static void
find_scripts(void)
{
	for (char **path = options.files; *path; path++)
	{
		g_autofree char *script = g_build_filename(*path, "min.sql", NULL);

		if (g_file_test(script, G_FILE_TEST_EXISTS))
			*path = g_steal_pointer(&script);
	}
}

/* Reads every file before the long build.  Returns the programs among them, or NULL. */
static GPtrArray *
load_files(bool whole_corpus)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_auto(GStrv) programs = NULL;

	find_scripts();
	for (char **path = options.files; *path; path++)
		if (is_program(*path))
			g_strv_builder_add(builder, *path);
		else if (g_str_has_suffix(*path, ".c"))
			check_is_exported(*path);
		else
			g_free(read_file(*path, NULL));
	programs = g_strv_builder_end(builder);
	return *programs || whole_corpus ? inputs_load(programs) : NULL;
}

int
command_server(void)
{
	bool everything = !options.files[0] && !options.sql && !options.regress && !options.pgbench;
	g_autoptr(GPtrArray) inputs = load_files(everything);
	g_autofree char *work = NULL;
	Trial trial = {.summary = json_object()};
	Target *target;

	if (options.pgbench && (options.files[0] || options.sql || options.regress))
		die("--pgbench uses other builds, so it cannot be combined with files, --sql or --regress");
	if (!options.pgbench && (options.base || options.base_src || options.jobs || options.count))
		die("--base, --base-src, --jobs and --count are for --pgbench");
	if (g_regex_match_simple("after-oom|small-alloc|huge-lists", options.mode, 0, 0))
		die("a server cannot fail an allocation on demand, which --mode %s needs", options.mode);
	options.target.whole_tree = true;
	target = target_prepare(&options.target);
	if (options.pgbench)
		return server_pgbench(target);

	trial.findings = findings_new(target, out_dir(true));
	trial.server = server_build(target, true);
	trial.cluster = cluster_start(trial.server);
	trial.started = now();
	if (options.regress)
		trial_regress(&trial);
	if (everything)
		trial_contexts(&trial);
	if (inputs)
		trial_programs(&trial, inputs);
	for (char **path = options.files; *path; path++)
		if (!is_program(*path))
			(g_str_has_suffix(*path, ".c") ? trial_exported : trial_script)(&trial, *path);
	if ((everything || options.sql) && json_array_size(trial.findings->list) == 0)
		trial_sql(&trial, options.seconds > 0 ? options.seconds : SQL_SECONDS, chosen_seed());
	findings_summarize(trial.findings, "server", now() - trial.started, trial.runs, trial.summary);
	work = g_strdup_printf("in a server, %.1f s", now() - trial.started);
	return findings_verdict(trial.findings, work);
}
