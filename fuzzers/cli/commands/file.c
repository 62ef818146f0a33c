/* The small commands around one file: show, reduce, export and binary. */
#include <stdio.h>

#include "cli/commands/commands.h"
#include "cli/commands/options.h"
#include "cli/report/export.h"
#include "cli/report/module.h"
#include "cli/run/fault.h"
#include "cli/util/files.h"

#define REDUCE_SECONDS 60

static Program *
load_with_options(void)
{
	static Program program;
	g_autoptr(GPtrArray) inputs = inputs_load_one(options.files[0]);

	take_options_of_reports(inputs);
	program_copy(&program, input_program(inputs->pdata[0]));
	return &program;
}

int
command_show(void)
{
	g_autofree char *text = program_text(load_or_die(options.files[0]));

	write_output(text);
	return STATUS_CLEAN;
}

int
command_reduce(void)
{
	Program *program = load_with_options();
	const Sanitizer *sanitizer = sanitizer_named(options.san);
	Target *target = target_prepare(&options.target);
	g_autoptr(Runner) runner = runner_new(target, sanitizer);
	g_autoptr(Outcome) outcome = runner_run(runner, program, 0);
	g_autofree char *text = NULL;
	size_t before = program->nops;
	double started = now();
	bool finished;

	if (!outcome->found)
	{
		say("%s passes on %s, so there is nothing to reduce", options.files[0],
			target->description);
		return STATUS_CLEAN;
	}
	finished = fault_reduce(runner, program, chosen_seconds(REDUCE_SECONDS), 0, false);
	text = program_text(program);
	write_output(text);
	say("%s: %zu operations reduced to %zu in %.1f s%s", kind_names[outcome->finding.kind].name,
		before, program->nops, now() - started, finished ? "" : "; more --time may help");
	return STATUS_FINDING;
}

int
command_binary(void)
{
	const Sanitizer *sanitizer = sanitizer_named(options.san ? options.san : "none");
	g_autofree char *path = target_binary(target_prepare(&options.target), sanitizer->build);

	puts(path);
	return STATUS_CLEAN;
}

static bool
text_fails(const Target *target, const Sanitizer *sanitizer, const char *text)
{
	g_autofree char *output = NULL, *copy = g_build_filename(scratch_dir(), "repro.c", NULL);

	write_file(copy, text, strlen(text));
	return exported_fails(target, sanitizer, copy, &output);
}

/* What the reader of an exported function has to know, which running it tells; or "". */
static char *
export_note(const Target *target, const Sanitizer *sanitizer, const Outcome *outcome, bool *fails)
{
	g_autofree char *text = export_text(target, outcome, NULL);
	const char *obstacle = export_obstacle(target, outcome);
	bool by_tool = outcome->tool_report && *outcome->tool_report;
	GString *note = g_string_new(NULL);

	*fails = text_fails(target, sanitizer, text);
	if (!*fails)
		g_string_printf(note, "This makes the calls, but does not fail by itself.  %s  ",
						obstacle ? obstacle : "Only tbmfuzz's own checks see the fault.");
	else if ((by_tool || sanitizer != sanitizer_named(NULL)) &&
			 !text_fails(target, sanitizer_named("none"), text))
		g_string_printf(note, "Only %s shows the fault: tbmfuzz run --san %s FILE.  ",
						by_tool ? "a sanitizer" : "one kind of build", sanitizer->name);
	if (*fails && strstr(text, "tbm_repro_fail"))
		g_string_append(note, "It needs an allocation to fail or a query to be canceled at one "
							  "point, which a server cannot arrange.");
	return g_strchomp(g_string_free(note, FALSE));
}

int
command_export(void)
{
	g_autofree char *module = options.module ? module_name(options.module) : NULL;
	const Program *program = load_with_options();
	const Sanitizer *sanitizer = sanitizer_named(options.san);
	Target *target = target_prepare(&options.target);
	g_autoptr(Runner) runner = runner_new(target, sanitizer);
	g_autoptr(Outcome) outcome = runner_run(runner, program, REQUEST_SCRIPT | REQUEST_TURNS);
	g_autofree char *text = NULL, *note = NULL;
	bool fails;

	die_if_interrupted();
	if (!outcome->found)
		die("%s passes on %s, so there is no fact to check; choose the target that it fails on",
			options.files[0], target->description);
	note = export_note(target, sanitizer, outcome, &fails);
	text = export_text(target, outcome, note);
	if (options.output || !module)
		write_output(text);
	if (module)
	{
		module_write(options.module, text);
		say("wrote the module %s; as src/test/modules/%s it runs with make check", module, module);
	}
	if (fails)
		say("the function was compiled, and fails on %s as it should", target->description);
	if (*note)
		say("%s", note);
	return STATUS_CLEAN;
}
