/*
 * Mutations that know where a program reached something rare.  They keep the calls that led there,
 * and change what comes just before and after.
 */
#ifndef SEARCH_DIRECTED_H
#define SEARCH_DIRECTED_H

#include "base/random.h"
#include "search/rare.h"

/* Drops what follows the operation, and what does not bear on its bitmaps.  Returns where
 * it is then, or the `repeat` that holds it. */
size_t directed_slice(Program *program, size_t op);

/* Adds calls that use the state which the operation leaves.  The program must not be empty. */
void directed_follow(Program *program, size_t op, Random *random);

/* The program must not be empty.  Returns false if the mutant is not worth its cost. */
bool directed_mutate(Program *program, Sighting sighting, Random *random);

#endif
