/* Which sources make up a target, and their copies in the cache. */
#include "cli/build/stage.h"

#include "cli/build/offsets.h"
#include "cli/patch/patch.h"
#include "cli/patch/series.h"
#include "cli/util/files.h"

/* What decides how a source becomes an object. */
#define BUILD_RULES                                                                                \
	"fuzzers/target/build.mk", "fuzzers/target/inline-x86-64.sed",                                 \
		"fuzzers/target/count-edges-x86-64.awk", "fuzzers/target/unset-locals.awk",                \
		"fuzzers/target/aimed-comparisons.awk", "fuzzers/target/patch-lines.awk"
#define ADAPTER "fuzzers/target/adapter_tidbitmap.c"

static const char *const harness_sources[] = {"oracle/*.c",
											  "fuzzers/protocol/*.c",
											  "fuzzers/program/*.c",
											  "fuzzers/search/*.c",
											  "fuzzers/shim/*.c",
											  "fuzzers/driver/*.c",
											  "fuzzers/driver/checks/*.c",
											  "fuzzers/driver/ops/*.c",
											  "fuzzers/engines/*.c",
											  BUILD_RULES,
											  "fuzzers/target/state.ld",
											  NULL};
static const char *const shim_sources[] = {"fuzzers/shim/pg_*.c", NULL};
static const char *const real_sources[] = {"fuzzers/shim/real/*.c", NULL};
static const char *const allocator_sources[] = {"src/backend/utils/mmgr/mcxt.c",
												"src/backend/utils/mmgr/aset.c",
												"src/backend/utils/mmgr/slab.c",
												"src/backend/utils/mmgr/generation.c",
												"src/backend/utils/mmgr/bump.c",
												"src/backend/utils/mmgr/alignedalloc.c",
												NULL};
static const char *const sort_sources[] = {"src/port/qsort.c", "src/port/qsort_arg.c", NULL};
static const char *const sibling_sources[] = {"src/backend/nodes/tidbitmap*.c",
											  "src/backend/nodes/tbm*.c", NULL};

/* Parts of PostgreSQL that need little more than palloc and elog. */
static const char *const helper_sources[] = {TIDSTORE_FILE,
											 "fuzzers/shim/linked/dynahash.c",
											 "src/backend/lib/binaryheap.c",
											 "src/backend/lib/bloomfilter.c",
											 "src/backend/lib/hyperloglog.c",
											 "src/backend/lib/ilist.c",
											 "src/backend/lib/integerset.c",
											 "src/backend/lib/pairingheap.c",
											 "src/backend/lib/rbtree.c",
											 "src/backend/nodes/bitmapset.c",
											 "src/backend/nodes/list.c",
											 "src/backend/storage/ipc/barrier.c",
											 "src/backend/storage/page/itemptr.c",
											 "src/backend/utils/sort/qsort_interruptible.c",
											 "src/common/binaryheap.c",
											 "src/common/hashfn.c",
											 "src/common/pg_prng.c",
											 "src/common/psprintf.c",
											 "src/common/stringinfo.c",
											 "src/port/bsearch_arg.c",
											 "src/port/pgstrcasecmp.c",
											 "src/port/snprintf.c",
											 "src/port/strerror.c",
											 "src/port/strlcat.c",
											 "src/port/strlcpy.c",
											 NULL};
static const char *const probe_sources[] = {"src/port/pg_bitutils.c", "src/port/pg_popcount*.c",
											"src/port/pg_cpu*.c", "fuzzers/shim/linked/resowner.c",
											NULL};

/* An adapter for optional operations is linked if the header has this prototype, however spaced. */
static const struct
{
	const char *prototype, *adapter;
} optional_adapters[] = {
	{"tbm_calculate_entries\\(\\w+ \\w+\\)", "fuzzers/target/adapter_estimate.c"},
	{"void\\s+tbm_presize\\(TIDBitmap \\*\\w+,\\s*double \\w+\\)",
	 "fuzzers/target/adapter_presize.c"},
	{"dsa_pointer\\s+tbm_create_team\\(dsa_area \\*\\w+,\\s*int \\w+\\)",
	 "fuzzers/target/adapter_partition.c"},
};

