/* Follows the target's pointers, in a conservative mark phase over the sorted allocations. */
#include "shim/statics.h"

#include "base/array.h"
#include "shim/tools.h"

static LedgerAllocation **sorted, **pending;
static size_t nsorted, sorted_capacity, npending, pending_capacity, nunmarked;

static void
mark(LedgerAllocation *allocation)
{
	if (!allocation || allocation->marked)
		return;
	allocation->marked = true;
	nunmarked--;
	pending[npending++] = allocation;
}

static void
mark_address(uintptr_t address)
{
	size_t low = 0, high = nsorted;
	LedgerAllocation *allocation;

	while (high - low > 1)
	{
		size_t middle = (low + high) / 2;

		*((uintptr_t) sorted[middle]->address <= address ? &low : &high) = middle;
	}
	allocation = sorted[low];
	if (address - (uintptr_t) allocation->address > allocation->size)
		return;
	mark(allocation);
	/* An allocation leads to its context, and a context to its parent. */
	for (const LedgerArena *arena = allocation->arena; arena; arena = arena->parent)
		mark(arena->header);
}

UNWATCHED static void
scan(const Word *words, size_t count)
{
	uintptr_t lowest = (uintptr_t) sorted[0]->address;

	for (size_t i = 0; i < count && nunmarked > 0; i++)
		if (words[i] >= lowest)
			mark_address(words[i]);
}

static int
compare_addresses(const void *a, const void *b)
{
	uintptr_t left = (uintptr_t) (*(LedgerAllocation *const *) a)->address,
			  right = (uintptr_t) (*(LedgerAllocation *const *) b)->address;

	return (left > right) - (left < right);
}

/* Takes all of the target's allocations, or only the long-lived.  False if there are none. */
static bool
start_marking(bool all)
{
	nsorted = npending = 0;
	nunmarked = 0;
	for (int scope = all ? 0 : SCOPE_LONG_LIVED; scope < SCOPE_SHIM; scope++)
		nunmarked += ledger.counts[scope];
	if (nunmarked == 0)
		return false;
	/* NOLINTBEGIN(bugprone-sizeof-expression): the elements are pointers */
	GROW(sorted, sorted_capacity, nunmarked);
	GROW(pending, pending_capacity, nunmarked);
	/* NOLINTEND(bugprone-sizeof-expression) */
	for (LedgerAllocation *allocation = ledger.newest; allocation; allocation = allocation->older)
	{
		allocation->marked = all ? allocation->arena->scope == SCOPE_SHIM
								 : allocation->arena->scope != SCOPE_LONG_LIVED;
		if (!allocation->marked)
			sorted[nsorted++] = allocation;
	}
	qsort(sorted, nsorted, sizeof(LedgerAllocation *), compare_addresses);
	return true;
}

static void
follow_from(size_t first)
{
	for (size_t i = first; i < npending; i++)
		if (pending[i]->is_context)
			mark_address((uintptr_t) pending[i]->arena->name);
		else
			scan((const Word *) pending[i]->address, pending[i]->size / sizeof(Word));
}

const LedgerAllocation *
shim_find_unreachable(bool (*matters)(const LedgerAllocation *))
{
	size_t ncallbacks;
	const Registration *callbacks = shim_registrations(&ncallbacks);
	const LedgerAllocation *lost = NULL;

	if (!start_marking(matters != NULL))
		return NULL;
	VALGRIND_DISABLE_ERROR_REPORTING;
	scan(tbmfuzz_state_zeroed, STATE_WORDS(tbmfuzz_state_zeroed, tbmfuzz_state_end));
	scan(tbmfuzz_state_start, STATE_WORDS(tbmfuzz_state_start, tbmfuzz_state_zeroed));
	for (size_t i = 0; i < ncallbacks; i++)
	{
		mark_address((uintptr_t) callbacks[i].record);
		mark_address((uintptr_t) shim_callback_argument(&callbacks[i]));
	}
	/* The backend's own records hold the arguments of transaction callbacks, and resources. */
	for (const LedgerAllocation *own = ledger.newest; own; own = own->older)
		if (own->arena->scope == SCOPE_SHIM && own->from_palloc)
			scan((const Word *) own->address, own->size / sizeof(Word));
	follow_from(0);
	for (const LedgerAllocation *allocation = ledger.newest; allocation;
		 allocation = allocation->older)
		if (!allocation->marked && (!matters || matters(allocation)))
			lost = allocation;
	VALGRIND_ENABLE_ERROR_REPORTING;
	return lost;
}

void
shim_give_reached(const void *giver, const Owner *from, const void *taker, Owner *to)
{
	LedgerAllocation *root = ledger_find(taker);
	size_t first;

	if (!root || !start_marking(true))
		return;
	VALGRIND_DISABLE_ERROR_REPORTING;
	/* Neither walk passes through the other's root. */
	root->marked = true;
	mark_address((uintptr_t) giver);
	follow_from(0);
	first = npending;
	root->marked = false;
	mark(root);
	follow_from(first);
	VALGRIND_ENABLE_ERROR_REPORTING;
	for (size_t i = first; i < npending; i++)
		if (pending[i]->owner == from)
			ledger_set_owner(pending[i], to);
}
