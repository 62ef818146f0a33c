#!/usr/bin/env bats
# Every check fires on a planted bug, and none on a correct patch.

load helpers

# fires KIND BUG [OPTION...]
fires() {
	run "$TBMFUZZ" run --with "bugs/$2" "${@:3}" "$(regression_of "$2")"
	expect 1 ": $1 under "
}

@test "the soundness rules fire" {
	fires order order-signed-compare
	fires duplicate-page duplicate-page
	fires bad-offsets bad-offsets
	fires empty-page real-empty-exact-page --skip is-empty
	fires lost-tid lost-tid
	fires lost-recheck lost-recheck
	fires is-empty is-empty
	fires extract extract-overrun
}

@test "the precision rules fire" {
	fires extra-page stale-page-after-lossify
	fires extra-tid extra-tid
	fires needless-lossy needless-lossy
	fires needless-recheck needless-recheck
	fires batch-differs batch-differs
}

@test "the leak checks fire, and name the allocation" {
	fires leak leak-chunk-list
	expect 1 "Allocated during" "tbm_begin_private_iterate src/backend/nodes/tidbitmap.c:"
	fires dsa-leak dsa-leak-chunk-index
}

@test "the cache bound and each of the three probes fire" {
	fires cache-bound cache-over-work-mem
	fires cache-bound scratch-without-cap
	fires cache-entry-leak cache-not-given-back
	expect 1 "bytes are kept"
	fires cache-entry-leak cache-callback-late
	expect 1 "an entry is stuck"
	fires cache-entry-leak cache-guard-leaked
	expect 1 "nothing points to"
}

@test "the memory limits fire" {
	fires memory memory-union-unlimited
	expect 1 "exact pages"
	fires memory real-collisions-grow-table
	fires memory memory-deleted-still-count
}

@test "a table without HUGE is found under a large limit, and in the scaled-down mode" {
	printf 'create b0 limit=2GB shared\nbatch b0 pages=9000\n' >"$BATS_TEST_TMPDIR/large.tbm"
	run "$TBMFUZZ" run --with real-shared-not-huge "$BATS_TEST_TMPDIR/large.tbm"
	expect 1 ": huge-flag under "
	fires huge-flag real-shared-not-huge --mode small-alloc
	run "$TBMFUZZ" run --pg 18 --mode small-alloc "$BATS_TEST_TMPDIR/large.tbm" "$(regression_of real-shared-not-huge)"
	expect 0
}

@test "quadratic work is counted, and an endless loop is a hang even with that check off" {
	fires work real-lossify-quadratic
	fires hang hang-lossify --skip work
}

@test "the checks on calls, errors and locks fire" {
	fires api api-context-switched
	fires unexpected-error unexpected-error
	fires missing-error missing-error
	fires lock lock-not-released
	fires duplicate-page lock-released-early
}

@test "misuse of the backend is found" {
	fires assert assert-chunk-count
	fires bad-free bad-free-null
	fires callback cache-callback-in-bitmap
	fires dsa dsa-after-detach
	fires dsa dsa-local-pointer
}

@test "each kind of sanitizer report has its name" {
	fires buffer-overflow buffer-overflow-shared-index
	fires memory-error memory-error-overlap
	fires undefined-behavior undefined-shift
	fires undefined-behavior crash-worker-bitmap # a null access, which UBSan sees before the signal
	fires crash crash-dsa-pointer-cast
}

@test "each rule of a partitioned scan fires" {
	fires partition partition-ids-by-arrival
	expect 1 "as in the sibling scan"
	fires partition partition-id-gaps
	fires partition partition-late-joiner
	expect 1 "as the team is closed"
	fires partition partition-memory-split
	expect 1 "for the partition"
	fires partition partition-modulo-rounds-down
	expect 1 "the page goes to participant"
	fires lost-tid partition-drops-lossy
	run "$TBMFUZZ" run --with partition-drops-last-word --skip lost-tid,empty-page,is-empty \
		"$(regression_of partition-drops-last-word)"
	expect 1 "the TIDs of a serial scan"
}

@test "TidStore is held to the oracle" {
	fires tidstore tidstore-third-offset
	expect 1 "TidStoreIsMember()"
	run "$TBMFUZZ" run --with tidstore-largest-node --san no-assert "$SCENARIOS/radix-nodes.tbm"
	expect 1 "the iteration says"
}

# bats test_tags=slow
@test "the other proposed changes pass, all together and with the cache" {
	run "$TBMFUZZ" run --with cache,sort,presize,lossify,partition,tidstore "$SCENARIOS" "$ROOT/corpus/regressions"
	expect 0 "PASS: "
}

