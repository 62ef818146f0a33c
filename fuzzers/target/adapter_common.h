/* The part of an adapter that is the same from 14 to master.  */
#ifndef TARGET_ADAPTER_COMMON_H
#define TARGET_ADAPTER_COMMON_H

#include "postgres.h"

#include "nodes/nodes.h"
#include "nodes/tidbitmap.h"

#include "target/adapter.h"

StaticAssertDecl(sizeof(TargetTid) == sizeof(ItemPointerData), "TIDs are passed as they are");
StaticAssertDecl(BLCKSZ == ORACLE_BLOCK_SIZE, "the oracle is built for one block size");

const char *target_complaint;

TargetBitmap *
target_create(uint64_t limit, ShimArea *area)
{
	/* Made fit for the parameter by target_max_limit(). */
	TIDBitmap *bitmap = tbm_create((intptr_t) limit, area);

	if (!bitmap || !IsA(bitmap, TIDBitmap))
		target_complaint = "tbm_create() did not return a node of type TIDBitmap";
	return bitmap;
}

uint64_t
target_max_limit(void)
{
	return INTPTR_MAX;
}

void
target_free(TargetBitmap *bitmap)
{
	tbm_free(bitmap);
}

void
target_add_tuples(TargetBitmap *bitmap, TargetTid *tids, int ntids, bool recheck)
{
	tbm_add_tuples(bitmap, (ItemPointer) tids, ntids, recheck);
}

void
target_add_page(TargetBitmap *bitmap, uint32_t block)
{
	tbm_add_page(bitmap, block);
}

void
target_union(TargetBitmap *a, const TargetBitmap *b)
{
	tbm_union(a, (TargetBitmap *) b);
}

void
target_intersect(TargetBitmap *a, const TargetBitmap *b)
{
	tbm_intersect(a, (TargetBitmap *) b);
}

bool
target_is_empty(const TargetBitmap *bitmap)
{
	return tbm_is_empty((TargetBitmap *) bitmap);
}

uint64_t
target_prepare_shared(TargetBitmap *bitmap)
{
	dsa_pointer state = tbm_prepare_shared_iterate(bitmap);

	if (!DsaPointerIsValid(state))
		target_complaint = "tbm_prepare_shared_iterate() returned InvalidDsaPointer";
	return state;
}

void
target_free_shared(ShimArea *area, uint64_t state)
{
	tbm_free_shared_area(area, (dsa_pointer) state);
}

#endif
