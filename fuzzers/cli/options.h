/* The command line, as every command sees it. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/target.h"

typedef struct Options
{
	TargetSpec target;
	char *skip, *mode; /* lists with commas, checked; never NULL */
	char *engine;
	char *strategy;
	double seconds; /* negative if not given */
	int jobs;       /* 0 if not given */
	gint64 seed;    /* negative if not given */
	char *corpus;
	gboolean no_corpus;
	char *out;
	char *san;
	gboolean trace;
	gboolean sweep;
	gboolean sql, regress, pgbench;
	gboolean keep_going;
	char *junit;
	char *output;
	int count, depth;
	char *only;
	char *canary;
	char *base, *base_src;
	char **files; /* never NULL */
} Options;

extern Options options;

/* To the --output file, or to standard output. */
void write_output(const char *text);

/* The target without the patches under review, or as --base and --base-src say. */
Target *base_target(const Target *patched);

/* Each returns the exit status. */
int command_fuzz(void);
int command_run(void);
int command_regress(void);
int command_check(void);
int command_show(void);
int command_reduce(void);
int command_export(void);
int command_binary(void);
int command_coverage(void);
int command_mutate(void);
int command_prune(void);
int command_exhaust(void);
int command_catalogue(void);
int command_bench(void);
int command_campaign(void);
int command_compare(void);
int command_server(void);

#endif
