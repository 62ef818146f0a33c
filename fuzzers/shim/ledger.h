/*
 * The record of every live allocation.  All resource checks read this, never the target's insides.
 *
 * Each allocation is its own malloc(), so that sanitizers see its edges.  One with an alignment
 * gets that and no more, by a gap in front of it that sanitizers are told of.
 */
#ifndef SHIM_LEDGER_H
#define SHIM_LEDGER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/stack.h"

/* Memory is counted per scope: a caller's context with all that the target made below it, ... */
#define CALLER_SCOPES 8
#define AREA_SCOPE(context) (CALLER_SCOPES + (context)) /* ... that context's DSA, ... */
#define SCOPE_LONG_LIVED (2 * CALLER_SCOPES)            /* ... or what outlives every query. */
#define SCOPE_SHIM (SCOPE_LONG_LIVED + 1)
#define SCOPE_COUNT (SCOPE_SHIM + 1)
#define SCOPE_IS_AREA(scope) ((scope) >= AREA_SCOPE(0) && (scope) < SCOPE_LONG_LIVED)

/* All that palloc() and the DSA promise. */
#define LEDGER_MAXALIGN 8

/* From this size on, an allocation is taken to be a table or a list. */
#define LEDGER_ARRAY_BYTES 4096

typedef enum LedgerOwnerState
{
	LEDGER_LIVE,
	LEDGER_FREED,
	LEDGER_ABANDONED /* left to a reset, so what it holds is no leak */
} LedgerOwnerState;

/* The bitmap, iterator or scan on whose behalf a call allocated. */
typedef struct Owner
{
	LedgerOwnerState state;
	struct Owner *parent; /* an iterator's bitmap, which is charged too */
	size_t bytes, peak_bytes;
	bool may_stay_in_dsa; /* stock leaves the table of a bitmap that was never prepared */
} Owner;

/* What memory is allocated in: a context, a DSA, or the C heap. */
typedef struct LedgerArena
{
	int scope;
	const char *name;
	size_t bytes;
	size_t alignment; /* of new allocations; 0 for malloc()'s */
	struct LedgerArena *parent;
	struct LedgerAllocation *header; /* the context's own struct, if the target made the context */
	struct LedgerAllocation *allocations;
} LedgerArena;

typedef struct LedgerAllocation
{
	char *address;
	size_t size;
	size_t alignment;   /* and the size of the gap */
	const void *header; /* the word in front of it, if the target may read that */
	LedgerArena *arena;
	Owner *owner;
	int op, process;
	bool is_view; /* a worker's copy of shared memory */
	bool huge;    /* the request would have been granted above 1 GB */
	bool from_palloc;
	bool is_context;
	bool marked;
	bool adopted;                           /* a real allocator gave the memory, and frees it */
	LedgerArena *contents;                  /* if it is a real context */
	struct LedgerAllocation *prev, *next;   /* in the arena */
	struct LedgerAllocation *older, *newer; /* in the ledger */
	struct LedgerAllocation *collision;
	void *stack[STACK_DEPTH];
} LedgerAllocation;

typedef struct Ledger
{
	/* Set by the driver. */
	Owner *owner;
	int op;
	bool record_stacks;
	int process; /* set by the shim */

	LedgerAllocation *newest;
	size_t bytes[SCOPE_COUNT], counts[SCOPE_COUNT];
	size_t total_bytes;
	size_t peak_bytes;                          /* outside SCOPE_SHIM */
	size_t spare_bytes, long_lived_spare_bytes; /* that real contexts hold beyond the requests */
	size_t peak_held_bytes;                     /* with those */
	uint64_t allocations, allocated_bytes, zeroed_bytes;
	uint64_t array_frees; /* of allocations of at least LEDGER_ARRAY_BYTES */
	uint64_t long_lived_allocations, long_lived_frees;
} Ledger;

extern Ledger ledger;

/* Allocates and records; find gives NULL unless a live allocation starts at that address. */
LedgerAllocation *ledger_allocate(LedgerArena *arena, size_t size, bool zero);
LedgerAllocation *ledger_find(const void *address);
void ledger_release(LedgerAllocation *allocation);

/* Records memory that another allocator gave, and has zeroed if `zero`. */
LedgerAllocation *ledger_adopt(LedgerArena *arena, void *address, size_t size, bool zero);

/* Call after adopting or releasing, for peak_held_bytes. */
void ledger_set_spare_bytes(size_t all, size_t long_lived);

/* Moves the allocation to a new address with this alignment, and returns the address. */
void *ledger_relocate(LedgerAllocation *allocation, size_t alignment);

void ledger_set_owner(LedgerAllocation *allocation, Owner *owner);

/* Counts an arena, with all that it holds, under another scope. */
void ledger_set_scope(LedgerArena *arena, int scope);

/* Frees everything, without touching arenas or owners. */
void ledger_clear(void);

#endif
