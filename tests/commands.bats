#!/usr/bin/env bats
# check, export, coverage, mutate, exhaust, catalogue, prune and bench.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# A correct patch, with one statement that no program can reach.
write_patch() {
	cat >my.patch <<-'EOF'
		--- a/src/backend/nodes/tidbitmap.c
		+++ b/src/backend/nodes/tidbitmap.c
		@@ -672,2 +672,6 @@
		 {
		+	if (tbm->npages > 1)
		+		return false;
		+	if (tbm->nchunks < 0)
		+		elog(ERROR, "negative count");
		 	return (tbm->nentries == 0);
	EOF
}

@test "check passes a correct patch, and names its line that never ran" {
	write_patch
	# Only the large inputs reach the return, and coverage takes those last.
	sed -i 's/npages > 1)/npages > 60000)/' my.patch
	run "$TBMFUZZ" check --patch my.patch --time 2 --jobs 1 --out out
	expect 0 "allocation sweep" "MSan" "3 of the patch's 4 lines of code ran" 'elog(ERROR, "negative count");' "PASS: "
	summary_has out '.status == 0 and (.patch.never_ran | length == 1)'
	# However little time there is, the corpus runs whole.  Only the slowest builds are spared giants.
	summary_has out '[.steps[] | select(.work | test("^(\\d+) of (?!\\1)\\d+ inputs")).name] == ["allocation sweep", "MSan", "without assertions", "at -O0"]'
}

# bats test_tags=slow
@test "a giant input that takes a branch of its own runs under MSan" {
	write_patch
	sed -i 's/npages > 1)/npages > 60000)/; s/return false;/return *(char *) palloc(1) == 7 ? tbm->nchunks < 0 : false;/' my.patch
	run "$TBMFUZZ" check --patch my.patch --skip leak --time 0.5 --out out
	expect 1 "--san msan"
	summary_has out '[.findings[].kind] == ["uninitialized"]'
}

# bats test_tags=slow
@test "check --keep-going goes past a crash, to a bug that only a build without assertions has" {
	run "$TBMFUZZ" check --with side-effect-in-assert,real-empty-shared --keep-going --time 1 --out out
	expect 1 "--san no-assert" "at -O0" "FAIL: "
	summary_has out '[.findings[].kind] | unique | length >= 2'
}

@test "the sweep finds a bug behind one failed allocation" {
	printf 'create b0\nbatch b0 pages=1871\nfree b0\ncreate b0\nbatch b0 pages=2083\n' >twice.tbm
	run "$TBMFUZZ" run --with cache-oom-page-list twice.tbm
	expect 0
	run "$TBMFUZZ" run --with cache-oom-page-list --sweep --out out twice.tbm
	expect 1 "when allocation"
	found_as_expected cache-oom-page-list out
}

# bats test_tags=slow
@test "the sweep tries the query again, and finds what a failure left in static data" {
	printf 'create b0\nbatch b0 pages=700\ncreate b1\nunion b1 b0\n' >once.tbm
	run "$TBMFUZZ" run --with variants/two-pass-union --sweep once.tbm
	expect 0
	run "$TBMFUZZ" run --with hard-two-pass-union-stale-marks --sweep once.tbm
	expect 1 "when allocation"
}

@test "an exported function has none of our headers, fails on its bug and passes on stock" {
	for bug in lost-tid lost-recheck order-signed-compare leak-chunk-list cache-over-work-mem missing-error; do
		run "$TBMFUZZ" export --with $bug -o $bug.c "$(regression_of $bug)"
		expect 0 "fails on PostgreSQL"
		run grep -E '#include "(driver|shim|oracle|program|target)/' $bug.c
		expect 1
		run "$TBMFUZZ" run --with $bug $bug.c
		expect 1 "ERROR: expected "
		run "$TBMFUZZ" run --with none $bug.c
		expect 0
	done
}

@test "export refuses an input that passes" {
	run "$TBMFUZZ" export --with none "$(regression_of lost-tid)"
	expect 2 "there is no fact to check"
}

@test "the corpus reaches every line and branch, bar those with a reason on file" {
	run "$TBMFUZZ" coverage --out out
	expect 0
	[ -s out/html/index.html ]
	jq -e '(.files | length == 2 and all(.unexplained == 0 and .lines_run > 200)) and .patch.never_ran == []' out/coverage.json
}

@test "coverage shows the gaps of a small input" {
	echo 'create b0' >one.tbm
	run "$TBMFUZZ" coverage --with none --out out one.tbm
	expect 0 "NOT REACHED"
	jq -e '.files[] | select(.gaps | any(.text == "tbm_lossify(tbm);"))' out/coverage.json
}

# bats test_tags=slow
@test "mutate tries a patch's own lines, and reports the survivors" {
	write_patch
	run "$TBMFUZZ" mutate --patch my.patch --time 0.5 --jobs 1 --out out
	expect 1 "SURVIVED" "> to >=: if (tbm->npages > 1)"
	jq -e 'all(.function == "tbm_is_empty") and any(.change == "false to true" and (.result | startswith("is-empty")))' out/mutants.json
}

# bats test_tags=slow
@test "mutate tells a mutant that does not compile from a broken build" {
	cat >my.patch <<-'EOF'
		--- a/src/backend/nodes/tidbitmap.c
		+++ b/src/backend/nodes/tidbitmap.c
		@@ -672,2 +672,3 @@
		 {
		+	(void) sizeof(char[1-2*(1 < 1)]);
		 	return (tbm->nentries == 0);
	EOF
	run "$TBMFUZZ" mutate --patch my.patch --jobs 1 --out out
	expect 2 "1 did not compile" "no mutant compiled"

	# The original is in the cache by now, so only the mutant meets this compiler.
	mkdir bin
	printf '#!/bin/sh\nkill -KILL $$\n' >bin/killed
	printf '#!/bin/sh\nexec %s "$@" CLANG=killed\n' "$(command -v make)" >bin/make
	chmod +x bin/*
	PATH=$PWD/bin:$PATH run "$TBMFUZZ" mutate --patch my.patch --jobs 1 --out out
	expect 2 "the build is broken"
	[ ! -e out/mutants.json ]
}

# bats test_tags=slow
@test "mutate tells a mutant that is allowed from one that cannot be seen" {
	run "$TBMFUZZ" mutate --pg 18 --only tbm_calculate_entries --time 0.5 --out out
	expect 0 "0 unobservable, 2 visible but allowed"
	jq -e 'map(select(.excuse)) | length == 2 and all(.excuse == "allowed" and .result == "survived")' out/mutants.json
}

@test "a command that fails leaves no earlier result to stand for it" {
	for pair in run:summary check:summary fuzz:summary exhaust:summary bench:bench compare:compare \
		coverage:coverage mutate:mutants; do
		mkdir -p out
		echo '{}' | tee out/mine.json >"out/${pair#*:}.json"
		run "$TBMFUZZ" "${pair%:*}" --patch missing.patch --out out
		expect 2 missing.patch
		[ "$(ls out)" = mine.json ]
	done
	"$TBMFUZZ" run --with none --junit junit.xml "$SCENARIOS"
	run "$TBMFUZZ" run --with none --junit junit.xml missing.tbm
	expect 2
	[ "$(xmllint --xpath 'count(//testcase)' junit.xml)" -eq 1 ]
	grep -q '<failure.*missing.tbm' junit.xml
}

@test "exhaust runs every short program, and finds a bug among them" {
	run "$TBMFUZZ" exhaust --with none --depth 2 --preemptions 0 --jobs 1 --out out
	expect 0
	summary_has out '.execs == 2 * 17 * (1 + 34)'
	run "$TBMFUZZ" exhaust --with real-lossy-no-recheck --depth 1 --preemptions 0 --jobs 1 --out out
	expect 1 "lost-recheck"
}

@test "catalogue tells a corpus that finds a bug from one that does not" {
	run "$TBMFUZZ" catalogue --only lost-tid
	expect 0 "find 1 of 1 planted bugs"
	echo 'create b0' >one.tbm
	run "$TBMFUZZ" catalogue --only lost-tid one.tbm
	expect 1 "NOT FOUND"
}

# bats test_tags=slow
@test "catalogue and bench count no input that fails without the bug too" {
	run "$TBMFUZZ" catalogue --only real-size-before-alloc "$ROOT/corpus/postgres/failed-begin-iterate.tbm"
	expect 1 "fails without the bug too" "find 0 of 1"
	run "$TBMFUZZ" catalogue --only real-size-before-alloc "$(regression_of real-size-before-alloc)"
	expect 0

	# With this patch on both sides, no program that makes a bitmap can tell them apart.  It spares
	# the 64 MB limit, with which bench measures the cost of checking.
	cat >broken.patch <<-'EOF'
		--- a/src/backend/nodes/tidbitmap.c
		+++ b/src/backend/nodes/tidbitmap.c
		@@ -276,2 +276,4 @@
		 	tbm->mcxt = CurrentMemoryContext;
		+	if (maxbytes != 64 << 20)
		+		abort();
		 	tbm->status = TBM_EMPTY;
	EOF
	run "$TBMFUZZ" bench --patch broken.patch --only real-collisions-grow-table --engine libfuzzer --count 1 --time 1 --out out
	expect 0
	jq -e '.totals.libfuzzer.misses == 1' out/bench.json
}

# bats test_tags=slow
@test "prune drops inputs, but no coverage, no kill and no text" {
	"$TBMFUZZ" fuzz --with none --no-corpus --time 1 --seed 1 --out fuzzed
	mv fuzzed/corpus mine
	cp "$(find mine -type f | head -n 1)" mine/second-copy
	echo 'create b0' >mine/kept.tbm
	before=$(find mine -type f | wc -l)
	"$TBMFUZZ" coverage --with none --out before mine
	run "$TBMFUZZ" prune --with none --only lost-tid mine
	expect 0 "find 1 of 1 planted bugs"
	[ "$(find mine -type f | wc -l)" -lt "$before" ]
	[ -e mine/kept.tbm ]
	"$TBMFUZZ" coverage --with none --out after mine
	[ "$(jq -c '.files[].lines_run' before/coverage.json)" = "$(jq -c '.files[].lines_run' after/coverage.json)" ]
}

# bats test_tags=slow
@test "bench times each contender, and counts a miss" {
	run "$TBMFUZZ" bench --only 'lost-tid,cache-oom-page-list' --engine libfuzzer,bytes --count 1 --time 1 --out out
	expect 0 "times the cost"
	jq -e '(.bugs | length == 2) and .totals.bytes.misses >= 1 and (.checking_cost | length == 3)' out/bench.json
	# The time is only a backstop.
	"$TBMFUZZ" bench --only lost-tid --engine libfuzzer --count 1 --time 120 --out out
	jq -e '.bugs[0].libfuzzer > 0 and .totals.libfuzzer.misses == 0' out/bench.json
}

@test "server refuses bad input before it builds anything" {
	echo 'crate b0' >typo.tbm
	run "$TBMFUZZ" server typo.tbm
	expect 2 "typo.tbm:1:"
	run "$TBMFUZZ" server missing.sql
	expect 2 "missing.sql"
	run "$TBMFUZZ" server --pgbench --sql
	expect 2 "cannot be combined"
	run "$TBMFUZZ" server --mode after-oom
	expect 2 "on demand"
	run "$TBMFUZZ" server --base cache
	expect 2 "are for --pgbench"
}

# bats test_tags=slow
@test "parallel jobs do not mix up each other's patches" {
	run "$TBMFUZZ" catalogue --jobs 8 --only 'lost-tid,lost-recheck,is-empty,extra-tid,bad-offsets,duplicate-page' "$ROOT/corpus/regressions"
	expect 0 "6 of 6 planted bugs"
	[[ $output != *"white space"* ]]
}
