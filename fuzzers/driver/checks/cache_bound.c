/* cache-bound: with no bitmap alive, long-lived memory stays within work_mem.  A pool that
 * lasts until commit is judged after it, and until then the probe sees that it does not grow. */
#include "driver/checks/checks.h"

#include "driver/feedback.h"

#define CACHE_ALLOWANCE 16384 /* a cache's own bookkeeping */

/* A buffer with a fixed cap need not follow work_mem.  The corpus's giants outgrow this. */
#define SCRATCH_ALLOWANCE (1 << 20)

/* The largest limit alive at or since the last private create. */
static uint64_t cache_limit;

static void
start(const Event *event)
{
	(void) event;
	cache_limit = 0;
}

static void
raise_limit(const Event *event)
{
	if (cache_limit < event->bitmap->limit)
		cache_limit = event->bitmap->limit;
}

/* A private create is where a cache learns that work_mem has shrunk. */
static void
renew_limit(const Event *event)
{
	if (!event->bitmap->shared)
		cache_limit = 0;
	for (int i = 0; i < BITMAP_SLOTS; i++)
		if (backend.bitmaps[i] && cache_limit < backend.bitmaps[i]->limit)
			cache_limit = backend.bitmaps[i]->limit;
}

static void
check_kept(const Event *event)
{
	/* What survives the probe's smallest bitmap is an entry that the cache has lost track of. */
	Kind kind = driver_options.progress->op == OP_PROBE && cache_limit <= MIN_WORK_MEM &&
						!oracle_design.caches_nothing
					? KIND_CACHE_ENTRY_LEAK
					: KIND_CACHE_BOUND;
	uint64_t bound = at_least_work_mem(cache_limit) + CACHE_ALLOWANCE +
					 (oracle_design.caches_nothing ? SCRATCH_ALLOWANCE : 0);
	size_t kept = ledger.bytes[SCOPE_LONG_LIVED];
	const LedgerAllocation *largest = NULL;

	(void) event;
	if (!backend.freed_something || transaction_may_hold_memory() || any_bitmap_lives())
		return;
	feedback_nearness(KIND_CACHE_BOUND, (uint64_t) kept * NEARNESS_STEPS / bound);
	if (kept <= bound || !finding_start(kind,
										"with no bitmap alive, at most %" PRIu64
										" long-lived bytes after a limit of %" PRIu64,
										bound, cache_limit))
		return;
	for (const LedgerAllocation *allocation = ledger.newest; allocation;
		 allocation = allocation->older)
		if (allocation->arena->scope == SCOPE_LONG_LIVED &&
			(!largest || allocation->size > largest->size))
			largest = allocation;
	finding.bound = bound;
	finding_blame(largest);
	finding_raise("%zu bytes are kept", kept);
}

const Listener cache_bound_check = {[EVENT_NEW_BACKEND] = start,
									[EVENT_NEW_BITMAP] = raise_limit,
									[EVENT_CREATED] = renew_limit,
									[EVENT_OP_DONE] = check_kept};
