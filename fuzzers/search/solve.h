/*
 * Closes the gap between a comparison's operands by the secant method.  It changes one number in a
 * program, sees how far the gap moves, and works out the value that would close it.
 */
#ifndef SEARCH_SOLVE_H
#define SEARCH_SOLVE_H

#include "base/random.h"
#include "program/program.h"

/*
 * Takes up some of the programs that ran for a feature and only came near it.  Makes the next
 * step, which must run next.  False if there is none, and `program` may then have been changed.
 */
bool solve_next(Program *program, Random *random);

#endif
