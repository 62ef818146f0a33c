/* Chooses the inputs for the slow steps of `check`, by the edges that a Replay has recorded. */
#ifndef CLI_RUN_CHOICE_H
#define CLI_RUN_CHOICE_H

#include <glib.h>

/* The inputs, less each giant whose edges are all taken by smaller ones. */
GPtrArray *choice_without_giants(GPtrArray *inputs, GHashTable *edges);

/*
 * There is no time to sweep everything.  First comes the cheapest input for each edge of the
 * target.  Then every size gets its turn, and the slowest come last.
 */
GPtrArray *choice_for_sweep(GPtrArray *inputs, GHashTable *edges);

#endif
