#!/usr/bin/env bats
# tbmfuzz fuzz: its verdicts, its output folder, both engines and the planted bugs.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# The time is only a backstop: a run ends at its first finding.
finds_from_nothing() {
	run "$TBMFUZZ" fuzz --with "$1" --no-corpus --seed 1 --time 120 --out out "${@:2}"
	expect 1 "FAIL: " "bugs/$1"
	found_as_expected "$1" out

	dir=$(jq -r '.findings[0].dir' out/summary.json)
	kind=$(jq -r '.findings[0].kind' out/summary.json)
	[[ $dir == "$PWD/out/findings/$kind-"* ]]
	[[ $(head -n 1 "$dir/report.txt") == "$kind: "* ]]
	[ "$(grep -cv '^tbm ' "$dir/min.tbm")" -le 10 ]
	run "$TBMFUZZ" run --with "$1" "$dir/input"
	expect 1 "FAILED $dir/input: $kind"
	run replay_report "$dir/report.txt"
	expect 1 "FAILED report.txt: $kind"
	run "$TBMFUZZ" run "$dir"
	expect 0 "2 inputs"
}

@test "a lost TID is found from an empty corpus" {
	finds_from_nothing lost-tid
	summary_has out '.engine == "libfuzzer" and .execs > 0 and .first_finding_seconds > 0'
}

@test "a lost recheck is found from an empty corpus" {
	finds_from_nothing lost-recheck
}

# bats test_tags=slow
@test "a callback that is never registered is found from an empty corpus" {
	finds_from_nothing cache-no-callback
}

@test "an entry that tbm_free does not give back is found from an empty corpus" {
	finds_from_nothing cache-not-given-back
}

@test "a reused array that is not cleared is found from an empty corpus" {
	finds_from_nothing cache-not-cleared
}

# bats test_tags=slow
@test "a cache over work_mem is found from an empty corpus" {
	finds_from_nothing cache-over-work-mem
}

@test "AFL++ finds a bug from an empty corpus" {
	finds_from_nothing lost-recheck --engine afl
	summary_has out '.engine == "afl"'
}

