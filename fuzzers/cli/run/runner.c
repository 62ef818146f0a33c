/* One replay process serves many programs.  If it dies, its log and its progress tell why. */
#include "cli/run/runner.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/build/base.h"
#include "cli/build/toolchain.h"
#include "cli/run/diagnose.h"
#include "cli/run/harness.h"
#include "cli/run/interleaving.h"
#include "cli/run/unions.h"
#include "cli/util/surroundings.h"
#include "program/bytes.h"

/* How much more CPU time a call may take where it is not optimised, or its work is not counted. */
#define OTHER_BUILD_SLOWDOWN 3
#define VALGRIND_SLOWDOWN 10

/* For a call that has hung in this binary already, so that a corpus or a reduction takes seconds.
 */
#define SHORT_PATIENCE ((Patience){0.1, 0.5})

/* Runs for a report get the full patience: the first, the repeated and the reduced program. */
#define PATIENT_HANGS 3

/* A program whose calls all return, but sleep this long together, gets no verdict. */
#define MAX_SLEEP_SECONDS 300

#define MAX_REMEMBERED 1024

static const Sanitizer sanitizers[] = {
	{"asan", BUILD_ASAN, false},           {"asan-O0", BUILD_ASAN_O0, false},
	{"no-assert", BUILD_NO_ASSERT, false}, {"32-bit", BUILD_32_BIT, false},
	{"msan", BUILD_MSAN, false},           {"valgrind", BUILD_PLAIN, true},
	{"none", BUILD_PLAIN, false},          {"real", BUILD_REAL, false},
	{"cost", BUILD_COST, false},           {"tsan", BUILD_TSAN, false},
	{"fast", BUILD_FAST, false},
};

const Sanitizer measuring_build = {"none", BUILD_MEASURE, false};
const Sanitizer in_server = {"the server", BUILD_COUNT, false};

struct Runner
{
	const Target *target;
	const Sanitizer *sanitizer;
	char *binary;
	GPtrArray *settings;
	Harness *harness;
	bool symbolizes;
	GString *unread;
	char *start_log;
	unsigned flags; /* of the program that is running */
	bool hung, spares_base;
	Runner *base; /* NULL until a union needs it */
};

/* These outlast a runner.  The first counts by binary and call, the second holds Findings. */
static GHashTable *patient_hangs, *remembered;

const Sanitizer *
sanitizer_named(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(sanitizers); i++)
		if (!name || g_ascii_strcasecmp(name, sanitizers[i].name) == 0)
			return &sanitizers[i];
	die("--san does not know \"%s\"; it takes asan, asan-O0, no-assert, 32-bit, msan, valgrind, "
		"tsan, real, fast, cost or none",
		name);
}

Runner *
runner_new(const Target *target, const Sanitizer *sanitizer)
{
	Runner *runner = g_new0(Runner, 1);

	tools_require(sanitizer->name, NULL);
	runner->target = target;
	runner->sanitizer = sanitizer;
	runner->binary = target_binary(target, sanitizer->build);
	runner->settings = g_ptr_array_new_with_free_func(g_free);
	runner->unread = g_string_new(NULL);
	if (sanitizer->build == BUILD_MEASURE)
		add_malloc_settings(runner->settings);
	if (!remembered)
	{
		patient_hangs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
		remembered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	}
	return runner;
}

void
runner_set(Runner *runner, const char *setting)
{
	g_ptr_array_add(runner->settings, g_strdup(setting));
}

bool
runner_saw_state(const Runner *runner)
{
	return runner->harness && runner->harness->progress->hints.keeps_state;
}

char *
runner_log(const Runner *runner)
{
	return g_strdup(runner->start_log ? runner->start_log : "");
}

static char *
call_key(const Runner *runner)
{
	return g_strdup_printf("%s %d %d", runner->binary, runner->sanitizer->valgrind,
						   runner->harness->progress->call);
}

static int
hangs_in_this_call(const Runner *runner)
{
	g_autofree char *key = g_hash_table_size(patient_hangs) > 0 ? call_key(runner) : NULL;

	return key ? GPOINTER_TO_INT(g_hash_table_lookup(patient_hangs, key)) : 0;
}

static bool
is_patient(const Runner *runner)
{
	return hangs_in_this_call(runner) < (runner->flags & REQUEST_STACKS ? PATIENT_HANGS : 1);
}

