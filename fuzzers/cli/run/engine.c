/* Watches libFuzzer or AFL++ for crashes.  Their files stay in a scratch folder. */
#include "cli/run/engine.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/run/aim.h"
#include "cli/util/files.h"
#include "cli/util/usage.h"

/* AFL++ stops its process between inputs, but never for this long. */
#define PAUSE_SECONDS 0.2

/* AFL++ writes its statistics as it ends. */
#define EXIT_SECONDS 5

/* The resolution of a time to find a bug. */
#define POLL_MICROSECONDS 2000

/* The fast build applies no work bound, so a call this long is left to the builds that do. */
#define FAST_PATIENCE ((Patience){.cpu = 0.5, .asleep = USUAL_PATIENCE.asleep})

/* NULL if it cannot be built, as when a --stub replaces a part of the allocators. */
static char *
fast_binary(const Target *target)
{
	static const Target *failed;
	char *binary = NULL;

	/* A mutant is fuzzed for less time than the build takes. */
	if (target->original || target == failed)
		return NULL;
	if (!(binary = target_try_binary(target, BUILD_LIBFUZZER_FAST, NULL)))
	{
		say("searching under ASan alone; tbmfuzz run --san fast shows why that build fails");
		failed = target;
	}
	return binary;
}

void
fuzzer_build(const Target *target, Engine engine)
{
	const Build libfuzzer[] = {BUILD_LIBFUZZER, BUILD_ASAN},
				afl[] = {BUILD_AFL, BUILD_AFL_MUTATOR, BUILD_ASAN};

	if (engine == ENGINE_AFL)
		target_build(target, afl, G_N_ELEMENTS(afl));
	else
	{
		target_build(target, libfuzzer, G_N_ELEMENTS(libfuzzer));
		g_free(fast_binary(target));
	}
}

static void
store_seeds(const char *dir, const GPtrArray *seeds)
{
	make_dir(dir);
	for (guint i = 0; seeds && i < seeds->len; i++)
		store_input(dir, ((const Input *) seeds->pdata[i])->bytes);
}

static void
prepare_fast(Fuzzer *fuzzer)
{
	const FuzzerPlan *plan = &fuzzer->plan;

	if (plan->engine != ENGINE_LIBFUZZER || g_strcmp0(plan->strategy, "bytes") == 0 ||
		!(fuzzer->fast_binary = fast_binary(plan->target)))
		return;
	fuzzer->processes = MAX(plan->jobs, 2);
	fuzzer->turn = 1;
	fuzzer->aim = aim_ranges(plan->target, fuzzer->fast_binary);
	fuzzer->handed = g_build_filename(fuzzer->dir, "handed", NULL);
	fuzzer->fast_seeds = g_build_filename(fuzzer->dir, "seeds", NULL);
	make_dir(fuzzer->handed);
	store_seeds(fuzzer->fast_seeds, plan->fast_seeds ? plan->fast_seeds : plan->seeds);
}

Fuzzer *
fuzzer_start(const FuzzerPlan *plan)
{
	static unsigned serial;
	static const Program empty;
	Fuzzer *fuzzer = g_new0(Fuzzer, 1);
	g_autoptr(GBytes) nothing = program_bytes(&empty);

	fuzzer->plan = *plan;
	fuzzer->dir = g_strdup_printf("%s/fuzzer-%d-%u", scratch_dir(), (int) getpid(), serial++);
	fuzzer->corpus = g_strconcat(fuzzer->dir, "-corpus", NULL);
	fuzzer->binary =
		target_binary(plan->target, plan->engine == ENGINE_AFL ? BUILD_AFL : BUILD_LIBFUZZER);
	fuzzer->mutator =
		plan->engine == ENGINE_AFL ? target_binary(plan->target, BUILD_AFL_MUTATOR) : NULL;
	fuzzer->referee = referee_new(plan->target);
	fuzzer->processes = plan->jobs;
	prepare_fast(fuzzer);
	fuzzer->jobs = g_new0(Harness *, (size_t) fuzzer->processes);
	fuzzer->taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	make_dir(fuzzer->dir);
	if (plan->log_dir)
		make_dir(plan->log_dir);
	/* AFL++ cannot start from no file at all. */
	store_input(fuzzer->corpus, nothing);
	store_seeds(fuzzer->corpus, plan->seeds);
	g_assert(fuzzer->processes > 0);
	for (int job = 0; job < fuzzer->processes; job++)
		launch_job(fuzzer, job);
	return fuzzer;
}

