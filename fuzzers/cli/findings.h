/* The findings of one command: each fault once, reduced, reported and saved. */
#ifndef CLI_FINDINGS_H
#define CLI_FINDINGS_H

#include <jansson.h>

#include "cli/runner.h"

typedef struct Findings
{
	const Target *target;
	char *out; /* absolute; NULL if nothing is to be saved */
	double reduce_seconds;
	json_t *list;
	GHashTable *seen;
	double first_seconds; /* negative until there is one */
	unsigned unreplayed;  /* crashes that did not happen again */
	const char *doubt;    /* why the run cannot pass, or NULL */
	void (*on_finding)(json_t *finding, const char *dir, void *argument); /* may be NULL */
	void *argument;
} Findings;

/* --out, made if need be; without it, a new folder in the cache if `wanted`, else NULL. */
char *out_dir(bool wanted);

Findings *findings_new(const Target *target, char *out);

/*
 * Runs a program that failed again, and reports it unless its fault was seen before.  `path` is
 * where the user has it, or NULL.  Returns false if it does not fail now.
 */
bool findings_add(Findings *findings, const Sanitizer *sanitizer, const Program *program,
				  const char *path);

/* The same for an outcome that no Runner can give again, so it is not reduced. */
void findings_add_as_is(Findings *findings, const Sanitizer *sanitizer, const Outcome *outcome,
						const Program *program, const char *path);

/* For a finding that is no program: its folder (NULL without --out), its files, and its entry. */
char *finding_dir(const Findings *findings, const char *kind, const char *site);
void save_in(const char *dir, const char *name, const void *data, size_t size);
void list_finding(Findings *findings, const char *kind, const char *dir, const char *message);

/* Keeps an input that crashed an engine but passes alone. */
void findings_add_unreplayed(Findings *findings, const Program *program, const char *log);

/* Writes summary.json, with the members of `extra`, which it frees. */
void findings_summarize(const Findings *findings, const char *engine, double seconds, guint64 execs,
						json_t *extra);

/* Prints the last line and returns the exit status.  `work` is as in "120 inputs". */
int findings_verdict(const Findings *findings, const char *work);

/* A member of a JSON object; 0 or "" if it has none. */
double member_number(const json_t *object, const char *key);
const char *member_text(const json_t *object, const char *key);

/* A JSON string, whatever bytes the text has. */
json_t *json_text(const char *text);
void write_json(const char *path, const json_t *value);

/* Shrinks a program for at most `seconds`.  Returns false if the time ran out. */
bool reduce_keeping(Runner *runner, Program *program, Kind kind, double seconds);

/* report.c.  `program` is the one that gave the outcome, and `path` where it is stored. */
char *report_text(const Target *target, const Sanitizer *sanitizer, const Outcome *outcome,
				  const Program *program, const char *path);
char *replay_command(const Target *target, const Sanitizer *sanitizer, const char *path);

#endif
