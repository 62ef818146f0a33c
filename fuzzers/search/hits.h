/*
 * Makes one operation take each branch of the patch thousands of times, and over 2^16 times.  An
 * index that is too narrow runs no new branch when it wraps, and may count any sort of page.
 */
#ifndef SEARCH_HITS_H
#define SEARCH_HITS_H

#include "program/program.h"

#define MAX_HIT_BRANCHES 2048

/* The most times that one operation of a program took a branch, and which that was. */
typedef struct Hits
{
	uint32_t count, op;
} Hits;

/* Tells of a program that has run, with the Hits of each of so many branches. */
void hits_note(const Program *program, uint64_t cost, const Hits *hits, size_t branches);

/* Makes a magnified program, which must run next.  False if it has no time, or no branch is left.
 */
bool hits_next(Program *program);

/* Returns to the state at the start. */
void hits_reset(void);

#endif
