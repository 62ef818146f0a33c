/*
 * What the search knows of operations without running them.  A sketch is an abstract state: which
 * handles exist at a point in a program, and about how much work it took to get there.  With it,
 * new operations mostly apply.  A wrong sketch only costs a skipped operation.
 */
#ifndef SEARCH_SKETCH_H
#define SEARCH_SKETCH_H

#include "program/program.h"

#define KB 1024ULL
#define ENTRY_BYTES 64             /* of a bitmap's limit, for each entry that stock allows it */
#define ROOMY (4ULL * ENTRY_BYTES) /* a limit per page that keeps any design exact */
#define BIT(slot) (1U << (slot))

/* How to generate an operation.  All zeros means one of average weight on a writable bitmap. */
typedef struct OpTraits
{
	unsigned weight;  /* how often it is drawn, relative to the others; 0 for the default */
	Field makes;      /* the handle that it creates, which must be free */
	Field size_hint;  /* the field that predicts the pages of the next batch */
	bool core;        /* swarm testing never leaves it out, as others are useless without it */
	bool lifetime;    /* it bears on when memory is freed, or in which context */
	bool read_only;   /* it also applies to a bitmap whose reading has begun */
	bool shared_only; /* it only applies to a shared bitmap */
	bool same_twice;  /* its two bitmaps may be the same one, in any mode */
	bool builds;      /* it makes or changes contents, and some programs do nothing else */
	bool ends_context;
} OpTraits;

extern const OpTraits op_traits[OP_COUNT];

/* Sets of handles are bit masks. */
typedef struct Sketch
{
	uint32_t live, writable, shared;
	uint32_t iterators, scans, contexts;
	uint8_t context_of[MAX_BITMAPS], parent_of[MAX_CONTEXTS];
	uint8_t iterated[MAX_ITERATORS], scanned[MAX_SCANS]; /* the bitmap of each */
	uint8_t savepoints, opened_in[MAX_CONTEXTS]; /* how many were open when its query began */
	uint32_t portals;
	uint64_t limits[MAX_BITMAPS], pages[MAX_BITMAPS];
	uint64_t cost; /* about how many TIDs and pages are handled */
	uint32_t since_repeat, cost_before[MAX_STRETCH + 1]; /* a ring, of the latest operations */
} Sketch;

/* Advances the sketch past one operation. */
void sketch_apply(Sketch *sketch, const Op *op);

/* Returns the sketch after the first `nops` operations. */
Sketch sketch_of(const Program *program, size_t nops);

/* The pages of the largest addition, and at least 1. */
uint64_t sketch_most_pages(const Program *program);

#endif
