/*
 * Chunks in every state.  A chunk's first page shares an entry with its lossy pages, and may be
 * exact, lossy or absent, as may the others.  Random subsets of a few chunks give two operands
 * most pairs of those states at once.
 */
#ifndef SEARCH_MIXTURE_H
#define SEARCH_MIXTURE_H

#include "search/writer.h"

/* Adds such pages to a bitmap, and on the same chunks to `other` unless it is NO_SLOT. */
void mixture_add(Writer *writer, uint64_t bitmap, uint64_t other);

/* Writes a whole program, which combines such bitmaps of like and unlike sizes. */
void mixture_write(Writer *writer);

#endif
