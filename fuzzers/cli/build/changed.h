/* Which lines of a target are the work under review. */
#ifndef CLI_BUILD_CHANGED_H
#define CLI_BUILD_CHANGED_H

#include "cli/build/target.h"
#include "cli/util/system.h"

typedef struct SourceLine
{
	const char *file; /* relative to the tree */
	unsigned number;
} SourceLine;

/* The work under review is the first of these that there is. */
typedef enum Origin
{
	USERS_WORK, /* --patch, and what a checkout has gained since its base */
	SHIPPED_PATCHES
} Origin;

typedef struct Changes
{
	Origin origin;
	GPtrArray *files; /* all their paths */
	GArray *lines; /* the SourceLines that are new in the files that the target may use, sorted */
} Changes;

const Changes *target_changes(const Target *target);

/* A row for each line: the file's name without its folder, a space and the number. */
char *changes_as_text(const Changes *changes);

/* The same SourceLines for any one of the files, which must exist. */
GArray *changed_lines(const Target *target, const char *path);

#endif
