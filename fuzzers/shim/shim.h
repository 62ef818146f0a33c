/*
 * The driver's whole view of the backend around the target: contexts, DSAs, errors, locks and work.
 * It needs no PostgreSQL header; the pg_*.c files implement it together with PostgreSQL's API.
 */
#ifndef SHIM_H
#define SHIM_H

#include "protocol/turns.h"
#include "shim/ledger.h"

/* Above these the shim is out of memory, as a machine may be. */
#define SHIM_MAX_REQUEST ((size_t) 64 << 20)
#define SHIM_MAX_TOTAL ((size_t) 384 << 20)
#define SHIM_MEASURING_FACTOR 16

#define SHIM_LEADER 0
#define SHIM_MAX_PROCESSES 32
#define SHIM_MAIN_STACK (-1)

/* Copying or zeroing this many bytes counts as much work as one basic block. */
#define BYTES_PER_TICK 32

/* Misuse that a real server would not survive, or would not notice. */
typedef enum Fault
{
	FAULT_ASSERT,
	FAULT_BAD_FREE,
	FAULT_CALLBACK,
	FAULT_LOCK,
	FAULT_DSA,
	FAULT_FATAL,
	FAULT_CORRUPTION /* that a real allocator has noticed */
} Fault;

typedef enum ErrorCause
{
	CAUSE_TARGET, /* the target raised it, or broke a rule of the allocator */
	CAUSE_ASKED,  /* shim_raise(), a cancel, or an allocation failed on demand */
	CAUSE_CEILING,
	CAUSE_ALLOC_LIMIT /* above max_alloc without the HUGE flag */
} ErrorCause;

typedef struct ShimError
{
	ErrorCause cause;
	size_t request;
	const char *function;
	char message[256];
} ShimError;

typedef struct Shim
{
	uint64_t work;  /* basic blocks that the target has run */
	uint64_t alarm; /* on_alarm() is called when `work` reaches this */
	bool watching;  /* the target's accesses to memory are looked at */

	/* Set by the driver, and kept from one backend to the next. */
	void (*on_fault)(Fault fault, const char *site, const char *message); /* never returns */
	void (*on_alarm)(void);
	void (*on_point)(SwitchPoint point); /* off the main stack, where it may switch to another */
	void (*on_allocation)(int scope, size_t size); /* may be NULL */
	size_t max_alloc;                              /* 0 means PostgreSQL's 1 GB */
	bool measuring; /* raises the ceilings, and leaves fresh memory untouched as malloc() does */
	bool timed;     /* palloc and malloc() go straight to the real ones, and are not recorded */

	int process, stack;                     /* the current ones; see workers.h */
	unsigned spinlocks[SHIM_MAX_PROCESSES]; /* how many each holds */

	uint64_t fail_in, cancel_in; /* countdowns; 0 is off */
	bool fail_long_lived;        /* fail_in counts only allocations that outlive the query */
	uint64_t failure_points;     /* allocations that could have been failed */
	uint64_t quiet_failures;     /* those that returned NULL */
	uint64_t callbacks_run;
	ShimError error;
	char leaked_resource[128], leaked_scan[128]; /* PostgreSQL's last WARNING of each, or "" */
} Shim;

extern Shim shim;

/* Drops all memory and restores the target's static data. */
void shim_new_backend(void);

/* Sets work_mem to the nearest value that a server accepts. */
void shim_set_work_mem(uint64_t bytes);

/* Set the settings of I/O, and of the planner, to their defaults (0), lowest (1) or highest (2). */
void shim_set_io(int level);
void shim_set_planner(int level);

/* Returns false if `body` ended in an ERROR, which shim.error then describes. */
bool shim_try(void (*body)(void *), void *argument);
_Noreturn void shim_raise(const char *message);

/* Forgets the ERRORs that were caught and not flushed.  shim_try() does that for its own. */
void shim_flush_errors(void);

/* Call after changing shim.cancel_in. */
void shim_update_interrupts(void);

typedef struct MemoryContextData ShimContext;
typedef struct dsa_area ShimArea;

/* A NULL parent means the top context; switching to NULL makes ErrorContext current. */
ShimContext *shim_context_create(ShimContext *parent, int scope);
void shim_context_reset(ShimContext *context);
void shim_context_delete(ShimContext *context);
ShimContext *shim_context_switch(ShimContext *context);
ShimContext *shim_context_current(void);

/* The callback records that are registered now, in all contexts. */
typedef struct Registration
{
	const void *record;
	ShimContext *context;
} Registration;

const Registration *shim_registrations(size_t *count);
const void *shim_callback_argument(const Registration *registration);

/* A DSA whose memory counts under `scope`.  Detaching frees all of it. */
ShimArea *shim_area_create(int scope);
void shim_area_detach(ShimArea *area);

/* The bytes requested in a context with its descendants, or in an area. */
size_t shim_context_bytes(ShimContext *context);
size_t shim_area_bytes(ShimArea *area);

/* How many LWLocks and spinlocks the current process holds. */
size_t shim_locks_held(void);
void shim_release_locks(void);

/* Whether the target's static data differs from a new backend's. */
bool shim_statics_changed(void);

/* A digest of which static words are zero: the target's state, without knowing its names. */
uint64_t shim_statics_shape(void);

/*
 * An allocation that matters and that nothing points to any more, or NULL.  With no such function
 * the long-lived ones matter, and a pointer in a query's memory does not keep them.
 */
const LedgerAllocation *shim_find_unreachable(bool (*matters)(const LedgerAllocation *));

/* Gives `to` the allocations of `from` that are reached from `taker`, and not from `giver`. */
void shim_give_reached(const void *giver, const Owner *from, const void *taker, Owner *to);

/* The start of an allocation, as it was.  It is empty if no allocation starts at the address. */
typedef struct ShimSnapshot
{
	const void *address;
	size_t nwords;
	uintptr_t words[512];
} ShimSnapshot;

void shim_snapshot_take(ShimSnapshot *snapshot, const void *address);
bool shim_snapshot_differs(const ShimSnapshot *snapshot);

#endif
