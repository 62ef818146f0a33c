/*
 * The long life of one bitmap.  Whatever a target does about deleted entries, such as compacting or
 * reusing them, takes several rounds of filling and thinning to reach.
 */
#ifndef SEARCH_CHURN_H
#define SEARCH_CHURN_H

#include "search/writer.h"

/* Fills and thins a bitmap within a range of pages that `chooser` draws.  The program must be
 * empty. */
void churn_write(Writer *writer, Random *chooser);

#endif
