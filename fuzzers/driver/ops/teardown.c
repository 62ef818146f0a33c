/* The operations that free a bitmap, reset a context or cause an ERROR. */
#include "driver/ops/teardown.h"

#include "driver/ops/reading.h"

static void
bitmap_drop(Bitmap *bitmap, LedgerOwnerState state)
{
	for (Iterator *iterator = iterators; iterator < iterators + ITERATOR_SLOTS; iterator++)
		if (iterator->live && iterator->bitmap == bitmap && !iterator->scan)
			iterator_drop(iterator, LEDGER_ABANDONED);
	NOTIFY(EVENT_DROPPING, .bitmap = bitmap);
	bitmap->owner->state = state;
	bitmap->owner->may_stay_in_dsa = bitmap->reading != READ_SHARED && !in_mode(MODE_STRICT_DSA);
	bitmap->target = NULL;
	backend.bitmaps[bitmap->slot] = NULL;
	bitmap_unuse(bitmap);
	backend.freed_something = true;
	backend.changes++;
}

void
detach_area(int slot)
{
	Context *context = &backend.contexts[slot];

	if (!context->area)
		return;
	for (Scan *scan = scans; scan < scans + SCAN_SLOTS; scan++)
		if (scan->bitmap && scan->bitmap->context == slot)
			scan_drop(scan, LEDGER_FREED);
	for (int i = 0; i < BITMAP_SLOTS; i++)
	{
		Bitmap *bitmap = backend.bitmaps[i];

		if (!bitmap || !bitmap->shared || bitmap->context != slot)
			continue;
		bitmap->contents_gone = true;
		bitmap->released = false;
		for (Iterator *iterator = iterators; iterator < iterators + ITERATOR_SLOTS; iterator++)
			if (iterator->live && iterator->bitmap == bitmap)
			{
				/* A private one must still be ended before its bitmap is freed. */
				iterator->finished = true;
				iterator->queued = 0;
			}
	}
	NOTIFY(EVENT_DETACHING, .context = slot);
	shim_area_detach(context->area);
	context->area = NULL;
}

static void
release_scans(const Bitmap *bitmap, bool only_kept)
{
	for (Scan *scan = scans; scan < scans + SCAN_SLOTS; scan++)
		if (scan->bitmap == bitmap && (scan->kept || !only_kept))
			scan_release(scan);
}

/* The executor prepares a bitmap as soon as it is built, so no other outlives its DSA. */
static void
free_unprepared(int context)
{
	for (int slot = 0; slot < BITMAP_SLOTS; slot++)
	{
		const Bitmap *bitmap = backend.bitmaps[slot];

		if (bitmap && bitmap->shared && bitmap->context == context &&
			bitmap->reading != READ_SHARED)
			free_slot(slot);
	}
}

static bool
op_free(const Op *op)
{
	Bitmap *bitmap = backend.bitmaps[op->f[F_BITMAP]];
	bool mine[ITERATOR_SLOTS];

	if (!needs(bitmap, SKIP_NO_BITMAP))
		return false;
	if (!op->f[F_UNCHECKED] && !bitmap->contents_gone && bitmap->checked_at != backend.changes)
		read_slot(bitmap->slot);

	/* The builder leaves first, and other participants go on; or all are torn down together. */
	for (int i = 0; i < ITERATOR_SLOTS; i++)
		mine[i] = iterators[i].live && iterators[i].bitmap == bitmap &&
				  (!iterators[i].scan || op->f[F_FIRST] != FIRST_BITMAP);
	if (op->f[F_FIRST] == FIRST_AREA)
		release_scans(bitmap, false);
	if (op->f[F_FIRST] == FIRST_DETACH && bitmap->shared)
	{
		int context = bitmap->context;

		free_unprepared(context);
		detach_area(context);
		if (!backend.bitmaps[op->f[F_BITMAP]])
			return true;
	}
	for (int i = 0; i < ITERATOR_SLOTS; i++)
		if (mine[i])
			iterator_end(&iterators[i]);

	CALL(CALL_FREE, bitmap, target_free(bitmap->target));
	bitmap_drop(bitmap, LEDGER_FREED);
	release_scans(bitmap, true);
	return true;
}

void
free_slot(int slot)
{
	Op op = op_on(OP_FREE, slot, F_UNCHECKED, true);

	op_free(&op);
}