static char *
take_crash(Fuzzer *fuzzer, int job)
{
	g_autofree char *dir = job_path(fuzzer, job, "crashes");
	g_autoptr(GPtrArray) paths = list_dir(dir);

	FOR_EACH(const char, path, paths)
	{
		g_autofree char *contents = NULL;
		size_t size = 0;

		/* AFL++ makes the file a moment before it fills it. */
		if (g_str_has_suffix(path, "README.txt") || g_hash_table_contains(fuzzer->taken, path) ||
			!g_file_get_contents(path, &contents, &size, NULL) ||
			(size == 0 && fuzzer->plan.engine == ENGINE_AFL))
			continue;
		g_hash_table_add(fuzzer->taken, g_strdup(path));
		g_free(fuzzer->crash_log);
		fuzzer->crash_log = process_log_tail(fuzzer->jobs[job]->process, LOG_EXCERPT_BYTES);
		return g_strdup(path);
	}
	return NULL;
}

static Outcome *
replay_under(const Target *target, const Program *program, const Sanitizer *sanitizer)
{
	g_autoptr(Runner) runner = runner_new(target, sanitizer);

	return runner_run(runner, program, 0);
}

/* Tries the builds that can show a crash of the search, the best report first. */
static Outcome *
replay_in_builds(const Target *target, const Program *program, bool counting_only,
				 const Sanitizer **sanitizer)
{
	static const char *const others[] = {"real", "fast"};
	Outcome *outcome = replay_under(target, program, *sanitizer = sanitizer_named(NULL));
	g_autofree char *has_fast = outcome->found ? NULL : fast_binary(target);

	for (size_t i = 0; has_fast && !outcome->found && i < G_N_ELEMENTS(others) - counting_only; i++)
	{
		outcome_free(outcome);
		outcome = replay_under(target, program, *sanitizer = sanitizer_named(others[i]));
	}
	return outcome;
}

Outcome *
fuzzer_replay(const Target *target, const Program *program, const Sanitizer **sanitizer)
{
	return replay_in_builds(target, program, false, sanitizer);
}

/* A call that the fast build gave up on may only be long, or be waiting for another worker. */
static bool
is_really_stuck(const Fuzzer *fuzzer, RecordedInput *input)
{
	static Program program;
	const Sanitizer *sanitizer;
	g_autoptr(Outcome) outcome = NULL;

	bytes_decode(&program, input->bytes, MIN(input->size, sizeof input->bytes));
	outcome = replay_in_builds(fuzzer->plan.target, &program, true, &sanitizer);
	return outcome->found;
}

/* Puts an input that the engine does not know to have failed among its crashes. */
static void
save_crash(const Fuzzer *fuzzer, int job, RecordedInput *input)
{
	g_autofree char *dir = job_path(fuzzer, job, "crashes");
	g_autoptr(GBytes) bytes = g_bytes_new(input->bytes, MIN(input->size, sizeof input->bytes));

	store_input(dir, bytes);
	input->is_set = false;
}

static bool
is_resting(const Fuzzer *fuzzer, int job)
{
	const EngineRecord *record = fuzzer->jobs[job]->record;

	return fuzzer->processes > fuzzer->plan.jobs &&
		   __atomic_load_n(&record->turns_done, __ATOMIC_ACQUIRE) == record->turns_given;
}

static void
pass_turn(Fuzzer *fuzzer)
{
	if (!is_resting(fuzzer, fuzzer->turn))
		return;
	fuzzer->turn = 1 - fuzzer->turn;
	fuzzer->jobs[fuzzer->turn]->watch = (Watch){0};
	__atomic_add_fetch(&fuzzer->jobs[fuzzer->turn]->record->turns_given, 1, __ATOMIC_RELEASE);
}

static void
relaunch(Fuzzer *fuzzer, int job)
{
	fuzzer->programs_before += fuzzer->jobs[job]->progress->programs;
	harness_free(fuzzer->jobs[job]);
	launch_job(fuzzer, job);
}

