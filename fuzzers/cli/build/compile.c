/* Runs fuzzers/target/build.mk on a target's stages. */
#include "cli/build/compile.h"

#include <sys/stat.h>
#include <unistd.h>

#include "cli/build/changed.h"
#include "cli/build/failure.h"
#include "cli/build/stage.h"
#include "cli/util/files.h"
#include "cli/util/process.h"

static const char *const build_names[BUILD_COUNT] = {
	[BUILD_ASAN] = "asan",
	[BUILD_ASAN_O0] = "asan-O0",
	[BUILD_NO_ASSERT] = "no-assert",
	[BUILD_MSAN] = "msan",
	[BUILD_TSAN] = "tsan",
	[BUILD_PLAIN] = "plain",
	[BUILD_32_BIT] = "32-bit",
	[BUILD_REAL] = "real",
	[BUILD_FAST] = "fast",
	[BUILD_COVERAGE] = "coverage",
	[BUILD_MEASURE] = "measure",
	[BUILD_COST] = "cost",
	[BUILD_LIBFUZZER] = "libfuzzer",
	[BUILD_LIBFUZZER_FAST] = "libfuzzer-fast",
	[BUILD_AFL] = "afl",
	[BUILD_AFL_MUTATOR] = "afl-mutator.so",
};

static const char *const role_names[] = {
	[ROLE_HARNESS] = "HARNESS", [ROLE_ADAPTERS] = "ADAPTERS",     [ROLE_TARGET] = "TARGET",
	[ROLE_HELPERS] = "HELPERS", [ROLE_PROBES] = "PROBES",         [ROLE_EXPORT] = "EXPORT",
	[ROLE_REAL] = "REAL",       [ROLE_ALLOCATORS] = "ALLOCATORS",
};

/* One request for binaries. */
typedef struct Job
{
	const Staging *staging;
	GPtrArray *goals;    /* relative to the cache */
	GPtrArray *stages;   /* borrowed */
	GPtrArray *archived; /* those among them that the linker may pick from */
	char *aimed;         /* the folder of the fast build, relative to the cache */
	Tree *tree_32;
	Stage *config_32;
} Job;

static Job *
job_new(const Target *target)
{
	Job *job = g_new0(Job, 1);

	job->staging = target->staging;
	job->goals = g_ptr_array_new_with_free_func(g_free);
	job->stages = g_ptr_array_new();
	job->archived = g_ptr_array_new();
	g_ptr_array_extend(job->stages, job->staging->stages, NULL, NULL);
	return job;
}

static void
job_free(Job *job)
{
	if (job->config_32)
	{
		stage_free(job->config_32);
		tree_free(job->tree_32);
	}
	g_ptr_array_unref(job->goals);
	g_ptr_array_unref(job->stages);
	g_ptr_array_unref(job->archived);
	g_free(job->aimed);
	g_free(job);
}

static bool
has_program(const char *name)
{
	g_autofree char *path = g_find_program_in_path(name);

	return path != NULL;
}

/* Sizes and alignments differ, so PostgreSQL has to be configured again. */
static void
prepare_32_bit(Job *job)
{
	const Staging *staging = job->staging;
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

	install_packages("m32");
	job->tree_32 = tree_derive(staging->tree);
	source_configure(staging->source, job->tree_32, staging->blcksz_kb, true);
	tree_glob(job->tree_32, "config/pg_config.h", paths);
	tree_glob(job->tree_32, "config/pg_config_ext.h", paths);
	job->config_32 = stage_new(staging, job->tree_32, ROLE_ADAPTERS, paths);
}

/* Only these builds need them, so a patch that does not apply to one stops no other. */
static void
add_real_allocators(Job *job)
{
	FOR_EACH(Stage, stage, job->staging->optional)
		if (stage_is_for_real(stage) && !g_ptr_array_find(job->stages, stage, NULL))
			g_ptr_array_add(job->stages, stage);
}

static bool
is_fast(Build build)
{
	return build == BUILD_FAST || build == BUILD_LIBFUZZER_FAST;
}

/* Relative to the cache.  The same sources may be under review against several bases. */
static char *
folder_of(const Target *target, Build build)
{
	const Staging *staging = target->staging;
	g_autofree char *lines = is_fast(build) ? changes_as_text(target_changes(target)) : NULL,
					*digest =
						lines ? g_compute_checksum_for_string(G_CHECKSUM_SHA1, lines, -1) : NULL;

	return g_build_filename(
		(build == BUILD_AFL_MUTATOR ? stage_dir(staging->harness) : staging->binaries)->relative,
		digest, NULL);
}

static char *
binary_path(const Target *target, Build build)
{
	g_autofree char *folder = folder_of(target, build);

	return g_build_filename(cache_dir(), folder, build_names[build], NULL);
}

static void
prepare_aim(Job *job, const Target *target)
{
	g_autofree char *lines = changes_as_text(target_changes(target)), *path = NULL;

	job->aimed = folder_of(target, BUILD_FAST);
	path = g_build_filename(cache_dir(), job->aimed, "lines", NULL);
	write_file(path, lines, strlen(lines));
}

