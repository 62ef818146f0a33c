/* Compares the operand's struct and bytes with what they were before the call. */
#include "driver/operand.h"

#include <sys/param.h>

#include "driver/backend.h"

static struct
{
	const Bitmap *bitmap, *operand; /* NULL outside such a call */
	size_t operand_bytes, peak_bytes;
	uint64_t allocations;
	ShimSnapshot snapshot;
} before;

static void
note_call(const Event *event)
{
	before.operand = NULL;
	if (!event->other || !event->other->target || event->other == event->bitmap || backend.metered)
		return;
	before.bitmap = event->bitmap;
	before.operand = event->other;
	before.operand_bytes = event->other->owner->bytes;
	before.peak_bytes = event->bitmap->owner->peak_bytes;
	before.allocations = ledger.allocations;
	shim_snapshot_take(&before.snapshot, event->other->target);
}

/* NULL unless the call has changed its operand, which stock never does. */
static const Bitmap *
operand_if_changed(void)
{
	if (before.operand && (before.operand->owner->bytes != before.operand_bytes ||
						   shim_snapshot_differs(&before.snapshot)))
		return before.operand;
	return NULL;
}

static void
settle(const Event *event)
{
	const Bitmap *operand = operand_if_changed();
	Owner *owner;
	size_t passing;

	(void) event;
	before.operand = NULL;
	if (!operand || ledger.allocations == before.allocations)
		return;
	owner = before.bitmap->owner;
	shim_give_reached(before.bitmap->target, owner, operand->target, operand->owner);
	/* What was freed again has no pointers to tell by.  The operand may have needed this much. */
	passing = MIN(owner->peak_bytes, 2 * operand->owner->peak_bytes);
	owner->peak_bytes = MAX(MAX(before.peak_bytes, owner->bytes), owner->peak_bytes - passing);
}

static void
start(const Event *event)
{
	(void) event;
	before.operand = NULL;
}

const Listener operand_listener = {[EVENT_NEW_BACKEND] = start,
								   [EVENT_CALL] = note_call,
								   [EVENT_RETURNED] = settle,
								   [EVENT_ERROR] = settle};
