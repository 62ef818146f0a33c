/*
 * Rare-branch targeting, after FairFuzz (Lemieux and Sen, 2018).  A feature is something that a run
 * can show, such as a branch of the patch.  Each is charged for the runs that show it, and the next
 * mutant is made from a program with the feature that has been charged least.
 */
#ifndef SEARCH_RARE_H
#define SEARCH_RARE_H

#include "program/program.h"

/* Where a run showed a feature, or came near to it. */
typedef struct Sighting
{
	uint32_t op;       /* or past the program's end */
	uint32_t distance; /* between the operands of a comparison; 0 for any other feature */
} Sighting;

/* Tells of a feature of the running program.  Its share of the time is in proportion to `weight`.
 */
void rare_note(uint64_t feature, unsigned weight, Sighting sighting);

/* Sets a feature aside until its next sighting. */
void rare_forget(uint64_t feature);

/* Charges the features of the program that has just run, and keeps it if it is of use. */
void rare_finish(const Program *program);

/* Gives the program to mutate next.  False if there is no feature. */
bool rare_choose(Program *program, Sighting *sighting);

/* Says that the next program to run is a new one, of this recipe. */
void rare_set_recipe(uint64_t recipe);

/* A recipe that has shown the feature which was just chosen, or 0. */
uint64_t rare_recipe(void);

/* The cost of making and running a program, in a sketch's units. */
uint64_t rare_cost(const Program *program);

/* That of any program, whatever its operations. */
#define RARE_RUN_COST 400

/* That of bringing a comparison's operands 1 closer, as a guess. */
#define RARE_STEP_COST 40ULL

#endif
