/* Words the counts for the terminal and for summary.json, and holds them to --max-cost. */
#include "cli/analysis/cost_verdict.h"

#include <stdio.h>

#include "cli/analysis/cost_growth.h"
#include "cli/build/base.h"
#include "cli/report/report.h"
#include "cli/report/sharing.h"
#include "cli/util/files.h"
#include "cli/util/json.h"
#include "cli/util/process.h"

#define GROWN_FILE "grown-work.tbm"

/* A best ratio is mentioned if it is below this. */
#define NOTABLE_GAIN 0.98

/* The flags that make a replay judge as this run did.  The target's own have its --since. */
static char *
replay_flags(const Target *target, double max_cost)
{
	g_autofree char *source =
		target->spec.base_src ? g_canonicalize_filename(target->spec.base_src, NULL) : NULL;
	const char *flags[][2] = {{"--base", target->spec.base}, {"--base-src", source}};
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
	{
		g_autofree char *word = flags[i][1] ? shell_word(flags[i][1]) : NULL;

		if (word)
			g_string_append_printf(text, " %s %s", flags[i][0], word);
	}
	g_string_append_printf(text, " --max-cost %.15g", max_cost);
	return g_string_free(text, FALSE);
}

static void
report_too_high(Findings *findings, const Extreme *worst, double max_cost)
{
	const Target *target = findings->target;
	g_autofree char *dir = finding_dir(findings, "cost", figure_name(worst->figure)),
					*stored = g_build_filename(dir, "min.tbm", NULL),
					*input = g_build_filename(dir, "input", NULL),
					*flags = replay_flags(target, max_cost),
					*command = command_on_file("cost", target, flags, stored),
					*actual = counts_text(&worst->counts, worst->figure),
					*program = program_text(input_program(&worst->input));
	g_autofree char *text = g_strdup_printf(
		"cost: the target costs more than --max-cost allows\n\n"
		"target:    %s\nbase:      %s\nexpected:  at most %g times the cost of the base\n"
		"actual:    %s\nsort:      differs from stock; if that is meant, a higher --max-cost "
		"accepts it\n\nReplay:\n    %s\n",
		target->description, base_description(target), max_cost, actual, command);

	write_file(input, g_bytes_get_data(worst->input.bytes, NULL),
			   g_bytes_get_size(worst->input.bytes));
	write_text(dir, "min.tbm", program);
	write_report(target, dir, text);
	printf("\n%s\n", text);
	findings_note_time(findings, now());
	json_object_set_new(list_finding(findings, "cost", dir, actual), "sort",
						json_string("differs-from-stock"));
}

/* Replays one input, whatever the deadline, and reports what it finds. */
static bool
fails_under(Replay *replay, const char *build, const Input *input)
{
	g_autoptr(GPtrArray) inputs = g_ptr_array_new();
	Replay again = *replay;

	again.failures = 0;
	again.deadline = 0;
	g_ptr_array_add(inputs, (void *) input);
	replay_inputs(&again, sanitizer_named(build), inputs);
	replay->failures += again.failures;
	return again.failures > 0;
}

/* ASan gives the better report, if it sees the fault at all. */
static void
report_failing(Replay *replay, const Input *input)
{
	if (!fails_under(replay, "asan", input) && !fails_under(replay, "cost", input) &&
		!interrupted())
		die("%s failed when its cost was counted, but not when it was run again", input->path);
}

/* The counting build applies no work bound, so ASan's has the last word. */
static void
judge_growth(Findings *findings, Replay *replay, const Extreme *slowest)
{
	bool failed;
	g_autoptr(GBytes) bytes = cost_grow(findings->target, slowest, &failed);
	g_autofree char *path = g_build_filename(findings->out, GROWN_FILE, NULL), *text = NULL;
	Input input = {.path = path, .bytes = bytes};

	if (!bytes)
		return;
	text = program_text(input_program(&input));
	write_file(path, text, strlen(text));
	if (failed)
		report_failing(replay, &input);
	else if (!fails_under(replay, "asan", &input))
		g_string_append(
			findings->basis->notes,
			"    The ratio of work rises with the size, but was no finding in " GROWN_FILE ".\n");
}

static json_t *
start_member(Findings *findings)
{
	json_t *member = json_pack("{s:o}", "base", json_text(base_description(findings->target)));

	json_object_set_new(findings->basis->members, "cost", member);
	return member;
}

static void
note_trouble(Findings *findings, json_t *member, const char *trouble, bool matters)
{
	g_string_append_printf(findings->basis->notes, "The cost was not compared: %s\n", trouble);
	json_object_set_new(member, "not_compared", json_text(trouble));
	if (matters && !findings->inconclusive)
		findings->inconclusive = "the cost was not compared";
}

static json_t *
worst_member(const Extreme *worst)
{
	return json_pack("{s:f, s:o, s:s, s:s?, s:I, s:I}", "ratio", worst->ratio, "program",
					 json_text(worst->input.path), "figure", figure_name(worst->figure), "function",
					 figure_is_function(worst->figure) ? figure_name(worst->figure) : NULL, "base",
					 (json_int_t) worst->counts.base[worst->figure], "patched",
					 (json_int_t) worst->counts.patched[worst->figure]);
}

