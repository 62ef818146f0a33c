/* The identity of a fault, and reduction that keeps it. */
#include "cli/run/fault.h"

#include "cli/run/schedules.h"
#include "search/plain.h"
#include "search/sketch.h"

/* Two of the driver's frames, two of the shim's, and then the target's. */
#define ADDRESS_DEPTH 6

/* Each round of making a program plain lets the reducer get further, but the third seldom does. */
#define PLAIN_ROUNDS 3

/* Stock allows so many entries under any limit. */
#define MIN_ENTRIES 16

bool
fault_has_place(const Outcome *outcome)
{
	return *outcome->finding.site != '\0';
}

bool
fault_is_called(const Outcome *outcome, const char *kind)
{
	const Finding *finding = &outcome->finding;

	return g_str_equal(kind, kind_names[finding->kind].name) ||
		   (finding->kind == KIND_UNDEFINED_BEHAVIOR && strstr(finding->actual, "null pointer") &&
			g_str_equal(kind, kind_names[KIND_CRASH].name));
}

char *
fault_addresses(const Outcome *outcome)
{
	const Finding *finding = &outcome->finding;
	GString *text;

	if (!fault_has_place(outcome))
		return NULL;
	text = g_string_new(outcome->crash_stack);
	g_string_append_printf(text, " %d %s", finding->kind, finding->site);
	for (int i = 0; i < ADDRESS_DEPTH; i++)
		g_string_append_printf(text, " %p", finding->stack[i]);
	return g_string_free(text, FALSE);
}

char *
fault_line(const Outcome *outcome)
{
	const char *frames =
		outcome->frames->len > 0 ? outcome->frames->pdata[0] : outcome->tool_report;
	const char *place = frames ? strstr(frames, " src/") : NULL;
	const char *line = place ? strchr(place, ':') : NULL;

	/* Either of a race's two lines may come first. */
	if (outcome->finding.kind == KIND_RACE)
		return g_strdup("");
	return g_strndup(line ? line + 1 : "", line ? strspn(line + 1, G_CSET_DIGITS) : 0);
}

unsigned
fault_needs(const Program *program)
{
	static const unsigned by_opcode[OP_COUNT] = {
		[OP_ADD_PAGE] = NEEDS_LOSSY, [OP_LOSSIFY] = NEEDS_LOSSY,
		[OP_UNION] = NEEDS_UNION,    [OP_INTERSECT] = NEEDS_INTERSECT,
		[OP_FAIL] = NEEDS_ERROR,     [OP_CANCEL] = NEEDS_ERROR,
		[OP_ERROR] = NEEDS_ERROR,    [OP_BAD_OFFSET] = NEEDS_ERROR,
		[OP_ESTIMATE] = NEEDS_LOSSY};
	unsigned needs = 0, operands = 0;
	Sketch sketch = {0};

	for (const Op *op = program->ops; op < program->ops + program->nops; op++)
	{
		guint64 bitmap = op->f[F_BITMAP];

		sketch_apply(&sketch, op);
		needs |= by_opcode[op->code] | (op->f[F_SHARED] ? NEEDS_SHARED : 0);
		if (sketch.pages[bitmap] > MAX(sketch.limits[bitmap] / ENTRY_BYTES, MIN_ENTRIES))
			needs |= NEEDS_LOSSY;
		/* The sketch does not follow rounds, whose new pages may fill any limit. */
		if (op->code == OP_REPEAT && op->f[F_SHIFT])
			needs |= NEEDS_LOSSY;
		if (op->f[F_OFFSET] > 1 || op->f[F_TUPLES] > 1 || op->f[F_VARY])
			operands |= NEEDS_OFFSETS;
		if (op->f[F_RECHECK] != RECHECK_NO)
			operands |= NEEDS_RECHECK;
	}
	/* The reducer leaves such operands by accident too, so they count only where nothing else does.
	 */
	return needs ? needs : operands;
}

/* Enough for all schedules with one preemption, and on a tiny scan for those with two. */
#define SCHEDULE_SEARCH_SECONDS 2

/* A program longer than this is worth overtime. */
#define READABLE_OPS 10

typedef struct Goal
{
	Runner *runner;
	const Outcome *original;
	bool same_page, same_call;
	unsigned needs; /* what must stay */
	double deadline, overtime;
} Goal;

