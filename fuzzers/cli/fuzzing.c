/* Watches a fleet until the time is up. */
#include "cli/fuzzing.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/inputs.h"
#include "cli/options.h"

#define MAX_UNREPLAYED 5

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

	fuzzing->peak_resident_bytes = MAX(fuzzing->peak_resident_bytes, resident);
	json_array_append_new(fuzzing->samples,
						  json_pack("{s:f, s:I, s:i, s:i}", "seconds", elapsed, "execs",
									(json_int_t) programs, "corpus", (int) kept, "rss_mb",
									(int) (resident >> 20)));
	fprintf(stderr,
			"%5.0f s of %.0f: %9" G_GUINT64_FORMAT " programs, %5.0f a second, %4u kept, %3d MB%c",
			elapsed, fuzzing->seconds, programs, (double) programs / elapsed, kept,
			(int) (resident >> 20), isatty(STDERR_FILENO) ? '\r' : '\n');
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

void
fuzzing_run(Fuzzing *fuzzing)
{
	Fleet *fleet = fleet_start(&fuzzing->plan);
	double begun = now(), interval = isatty(STDERR_FILENO) ? 1 : MAX(5, fuzzing->seconds / 60),
		   next_report = MIN(interval, 2), ended;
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
	fuzzing->corpus = inputs_new();
	fleet_collect(fleet, fuzzing->corpus);
	fleet_free(fleet);
	if (fuzzing->programs == 0 && !interrupted())
		die("%s ran no input in %.1f s", engine_names[fuzzing->plan.engine], fuzzing->elapsed);
}
