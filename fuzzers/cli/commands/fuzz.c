/* tbmfuzz fuzz: replay the corpus, then fuzz from it. */
#include <stdio.h>

#include "cli/analysis/review.h"
#include "cli/build/changed.h"
#include "cli/commands/commands.h"
#include "cli/commands/options.h"
#include "cli/report/verdict.h"
#include "cli/run/fuzzing.h"

#define DEFAULT_SECONDS 60

/* A bad file is named and left out: a stored corpus must not stop an unattended run. */
static GPtrArray *
load_seeds(const char *kept)
{
	GPtrArray *seeds = inputs_new();
	g_autofree char *shipped = corpus_dir();
	unsigned bad = 0;

	if (options.no_corpus)
		return seeds;
	if (options.corpus && !g_file_test(options.corpus, G_FILE_TEST_EXISTS))
		die("--corpus %s does not exist", options.corpus);
	bad += inputs_add(seeds, options.corpus ? options.corpus : shipped);
	if (g_file_test(kept, G_FILE_TEST_IS_DIR))
		bad += inputs_add(seeds, kept);
	if (bad > 0)
		say("fuzzing without the %u %s above", bad, bad == 1 ? "file" : "files");
	inputs_drop_duplicates(seeds);
	inputs_sort_by_cost(seeds);
	return seeds;
}

int
command_fuzz(void)
{
	Fuzzing fuzzing = {.plan = {.engine = chosen_engine(),
								.strategy = options.strategy,
								.jobs = MAX(options.jobs, 1),
								.seed = chosen_seed()},
					   .on_crash = findings_take_crash,
					   .keep_going = options.keep_going,
					   .stability = -1};
	double seconds = chosen_seconds(DEFAULT_SECONDS);
	g_autofree char *out = NULL, *kept = NULL, *logs = NULL, *work = NULL;
	g_autoptr(GPtrArray) seeds = NULL;
	Findings *findings;
	Replay replay;
	json_t *extra;
	guint unread;

	if (options.strategy &&
		!g_strv_contains((const char *[]){"full", "bytes", "generate", NULL}, options.strategy))
		die("--strategy does not know \"%s\"; it takes full, bytes or generate", options.strategy);
	out = out_dir(true);
	fuzzing.keep_dir = kept = g_build_filename(out, "corpus", NULL);
	fuzzing.argument = findings = findings_new(out);
	logs = g_build_filename(out, "logs", NULL);
	fuzzing.plan.log_dir = logs;
	fuzzing.plan.seeds = seeds = load_seeds(kept);
	fuzzing.plan.target = findings->target = target_prepare(&options.target);
	if (target_changes(findings->target)->origin != SHIPPED_PATCHES)
		require_tools("coverage");
	fuzzer_build(fuzzing.plan.target, fuzzing.plan.engine);

	say("fuzzing %s with %s for %g s, from %u inputs, seed %u", fuzzing.plan.target->description,
		engine_names[fuzzing.plan.engine], seconds, seeds->len, fuzzing.plan.seed);
	replay = findings_replay(findings);
	replay.stop_early = !options.keep_going;
	replay.drop_failing = true;
	replay.deadline = findings->started + seconds / 2;
	unread = seeds->len;
	unread -= replay_inputs(&replay, sanitizer_named(NULL), seeds);
	if (unread > 0 && replay.failures == 0)
		g_string_append_printf(findings->basis->notes,
							   "Inputs that there was no time to replay: %u\n", unread);

	fuzzing.elapsed = replay.failures > 0 ? findings->first_seconds : 0;
	if (replay.failures == 0 || options.keep_going)
	{
		double replayed = now() - findings->started;

		fuzzing.seconds = MAX(seconds - replayed, seconds / 2);
		fuzzing_run(&fuzzing);
		fuzzing.elapsed += replayed;
	}

	if (json_array_size(findings->list) == 0 && !interrupted() &&
		target_changes(findings->target)->origin != SHIPPED_PATCHES)
		review_for_verdict(findings, uses_tool("coverage")
										 ? review_coverage(findings->target, fuzzing.corpus)
										 : NULL);
	extra = json_pack("{s:I, s:i, s:i, s:o?}", "seed", (json_int_t) fuzzing.plan.seed, "jobs",
					  fuzzing.plan.jobs, "peak_rss_mb", (int) (fuzzing.peak_resident_bytes >> 20),
					  "progress", fuzzing.samples);
	if (fuzzing.stability >= 0)
		json_object_set_new(extra, "stability_percent", json_real(fuzzing.stability));
	findings_summarize(findings, engine_names[fuzzing.plan.engine], fuzzing.elapsed,
					   fuzzing.programs + replay.runs, extra);
	work = g_strdup_printf("%" G_GUINT64_FORMAT " programs, %.1f s", fuzzing.programs + replay.runs,
						   fuzzing.elapsed);
	return findings_verdict(findings, work);
}
