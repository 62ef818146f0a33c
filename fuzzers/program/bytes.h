/* The byte form of a program, which the engines store and exchange. */
#ifndef PROGRAM_BYTES_H
#define PROGRAM_BYTES_H

#include "program/program.h"

/* Whether the bytes begin with the optional header. */
bool bytes_have_header(const uint8_t *bytes, size_t size);

/* The format version that the header names; 1 if there is no header. */
unsigned bytes_version(const uint8_t *bytes, size_t size);

/* Any bytes give a program.  Returns false if it was cut at PROGRAM_MAX_OPS. */
bool bytes_decode(Program *program, const uint8_t *bytes, size_t size);

/* Writes as many whole operations as fit, and returns the size. */
size_t bytes_encode(const Program *program, uint8_t *bytes, size_t capacity);

#endif
