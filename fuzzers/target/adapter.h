/*
 * The calls that the driver makes on PostgreSQL's tidbitmap.c, free of PostgreSQL's types.
 * One adapter implements them for each generation of the API.
 */
#ifndef TARGET_ADAPTER_H
#define TARGET_ADAPTER_H

#include "oracle/oracle.h"
#include "shim/shim.h"

typedef struct TIDBitmap TargetBitmap;

/* Laid out as ItemPointerData. */
typedef struct TargetTid
{
	uint16_t block_high, block_low, offset;
} TargetTid;

typedef struct TargetIterator
{
	bool shared;
	bool direct; /* use the tbm_*_private_* and tbm_*_shared_* names, where there is a choice */
	uint64_t storage[16];
} TargetIterator;

typedef struct TargetResult
{
	uint32_t block;
	bool lossy, recheck;
	uint64_t storage[2 + ORACLE_MAX_OFFSET / 4 + 8]; /* room for a copy of the offsets */
} TargetResult;

/* The major version whose API this is. */
extern const int target_api;

/* Set when the target breaks a promise that only the adapter can see. */
extern const char *target_complaint;

/* The largest limit that tbm_create() can be given. */
uint64_t target_max_limit(void);

TargetBitmap *target_create(uint64_t limit, ShimArea *area);
void target_free(TargetBitmap *bitmap);
void target_add_tuples(TargetBitmap *bitmap, TargetTid *tids, int ntids, bool recheck);
void target_add_page(TargetBitmap *bitmap, uint32_t block);
void target_union(TargetBitmap *a, const TargetBitmap *b);
void target_intersect(TargetBitmap *a, const TargetBitmap *b);
bool target_is_empty(const TargetBitmap *bitmap);

uint64_t target_prepare_shared(TargetBitmap *bitmap);
void target_free_shared(ShimArea *area, uint64_t state);

/* `bitmap` is NULL in a worker.  The caller has set iterator->shared and iterator->direct. */
void target_begin(TargetIterator *iterator, TargetBitmap *bitmap, ShimArea *area, uint64_t state);
void target_end(TargetIterator *iterator);

/* `stale` is what the caller's result struct holds beforehand, where the caller owns it. */
bool target_next(TargetIterator *iterator, TargetResult *result, bool stale);

/* Fills in at most `capacity` offsets of an exact page, and returns how many it has. */
int target_extract(TargetResult *result, uint16_t *offsets, unsigned capacity);

#endif
