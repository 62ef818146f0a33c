/*
 * Small-scope testing: most bugs that need several conditions at once can be shown with three or
 * four pages, if those are related and the calls come in the right order.  Such calls are very
 * cheap.
 */
#ifndef SEARCH_SCOPE_H
#define SEARCH_SCOPE_H

#include "search/writer.h"

/* Writes the lives of several bitmaps, each on a few pages of its own.  The program must be empty.
 */
void scope_write(Writer *writer);

/* The same on top of one large bitmap, since a patch may have a path for those alone. */
void scope_write_on_large(Writer *writer);

#endif
