/*
 * work and hang: n log n plus the size of the tables, in basic blocks, over a bitmap's life.
 * Each call earns the bitmap an allowance before it runs.  docs/benchmarks.md has the margins.
 */
#include "driver/checks/checks.h"

#include <execinfo.h>

#include "driver/feedback.h"

#define PER_BITMAP 20000      /* the fixed cost of a pass */
#define PER_ITEM 2000         /* a TID or a page, with its share of growing the table */
#define PER_ITEM_AND_LEVEL 40 /* sorting, or a tree */
#define PER_PAGE_READ (ORACLE_MAX_OFFSET * 16)             /* a look at each offset */
#define PER_LOSSY_RANGE (oracle_design.chunk_pages * 8ULL) /* a look at each bit of a chunk */
#define PER_SLOT_AND_PASS 24 /* walking a table, its empty slots too */
#define PER_COLLISION 64
#define SLOT_BYTES 48 /* stock's PagetableEntry */

/* Calls whose cost does not grow with the bitmap count as a few items. */
#define ATTACH_ITEMS 64
#define END_ITEMS 16
#define STEP_ITEMS 4

/* Where the work bound is off or was not measured, only this much more is called a hang. */
#define HANG_FACTOR 64
#define HANG_FLOOR 20000000

/* A bounded list has stopped growing before this, and a rehash does not rise so often in a row. */
#define GROWING_ROUNDS 1024
#define GROWING_RISES 3

/* Most of stock's programs stay below this share of the bound. */
#define LEAST_NOTED_SHARE 0.02

static struct Allowance
{
	uint64_t earned, passes;
	uint64_t new_tids;  /* added since it was last an operand */
	size_t table_bytes; /* the largest table that its calls may have had to walk */
} allowances[BITMAP_RECORDS];

/* The most that one tbm_free() has left in a query's context, where a later bitmap may find it. */
static size_t left_bytes;

static void
earn_items(const Bitmap *bitmap, uint64_t items)
{
	allowances[bitmap->id].earned +=
		items * (PER_ITEM + PER_ITEM_AND_LEVEL * log2_of(bitmap->model.peak_pages));
	/* Keys that collide in one bucket may make every probe walk past them all. */
	if (bitmap->colliding)
		allowances[bitmap->id].earned += items * backend.colliding_pages * PER_COLLISION;
}

/* A bitmap may be using a table that an earlier one paid for. */
static void
note_tables(const Bitmap *bitmap, const Bitmap *of)
{
	size_t bytes = of->owner->peak_bytes + ledger.bytes[SCOPE_LONG_LIVED] + left_bytes;

	if (bytes < allowances[of->id].table_bytes)
		bytes = allowances[of->id].table_bytes;
	if (allowances[bitmap->id].table_bytes < bytes)
		allowances[bitmap->id].table_bytes = bytes;
}

static void
earn_pass(const Bitmap *bitmap, const Bitmap *over)
{
	note_tables(bitmap, over);
	allowances[bitmap->id].passes++;
	allowances[bitmap->id].earned += PER_BITMAP;
	earn_items(bitmap, over->model.peak_pages);
	allowances[bitmap->id].earned += over->model.lossy_ranges * PER_LOSSY_RANGE;
}

static uint64_t
work_bound(const Bitmap *bitmap)
{
	note_tables(bitmap, bitmap);
	return allowances[bitmap->id].earned + (allowances[bitmap->id].passes + 1) *
											   (allowances[bitmap->id].table_bytes / SLOT_BYTES) *
											   PER_SLOT_AND_PASS;
}

static void
note_nearness(const Event *event)
{
	double share = (double) event->bitmap->work / (double) work_bound(event->bitmap);
	double steps = share / LEAST_NOTED_SHARE;

	/* Quadratic work doubles its share with the size, so each step is a factor: the root of two. */
	if (share >= LEAST_NOTED_SHARE)
		feedback_nearness(KIND_WORK,
						  log2_of((uint64_t) (steps * steps)) * CALL_COUNT + backend.calling.call);
	if (share > driver_stats.run.work)
	{
		driver_stats.run.work = share;
		driver_stats.work_op = driver_options.progress->op;
		driver_stats.work_bitmap = event->bitmap->slot;
	}
}

static void
start(const Event *event)
{
	allowances[event->bitmap->id] = (struct Allowance){0};
}

static void
forget_left(const Event *event)
{
	(void) event;
	left_bytes = 0;
}

