/* What the driver knows about the backend that a program is running in. */
#ifndef DRIVER_BACKEND_H
#define DRIVER_BACKEND_H

#include "driver/driver.h"
#include "oracle/verdict.h"
#include "target/optional.h"

/* Slots past a program's own serve whole-bitmap operations and the probes. */
#define SPARE_BITMAPS 8
#define BITMAP_SLOTS (MAX_BITMAPS + SPARE_BITMAPS)
#define ITERATOR_SLOTS (MAX_ITERATORS + MAX_PARTICIPANTS)
#define MAX_PUBLISHED (2 * MAX_TEAM)
#define SCAN_SLOTS (MAX_SCANS + BITMAP_SLOTS + 1)

/* A scan or a publication keeps a bitmap's record after its slot is free. */
#define BITMAP_RECORDS (BITMAP_SLOTS + SCAN_SLOTS + MAX_PUBLISHED)

/* A bitmap keeps at least a half of the planner's estimate exact, and less than three times it. */
#define ESTIMATE_TOO_HIGH 2
#define ESTIMATE_TOO_LOW 3

/* The TIDs and pages that a program may handle in all, so that no input is slow. */
#define PROGRAM_BUDGET (1 << 20)
#define MEASURING_BUDGET (1 << 26)

typedef enum Reading
{
	NOT_READ,
	READ_PRIVATELY,
	READ_SHARED
} Reading;

/* Outlives tbm_free() for as long as a scan of it does. */
typedef struct Bitmap
{
	TargetBitmap *target; /* NULL once freed or dropped */
	int id; /* below BITMAP_RECORDS: where a check keeps what it knows of this bitmap */
	int users;
	int slot, context;
	uint64_t limit;
	bool shared;
	bool contents_gone; /* its DSA memory is; only tbm_free() is left */
	bool released;      /* ... because its last scan was released, not the DSA detached */
	Reading reading;
	int scans;
	Oracle model;
	Owner *owner;
	uint64_t checked_at; /* backend.changes when it was last read in full */
	uint64_t digest;     /* of what that reading returned */
	uint64_t tid_sum;    /* the same for its TIDs alone, in any order */

	uint64_t published;     /* from tbm_publish(), or 0 */
	unsigned team, team_id; /* if `team` is not 0, it holds one partition */

	bool colliding; /* holds keys that were chosen to collide */
	uint64_t work;  /* the basic blocks of all its calls that have ended */
} Bitmap;

/* One tbm_prepare_shared_iterate(). */
typedef struct Scan
{
	Bitmap *bitmap; /* NULL if the slot is free */
	uint64_t state;
	Owner *owner;
	Pass pass;
	bool kept;        /* stays from an `iterate`, to be released with its bitmap */
	bool incomplete;  /* a participant left early, and may have taken pages with it */
	uint32_t workers; /* a bit for each ParallelWorkerNumber that has attached */
} Scan;

typedef struct Iterator
{
	bool live;
	Bitmap *bitmap; /* NULL once it can only be ended */
	Scan *scan;
	ShimArea *area; /* that it is given, or NULL */
	int process, worker_number;
	int context;
	Owner *owner;
	TargetIterator target;
	Pass own_pass;
	Reader reader;
	bool finished;
	bool short_buffer;
	unsigned depth, queued, taken;
	TargetResult *queue; /* a ring of depth + 1 */
	size_t queue_capacity;
	uint16_t *offsets; /* on the heap, so that a sanitizer sees a write past them */
} Iterator;

typedef struct Context
{
	ShimContext *shim; /* made on first use */
	ShimArea *area;
	int parent;
} Context;

/* The call into the target that is under way, or was last. */
typedef struct Calling
{
	Call call;
	Bitmap *bitmap;
	Owner *owner;
	int context; /* the one that an ERROR aborts */
	uint64_t work_before;
	ShimContext *current; /* CurrentMemoryContext before the call */
} Calling;

typedef struct Backend
{
	Bitmap *bitmaps[BITMAP_SLOTS];
	Bitmap *published[MAX_PUBLISHED]; /* in the current operation */
	Context contexts[MAX_CONTEXTS];
	bool metered; /* calls are timed, and nothing is judged */
	int current;
	Calling calling;
	const Iterator *judging; /* whose results the oracle has now, or NULL */

	/* About the current operation. */
	Skip skip; /* why it does not apply, if it does not */
	bool bad_offset_sent;
	uint64_t quiet_failures_before;
	bool freed_something;

	bool in_transaction; /* the target was called since the last commit or abort */
	bool growing;        /* a check wants the program run again, to see where it ends */
	bool failure_armed;  /* at any time in this program */
	uint64_t changes;    /* counts whatever might disturb a bitmap that was read already */
	uint64_t spent, colliding_pages; /* of the budget, and in all bitmaps */
} Backend;

extern Backend backend;
extern Iterator iterators[ITERATOR_SLOTS];
extern Scan scans[SCAN_SLOTS];

static inline unsigned
log2_of(uint64_t value)
{
	return 63 - (unsigned) __builtin_clzll(value | 1);
}

/* No server has a work_mem below MIN_WORK_MEM, so no bound on memory is tighter than that. */
static inline uint64_t
at_least_work_mem(uint64_t limit)
{
	return limit > MIN_WORK_MEM ? limit : MIN_WORK_MEM;
}

/* Starts a new backend, with no bitmap and with c0 current. */
void backend_start(void);

/* Renews the budget, for another run of a program.  No bitmap, iterator or scan may be alive. */
void backend_next_query(void);

/* A new account in the ledger, which is good until the next query. */
Owner *owner_new(Owner *parent);

/* Whether there are more accounts left than the longest program needs without `repeat`. */
bool owners_are_plenty(void);

/* A new record has one user.  It is free again once each user has called bitmap_unuse(). */
Bitmap *bitmap_new(void);
void bitmap_unuse(Bitmap *bitmap);

/* The context in a slot, and its DSA.  Each is made on first use. */
ShimContext *context_get(int slot);
ShimArea *area_get(int slot);

/* Makes that context current. */
void switch_to(int slot);

/* Whether the target may be keeping memory that it gives up when the transaction ends. */
bool transaction_may_hold_memory(void);

/* Returns the condition.  If it is false, `why` is the reason that the operation is skipped. */
static inline bool
needs(bool condition, Skip why)
{
	if (!condition)
		backend.skip = why;
	return condition;
}

static inline bool
any_bitmap_lives(void)
{
	for (int i = 0; i < BITMAP_SLOTS; i++)
		if (backend.bitmaps[i])
			return true;
	return false;
}

/* Takes `cost` from the program's budget.  Returns false, and takes nothing, if it is too much. */
bool budget_spend(uint64_t cost);

#endif
