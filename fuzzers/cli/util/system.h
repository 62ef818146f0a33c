/* What every part of the command shares: exit statuses, messages, the clock and signals. */
#ifndef CLI_UTIL_SYSTEM_H
#define CLI_UTIL_SYSTEM_H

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

/*
 * For `git bisect run`, STATUS_TROUBLE skips the commit once note_source_opened() has been called.
 * Before that it would be the same for every commit, so it ends the search, as an interrupt does.
 */
void use_bisect_statuses(void);
void note_source_opened(void);

/* What the process exits with, for one of the three statuses. */
int exit_status(int status);

/* From now on, what this process or a fork of it has said is not said again. */
void say_each_once(void);

/* Prints "tbmfuzz: ..." on standard error; die() then exits with STATUS_TROUBLE. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
G_NORETURN void die(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Has die() call `handler` first, once, and not in a forked child.  It replaces any earlier one. */
void on_die(void (*handler)(const char *cause, void *argument), void *argument);

/* For a forked task whose parent tells the cause: die() writes it to this file, and is silent. */
void die_into_file(const char *path);

/* Seconds on a monotonic clock. */
double now(void);

/* How many cores this process may run on, which taskset or a container can limit. */
guint usable_cores(void);

/* Gives every signal its default action, and blocks none. */
void reset_signals(void);

/*
 * After this, SIGINT, SIGTERM and SIGHUP set interrupted(), so that loops can save their work.
 * Once grace_is_over(), nothing should wait for a child.  Within 2 s the process ends regardless.
 */
void handle_signals(void);
bool interrupted(void);
bool grace_is_over(void);
void die_if_interrupted(void);

/* From now on, an interrupt ends the command with STATUS_FINDING. */
void note_finding_reported(void);

/* Loops over a GPtrArray, which must not change meanwhile.  An empty one may have no storage. */
#define FOR_EACH(type, item, array)                                                                \
	for (type * item, **item##_next = (type **) (array)->pdata;                                    \
		 item##_next && item##_next < (type **) (array)->pdata + (array)->len &&                   \
		 ((item) = *item##_next++, true);)

/* Adds a formatted word to an array that owns it. */
#define ADD_WORD(list, ...) g_ptr_array_add(list, g_strdup_printf(__VA_ARGS__))

#endif
