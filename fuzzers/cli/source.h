/* A file of the target as lines, and the lists that say why a line or a mutant is out of reach. */
#ifndef CLI_SOURCE_H
#define CLI_SOURCE_H

#include "cli/target.h"

#define SIMPLEHASH_FILE "src/include/lib/simplehash.h"

/* The arrays are indexed by line number, from 1. */
typedef struct Source
{
	char *file;
	guint nlines;
	char **text;
	char **code;     /* the same with comments and literals blanked out */
	char **function; /* whose body the line is in, or NULL */
} Source;

/* Kept for the life of the process. */
const Source *source_of(const Target *target, const char *file);

/* Whether the line is more than braces, comments or a directive. */
bool source_has_statement(const Source *source, guint line);

/* The numbers in its code that could be thresholds, each once, with spaces between. */
char *source_numbers(const Source *source);

/*
 * Looks in fuzzers/target/`list`, whose lines are "function | code | change | reason", for a line
 * whose three patterns match.  Returns the reason, or NULL.
 */
const char *excuse_for(const char *list, const Source *source, guint line, const char *change);

#endif
