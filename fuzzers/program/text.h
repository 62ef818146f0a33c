/* The text form of a program (.tbm), which people read and write. */
#ifndef PROGRAM_TEXT_H
#define PROGRAM_TEXT_H

#include <stdio.h>

#include "program/program.h"

#define OP_TEXT_SIZE 256

typedef struct TextError
{
	size_t line;
	char message[256];
} TextError;

/* Writes one operation, leaving out the fields that have their usual value.  Returns `text`. */
const char *text_format_op(const Op *op, char text[OP_TEXT_SIZE]);
void text_write(const Program *program, FILE *out);

/* The text need not end in a NUL. */
bool text_parse(Program *program, const char *text, size_t size, TextError *error);

#endif
