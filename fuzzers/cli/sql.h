/* SQL cases: lists of statements that follow fuzzers/server/checks.sql in one session. */
#ifndef CLI_SQL_H
#define CLI_SQL_H

#include "cli/cli.h"

/* A line that starts with this can be left out of its statement, and the rest is still SQL. */
#define SQL_OPTIONAL_LINE "\n    "

/* Quotes a statement that another one runs. */
#define SQL_INNER_QUOTE "$s$"

/* The same seed and number give the same case. */
GPtrArray *sql_generate(guint32 seed, guint32 number);

/* Shrinks a case in place, for as long as the test holds of something smaller. */
typedef bool (*SqlTest)(const GPtrArray *statements, void *argument);
void sql_reduce(GPtrArray *statements, SqlTest test, void *argument);

#endif
