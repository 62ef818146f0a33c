/* Brackets every call into the target: who pays for it, how long it may run, what it leaves behind.
 */
#include "driver/backend.h"

#include <execinfo.h>
#include <setjmp.h>

/* Where the work bound is off or was not measured, only this much more is called a hang. */
#define HANG_FACTOR 64
#define HANG_FLOOR 20000000

static sigjmp_buf rival_blocked;

static bool
work_is_checked(void)
{
	return driver_options.counted_work && !is_skipped(KIND_WORK) && backend.calling.bitmap;
}

/* The value of shim.work at which the current call has run too long. */
static uint64_t
deadline(uint64_t bound)
{
	const Calling *calling = &backend.calling;
	uint64_t done = calling->bitmap ? calling->bitmap->work : 0;

	if (!work_is_checked())
		bound = bound * HANG_FACTOR + HANG_FLOOR;
	return calling->work_before + (bound > done ? bound - done : 0);
}

void
call_begin(Call call, Bitmap *bitmap, Owner *owner, int context)
{
	Progress *progress = driver_options.progress;

	backend.calling = (Calling){.call = call,
								.bitmap = bitmap,
								.owner = owner,
								.context = context,
								.work_before = shim.work,
								.current = shim_context_current()};
	progress->call = (int32_t) call;
	progress->bitmap = bitmap ? bitmap->slot : -1;
	ledger.owner = owner;
	/* The part of the bound that depends on table sizes is only worked out if this is reached. */
	shim.alarm = deadline(bitmap ? bitmap->work_earned : 0);
	if (backend.metered)
		meter_start();
}

void
call_unwound(void)
{
	Calling *calling = &backend.calling;

	if (backend.metered && driver_options.progress->call != CALL_NONE)
		meter_stop(calling->call);
	if (calling->bitmap)
		calling->bitmap->work += shim.work - calling->work_before;
	calling->work_before = shim.work;
	driver_options.progress->call = CALL_NONE;
	ledger.owner = NULL;
	shim.alarm = UINT64_MAX;
}

void
call_end(void)
{
	const char *complaint = target_complaint;

	if (shim_locks_held(false) && finding_start(KIND_LOCK, "no lock held between calls"))
		finding_raise("the call returned with an LWLock held");
	if (shim_context_current() != backend.calling.current)
		complaint = "the call changed CurrentMemoryContext";
	shim_context_switch(backend.calling.current);
	target_complaint = NULL;
	if (complaint && finding_start(KIND_API, "what stock PostgreSQL promises its callers"))
	{
		snprintf(finding.site, sizeof finding.site, "%s", complaint);
		finding_raise("%s", complaint);
	}
	call_unwound();
}

void
call_preempt(Iterator *rival, uint64_t ticks)
{
	backend.calling.rival = rival;
	backend.calling.preempt_at = shim.work + ticks;
	if (shim.alarm > backend.calling.preempt_at)
		shim.alarm = backend.calling.preempt_at;
}

/*
 * Lets another participant make a whole call in the middle of this one, as another process might.
 * If it has to wait for us we cannot go on with either, so the scan is no longer judged.
 */
static void
run_rival(void)
{
	Calling ours = backend.calling;
	uint64_t before = shim.work;

	shim.participant = 1;
	if (sigsetjmp(rival_blocked, 0) == 0)
		iterator_step(ours.rival);
	else
		ours.rival->scan->spoiled = true;
	shim_release_locks();
	shim.participant = 0;
	call_begin(ours.call, ours.bitmap, ours.owner, ours.context);
	backend.calling.current = ours.current;
	backend.calling.work_before = ours.work_before + (shim.work - before);
}

void
call_on_alarm(void)
{
	Calling *calling = &backend.calling;
	uint64_t bound;

	/* The rival would only wait for an exclusive lock, so it comes when that is released. */
	if (calling->rival && shim.work >= calling->preempt_at && !shim_locks_held(true))
		run_rival();
	bound = calling->bitmap ? work_bound(calling->bitmap) : ledger.total_bytes;
	shim.alarm = deadline(bound);
	if (shim.work < shim.alarm)
	{
		if (calling->rival)
			call_preempt(calling->rival,
						 calling->preempt_at > shim.work ? calling->preempt_at - shim.work : 1);
		return;
	}
	if (shim.participant != 0)
		siglongjmp(rival_blocked, 1);
	if (work_is_checked())
		finding_start(KIND_WORK,
					  "at most %" PRIu64
					  " basic blocks so far in the life of a bitmap of %zu pages",
					  bound, calling->bitmap->model.peak_pages);
	else
		finding_start(KIND_HANG, "the call returns");
	backtrace(finding.stack, STACK_DEPTH);
	finding_raise("still running after %" PRIu64 " basic blocks in this call",
				  shim.work - calling->work_before);
}

void
call_on_fault(Fault fault, const char *site, const char *message)
{
	static const Kind kinds[] = {
		[FAULT_ASSERT] = KIND_ASSERT,     [FAULT_BAD_FREE] = KIND_BAD_FREE,
		[FAULT_CALLBACK] = KIND_CALLBACK, [FAULT_LOCK] = KIND_LOCK,
		[FAULT_DSA] = KIND_DSA,           [FAULT_FATAL] = KIND_CRASH,
		[FAULT_BLOCKED] = KIND_LOCK,
	};

	if (fault == FAULT_BLOCKED && shim.participant != 0)
		siglongjmp(rival_blocked, 1);
	finding_start(kinds[fault], "the call succeeds");
	snprintf(finding.site, sizeof finding.site, "%s", site);
	backtrace(finding.stack, STACK_DEPTH);
	finding_raise("%s", message);
}