/* Saves an input that hangs, or that ended its process unnoticed.  Returns whether it hung. */
static bool
watch_job(Fuzzer *fuzzer, int job)
{
	Harness *harness = fuzzer->jobs[job];
	EngineRecord *record = harness->record;
	Process *process = harness->process;
	bool hangs = !is_resting(fuzzer, job) &&
				 harness_hangs(harness, job_is_fast(fuzzer, job) ? FAST_PATIENCE : USUAL_PATIENCE);
	bool in_call = record->running.is_set && harness->progress->call != CALL_NONE;

	if (record->unfinished.is_set)
		save_crash(fuzzer, job, &record->unfinished);
	if (hangs && !in_call)
		die("%s\n%s hung outside any call of the target",
			process_log_tail(process, LOG_EXCERPT_BYTES), engine_names[fuzzer->plan.engine]);
	if (hangs && job_is_fast(fuzzer, job))
	{
		process_stop(process, SIGKILL, 0);
		if (!is_really_stuck(fuzzer, &record->running))
		{
			relaunch(fuzzer, job);
			return false;
		}
		save_crash(fuzzer, job, &record->running);
		harness->progress->call = CALL_NONE;
	}
	else if (hangs)
	{
		save_crash(fuzzer, job, &record->running);
		harness->progress->call = CALL_NONE;
		harness->watch = (Watch){0};
		kill(record->pid, SIGKILL);
		/* AFL++ forks a new one. */
		if (fuzzer->plan.engine == ENGINE_LIBFUZZER)
			process_stop(process, SIGKILL, 0);
	}
	else if (fuzzer->plan.engine == ENGINE_LIBFUZZER && in_call && process_has_ended(process) &&
			 !interrupted() &&
			 !(WIFSIGNALED(process->status) && WTERMSIG(process->status) == SIGKILL))
	{
		g_autofree char *crashes = job_path(fuzzer, job, "crashes");
		g_autoptr(GPtrArray) paths = list_dir(crashes);

		if (paths->len == 0)
			save_crash(fuzzer, job, &record->running);
	}
	return hangs;
}

static void
restart_job(Fuzzer *fuzzer, int job)
{
	Harness *harness = fuzzer->jobs[job];
	g_autofree char *crashes = job_path(fuzzer, job, "crashes");
	g_autoptr(GPtrArray) paths = list_dir(crashes);

	if (fuzzer->plan.engine == ENGINE_AFL || paths->len == 0)
	{
		g_autofree char *log = process_log_tail(harness->process, LOG_EXCERPT_BYTES);

		if (harness->progress->programs == 0)
			harness_die_at_start(harness, engine_names[fuzzer->plan.engine]);
		die("%s\n%s stopped early, with no input to blame", log, engine_names[fuzzer->plan.engine]);
	}
	FOR_EACH(const char, path, paths)
	{
		g_hash_table_remove(fuzzer->taken, path);
		unlink(path);
	}
	relaunch(fuzzer, job);
}

char *
fuzzer_poll(Fuzzer *fuzzer)
{
	for (int job = 0; job < fuzzer->processes; job++)
	{
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): fuzzer_start() starts every job */
		bool ended = process_has_ended(fuzzer->jobs[job]->process);
		bool hung = !fuzzer->stopped && watch_job(fuzzer, job);
		char *crash =
			ended || hung || fuzzer->plan.engine == ENGINE_AFL ? take_crash(fuzzer, job) : NULL;

		if (crash || (crash = referee_poll(fuzzer->referee, fuzzer->jobs[job], fuzzer->stopped)))
			return crash;
		if (ended && !fuzzer->stopped && !interrupted())
			restart_job(fuzzer, job);
	}
	pass_turn(fuzzer);
	return NULL;
}

char *
fuzzer_wait(Fuzzer *fuzzer, double seconds)
{
	double deadline = now() + seconds;
	char *crash;

	while (!(crash = fuzzer_poll(fuzzer)) && now() < deadline && !interrupted())
		g_usleep(POLL_MICROSECONDS);
	return crash;
}

guint64
fuzzer_programs(const Fuzzer *fuzzer)
{
	guint64 programs = fuzzer->programs_before;

	for (int job = 0; job < fuzzer->processes; job++)
		programs += fuzzer->jobs[job]->progress->programs;
	return programs;
}

guint64
fuzzer_resident_bytes(const Fuzzer *fuzzer)
{
	guint64 most = 0;

	for (int job = 0; job < fuzzer->processes; job++)
	{
		guint64 bytes = usage_of(fuzzer->jobs[job]->process->pid).resident_bytes;

		most = MAX(most, bytes);
	}
	return most;
}

const char *
fuzzer_crash_log(const Fuzzer *fuzzer)
{
	return fuzzer->crash_log ? fuzzer->crash_log : "";
}

