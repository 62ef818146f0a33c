/* Runs numbered tasks side by side, each in a process of its own. */
#ifndef CLI_UTIL_JOBS_H
#define CLI_UTIL_JOBS_H

#include <sys/types.h>

#include "cli/util/system.h"

/* Runs in the child, and returns its result as text. */
typedef char *(*Task)(guint number, void *argument);

/* Runs in the parent, as tasks end.  `result` is NULL if the task died. */
typedef void (*TaskDone)(guint number, const char *result, void *argument);

/* Runs tasks 0 to count - 1, `jobs` at a time.  Dies if we are interrupted. */
void run_tasks(guint count, int jobs, Task task, TaskDone done, void *argument);

/* Numbers from 0 for tasks to take one by one, so that none idles while another has work left. */
typedef struct Queue Queue;
Queue *queue_new(guint count);
bool queue_take(Queue *queue, guint *number);
void queue_close(Queue *queue);
void queue_free(Queue *queue);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Queue, queue_free)

/* Starts work that nothing waits for, as the caller would do it anyway.  Stopping it is safe. */
pid_t background_start(Task task, void *argument);
void background_stop(pid_t pid);

#endif
