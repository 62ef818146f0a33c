/*
 * Swarm testing (Groce et al., 2012): each program is drawn under a random configuration of its
 * own, here called its style.  That sets its size, the operations that it may use, and the values
 * that its operands cluster around.  Independent operands would never overlap, and an intersection
 * would always be empty.
 */
#ifndef SEARCH_STYLE_H
#define SEARCH_STYLE_H

#include "program/program.h"
#include "protocol/progress.h"
#include "base/random.h"

#define FEW_BITMAPS 4   /* most programs have no more, so that operations meet on the same ones */
#define FIRST_TABLE 256 /* the slots of stock's */
#define FULL(slots) (9 * (slots) / 10) /* simplehash doubles a table at this many entries */

/* How many pages an operation adds. */
typedef enum Scale
{
	SCALE_TINY,  /* dozens */
	SCALE_SMALL, /* hundreds */
	SCALE_LARGE, /* thousands: a hash table that a patch may think worth caching */
	SCALE_HUGE,  /* tens of thousands */
	SCALE_COUNT
} Scale;

typedef struct Style
{
	Random *random;
	Scale scale;
	unsigned weights[OP_COUNT];
	unsigned bitmaps, contexts;                          /* how many handles it uses */
	unsigned shared_in_8, recheck_in_8, nondefault_in_8; /* chances, in eighths */
	unsigned related_in_8; /* that blocks are derived from an earlier operation's */
	bool colliding;        /* some pages are chosen to collide in the hash table */
	bool singly; /* one TID to a call, and a few on each page, as most index types add them */
	unsigned doublings; /* of most large bitmaps, beyond a table of 2,048 slots */
	uint64_t blocks[2], strides[2], offset, limits[3]; /* the first of each is the most used */
} Style;

/* What the driver has learnt of the target.  At first it has none of OPTIONAL_OPS, and no state. */
extern Hints style_target;

/* Draws the style for a new program. */
Style style_draw(Random *random);

/* Draws a style whose size and operands match those of an existing program. */
Style style_like(Random *random, const Program *program);

/* Draws a size that the target caches; or, if none is known, one of the style's. */
uint64_t style_cached_pages(const Style *style);

/* Draws a value for any field but a handle.  The operation's earlier fields must be set. */
uint64_t style_value(const Style *style, const Op *op, Field field);

#endif
