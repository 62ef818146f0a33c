/* Compiles and links a target's binaries, unless the cache has them. */
#ifndef CLI_BUILD_COMPILE_H
#define CLI_BUILD_COMPILE_H

#include "cli/build/target.h"
#include "cli/util/system.h"

typedef enum Build
{
	BUILD_ASAN,      /* replay: ASan and UBSan at -O2 */
	BUILD_ASAN_O0,   /* the optimiser can delete a bad read */
	BUILD_NO_ASSERT, /* ASan and UBSan without assertions, as production is built */
	BUILD_MSAN,
	BUILD_TSAN,
	BUILD_PLAIN, /* gcc, no sanitizer: for gdb and Valgrind */
	BUILD_32_BIT,
	BUILD_REAL, /* PostgreSQL's own allocators, with assertions and UBSan */
	BUILD_FAST, /* the same with no UBSan or work bound */
	BUILD_COVERAGE,
	BUILD_MEASURE, /* those allocators, and gcc at -O2 with no assertions, sanitizer or counting */
	BUILD_COST,    /* clang at -O2 with no assertions or sanitizer, and every basic block counted */
	BUILD_LIBFUZZER,
	BUILD_LIBFUZZER_FAST,
	BUILD_AFL,
	BUILD_AFL_MUTATOR, /* the library that afl-fuzz loads */
	BUILD_COUNT
} Build;

/* Builds several binaries at once, on all cores.  Dies with the compiler's or linker's message. */
void target_build(const Target *target, const Build *builds, size_t count);

/* The path of a binary, built if need be. */
char *target_binary(const Target *target, Build build);

/* As target_binary(), but returns NULL and the messages if it does not compile or link. */
char *target_try_binary(const Target *target, Build build, char **messages);

/* Links the C file that `tbmfuzz export` wrote with the target and the shim. */
char *target_link_export(const Target *target, const char *c_file, Build build);

#endif
