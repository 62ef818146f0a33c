/* Watches a fleet until the time is up. */
#include "cli/fuzzing.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/inputs.h"
#include "cli/options.h"

#define MAX_UNREPLAYED 5
#define SAVE_SECONDS 30

Engine
chosen_engine(void)
{
	if (!options.engine || strcmp(options.engine, "libfuzzer") == 0)
		return ENGINE_LIBFUZZER;
	if (strcmp(options.engine, "afl") != 0)
		die("--engine does not know \"%s\"; it takes libfuzzer or afl", options.engine);
	return ENGINE_AFL;
}

guint32
chosen_seed(void)
{
	return options.seed >= 0 ? (guint32) options.seed : (guint32) g_random_int_range(1, G_MAXINT32);
}

static void
show_progress(Fuzzing *fuzzing, const Fleet *fleet, double elapsed)
{
	guint64 programs = fleet_programs(fleet), resident = fleet_resident_bytes(fleet);
	guint kept = fleet_corpus_size(fleet);
	const json_t *last = json_array_get(fuzzing->samples, json_array_size(fuzzing->samples) - 1);
	double speed = ((double) programs - json_number_value(json_object_get(last, "execs"))) /
				   (elapsed - json_number_value(json_object_get(last, "seconds")));

	fuzzing->peak_resident_bytes = MAX(fuzzing->peak_resident_bytes, resident);
	json_array_append_new(fuzzing->samples,
						  json_pack("{s:f, s:i, s:I, s:i, s:i}", "seconds", elapsed,
									"execs_per_second", (int) speed, "execs", (json_int_t) programs,
									"corpus", (int) kept, "rss_mb", (int) (resident >> 20)));
	fprintf(stderr,
			"%5.0f s of %.0f: %9" G_GUINT64_FORMAT " programs, %5.0f a second, %4u kept, %3d MB%c",
			elapsed, fuzzing->seconds, programs, speed, kept, (int) (resident >> 20),
			isatty(STDERR_FILENO) ? '\r' : '\n');
}

static void
take_crash(Fuzzing *fuzzing, const Fleet *fleet, const char *path, double when)
{
	static Program program;
	Findings *findings = fuzzing->findings;

	program_copy(&program, load_raw(path));
	if (!findings_add(findings, sanitizer_named(NULL), &program, NULL))
		findings_add_unreplayed(findings, &program, fleet_crash_log(fleet));
	else if (findings->first_seconds < 0)
		findings->first_seconds = when - fuzzing->started;
}

/* Often, so that a run that is killed loses little. */
static void
collect(Fuzzing *fuzzing, const Fleet *fleet)
{
	g_autoptr(GHashTable) seeds = g_hash_table_new(g_bytes_hash, g_bytes_equal);

	g_clear_pointer(&fuzzing->corpus, g_ptr_array_unref);
	fuzzing->corpus = inputs_new();
	fleet_collect(fleet, fuzzing->corpus);
	for (guint i = 0; fuzzing->plan.seeds && i < fuzzing->plan.seeds->len; i++)
		g_hash_table_add(seeds, ((const Input *) fuzzing->plan.seeds->pdata[i])->bytes);
	for (guint i = 0; fuzzing->keep_dir && i < fuzzing->corpus->len; i++)
		if (!g_hash_table_contains(seeds, ((const Input *) fuzzing->corpus->pdata[i])->bytes))
			store_input(fuzzing->keep_dir, ((const Input *) fuzzing->corpus->pdata[i])->bytes);
}

void
fuzzing_run(Fuzzing *fuzzing)
{
	Fleet *fleet = fleet_start(&fuzzing->plan);
	double begun = now(), interval = isatty(STDERR_FILENO) ? 1 : MAX(5, fuzzing->seconds / 60),
		   next_report = MIN(interval, 2), ended;
	double next_save = 2;
	char *crash = NULL;

	fuzzing->samples = json_array();
	while (!interrupted() && now() - begun < fuzzing->seconds &&
		   fuzzing->findings->unreplayed < MAX_UNREPLAYED)
	{
		crash = fleet_wait(fleet, 0.05);
		if (crash && !fuzzing->keep_going)
			break;
		if (crash)
			take_crash(fuzzing, fleet, crash, now());

		g_clear_pointer(&crash, g_free);
		if (now() - begun >= next_report)
		{
			show_progress(fuzzing, fleet, now() - begun);
			next_report = now() - begun + interval;
		}
		if (fuzzing->keep_dir && now() - begun >= next_save)
		{
			collect(fuzzing, fleet);
			next_save = now() - begun + MIN(next_save, SAVE_SECONDS);
		}
	}
	ended = now();
	fuzzing->peak_resident_bytes = MAX(fuzzing->peak_resident_bytes, fleet_resident_bytes(fleet));
	fleet_stop(fleet);
	if (isatty(STDERR_FILENO))
		fputc('\n', stderr);
	for (crash = crash ? crash : fleet_poll(fleet); crash; crash = fleet_poll(fleet))
	{
		take_crash(fuzzing, fleet, crash, ended);
		g_free(crash);
	}
	fuzzing->elapsed = ended - begun;
	fuzzing->programs = fleet_programs(fleet);
	fuzzing->stability = fleet_stability(fleet);
	collect(fuzzing, fleet);
	fleet_free(fleet);
	if (fuzzing->programs == 0 && !interrupted())
		die("%s ran no input in %.1f s", engine_names[fuzzing->plan.engine], fuzzing->elapsed);
}
