# Loaded by every bats file.
# shellcheck disable=SC2034 # the tests use these variables

ROOT=$(cd "$BATS_TEST_DIRNAME/.." && pwd)
TBMFUZZ=${TBMFUZZ:-$ROOT/build/tbmfuzz}
SCENARIOS=$ROOT/corpus/scenarios

# A test that runs make must not inherit the flags of `make test`.
unset MAKEFLAGS MAKELEVEL
