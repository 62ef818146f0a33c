#!/bin/sh
# Installs the Debian packages that are missing for each GROUP (default: fuzz).
# usage: ci/setup.sh [fuzz|afl|valgrind|server|m32|test|lint]...
set -eu

if [ "$(uname -s)" != Linux ]; then
	echo "setup: tbmfuzz runs on Linux only.  On $(uname -s), use a container:" >&2
	echo "  docker build -t tbmfuzz -f ci/Dockerfile . && docker run --rm -v ~/postgres:/src tbmfuzz check --src /src" >&2
	exit 2
fi

clang=${TBMFUZZ_CLANG:-clang}
missing=

want() {
	case "$missing " in
	*" $1 "*) ;;
	*) missing="$missing $1" ;;
	esac
}

# Takes COMMAND:PACKAGE, or one name for both.  Looking for the tools themselves, not asking dpkg,
# accepts those that were installed in another way.
commands() {
	for pair; do
		command -v "${pair%:*}" >/dev/null || want "${pair#*:}"
	done
}

library() {
	pkg-config --exists "$1" 2>/dev/null || want "$2"
}

has_sanitizer_runtime() {
	resources=$("$clang" -print-resource-dir 2>/dev/null) || return 1
	for file in "$resources"/lib/*/libclang_rt.fuzzer*.a; do
		[ ! -e "$file" ] || return 0
	done
	return 1
}

# As tbmfuzz looks for it: by clang's version, or beside clang.
has_llvm_tool() {
	path=$(command -v "$clang") || return 1
	command -v "$1-$major" >/dev/null || [ -x "$(dirname "$(readlink -f "$path")")/$1" ]
}

# Debian's packages for the clang that is there, or for the one that is named.
clang_packages() {
	major=$("$clang" -dumpversion 2>/dev/null | cut -d . -f 1)
	if [ -z "$major" ]; then
		case $clang in
		clang) ;;
		clang-[0-9] | clang-[0-9][0-9]) major=${clang#clang-} ;;
		*)
			echo "setup: TBMFUZZ_CLANG names $clang, which does not run" >&2
			exit 2
			;;
		esac
		want "$clang"
	fi
	for tool in llvm-symbolizer llvm-cov llvm-profdata opt; do
		has_llvm_tool $tool || want "llvm${major:+-$major}"
	done
	has_sanitizer_runtime || want "libclang-rt${major:+-$major}-dev"
}

# Prints the missing packages by the names in column 2 (Fedora) or 3 (Arch).
translated() {
	for package in $missing; do
		while read -r pattern fedora arch; do
			# shellcheck disable=SC2254 # it is a pattern
			case $package in $pattern) break ;; esac
		done <<-END
			clang-format clang-tools-extra clang
			clang-tidy clang-tools-extra clang
			clang* clang clang
			llvm* llvm llvm
			libclang-rt* compiler-rt compiler-rt
			libc6-dev glibc-devel glibc
			libc6-dev-i386 glibc-devel.i686 lib32-glibc
			lib32gcc* libgcc.i686 lib32-gcc-libs
			libglib2.0-dev glib2-devel glib2
			libgmime-3.0-dev gmime30-devel gmime3
			libarchive-dev libarchive-devel libarchive
			libjansson-dev jansson-devel jansson
			libpq-dev libpq-devel postgresql-libs
			libcmocka-dev libcmocka-devel cmocka
			libxml2-utils libxml2 libxml2
			pkg-config pkgconf-pkg-config pkgconf
			afl++ american-fuzzy-lop-clang afl++
			valgrind valgrind-devel valgrind
			procps procps-ng procps-ng
			xz-utils xz xz
			shellcheck ShellCheck shellcheck
			* $package $package
		END
		if [ "$1" = 2 ]; then echo "$fedora"; else echo "$arch"; fi
	done | sort -u | xargs
}

group() {
	case $1 in
	fuzz)
		commands gcc ld.lld:lld make bison flex perl patch diff:diffutils gzip bzip2 curl pkg-config \
			objcopy:binutils awk:gawk
		clang_packages
		[ -e /usr/include/stdio.h ] || want libc6-dev
		# Debian's minimal perl lacks the modules that PostgreSQL's generators use.
		perl -MFindBin -e1 2>/dev/null || want perl
		library glib-2.0 libglib2.0-dev
		library gmime-3.0 libgmime-3.0-dev
		library libarchive libarchive-dev
		library jansson libjansson-dev
		library libpq libpq-dev
		;;
	afl) commands afl-fuzz:afl++ afl-clang-fast:afl++ ;;
	valgrind) commands valgrind ;;
	server) commands rsync setpriv:util-linux ;;
	m32)
		# Only x86-64 has a 32-bit mode that the compilers reach with -m32.
		if [ "$(uname -m)" = x86_64 ]; then
			# Not gcc-multilib, which conflicts with every cross compiler.
			commands gcc
			echo '#include <stdio.h>' | gcc -m32 -E - >/dev/null 2>&1 || want libc6-dev-i386
			case $(gcc -m32 -print-libgcc-file-name 2>/dev/null) in
			*/32/*) ;;
			'') ;; # no gcc yet; the second look asks again
			*) want "lib32gcc-$(gcc -dumpversion | cut -d . -f 1)-dev" ;;
			esac
		fi
		;;
	test)
		for part in fuzz afl valgrind m32; do group $part; done
		commands bats jq pgrep:procps git zip unzip xz:xz-utils xmllint:libxml2-utils
		library cmocka libcmocka-dev
		;;
	lint)
		group fuzz
		commands clang-format clang-tidy shellcheck git
		library cmocka libcmocka-dev
		;;
	*)
		echo "setup: no group '$1'; the groups are fuzz, afl, valgrind, server, m32, test and lint" >&2
		exit 2
		;;
	esac
}

[ $# -gt 0 ] || set -- fuzz
for name; do group "$name"; done
[ -n "$missing" ] || exit 0

# The second look, after an installation.  Some needs show only once a compiler is there.
if [ "$missing" = "${TBMFUZZ_JUST_INSTALLED:-}" ]; then
	echo "setup: these packages are installed, but what we need of them is still missing:$missing" >&2
	exit 2
fi

if ! command -v apt-get >/dev/null; then
	if command -v dnf >/dev/null; then
		echo "setup: some packages are missing. Run: sudo dnf install $(translated 2)" >&2
	elif command -v pacman >/dev/null; then
		echo "setup: some packages are missing. Run: sudo pacman -S --needed $(translated 3)" >&2
	else
		echo "setup: install your system's equivalents of these Debian packages:$missing" >&2
	fi
	exit 2
fi

install="apt-get install -y --no-remove --no-install-recommends$missing"
if [ "$(id -u)" = 0 ]; then
	as_root=
elif sudo -n true 2>/dev/null; then
	as_root="sudo -n"
else
	echo "setup: some packages are missing, and I may not install them. Run:" >&2
	echo "  sudo apt-get update && sudo $install" >&2
	exit 2
fi

echo "setup: installing$missing" >&2
# One unreachable repository fails the update, though the others may have all that we need.
log=$($as_root apt-get update -qq 2>&1) || echo "$log" >&2
# shellcheck disable=SC2086 # $install is a list of words
if ! log=$($as_root env DEBIAN_FRONTEND=noninteractive $install -o DPkg::Lock::Timeout=120 2>&1); then
	echo "$log" | tail -n 20 >&2
	echo "setup: this failed: $install" >&2
	exit 2
fi
TBMFUZZ_JUST_INSTALLED=$missing exec sh "$0" "$@"