bool
fuzzer_is_paused(const Fuzzer *fuzzer)
{
	for (int job = 0; job < fuzzer->processes; job++)
		if (fuzzer->jobs[job]->watch.stopped > PAUSE_SECONDS)
			return true;
	return false;
}

/* A call that has not returned has not passed, however little time was asked for. */
static void
wait_out_call(Fuzzer *fuzzer, int job)
{
	uint32_t calls = fuzzer->jobs[job]->progress->calls;

	for (bool over = false; !over; g_usleep(POLL_MICROSECONDS))
	{
		const Harness *harness = fuzzer->jobs[job];

		over = interrupted() || process_has_ended(harness->process) ||
			   harness->progress->calls != calls || harness->progress->call == CALL_NONE;
		over |= watch_job(fuzzer, job);
	}
}

static void
end_jobs(Fuzzer *fuzzer, bool waits)
{
	for (int job = 0; !fuzzer->stopped && job < fuzzer->processes; job++)
	{
		if (waits)
			wait_out_call(fuzzer, job);
		process_stop(fuzzer->jobs[job]->process, SIGTERM, EXIT_SECONDS);
	}
	fuzzer->stopped = true;
}

void
fuzzer_stop(Fuzzer *fuzzer)
{
	end_jobs(fuzzer, true);
}

static char *
corpus_of(const Fuzzer *fuzzer, int job)
{
	return fuzzer->plan.engine == ENGINE_AFL ? job_path(fuzzer, job, "queue")
											 : g_strdup(fuzzer->corpus);
}

void
fuzzer_collect(const Fuzzer *fuzzer, GPtrArray *inputs)
{
	for (int job = 0; job < (fuzzer->plan.engine == ENGINE_AFL ? fuzzer->plan.jobs : 1); job++)
	{
		g_autofree char *dir = corpus_of(fuzzer, job);

		inputs_add_raw(inputs, dir);
	}
}

guint
fuzzer_corpus_size(const Fuzzer *fuzzer)
{
	g_autofree char *dir = corpus_of(fuzzer, 0);
	g_autoptr(GPtrArray) paths = list_dir(dir);

	return paths->len;
}

double
fuzzer_stability(const Fuzzer *fuzzer)
{
	double lowest = -1;

	for (int job = 0; job < fuzzer->processes; job++)
	{
		g_autofree char *path = job_path(fuzzer, job, "fuzzer_stats"), *stats = NULL;
		const char *line =
			g_file_get_contents(path, &stats, NULL, NULL) ? strstr(stats, "\nstability") : NULL;
		double stability =
			line && strchr(line, ':') ? g_ascii_strtod(strchr(line, ':') + 1, NULL) : -1;

		if (stability >= 0 && (lowest < 0 || stability < lowest))
			lowest = stability;
	}
	return lowest;
}

void
fuzzer_free(Fuzzer *fuzzer)
{
	end_jobs(fuzzer, false);
	for (int job = 0; job < fuzzer->processes; job++)
		harness_free(fuzzer->jobs[job]);
	remove_tree(fuzzer->dir);
	remove_tree(fuzzer->corpus);
	g_hash_table_unref(fuzzer->taken);
	referee_free(fuzzer->referee);
	g_free(fuzzer->jobs);
	g_free(fuzzer->crash_log);
	g_free(fuzzer->dir);
	g_free(fuzzer->corpus);
	g_free(fuzzer->binary);
	g_free(fuzzer->mutator);
	g_free(fuzzer->fast_binary);
	g_free(fuzzer->fast_seeds);
	g_free(fuzzer->handed);
	g_free(fuzzer->aim);
	g_free(fuzzer);
}

Outcome *
fuzzer_first_finding(const FuzzerPlan *plan, double seconds)
{
	Fuzzer *fuzzer = fuzzer_start(plan);
	g_autofree char *crash = fuzzer_wait(fuzzer, seconds);
	const Sanitizer *sanitizer;
	g_autoptr(Outcome) outcome = NULL;

	fuzzer_stop(fuzzer);
	if (!crash)
		crash = fuzzer_poll(fuzzer);
	if (crash)
		outcome = fuzzer_replay(plan->target, load_raw(crash), &sanitizer);
	fuzzer_free(fuzzer);
	return outcome && outcome->found ? g_steal_pointer(&outcome) : NULL;
}