bool
staging_has_tidstore(const Staging *staging)
{
	FOR_EACH(const Patch, patch, staging->patches)
		if (!patch->path && g_str_equal(patch->name, TIDSTORE_NAME))
			return true;
	return false;
}

bool
staging_is_patched(const Staging *staging)
{
	FOR_EACH(const Patch, patch, staging->patches)
		if (patch->changes->len > 0)
			return true;
	return false;
}

Stage *
stage_new(const Staging *staging, Tree *tree, Role role, GPtrArray *sources)
{
	Stage *stage = g_new0(Stage, 1);
	GChecksum *key = key_new();

	stage->role = role;
	stage->sources = sources;
	stage->files = tree_closure(tree, sources);
	key_add(key, staging->recipe ? staging->recipe : "");
	key_add(key, (char[]){(char) ('0' + role), '\0'});
	FOR_EACH(const TreeFile, file, stage->files)
	{
		key_add(key, file->path);
		key_add(key, file->digest);
	}
	stage->key = key_finish(key);
	return stage;
}

void
stage_free(void *data)
{
	Stage *stage = data;

	cache_release(stage->entry);
	g_ptr_array_unref(stage->sources);
	g_ptr_array_unref(stage->files);
	g_free(stage->key);
	g_free(stage);
}

bool
stage_has(const Stage *stage, const char *path)
{
	for (guint i = 0; path && i < stage->files->len; i++)
		if (g_str_equal(((TreeFile *) stage->files->pdata[i])->path, path))
			return true;
	return false;
}

bool
stage_may_define(const Stage *stage, const GPtrArray *symbols)
{
	g_autoptr(GString) pattern = g_string_new("^([\\w#].*\\W)?(");
	g_autoptr(GRegex) regex = NULL;

	for (guint i = 0; i < symbols->len; i++)
		g_string_append_printf(pattern, "%s%s", i ? "|" : "", (char *) symbols->pdata[i]);
	regex = g_regex_new(g_string_append(pattern, ")\\b")->str, G_REGEX_MULTILINE | G_REGEX_RAW, 0,
						NULL);
	FOR_EACH(const TreeFile, file, stage->files)
	{
		size_t size = 0;
		const char *text = file->contents ? g_bytes_get_data(file->contents, &size) : NULL;

		if (text && g_str_has_suffix(file->path, ".c") &&
			g_regex_match_full(regex, text, (gssize) size, 0, 0, NULL, NULL))
			return true;
	}
	return false;
}

const char *
stage_error(const Stage *stage)
{
	FOR_EACH(TreeFile, file, stage->files)
		if (file->error)
			return file->error;
	return NULL;
}

void
stage_write(const Stage *stage, const char *dir)
{
	FOR_EACH(const TreeFile, file, stage->files)
	{
		g_autofree char *path = g_build_filename(dir, "tree", file->path, NULL), *old = NULL;
		size_t size, old_size;
		const char *contents = g_bytes_get_data(file->contents, &size);

		if (g_file_get_contents(path, &old, &old_size, NULL) && old_size == size &&
			(size == 0 || memcmp(old, contents, size) == 0))
			continue;
		if (g_file_test(path, G_FILE_TEST_IS_DIR))
			remove_tree(path);
		write_file(path, contents ? contents : "", size);
	}
}

static void
write_stage(const char *work, const void *stage)
{
	g_autofree char *result = g_build_filename(work, "result", NULL);

	stage_write(stage, result);
}

const CacheEntry *
stage_dir(Stage *stage)
{
	if (!stage->entry && stage_error(stage))
		die("%s", stage_error(stage));
	if (!stage->entry)
		stage->entry = stage->is_private ? cache_private(write_stage, stage)
										 : cache_claim("stages", stage->key, write_stage, stage);
	return stage->entry;
}

void
stage_repair(Stage *stage)
{
	stage_write(stage, stage_dir(stage)->path);
}

static GPtrArray *
one_path(char *path)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(paths, path);
	return paths;
}

static GPtrArray *
matching(Tree *tree, const char *const *patterns)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

	for (; *patterns; patterns++)
		tree_glob(tree, *patterns, paths);
	return paths;
}