@test "an operation that needs a new function is skipped without it" {
	run "$TBMFUZZ" run --pg 18 --trace "$SCENARIOS/partition.tbm"
	expect 0 "skipped"
	run "$TBMFUZZ" run --with cache,sort,presize,lossify,partition,tidstore --trace "$SCENARIOS/partition.tbm"
	expect 0 "b32 read: "
	[[ $output != *skipped* ]]
}

@test "tbm_free() may free the shared table of a bitmap that was never prepared" {
	printf '%s\n' "create b0 shared" "batch b0 pages=9" "create b1 shared" "batch b1 pages=9" \
		"prepare s0 b1" "free b1 first=detach" "free b0 unchecked" >"$BATS_TEST_TMPDIR/other.tbm"
	run "$TBMFUZZ" run --with variants/frees-unprepared-table --mode strict-dsa \
		"$SCENARIOS/shared-query-end.tbm" "$BATS_TEST_TMPDIR/other.tbm"
	expect 0 "PASS: "
}

@test "every planted bug has a reduced program of at most 10 operations" {
	for patch in "$ROOT"/fuzzers/patches/bugs/*.patch; do
		name=$(basename "$patch" .patch)
		echo "$name"
		[ "$(grep -cvE '^(#|tbm )' "$(regression_of "$name")")" -le 10 ]
	done
}

# `make test-variants` tries them all.
# bats test_tags=slow
@test "the corpus accuses no correct variant of each family" {
	for name in radix-tree five-entry-pool large-chunks iterator-free-list owned-arrays shared-lazy-sort; do
		run "$TBMFUZZ" run --with "variants/$name"
		expect 0 "PASS: "
	done
}

@test "neither side of a union or an intersect pays for work that the other put off" {
	local variants=$ROOT/fuzzers/patches/variants long_log=$BATS_TEST_TMPDIR/long-log.patch

	sed '/define TBM_LOG_MAX/s/8192/16384/' "$variants/sorted-tid-log.patch" >"$long_log"
	for patch in "$variants"/{buffered-adds,deferred-intersect}.patch "$long_log"; do
		run "$TBMFUZZ" run --patch "$patch" "$SCENARIOS/operand-finishes-work.tbm"
		expect 0 "PASS: "
	done
}

@test "a cache may keep an entry in each context, and hand a large table to a tiny bitmap" {
	run "$TBMFUZZ" run --with variants/table-recycling "$SCENARIOS/cache-per-context.tbm"
	expect 0 "PASS: "
}

@test "each known case of stock PostgreSQL shows in its mode, and only there" {
	run "$TBMFUZZ" run --pg 18 "$ROOT/corpus/postgres"
	expect 0
	for file in "$ROOT"/corpus/postgres/*.tbm; do
		run "$TBMFUZZ" run --pg 18 --mode "$(sed -n 's/^# Mode: //p' "$file")" "$file"
		expect 1 ": $(sed -n 's/^# Expect: //p' "$file") under "
	done
}

@test "a finding says whether it is wrong or differs from stock, and the flag that it names accepts it" {
	cd "$BATS_TEST_TMPDIR" || return
	local input
	input=$(regression_of large-chunks-lossy-early)

	run "$TBMFUZZ" run --with large-chunks-lossy-early --out out "$input"
	expect 1 "differs from stock; if that is meant, --skip needless-lossy accepts it"
	summary_has out '.findings[0].sort == "differs-from-stock"'
	run "$TBMFUZZ" run --with large-chunks-lossy-early --skip needless-lossy,estimate "$ROOT/corpus/regressions"
	expect 0
	run "$TBMFUZZ" run --with lost-tid "$(regression_of lost-tid)"
	expect 1 "sort:      wrong"
}

@test "on 15, a result must outlast the calls of another iterator" {
	cd "$BATS_TEST_TMPDIR" || return
	cat >static.patch <<'EOF'
--- a/src/backend/nodes/tidbitmap.c
+++ b/src/backend/nodes/tidbitmap.c
@@ -974,3 +974,4 @@
 	TIDBitmap  *tbm = iterator->tbm;
-	TBMIterateResult *output = &(iterator->output);
+	static uint64 room[BLCKSZ / 8];
+	TBMIterateResult *output = (TBMIterateResult *) room;
 
EOF
	printf 'create b0\nbatch b0 pages=9\niterate b0\n' >alone.tbm
	printf 'create b0\nbatch b0 pages=9\niterate b0 participants=2\n' >prefetch.tbm
	run "$TBMFUZZ" run --pg 15 --patch static.patch --san none alone.tbm
	expect 0
	run "$TBMFUZZ" run --pg 15 --patch static.patch --san none prefetch.tbm
	expect 1 "a result changed before its iterator's next call"
}
