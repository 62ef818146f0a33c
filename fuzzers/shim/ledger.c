/* Allocates memory, and finds each record again by address. */
#include "shim/ledger.h"

#include <execinfo.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "shim/tools.h"

#define BUCKET_BITS 16
#define RECORDS_PER_BLOCK 256
#define GOLDEN_RATIO 0x9E3779B97F4A7C15ULL /* Fibonacci hashing spreads aligned addresses */
#define MALLOC_ALIGNMENT 16

Ledger ledger;
static LedgerAllocation *buckets[1 << BUCKET_BITS];
static LedgerAllocation *spare_records;

static LedgerAllocation **
slot_of(const void *address)
{
	LedgerAllocation **slot =
		&buckets[(uint64_t) (uintptr_t) address * GOLDEN_RATIO >> (64 - BUCKET_BITS)];

	while (*slot && (*slot)->address != address)
		slot = &(*slot)->collision;
	return slot;
}

LedgerAllocation *
ledger_find(const void *address)
{
	return *slot_of(address);
}

static void *
obtain(size_t size)
{
	void *address = malloc(size ? size : 1);

	return address ? address : out_of_memory();
}

/* An odd multiple of the alignment, so that code that counts on more goes wrong every time. */
static char *
obtain_aligned(size_t size, size_t alignment)
{
	void *start = NULL;

	if (2 * alignment <= MALLOC_ALIGNMENT)
		start = obtain(alignment + size);
	else if (posix_memalign(&start, 2 * alignment, alignment + size) != 0)
		out_of_memory();
	forbid_access(start, alignment);
	return (char *) start + alignment;
}

/* In blocks, so that a record does not land above the target's memory and keep malloc() from
 * returning it. */
static LedgerAllocation *
take_record(void)
{
	LedgerAllocation *record = spare_records;

	if (!record)
	{
		record = obtain(RECORDS_PER_BLOCK * sizeof *record);
		for (size_t i = 0; i < RECORDS_PER_BLOCK; i++)
			record[i].next = i + 1 < RECORDS_PER_BLOCK ? &record[i + 1] : NULL;
	}
	spare_records = record->next;
	return record;
}

/* `sign` is 1, or (size_t) -1 to take the allocation off the totals. */
static void
count(const LedgerAllocation *allocation, size_t sign)
{
	ledger.bytes[allocation->arena->scope] += sign * allocation->size;
	ledger.counts[allocation->arena->scope] += sign;
	ledger.total_bytes += sign * allocation->size;
	allocation->arena->bytes += sign * allocation->size;
	if (ledger.total_bytes - ledger.bytes[SCOPE_SHIM] > ledger.peak_bytes)
		ledger.peak_bytes = ledger.total_bytes - ledger.bytes[SCOPE_SHIM];
	for (Owner *owner = allocation->owner; owner; owner = owner->parent)
	{
		owner->bytes += sign * allocation->size;
		if (owner->bytes > owner->peak_bytes)
			owner->peak_bytes = owner->bytes;
	}
}

void
ledger_set_owner(LedgerAllocation *allocation, Owner *owner)
{
	count(allocation, (size_t) -1);
	allocation->owner = owner;
	count(allocation, 1);
}

LedgerAllocation *
ledger_adopt(LedgerArena *arena, void *address, size_t size, bool zero)
{
	LedgerAllocation *allocation = take_record();

	*allocation = (LedgerAllocation){.address = address,
									 .adopted = true,
									 .size = size,
									 .arena = arena,
									 .op = ledger.op,
									 .process = ledger.process,
									 .next = arena->allocations,
									 .older = ledger.newest};
	*slot_of(allocation->address) = allocation;
	if (allocation->next)
		allocation->next->prev = allocation;
	if (allocation->older)
		allocation->older->newer = allocation;
	arena->allocations = ledger.newest = allocation;

	if (arena->scope != SCOPE_SHIM)
	{
		allocation->owner = ledger.owner;
		ledger.allocations++;
		ledger.allocated_bytes += size;
		ledger.zeroed_bytes += zero ? size : 0;
		ledger.long_lived_allocations += arena->scope == SCOPE_LONG_LIVED;
		if (ledger.record_stacks)
			backtrace(allocation->stack, STACK_DEPTH);
	}
	count(allocation, 1);
	return allocation;
}

static void
note_held_bytes(void)
{
	size_t held = ledger.total_bytes - ledger.bytes[SCOPE_SHIM] + ledger.spare_bytes;

	if (held > ledger.peak_held_bytes)
		ledger.peak_held_bytes = held;
}

void
ledger_set_spare_bytes(size_t all, size_t long_lived)
{
	ledger.spare_bytes = all;
	ledger.long_lived_spare_bytes = long_lived;
	note_held_bytes();
}

LedgerAllocation *
ledger_allocate(LedgerArena *arena, size_t size, bool zero)
{
	LedgerAllocation *allocation =
		ledger_adopt(arena, obtain_aligned(size, arena->alignment), size, zero);

	allocation->adopted = false;
	allocation->alignment = arena->alignment;
	note_held_bytes();
	if (zero)
		memset(allocation->address, 0, size);
	return allocation;
}

static void
discard(LedgerAllocation *allocation)
{
	*slot_of(allocation->address) = allocation->collision;
	if (!allocation->adopted)
		free(allocation->address - allocation->alignment);
	allocation->next = spare_records;
	spare_records = allocation;
}

void
ledger_release(LedgerAllocation *allocation)
{
	count(allocation, (size_t) -1);
	ledger.array_frees += allocation->size >= LEDGER_ARRAY_BYTES;
	ledger.long_lived_frees += allocation->arena->scope == SCOPE_LONG_LIVED;
	*(allocation->prev ? &allocation->prev->next : &allocation->arena->allocations) =
		allocation->next;
	if (allocation->next)
		allocation->next->prev = allocation->prev;
	*(allocation->newer ? &allocation->newer->older : &ledger.newest) = allocation->older;
	if (allocation->older)
		allocation->older->newer = allocation->newer;
	discard(allocation);
}

void *
ledger_relocate(LedgerAllocation *allocation, size_t alignment)
{
	void *moved = obtain_aligned(allocation->size, alignment);

	memcpy(moved, allocation->address, allocation->size);
	*slot_of(allocation->address) = allocation->collision;
	free(allocation->address - allocation->alignment);
	allocation->address = moved;
	allocation->alignment = alignment;
	allocation->collision = NULL;
	*slot_of(moved) = allocation;
	return moved;
}

void
ledger_set_scope(LedgerArena *arena, int scope)
{
	for (const LedgerAllocation *allocation = arena->allocations; allocation;
		 allocation = allocation->next)
		count(allocation, (size_t) -1);
	arena->scope = scope;
	for (const LedgerAllocation *allocation = arena->allocations; allocation;
		 allocation = allocation->next)
		count(allocation, 1);
}

void
ledger_clear(void)
{
	for (LedgerAllocation *allocation = ledger.newest; allocation; allocation = allocation->older)
		discard(allocation);
	ledger = (Ledger){.record_stacks = ledger.record_stacks};
}
