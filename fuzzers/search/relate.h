/* Operands drawn from what a program has just done, since most hard bugs need the same page twice.
 */
#ifndef SEARCH_RELATE_H
#define SEARCH_RELATE_H

#include "base/random.h"
#include "program/program.h"

/* The operation before `at` that last added pages to a bitmap, or NULL. */
const Op *relate_last_addition(const Program *program, size_t at, uint64_t bitmap);

/* One of the blocks that an operation adds: mostly its last or its first. */
uint64_t relate_page_of(const Op *op, Random *random);

/* A block beside that one: on disk, in its chunk, in the hash table, or in all bits but one. */
uint64_t relate_neighbour(uint64_t block, Random *random);

/* Gives `op` the blocks of an earlier operation. */
void relate_same_set(Op *op, const Op *earlier);

/* Most of the time, changes an operation's blocks to a part of them, more, or what adjoins them. */
void relate_vary_set(Op *op, Random *random);

/* Derives the blocks of `op` from those of an operation before `at`, if there is one. */
void relate_blocks(Op *op, const Program *program, size_t at, Random *random);

#endif