static void
note_measure(GString *notes, const Cost *cost, Measure measure)
{
	static const char *const words[MEASURE_COUNT] = {"work", "memory", "lossy or rechecked pages"};
	const Extreme *worst = &cost->worst[measure], *best = &cost->best[measure];
	g_autofree char *text = counts_text(&worst->counts, worst->figure);

	if (worst->ratio > 1)
		g_string_append_printf(notes, "    up to %s: %s", text,
							   strrchr(worst->input.path, '/') + 1);
	else
		g_string_append_printf(notes, "    %s %s", best->ratio < 1 ? "never more" : "the same",
							   words[measure]);
	if (best->ratio < NOTABLE_GAIN)
		g_string_append_printf(notes, "; at best %.2g times the %s", best->ratio,
							   figure_words(best->figure));
	g_string_append_c(notes, '\n');
}

static void
note_search(Findings *findings, json_t *member, const Cost *cost)
{
	GString *notes = findings->basis->notes;
	json_t *ranges = json_object();

	if (target_is_own_base(findings->target))
		g_string_append(notes, "The target is its own base, so its cost is the same.\n");
	else
		g_string_append_printf(notes, "Cost against %s%s:\n", base_description(findings->target),
							   cost->uncompared ? " (but not of partitioned scans, which it lacks)"
												: "");
	for (Measure measure = 0; measure < MEASURE_COUNT; measure++)
	{
		json_t *each = worst_member(&cost->worst[measure]);

		json_object_set_new(each, "best_ratio", json_real(cost->best[measure].ratio));
		json_object_set_new(member, measure_names[measure], each);
		if (!target_is_own_base(findings->target))
			note_measure(notes, cost, measure);
	}
	for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
		if (cost->highest[figure] != 1 || cost->lowest[figure] != 1)
			json_object_set_new(ranges, figure_name(figure),
								json_pack("{s:f, s:f}", "lowest", cost->lowest[figure], "highest",
										  cost->highest[figure]));
	json_object_update_new(member, json_pack("{s:o, s:I, s:I}", "ratios", ranges, "programs",
											 (json_int_t) cost->programs, "base_failures",
											 (json_int_t) cost->base_failures));
	if (cost->base_failures > 0)
		g_string_append_printf(
			notes, "    The base fails on %" G_GUINT64_FORMAT " programs, which were left out.\n",
			cost->base_failures);
}

guint64
cost_for_verdict(Findings *findings, Replay *replay, double max_cost)
{
	g_autoptr(Cost) cost = cost_search(findings->target);
	json_t *member = start_member(findings);

	g_ptr_array_unref(cost_save(cost, findings->out));
	for (guint i = 0; i < cost->failing->len; i++)
	{
		g_autofree char *path = cost_save_failing(cost, i, findings->out);
		Input input = {.path = path, .bytes = cost->failing->pdata[i]};

		report_failing(replay, &input);
	}
	if (cost->trouble)
	{
		note_trouble(findings, member, cost->trouble, max_cost > 0);
		return cost->programs;
	}
	note_search(findings, member, cost);
	judge_growth(findings, replay, &cost->worst[MEASURE_WORK]);
	for (Measure measure = 0; measure < MEASURE_COUNT && max_cost > 0; measure++)
		if (cost->worst[measure].ratio > max_cost)
			report_too_high(findings, &cost->worst[measure], max_cost);
	return cost->programs;
}

static json_t *
print_counts(const Input *input, const Counts *counts)
{
	json_t *row = json_pack("{s:o}", "program", json_text(input->path));

	printf("%s\n  %-36s %12s %12s %8s\n", input->path, "", "base", "patched", "ratio");
	for (Figure figure = 0; figure < FIGURE_COUNT; figure++)
	{
		json_int_t base = (json_int_t) counts->base[figure],
				   patched = (json_int_t) counts->patched[figure];

		if (base == 0 && patched == 0)
			continue;
		json_object_set_new(row, figure_name(figure),
							json_pack("{s:I, s:I}", "base", base, "patched", patched));
		printf("  %-36s %12lld %12lld", figure_words(figure), base, patched);
		if (base > 0)
			printf(" %8.2f", (double) patched / (double) base);
		putchar('\n');
	}
	return row;
}

guint64
cost_of_inputs(Findings *findings, Replay *replay, double max_cost, GPtrArray *inputs)
{
	Counter counter;
	g_autofree char *trouble = counter_open(&counter, findings->target);
	json_t *member = start_member(findings), *rows = json_array();
	Extreme worst[MEASURE_COUNT] = {0};

	json_object_set_new(member, "inputs", rows);
	if (trouble)
		note_trouble(findings, member, trouble, true);
	for (guint i = 0; i < inputs->len && !trouble && !interrupted(); i++)
	{
		const Input *input = inputs->pdata[i];
		Counts counts;
		Counted counted = counter_run(&counter, input_program(input), &counts);
		g_autofree char *why = g_strdup_printf(counted == COUNT_BASE_FAILS ? "the base fails on %s"
																		   : "%s did not run whole",
											   input->path);

		if (counted == COUNT_PATCHED_FAILS)
			report_failing(replay, input);
		else if (counted != COUNTED)
			note_trouble(findings, member, why, true);
		else
			json_array_append_new(rows, print_counts(input, &counts));
		for (Measure measure = 0; measure < MEASURE_COUNT && counted == COUNTED; measure++)
		{
			Figure figure = counts_worst(&counts, measure);

			if (counts_ratio(&counts, figure) > worst[measure].ratio)
				worst[measure] = (Extreme){figure, counts_ratio(&counts, figure), counts, *input};
		}
	}
	for (Measure measure = 0; measure < MEASURE_COUNT && json_array_size(rows) > 0; measure++)
	{
		json_object_set_new(member, measure_names[measure], worst_member(&worst[measure]));
		if (max_cost > 0 && worst[measure].ratio > max_cost)
			report_too_high(findings, &worst[measure], max_cost);
	}
	counter_close(&counter);
	return json_array_size(rows);
}
