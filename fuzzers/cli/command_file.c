/* The small commands around one file: show, reduce and binary. */
#include <stdio.h>

#include "cli/findings.h"
#include "cli/inputs.h"
#include "cli/options.h"

void
write_output(const char *text)
{
	if (options.output)
		write_file(options.output, text, strlen(text));
	else
		fputs(text, stdout);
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
	const Sanitizer *sanitizer = sanitizer_named(options.san);
	Program *program = load_or_die(options.files[0]);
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
	finished =
		reduce_keeping(runner, program, outcome->kind, options.seconds > 0 ? options.seconds : 60);
	text = program_text(program);
	write_output(text);
	say("%s: %zu operations reduced to %zu in %.1f s%s", kind_names[outcome->kind].name, before,
		program->nops, now() - started, finished ? "" : "; more --time may help");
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
