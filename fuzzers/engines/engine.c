/* Runs one input for an engine. */
#include "engines/engine.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "driver/ops/run.h"
#include "engines/record.h"
#include "program/bytes.h"
#include "shim/tools.h"

#define REST_MICROSECONDS 1000

/* NULL unless the tbmfuzz command started us. */
static EngineRecord *record;

/* Standard error as it was at the start, before libFuzzer or the target could replace it. */
static FILE *messages;

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer's hook */
const char *__asan_default_options(void);

/* The ledger finds leaks.  A short quarantine is enough, as no pointer outlives its program. */
const char *
__asan_default_options(void) /* NOLINT(bugprone-reserved-identifier) */
{
	return "detect_leaks=0:quarantine_size_mb=32:malloc_context_size=0:allocator_release_to_os_"
		   "interval_ms=-1";
}

void
engine_start(void)
{
	driver_read_environment();
/* The work bound was measured with our own compiler flags. */
#ifndef TBMFUZZ_OTHER_FLAGS
	driver_options.counted_work = __asan_poison_memory_region != NULL;
#endif
	driver_options.feedback = true;
	record = getenv(ENV_PROGRESS) ? (EngineRecord *) driver_options.progress : NULL;
	messages = fdopen(dup(STDERR_FILENO), "w");
}

/* Turns are counted and not timed, so that a seed gives the same run each time. */
void
engine_take_turn(uint64_t cost)
{
	static uint32_t taken;
	static int64_t left;
	const char *turn;

	if (!record || (left -= (int64_t) cost) > 0 || !(turn = getenv(ENV_TURN)))
		return;
	/* What a giant took beyond this turn comes off the next. */
	left += strtol(turn, NULL, 10);
	__atomic_store_n(&record->turns_done, taken, __ATOMIC_RELEASE);
	while (__atomic_load_n(&record->turns_given, __ATOMIC_ACQUIRE) == taken)
		usleep(REST_MICROSECONDS);
	taken++;
}

static void
record_input(RecordedInput *input, const uint8_t *bytes, size_t size)
{
	input->size = (uint32_t) (size < sizeof input->bytes ? size : sizeof input->bytes);
	memcpy(input->bytes, bytes, input->size);
	__atomic_store_n(&input->is_set, true, __ATOMIC_RELEASE);
}

static void
record_start(const uint8_t *bytes, size_t size)
{
	uint64_t call = 1ULL << record->progress.call;

	/* The process before this one ended in the middle of that input. */
	if (record->running.is_set && record->progress.call != CALL_NONE &&
		!record->unfinished.is_set && !(record->unfinished_calls & call))
	{
		record->unfinished_calls |= call;
		record_input(&record->unfinished, record->running.bytes, record->running.size);
	}
	record->progress.call = CALL_NONE;
	record->pid = getpid();
	record_input(&record->running, bytes, size);
}

const Program *
engine_run(const uint8_t *bytes, size_t size)
{
	static Program program;
	const Finding *result;

	if (record)
		record_start(bytes, size);
	bytes_decode(&program, bytes, size);
	result = driver_run(&program);
	if (record)
		record->running.is_set = false;
	if (record && !result && driver_stats.run.needs_allowance &&
		!__atomic_load_n(&record->for_base.is_set, __ATOMIC_ACQUIRE))
		record_input(&record->for_base, bytes, size);
	if (result)
	{
		message_send_finding(messages ? messages : stderr, result);
		fflush(NULL);
		abort();
	}
	return &program;
}
