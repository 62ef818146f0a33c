/* The command lines and the settings of libFuzzer and AFL++. */
#include "cli/run/launch.h"

#include "base/random.h"
#include "cli/build/compile.h"
#include "cli/build/listing.h"
#include "cli/patch/patch.h"
#include "cli/run/inputs.h"
#include "cli/util/files.h"
#include "protocol/message.h"
#include "search/strategy.h"

/*
 * The engines time an input by the clock, which takes a pause for a hang, so we watch them instead.
 * AFL++ must have some limit, and ten times that must fit 32 bits.
 */
#define AFL_NO_TIMEOUT_MS 400000000

/* libFuzzer moves its own messages aside, and discards standard output and error. */
#define DISCARD_OUTPUT "-close_fd_mask=3"
#define MEMORY_LIMIT_MB 2048

/* How often libFuzzer's jobs read each other's inputs. */
#define RELOAD_SECONDS 10

const char *const engine_names[2] = {"libfuzzer", "afl"};

bool
job_is_fast(const Fuzzer *fuzzer, int job)
{
	return fuzzer->fast_binary && job % 2 == 1;
}

/* AFL++ calls its first job "default"; given a name, it would wait a second for a main node. */
char *
job_path(const Fuzzer *fuzzer, int job, const char *name)
{
	return job == 0 ? g_strdup_printf("%s/default/%s", fuzzer->dir, name)
					: g_strdup_printf("%s/%d/%s", fuzzer->dir, job, name);
}

static void
libfuzzer_command(const Fuzzer *fuzzer, int job, guint32 seed, GPtrArray *argv, GPtrArray *settings)
{
	g_autofree char *crashes = job_path(fuzzer, job, "crashes");
	bool is_fast = job_is_fast(fuzzer, job),
		 has_feedback = g_strcmp0(fuzzer->plan.strategy, "generate") != 0;

	make_dir(crashes);
	ADD_WORD(argv, "%s", is_fast ? fuzzer->fast_binary : fuzzer->binary);
	ADD_WORD(argv, "-seed=%u", seed);
	ADD_WORD(argv, "-max_len=%d", MUTATOR_MAX_BYTES);
	ADD_WORD(argv, "-timeout=0");
	ADD_WORD(argv, DISCARD_OUTPUT);
	ADD_WORD(argv, "-rss_limit_mb=%d", MEMORY_LIMIT_MB);
	ADD_WORD(argv, "-reload=%d", fuzzer->plan.jobs > 1 && !is_fast ? RELOAD_SECONDS : 0);
	ADD_WORD(argv, "-artifact_prefix=%s/", crashes);
	ADD_WORD(argv, "-report_slow_units=%d", G_MAXINT32);
	ADD_WORD(argv, "-len_control=0");
	ADD_WORD(argv, "-detect_leaks=0");
	ADD_WORD(argv, "-print_funcs=0");
	/* Its count of rare features takes a sixth of the fast build's time. */
	ADD_WORD(argv, "-entropic=0");
	/* Our mutator stacks its own changes. */
	if (g_strcmp0(fuzzer->plan.strategy, "bytes") != 0)
		ADD_WORD(argv, "-mutate_depth=1");
	ADD_WORD(argv, "%s", is_fast ? fuzzer->handed : fuzzer->corpus);
	/* A seed that only this build fails would stop it at each start. */
	if (is_fast && fuzzer->starts <= (guint) fuzzer->processes)
		ADD_WORD(argv, "%s", fuzzer->fast_seeds);
	if (is_fast && has_feedback)
		ADD_WORD(settings, ENV_AIM "=%s", fuzzer->aim);
	if (has_feedback && fuzzer->fast_binary)
		ADD_WORD(settings, ENV_HANDED "=%s", fuzzer->handed);
	if (fuzzer->processes > fuzzer->plan.jobs)
		ADD_WORD(settings, ENV_TURN "=%d", is_fast ? FAST_TURN : ASAN_TURN);
	ADD_WORD(settings, "ASAN_OPTIONS=symbolize=0");
	ADD_WORD(settings, "UBSAN_OPTIONS=symbolize=0");
}

/* Before 4.01 it has no -G.  Our mutator keeps to the length by itself. */
static bool
afl_limits_length(void)
{
	static char *help;

	if (!help)
		run_command((const char *[]){"afl-fuzz", "-h", NULL}, &help);
	return strstr(help, " -G ");
}