static Patience
patience_of(const Runner *runner)
{
	Patience patience = is_patient(runner) ? USUAL_PATIENCE : SHORT_PATIENCE;

	if (runner->sanitizer->build != BUILD_ASAN)
		patience.cpu *= runner->sanitizer->valgrind ? VALGRIND_SLOWDOWN : OTHER_BUILD_SLOWDOWN;
	return patience;
}

/* Closing its input lets it exit by itself, and so write a coverage profile. */
static void
stop(Runner *runner)
{
	if (runner->harness)
		harness_wait(runner->harness, USUAL_PATIENCE);
	g_clear_pointer(&runner->harness, harness_free);
	g_string_truncate(runner->unread, 0);
}

static void
free_one(Runner *runner)
{
	stop(runner);
	g_string_free(runner->unread, TRUE);
	g_ptr_array_unref(runner->settings);
	g_free(runner->start_log);
	g_free(runner->binary);
	g_free(runner);
}

void
runner_free(Runner *runner)
{
	if (runner->base)
		free_one(runner->base);
	free_one(runner);
}

/* NULL if the process has ended or hangs, or an interrupt leaves no more time. */
static char *
read_line(Runner *runner)
{
	Harness *harness = runner->harness;
	GString *unread = runner->unread;
	char *end, *line;

	while (!(end = memchr(unread->str, '\n', unread->len)))
	{
		char buffer[4096];
		ssize_t size;

		if (!process_poll(harness->process, WATCH_TICK_SECONDS))
		{
			runner->hung = harness_hangs(harness, patience_of(runner));
			if (runner->hung || grace_is_over())
				return NULL;
			if (harness->watch.all_asleep > MAX_SLEEP_SECONDS)
				die("the target has slept for %d s in one program", MAX_SLEEP_SECONDS);
			continue;
		}
		size = read(harness->process->from, buffer, sizeof buffer);
		if (size == 0 || (size < 0 && errno != EINTR))
			return NULL;
		g_string_append_len(unread, buffer, MAX(size, 0));
	}
	line = g_utf8_make_valid(unread->str, end - unread->str);
	g_string_erase(unread, 0, end + 1 - unread->str);
	return line;
}

static void
start(Runner *runner, bool symbolize)
{
	const char *plain[] = {runner->binary, SERVE_ARGUMENT, NULL};
	/* NOLINTBEGIN(bugprone-suspicious-missing-comma): one word has a number joined to it */
	const char *valgrind[] = {"valgrind",
							  "--command-line-only=yes",
							  "-q",
							  "--log-fd=" G_STRINGIFY(REPORT_FD),
							  "--child-silent-after-fork=yes",
							  "--error-exitcode=99",
							  "--exit-on-first-error=yes",
							  "--leak-check=no",
							  "--vgdb=no",
							  "--fullpath-after=",
							  symbolize ? "--track-origins=yes" : "--track-origins=no",
							  runner->binary,
							  SERVE_ARGUMENT,
							  NULL};
	/* NOLINTEND(bugprone-suspicious-missing-comma) */
	/* Symbolizing takes longer than all else together, and the reducer has no use for it. */
	g_autofree char *common = g_strdup_printf(
		"symbolize=%d:handle_abort=1:handle_sigill=1:print_stacktrace=1:color=never", symbolize);
	g_autofree char *asan =
		g_strconcat("ASAN_OPTIONS=detect_leaks=0:quarantine_size_mb=64:print_legend=0:", common,
					symbolize ? "" : ":malloc_context_size=0", NULL);
	g_autofree char *ubsan = g_strconcat("UBSAN_OPTIONS=", common, NULL),
					*msan = g_strconcat("MSAN_OPTIONS=", common, NULL);
	uint64_t skipped = 0;
	g_autofree char *tsan = NULL;
	g_autoptr(GPtrArray) settings = g_ptr_array_new();
	g_autofree char *greeting = NULL;
	const char *rest;

	g_ptr_array_extend(settings, runner->settings, NULL, NULL);
	g_ptr_array_add(settings, asan);
	g_ptr_array_add(settings, ubsan);
	g_ptr_array_add(settings, msan);
	names_parse(kind_names, KIND_COUNT, runner->target->rules.skip, &skipped);
	tsan = g_strconcat("TSAN_OPTIONS=", common, skipped >> KIND_RACE & 1 ? ":report_bugs=0" : "",
					   NULL);
	g_ptr_array_add(settings, tsan);
	g_ptr_array_add(settings, NULL);
	runner->harness = harness_start(runner->target, runner->sanitizer->valgrind ? valgrind : plain,
									(const char *const *) settings->pdata);
	runner->symbolizes = symbolize;
	greeting = read_line(runner);
	if (grace_is_over())
		return;
	if (!greeting ||
		message_receive(greeting, &(Finding){0}, &(RunStats){0}, &rest) != MESSAGE_READY)
	{
		harness_wait(runner->harness, USUAL_PATIENCE);
		harness_die_at_start(runner->harness, "the replay binary");
	}
	process_poll(runner->harness->process, 0);
	g_free(runner->start_log);
	runner->start_log = process_log_tail(runner->harness->process, LOG_EXCERPT_BYTES);
}

