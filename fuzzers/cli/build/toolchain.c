/* A tool that fails after a minute of work wastes that minute, so each is tried first. */
#include "cli/build/toolchain.h"

#include <stdlib.h>

#include "cli/build/cache.h"
#include "cli/util/files.h"
#include "cli/util/process.h"

#define OLDEST_CLANG 14
#define TRIAL "fuzzers/target/try-tool.sh"
#define NO_DEBUGINFOD "DEBUGINFOD_URLS="

#define SANITIZER_CURE                                                                             \
	"It needs clang's runtime libraries.  Before clang 18 it may also need: sudo sysctl "          \
	"vm.mmap_rnd_bits=28."

static const struct Tool
{
	const char *name, *group, *cure;
} tools[] = {
	{"msan", "fuzz",
	 SANITIZER_CURE "  It also needs LLVM's opt, of the same version as clang.  On arm64, MSan "
					"cannot run a program that is linked with -no-pie, as ours are; there is no "
					"cure for that but an x86-64 machine."},
	{"tsan", "fuzz", SANITIZER_CURE},
	{"coverage", "fuzz", "It needs llvm-cov and llvm-profdata of the same version as clang."},
	{"valgrind", "valgrind",
	 "It needs its headers, and the C library's debugging symbols.  Install those, or set "
	 "DEBUGINFOD_URLS to your "
	 "system's server, as a login shell on Arch does."},
	{"afl", "afl", "It needs afl-fuzz and afl-clang-fast, from AFL++."},
};

static bool valgrind_needs_debuginfod;

const char *
clang_command(void)
{
	const char *chosen = g_getenv("TBMFUZZ_CLANG");

	return chosen && *chosen ? chosen : "clang";
}

int
clang_major(void)
{
	static int major;
	g_autofree char *path = major ? NULL : g_find_program_in_path(clang_command()), *version = NULL;

	if (major)
		return major;
	if (!path)
		install_packages("fuzz");
	if (!run_command((const char *[]){clang_command(), "-dumpversion", NULL}, &version))
		die("%s cannot tell its version:\n%s", clang_command(), version);
	major = (int) strtol(version, NULL, 10);
	if (major < OLDEST_CLANG)
		die("%s has version %s, and tbmfuzz needs clang %d or later; TBMFUZZ_CLANG names another",
			clang_command(), g_strstrip(version), OLDEST_CLANG);
	return major;
}

const char *
llvm_tool(const char *name)
{
	g_autofree char *numbered = g_strdup_printf("%s-%d", name, clang_major()),
					*path = g_find_program_in_path(numbered),
					*clang = g_find_program_in_path(clang_command()), *real = realpath(clang, NULL),
					*dir = g_path_get_dirname(real), *beside = g_build_filename(dir, name, NULL);

	if (path)
		return g_intern_string(path);
	return g_file_test(beside, G_FILE_TEST_IS_EXECUTABLE) ? g_intern_string(beside) : name;
}

static const struct Tool *
tool_named(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(tools); i++)
		if (g_str_equal(tools[i].name, name))
			return &tools[i];
	return NULL;
}

void
tools_check_names(const char *without)
{
	g_auto(GStrv) names = g_strsplit(without ? without : "", ",", -1);

	for (char **name = names; *name; name++)
		if (!tool_named(*name))
			die("--without does not know \"%s\"; it takes msan, tsan, valgrind, afl and coverage",
				*name);
}

bool
tool_is_wanted(const char *without, const char *name)
{
	g_auto(GStrv) names = g_strsplit(without ? without : "", ",", -1);

	return !g_strv_contains((const char *const *) names, name);
}

const char *
debuginfod_setting(const char *program)
{
	const char *urls = g_getenv("DEBUGINFOD_URLS");
	bool keeps = urls && valgrind_needs_debuginfod && g_str_equal(program, "valgrind");
	g_autofree char *setting = g_strconcat(NO_DEBUGINFOD, keeps ? urls : "", NULL);

	return g_intern_string(setting);
}

/* The tiny programs stay in the cache, but run each time, as the system's settings may change. */
static bool
works(const struct Tool *tool, char **output)
{
	g_autofree char *script = g_build_filename(home_dir(), TRIAL, NULL), *name = NULL,
					*text = read_shipped(TRIAL);
	GChecksum *key = key_new();
	CacheEntry *entry;
	bool result;

	key_add(key, text);
	key_add_program(key, clang_command());
	name = key_finish(key);
	entry = cache_claim("tools", name, NULL, NULL);
	g_free(*output);
	result = run_command((const char *[]){"env", debuginfod_setting(tool->name), "sh", script,
										  tool->name, entry->path, scratch_dir(), clang_command(),
										  llvm_tool("llvm-profdata"), llvm_tool("llvm-cov"),
										  llvm_tool("opt"), NULL},
						 output);
	cache_release(entry);
	return result;
}

static void
require(const struct Tool *tool, bool offers_flag)
{
	static bool passed[G_N_ELEMENTS(tools)];
	g_autofree char *output = NULL;

	if (passed[tool - tools])
		return;
	passed[tool - tools] = true;
	if (works(tool, &output))
		return;
	/* A download can take long, so only a Valgrind that has failed gets the user's server. */
	valgrind_needs_debuginfod |=
		g_str_equal(tool->name, "valgrind") && strstr(output, "redirection");
	if (try_install_packages(tool->group) && works(tool, &output))
		return;
	die("%s cannot run here:\n%.1500s\n%s%s%s%s", tool->name, g_strchomp(output), tool->cure,
		offers_flag ? "\nTo go without it, add --without " : "", offers_flag ? tool->name : "",
		offers_flag ? "; the verdict then says so." : "");
}

void
tools_require(const char *names, const char *without)
{
	g_auto(GStrv) list = g_strsplit(names, ",", -1);

	for (char **name = list; *name; name++)
		if (tool_named(*name) && tool_is_wanted(without, *name))
			require(tool_named(*name), without != NULL);
}
