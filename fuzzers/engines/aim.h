/* Watches the patch's branches and comparisons, and tells the search of them. */
#ifndef ENGINES_AIM_H
#define ENGINES_AIM_H

#include "program/program.h"

/* Takes the address ranges of the patch's code, as ENV_AIM gives them; or NULL. */
void aim_start(const char *ranges);

/*
 * Passes on the features of the program that has run.  Once any program has run the patch's code,
 * it hides from the engine one that has not.
 */
void aim_finish(const Program *program, uint64_t cost);

#endif