static void
send_program(Runner *runner, const Program *program, unsigned flags, double limit)
{
	static struct
	{
		Request request;
		uint8_t bytes[PROGRAM_MAX_BYTES];
	} message;
	const char *at = (const char *) &message;

	message.request.flags =
		flags | (runner->sanitizer->build == BUILD_ASAN ? REQUEST_COUNTED_WORK : 0);
	message.request.union_limit = limit;
	message.request.size = (uint32_t) bytes_encode(program, message.bytes, sizeof message.bytes);
	for (size_t left = sizeof(Request) + message.request.size; left > 0;)
	{
		ssize_t sent = write(runner->harness->process->to, at, left);

		if (sent < 0)
			return; /* it died, which the missing answer will show */
		at += sent;
		left -= (size_t) sent;
	}
}

static void
take_hang(const Runner *runner, Outcome *outcome)
{
	const Watch *watch = &runner->harness->watch;

	outcome_set_finding(outcome, KIND_HANG, "", "the call returns",
						watch->asleep > patience_of(runner).asleep
							? "it is blocked, and nothing wakes it"
							: "it goes on using the CPU, and does not return");
	if (is_patient(runner))
		g_hash_table_insert(patient_hangs, call_key(runner),
							GINT_TO_POINTER(hangs_in_this_call(runner) + 1));
}

static void
take_death(Runner *runner, Outcome *outcome)
{
	Process *process = runner->harness->process;
	g_autofree char *log = NULL;
	bool hung = runner->hung || !harness_wait(runner->harness, patience_of(runner));
	int ended_by;

	process_stop(process, SIGKILL, 0);
	ended_by = !hung && WIFSIGNALED(process->status) ? WTERMSIG(process->status) : 0;
	/* A service manager signals every process at once. */
	outcome->cut_short = (hung && !runner->hung && interrupted()) ||
						 (interrupted() && (ended_by == SIGTERM || ended_by == SIGINT));
	if (outcome->cut_short)
		return;
	log = capture_tail(&process->reports, LOG_REPORT_BYTES);
	outcome->finding.where = *runner->harness->progress;
	if (ended_by == SIGKILL || ended_by == SIGXCPU || ended_by == SIGXFSZ)
		die("the replay binary was killed from outside; the machine may be out of memory, or a "
			"ulimit too low");
	/* Never accuse a patch of what happened while none of its code was running. */
	if (outcome->finding.where.call <= CALL_NONE || outcome->finding.where.call >= CALL_COUNT)
		die("%s%stbmfuzz's own code %s outside any call of the target, at operation %d",
			process_log_tail(process, LOG_EXCERPT_BYTES), log, hung ? "hung" : "failed",
			outcome->finding.where.op + 1);
	/* A sanitizer that is slow to finish its report has still made one. */
	if (hung && !strstr(log, "Sanitizer") && !strstr(log, "runtime error"))
		take_hang(runner, outcome);
	else
		diagnose_death(outcome, log, process->status);
}

static char *
program_key(const Runner *runner, const Program *program)
{
	g_autoptr(GBytes) bytes = program_bytes(program);
	g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA1, bytes);

	return g_strconcat(runner->binary, runner->sanitizer->name, hash, NULL);
}

static void
remember(const Runner *runner, const Program *program, const Finding *finding)
{
	if (g_hash_table_size(remembered) >= MAX_REMEMBERED)
		g_hash_table_remove_all(remembered);
	g_hash_table_insert(remembered, program_key(runner, program),
						g_memdup2(finding, sizeof *finding));
}

