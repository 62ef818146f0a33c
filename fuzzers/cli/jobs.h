/* Runs numbered tasks side by side, each in a process of its own. */
#ifndef CLI_JOBS_H
#define CLI_JOBS_H

#include "cli/cli.h"

/* Runs in the child, and returns its result as text. */
typedef char *(*Task)(guint number, void *argument);

/* Runs in the parent, as tasks end.  `result` is NULL if the task died. */
typedef void (*TaskDone)(guint number, const char *result, void *argument);

/* --jobs, or the number of processors. */
int chosen_jobs(void);
void run_tasks(guint count, Task task, TaskDone done, void *argument);

#endif
