/* The two servers take turns, and turns at going first, so that a drift in speed cancels. */
#include "cli/server/pgbench.h"

#include <stdio.h>

#include "cli/server/build.h"
#include "cli/server/session.h"
#include "cli/util/files.h"
#include "cli/util/json.h"
#include "cli/util/statistics.h"

#define WARMING_QUERIES 10
#define COUNTED_QUERIES 50

/* Two rows fit on a page, and one of them matches. */
#define TABLE                                                                                      \
	"CREATE UNLOGGED TABLE t WITH (fillfactor = 10) AS "                                           \
	"SELECT id, id % 2 AS b, repeat('x', 330) AS pad FROM generate_series(1, 34000) id;"           \
	"CREATE INDEX ON t (b);"                                                                       \
	"ALTER DATABASE postgres SET enable_seqscan = off;"                                            \
	"ALTER DATABASE postgres SET enable_indexscan = off;"                                          \
	"ALTER DATABASE postgres SET max_parallel_workers_per_gather = 0"
#define QUERY "SELECT count(id) FROM t WHERE b = 0"

typedef struct Side
{
	const Target *target;
	Cluster *cluster;
	char *script;
	double pages, faults, rates[MAX_ROUNDS];
} Side;

static double
number_after(const char *text, const char *mark)
{
	const char *at = text ? strstr(text, mark) : NULL;

	if (!at)
		die("expected \"%s\" in:\n%s", mark, text ? text : "");
	return g_ascii_strtod(at + strlen(mark), NULL);
}

static double
minor_faults(int pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid), *line = read_file(path, NULL);
	g_auto(GStrv) fields = g_strsplit(strrchr(line, ')'), " ", -1);

	return g_ascii_strtod(fields[8], NULL); /* minflt, in proc(5) */
}

/* In a backend that has touched its shared buffers already, which pgbench's own have not. */
static void
count_faults(Side *side, Session *session)
{
	int pid = session_pid(session);
	g_auto(Answer) plan = session_ask(session, "EXPLAIN (ANALYZE, FORMAT JSON) " QUERY);
	double before = 0;

	side->pages = number_after(plan.value, "\"Exact Heap Blocks\":");
	for (int i = 0; i < WARMING_QUERIES + COUNTED_QUERIES; i++)
	{
		if (i == WARMING_QUERIES)
			before = minor_faults(pid);
		session_do(session, QUERY);
	}
	side->faults = (minor_faults(pid) - before) / COUNTED_QUERIES;
}

static void
prepare(Side *side, int jobs)
{
	g_autoptr(Session) session = NULL;

	side->cluster = cluster_start(server_build(side->target, false, jobs), side->target->rules);
	side->script = cluster_put(side->cluster, "query.sql", QUERY, strlen(QUERY));
	session = session_open(side->cluster);
	session_do(session, TABLE);
	session_do(session, "VACUUM ANALYZE t");
	/* Only a new session has the database's settings. */
	session_close(session);
	session = session_open(side->cluster);
	count_faults(side, session);
}

static double
measure_rate(const Side *side, const PgbenchPlan *plan)
{
	g_autofree char *time = g_strdup_printf("--time=%.0f", plan->seconds);
	g_autofree char *clients = g_strdup_printf("--client=%d", plan->clients), *output = NULL;

	if (cluster_run(side->cluster,
					(const char *[]){"pgbench", "--no-vacuum", "--protocol=prepared", time, clients,
									 "--file", side->script, NULL},
					&output) != 0)
		die("pgbench failed on %s:\n%s", side->target->description, output);
	return number_after(output, "\ntps = ");
}

static json_t *
print_side(Side *side, size_t rounds)
{
	double rate = median(side->rates, rounds);

	printf("%7.0f %12.1f %14.1f   %s\n", side->pages, side->faults, rate,
		   side->target->description);
	return json_pack("{s:o, s:f, s:f, s:f}", "target", json_text(side->target->description),
					 "pages", side->pages, "faults_per_query", side->faults, "queries_per_second",
					 rate);
}

void
server_pgbench(const PgbenchPlan *plan)
{
	static Side sides[2];
	size_t rounds = plan->rounds;
	g_autofree char *path = g_build_filename(plan->out, "pgbench.json", NULL);
	double ratios[MAX_ROUNDS];
	json_t *result = json_object();
	Spread ratio;

	remove(path);
	sides[0].target = plan->base;
	sides[1].target = plan->patched;
	prepare(&sides[0], plan->build_jobs);
	prepare(&sides[1], plan->build_jobs);
	for (size_t round = 0; round < rounds; round++)
	{
		for (size_t turn = round; turn < round + 2; turn++)
			sides[turn % 2].rates[round] = measure_rate(&sides[turn % 2], plan);
		ratios[round] = sides[1].rates[round] / sides[0].rates[round];
	}
	printf("%7s %12s %14s\n", "pages", "faults/query", "queries/second");
	json_object_set_new(result, "base", print_side(&sides[0], rounds));
	json_object_set_new(result, "patched", print_side(&sides[1], rounds));
	ratio = spread_of_ratios(ratios, rounds, result);
	write_json(plan->out, "pgbench.json", result);
	json_decref(result);
	printf("Throughput is %.3f times the base's; the middle half of %zu rounds is %.3f to %.3f.\n"
		   "Results are in %s\n",
		   ratio.median, rounds, ratio.low, ratio.high, path);
}
