/* The target's static data, which target/state.ld gathers: saving, comparing and restoring it. */
#include "shim/statics.h"

#include <sys/param.h>

#include "base/array.h"
#include "shim/tools.h"

/* The shape is taken around every operation, so a large static array is cut short. */
#define SHAPE_WORDS 256

static Word *pristine;

/* memcmp() and memcpy() would trip over the redzones between the variables. */
UNWATCHED static bool
differs(const Word *a, const Word *b, size_t words)
{
	Word difference = 0;

	for (size_t i = 0; i < words; i++)
		difference |= a[i] ^ b[i];
	return difference != 0;
}

UNWATCHED static void
copy_words(volatile Word *to, const Word *from, size_t words)
{
	for (size_t i = 0; i < words; i++)
		to[i] = from[i];
}

/* The answer is defined even if some of the words are not. */
static bool
has_changed(const Word *now, const Word *before, size_t words)
{
	bool changed;

	VALGRIND_DISABLE_ERROR_REPORTING;
	changed = false;
	if (differs(now, before, words))
		*(volatile bool *) &changed = true;
	VALGRIND_ENABLE_ERROR_REPORTING;
	return *(volatile bool *) &changed;
}

bool
shim_statics_changed(void)
{
	return has_changed(tbmfuzz_state_start, pristine,
					   STATE_WORDS(tbmfuzz_state_start, tbmfuzz_state_end));
}

void
shim_snapshot_take(ShimSnapshot *snapshot, const void *address)
{
	const LedgerAllocation *allocation = ledger_find(address);

	snapshot->address = address;
	snapshot->nwords =
		allocation ? MIN(allocation->size / sizeof(Word), COUNT_OF(snapshot->words)) : 0;
	copy_words(snapshot->words, address, snapshot->nwords);
}

bool
shim_snapshot_differs(const ShimSnapshot *snapshot)
{
	return has_changed(snapshot->address, snapshot->words, snapshot->nwords);
}

void
shim_restore_statics(void)
{
	size_t words = STATE_WORDS(tbmfuzz_state_start, tbmfuzz_state_end), capacity = 0;

	if (!pristine)
		copy_words(GROW(pristine, capacity, words), tbmfuzz_state_start, words);
	else if (shim_statics_changed())
		copy_words(tbmfuzz_state_start, pristine, words);
#ifdef UNDER_MSAN
	__msan_unpoison(tbmfuzz_state_start, words * sizeof(Word));
#endif
}

/* The target's static data is the last of these. */
#define MAX_PER_PROCESS 32
static struct
{
	char *address;
	size_t size;
} variables[MAX_PER_PROCESS];
static size_t nvariables;

void
shim_keep_per_process(void *variable, size_t size)
{
	if (nvariables == MAX_PER_PROCESS - 1)
		abort();
	variables[nvariables].address = variable;
	variables[nvariables++].size = size;
}

/* A plain loop would be turned into memcpy(). */
UNWATCHED static void
copy_bytes(volatile char *to, const char *from, size_t size)
{
	typedef Word __attribute__((vector_size(16), aligned(1))) Block;
	size_t at = 0;

	for (; at + sizeof(Block) <= size; at += sizeof(Block))
		*(volatile Block *) (to + at) = *(const Block *) (from + at);
	for (; at < size; at++)
		to[at] = from[at]; /* NOLINT(clang-analyzer-core.uninitialized.Assign): saved before */
}

static void
move_statics(int process, bool save)
{
	static char *saved[SHIM_MAX_PROCESSES];
	static size_t capacities[SHIM_MAX_PROCESSES];
	size_t at = 0;

	variables[nvariables].address = (char *) tbmfuzz_state_start;
	variables[nvariables].size = (uintptr_t) tbmfuzz_state_end - (uintptr_t) tbmfuzz_state_start;
	for (size_t i = 0; i <= nvariables; at += variables[i++].size)
	{
		char *copy = GROW(saved[process], capacities[process], at + variables[i].size) + at;

		copy_bytes(save ? copy : variables[i].address, save ? variables[i].address : copy,
				   variables[i].size);
	}
}

void
shim_save_statics(int process)
{
	move_statics(process, true);
}

void
shim_load_statics(int process)
{
	move_statics(process, false);
}

UNWATCHED uint64_t
shim_statics_shape(void)
{
	size_t words = STATE_WORDS(tbmfuzz_state_zeroed, tbmfuzz_state_end);
	uint64_t shape = 0;

	for (size_t i = 0; i < words && i < SHAPE_WORDS; i++)
		shape = shape * 31 + (tbmfuzz_state_zeroed[i] != 0);
	return shape;
}
