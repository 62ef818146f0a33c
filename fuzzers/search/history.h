/* Sequences that chance would hardly write: they need an order of calls, a count or a size. */
#ifndef SEARCH_HISTORY_H
#define SEARCH_HISTORY_H

#include "search/writer.h"

/* One more arm of a BitmapAnd or a BitmapOr. */
void history_combine(Writer *writer, uint64_t bitmap);

/* A page, other kinds of call on its bitmap, and that page again.  False if no bitmap suits. */
bool history_revisit(Writer *writer);

/*
 * A page, and each that differs from it in one bit.  A trie or a radix sort goes to its full depth
 * on these.  False if no bitmap suits.
 */
bool history_deepest(Writer *writer);

/*
 * A second bitmap gets the same additions, under another limit, and the two are combined.  Every
 * TID of both then bears on the result.  False if nothing was written.
 */
bool history_twin(Writer *writer, uint64_t bitmap);

/* Many calls on one bitmap, or the last few operations again.  False if nothing was written. */
bool history_repeat(Writer *writer);

/* A first query, many short ones, and the first again.  The program must be empty. */
void history_rescans(Writer *writer);

/* Short queries in several contexts, which end in any order.  The program must be empty. */
void history_contexts(Writer *writer);

/* Rescans, with 2^16 of the cheapest queries, or of the cheapest calls on one bitmap. */
void history_longest(Writer *writer);

/* A bitmap with more entries than 16 or 17 bits can count.  The program must be empty. */
void history_giant(Writer *writer);

/* The same two bitmaps are combined again and again, and each gains a TID in between. */
void history_recombine(Writer *writer, const Op *combination);

/* Intersects bitmaps of one page with it, for a page or two of each of its latest additions. */
void history_probe(Writer *writer, uint64_t bitmap);

#endif
