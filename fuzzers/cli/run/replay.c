/* Replays inputs, goes on after a failure, and tells the caller of each run. */
#include "cli/run/replay.h"

#include <stdio.h>

#include "cli/util/jobs.h"
#include "search/mutate.h"

/* What any run costs, in the units of an input's cost. */
#define RUN_COST 500

#define FAILED "failed"

static bool
must_stop(const Replay *replay)
{
	return interrupted() || (replay->stop_early && replay->failures > 0);
}

bool
input_is_late(const Input *input, double deadline)
{
	g_autofree char *corpus = corpus_dir();

	return deadline > 0 && now() > deadline &&
		   !(g_str_has_prefix(input->path, corpus) && input->path[strlen(corpus)] == '/');
}

/* Returns whether it passed. */
static bool
run_one(Replay *replay, Runner *runner, Run *run, guint64 *failure_points)
{
	double started = now();
	bool traced = replay->trace && !run->swept;
	g_autoptr(Outcome) outcome = runner_run(runner, run->program, traced ? REQUEST_TRACE : 0);

	replay->runs++;
	if (failure_points)
		*failure_points = outcome->stats.failure_points;
	replay->failures += outcome->found;
	if (!run->swept)
	{
		replay->nearest.work = MAX(replay->nearest.work, outcome->stats.work);
		replay->nearest.bytes = MAX(replay->nearest.bytes, outcome->stats.bytes);
		replay->nearest.exact_pages = MAX(replay->nearest.exact_pages, outcome->stats.exact_pages);
	}
	if (traced)
		printf("%s:\n%s", run->path, outcome->trace->str);
	run->outcome = outcome;
	run->seconds = now() - started;
	replay->on_run(run, replay->argument);
	return !outcome->found;
}

guint
replay_inputs(Replay *replay, const Sanitizer *sanitizer, GPtrArray *inputs)
{
	g_autoptr(Runner) runner = runner_new(replay->target, sanitizer);
	guint done = 0, next = 0;

	while (next < inputs->len && !must_stop(replay))
	{
		const Input *input = inputs->pdata[next++];
		Run run = {.sanitizer = sanitizer, .path = input->path, .program = input_program(input)};
		bool late = input_is_late(input, replay->deadline);

		done += !late;
		if ((late || !run_one(replay, runner, &run, NULL)) && replay->drop_failing)
			g_ptr_array_remove_index(inputs, --next);
	}
	if (replay->drop_failing)
		g_ptr_array_set_size(inputs, (int) next);
	return done;
}

typedef struct Shares
{
	const Replay *replay;
	const Sanitizer *sanitizer;
	GPtrArray *inputs, *failing;
	Queue *queue;
	guint done;
} Shares;

/* Returns a line for each input that it ran: its index, a space, and "failed" or its edges. */
static char *
run_share(guint number G_GNUC_UNUSED, void *argument)
{
	const Shares *shares = argument;
	g_autoptr(Runner) runner = runner_new(shares->replay->target, shares->sanitizer);
	GString *lines = g_string_new(NULL);

	if (shares->replay->unions_judged)
		runner_spare_base(runner);
	for (guint i; queue_take(shares->queue, &i);)
	{
		const Input *input = shares->inputs->pdata[i];
		g_autoptr(Outcome) outcome = NULL;

		if (input_is_late(input, shares->replay->deadline))
			continue;
		outcome =
			runner_run(runner, input_program(input), shares->replay->edges ? REQUEST_EDGES : 0);
		g_string_append_printf(lines, "%u %s\n", i,
							   outcome->found   ? FAILED
							   : outcome->edges ? outcome->edges
												: "");
		if (outcome->found && shares->replay->stop_early)
			queue_close(shares->queue);
	}
	return g_string_free(lines, FALSE);
}

static void
take_share(guint number G_GNUC_UNUSED, const char *result, void *argument)
{
	Shares *shares = argument;
	g_auto(GStrv) lines = NULL;

	if (!result)
		die("a part of the replay under %s gave no result", shares->sanitizer->name);
	lines = g_strsplit(result, "\n", -1);
	for (char **line = lines; *line && **line; line++, shares->done++)
	{
		char *rest;
		Input *input = shares->inputs->pdata[g_ascii_strtoull(*line, &rest, 10)];

		if (g_str_equal(++rest, FAILED))
			g_ptr_array_add(shares->failing, input);
		else if (shares->replay->edges && *rest)
			g_hash_table_insert(shares->replay->edges, input, g_strdup(rest));
	}
}

guint
replay_in_parallel(Replay *replay, const Sanitizer *sanitizer, GPtrArray *inputs, int jobs)
{
	g_autoptr(GPtrArray) failing = g_ptr_array_new();
	g_autoptr(Queue) queue = queue_new(inputs->len);
	Shares shares = {replay, sanitizer, inputs, failing, queue, 0};
	Replay again = *replay;

	target_build(replay->target, &sanitizer->build, 1);
	run_tasks((guint) jobs, jobs, run_share, take_share, &shares);
	inputs_sort_by_cost(failing);
	again.deadline = 0;
	replay_inputs(&again, sanitizer, failing);
	if (failing->len > 0 && again.failures == replay->failures && !interrupted())
		die("%s failed under %s, but not when it was run again",
			((const Input *) failing->pdata[0])->path, sanitizer->name);
	replay->failures = again.failures;
	replay->runs += shares.done;
	return shares.done;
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

/* Returns false if it had to stop. */
static bool
sweep_input(Replay *replay, const Sanitizer *sanitizer, Runner *runner, const Input *input,
			guint64 *spent)
{
	static Program swept;
	Run run = {.sanitizer = sanitizer, .path = input->path, .program = &swept, .swept = true};
	guint64 points;
	bool passed, retries = false;

	if (!start_sweep(&swept, input_program(input)))
		die("%s has too many operations to be swept", input->path);
	/* Without its own `fail`, even the whole run is a new program. */
	passed = run_one(replay, runner, &run, &points);
	while (passed && run.failed_allocation++ < MIN(points, field_table[F_NTH].max))
	{
		*spent += (input->cost + RUN_COST) * (retries ? 2 : 1);
		if (must_stop(replay) || (replay->sweep_budget > 0 && *spent > replay->sweep_budget))
			return false;
		op_set(&swept.ops[0], F_NTH, run.failed_allocation);
		passed = run_one(replay, runner, &run, NULL);
		/* What a failure leaves in static data shows only if the same calls are made again. */
		if (passed && !retries && runner_saw_state(runner))
		{
			retries = true;
			mutate_retry(&swept);
			passed = run_one(replay, runner, &run, NULL);
		}
	}
	return true;
}

guint
replay_sweep(Replay *replay, const Sanitizer *sanitizer, GPtrArray *inputs)
{
	g_autoptr(Runner) runner = runner_new(replay->target, sanitizer);
	guint64 spent = 0;
	guint done = 0;

	while (done < inputs->len && !must_stop(replay) &&
		   sweep_input(replay, sanitizer, runner, inputs->pdata[done], &spent))
		done++;
	return done;
}
