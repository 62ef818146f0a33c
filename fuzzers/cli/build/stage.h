/*
 * A stage is some sources with all that they include, copied to a folder in the cache that is named
 * after their contents.  Its objects live there too, so targets share whatever they have in common.
 */
#ifndef CLI_BUILD_STAGE_H
#define CLI_BUILD_STAGE_H

#include "cli/build/git.h"
#include "cli/build/source.h"
#include "cli/build/toolchain.h"

/* How a stage's sources are compiled; fuzzers/target/build.mk has the same names. */
typedef enum Role
{
	ROLE_HARNESS,
	ROLE_ADAPTERS, /* and the shim and the user's stubs: our code that includes PostgreSQL's headers
					*/
	ROLE_TARGET,
	ROLE_HELPERS,
	ROLE_PROBES,
	ROLE_EXPORT,
	ROLE_REAL, /* the part of the shim that stands in front of ROLE_ALLOCATORS */
	ROLE_ALLOCATORS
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
	Since *history;     /* of --src, or NULL */
	const Since *since; /* the same if the base is to come from it, else NULL */
	CacheEntry *commit; /* holds the source, if that is a commit's */
	GPtrArray *patches;
	Tree *tree;
	int blcksz_kb, highest_offset;
	char *recipe; /* stands for the compilers and their flags; NULL until it is planned */

	GPtrArray *stages;   /* always linked, in this order */
	GPtrArray *optional; /* one source each, for the archive that the linker picks from */
	GPtrArray *exports;
	Stage *harness;
	Stage *adapter;
	Stage *target;
	Stage *sorts;
	struct Changes *changes; /* NULL until target_changes() */
	bool has_stubs;
	CacheEntry *binaries;
} Staging;

#define TIDSTORE_FILE "src/backend/access/common/tidstore.c"

/* Whether --with asks for TidStore as a second reference. */
bool staging_has_tidstore(const Staging *staging);

/* Whether a patch changes any file. */
bool staging_is_patched(const Staging *staging);

/* Takes over `sources`. */
Stage *stage_new(const Staging *staging, Tree *tree, Role role, GPtrArray *sources);
void stage_free(void *data);

/* Whether the file is among its sources, or what they include. */
bool stage_has(const Stage *stage, const char *path);

/* Whether one of its C files has one of these names where a definition would. */
bool stage_may_define(const Stage *stage, const GPtrArray *symbols);

/* Whether it is one of the optional stages that only the builds on the real allocators link. */
static inline bool
stage_is_for_real(const Stage *stage)
{
	return stage->role == ROLE_REAL || stage->role == ROLE_ALLOCATORS;
}

/* Why a patch does not apply to one of its files, or NULL. */
const char *stage_error(const Stage *stage);

/* Writes those of its files that are missing below `dir`/tree, or differ. */
void stage_write(const Stage *stage, const char *dir);

/* Writes the stage if the cache lacks it.  Dies if it has an error. */
const CacheEntry *stage_dir(Stage *stage);

/* Writes again any of its sources that was changed or lost in the cache. */
void stage_repair(Stage *stage);

/* Fills in the stages of a Staging that has its tree. */
void staging_plan(Staging *staging, const TargetSpec *spec);

/* The same for a variant.  What differs from its base stays out of the shared cache. */
void staging_plan_variant(Staging *staging);

#endif
