/*
 * Hill climbing towards the work bound, after SlowFuzz (Petsios et al., 2017).  Quadratic work runs
 * no new branch.  It shows as a share of the bound that rises with the size of the program.
 */
#ifndef SEARCH_CLIMB_H
#define SEARCH_CLIMB_H

#include "base/random.h"
#include "program/program.h"

/* No correct target is known to reach this share of the bound. */
#define CLIMB_SUSPECT_SHARE 0.3

/*
 * Tells of a program that has run, of its cost, and of the highest share of the bound that a bitmap
 * reached. `op` says where, and is past the end for the calls after the last line.  Returns whether
 * that share is a clear record.
 */
bool climb_note(const Program *program, uint64_t cost, double share, size_t op, uint64_t bitmap);

/* Makes a program that may come nearer, and must run next.  False if it has no time to spend. */
bool climb_next(Program *program, Random *random);

/*
 * If the last program showed quadratic work, or a suspect share, makes one that should just pass
 * the bound.  The runs between the two would take seconds.  Unless climb_rest() is called, it must
 * run next.
 */
bool climb_leap(Program *program);

/* Gives up its credit, and the program that it is following. */
void climb_rest(void);

/* Returns to the state at the start. */
void climb_reset(void);

#endif
