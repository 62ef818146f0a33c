#!/bin/sh
# Copies the PostgreSQL headers that a release's target was compiled with into one folder.
# usage: tests/headers.sh MAJOR DIR
set -eu

# The optional adapters need the prototypes of their patches.
with=none
[ "$1" != 18 ] || with=presize,partition,tidstore
binary=$(build/tbmfuzz binary --pg "$1" --with $with)
cache=${binary%/targets/*}
new=$2.$$
mkdir -p "$new"
cp "$cache/source/$1/src/include/fmgr.h" "$new"

# Each stage holds what its sources include, and the debug information names the stages.
grep -ao 'stages/[0-9a-f]*/tree' "$binary" | sort -u | while read -r stage; do
	for part in config src/include; do
		[ ! -d "$cache/$stage/$part" ] || cp -RLf "$cache/$stage/$part/." "$new"
	done
done
if [ ! -e "$new/postgres.h" ]; then
	rm -rf "$new"
	echo "$0: found no PostgreSQL headers through $binary" >&2
	exit 2
fi
rm -rf "$2"
mv "$new" "$2"