/* With no time to run a program again, a finding that it gave before must not be lost. */
static Outcome *
recall(const Runner *runner, const Program *program)
{
	g_autofree char *key = program_key(runner, program);
	const Finding *finding = g_hash_table_lookup(remembered, key);
	Outcome *outcome = outcome_new();

	outcome->found = finding != NULL;
	outcome->cut_short = !finding;
	if (finding)
		outcome->finding = *finding;
	return outcome;
}

void
runner_send(Runner *runner, const Program *program, unsigned flags, double limit)
{
	bool symbolize = flags & REQUEST_STACKS;

	runner->flags = flags;
	runner->hung = false;
	if (runner->harness && runner->symbolizes != symbolize)
		stop(runner);
	if (!runner->harness && !grace_is_over())
		start(runner, symbolize);
	if (!runner->harness || grace_is_over())
		return;
	runner->harness->watch = (Watch){0};
	g_string_truncate(runner->harness->process->output.text, 0);
	g_string_truncate(runner->harness->process->reports.text, 0);
	send_program(runner, program, flags, limit);
}

Outcome *
runner_receive(Runner *runner, const Program *program)
{
	bool done = false;
	Outcome *outcome;
	Process *process;

	if (!runner->harness || grace_is_over())
		return recall(runner, program);
	outcome = outcome_new();
	process = runner->harness->process;
	for (char *line; !done && (line = read_line(runner)); g_free(line))
		done = outcome_take_line(outcome, line);
	process_poll(process, 0);
	if (!done)
		take_death(runner, outcome);
	else if (runner->symbolizes && outcome->finding.stack[0])
		diagnose_frames(outcome, runner->binary);
	if (outcome->found)
	{
		outcome->interleaving =
			runner->symbolizes ? interleaving_text(outcome, runner->binary) : NULL;
		outcome->output = capture_tail(&process->output, LOG_EXCERPT_BYTES);
		remember(runner, program, &outcome->finding);
	}
	if (!done)
		stop(runner);
	if (outcome->cut_short)
	{
		outcome_free(outcome);
		return recall(runner, program);
	}
	/* Without a sanitizer, a faulty target may have damaged the process. */
	if (outcome->found && runner->sanitizer->build == BUILD_PLAIN && !runner->sanitizer->valgrind)
		stop(runner);
	return outcome;
}

static Outcome *
run_once(Runner *runner, const Program *program, unsigned flags, double limit)
{
	runner_send(runner, program, flags, limit);
	return runner_receive(runner, program);
}

static Outcome *
run_for_union(void *argument, bool on_base, const Program *program)
{
	Runner *runner = argument;
	/* Any other flag changes only what is reported, but dropping the second would restart the
	 * process. */
	unsigned flags = runner->flags & (REQUEST_MEASURING | REQUEST_STACKS);
	const Target *base;

	if (!on_base)
		return run_once(runner, program, flags, 0);
	if (!runner->base && !interrupted() &&
		(base = target_base(runner->target, runner->sanitizer->build)))
		runner->base = runner_new(base, runner->sanitizer);
	return runner->base ? run_once(runner->base, program, flags & ~REQUEST_STACKS, 0) : NULL;
}

Outcome *
runner_run(Runner *runner, const Program *program, unsigned flags)
{
	Outcome *outcome = run_once(runner, program, flags, 0);
	double limit;

	if (!runner_asks_base(runner->target) || (flags & REQUEST_MEASURE) || runner->spares_base ||
		(limit = union_limit(program, outcome, run_for_union, runner)) == 0)
		return outcome;
	outcome_free(outcome);
	return run_once(runner, program, flags, limit);
}

void
runner_spare_base(Runner *runner)
{
	runner->spares_base = true;
}

bool
runner_asks_base(const Target *target)
{
	return !target->spec.is_base && !target_is_own_base(target);
}

const Input *
runner_first_failure(Runner *runner, const GPtrArray *inputs, Outcome **found)
{
	for (guint i = 0; i < inputs->len; i++)
	{
		g_autoptr(Outcome) outcome = runner_run(runner, input_program(inputs->pdata[i]), 0);

		die_if_interrupted();
		if (outcome->found)
		{
			*found = g_steal_pointer(&outcome);
			return inputs->pdata[i];
		}
	}
	return NULL;
}
