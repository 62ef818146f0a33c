/* The commands that replay inputs: run and regress. */
#include <stdio.h>

#include "cli/export.h"
#include "cli/inputs.h"
#include "cli/options.h"
#include "cli/replay.h"

static int
replay_under(const char *const *names, size_t count)
{
	g_autoptr(GPtrArray) inputs = NULL;
	g_autofree char *work = NULL;
	Replay replay = {.trace = options.trace, .junit = options.junit ? g_string_new(NULL) : NULL};
	Build builds[BUILD_COUNT];
	Target *target;

	for (size_t i = 0; i < count; i++)
		builds[i] = sanitizer_named(names[i])->build;
	inputs = inputs_load(options.files);
	target = target_prepare(&options.target);
	replay.findings = findings_new(target, out_dir(false));
	target_build(target, builds, count);

	replay.started = now();
	for (size_t i = 0; i < count && !interrupted(); i++)
	{
		const Sanitizer *sanitizer = sanitizer_named(names[i]);
		guint64 failures = replay.failures;
		double started = now();
		guint done = replay_inputs(&replay, sanitizer, inputs);

		if (options.sweep)
			replay_sweep(&replay, sanitizer, inputs);
		if (count > 1)
			printf("%-9s %u inputs, %" G_GUINT64_FORMAT " failed, %.1f s\n", sanitizer->name, done,
				   replay.failures - failures, now() - started);
	}
	if (options.junit)
		write_junit(options.junit, replay.junit);
	findings_summarize(replay.findings, "replay", now() - replay.started, replay.runs,
					   json_pack("{s:{s:f, s:f, s:f}}", "share_of_bounds", "work",
								 replay.nearness[0], "bytes", replay.nearness[1], "exact_pages",
								 replay.nearness[2]));
	work = g_strdup_printf("%u %s, %" G_GUINT64_FORMAT " %s, %.1f s", inputs->len,
						   inputs->len == 1 ? "input" : "inputs", replay.runs,
						   replay.runs == 1 ? "run" : "runs", now() - replay.started);
	return findings_verdict(replay.findings, work);
}

int
command_run(void)
{
	if (options.files[0] && !options.files[1] && g_str_has_suffix(options.files[0], ".c"))
		return run_exported(options.files[0]);
	return replay_under((const char *[]){options.san}, 1);
}

int
command_regress(void)
{
	static const char *const all[] = {"asan", "asan-O0", "no-assert", "msan", "valgrind"};

	return replay_under(all, G_N_ELEMENTS(all));
}
