/* What the driver knows about the backend that a program is running in. */
#ifndef DRIVER_BACKEND_H
#define DRIVER_BACKEND_H

#include <inttypes.h>

#include "driver/driver.h"
#include "oracle/verdict.h"
#include "target/optional.h"

/* Slots past a program's own serve whole-bitmap operations and the probes. */
#define SPARE_BITMAPS 8
#define BITMAP_SLOTS (MAX_BITMAPS + SPARE_BITMAPS)
#define ITERATOR_SLOTS (MAX_ITERATORS + MAX_PARTICIPANTS)
#define MAX_PUBLISHED (2 * MAX_TEAM)
#define SCAN_SLOTS (MAX_SCANS + BITMAP_SLOTS + 1)

/* A program may handle this many TIDs and pages in all.  An operation that would pass it is
 * skipped. */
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
	uint64_t united_pages; /* those of all its unions' operands */
	bool intersected;
	uint64_t peak_entries; /* the most pages that it has had a reason to hold one by one */
	size_t built_bytes;    /* before iteration added to them */
	uint64_t checked_at;   /* backend.changes when it was last read in full */
	uint64_t digest;       /* of what that reading returned */
	uint64_t tid_sum;      /* the same for its TIDs alone, in any order */

	uint64_t published;     /* from tbm_publish(), or 0 */
	unsigned team, team_id; /* if `team` is not 0, it holds one partition */
	Store *store;           /* the same TIDs in a TidStore, or NULL */
	bool store_checked;

	bool aimed; /* holds keys that were chosen to collide */
	uint64_t work, work_earned, passes;
	size_t table_bytes; /* the largest table that its calls may have had to walk */
} Bitmap;

/* One tbm_prepare_shared_iterate(). */
typedef struct Scan
{
	Bitmap *bitmap; /* NULL if the slot is free */
	uint64_t state;
	Owner *owner;
	Pass pass;
	bool kept;       /* stays from an `iterate`, to be released with its bitmap */
	bool incomplete; /* a participant left early, and may have taken pages with it */
	bool spoiled;    /* a participant was cut off in mid-call */
} Scan;

typedef struct Iterator
{
	bool live;
	Bitmap *bitmap; /* NULL once it can only be ended */
	Scan *scan;
	int context;
	Owner *owner;
	TargetIterator target;
	Pass own_pass;
	Reader reader;
	bool finished;
	bool short_buffer;
	unsigned depth, queued, taken;
	TargetResult queue[MAX_QUEUE];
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
	ShimContext *current;
	Iterator *rival; /* steps in mid-call, when shim.work reaches preempt_at */
	uint64_t preempt_at;
} Calling;

typedef struct Backend
{
	Bitmap *bitmaps[BITMAP_SLOTS];
	Bitmap *published[MAX_PUBLISHED]; /* in the current operation */
	Context contexts[MAX_CONTEXTS];
	ShimContext *store_context;
	bool metered; /* calls are timed, and nothing is judged */
	int current;
	Calling calling;
	const Iterator *judging;
	Iterator *next_rival; /* for the next step only */
	uint64_t next_preemption;
	bool bad_offset_sent;
	uint64_t quiet_failures_before; /* the current operation */
	bool freed_something;
	bool failure_armed; /* at any time in this program */
	uint64_t changes;   /* counts whatever might disturb a bitmap that was read already */
	uint64_t spent, aimed_pages;
	uint64_t cache_limit; /* the largest limit alive at or since the last private create */
} Backend;

extern Backend backend;
extern Iterator iterators[ITERATOR_SLOTS];
extern Scan scans[SCAN_SLOTS];

static inline bool
in_mode(Mode mode)
{
	return (driver_options.modes >> mode) & 1;
}

static inline bool
is_skipped(Kind kind)
{
	return (driver_options.skipped >> kind) & 1;
}

static inline unsigned
log2_of(uint64_t value)
{
	return 63 - (unsigned) __builtin_clzll(value | 1);
}

#define DRIVER_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

/* backend.c */
void backend_start(void);
void backend_next_query(void);
Owner *owner_new(Owner *parent);
Bitmap *bitmap_new(void);
void bitmap_unuse(Bitmap *bitmap);
ShimContext *context_get(int slot);
ShimArea *area_get(int slot);
void switch_to(int slot);
bool afford(uint64_t cost);
void trace(const char *format, ...) DRIVER_PRINTF(1);
void script(const char *format, ...) DRIVER_PRINTF(1);

/* run.c */
void run_op(const Op *op);
void run_query(const Program *program);

