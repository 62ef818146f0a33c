/* The function that the presize patch adds. */
#include "postgres.h"

#include "nodes/tidbitmap.h"

#include "target/optional.h"

void
target_presize(TargetBitmap *bitmap, uint64_t pages)
{
	tbm_presize(bitmap, (double) pages);
}
