/* tbmfuzz check: everything that fits in a minute, and one verdict. */
#include <stdio.h>

#include "cli/analysis/cost_verdict.h"
#include "cli/analysis/review.h"
#include "cli/commands/commands.h"
#include "cli/commands/options.h"
#include "cli/report/verdict.h"
#include "cli/run/choice.h"
#include "cli/run/fuzzing.h"
#include "cli/util/jobs.h"

#define FUZZ_SECONDS 12

/* Each other build replays what the fuzzing found for this share of its time. */
#define NEW_INPUTS_SHARE 0.07

/* The sweep is counted, not timed.  This much takes stock about three seconds. */
#define SWEEP_BUDGET 9000000

/* More jobs than this find little more in so short a time. */
#define USUAL_JOBS 4

typedef struct Check
{
	Findings *findings;
	Replay replay;
	GPtrArray *corpus, *found; /* Inputs: the shipped ones, and those that fuzzing kept */
	GPtrArray *lean;           /* the corpus without the giants that take no edge of their own */
	double seconds;
	json_t *steps;
	guint64 failures; /* before the current step */
} Check;

static bool
goes_on(const Check *check)
{
	return (options.keep_going || json_array_size(check->findings->list) == 0) && !interrupted();
}

static void
note_step(Check *check, const char *name, const char *work, double started)
{
	guint64 failures = check->replay.failures + json_array_size(check->findings->list);

	printf("  %-20s %-4s  %s, %.1f s\n", name,
		   failures > check->failures ? "FAIL"
		   : interrupted()            ? "cut"
									  : "ok",
		   work, now() - started);
	check->failures = failures;
	json_array_append_new(check->steps, json_pack("{s:s, s:s, s:f}", "name", name, "work", work,
												  "seconds", now() - started));
}

static void
sweep_step(Check *check, GPtrArray *inputs)
{
	double started = now();
	g_autofree char *work = NULL;

	if (!goes_on(check))
		return;
	work =
		g_strdup_printf("%u of %u inputs",
						replay_sweep(&check->replay, sanitizer_named(NULL), inputs), inputs->len);
	note_step(check, "allocation sweep", work, started);
}

/* ThreadSanitizer has nothing to see unless two participants run at once. */
static GPtrArray *
inputs_for(const Sanitizer *sanitizer, GPtrArray *inputs)
{
	GPtrArray *chosen = g_ptr_array_new();

	FOR_EACH(Input, input, inputs)
	{
		const Program *program = input_program(input);
		bool matters = sanitizer->build != BUILD_TSAN;

		for (size_t i = 0; i < program->nops; i++)
			matters |= program->ops[i].f[F_RACE];
		if (matters)
			g_ptr_array_add(chosen, input);
	}
	return chosen;
}

/* Says how many ran, out of `all`. */
static void
replay_some(Check *check, const Sanitizer *sanitizer, GPtrArray *inputs, GPtrArray *all,
			GString *work)
{
	g_autoptr(GPtrArray) chosen = inputs_for(sanitizer, inputs), whole = inputs_for(sanitizer, all);

	g_string_append_printf(work, "%u of %u",
						   replay_in_parallel(&check->replay, sanitizer, chosen, chosen_jobs()),
						   whole->len);
}

/* The shipped inputs all run, however busy the machine is.  Only the new ones are timed. */
static void
replay_step(Check *check, const char *name, const char *tool, GPtrArray *shipped)
{
	const Sanitizer *sanitizer = sanitizer_named(tool);
	double started = now();
	g_autoptr(GString) work = g_string_new(NULL);

	if (!goes_on(check) || !uses_tool(tool))
		return;
	replay_some(check, sanitizer, shipped, check->corpus, work);
	g_string_append(work,
					sanitizer->build == BUILD_TSAN ? " inputs with parallel scans" : " inputs");
	check->replay.deadline = now() + check->seconds * NEW_INPUTS_SHARE;
	if (check->found && goes_on(check))
	{
		replay_some(check, sanitizer, check->found, check->found, g_string_append(work, ", and "));
		g_string_append(work, " new ones");
	}
	note_step(check, name, work->str, started);
}

static guint64
fuzz_step(Check *check, const Target *target)
{
	g_autofree char *logs = g_build_filename(check->findings->out, "logs", NULL), *work = NULL;
	/* The corpus has just run under ASan.  The fast build keeps those inputs that reach the patch.
	 */
	Fuzzing fuzzing = {
		.plan = {.target = target,
				 .jobs = options.jobs ? options.jobs : MIN(chosen_jobs(), USUAL_JOBS),
				 .seed = chosen_seed(),
				 .fast_seeds = check->lean,
				 .log_dir = logs},
		.on_crash = findings_take_crash,
		.argument = check->findings,
		.keep_going = options.keep_going,
		.seconds = check->seconds};
	double started = now();

	fuzzing_run(&fuzzing);
	work = g_strdup_printf("%" G_GUINT64_FORMAT " programs in %d jobs, seed %u", fuzzing.programs,
						   fuzzing.plan.jobs, fuzzing.plan.seed);
	note_step(check, "fuzzing", work, started);
	inputs_sort_by_cost(fuzzing.corpus);
	check->found = fuzzing.corpus;
	json_decref(fuzzing.samples);
	return fuzzing.programs;
}