static Stage *
add_stage(Staging *staging, Role role, GPtrArray *sources)
{
	Stage *stage = stage_new(staging, staging->tree, role, sources);

	g_ptr_array_add(staging->stages, stage);
	return stage;
}

static GPtrArray *
harness_paths(Tree *tree)
{
	GPtrArray *paths = matching(tree, harness_sources);

	for (guint i = paths->len; i-- > 0;)
		if (g_pattern_match_simple(shim_sources[0], paths->pdata[i]))
			g_ptr_array_remove_index(paths, i);
	return paths;
}

/* tidbitmap.c, and any files that it was split into but does not #include. */
static GPtrArray *
target_paths(Tree *tree)
{
	GPtrArray *paths = one_path(g_strdup(TARGET_FILE));
	g_autoptr(GPtrArray) included = tree_closure(tree, paths);
	g_autoptr(GPtrArray) siblings = matching(tree, sibling_sources);

	for (guint i = 0; i < siblings->len; i++)
		if (!g_ptr_array_find(included, tree_file(tree, siblings->pdata[i]), NULL))
			g_ptr_array_add(paths, g_strdup(siblings->pdata[i]));
	return paths;
}

static void
add_optional_adapters(Staging *staging)
{
	const TreeFile *header = tree_file(staging->tree, "src/include/nodes/tidbitmap.h");
	size_t size = 0;
	const char *data =
		header && header->contents ? g_bytes_get_data(header->contents, &size) : NULL;
	g_autofree char *text = g_strndup(data ? data : "", size);

	for (size_t i = 0; i < G_N_ELEMENTS(optional_adapters); i++)
		if (g_regex_match_simple(optional_adapters[i].prototype, text, G_REGEX_RAW, 0))
			add_stage(staging, ROLE_ADAPTERS, one_path(g_strdup(optional_adapters[i].adapter)));
	if (staging_has_tidstore(staging))
		add_stage(staging, ROLE_ADAPTERS, one_path(g_strdup("fuzzers/target/adapter_tidstore.c")));
}

static void
add_optional(Staging *staging, Role role, GPtrArray *paths)
{
	FOR_EACH(const char, path, paths)
		if (!stage_has(staging->target, path))
			g_ptr_array_add(staging->optional,
							stage_new(staging, staging->tree, role, one_path(g_strdup(path))));
	g_ptr_array_unref(paths);
}

static bool
is_server_code(const char *path)
{
	return path && g_regex_match_simple("^src/(backend|common|port)/.*\\.c$", path, G_REGEX_RAW, 0);
}

/* The C files that the patches, or a checkout since its base, add to the server. */
static GPtrArray *
added_paths(Tree *tree, const Since *since)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; since && i < since->added->len; i++)
		if (is_server_code(since->added->pdata[i]))
			tree_glob(tree, since->added->pdata[i], paths);
	FOR_EACH(const Patch, patch, tree->patches)
	{
		FOR_EACH(Change, change, patch->changes)
		{
			const char *path = change->new_path;
			g_autofree char *old = g_build_filename(tree->source, path, NULL);

			if (is_server_code(path) && !g_file_test(old, G_FILE_TEST_EXISTS))
				tree_glob(tree, path, paths);
		}
	}
	return paths;
}

static char *
recipe(const Staging *staging)
{
	static const char *const rules[] = {BUILD_RULES};
	g_autofree char *sizes = g_strdup_printf("%d %d", staging->blcksz_kb, staging->highest_offset);
	GChecksum *key = key_new();

	key_add(key, TBMFUZZ_VERSION);
	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
	{
		const TreeFile *file = tree_file(staging->tree, rules[i]);

		if (!file)
			die("%s/%s is missing", home_dir(), rules[i]);
		key_add(key, file->digest);
	}
	key_add(key, sizes);
	key_add_program(key, clang_command());
	key_add_program(key, "gcc");
	key_add_program(key, "valgrind"); /* the shim uses its header, if that is there */
	key_add(key,
			g_file_test("/usr/include/valgrind/memcheck.h", G_FILE_TEST_EXISTS) ? "header" : "");
	return key_finish(key);
}

