/* Fault injection: runs a program again, failing an allocation that the driver has pointed out. */
#ifndef SEARCH_FAULTS_H
#define SEARCH_FAULTS_H

#include "program/program.h"
#include "protocol/progress.h"

/*
 * Takes the hints about `program`, which has just run.  Returns true if it has made it the next
 * one to run.  Otherwise it may have been changed, and must not be used.
 */
bool faults_next(Program *program, Hints *hints);

/* Returns to the state at the start. */
void faults_reset(void);

#endif