/* build.mk dates each file that it makes by its size, and any later write undoes that. */
static bool
is_as_built(const char *path)
{
	struct stat info;

	return stat(path, &info) == 0 && S_ISREG(info.st_mode) && info.st_size > 0 &&
		   info.st_mtime == info.st_size;
}

static bool
is_object_or_archive(const char *name)
{
	return g_str_has_suffix(name, ".o") || g_str_has_suffix(name, ".a");
}

static bool
is_product(const char *name)
{
	for (size_t i = 0; i < BUILD_COUNT; i++)
		if (g_str_equal(name, build_names[i]))
			return true;
	return is_object_or_archive(name) && !strstr(name, ".tmp");
}

/* Any other file may be another run's: sed, objcopy and ar name their own temporary files. */
static void
remove_damaged(const char *dir)
{
	g_autoptr(GPtrArray) paths = list_dir(dir);

	FOR_EACH(const char, path, paths)
	{
		const char *name = strrchr(path, '/') + 1;

		if (g_str_equal(name, "tree"))
			continue;
		if (g_file_test(path, G_FILE_TEST_IS_DIR) && !is_object_or_archive(name))
			remove_damaged(path);
		else if (is_product(name) && !is_as_built(path))
			remove_tree(path);
	}
}

static void
prepare_for(Job *job, const Target *target, Build build)
{
	if (build == BUILD_32_BIT && !job->config_32)
		prepare_32_bit(job);
	if (is_fast(build) && !job->aimed)
		prepare_aim(job, target);
	if (build == BUILD_REAL || build == BUILD_MEASURE || is_fast(build))
		add_real_allocators(job);
}

static void
add_goal(Job *job, const Target *target, Build build)
{
	g_autofree char *path = binary_path(target, build), *folder = folder_of(target, build);
	bool exists = g_file_test(path, G_FILE_TEST_EXISTS);

	if (exists && is_as_built(path) && access(path, X_OK) == 0)
		return;
	if (exists)
		remove_tree(path);
	if (build == BUILD_AFL)
		tools_require("afl", NULL);
	prepare_for(job, target, build);
	g_ptr_array_add(job->goals, g_build_filename(folder, build_names[build], NULL));
}

/* NAME=the C files of those stages whose role has that name, or of all if `any_role`. */
static char *
sources_variable(const GPtrArray *stages, const char *name, bool any_role)
{
	GString *variable = g_string_new(name);

	g_string_append_c(variable, '=');
	FOR_EACH(Stage, stage, stages)
	{
		FOR_EACH(const char, path, stage->sources)
		{
			bool is_engine = g_str_has_prefix(path, "fuzzers/engines/");

			if (g_str_has_suffix(path, ".c") &&
				(any_role || g_str_equal(name, is_engine ? "ENGINES" : role_names[stage->role])))
				g_string_append_printf(variable, "%s/tree/%s ", stage_dir(stage)->relative, path);
		}
	}
	g_string_truncate(variable, strlen(g_strchomp(variable->str)));
	return g_string_free(variable, false);
}

static bool
run_make(const Job *job, char **output)
{
	static const char *const start[] = {"make", "--silent", "--output-sync", "GCC=gcc",
										"--directory"};
	const Staging *staging = job->staging;
	g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);
	bool extended = staging->has_stubs || job->archived->len > 0;
	g_autofree char *archived = sources_variable(job->archived, "ARCHIVED", true),
					*archive_key = g_compute_checksum_for_string(G_CHECKSUM_SHA1, archived, -1);

	FOR_EACH(Stage, stage, job->stages)
	{
		stage_repair(stage);
		remove_damaged(stage_dir(stage)->path);
	}
	if (job->config_32)
		stage_repair(job->config_32);
	remove_damaged(staging->binaries->path);
	for (size_t i = 0; i < G_N_ELEMENTS(start); i++)
		g_ptr_array_add(argv, g_strdup(start[i]));
	g_ptr_array_add(argv, g_strdup(cache_dir()));
	ADD_WORD(argv, "--file=%s/tree/fuzzers/target/build.mk", stage_dir(staging->harness)->relative);
	ADD_WORD(argv, "--jobs=%u", usable_cores());
	ADD_WORD(argv, "CLANG=%s", clang_command());
	ADD_WORD(argv, "CLANG_MAJOR=%d", clang_major());
	ADD_WORD(argv, "OPT=%s", llvm_tool("opt"));
	ADD_WORD(argv, "MCDC=%s", clang_major() >= MCDC_CLANG ? "-fcoverage-mcdc" : "");
	ADD_WORD(argv, "LLD=%s", has_program("ld.lld") ? "yes" : "");
	ADD_WORD(argv, "EXTENDED=%s", extended ? "yes" : "");
	ADD_WORD(argv, "BLOCK_SIZE=%d", staging->blcksz_kb * 1024);
	ADD_WORD(argv, "MAX_OFFSET=%d", staging->highest_offset);
	ADD_WORD(argv, "OUT=%s", staging->binaries->relative);
	ADD_WORD(argv, "AIMED=%s", job->aimed ? job->aimed : "unused");

	/* Not the seeded generator: forked workers would all draw the same name. */
	g_autoptr(GRand) random = g_rand_new();

	ADD_WORD(argv, "UNIQUE=tmp%08x", g_rand_int(random));
	if (job->config_32)
		ADD_WORD(argv, "CONFIG_32=%s/tree/config", stage_dir(job->config_32)->relative);
	ADD_WORD(argv, "%s", archived);
	ADD_WORD(argv, "ARCHIVE_KEY=%s", archive_key);
	g_ptr_array_add(argv, sources_variable(job->stages, "ENGINES", false));
	for (size_t i = 0; i < G_N_ELEMENTS(role_names); i++)
		g_ptr_array_add(argv, sources_variable(job->stages, role_names[i], false));
	for (guint i = 0; i < job->goals->len; i++)
		g_ptr_array_add(argv, g_strdup(job->goals->pdata[i]));
	g_ptr_array_add(argv, NULL);
	return run_command((const char *const *) argv->pdata, output);
}