# bats test_tags=slow
@test "AFL++ is stable with two jobs, and libFuzzer goes on from its corpus" {
	run "$TBMFUZZ" fuzz --engine afl --jobs 2 --no-corpus --seed 1 --time 5 --out afl
	expect 0 "PASS: "
	summary_has afl '.jobs == 2 and .execs > 0 and .stability_percent >= 99 and .findings == []'

	inputs=(afl/corpus/*)
	sha1sum "${inputs[@]}" >before
	run "$TBMFUZZ" fuzz --corpus afl/corpus --jobs 2 --seed 1 --time 2 --out libfuzzer
	expect 0 "from ${#inputs[@]} inputs"
	sha1sum afl/corpus/* | cmp - before
}

@test "make fuzz passes on the cache patch, and changes nothing outside build/" {
	mkdir -p checkout/build
	cp -a "$ROOT"/{Makefile,ci,corpus,fuzzers,oracle,tests} checkout
	cp -a "$ROOT"/build/{obj,tbmfuzz} checkout/build
	listing() { find checkout -path checkout/build -prune -o -printf '%p %s %T@\n' | sort; }
	listing >before
	run make -C checkout fuzz ARGS='--time 3 --seed 1'
	expect 0 "PASS: nothing found in PostgreSQL 18" "+ cache"
	listing | diff - before
	summary_has checkout/build/fuzz '(.target | test("^PostgreSQL 18.* cache$")) and .engine == "libfuzzer"
		and .seconds > 0 and .execs > 0 and .findings == [] and .peak_rss_mb < 1024
		and has("first_finding_seconds") and .first_finding_seconds == null'
}

# bats test_tags=slow
@test "somebody else's correct cache is quiet" {
	run "$TBMFUZZ" run --with one-entry-cache
	expect 0 "PASS: "
	run "$TBMFUZZ" fuzz --with one-entry-cache --no-corpus --seed 1 --time 3 --out out
	expect 0 "PASS: "
}

@test "a bug that the corpus shows is a finding too" {
	run "$TBMFUZZ" fuzz --with lost-recheck --corpus "$SCENARIOS" --seed 1 --out out
	expect 1 "FAILED $SCENARIOS/"
	found_as_expected lost-recheck out
}

@test "--skip reaches the engine" {
	run "$TBMFUZZ" fuzz --with cache-over-work-mem --no-corpus --seed 1 --time 2 --out out \
		--skip cache-bound,cache-entry-leak
	expect 0 "PASS: "
}

@test "a compile error is status 2, and leaves no summary of an earlier run" {
	mkdir out
	echo '{"findings": []}' >out/summary.json
	echo '#error it does not compile' >broken.c
	run "$TBMFUZZ" fuzz --stub broken.c --out out
	expect 2 "it does not compile"
	[ ! -e out/summary.json ]
}

@test "an engine that does not start is status 2, not a pass" {
	mkdir bin
	printf '#!/bin/sh\necho "no engine today" >&2\n' >bin/afl-fuzz
	chmod +x bin/afl-fuzz
	PATH=$PWD/bin:$PATH run "$TBMFUZZ" fuzz --engine afl --no-corpus --time 5 --out out
	expect 2 "no engine today"
}

@test "mistakes on the command line are status 2, and are named" {
	touch file
	for words in frobnicate 'fuzz --engine honggfuzz' 'fuzz --time soon' 'fuzz --time -1' 'fuzz --jobs 0' \
		'fuzz --corpus missing' 'fuzz --out file/out' 'fuzz --skip no-such-check' 'fuzz --mode no-such-mode' \
		'run --san hwasan' 'run --frobnicate'; do
		read -ra arguments <<<"$words"
		run timeout 20 "$TBMFUZZ" "${arguments[@]}"
		echo "$words: $output"
		expect 2
		[[ $output == *"${arguments[-1]}"* || $output == *"${arguments[1]-none}"* ]]
	done
}

# Without the climb towards the work bound, this takes about 10,000 programs.
@test "quadratic work is found by making a suspect program larger" {
	finds_from_nothing work-sort-per-page
	summary_has out '.execs < 2000'
}

# Without the magnifying of each branch, this takes tens of thousands of programs.
@test "an index that wraps at 2^16 pages of one sort is found by magnifying its branch" {
	local bug=hard-inline-offset-entries-slot-number-wraps

	run "$TBMFUZZ" fuzz --with $bug --no-corpus --seed 1 --time 120 --out out
	expect 1 "FAIL: "
	found_as_expected $bug out
	summary_has out '.execs < 15000'
}

# Makes slip.patch, in which tbm_union() does nothing if both conditions hold.
skip_union_if() {
	sed -e "s/^+\t*if .*/+if ($1)/" -e "s/^+\t*a->pagetable.*/+if ($2)/" \
		-e 's/^+\t*pagetable_grow.*/+return;/' "$ROOT/fuzzers/patches/costs/union-doubles-table.patch" >slip.patch
}

@test "a slip where a narrow integer has just wrapped is found, though no branch leads there" {
	skip_union_if 'b->npages > 9' 'pg_popcount32((uint16) (b->npages * 3 + 43000)) == 0'
	run "$TBMFUZZ" fuzz --patch slip.patch --no-corpus --seed 1 --time 120 --out out
	expect 1 "FAIL: " lost-tid
	summary_has out '.execs < 10000'
}

# bats test_tags=slow
@test "a slip where a count is a power of two is found, though only a header's code tests for that" {
	skip_union_if 'b->npages > 600' 'pg_nextpower2_32(b->npages + 77) == pg_prevpower2_32(b->npages + 77)'
	run "$TBMFUZZ" fuzz --patch slip.patch --no-corpus --seed 1 --time 120 --out out
	expect 1 "FAIL: " lost-tid
	summary_has out '.execs < 10000'
}

# The optimiser moves the counter of so short a loop about, and its work must still be counted.
# bats test_tags=slow
@test "quadratic work in a loop of one block guides the search" {
	finds_from_nothing hard-buffered-adds-add-page-scans-buffer
	summary_has out '.execs < 5000'
}

# bats test_tags=slow
@test "an index past a fixed array is found by the fast build, which steers towards it" {
	finds_from_nothing hard-fenced-sort-fence-overrun
	summary_has out '.execs < 5000'
	run "$TBMFUZZ" run --san fast --with hard-fenced-sort-fence-overrun "$dir/input"
	expect 1 undefined-behavior
}

# bats test_tags=slow
@test "a slip where two variables are equal is found" {
	skip_union_if 'a->npages > 9' 'b->npages == a->npages * 13 + 5'
	run "$TBMFUZZ" fuzz --patch slip.patch --no-corpus --seed 1 --time 120 --out out
	expect 1 "FAIL: " lost-tid
	summary_has out '.execs < 10000'
}

# bats test_tags=slow
@test "state that is kept for each context is tried with the contexts ending in any order" {
	finds_from_nothing hard-recycle-pagetables-moved-pool-slot
	summary_has out '.execs < 2000'
}

# bats test_tags=slow
@test "a history of one page is tried on top of a large bitmap" {
	finds_from_nothing hard-prefetch-delay-queue-scratch-recheck-overwritten
	summary_has out '.execs < 10000'
}

@test "a bug at a number that only the patch knows is found" {
	run "$TBMFUZZ" fuzz --with threshold-batch --no-corpus --seed 2 --time 120 --out "$BATS_TEST_TMPDIR/out"
	expect 1 "pages=1500"
}

# bats test_tags=slow
@test "a size that only a comparison of the patch gives away is found" {
	run "$TBMFUZZ" fuzz --with threshold-computed --no-corpus --seed 1 --time 120 --out out
	expect 1 "FAIL: " "tbm_begin_private_iterate"
	found_as_expected threshold-computed out
}

@test "an input that the engine deletes while it is being collected does not end the run" {
	"$TBMFUZZ" fuzz --no-corpus --time 2 --out "$BATS_TEST_TMPDIR/out" 3>&- &
	scratch=${TBMFUZZ_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tbmfuzz}/tmp/run-$!-
	until [ -n "$(find "$scratch"*/fuzzer-*-corpus -type f 2>/dev/null | sed -n 2p)" ]; do
		kill -0 $!
		sleep 0.05
	done
	corpus=("$scratch"*/fuzzer-*-corpus)
	ln -s deleted "${corpus[0]}/listed"
	wait $!
}

# bats test_tags=slow
@test "the search finds a bug that needs an address to be used again, and names the build" {
	run "$TBMFUZZ" fuzz --with address-used-again --no-corpus --seed 1 --time 120 --out out
	expect 1 "--san real"
	found_as_expected address-used-again out
}
