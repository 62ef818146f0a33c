/*
 * What the allocators get for malloc() under --san real.  Like the C library's, it hands a freed
 * block out again at once.  Unlike it, it starts afresh with each backend, so that neither an
 * address nor what lies there depends on earlier inputs.
 */
#include "shim/real/real.h"

#include <sys/mman.h>

#include "base/array.h"

/* Address space only.  Blocks are never merged, so it is many times SHIM_MAX_TOTAL. */
#define HEAP_BYTES ((size_t) 8 << 30)
/* Where it goes if that is free, so that a report has the same addresses each time. */
#define HEAP_ADDRESS ((uintptr_t) 0x200000000000)
/* So much stays mapped for the next backend, which saves page faults. */
#define KEPT_BYTES ((size_t) 16 << 20)

/* Sizes are rounded up to one of four steps between two powers of two. */
#define STEP_BITS 2
#define SIZE_CLASSES (64 << STEP_BITS)
#define SMALLEST_BLOCK 128 /* its steps keep malloc()'s alignment */

typedef struct Block
{
	struct Block *next_free;
	size_t capacity;
} Block;

/* From target/state.ld. */
extern char tbmfuzz_allocators_start[], tbmfuzz_allocators_end[];

static char *heap;
static size_t used;
static Block *free_blocks[SIZE_CLASSES];

void
shim_start_blocks(void)
{
	static char *pristine;
	size_t size = (uintptr_t) tbmfuzz_allocators_end - (uintptr_t) tbmfuzz_allocators_start;
	size_t capacity = 0;

	if (pristine)
		memcpy(tbmfuzz_allocators_start, pristine, size);
	else
		memcpy(GROW(pristine, capacity, size), tbmfuzz_allocators_start, size);
	if (used > KEPT_BYTES)
		madvise(heap + KEPT_BYTES, used - KEPT_BYTES, MADV_DONTNEED);
	if (used > 0)
		memset(heap, 0, Min(used, KEPT_BYTES));
	used = 0;
	memset(free_blocks, 0, sizeof free_blocks);
}

/* Rounds `size` up, and returns the list of free blocks of that size. */
static Block **
size_class(size_t *size)
{
	size_t last = Max(*size, SMALLEST_BLOCK) - 1;
	int shift = 63 - __builtin_clzll(last) - STEP_BITS;

	*size = ((last >> shift) + 1) << shift;
	return &free_blocks[((size_t) shift << STEP_BITS) + (last >> shift)];
}

static void
map_heap(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	heap = mmap((void *) HEAP_ADDRESS, HEAP_BYTES, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (heap == MAP_FAILED)
		out_of_memory();
	/* A large hash table would miss the TLB at nearly every entry. */
	madvise(heap, HEAP_BYTES, MADV_HUGEPAGE);
}

void *
block_malloc(size_t size)
{
	Block **list = size < HEAP_BYTES ? size_class(&size) : NULL, *block = list ? *list : NULL;

	if (block)
	{
		*list = block->next_free;
		return block + 1;
	}
	if (!list || sizeof(Block) + size > HEAP_BYTES - used)
		return NULL;
	if (!heap)
		map_heap();
	block = (Block *) (heap + used);
	block->capacity = size;
	used += sizeof(Block) + size;
	return memset(block + 1, SHIM_GARBAGE, size);
}

void
block_free(void *address)
{
	Block *block, **list;

	if (!address)
		return;
	block = (Block *) address - 1;
	list = size_class(&block->capacity);
	block->next_free = *list;
	*list = block;
}

void *
block_realloc(void *address, size_t size)
{
	size_t capacity = address ? ((Block *) address - 1)->capacity : 0;
	void *moved;

	if (address && size <= capacity)
		return address;
	if ((moved = block_malloc(size)) && address)
	{
		memcpy(moved, address, capacity);
		block_free(address);
	}
	return moved;
}
