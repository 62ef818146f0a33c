/* The ways in which a bitmap ends: tbm_free(), the reset of its context, or an ERROR. */
#include "driver/backend.h"

static void
bitmap_drop(Bitmap *bitmap, Fate fate)
{
	for (Iterator *iterator = iterators; iterator < iterators + ITERATOR_SLOTS; iterator++)
		if (iterator->live && iterator->bitmap == bitmap && !iterator->scan)
			iterator_drop(iterator, FATE_ABANDONED);
	reference_drop(bitmap);
	bitmap->owner->fate = fate;
	bitmap->owner->may_stay_in_dsa = bitmap->reading != READ_SHARED && !in_mode(MODE_STRICT_DSA);
	bitmap->target = NULL;
	backend.bitmaps[bitmap->slot] = NULL;
	bitmap_unuse(bitmap);
	backend.freed_something = true;
	backend.changes++;
}

static void
detach_area(int slot)
{
	Context *context = &backend.contexts[slot];

	if (!context->area)
		return;
	for (Scan *scan = scans; scan < scans + SCAN_SLOTS; scan++)
		if (scan->bitmap && scan->bitmap->context == slot)
			scan_drop(scan, FATE_FREED);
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
	script("dsa_detach(area[%d]);", slot);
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

bool
op_free(const Op *op)
{
	Bitmap *bitmap = backend.bitmaps[op->f[F_BITMAP]];
	Op iterate = op_make(OP_ITERATE);
	bool mine[ITERATOR_SLOTS];

	if (!bitmap)
		return false;
	iterate.f[F_BITMAP] = op->f[F_BITMAP];
	if (!op->f[F_UNCHECKED] && !bitmap->contents_gone && bitmap->checked_at != backend.changes)
		op_iterate(&iterate);

	/* The builder leaves first, and other participants go on; or all are torn down together. */
	for (int i = 0; i < ITERATOR_SLOTS; i++)
		mine[i] = iterators[i].live && iterators[i].bitmap == bitmap &&
				  (!iterators[i].scan || op->f[F_FIRST] != FIRST_BITMAP);
	if (op->f[F_FIRST] == FIRST_AREA)
		release_scans(bitmap, false);
	if (op->f[F_FIRST] == FIRST_DETACH && bitmap->shared)
		detach_area(bitmap->context);
	for (int i = 0; i < ITERATOR_SLOTS; i++)
		if (mine[i])
			iterator_end(&iterators[i]);

	work_earn_pass(bitmap, bitmap);
	script("tbm_free(b[%d]);", bitmap->slot);
	call_begin(CALL_FREE, bitmap, bitmap->owner, bitmap->context);
	target_free(bitmap->target);
	call_end();
	bitmap_drop(bitmap, FATE_FREED);
	release_scans(bitmap, true);
	return true;
}

void
free_slot(int slot, bool checked)
{
	Op op = op_make(OP_FREE);

	op.f[F_BITMAP] = (uint64_t) slot;
	op.f[F_UNCHECKED] = !checked;
	op_free(&op);
}

bool
op_context(const Op *op)
{
	Context *context = &backend.contexts[op->f[F_CONTEXT]];

	/* Parents have lower numbers, which rules out a cycle. */
	if (context->shim || op->f[F_PARENT] >= op->f[F_CONTEXT])
		return false;
	context->parent = (int) op->f[F_PARENT];
	context_get((int) op->f[F_CONTEXT]);
	return true;
}

bool
op_switch(const Op *op)
{
	switch_to((int) op->f[F_CONTEXT]);
	return true;
}

static bool
is_within(int slot, int top)
{
	while (slot > top)
		slot = backend.contexts[slot].parent;
	return slot == top;
}

/* As at the end of a query or subtransaction: the DSAs go, then the contexts, with no tbm_free().
 */
void
reset_context(int top, bool remove)
{
	ShimContext *context = context_get(top);
	uint64_t fail_in = shim.fail_in, cancel_in = shim.cancel_in;

	remove = remove && top != 0;
	for (int slot = top; slot < MAX_CONTEXTS; slot++)
		if (is_within(slot, top))
			detach_area(slot);
	for (Iterator *iterator = iterators; iterator < iterators + ITERATOR_SLOTS; iterator++)
		if (iterator->live && is_within(iterator->context, top))
			iterator_drop(iterator, FATE_ABANDONED);
	for (int i = 0; i < BITMAP_SLOTS; i++)
		if (backend.bitmaps[i] && is_within(backend.bitmaps[i]->context, top))
			bitmap_drop(backend.bitmaps[i], FATE_ABANDONED);
	for (int slot = top + !remove; slot < MAX_CONTEXTS; slot++)
		if (is_within(slot, top))
			backend.contexts[slot].shim = NULL;

	script("MemoryContextSwitchTo(ErrorContext);");
	script("MemoryContext%s(c[%d]);", remove ? "Delete" : "Reset", top);
	shim_context_switch(NULL);
	shim.fail_in = shim.cancel_in = 0;
	call_begin(CALL_RESET, NULL, NULL, top);
	(remove ? shim_context_delete : shim_context_reset)(context);
	if (top == 0)
		shim_end_transaction();
	call_end();
	shim.fail_in = fail_in;
	shim.cancel_in = cancel_in;
	backend.changes++;
	switch_to(backend.contexts[backend.current].shim ? backend.current : 0);
}

bool
op_reset(const Op *op)
{
	if (!backend.contexts[op->f[F_CONTEXT]].shim)
		return false;
	reset_context((int) op->f[F_CONTEXT], op->f[F_DELETE]);
	return true;
}

bool
op_error(const Op *op)
{
	if (!backend.contexts[op->f[F_CONTEXT]].shim)
		return false;
	backend.calling = (Calling){.context = (int) op->f[F_CONTEXT]};
	script("elog(ERROR, \"the caller failed\");");
	shim_raise("the caller failed");
}

bool
op_fail(const Op *op)
{
	*(op->code == OP_FAIL ? &shim.fail_in : &shim.cancel_in) = op->f[F_NTH];
	backend.failure_armed = true;
	if (op->code == OP_FAIL)
		shim.fail_long_lived = op->f[F_LONG_LIVED];
	shim_update_interrupts();
	script("%s(%" PRIu64 ");",
		   op->code == OP_CANCEL ? "cancel_at"
		   : op->f[F_LONG_LIVED] ? "fail_long_lived"
								 : "fail_allocation",
		   op->f[F_NTH]);
	return true;
}

static bool
error_is_expected(const Calling *calling)
{
	switch (shim.error.cause)
	{
		case CAUSE_ASKED:
			return true;
		case CAUSE_CEILING:
			/* A real machine might have granted it, so it is judged as if this one had. */
			if (calling->bitmap)
				check_bytes(calling->bitmap, shim.error.request);
			return true;
		case CAUSE_ALLOC_LIMIT:
			/* Stock allocates its sorted lists without HUGE. */
			return shim.max_alloc && !in_mode(MODE_HUGE_LISTS) &&
				   (calling->call == CALL_BEGIN || calling->call == CALL_PREPARE);
		default:
			return backend.bad_offset_sent || shim.quiet_failures != backend.quiet_failures_before;
	}
}

static bool
bitmap_survives(const Calling *calling)
{
	Call call = calling->call;

	return in_mode(MODE_AFTER_OOM) && shim.error.request > 0 && !backend.bad_offset_sent &&
		   (call == CALL_ADD_TUPLES || call == CALL_ADD_PAGE || call == CALL_UNION ||
			call == CALL_BEGIN || call == CALL_PREPARE);
}

void
recover_from_error(void)
{
	Calling calling = backend.calling;
	Kind kind = shim.max_alloc && shim.error.cause == CAUSE_ALLOC_LIMIT ? KIND_HUGE_FLAG
																		: KIND_UNEXPECTED_ERROR;

	trace("ERROR: %s", shim.error.message);
	if ((calling.call == CALL_RESET || !error_is_expected(&calling)) &&
		finding_start(kind, "no ERROR"))
	{
		snprintf(finding.site, sizeof finding.site, "%s", shim.error.function);
		finding_raise("ERROR in %s: %s", shim.error.function, shim.error.message);
	}
	script("caught");
	feedback_note(SIGNAL_ERROR, calling.call * 64 + log2_of(shim.error.request),
				  shim_statics_shape());
	for (shim.participant = 1; shim.participant >= 0; shim.participant--)
		shim_release_locks();
	shim.participant = 0;
	call_unwound();

	/* What the interrupted operation had made so far is nobody's to free. */
	if (calling.owner && calling.owner->parent)
		calling.owner->fate =
			calling.call == CALL_PREPARE && bitmap_survives(&calling) ? FATE_FREED : FATE_ABANDONED;
	for (Iterator *iterator = &iterators[MAX_ITERATORS]; iterator < iterators + ITERATOR_SLOTS;
		 iterator++)
		if (iterator->live)
			iterator_drop(iterator, FATE_ABANDONED);
	if (bitmap_survives(&calling))
		switch_to(backend.current);
	else
		reset_context(calling.context, true);
}
