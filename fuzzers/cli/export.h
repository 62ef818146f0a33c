/* Failing programs as C functions. */
#ifndef CLI_EXPORT_H
#define CLI_EXPORT_H

/* Links an exported file with the chosen target and runs it.  Returns the exit status. */
int run_exported(const char *path);

#endif
