/* Runs a program from a new backend to the end of its last query. */
#include "driver/ops/run.h"

#include "driver/checks/checks.h"
#include "driver/feedback.h"
#include "driver/meter.h"
#include "driver/operand.h"
#include "driver/ops/design.h"
#include "driver/ops/probe.h"
#include "driver/ops/reading.h"
#include "driver/ops/repeat.h"
#include "driver/ops/step.h"
#include "driver/ops/transaction.h"
#include "driver/schedule.h"
#include "driver/script.h"
#include "driver/tally.h"

/* A large program runs again only a few times; the small ones show the same growth. */
#define GROWTH_BUDGET (4ULL * PROGRAM_BUDGET)

/* Nearly every bug that one call shows is found within so many. */
#define EARLY_PROGRAMS 400

/* The script comes last, so that it ends where a check has raised a finding. */
static void
connect_listeners(void)
{
	shim.on_alarm = call_on_alarm;
	shim.on_fault = call_on_fault;
	events_reset();
	events_listen(transaction_listener);
	events_listen(operand_listener);
#define LISTEN(name) events_listen(name##_check);
	CHECKS(LISTEN)
	events_listen(schedule_listener);
	if (driver_options.feedback)
		events_listen(feedback_listener);
	if (driver_options.tally)
		events_listen(tally_listener);
	if (driver_options.script)
		events_listen(script_listener);
}

static void
run_on(Opcode code, Field field, int slot)
{
	Op op = op_make(code);

	op.f[field] = (uint64_t) slot;
	step_run(&op);
}

/* Whatever is still open is read to its end, so that no bitmap goes unchecked by accident. */
static void
run_epilogue(void)
{
	Op plain = op_make(OP_ITERATE);
	bool reading = false;

	driver_options.progress->op = OP_EPILOGUE;
	for (int i = 0; i < MAX_ITERATORS; i++)
		reading |= iterators[i].live || (i < MAX_SCANS && scans[i].bitmap);
	if (reading)
		step_run_as(op_finish_reading, &plain, "finish the open iterations");
	for (int i = 0; i < BITMAP_SLOTS; i++)
		if (backend.bitmaps[i])
			run_on(OP_FREE, F_BITMAP, i);
	for (int i = 0; i < MAX_ITERATORS; i++)
		if (iterators[i].live)
			run_on(OP_END, F_ITERATOR, i);
	for (int i = 0; i < MAX_SCANS; i++)
		if (scans[i].bitmap)
			run_on(OP_RELEASE, F_SCAN, i);
	driver_stats.run.failure_points = shim.failure_points;
	if (shim.fail_in || shim.cancel_in)
		NOTIFY(EVENT_FAILURES_OFF, 0);
	shim.fail_in = shim.cancel_in = 0;
	shim_update_interrupts();
}

static void
run_body(const Program *program)
{
	driver_stats.run.ops_run = driver_stats.run.ops_skipped = 0;
	for (size_t i = 0; i < program->nops; i++)
	{
		driver_options.progress->op = (int32_t) i;
		step_run(&program->ops[i]);
		if (program->ops[i].code == OP_REPEAT)
			repeat_run(program, i);
	}
	run_epilogue();
}

/* Memory that is kept in a context is no leak if the same program stops adding to it. */
static void
run_while_growing(const Program *program)
{
	RunStats first = driver_stats.run;

	for (uint64_t round = 1, spent = 0; spent < GROWTH_BUDGET; round++)
	{
		backend.growing = false;
		NOTIFY(EVENT_ROUND_DONE, .number = round);
		if (!backend.growing)
			break;
		spent += backend.spent;
		backend_next_query();
		trace("memory is kept in a context, so the program runs again");
		run_body(program);
	}
	driver_stats.run = first;
}

static void
run_query(const Program *program)
{
	bool skips_probe;

	run_body(program);
	if (!driver_options.tally)
		run_while_growing(program);
	skips_probe = probe_wanted() && !probe_is_due();
	/* Before the last reset, which would hide an entry that tbm_free() failed to give back. */
	if (probe_wanted() && !skips_probe)
	{
		if (!probe_calibrated())
			return;
		driver_options.progress->op = OP_PROBE;
		probe_cache();
		driver_options.progress->op = OP_EPILOGUE;
	}
	run_on(OP_RESET, F_CONTEXT, 0);
	if (probe_wanted() && !skips_probe)
		NOTIFY(EVENT_IDLE, 0);
}

static void
run_whole(const Program *program)
{
	backend_start();
	run_query(program);
}

static void
calibrate(const Program *unused)
{
	(void) unused;
	driver_options.progress->op = OP_PROBE;
	probe_calibrate();
}

/*
 * The probe needs to know a new backend's behaviour, and finding that out ends the current one.
 * So the first program that needs it runs twice, and only the second run is seen.
 */
static const Finding *
run_by_design(const Program *program, const OracleDesign *design)
{
	const Finding *result;

	oracle_design = *design;
	oracle_design.lossy_at_will = is_skipped(KIND_NEEDLESS_LOSSY);
	connect_listeners();
	driver_stats = (DriverStats){0};
	result = finding_catch(run_whole, program);
	if (result || probe_calibrated() || !probe_wanted())
		return result;

	result = finding_catch(calibrate, NULL);
	if (result)
		return result;
	driver_clear_coverage();
	return finding_catch(run_whole, program);
}

/* Stock's design comes first each time, so that no verdict depends on what ran before it. */
const Finding *
driver_run(const Program *program)
{
	const Finding *result;
	const OracleDesign *design;

	driver_options.progress->hints.settled = ++driver_options.progress->programs > EARLY_PROGRAMS;
	result = run_by_design(program, &oracle_stock_design);
	if (!result || !(design = design_that_may_explain(result->kind)))
		return result;
	driver_clear_coverage();
	return run_by_design(program, design);
}

static void
run_metered(const Program *program)
{
	if (driver_options.timed && !backend.metered)
	{
		/* Only the ledger can tell which allocation is to fail. */
		shim.timed = true;
		for (size_t i = 0; i < program->nops; i++)
			shim.timed &= program->ops[i].code != OP_FAIL;
		backend_start();
	}
	meter_reset();
	backend_next_query();
	backend.metered = true;
	run_query(program);
}

const Finding *
driver_measure(const Program *program, FILE *out)
{
	uint64_t skipped = driver_options.skipped;
	const Finding *result;

	connect_listeners();
	driver_options.skipped = ALL_SKIPPABLE_KINDS;
	meter_begin_sample();
	do
		result = finding_catch(run_metered, program);
	while (!result && meter_wants_more());
	driver_options.skipped = skipped;
	meter_report(out);
	return result;
}