static bool
op_context(const Op *op)
{
	Context *context = &backend.contexts[op->f[F_CONTEXT]];

	/* Parents have lower numbers, which rules out a cycle. */
	if (!needs(!context->shim, SKIP_IN_USE) || op->f[F_PARENT] >= op->f[F_CONTEXT])
		return false;
	context->parent = (int) op->f[F_PARENT];
	context_get((int) op->f[F_CONTEXT]);
	return true;
}

static bool
op_switch(const Op *op)
{
	switch_to((int) op->f[F_CONTEXT]);
	return true;
}

bool
context_is_within(int slot, int top)
{
	while (slot > top)
		slot = backend.contexts[slot].parent;
	return slot == top;
}

void
reset_context(int top, bool remove)
{
	ShimContext *context = context_get(top);
	uint64_t fail_in = shim.fail_in, cancel_in = shim.cancel_in;

	remove = remove && top != 0;
	for (int slot = top; slot < MAX_CONTEXTS; slot++)
		if (context_is_within(slot, top))
			detach_area(slot);
	for (Iterator *iterator = iterators; iterator < iterators + ITERATOR_SLOTS; iterator++)
		if (iterator->live && context_is_within(iterator->context, top))
			iterator_drop(iterator, LEDGER_ABANDONED);
	for (int i = 0; i < BITMAP_SLOTS; i++)
		if (backend.bitmaps[i] && context_is_within(backend.bitmaps[i]->context, top))
			bitmap_drop(backend.bitmaps[i], LEDGER_ABANDONED);
	for (int slot = top + !remove; slot < MAX_CONTEXTS; slot++)
		if (context_is_within(slot, top))
			backend.contexts[slot].shim = NULL;

	shim_context_switch(NULL);
	shim.fail_in = shim.cancel_in = 0;
	call_begin(&(Event){.call = CALL_RESET, .context = top, .number = remove});
	(remove ? shim_context_delete : shim_context_reset)(context);
	call_end();
	shim.fail_in = fail_in;
	shim.cancel_in = cancel_in;
	backend.changes++;
	switch_to(backend.contexts[backend.current].shim ? backend.current : 0);
}

static bool
op_error(const Op *op)
{
	if (!needs(backend.contexts[op->f[F_CONTEXT]].shim, SKIP_NO_HANDLE))
		return false;
	backend.calling = (Calling){.context = (int) op->f[F_CONTEXT]};
	NOTIFY(EVENT_RAISING, 0);
	shim_raise("the caller failed");
}

static bool
op_fail(const Op *op)
{
	*(op->code == OP_FAIL ? &shim.fail_in : &shim.cancel_in) = op->f[F_NTH];
	backend.failure_armed = true;
	if (op->code == OP_FAIL)
		shim.fail_long_lived = op->f[F_LONG_LIVED];
	shim_update_interrupts();
	return true;
}

static bool
bitmap_survives(const Calling *calling)
{
	Call call = calling->call;

	return in_mode(MODE_AFTER_OOM) && shim.error.request > 0 && !backend.bad_offset_sent &&
		   (call == CALL_ADD_TUPLES || call == CALL_ADD_PAGE || call == CALL_UNION ||
			call == CALL_BEGIN || call == CALL_PREPARE);
}

bool
unwind_error(void)
{
	Calling calling = backend.calling;

	trace("ERROR: %s", shim.error.message);
	NOTIFY(EVENT_ERROR, 0);
	shim_release_locks();
	call_unwound();
	for (Iterator *iterator = iterators; iterator < iterators + ITERATOR_SLOTS; iterator++)
		if (iterator->live && shim.process != SHIM_LEADER && iterator->process == shim.process)
			iterator_drop(iterator, LEDGER_ABANDONED);

	/* What the interrupted operation had made so far is nobody's to free. */
	if (calling.owner && calling.owner->parent)
		calling.owner->state = calling.call == CALL_PREPARE && bitmap_survives(&calling)
								   ? LEDGER_FREED
								   : LEDGER_ABANDONED;
	for (Iterator *iterator = &iterators[MAX_ITERATORS]; iterator < iterators + ITERATOR_SLOTS;
		 iterator++)
		if (iterator->live)
			iterator_drop(iterator, LEDGER_ABANDONED);
	if (!bitmap_survives(&calling))
		return false;
	switch_to(backend.current);
	return true;
}

OPERATION(OP_FREE, op_free)
OPERATION(OP_CONTEXT, op_context)
OPERATION(OP_SWITCH, op_switch)
OPERATION(OP_ERROR, op_error)
OPERATION(OP_FAIL, op_fail)
OPERATION(OP_CANCEL, op_fail)
