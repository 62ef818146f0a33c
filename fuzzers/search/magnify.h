/* The same calls on many more pages, under limits that grow with them. */
#ifndef SEARCH_MAGNIFY_H
#define SEARCH_MAGNIFY_H

#include "program/program.h"

/* The pages of the largest addition. */
uint64_t magnify_largest(const Program *program);

/* Multiplies the larger additions, the limits and the steps. */
void magnify_by(Program *program, uint64_t factor);

/* So that whatever the program counts may pass `pages`.  False if that is no change, or too dear.
 */
bool magnify_to(Program *program, uint64_t pages);

#endif
