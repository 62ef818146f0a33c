/* The structure-aware mutator of both engines.  It changes operations and fields, not bytes. */
#ifndef SEARCH_MUTATE_H
#define SEARCH_MUTATE_H

#include "search/writer.h"

#define MUTATOR_MAX_BYTES 4096 /* a few hundred operations; longer programs only run slower */
#define MUTANT_MAX_COST 250000 /* one run of more would stall the engine */
#define GIANT_MAX_COST 600000  /* for the few programs that are made large on purpose */

/* Mutates the program, or replaces it with a new one.  `other` is a parent to cross, or NULL. */
void mutate_program(Program *program, const Program *other, Random *random);

/* One change of any sort, anywhere. */
void mutate_once(Program *program, const Style *style);

/* Changes one field of the operation at the writer's position. */
void mutate_field(Writer *site);

/* The same calls at so many times the size, and at twice the size. */
void mutate_scale(Program *program, double factor, bool limits_too);
void mutate_double(Program *program, bool limits_too);

/* Leaves one TID on each page of the large additions, as mutate_double() does too. */
void mutate_thin(Program *program);

/*
 * Ends the query and runs it again on other pages with no injected error, as a client does after
 * one.  What the error left in static data is then used.  A program with no room stays as it is.
 */
void mutate_retry(Program *program);

#endif
