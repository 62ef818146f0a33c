/* Messages, the clock and signals. */
#include "cli/util/system.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

/* After a signal: how long work in hand may take, and when we end whatever we are blocked in. */
#define GRACE_SECONDS 0.8
#define LAST_MOMENT ((struct timeval){1, 800000})

/* `git bisect run` skips a commit at 125, and stops at 128 or more. */
#define BISECT_SKIP 125
#define BISECT_STOP 128

/* Later messages than these may be repeated. */
#define REMEMBERED_MESSAGES 512

static _Atomic guint64 *said; /* hashes, in memory that forks share */
static const char *cause_file;
static pid_t cause_owner; /* its own forks speak for themselves */
static volatile sig_atomic_t for_bisect, source_opened;
static volatile sig_atomic_t signal_came, interrupted_status = STATUS_TROUBLE;
static volatile double signal_time;

static struct
{
	void (*handler)(const char *cause, void *argument);
	void *argument;
	pid_t owner;
} dying;

void
use_bisect_statuses(void)
{
	for_bisect = true;
}

void
note_source_opened(void)
{
	source_opened = true;
}

int
exit_status(int status)
{
	if (for_bisect && signal_came)
		return BISECT_STOP + SIGINT;
	if (for_bisect && status == STATUS_TROUBLE)
		return source_opened ? BISECT_SKIP : BISECT_STOP;
	return status;
}

void
say_each_once(void)
{
	void *memory = mmap(NULL, REMEMBERED_MESSAGES * sizeof *said, PROT_READ | PROT_WRITE,
						MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	said = memory == MAP_FAILED ? NULL : memory;
}

static bool
is_news(const char *text)
{
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, text, -1);
	guint64 hash;

	digest[2 * sizeof hash] = '\0';
	hash = g_ascii_strtoull(digest, NULL, 16);
	for (int i = 0; said && i < REMEMBERED_MESSAGES; i++)
	{
		guint64 found = 0;

		if (atomic_compare_exchange_strong(&said[i], &found, hash) || found == hash)
			return found == 0;
	}
	return true;
}

G_GNUC_PRINTF(1, 0) static void vsay(const char *format, va_list args)
{
	g_autofree char *text = g_strdup_vprintf(format, args);

	fflush(stdout);
	if (is_news(text))
		fprintf(stderr, "tbmfuzz: %s\n", text);
}

void
say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsay(format, args);
	va_end(args);
}

void
on_die(void (*handler)(const char *cause, void *argument), void *argument)
{
	dying.handler = handler;
	dying.argument = argument;
	dying.owner = getpid();
}

void
die_into_file(const char *path)
{
	cause_file = path;
	cause_owner = getpid();
}

void
die(const char *format, ...)
{
	char *cause;
	va_list args;

	va_start(args, format);
	cause = g_strdup_vprintf(format, args);
	va_end(args);
	if (cause_owner != getpid() || !g_file_set_contents(cause_file, cause, -1, NULL))
		say("%s", cause);
	if (dying.handler && dying.owner == getpid())
	{
		dying.owner = 0; /* the handler may die too */
		dying.handler(cause, dying.argument);
	}
	g_free(cause);
	exit(exit_status(STATUS_TROUBLE));
}

guint
usable_cores(void)
{
	cpu_set_t cores;

	return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (guint) CPU_COUNT(&cores)
														   : g_get_num_processors();
}

double
now(void)
{
	return (double) g_get_monotonic_time() / G_USEC_PER_SEC;
}

static void
end_now(int number G_GNUC_UNUSED)
{
	_exit(exit_status(interrupted_status));
}

static void
note_signal(int number)
{
	if (signal_came && number == SIGINT)
		end_now(number);
	if (signal_came)
		return;
	signal_time = now();
	signal_came = true;
	sigaction(SIGALRM, &(struct sigaction){.sa_handler = end_now}, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){.it_value = LAST_MOMENT}, NULL);
}

static void
ignore_signal(int number G_GNUC_UNUSED)
{
}

void
reset_signals(void)
{
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

void
handle_signals(void)
{
	struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
	bool under_nohup = signal(SIGHUP, SIG_IGN) == SIG_IGN;

	reset_signals();
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, under_nohup ? &(struct sigaction){.sa_handler = SIG_IGN} : &action, NULL);
	/* A handler, not SIG_IGN, which children would inherit. */
	action.sa_handler = ignore_signal;
	sigaction(SIGPIPE, &action, NULL);
	sigaction(SIGXFSZ, &action, NULL);
}

bool
interrupted(void)
{
	return signal_came;
}

bool
grace_is_over(void)
{
	return signal_came && now() - signal_time > GRACE_SECONDS;
}

void
note_finding_reported(void)
{
	interrupted_status = STATUS_FINDING;
}

void
die_if_interrupted(void)
{
	if (!signal_came)
		return;
	say("interrupted");
	exit(exit_status(interrupted_status));
}
