#!/usr/bin/env bash
# Checks all our C and shell, and prints TAP.  With --fix it only formats the C.
# usage: ci/lint.sh [--fix | CHECK...]    the checks are format, layout, shellcheck, gcc and tidy
# shellcheck disable=SC2317 # xargs calls the exported functions
set -euo pipefail
cd "$(dirname "$0")/.."
unset MAKEFLAGS MAKELEVEL

ci/setup.sh lint

# Not `git ls-files`, so that a new file and an unpacked tarball are checked too.
ours() {
	find . \( -name .git -o -path ./build \) -prune -o -type f \( "$@" \) -printf '%P\n' | sort
}

flags_for() {
	local release=18

	[[ $1 != */adapter_14.c ]] || release=15
	echo "-D_GNU_SOURCE -DUSE_ASSERT_CHECKING=1 -I. -Ifuzzers -isystem build/test/pg$release $libraries"
}

# Some of gcc's warnings come only from its optimiser.  clang-tidy gives clang's.
# shellcheck disable=SC2046 # the flags are a list of words
check_file() {
	local warnings=(-Wall -Wextra -Werror -Wmissing-prototypes -Wstrict-prototypes -Wshadow)

	case $1 in
	gcc) gcc -O2 "${warnings[@]}" $(flags_for "$2") -S -o /dev/null "$2" ;;
	tidy) clang-tidy --quiet "$2" -- -fno-caret-diagnostics "${warnings[@]}" $(flags_for "$2") ;;
	esac
}

check() {
	case $1 in
	format) ours -name '*.[ch]' | xargs "$formatter" --dry-run --Werror --ferror-limit=1 ;;
	layout) ci/layout.sh ;;
	shellcheck) ours -name '*.sh' -o -name '*.bash' -o -name '*.bats' -o -path ./.ci/run | xargs shellcheck ;;
	gcc | tidy)
		# The files in linked/ are mostly PostgreSQL's code, which they include.
		local left_out=(! -path './fuzzers/shim/linked/*')

		# Building the command, as this does, has already put its files through gcc.
		make -s -j2 build/tbmfuzz build/test/pg{18,15}/postgres.h || return
		[[ $1 != gcc ]] || left_out+=(! -path './fuzzers/cli/*')
		# shellcheck disable=SC2016 # for the inner shell
		ours -name '*.c' "${left_out[@]}" | xargs -n1 -P"$(nproc)" bash -c 'check_file "$1" "$2"' - "$1"
		;;
	*)
		echo "there is no check \"$1\""
		return 1
		;;
	esac
}

# Each version of clang-format lays out some code differently, and no setting makes them agree.
formatter=$(command -v clang-format-14 || command -v clang-format)
[[ $("$formatter" --version) == *" version 14."* ]] || formatter=

if [[ ${1-} == --fix ]]; then
	ours -name '*.[ch]' | xargs "${formatter:?this needs clang-format 14}" -i
	exit
fi

libraries=$(pkg-config --cflags glib-2.0 gmime-3.0 libarchive jansson libpq cmocka | sed 's/-I/-isystem /g')
export libraries
export -f flags_for check_file
(($# > 0)) || set -- format layout shellcheck gcc tidy

echo "1..$#"
number=0 status=0
for name; do
	if [[ $name == format && -z $formatter ]]; then
		echo "ok $((++number)) $name # SKIP it needs clang-format 14"
	elif output=$(check "$name" 2>&1); then
		echo "ok $((++number)) $name"
	else
		printf 'not ok %d %s\n%s\n' $((++number)) "$name" "$output"
		status=1
	fi
done
exit $status