static guint64
cost_step(Check *check)
{
	double started = now();
	g_autofree char *work = NULL;
	guint64 programs;

	/* A wrong result has no cost worth knowing, and this build has nothing to guard its heap. */
	if (json_array_size(check->findings->list) > 0 || interrupted())
		return 0;
	programs = cost_for_verdict(check->findings, &check->replay, options.max_cost);
	work = g_strdup_printf("%" G_GUINT64_FORMAT " programs", programs);
	note_step(check, "cost against base", work, started);
	return programs;
}

/* What the steps after the fuzzing need.  Returns how many. */
static size_t
later_builds(Build *builds)
{
	static const char *const names[] = {"msan", "tsan", "no-assert", "asan-O0", "real", "cost"};
	size_t count = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (uses_tool(names[i]))
			builds[count++] = sanitizer_named(names[i])->build;
	if (uses_tool("coverage"))
		builds[count++] = BUILD_COVERAGE;
	return count;
}

/* A build that fails is tried again, and explained, by the step that needs it. */
static char *
build_ahead(guint number G_GNUC_UNUSED, void *target)
{
	Build later[BUILD_COUNT];

	g_free(target_try_binary(target, BUILD_LIBFUZZER_FAST, NULL));
	for (size_t i = 0, count = later_builds(later); i < count; i++)
		g_free(target_try_binary(target, later[i], NULL));
	return "";
}

/* The sweep takes one core, so the other compiles meanwhile. */
static void
sweep_while_building(Check *check, Target *target, GPtrArray *inputs)
{
	pid_t builder = goes_on(check) && chosen_jobs() > 1 ? background_start(build_ahead, target) : 0;

	sweep_step(check, inputs);
	if (builder)
		background_stop(builder);
}

int
command_check(void)
{
	g_autoptr(GPtrArray) inputs = inputs_load(NULL), swept = NULL, lean = NULL;
	g_autoptr(GHashTable) edges = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	Findings *findings = findings_new(out_dir(true));
	Target *target = target_prepare(&options.target);
	Check check = {.corpus = inputs,
				   .findings = findings,
				   .seconds = chosen_seconds(FUZZ_SECONDS),
				   .steps = json_array()};
	json_t *extra = json_pack("{s:o}", "steps", check.steps);
	g_autofree char *work = NULL;
	Coverage *coverage = NULL;
	guint64 programs = 0;
	Build later[BUILD_COUNT];

	require_tools(CHECK_TOOLS);
	findings->target = target;
	inputs_sort_for_jobs(inputs);
	target_build(target, (Build[]){BUILD_ASAN, BUILD_LIBFUZZER}, 2);
	printf("Checking %s\n", target->description);
	check.replay = findings_replay(findings);
	check.replay.stop_early = !options.keep_going;
	check.replay.sweep_budget = SWEEP_BUDGET;
	check.replay.edges = edges;
	replay_step(&check, "corpus, work bounds", "asan", inputs);
	check.replay.edges = NULL;
	check.lean = lean = choice_without_giants(inputs, edges);
	swept = choice_for_sweep(inputs, edges);
	sweep_while_building(&check, target, swept);
	if (goes_on(&check))
		programs = fuzz_step(&check, target);
	if (goes_on(&check))
		target_build(target, later, later_builds(later));
	check.replay.unions_judged = true;
	replay_step(&check, "ThreadSanitizer", "tsan", inputs);
	replay_step(&check, "MSan", "msan", lean);
	replay_step(&check, "without assertions", "no-assert", lean);
	replay_step(&check, "real allocators", "real", inputs);
	replay_step(&check, "at -O0", "asan-O0", lean);
	if (json_array_size(findings->list) == 0 && !interrupted() && uses_tool("coverage"))
	{
		g_ptr_array_extend_and_steal(inputs, check.found);
		coverage = review_coverage(target, inputs);
	}
	review_for_verdict(findings, coverage);
	programs += cost_step(&check);

	programs += check.replay.runs;
	findings_summarize(findings, engine_names[ENGINE_LIBFUZZER], now() - findings->started,
					   programs, extra);
	work = g_strdup_printf("%" G_GUINT64_FORMAT " programs, %.1f s", programs,
						   now() - findings->started);
	return findings_verdict(findings, work);
}