static void
afl_command(const Fuzzer *fuzzer, int job, guint32 seed, GPtrArray *argv, GPtrArray *settings)
{
	/* The first three let it start without a change to the system's settings. */
	static const char *const switches[] = {
		"AFL_SKIP_CPUFREQ", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES",
		"AFL_NO_AFFINITY",  "AFL_NO_UI",
		"AFL_FAST_CAL",     "AFL_SYNC_TIME"};

	for (size_t i = 0; i < G_N_ELEMENTS(switches); i++)
		ADD_WORD(settings, "%s=1", switches[i]);
	if (g_strcmp0(fuzzer->plan.strategy, "bytes") != 0)
	{
		ADD_WORD(settings, "AFL_CUSTOM_MUTATOR_LIBRARY=%s", fuzzer->mutator);
		ADD_WORD(settings, "AFL_CUSTOM_MUTATOR_ONLY=1");
		ADD_WORD(settings, "AFL_DISABLE_TRIM=1");
	}
	/* It would run each seed several times first, and they have all passed already. */
	if (fuzzer->plan.seeds && fuzzer->plan.seeds->len > 0)
		ADD_WORD(settings, "AFL_NO_STARTUP_CALIBRATION=1");
	ADD_WORD(settings, "AFL_MAP_SIZE=65536");
	ADD_WORD(settings, "ASAN_OPTIONS=abort_on_error=1:symbolize=0:handle_segv=0:handle_abort=0");
	ADD_WORD(settings, "UBSAN_OPTIONS=abort_on_error=1:symbolize=0");
	ADD_WORD(argv, "afl-fuzz");
	ADD_WORD(argv, "-i%s", fuzzer->corpus);
	ADD_WORD(argv, "-o%s", fuzzer->dir);
	if (job > 0)
		ADD_WORD(argv, "-S%d", job);
	ADD_WORD(argv, "-s%u", seed);
	ADD_WORD(argv, "-t%d", AFL_NO_TIMEOUT_MS);
	if (afl_limits_length())
		ADD_WORD(argv, "-G%d", PROGRAM_MAX_BYTES);
	ADD_WORD(argv, "--");
	ADD_WORD(argv, "%s", fuzzer->binary);
}

void
launch_job(Fuzzer *fuzzer, int job)
{
	g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free),
						 settings = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *log = fuzzer->plan.log_dir
							   ? g_strdup_printf("%s/%s-%d.log", fuzzer->plan.log_dir,
												 engine_names[fuzzer->plan.engine], job)
							   : NULL;
	g_autofree char *numbers = listing_numbers(listing_of(fuzzer->plan.target, TARGET_FILE));
	/* 0 would make libFuzzer choose a seed itself. */
	guint32 seed =
		(guint32) (mix64((guint64) fuzzer->plan.seed << 32 | fuzzer->starts++) % G_MAXINT32) + 1;

	(fuzzer->plan.engine == ENGINE_AFL ? afl_command : libfuzzer_command)(fuzzer, job, seed, argv,
																		  settings);
	ADD_WORD(settings, ENV_THRESHOLDS "=%s", numbers);
	ADD_WORD(settings, ENV_STRATEGY "=%s", fuzzer->plan.strategy ? fuzzer->plan.strategy : "full");
	g_ptr_array_add(argv, NULL);
	g_ptr_array_add(settings, NULL);
	fuzzer->jobs[job] = harness_start_engine(fuzzer->plan.target, (const char *const *) argv->pdata,
											 (const char *const *) settings->pdata, log);
}

char *
fuzzer_merge(const Target *target, const GPtrArray *inputs)
{
	g_autofree char *binary = target_binary(target, BUILD_LIBFUZZER),
					*all = g_build_filename(scratch_dir(), "all", NULL);
	g_autofree char *control = g_strconcat("-merge_control_file=", scratch_dir(), "/merge", NULL);
	const char *length = "-max_len=" G_STRINGIFY(PROGRAM_MAX_BYTES);
	char *chosen = g_build_filename(scratch_dir(), "chosen", NULL);
	Harness *harness;

	make_dir(all);
	make_dir(chosen);
	FOR_EACH(const Input, input, inputs)
		store_input(all, input->bytes);
	harness =
		harness_start_engine(target,
							 (const char *[]){binary, "-set_cover_merge=1", "-timeout=0",
											  DISCARD_OUTPUT, control, length, chosen, all, NULL},
							 (const char *[]){NULL}, NULL);
	if (!harness_wait(harness, USUAL_PATIENCE) && !interrupted())
		die("a call of the target hung while libFuzzer merged the inputs");
	if (process_wait(harness->process) != 0 || harness->progress->programs == 0)
		harness_die_at_start(harness, "libFuzzer's merge");
	harness_free(harness);
	return chosen;
}
