/* Writes single operations into a program. */
#ifndef SEARCH_WRITER_H
#define SEARCH_WRITER_H

#include "search/sketch.h"
#include "search/style.h"

#define NO_SLOT 64 /* above every handle: none suits, or any will do */

/* A position in a program, and what it takes to draw operations for it. */
typedef struct Writer
{
	Program *program;
	size_t at;
	const Style *style;
	Random *random;
	Sketch sketch; /* of the operations before `at` */
} Writer;

/* One of a set of handles, or of the style's unused bitmaps; or NO_SLOT. */
uint64_t pick_handle(const Writer *writer, uint32_t slots);
uint64_t free_bitmap_handle(const Writer *writer);

/* For an operand that comes and goes, whatever the style allows; or NO_SLOT. */
uint64_t lowest_free_bitmap(const Writer *writer);

/* Returns the operation as written, or NULL if the program is full. */
const Op *put_op(Writer *writer, const Op *op);

/* Writes an operation on a bitmap, with one more field set. */
void put_on(Writer *writer, Opcode code, uint64_t bitmap, Field field, uint64_t value);

/* Draws the fields first.  Also returns NULL if the operation has nothing to apply to. */
const Op *write_op(Writer *writer, Opcode code, uint64_t bitmap);

/* Fills a new bitmap, as a rule. */
void write_contents(Writer *writer, uint64_t bitmap);

#endif
