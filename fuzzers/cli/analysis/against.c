/* Gives the other build our patches as files, and reads its summary.json. */
#include "cli/analysis/against.h"

#include <stdio.h>
#include <sys/resource.h>

#include "cli/build/stage.h"
#include "cli/patch/patch.h"
#include "cli/run/inputs.h"
#include "cli/run/launch.h"
#include "cli/util/files.h"
#include "cli/util/json.h"
#include "cli/util/process.h"
#include "cli/util/statistics.h"

/* Enough for some hundred inputs, each of which is then replayed so often in each round. */
#define SAMPLE_SECONDS 2
#define REPEATS 2
#define SPEED_ROUNDS 7

/* It does not ship what a patch requires, so the series is given whole and without those lines. */
static void
add_patch(GPtrArray *argv, const Patch *patch)
{
	g_autofree char *name = g_strdup_printf("fuzzers/patches/%s.patch", patch->name),
					*text = read_shipped(name), *copy = g_build_filename(scratch_dir(), name, NULL);
	g_autoptr(GRegex) line =
		g_regex_new("^Requires:.*\\n", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autofree char *alone = g_regex_replace_literal(line, text, -1, 0, "", 0, NULL);

	write_file(copy, alone, strlen(alone));
	ADD_WORD(argv, "--patch=%s", copy);
}

static GPtrArray *
command_for(const char *program, const char *command, const Target *target)
{
	GPtrArray *argv = g_ptr_array_new_with_free_func(g_free);

	ADD_WORD(argv, "%s", program);
	ADD_WORD(argv, "%s", command);
	ADD_WORD(argv, "--pg=%d", target->major);
	ADD_WORD(argv, "--blcksz=%d", target->blcksz_kb);
	if (target->rules.mode && *target->rules.mode)
		ADD_WORD(argv, "--mode=%s", target->rules.mode);
	if (target->rules.skip && *target->rules.skip)
		ADD_WORD(argv, "--skip=%s", target->rules.skip);
	FOR_EACH(const Patch, patch, target->staging->patches)
		if (patch->changes->len == 0)
			ADD_WORD(argv, "--with=%s", patch->name);
		else
			add_patch(argv, patch);
	return argv;
}

static bool
run_words(GPtrArray *argv, char **output)
{
	g_ptr_array_add(argv, NULL);
	return run_command((const char *const *) argv->pdata, output);
}

/* Returns its summary, or NULL if it ran no program. */
static json_t *
fuzz(const char *other, const Target *target, guint32 seed, double seconds, const char *out,
	 char **output)
{
	g_autoptr(GPtrArray) argv = command_for(other, "fuzz", target);
	g_autofree char *path = g_build_filename(out, "summary.json", NULL);
	json_t *summary;

	remove_tree(out);
	ADD_WORD(argv, "--no-corpus");
	ADD_WORD(argv, "--jobs=1");
	ADD_WORD(argv, "--seed=%u", seed);
	ADD_WORD(argv, "--time=%g", seconds);
	ADD_WORD(argv, "--out=%s", out);
	run_words(argv, output);
	summary = json_load_file(path, 0, NULL);
	if (member_number(summary, "execs") > 0)
		return summary;
	json_decref(summary);
	return NULL;
}

/* The same control as for our own search, by its own checks. */
static bool
passes(const char *other, const Target *base, const json_t *finding)
{
	g_autoptr(GPtrArray) argv = command_for(other, "run", base);
	g_autofree char *output = NULL;

	ADD_WORD(argv, "%s/input", member_text(finding, "dir"));
	return !g_str_equal(member_text(finding, "kind"), "not-replayed") && run_words(argv, &output);
}

double
against_time_to_find(const char *other, const Target *target, const Target *base, guint32 seed,
					 double limit, int *peak_mb)
{
	g_autofree char *out = g_build_filename(scratch_dir(), "against", NULL), *output = NULL;
	json_t *summary = fuzz(other, target, seed, limit, out, &output);
	const json_t *finding = json_array_get(json_object_get(summary, "findings"), 0);
	double seconds = summary ? limit : -1;

	if (finding && passes(other, base, finding))
		seconds = MIN(member_number(summary, "first_finding_seconds"), limit);
	*peak_mb = MAX(*peak_mb, (int) member_number(summary, "peak_rss_mb"));
	json_decref(summary);
	return seconds;
}

static double
children_cpu_seconds(void)
{
	struct rusage usage;

	getrusage(RUSAGE_CHILDREN, &usage);
	return (double) (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
		   (double) (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / G_USEC_PER_SEC;
}

/* The CPU time of a `run` that is given the folder so many times. */
static double
replay_seconds(const char *program, const char *build, const Target *target, const char *dir,
			   int times)
{
	g_autoptr(GPtrArray) argv = command_for(program, "run", target);
	g_autofree char *output = NULL;
	double before = children_cpu_seconds();

	ADD_WORD(argv, "--san=%s", build);
	for (int i = 0; i < times; i++)
		ADD_WORD(argv, "%s", dir);
	if (!run_words(argv, &output))
		die("%s\n%s fails the programs that measure the speed", output, program);
	return children_cpu_seconds() - before;
}

/* The seconds of some programs in the search, from what they take in each of its builds. */
static double
in_turns(double asan, double fast)
{
	return (ASAN_TURN * asan + FAST_TURN * fast) / (ASAN_TURN + FAST_TURN);
}

json_t *
against_speed(const char *other, const Target *target)
{
	g_autofree char *out = g_build_filename(scratch_dir(), "sample", NULL), *output = NULL,
					*dir = g_build_filename(out, "corpus", NULL),
					*self = g_file_read_link("/proc/self/exe", NULL);
	json_t *summary = fuzz(other, target, 1, SAMPLE_SECONDS, out, &output);
	g_autoptr(GPtrArray) files = list_dir(dir);
	const char *const sides[][2] = {{other, "asan"}, {self, "asan"}, {self, "fast"}};
	double rounds[G_N_ELEMENTS(sides)][SPEED_ROUNDS], speeds[G_N_ELEMENTS(sides)],
		ratios[SPEED_ROUNDS], mixed;
	json_t *result;
	Spread ratio;

	if (!summary || files->len == 0)
		die("%s\n%s cannot fuzz %s", output, other, target->description);
	json_decref(summary);
	/* The first turn builds.  In the others, the difference of two runs leaves out the start. */
	for (size_t side = 0; side < G_N_ELEMENTS(sides); side++)
		replay_seconds(sides[side][0], sides[side][1], target, dir, 1);
	for (size_t round = 0; round < SPEED_ROUNDS; round++)
		for (size_t side = 0; side < G_N_ELEMENTS(sides); side++)
			rounds[side][round] =
				replay_seconds(sides[side][0], sides[side][1], target, dir, 1 + REPEATS) -
				replay_seconds(sides[side][0], sides[side][1], target, dir, 1);
	/* Within a round, since a machine's speed drifts. */
	for (size_t round = 0; round < SPEED_ROUNDS; round++)
		ratios[round] = rounds[0][round] / in_turns(rounds[1][round], rounds[2][round]);
	for (size_t side = 0; side < G_N_ELEMENTS(sides); side++)
		speeds[side] = REPEATS * files->len / median(rounds[side], SPEED_ROUNDS);
	mixed = 1 / in_turns(1 / speeds[1], 1 / speeds[2]);
	result = json_pack("{s:i, s:f, s:f, s:f, s:f}", "programs", (int) files->len, "against",
					   speeds[0], "asan", speeds[1], "fast", speeds[2], "search", mixed);
	ratio = spread_of_ratios(ratios, SPEED_ROUNDS, result);
	printf("\nPrograms a second of CPU time, on the same %u programs:\n  %-32s %7.0f\n", files->len,
		   "the other build", speeds[0]);
	printf("  %-32s %7.0f, %.2f times that\n", "this one under ASan", speeds[1],
		   speeds[1] / speeds[0]);
	printf("  %-32s %7.0f, %.2f times that\n", "its fast build", speeds[2], speeds[2] / speeds[0]);
	printf("  %-32s %7.0f, %.2f times that in the median round (%.2f to %.2f in the middle half)\n",
		   "both, in the turns of one job", mixed, ratio.median, ratio.low, ratio.high);
	return result;
}
