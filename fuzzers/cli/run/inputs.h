/* The programs that files and folders hold. */
#ifndef CLI_RUN_INPUTS_H
#define CLI_RUN_INPUTS_H

#include "cli/util/system.h"
#include "program/program.h"

typedef struct Input
{
	char *path;
	GBytes *bytes;           /* the program in its byte form */
	guint64 cost;            /* about the TIDs and pages that it handles */
	char *san, *mode, *skip; /* what a report's command says; NULL for any other file */
} Input;

GPtrArray *inputs_new(void);

/*
 * Adds a file, or every input in a folder or an archive.  A file that is no program is named, with
 * the cause, and counted in the result.
 */
unsigned inputs_add(GPtrArray *inputs, const char *path);

/* Adds the files in a folder that an engine wrote, which are bytes whatever they look like. */
void inputs_add_raw(GPtrArray *inputs, const char *dir);

/* The inputs at these paths; by default the shipped corpus.  Dies on a bad one, or on none. */
GPtrArray *inputs_load(char *const *paths);
char *corpus_dir(void);

/* Dies unless the file holds exactly one input. */
GPtrArray *inputs_load_one(const char *path);

/* Quickest first, so that a finding comes soon and a deadline cuts off the fewest. */
void inputs_sort_by_cost(GPtrArray *inputs);

/* The same, but the few slowest are reversed, so that jobs that share the list end together. */
void inputs_sort_for_jobs(GPtrArray *inputs);

/* Keeps the first of each program. */
void inputs_drop_duplicates(GPtrArray *inputs);

/* These return a buffer that the next call reuses. */
const Program *input_program(const Input *input);
Program *load_or_die(const char *path);
const Program *load_raw(const char *path);

/* A program's two forms; the caller frees them. */
GBytes *program_bytes(const Program *program);
char *program_text(const Program *program);

/* Stores a program in a folder under the SHA-1 of its bytes, as libFuzzer names its own. */
void store_input(const char *dir, GBytes *bytes);

#endif
