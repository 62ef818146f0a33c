/* A program that the search keeps for later, in its short byte form.  Holders can share one. */
#ifndef SEARCH_STORED_H
#define SEARCH_STORED_H

#include "program/program.h"

typedef struct Stored
{
	uint64_t cost;
	size_t holders, size;
	uint8_t bytes[];
} Stored;

/* Makes `*holder` hold a copy of the program, in place of what it held. */
void stored_keep(Stored **holder, const Program *program, uint64_t cost);

/* The same for one that is already stored, or NULL.  The last holder to let go frees it. */
void stored_share(Stored **holder, Stored *stored);

void stored_load(Program *program, const Stored *stored);

#endif
