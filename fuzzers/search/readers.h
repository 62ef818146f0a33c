/*
 * Readers that overlap.  A target may put work off until a page is asked for, or share state
 * between iterators, so what happens while one is part of the way through matters.
 */
#ifndef SEARCH_READERS_H
#define SEARCH_READERS_H

#include "search/writer.h"

/* Fills a bitmap or two, and reads them by turns among other calls.  The program must be empty. */
void readers_write(Writer *writer);

/* The same turns, on the bitmaps that are there. */
void readers_overlap(Writer *writer);

#endif