static void
find_highest_offset(Staging *staging)
{
	g_autofree char *dir = NULL;
	Stage *stage;

	staging->recipe = recipe(staging);
	stage = stage_new(staging, staging->tree, ROLE_ADAPTERS, one_path(g_strdup(OFFSETS_SOURCE)));
	dir = g_build_filename(stage_dir(stage)->path, "tree", NULL);
	stage_repair(stage);
	staging->highest_offset = highest_offset(clang_command(), dir, stage->key);
	stage_free(stage);
	g_free(staging->recipe);
}

static void
start_plan(Staging *staging)
{
	staging->recipe = recipe(staging);
	staging->stages = g_ptr_array_new_with_free_func(stage_free);
	staging->optional = g_ptr_array_new_with_free_func(stage_free);
	staging->exports = g_ptr_array_new_with_free_func(stage_free);
}

void
staging_plan(Staging *staging, const TargetSpec *spec)
{
	Tree *tree = staging->tree;
	GChecksum *key = key_new();
	GPtrArray *tested = target_paths(tree);

	find_highest_offset(staging);
	start_plan(staging);
	if (staging_has_tidstore(staging))
		g_ptr_array_add(tested, g_strdup(TIDSTORE_FILE));
	staging->target = add_stage(staging, ROLE_TARGET, tested);
	for (char **stub = spec->stubs; stub && *stub; stub++)
	{
		add_stage(staging, ROLE_ADAPTERS, one_path(tree_adopt(tree, *stub)));
		staging->has_stubs = true;
	}
	staging->adapter =
		add_stage(staging, ROLE_ADAPTERS,
				  one_path(spec->adapter ? tree_adopt(tree, spec->adapter) : g_strdup(ADAPTER)));
	add_optional_adapters(staging);
	add_stage(staging, ROLE_ADAPTERS, matching(tree, shim_sources));
	staging->sorts = add_stage(staging, ROLE_HELPERS, matching(tree, sort_sources));
	staging->harness = add_stage(staging, ROLE_HARNESS, harness_paths(tree));

	add_optional(staging, ROLE_TARGET, added_paths(tree, staging->history));
	add_optional(staging, ROLE_HELPERS, matching(tree, helper_sources));
	add_optional(staging, ROLE_PROBES, matching(tree, probe_sources));
	add_optional(staging, ROLE_ALLOCATORS, matching(tree, allocator_sources));
	g_ptr_array_add(staging->optional,
					stage_new(staging, tree, ROLE_REAL, matching(tree, real_sources)));

	FOR_EACH(Stage, stage, staging->stages)
	{
		stage_dir(stage);
		key_add(key, stage->key);
	}
	/* Only the linker knows which of these count.  If one changes in vain, that costs a link. */
	FOR_EACH(Stage, stage, staging->optional)
		key_add(key, stage->key);
	key_add_program(key, "afl-clang-fast");

	g_autofree char *name = key_finish(key);

	stage_repair(staging->target); /* coverage reads it, even if nothing is compiled */
	staging->binaries = cache_claim("targets", name, NULL, NULL);
}

static Stage *
restage(const Staging *staging, const Stage *original)
{
	Stage *stage =
		stage_new(staging, staging->tree, original->role, g_ptr_array_ref(original->sources));

	stage->is_private = original->is_private || !g_str_equal(stage->key, original->key);
	return stage;
}

void
staging_plan_variant(Staging *staging)
{
	const Staging *base = staging->base;

	staging->highest_offset = base->highest_offset;
	start_plan(staging);
	staging->has_stubs = base->has_stubs;
	FOR_EACH(const Stage, original, base->stages)
	{
		Stage *stage = restage(staging, original);

		g_ptr_array_add(staging->stages, stage);
		stage_dir(stage);
		if (original == base->harness)
			staging->harness = stage;
		else if (original == base->adapter)
			staging->adapter = stage;
		else if (original == base->target)
			staging->target = stage;
		else if (original == base->sorts)
			staging->sorts = stage;
	}
	for (guint i = 0; i < base->optional->len; i++)
		g_ptr_array_add(staging->optional, restage(staging, base->optional->pdata[i]));
	staging->binaries = cache_private(NULL, NULL);
}
