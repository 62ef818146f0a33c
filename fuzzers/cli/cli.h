/* What every part of the tbmfuzz command shares: exit statuses, messages, files, processes. */
#ifndef CLI_H
#define CLI_H

#include <glib.h>
#include <stdbool.h>

#define TBMFUZZ_VERSION "0.1.0"

/* A broken set-up is never a finding and never a pass. */
enum
{
	STATUS_CLEAN = 0,
	STATUS_FINDING = 1,
	STATUS_TROUBLE = 2
};

/* Prints "tbmfuzz: ..." on standard error; die() then exits with STATUS_TROUBLE. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
G_NORETURN void die(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The folder that holds fuzzers/, oracle/, corpus/ and ci/. */
const char *home_dir(void);

/* $TBMFUZZ_CACHE, or tbmfuzz in the user's cache folder; absolute, and created. */
const char *cache_dir(void);

/* A folder of this process's own inside the cache, removed at exit. */
const char *scratch_dir(void);

/* Gives a forked process a scratch folder of its own, inside its parent's. */
void scratch_split(void);

/* Seconds on a monotonic clock. */
double now(void);

/* These die on failure.  write_file() makes missing folders and replaces the file atomically. */
void make_dir(const char *path);
char *read_file(const char *path, size_t *size);
void write_file(const char *path, const void *data, size_t size);
void remove_tree(const char *path);

/* The full paths in a folder, sorted, without hidden ones; empty if there is no such folder. */
GPtrArray *list_dir(const char *path);

/* Whether it can reach make, a shell or a configuration file unquoted. */
bool is_plain_path(const char *path);

/* Has ci/setup.sh install what is missing of a group, or dies. */
void install_packages(const char *group);

/* A word as a shell needs it: quoted only if it must be. */
char *shell_word(const char *word);

/*
 * Runs a command to its end and returns whether it succeeded.  With `output`, standard output and
 * error are captured together; without, both go to our standard error.
 */
bool run_command(const char *const *argv, char **output);

#endif
