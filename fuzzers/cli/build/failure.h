/* What a failed build lacks, and what to tell the user. */
#ifndef CLI_BUILD_FAILURE_H
#define CLI_BUILD_FAILURE_H

#include "cli/build/stage.h"

/* The names that the linker could not find. */
GPtrArray *missing_symbols(const char *output);

/* The tools' messages, with advice. */
char *explain_failed_build(const Staging *staging, const char *output);

/* The same, once every helper has been tried. */
char *explain_missing_symbols(const Staging *staging, const char *output);

#endif
