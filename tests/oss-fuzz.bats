#!/usr/bin/env bats
# .clusterfuzzlite/build.sh under the environment that OSS-Fuzz gives it, without Docker.

load helpers

@test "the fuzzers run from OUT alone, and their crash files replay" {
	cd "$BATS_TEST_TMPDIR"
	mkdir -p src/tbmfuzz work out seeds
	cp -R "$ROOT"/{.clusterfuzzlite,ci,corpus,fuzzers,oracle} src/tbmfuzz
	# The second fuzzer gets a planted bug in place of the cache.
	cp "$ROOT/fuzzers/patches/bugs/lost-recheck.patch" src/tbmfuzz/fuzzers/patches/cache.patch
	"$TBMFUZZ" binary --pg 18
	ln -s "$(echo "${TBMFUZZ_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tbmfuzz}"/source/*18)" src/postgres

	flags="-O1 -fno-omit-frame-pointer -gline-tables-only -fsanitize=address -fsanitize=fuzzer-no-link"
	CC=clang CXX=clang++ CFLAGS=$flags CXXFLAGS=$flags LIB_FUZZING_ENGINE=-fsanitize=fuzzer \
		SRC=$PWD/src WORK=$PWD/work OUT=$PWD/out src/tbmfuzz/.clusterfuzzlite/build.sh
	rm -rf src work

	grep -q '^max_len' out/tidbitmap_stock.options
	unzip -q out/tidbitmap_stock_seed_corpus.zip -d seeds
	[ "$(find seeds -type f | wc -l)" -eq "$(find "$ROOT/corpus" -type f ! -name '*.md' ! -name '*.sql' | wc -l)" ]
	run out/tidbitmap_stock -seed=1 -runs=600 seeds
	expect 0 "Done 600 runs"
	run out/tidbitmap_cache -seed=1 -runs=100000
	expect 77 "kind lost-recheck"
	run "$TBMFUZZ" run --with lost-recheck crash-*
	expect 1 "lost-recheck under asan"
}
