#!/bin/bash -eu
exec "$SRC/tbmfuzz/ci/oss-fuzz.sh"
