/* The same calls on many more pages, under limits that grow with them. */
#ifndef SEARCH_MAGNIFY_H
#define SEARCH_MAGNIFY_H

#include "program/program.h"

/* Multiplies the larger additions, the limits and the steps. */
void magnify_by(Program *program, uint64_t factor);

/*
 * Magnifies until whatever the program counts may pass `pages`.  False if nothing changes, or the
 * result would take too long to run.
 */
bool magnify_to(Program *program, uint64_t pages);

#endif
