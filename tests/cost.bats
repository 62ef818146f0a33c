#!/usr/bin/env bats
# The cost of a patch against its base.

load helpers

COSTS=$ROOT/fuzzers/patches/costs

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

@test "the search finds three quarters of a planted regression in memory" {
	run "$ROOT/ci/costs.sh" cost keeps-outgrown-arrays
	expect 0 found
}

@test "--max-cost makes a finding of the worst program, which replays with the same counts" {
	run "$TBMFUZZ" cost --patch "$COSTS/add-forgets-page.patch" --max-cost 2 --out out
	expect 1 "times the work in tbm_add_tuples" worst-work.tbm "differs from stock"
	summary_has out '.cost | .work.ratio > 3 and .work.function == "tbm_add_tuples" and .bytes.ratio == 1'
	summary_has out '.findings | length == 1 and .[0].kind == "cost" and .[0].sort == "differs-from-stock"'
	# A constant factor is not followed to larger sizes.
	[ ! -e out/grown-work.tbm ]
	[ "$(wc -l <"$(jq -r .cost.work.program out/summary.json)")" -le 20 ]

	cp "$COSTS/add-forgets-page.patch" out/findings/cost-*/
	run replay_report out/findings/cost-*/report.txt
	expect 1 "$(jq -r '.findings[0].message' out/summary.json)"
	run "$TBMFUZZ" cost --patch "$COSTS/add-forgets-page.patch" out/worst-work.tbm
	expect 0 "work in tbm_add_tuples"
}

@test "a comment and a slow assertion cost exactly nothing" {
	sed -e 's,^-\(.*currblk = blk;\)$,-\1\n+\1 /* as before */ Assert(tbm_calculate_entries(blk) > 0);,' \
		-e 's/^\(@@ -[0-9]*,5 +[0-9]*\),4 /\1,5 /' "$COSTS/add-forgets-page.patch" >assert.patch
	run "$TBMFUZZ" cost --patch assert.patch --max-cost 1 --out out
	expect 0 "the same work"
	summary_has out '.cost | .programs > 100 and .ratios == {} and ([.work, .bytes, .lossy] | all(.ratio == 1))'
}

@test "a tiny amount does not count, and a ratio below 1 is refused" {
	printf 'create b0\nbatch b0 tuples=100\n' >tiny.tbm
	run "$TBMFUZZ" cost --patch "$COSTS/add-forgets-page.patch" --max-cost 1 --out out tiny.tbm
	expect 0
	summary_has out '.cost.inputs[0].tbm_add_tuples | .patched > .base'
	run "$TBMFUZZ" check --max-cost 0.5
	expect 2 "a ratio of 1 or more"
}

# bats test_tags=slow
@test "a ratio that rises with the size is followed until it exceeds the work bound" {
	run "$TBMFUZZ" cost --with hard-partition-sort-lopsided-slice --out out
	expect 1 "grown-work.tbm: work" tbm_insertion_sort
	run "$TBMFUZZ" run --with hard-partition-sort-lopsided-slice out/worst-work.tbm
	expect 0 "PASS: "
}

# bats test_tags=slow
@test "a doubled program that only the counting build fails is a finding" {
	local slow='for (volatile int n = 0; n < tbm->nentries / 128; n++) continue;'
	local wrong='if (tbm->nentries > 205000) page = NULL;'

	sed -e "s,^-\(.*currblk = blk;\)$,-\1\n+\1\n+#ifndef USE_ASSERT_CHECKING\n+$slow $wrong\n+#endif," \
		-e 's/^\(@@ -[0-9]*,5 +[0-9]*\),4 /\1,8 /' "$COSTS/add-forgets-page.patch" >large.patch
	run "$TBMFUZZ" cost --patch large.patch --out out
	expect 1 "grown-work.tbm: empty-page"
}
