/* A pool of forked tasks.  Results come back in files. */
#include "cli/util/jobs.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/util/files.h"

#define POLL_MICROSECONDS 2000

static char *
result_path(guint number)
{
	return g_strdup_printf("%s/task-%u", scratch_dir(), number);
}

static pid_t
start_task(guint number, Task task, void *argument)
{
	g_autofree char *path = result_path(number);
	const char *result;
	pid_t pid, parent = getpid();

	fflush(NULL);
	pid = fork();
	if (pid < 0)
		die("cannot start a process: %s", g_strerror(errno));
	if (pid > 0)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(STATUS_TROUBLE);
	scratch_split();
	result = task(number, argument);
	remove_tree(scratch_dir());
	write_file(path, result, strlen(result));
	fflush(NULL);
	_exit(0);
}

/* Returns 0 if all still run.  An interrupt makes their results void, so it kills them. */
static pid_t
reap_task(GHashTable *running)
{
	GHashTableIter each;
	void *pid;

	for (g_hash_table_iter_init(&each, running); g_hash_table_iter_next(&each, &pid, NULL);)
	{
		if (interrupted())
			kill(GPOINTER_TO_INT(pid), SIGKILL);
		if (waitpid(GPOINTER_TO_INT(pid), NULL, WNOHANG) != 0)
			return GPOINTER_TO_INT(pid);
	}
	g_usleep(POLL_MICROSECONDS);
	return 0;
}

void
run_tasks(guint count, int jobs, Task task, TaskDone done, void *argument)
{
	g_autoptr(GHashTable) running = g_hash_table_new(NULL, NULL);

	for (guint next = 0; (next < count && !interrupted()) || g_hash_table_size(running) > 0;)
	{
		g_autofree char *path = NULL, *result = NULL;
		void *number;

		if (next < count && !interrupted() && g_hash_table_size(running) < (guint) jobs)
		{
			g_hash_table_insert(running, GINT_TO_POINTER(start_task(next, task, argument)),
								GUINT_TO_POINTER(next));
			next++;
			continue;
		}
		if (!g_hash_table_steal_extended(running, GINT_TO_POINTER(reap_task(running)), NULL,
										 &number))
			continue;
		path = result_path(GPOINTER_TO_UINT(number));
		g_file_get_contents(path, &result, NULL, NULL);
		unlink(path);
		if (!interrupted())
			done(GPOINTER_TO_UINT(number), result, argument);
	}
	die_if_interrupted();
}

/* In memory that the tasks share. */
struct Queue
{
	guint next, count;
};

Queue *
queue_new(guint count)
{
	Queue *queue =
		mmap(NULL, sizeof *queue, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (queue == MAP_FAILED)
		die("cannot map shared memory: %s", g_strerror(errno));
	queue->count = count;
	return queue;
}

bool
queue_take(Queue *queue, guint *number)
{
	*number = __atomic_fetch_add(&queue->next, 1, __ATOMIC_RELAXED);
	return *number < queue->count && !interrupted();
}

void
queue_close(Queue *queue)
{
	__atomic_store_n(&queue->next, queue->count, __ATOMIC_RELAXED);
}

void
queue_free(Queue *queue)
{
	munmap(queue, sizeof *queue);
}

pid_t
background_start(Task task, void *argument)
{
	return start_task(G_MAXUINT, task, argument);
}

void
background_stop(pid_t pid)
{
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}
