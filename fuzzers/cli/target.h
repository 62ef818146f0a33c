/* The code under test: a PostgreSQL tree with patches, staged in the cache and built on demand. */
#ifndef CLI_TARGET_H
#define CLI_TARGET_H

#include "cli/cli.h"

#define TARGET_FILE "src/backend/nodes/tidbitmap.c"

/* The options that choose a target, as given.  The arrays end in NULL, and may be NULL. */
typedef struct TargetSpec
{
	int major; /* --pg, or 0 */
	char *src;
	char **with; /* each may be a list with commas */
	char **patches;
	char **stubs;
	char *adapter;
	int blcksz_kb;   /* or 0 */
	bool whole_tree; /* for a server, where every hunk counts */
} TargetSpec;

typedef enum Build
{
	BUILD_ASAN,      /* replay: ASan and UBSan at -O2 */
	BUILD_ASAN_O0,   /* the optimiser can delete a bad read */
	BUILD_NO_ASSERT, /* ASan and UBSan without assertions, as production is built */
	BUILD_MSAN,
	BUILD_PLAIN, /* gcc, no sanitizer: for gdb and Valgrind */
	BUILD_32_BIT,
	BUILD_COVERAGE,
	BUILD_MEASURE, /* gcc at -O2, with no assertions, sanitizer or counting */
	BUILD_LIBFUZZER,
	BUILD_AFL,
	BUILD_AFL_MUTATOR, /* the library that afl-fuzz loads */
	BUILD_COUNT
} Build;

typedef struct Target
{
	char *description; /* "PostgreSQL 18.6 + cache + my.patch" */
	char *arguments;   /* shell words that choose this target again, from any folder */
	int major;
	int blcksz_kb;
	char *dir;  /* its own folder in the cache */
	char *tree; /* the patched files as compiled; TARGET_FILE is relative to this */
	struct Staging *staging;
} Target;

/* Gets the source, patches it and stages it.  Dies with the cause on any failure. */
Target *target_prepare(const TargetSpec *spec);

/* Builds several binaries at once, on all cores.  Dies with the compiler's or linker's message. */
void target_build(const Target *target, const Build *builds, size_t count);

/* The path of a binary, built if need be. */
char *target_binary(const Target *target, Build build);

/* The same target with one file of its tree replaced; staged in scratch_dir(), for mutants. */
Target *target_variant(const Target *target, const char *file, const char *contents);

/* As target_binary(), but returns NULL and the messages if it does not compile or link. */
char *target_try_binary(const Target *target, Build build, char **messages);

/* Links the C file that `tbmfuzz export` wrote with the target and the shim, under ASan. */
char *target_link_export(const Target *target, const char *c_file);

/* Frees a target.  A variant's files go with it. */
void target_free(Target *target);

typedef struct SourceLine
{
	const char *file; /* relative to the tree */
	unsigned number;
} SourceLine;

/*
 * The SourceLines of the tree that the patches added or changed, sorted.  These are the --patch
 * files if there are any; else a --src checkout's uncommitted changes if it has any; else --with.
 */
GArray *target_changed_lines(const Target *target);

/* A patch file that takes a checkout back to its last commit; NULL if there is nothing to undo. */
char *patch_undoing_uncommitted(const char *dir);

#endif