/* call.c */
void call_begin(Call call, Bitmap *bitmap, Owner *owner, int context);
void call_end(void);
void call_unwound(void);
void call_preempt(Iterator *rival, uint64_t ticks);
void call_on_alarm(void);
void call_on_fault(Fault fault, const char *site, const char *message);

/* work.c */
void work_earn_items(Bitmap *bitmap, uint64_t items);
void work_earn_pass(Bitmap *bitmap, const Bitmap *over);
void work_earn_reading(Bitmap *bitmap);
uint64_t work_bound(Bitmap *bitmap);
void work_note(Bitmap *bitmap);

/* building.c */
Bitmap *bitmap_if_writable(uint64_t slot);
void bitmap_add(Bitmap *bitmap, OracleTid *list, size_t ntids, size_t call_size, bool whole_pages);
void bitmap_changed(Bitmap *bitmap, const Oracle *added);
bool op_create(const Op *op);
bool op_presize(const Op *op);
bool op_add(const Op *op);
bool op_lossify(const Op *op);
bool op_bad_offset(const Op *op);
bool op_union(const Op *op);
bool op_intersect(const Op *op);
bool op_batch_check(const Op *op);

/* partition.c */
bool op_publish(const Op *op);
bool op_partition(const Op *op);
void partition_check_page(const Iterator *iterator, uint32_t block);

/* shares.c.  What each participant finds in an index that holds the TIDs of `set`. */
uint64_t shares_count(const Oracle *set);
void shares_deal(const Oracle *set, const Op *op, unsigned count);
void shares_add(Bitmap *bitmap, unsigned share);

/* reference.c.  These do nothing unless TidStore is linked. */
void reference_add(Bitmap *bitmap, const OracleTid *list, size_t ntids);
void reference_combine(Bitmap *a, const Bitmap *b, bool uniting);
void reference_check(Bitmap *bitmap);
void reference_drop(Bitmap *bitmap);

/* meter.c */
void meter_start(void);
void meter_stop(Call call);

/* reading.c */
void read_published(Bitmap *bitmap, const Op *op);
bool op_is_empty(const Op *op);
bool op_iterate(const Op *op);
bool op_begin(const Op *op);
bool op_prepare(const Op *op);
bool op_attach(const Op *op);
bool op_step(const Op *op);
bool op_end(const Op *op);
bool op_release(const Op *op);
void iterator_end(Iterator *iterator);
void iterator_drop(Iterator *iterator, Fate fate);
void iterator_cut_off(Iterator *iterator);
void scan_release(Scan *scan);
void scan_drop(Scan *scan, Fate fate);
bool op_finish_reading(const Op *op);

/* results.c */
bool iterator_step(Iterator *iterator);
void iterator_flush(Iterator *iterator);
void iterator_skim(Iterator *iterator);

/* teardown.c */
bool op_free(const Op *op);
bool op_context(const Op *op);
bool op_switch(const Op *op);
bool op_reset(const Op *op);
bool op_error(const Op *op);
bool op_fail(const Op *op);
void free_slot(int slot, bool checked);
void reset_context(int top, bool remove);
void recover_from_error(void);

/* resources.c */
void check_leaks(void);
void check_cache_bound(Kind kind);
void allow_entries(Bitmap *bitmap, uint64_t at_once);
void check_bytes(const Bitmap *bitmap, size_t refused);
void check_huge_flag(const Bitmap *bitmap);
void check_exact_pages(const Bitmap *bitmap, const Pass *pass);

/* probe.c */
bool probe_wanted(void);
bool probe_calibrated(void);
void probe_calibrate(void);
void probe_cache(void);
void probe_reachability(void);

/* finding.c.  Fill in `finding` between finding_start() and finding_raise(). */
extern Finding finding;
bool finding_start(Kind kind, const char *expected, ...) DRIVER_PRINTF(2);
void finding_blame(const Chunk *chunk);
_Noreturn void finding_raise(const char *actual, ...) DRIVER_PRINTF(1);
void finding_on_breach(const Breach *breach);
const Finding *finding_catch(void (*body)(const Program *), const Program *program);

/* feedback.c */
typedef enum Signal
{
	SIGNAL_OP,
	SIGNAL_CACHE,
	SIGNAL_ERROR,
	SIGNAL_NEARNESS,
	SIGNAL_READING
} Signal;
void feedback_note(Signal signal, uint64_t a, uint64_t b);
void feedback_allocation(int scope, size_t size);
void feedback_before(const Op *op);
void feedback_after(const Op *op);

#endif
