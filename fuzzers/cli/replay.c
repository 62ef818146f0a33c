/* Replays inputs, goes on after a failure, and names each failing file. */
#include "cli/replay.h"

#include <stdio.h>

#include "cli/inputs.h"

static bool
must_stop(const Replay *replay)
{
	return interrupted() || (replay->deadline > 0 && now() > replay->deadline) ||
		   (replay->stop_early && replay->failures > 0);
}

/* XML 1.0 has no way to write most control characters. */
static char *
xml_text(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);

	for (char *at = valid; *at; at++)
		if ((unsigned char) *at < ' ' && *at != '\n' && *at != '\t')
			*at = '?';
	return g_markup_escape_text(valid, -1);
}

static void
append_case(GString *cases, const Replay *replay, const Sanitizer *sanitizer, const Input *input,
			const Outcome *outcome, double seconds)
{
	g_autofree char *name = xml_text(input->path), *report = NULL, *message = NULL, *body = NULL;

	g_string_append_printf(cases, "    <testcase classname=\"%s\" name=\"%s\" time=\"%.3f\"",
						   sanitizer->name, name, seconds);
	if (!outcome->found)
	{
		g_string_append(cases, "/>\n");
		return;
	}
	report = report_text(replay->findings->target, sanitizer, outcome, input_program(input),
						 input->path);
	message = xml_text(outcome->actual);
	body = xml_text(report);
	g_string_append_printf(
		cases, ">\n      <failure type=\"%s\" message=\"%s\">%s</failure>\n    </testcase>\n",
		kind_names[outcome->kind].name, message, body);
}

void
junit_add_findings(GString *suites, const Findings *findings)
{
	size_t count = json_array_size(findings->list), i;
	json_t *finding;

	g_string_append_printf(suites,
						   "  <testsuite name=\"findings\" tests=\"%zu\" failures=\"%zu\">\n",
						   MAX(count, 1), count);
	if (count == 0)
		g_string_append(suites, "    <testcase classname=\"findings\" name=\"fuzzing\"/>\n");
	json_array_foreach(findings->list, i, finding)
	{
		g_autofree char *name =
			g_path_get_basename(json_string_value(json_object_get(finding, "dir")));
		g_autofree char *message = xml_text(json_string_value(json_object_get(finding, "message")));

		g_string_append_printf(suites,
							   "    <testcase classname=\"findings\" name=\"%s\"><failure "
							   "message=\"%s\"/></testcase>\n",
							   name, message);
	}
	g_string_append(suites, "  </testsuite>\n");
}

void
write_junit(const char *path, const GString *suites)
{
	g_autofree char *text =
		g_strconcat("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n", suites->str,
					"</testsuites>\n", NULL);

	write_file(path, text, strlen(text));
}

/* `explained` holds the faults that got a report, so that a hundred failing files cost one. */
static void
note_failure(Replay *replay, const Sanitizer *sanitizer, const Outcome *outcome,
			 const Program *program, const char *path, GHashTable *explained)
{
	Findings *findings = replay->findings;
	bool first = g_hash_table_add(
		explained, g_strdup_printf("%d %d %s", outcome->kind,
								   outcome->tool_report ? outcome->where.call : 0, outcome->site));

	if (findings->first_seconds < 0)
		findings->first_seconds = now() - replay->started;
	replay->failures++;
	if (first && !findings_add(findings, sanitizer, program, path))
	{
		if (!findings->out)
			findings->out = out_dir(true);
		findings_add_unreplayed(findings, program,
								outcome->tool_report ? outcome->tool_report : outcome->actual);
	}
}

guint
replay_inputs(Replay *replay, const Sanitizer *sanitizer, GPtrArray *inputs)
{
	g_autoptr(Runner) runner = runner_new(replay->findings->target, sanitizer);
	g_autoptr(GHashTable) explained = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GString) cases = g_string_new(NULL);
	guint64 failures_before = replay->failures;
	guint done = 0, next = 0;

	for (; next < inputs->len && !must_stop(replay); done++)
	{
		const Input *input = inputs->pdata[next++];
		double started = now();
		g_autoptr(Outcome) outcome =
			runner_run(runner, input_program(input), replay->trace ? REQUEST_TRACE : 0);

		replay->runs++;
		for (size_t i = 0; i < G_N_ELEMENTS(replay->nearness); i++)
			replay->nearness[i] = MAX(replay->nearness[i], outcome->nearness[i]);
		if (replay->trace)
			printf("%s:\n%s", input->path, outcome->trace->str);
		if (replay->junit)
			append_case(cases, replay, sanitizer, input, outcome, now() - started);
		if (!outcome->found)
			continue;
		printf("FAILED %s: %s under %s\n", input->path, kind_names[outcome->kind].name,
			   sanitizer->name);
		note_failure(replay, sanitizer, outcome, input_program(input), input->path, explained);
		if (replay->drop_failing)
			g_ptr_array_remove_index(inputs, --next);
	}
	if (replay->drop_failing)
		g_ptr_array_set_size(inputs, (int) next);
	if (replay->junit)
		g_string_append_printf(replay->junit,
							   "  <testsuite name=\"%s\" tests=\"%u\" failures=\"%" G_GUINT64_FORMAT
							   "\">\n%s  </testsuite>\n",
							   sanitizer->name, done, replay->failures - failures_before,
							   cases->str);
	return done;
}

/* The input behind a `fail` operation and without its own, which would disarm that one. */
static bool
start_sweep(Program *swept, const Program *program)
{
	Op fail = op_make(OP_FAIL);

	swept->nops = 0;
	op_set(&fail, F_NTH, UINT64_MAX);
	program_insert(swept, 0, &fail);
	for (size_t i = 0; i < program->nops; i++)
		if (program->ops[i].code != OP_FAIL &&
			!program_insert(swept, swept->nops, &program->ops[i]))
			return false;
	return true;
}

static bool
sweep_input(Replay *replay, const Sanitizer *sanitizer, Runner *runner, const Input *input,
			GHashTable *explained)
{
	static Program swept;
	g_autoptr(Outcome) whole = NULL;

	if (!start_sweep(&swept, input_program(input)))
		die("%s has too many operations to be swept", input->path);
	whole = runner_run(runner, &swept, 0);
	for (guint64 nth = 1; nth <= MIN(whole->failure_points, field_table[F_NTH].max); nth++)
	{
		g_autoptr(Outcome) outcome = NULL;

		if (must_stop(replay))
			return false;
		op_set(&swept.ops[0], F_NTH, nth);
		outcome = runner_run(runner, &swept, 0);
		replay->runs++;
		if (!outcome->found)
			continue;
		printf("FAILED %s: %s when allocation %" G_GUINT64_FORMAT " fails\n", input->path,
			   kind_names[outcome->kind].name, nth);
		/* This program exists in no file yet, and the report has to name one. */
		if (!replay->findings->out)
			replay->findings->out = out_dir(true);
		note_failure(replay, sanitizer, outcome, &swept, NULL, explained);
		break;
	}
	return true;
}

guint
replay_sweep(Replay *replay, const Sanitizer *sanitizer, GPtrArray *inputs)
{
	g_autoptr(Runner) runner = runner_new(replay->findings->target, sanitizer);
	g_autoptr(GHashTable) explained = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	guint done = 0;

	while (done < inputs->len && !must_stop(replay) &&
		   sweep_input(replay, sanitizer, runner, inputs->pdata[done], explained))
		done++;
	return done;
}
