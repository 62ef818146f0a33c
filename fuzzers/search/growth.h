/*
 * Looks for a loop of the patch whose count grows faster than the program, after PerfFuzz (Lemieux
 * et al., 2018).  In one branch's count, that shows long before it does in the sum of all work.
 */
#ifndef SEARCH_GROWTH_H
#define SEARCH_GROWTH_H

#include "search/hits.h"

/* As hits_note(), and with the share of the work bound that the program reached. */
void growth_note(const Program *program, uint64_t cost, double share, const Hits *hits,
				 size_t branches);

/* Makes the next program of a series of doublings, which must run next.  False if it has no time.
 */
bool growth_next(Program *program);

/* Returns to the state at the start. */
void growth_reset(void);

#endif
