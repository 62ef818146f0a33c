/* extract: extraction into a short buffer stays inside it, and gives the full count. */
#include "driver/checks/checks.h"

#include "base/array.h"
#include "base/random.h"
#include "driver/call.h"

/* No valid offset. */
#define CANARY 0xC5C5

static void
check_short_buffer(const Event *event)
{
	Iterator *iterator = event->iterator;
	const PageResult *page = event->page;
	uint16_t buffer[ORACLE_MAX_OFFSET + 1], beyond = 0, within = 0;
	unsigned full = (unsigned) page->noffsets;
	unsigned capacity = (unsigned) (mix64(page->block + iterator->taken) % (full + 1));
	const char *problem = NULL;
	int count;

	if (!iterator->short_buffer || page->lossy)
		return;
	for (size_t i = 0; i < COUNT_OF(buffer); i++)
		buffer[i] = CANARY;
	count = call_extract(iterator, event->result, buffer, capacity);
	/* libFuzzer would hash the operands of each memcmp(). */
	for (size_t i = 0; i < capacity; i++)
		within |= buffer[i] ^ page->offsets[i];
	for (size_t i = capacity; i < COUNT_OF(buffer); i++)
		beyond |= buffer[i] ^ CANARY;
	if (beyond)
		problem = "it wrote past the buffer";
	else if (count != page->noffsets)
		problem = "it returned another count";
	else if (within)
		problem = "it filled in other offsets";
	if (problem && finding_start(KIND_EXTRACT, "the first %u of %u offsets, and a count of %u",
								 capacity, full, full))
	{
		finding.block = page->block;
		finding.bound = capacity;
		finding.reader = (int) (iterator - iterators);
		finding_raise("%s (%d)", problem, count);
	}
}

const Listener extract_check = {[EVENT_PAGE_JUDGED] = check_short_buffer};
