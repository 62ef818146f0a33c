/* Reports what a server shows, and runs PostgreSQL's own tests in it. */
#include "cli/server/test.h"

#include <stdio.h>

#include "cli/report/report.h"
#include "cli/report/sharing.h"
#include "cli/util/files.h"
#include "cli/util/json.h"

Cluster *
server_add_cluster(ServerTest *test)
{
	Cluster *cluster = cluster_start(test->server, test->findings->target->rules);

	g_ptr_array_add(test->clusters, cluster);
	return cluster;
}

void
server_report(ServerTest *test, const char *kind, const char *message, const char *details,
			  const char *name, const char *contents)
{
	Findings *findings = test->findings;
	g_autofree char *dir = finding_dir(findings, kind, contents), *log = cluster_log(test->cluster);
	g_autofree char *path = g_build_filename(dir, name, NULL),
					*command = replay_command(findings->target, &in_server, path);
	g_autoptr(GString) report = g_string_new(NULL);

	g_string_printf(report, "%s: %s\n\ntarget:    %s, in a server\n\n%s", kind, message,
					findings->target->description, details);
	if (!g_str_has_suffix(name, ".diffs"))
		g_string_append_printf(report, "\nReplay:\n    %s\n", command);
	write_text(dir, name, contents);
	write_text(dir, "server.log", log);
	write_report(findings->target, dir, report->str);
	printf("\n%s\n", report->str);
	findings_note_time(findings, now());
	list_finding(findings, kind, dir, message);
}

static void
set_autovacuum(Cluster *cluster, const char *statement)
{
	Session *session = session_open(cluster);

	session_do(session, statement);
	session_do(session, "SELECT pg_reload_conf()");
	session_close(session);
}

void
server_regress(ServerTest *test)
{
	g_autofree char *output = NULL, *diffs = NULL;
	g_autoptr(GRegex) tally = g_regex_new("(All |\\d+ of )\\d+ tests (passed|failed)", 0, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	g_autofree char *verdict = NULL;
	int status;

	say("running PostgreSQL's regression tests");
	/* Without autovacuum, CREATE INDEX leaves a table's statistics alone, and plans differ. */
	set_autovacuum(test->cluster, "ALTER SYSTEM SET autovacuum = on");
	cluster_skip_log(test->cluster);
	status =
		cluster_run(test->cluster,
					(const char *[]){"sh", "-c",
									 "cd pgsql/regress && exec ./pg_regress --bindir= --dlpath=. "
									 "--inputdir=. --schedule=parallel_schedule",
									 NULL},
					&output);
	if (!g_regex_match(tally, output, 0, &match))
		die("pg_regress did not run:\n%s", output);
	verdict = g_match_info_fetch(match, 0);
	test->runs++;
	json_object_set_new(test->summary, "regress", json_text(verdict));
	diffs = cluster_get(test->cluster, "pgsql/regress/regression.diffs");
	if (status != 0)
		server_report(test, "regress", verdict, "The differences are in regression.diffs.\n",
					  "regression.diffs", diffs ? diffs : output);
	else
		printf("PostgreSQL's regression suite: %s\n", verdict);
	/* After a crash there may be no server to ask. */
	if (status == 0)
		set_autovacuum(test->cluster, "ALTER SYSTEM RESET autovacuum");
}