/* Returns whether there was any new one.  With `symbols`, only those that seem to define one. */
static bool
add_helpers(Job *job, const GPtrArray *symbols)
{
	guint before = job->archived->len;

	/* In the order of the plan, which decides between two definitions. */
	g_ptr_array_set_size(job->archived, 0);
	FOR_EACH(Stage, stage, job->staging->optional)
	{
		bool is_there = g_ptr_array_find(job->stages, stage, NULL);

		if (stage_is_for_real(stage) || stage_error(stage) ||
			!(is_there || !symbols || stage_may_define(stage, symbols)))
			continue;
		g_ptr_array_add(job->archived, stage);
		if (!is_there)
			g_ptr_array_add(job->stages, stage);
	}
	return job->archived->len > before;
}

/* Returns NULL, or what went wrong. */
static char *
job_run(Job *job)
{
	if (job->goals->len == 0)
		return NULL;
	if (!has_program(clang_command()) || !has_program("make") || !has_program("objcopy"))
		install_packages("fuzz");
	for (bool first = true;; first = false)
	{
		g_autofree char *output = NULL;
		g_autoptr(GPtrArray) symbols = NULL;

		if (run_make(job, &output))
			return NULL;
		/* clang may be there without its runtime libraries. */
		if (first && strstr(output, "libclang_rt."))
		{
			install_packages("fuzz");
			continue;
		}
		symbols = missing_symbols(output);
		if (symbols->len == 0)
			return explain_failed_build(job->staging, output);
		/* Compiling all helpers takes longer than the rest, but a macro can hide a definition. */
		if (!add_helpers(job, symbols) && !add_helpers(job, NULL))
			return explain_missing_symbols(job->staging, output);
	}
}

void
target_build(const Target *target, const Build *builds, size_t count)
{
	Job *job = job_new(target);
	g_autofree char *messages = NULL;

	for (size_t i = 0; i < count; i++)
		add_goal(job, target, builds[i]);
	if (job->goals->len > 0 && !target->staging->base)
		say("building %s", target->description);
	if ((messages = job_run(job)))
		die("cannot build %s:\n%s", target->description, messages);
	job_free(job);
}

char *
target_binary(const Target *target, Build build)
{
	target_build(target, &build, 1);
	return binary_path(target, build);
}

char *
target_try_binary(const Target *target, Build build, char **messages)
{
	Job *job = job_new(target);
	g_autofree char *failure = NULL;

	add_goal(job, target, build);
	failure = job_run(job);
	job_free(job);
	if (messages)
		*messages = g_strdup(failure);
	return failure ? NULL : binary_path(target, build);
}

char *
target_link_export(const Target *target, const char *c_file, Build build)
{
	Tree *tree = target->staging->tree;
	GPtrArray *sources = g_ptr_array_new_with_free_func(g_free);
	Job *job = job_new(target);
	g_autofree char *messages = NULL;
	char *path = tree_adopt(tree, c_file);
	int stem = (int) (strlen(path) - strlen(".c"));
	Stage *stage;
	char *binary;

	g_ptr_array_add(sources, path);
	stage = stage_new(target->staging, tree, ROLE_EXPORT, sources);
	stage->is_private = true;

	/* The target owns the stage from here on, so the binary lasts as long as it does. */
	g_ptr_array_add(target->staging->exports, stage);
	g_ptr_array_add(job->stages, stage);
	g_ptr_array_add(job->goals, g_strdup_printf("%s/tree/%.*s.%s", stage_dir(stage)->relative, stem,
												path, build_names[build]));
	prepare_for(job, target, build);
	if ((messages = job_run(job)))
		die("cannot build %s with %s:\n%s", c_file, target->description, messages);
	binary = g_build_filename(cache_dir(), job->goals->pdata[0], NULL);
	job_free(job);
	return binary;
}
