#!/usr/bin/env bats
# What a verdict says it rests on, and that no finding is dropped.

load helpers
load targets

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# patch_with SED-SCRIPT writes my.patch.
patch_with() {
	sed "$1" "$RELEASE/$TIDBITMAP" | diff -u --label "a/$TIDBITMAP" --label "b/$TIDBITMAP" "$RELEASE/$TIDBITMAP" - >my.patch || true
}

@test "skipped operations and checks are named, and a run of nothing is no pass" {
	printf 'create b0\nadd b0 block=1\niterate b0\nadd b0 block=2\nadd b1\npresize b1\n' >some.tbm
	run "$TBMFUZZ" run --pg 18 --san none --skip leak --out out some.tbm
	expect 0 "some.tbm, operation 4, add b0 block=2: the iteration of its bitmap has begun" "leak (--skip)"
	summary_has out '[.skipped_operations[].operation] == [4, 5, 6] and [.skipped_checks[].kind] == ["leak", "work"]'

	printf 'add b0\niterate b0\n' >none.tbm
	run "$TBMFUZZ" run --pg 18 --san none --out out none.tbm
	expect 2 "NO VERDICT" "no operation of any input ran"
	summary_has out '.status == 2 and .cause != null'

	run "$TBMFUZZ" run --pg 18 --san none "$ROOT/fuzzers/workloads/large/offsets-07.tbm"
	expect 2 "over the program's budget" "no TID was added"
}

@test "a patch of which nothing is compiled is no pass, and its other files are named" {
	patch_with 's/^\ttbm->mcxt = CurrentMemoryContext;/&\n#ifdef NEVER\n\ttbm = NULL;\n#endif/'
	printf -- '--- /dev/null\n+++ b/src/backend/executor/nodeNew.h\n@@ -0,0 +1 @@\n+int x;\n' >>my.patch
	run replay --patch my.patch --out out
	expect 2 "tbm = NULL;" "nodeNew.h: only tbmfuzz server tests it" "none of the code that the patch adds was compiled"
	summary_has out '(.patch.not_compiled | length) == 1 and .patch.other_files[0].file == "src/backend/executor/nodeNew.h"'

	# A macro that is used is tested, though it has no line that runs.
	patch_with 's/^#define PAGES_PER_CHUNK .*/#ifdef NEVER\n#define PAGES_PER_CHUNK 1\n#else\n#define PAGES_PER_CHUNK (BLCKSZ >> 5)\n#endif/'
	run replay --patch my.patch
	expect 0 "#define PAGES_PER_CHUNK 1"
}

# bats test_tags=slow
@test "a patch of which nothing runs is no pass" {
	# shellcheck disable=SC2016 # for sed
	patch_with '$a int\ntbm_unused(int x)\n{\n\treturn x + 1;\n}'
	run "$TBMFUZZ" fuzz --patch my.patch --no-corpus --time 0.5
	expect 2 "return x + 1;" "none of the code that the patch adds ever ran"
}

@test "two wrong results of one kind are two findings, and so are two crashes in one function" {
	patch_with 's/^\t\t\tcurrblk = blk;/\t\t\tif (blk == 70)\n\t\t\t\t*(volatile int *) 8 = 1;\n\t\t\tif (blk == 80)\n\t\t\t\t*(volatile char *) 16 = 1;\n&/'
	printf 'create b0\nadd b0 block=256\nadd-page b0 block=257\n' >1.tbm
	printf 'create b0\ncreate b1\nbatch b1 tuples=280\nunion b0 b1\n' >2.tbm
	printf 'create b0\nadd b0 block=70\n' >3.tbm
	printf 'create b0\nadd b0 block=80\n' >4.tbm
	printf 'create b1\nbatch b1 block=79 pages=5\n' >5.tbm
	run "$TBMFUZZ" run --with lost-tid,lost-tid-last-word --patch my.patch --out out ./*.tbm
	expect 1 "FAIL: 4 findings"
	summary_has out '[.findings[].kind] == ["lost-tid", "lost-tid", "crash", "crash"] and ([.findings[].dir] | unique | length) == 4'
}

# bats test_tags=slow
@test "one fault that the whole corpus shows is one finding, and the other programs are kept" {
	run "$TBMFUZZ" run --with lost-tid --out out "$SCENARIOS" "$ROOT/corpus/regressions"
	expect 1 "FAIL: 1 finding" "see alike/"
	run "$TBMFUZZ" run --with lost-tid out/findings/*/alike
	expect 1
}

@test "the sweep reports what its first, whole run finds" {
	# The file's own failure ends the program before its bug.
	printf 'create b0\nfail nth=1\nadd b0 block=256\nadd-page b0 block=257\n' >cut.tbm
	run "$TBMFUZZ" run --with lost-tid cut.tbm
	expect 0
	run "$TBMFUZZ" run --with lost-tid --sweep --out out cut.tbm
	expect 1 "lost-tid when no allocation fails"
}

# bats test_tags=slow
@test "compare goes on after a program that fails" {
	printf 'create b0\nadd b0 block=256\nadd-page b0 block=257\n' >1.tbm
	printf 'create b0\nbatch b0 pages=100\n' >2.tbm
	run "$TBMFUZZ" compare --with lost-tid --count 1 --out out 1.tbm 2.tbm
	expect 1 "1 of 2 programs failed"
	jq -e '.failed == ["1.tbm"] and .programs[0].program == "2.tbm"' out/compare.json
}

@test "the summary lists what was applied and what was passed over" {
	mkdir series
	cp "$ROOT/fuzzers/patches/bugs/lost-tid.patch" series/
	echo 'Notes for the reviewer.' >series/notes.txt
	run "$TBMFUZZ" run --pg 18 --patch series --out out "$(regression_of lost-tid)"
	expect 1
	summary_has out '(.applied | length == 1) and (.passed_over[0].name | endswith("notes.txt"))'
}
