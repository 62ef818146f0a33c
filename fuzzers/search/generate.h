/* The generator: makes new programs, and new operations for existing ones. */
#ifndef SEARCH_GENERATE_H
#define SEARCH_GENERATE_H

#include "search/writer.h"

/* Overwrites the program with a new one, in a style of its own. */
void generate_program(Program *program, Random *random);

/* Inserts one operation, or a few that belong together, and moves the writer past them. */
void generate_ops(Writer *writer);

/* The same.  Programs of one recipe have the same style and outline, and differ in the rest. */
void generate_from(Program *program, uint64_t recipe, Random *random);

#endif
