#!/bin/sh
# The short run for a pull request: one verdict on stock PostgreSQL and one on the cache patch.
# usage: ci/pull-request.sh OUT [OPTION...]
set -eu

root=$(dirname "$0")/..
out=${1:?usage: ci/pull-request.sh OUT [OPTION...]}
shift
make -s -j"$(nproc)" -C "$root" build/tbmfuzz >&2 || exit 2

worst=0
for patches in none cache; do
	status=0
	"$root/build/tbmfuzz" check --with $patches --out "$out/$patches" "$@" || status=$?
	[ $status -le $worst ] || worst=$status
done
exit $worst
