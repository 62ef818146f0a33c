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
	uint32_t op; /* or past the program's end */
	int32_t gap; /* from one operand of a comparison to the other; 0 for any other feature */
} Sighting;

/* Each sort has its own share of the time, or the many comparisons would crowd out a rare branch.
 */
typedef enum RareSort
{
	RARE_BRANCH,
	RARE_COMPARISON,
	RARE_BESIDE, /* a comparison whose operands are one apart */
	RARE_WRAP,   /* a comparison with the multiples of 2^16, which takes large programs */
	RARE_SORTS
} RareSort;

/* Tells of a feature of the running program, by its number within its sort. */
void rare_note(RareSort sort, uint64_t number, Sighting sighting);

/* Sets a feature aside until its next sighting. */
void rare_forget(RareSort sort, uint64_t number);

/* Charges the features of the program that has just run, and keeps it if it is of use. */
void rare_finish(const Program *program, uint64_t cost);

/* Gives the program to mutate next.  False if there is no feature. */
bool rare_choose(Program *program, Sighting *sighting);

/*
 * Where the last program that ran for a chosen feature showed it or came near, and that program
 * if `program` is not NULL.  False if it did neither, or if this has been asked before.
 */
bool rare_take_result(Program *program, Sighting *sighting);

/* A guess at the cost of the cheapest program that would show that feature. */
uint64_t rare_price(void);

/* Says that the next program runs for that same feature. */
void rare_choose_again(void);

/* Says that the next program to run is a new one, of this recipe. */
void rare_set_recipe(uint64_t recipe);

/* A recipe that has shown the feature which was just chosen, or 0. */
uint64_t rare_recipe(void);

/* A guess at the cost of making and running a program, in a sketch's units. */
uint64_t rare_cost(const Program *program);

/* The cost of any program, whatever its operations. */
#define RARE_RUN_COST 400

/* That of bringing a comparison's operands 1 closer, as a guess. */
#define RARE_STEP_COST 8ULL

#endif
