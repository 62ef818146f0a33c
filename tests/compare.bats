#!/usr/bin/env bats
# tbmfuzz compare.  Times are only checked to be there.

load helpers
load targets

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	QUICK=$ROOT/fuzzers/workloads/quick
}

# compared CONDITION checks the first program in out/compare.json.
compared() {
	jq -e ".programs[0] | $1" out/compare.json >/dev/null || { cat out/compare.json && return 1; }
}

@test "compare shows what the cache saves and keeps, and names the malloc" {
	run "$TBMFUZZ" compare --count 3 --out out "$QUICK/scan.tbm"
	expect 0 "malloc:   glibc " "retains more" "(middle half)" "No program has more pages"
	jq -e '(.patched | endswith("+ cache")) and (.base | contains("+") | not) and .rounds == 3' out/compare.json
	compared '.pages == {base: 17000, patched: 17000} and .regrowths.base == 7 and .regrowths.patched < 7'
	compared '.retained_bytes.base == 0 and .retained_bytes.patched > 1500000'
	compared '.peak_held_bytes.base > .peak_bytes.base and .retained_held_bytes.patched > .retained_bytes.patched'
	compared '.retained_held_bytes.base == 0'
	compared '.zeroed_bytes.patched < .zeroed_bytes.base and .allocations.patched < .allocations.base'
	compared '.verdicts.memory == "worse" and .verdicts.precision == "same"'
	compared '.time.all | 0 < .ratio_low and .ratio_low <= .ratio and .ratio <= .ratio_high'
}

# bats test_tags=slow
@test "with no file, the worst programs of the cost search are timed too" {
	run "$TBMFUZZ" compare --count 1 --out out
	expect 0 "worst-bytes.tbm" "counted "
	jq -e '.worst | length > 0 and all(.counted_ratio > 1 and .time.all.ratio > 0)' out/compare.json
}

@test "a correct patch that makes more pages lossy is plain to see" {
	printf 'create b0 limit=1MB\nbatch b0 pages=9000\n' >fits.tbm
	sed 's/nbuckets = Max(nbuckets, 16);/nbuckets = Max(nbuckets \/ 2, 16);/' "$RELEASE/$TIDBITMAP" |
		diff -u --label "a/$TIDBITMAP" --label "b/$TIDBITMAP" "$RELEASE/$TIDBITMAP" - >early.patch || true
	run "$TBMFUZZ" compare --patch early.patch --count 1 --out out fits.tbm
	expect 0 "<- LESS PRECISE" "in 1 of 1 programs"
	compared '.less_precise and .lossy_pages.base == 0 and .lossy_pages.patched > 0'
	compared '.verdict == "worse"'
	jq -e '.exact_pages_per_work_mem == {base: 65536, patched: 32768} and .bytes_per_page.base > 48' out/compare.json
}

@test "the base of a checkout with changes is its last commit" {
	copy_release tree
	git -C tree init -q
	git -C tree add "$TIDBITMAP"
	git -C tree -c user.name=test -c user.email=test@example.org commit -qm base
	plant "tree/$TIDBITMAP" 'pfree(palloc(1));'
	run "$TBMFUZZ" compare --src tree --count 1 --out out "$QUICK/small.tbm"
	expect 0 "(the last commit)"
	compared '.allocations.patched == .allocations.base + 1'
	[[ $output == *allocations* && $output != *"peak bytes"* ]]
}

@test "a wrong patch is not measured, and leaves no figures" {
	mkdir out
	touch out/compare.json
	run "$TBMFUZZ" compare --with lost-tid --out out "$(regression_of lost-tid)"
	expect 1 "lost-tid" "cannot be compared"
	[ ! -e out/compare.json ]
}