static bool
is_same_fault(const Goal *goal, const Outcome *outcome)
{
	const Finding *original = &goal->original->finding;

	if (!outcome->found || outcome->finding.kind != original->kind ||
		(goal->same_call && outcome->finding.where.call != original->where.call) ||
		(goal->needs && outcome->stats.ops_skipped > 0))
		return false;
	if (outcome->crash_stack && goal->original->crash_stack && *outcome->crash_stack)
		return g_str_equal(outcome->crash_stack, goal->original->crash_stack);
	return g_str_equal(outcome->finding.site, original->site) &&
		   (!goal->same_page || outcome->finding.block == original->block);
}

static bool
still_fails(const Program *candidate, void *argument)
{
	Goal *goal = argument;
	g_autoptr(Outcome) outcome = NULL;

	if (now() > goal->deadline + goal->overtime || interrupted() ||
		(goal->needs & ~fault_needs(candidate)))
		return false;
	outcome = runner_run(goal->runner, candidate, 0);
	if (!is_same_fault(goal, outcome))
		return false;
	if (candidate->nops <= READABLE_OPS)
		goal->overtime = 0;
	return true;
}

/* A seeded schedule looks simpler to the reducer, but has all its switches. */
static bool
fails_as_listed(const Program *candidate, void *argument)
{
	bool is_listed = false;

	for (size_t i = 0; i < candidate->nops; i++)
		is_listed |= candidate->ops[i].f[F_SCHEDULE] == SCHEDULE_LISTED;
	return is_listed && still_fails(candidate, argument);
}

static bool
ends_search(const Program *program G_GNUC_UNUSED, const Outcome *outcome, void *argument)
{
	const Goal *goal = argument;

	return is_same_fault(goal, outcome) || now() > goal->deadline || interrupted();
}

/* Removing switches one by one leaves a few, and a search by their number then finds the fewest. */
static void
reduce_schedule(Program *program, Goal *goal)
{
	static Program listed;
	g_autoptr(Outcome) outcome = runner_run(goal->runner, program, REQUEST_TURNS);
	ScheduleSearch search = {.runner = goal->runner, .stops = ends_search, .argument = goal};
	double deadline = goal->deadline;
	int switches = 0;

	program_copy(&listed, program);
	if (!schedule_write_out(&listed, outcome) || !still_fails(&listed, goal))
		return;
	goal->same_page = false;
	reduce_program(&listed, fails_as_listed, goal);
	program_copy(program, &listed);
	for (size_t i = listed.nops; i-- > 0;)
		if (listed.ops[i].code == OP_PREEMPT)
		{
			program_remove(&listed, i, 1);
			switches++;
		}
	if (listed.nops == 0 || !listed.ops[listed.nops - 1].f[F_RACE])
		return;
	goal->deadline = MIN(deadline, now() + SCHEDULE_SEARCH_SECONDS);
	while (search.preemptions < switches && !schedules_search(&search, &listed))
		search.preemptions++;
	goal->deadline = deadline;
	if (listed.nops < program->nops && still_fails(&listed, goal))
	{
		reduce_program(&listed, fails_as_listed, goal);
		program_copy(program, &listed);
	}
}

/*
 * While it fails on the same page it is the same fault.  The page may change after that, for a
 * plainer one, but not so that an operation that the fault needed can go.
 */
bool
fault_reduce(Runner *runner, Program *program, double seconds, double overtime, bool same_call)
{
	g_autoptr(Outcome) original = runner_run(runner, program, 0);
	Goal goal = {runner,
				 original,
				 true,
				 same_call,
				 0,
				 now() + seconds,
				 program->nops > READABLE_OPS ? overtime : 0};

	if (!original->found)
		return true;
	reduce_program(program, still_fails, &goal);
	if (original->finding.block >= 0)
	{
		goal.same_page = false;
		goal.needs = fault_needs(program) & (NEEDS_UNION | NEEDS_INTERSECT);
		reduce_program(program, still_fails, &goal);
	}
	for (int i = 0; i < PLAIN_ROUNDS && make_plain(program, still_fails, &goal); i++)
		reduce_program(program, still_fails, &goal);
	reduce_schedule(program, &goal);
	return now() <= goal.deadline + goal.overtime && !interrupted();
}
