#!/bin/sh
# Tries a tool on a tiny program, which is linked as ours are.  KEPT holds the programs.
# usage: try-tool.sh TOOL KEPT SCRATCH CLANG LLVM-PROFDATA LLVM-COV OPT
set -eu

tool=$1 program=$2/$1 scratch=$3 clang=$4

build() {
	[ ! -x "$program" ] || return 0
	! command -v ld.lld >/dev/null || set -- "$@" -fuse-ld=lld
	echo 'int main(void) { return 0; }' | "$@" -x c -no-pie - -o "$scratch/tool"
	mv "$scratch/tool" "$program"
}

case $tool in
msan)
	"$7" --version >/dev/null
	build "$clang" -fsanitize=memory
	"$program"
	;;
tsan) build "$clang" -fsanitize=thread; "$program" ;;
valgrind)
	echo '#include <valgrind/memcheck.h>' | gcc -E - >/dev/null
	build gcc
	valgrind --command-line-only=yes -q --vgdb=no "$program"
	;;
afl) command -v afl-fuzz >/dev/null && AFL_QUIET=1 afl-clang-fast --version ;;
coverage)
	build "$clang" -fprofile-instr-generate -fcoverage-mapping
	LLVM_PROFILE_FILE=$scratch/tool.profraw "$program"
	"$5" merge -o "$scratch/tool.profdata" "$scratch/tool.profraw"
	"$6" export -summary-only -instr-profile "$scratch/tool.profdata" "$program" >/dev/null
	;;
esac
