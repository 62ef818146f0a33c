/* Failing programs as C functions. */
#ifndef CLI_EXPORT_H
#define CLI_EXPORT_H

#include "cli/target.h"

/* Links an exported file with the chosen target and runs it.  Returns the exit status. */
int run_exported(const char *path);

/* Dies unless the file can be one that `tbmfuzz export` wrote. */
void check_is_exported(const char *path);

/* Calls its function on the shim.  Returns whether it failed, and what it printed. */
bool exported_fails(const Target *target, const char *path, char **output);

#endif
