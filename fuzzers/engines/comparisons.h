/*
 * Watches the comparisons on the patch's lines, and tells the search how near their operands came.
 * A division, a mask and a narrow integer count as comparisons with the multiples of a number,
 * and a count of bits as one with the powers of two.
 */
#ifndef ENGINES_COMPARISONS_H
#define ENGINES_COMPARISONS_H

#include <stdbool.h>
#include <stdint.h>

/* Takes address ranges as ENV_AIM gives them.  Until then, no comparison is watched. */
void comparisons_start(const char *ranges);

/* Whether any of the code from `start` up to `end` lies in those ranges. */
bool comparisons_are_watched(uintptr_t start, uintptr_t end);

/* Counted from 1.  The calls after the last line count as one more operation. */
uint32_t running_op(void);

/* Forgets the last values of the calls so far, which belong to no operation. */
void comparisons_skip(void);

/* Tells of an operation that has ended. */
void comparisons_after_op(void);

/* Passes on the features of the program that has run. */
void comparisons_finish(void);

#endif
