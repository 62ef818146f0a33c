/*
 * A stage is some sources with all that they include, copied to a folder in the cache that is named
 * after their contents.  Its objects live there too, so targets share whatever they have in common.
 */
#ifndef CLI_TARGET_STAGE_H
#define CLI_TARGET_STAGE_H

#include "cli/target_source.h"

/* How a stage's sources are compiled; fuzzers/target/build.mk has the same names. */
typedef enum Role
{
	ROLE_HARNESS,
	ROLE_FACING,
	ROLE_TARGET,
	ROLE_HELPERS,
	ROLE_PROBES,
	ROLE_EXPORT
} Role;

typedef struct Stage
{
	Role role;
	GPtrArray *sources; /* paths in the tree */
	GPtrArray *files;   /* TreeFiles: the sources and their includes */
	char *key;
	bool is_private;
	CacheEntry *entry; /* NULL until stage_dir() */
} Stage;

typedef struct Staging
{
	const struct Staging *base; /* for a variant, which borrows its source and patches */
	Source *source;
	GPtrArray *patches;
	Tree *tree;
	int blcksz_kb;
	char *recipe; /* stands for the compilers and their flags */

	GPtrArray *stages;   /* always linked, in this order */
	GPtrArray *optional; /* one source each, linked if it defines a symbol that is missing */
	GPtrArray *exports;
	Stage *harness;
	Stage *adapter;
	Stage *target;
	Stage *sorts;
	bool has_stubs;
	CacheEntry *binaries;
} Staging;

#define TIDSTORE_FILE "src/backend/access/common/tidstore.c"

const char *clang_command(void);
bool staging_has_tidstore(const Staging *staging);

/* Takes over `sources`. */
Stage *stage_new(const Staging *staging, Tree *tree, Role role, GPtrArray *sources);
void stage_free(void *data);

bool stage_has(const Stage *stage, const char *path);

/* Writes the stage if the cache lacks it.  Dies if a patch does not apply to one of its files. */
const CacheEntry *stage_dir(Stage *stage);

/* Fills in the stages of a Staging that has its tree. */
void staging_plan(Staging *staging, const TargetSpec *spec);

/* The same for a variant.  What differs from its base stays out of the shared cache. */
void staging_plan_variant(Staging *staging);

#endif
