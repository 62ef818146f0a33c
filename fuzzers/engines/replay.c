/*
 * Runs programs with no engine: the files named, for gdb and Valgrind, or with --serve those that
 * the tbmfuzz command sends.  protocol/message.h describes that exchange.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver/feedback.h"
#include "driver/ops/run.h"
#include "driver/tally.h"
#include "program/bytes.h"
#include "program/file.h"
#include "shim/tools.h"

static Program program;

/* NOLINTNEXTLINE(bugprone-reserved-identifier): there only under a sanitizer */
extern void __sanitizer_set_report_fd(void *descriptor) __attribute__((weak));

static void
report_to(intptr_t descriptor)
{
	if (__sanitizer_set_report_fd)
		__sanitizer_set_report_fd((void *) descriptor); /* NOLINT(performance-no-int-to-ptr) */
}

/* Or a sanitizer would make a file for it in the current folder. */
static void
in_forked_child(void)
{
	report_to(STDERR_FILENO);
}

/* What the target prints is unbuffered, so that a crash does not lose it. */
static void
keep_apart_from_target(void)
{
	fcntl(CHANNEL_FD, F_SETFD, FD_CLOEXEC);
	fcntl(REPORT_FD, F_SETFD, FD_CLOEXEC);
	report_to(REPORT_FD);
	pthread_atfork(NULL, NULL, in_forked_child);
	setvbuf(stdout, NULL, _IONBF, 0);
}

static void
send_edges(FILE *out)
{
	size_t count;
	uint8_t *edges = driver_edges(&count);

	/* The counters are cleared before the next run, so they can hold the text. */
	for (size_t i = 0; i < count; i++)
		edges[i] = edges[i] ? '1' : '0';
	message_send(out, MESSAGE_EDGES, "%.*s", (int) count, count ? (char *) edges : "");
}

static int
serve(void)
{
	static uint8_t bytes[PROGRAM_MAX_BYTES];
	FILE *in = fdopen(CHANNEL_FD, "r"), *out = fdopen(CHANNEL_FD, "w");
	Request request;

	if (!in || !out)
	{
		perror(SERVE_ARGUMENT " is for the tbmfuzz command");
		return 2;
	}
	keep_apart_from_target();
	message_send(out, MESSAGE_READY, "%s", "");
	while (fread(&request, sizeof request, 1, in) == 1)
	{
		const Finding *result;

		if (request.size > sizeof bytes || fread(bytes, 1, request.size, in) != request.size)
			return 2;
		bytes_decode(&program, bytes, request.size);
		driver_options.trace = request.flags & REQUEST_TRACE ? out : NULL;
		driver_options.script = request.flags & REQUEST_SCRIPT ? out : NULL;
		driver_options.turns = request.flags & (REQUEST_TURNS | REQUEST_STACKS) ? out : NULL;
		driver_options.points = request.flags & REQUEST_POINTS ? out : NULL;
		driver_options.stacks = request.flags & REQUEST_STACKS;
		driver_options.counted_work = request.flags & REQUEST_COUNTED_WORK;
		driver_options.union_limit = request.union_limit;
		driver_options.bare = request.flags & REQUEST_BARE;
		driver_options.measuring = request.flags & (REQUEST_MEASURING | REQUEST_MEASURE);
		driver_options.timed = request.flags & REQUEST_TIMED;
		driver_options.tally = request.flags & REQUEST_TALLY;
		if (request.flags & REQUEST_EDGES)
			driver_clear_coverage();
		result =
			request.flags & REQUEST_MEASURE ? driver_measure(&program, out) : driver_run(&program);
		if (driver_options.tally)
			tally_report(out);
		if (request.flags & REQUEST_EDGES)
			send_edges(out);
		if (result)
			message_send_finding(out, result);
		message_send_done(out, &driver_stats.run);
	}
	return 0;
}

static int
replay(const char *path)
{
	static char error[FILE_ERROR_SIZE];
	const Finding *result;

	if (!program_load(&program, path, error))
	{
		fprintf(stderr, "%s\n", error);
		return 2;
	}
	result = driver_run(&program);
	printf("%s: %s\n", path, result ? "a finding" : "ok");
	if (result)
		message_send_finding(stdout, result);
	return result != NULL;
}

int
main(int argc, char **argv)
{
	const char *preloaded = KNOWS_VALGRIND ? NULL : getenv("LD_PRELOAD");
	int status = 0;

	/* Without its requests, Valgrind would take each of our allocations for initialized. */
	if (preloaded && strstr(preloaded, "vgpreload"))
	{
		fputs("This was built before valgrind/memcheck.h was installed; run the command again.\n",
			  stderr);
		return 2;
	}
	driver_read_environment();
	if (argc == 2 && strcmp(argv[1], SERVE_ARGUMENT) == 0)
		return serve();
	if (argc < 2)
	{
		fprintf(stderr, "usage: %s FILE...\n", argv[0]);
		return 2;
	}
	for (int i = 1; i < argc; i++)
	{
		int one = replay(argv[i]);

		status = one > status ? one : status;
	}
	return status;
}