static void
note_left(const Event *event)
{
	const Bitmap *bitmap = event->bitmap;
	size_t bytes = bitmap->owner->bytes;

	/* Stock leaves a shared table behind, and what is long-lived is counted as it is. */
	if (backend.calling.call == CALL_FREE && backend.calling.bitmap == bitmap && !bitmap->shared &&
		bytes > left_bytes + ledger.bytes[SCOPE_LONG_LIVED])
		left_bytes = bytes - ledger.bytes[SCOPE_LONG_LIVED];
}

/* One item more pays for an empty call, which one with a bad offset never is. */
static void
earn_adds(const Event *event)
{
	earn_items(event->bitmap, event->ntids + !backend.bad_offset_sent);
	allowances[event->bitmap->id].new_tids += event->ntids;
}

static void
earn_combination(const Event *event)
{
	uint64_t *new_tids = &allowances[event->other->id].new_tids;

	earn_pass(event->bitmap, event->bitmap);
	if (event->other == event->bitmap)
		return;
	/* The target may put that pass off until a call that changes the operand. */
	earn_pass(event->other, event->bitmap);
	/* It may also have put off the operand's adds.  The call's pass covers one a page. */
	if (*new_tids > event->other->model.peak_pages)
		earn_items(event->bitmap, *new_tids - event->other->model.peak_pages);
	*new_tids = 0;
}

static void
earn_steps(const Event *event)
{
	earn_items(event->iterator->bitmap, STEP_ITEMS);
}

/* Unless it is named here, a call may pass once over its operand, or else over its own bitmap. */
static void
earn_call(const Event *event, const Bitmap *bitmap)
{
	if (event->call == CALL_IS_EMPTY)
		earn_items(bitmap, 1);
	else if (event->call == CALL_END)
		earn_items(bitmap, END_ITEMS);
	else if (event->call == CALL_BEGIN && event->iterator->scan)
		earn_items(bitmap, ATTACH_ITEMS);
	else if (event->call == CALL_BEGIN || event->call == CALL_PREPARE)
	{
		earn_pass(bitmap, bitmap);
		allowances[bitmap->id].earned += bitmap->model.npages * PER_PAGE_READ;
	}
	/* Freeing a published bitmap lives on what publishing it earned. */
	else if (event->call != CALL_RELEASE || event->scan)
		earn_pass(bitmap, event->other ? event->other : bitmap);
}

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

static void
set_alarm(const Event *event)
{
	if (event->bitmap && !call_is_repeated(event->call))
		earn_call(event, event->bitmap);
	/* The part of the bound that depends on table sizes is only worked out if this is reached. */
	shim.alarm = deadline(event->bitmap ? allowances[event->bitmap->id].earned : 0);
}

static void
check_deadline(const Event *event)
{
	const Calling *calling = &backend.calling;
	uint64_t bound = calling->bitmap ? work_bound(calling->bitmap) : ledger.total_bytes;

	(void) event;
	shim.alarm = deadline(bound);
	if (shim.work < shim.alarm)
		return;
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

/* A `repeat` is sampled at each power of two, so steady growth doubles from one rise to the next.
 */
static void
check_growth(const Event *event)
{
	static struct Sample
	{
		uint64_t work, per_round, rise, rises;
	} last;
	struct Sample before = last;

	if (!event->op)
		return;
	last = (struct Sample){.work = shim.work};
	if (event->number == 1 || any_bitmap_lives())
		return;
	last.per_round = (shim.work - before.work) / (event->number / 2);
	last.rise = last.per_round > before.per_round ? last.per_round - before.per_round : 0;
	if (before.rise > 0 && 2 * last.rise >= 3 * before.rise)
		last.rises = before.rises + 1;
	if (last.rises >= GROWING_RISES && event->number >= GROWING_ROUNDS &&
		driver_options.counted_work &&
		finding_start(KIND_WORK, "identical rounds that free their bitmaps stop getting slower"))
		finding_raise("a round took %" PRIu64 " basic blocks before round %" PRIu64 ", and %" PRIu64
					  " after it",
					  before.per_round, event->number / 2, last.per_round);
}

const Listener work_check = {
	[EVENT_ROUND_DONE] = check_growth, [EVENT_NEW_BITMAP] = start,
	[EVENT_SENDING] = earn_adds,       [EVENT_COMBINING] = earn_combination,
	[EVENT_STEPPING] = earn_steps,     [EVENT_CALL] = set_alarm,
	[EVENT_ALARM] = check_deadline,    [EVENT_CHANGED] = note_nearness,
	[EVENT_READ_ALL] = note_nearness,  [EVENT_NEW_BACKEND] = forget_left,
	[EVENT_DROPPING] = note_left};
