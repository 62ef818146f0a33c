/* A real PostgreSQL server, built from a target's tree, and the trials that are run in it. */
#ifndef CLI_SERVER_H
#define CLI_SERVER_H

#include "cli/cluster.h"
#include "cli/findings.h"

/* server_build.c.  These return paths in the cache that last as long as this process. */
const char *server_build(const Target *target, bool with_assertions);
char *server_extension(const Target *target, const char *server);
char *server_library(const char *server, const char *c_file);

typedef struct Trial
{
	Findings *findings;
	const char *server;
	Cluster *cluster;
	json_t *summary; /* more members for summary.json */
	guint64 runs;
	double started;
} Trial;

/* server_replay.c */
void trial_contexts(Trial *trial);
void trial_programs(Trial *trial, const GPtrArray *inputs);
void trial_exported(Trial *trial, const char *path);

/* server_sql.c */
void trial_sql(Trial *trial, double seconds, guint32 seed);
void trial_script(Trial *trial, const char *path);

/* server_pgbench.c */
int server_pgbench(const Target *target);

/* command_server.c.  Reports and saves a finding with the file that shows it. */
void trial_report(Trial *trial, const char *kind, const char *message, const char *details,
				  const char *name, const char *contents);

#endif
