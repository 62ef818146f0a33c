#!/usr/bin/env bats
# Each sanitizer must report its planted bug, and tbmfuzz regress must run them all.

load helpers
load targets

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	printf 'create b0 limit=0\nbatch b0 block=33 pages=20\n' >lossify.tbm
}

# reports BUG SANITIZER FILE [TEXT...]
reports() {
	run "$TBMFUZZ" run --with "$1" --san "$2" "$3" --out out
	expect 1 "${@:4}"
	found_as_expected "$1" out
	run replay_report out/findings/*/report.txt
	expect 1 "under $2"
}

xpath() {
	xmllint --xpath "$1" results.xml
}

@test "ASan reports a stale pointer that a long jump left behind" {
	printf 'create b0\nbad-offset b0 block=5 after=1 tuples=4\ncreate b0\nadd b0 block=5\n' >jump.tbm
	reports long-jump-stale-page asan jump.tbm "AddressSanitizer: heap-use-after-free" "tidbitmap.c:"
}

@test "UBSan reports an undefined shift" {
	printf 'create b0\nadd-page b0 block=40\ncreate b1\nintersect b0 b1\n' >shift.tbm
	reports undefined-shift asan shift.tbm "shift exponent" "tidbitmap.c:"
}

@test "ASan at -O0 reports a read that the optimiser may remove" {
	reports real-shared-index-before-bound asan-O0 "$SCENARIOS/shared-only-lossy.tbm" "tbm_shared_iterate"
}

@test "Valgrind reports an uninitialised read" {
	reports uninitialized-hint valgrind lossify.tbm "uninitialised value" "tidbitmap.c:"
}

@test "MSan reports an unset local that an optimiser would take for set" {
	cat >locals.patch <<-'EOF'
		--- a/src/backend/nodes/tidbitmap.c
		+++ b/src/backend/nodes/tidbitmap.c
		@@ -672,2 +672,23 @@
		 {
		+	int			on_one_path;
		+
		+	if (tbm->npages != 1)
		+		on_one_path = 0;
		+	for (int round = 0; round < 2; round++)
		+	{
		+		void	   *in_one_round;
		+
		+		if (round == 0 || tbm->npages != 2)
		+			in_one_round = NULL;
		+		if (on_one_path || in_one_round)
		+			return false;
		+	}
		+	if (tbm->npages == 3)
		+		goto inside;
		+	{
		+		bool		jumped_over = false;
		+inside:
		+		if (jumped_over)
		+			return false;
		+	}
		 	return (tbm->nentries == 0);
	EOF
	for pages in 1 2 3 4; do
		printf 'create b0\nbatch b0 block=0 pages=%d\nis-empty b0\n' $pages >$pages.tbm
	done
	run "$TBMFUZZ" run --patch locals.patch --san msan 4.tbm
	expect 0
	for pages in 1 2 3; do
		run "$TBMFUZZ" run --patch locals.patch --san msan $pages.tbm
		expect 1 "use-of-uninitialized-value" "tbm_is_empty src/backend/nodes/tidbitmap.c:"
	done
}

@test "only the build without assertions shows a side effect in one" {
	reports side-effect-in-assert no-assert "$SCENARIOS/mixed-and.tbm"
}

@test "the real allocators use an address again at once" {
	reports address-used-again real "$(regression_of address-used-again)"
}

@test "the real allocators' warning is a finding, even in a context that is never reset" {
	copy_release tree
	plant "tree/$TIDBITMAP" 'extern MemoryContext TopMemoryContext; static char *volatile kept; if (!kept) { kept = MemoryContextAlloc(TopMemoryContext, 5); kept[5] = 0; }'
	run "$TBMFUZZ" run --san real --src tree "$SCENARIOS/state-empty.tbm"
	expect 1 "memory-error" "detected write past chunk end"
}

# bats test_tags=slow
@test "regress goes on after a failure, names each file, and writes JUnit XML" {
	mkdir inputs
	cp lossify.tbm "inputs/1 <&\"'>.tbm"
	cp "$SCENARIOS/state-empty.tbm" inputs/2.tbm
	cp lossify.tbm inputs/3.tbm
	run "$TBMFUZZ" regress --with uninitialized-lossify-start --junit results.xml inputs
	expect 1 "FAILED inputs/"{"1 <&\"'>",3}".tbm: uninitialized under "{msan,valgrind} MemorySanitizer

	[ "$(xpath 'count(//testsuite[@tests != count(testcase) or @failures != count(.//failure)])')" = 0 ]
	for sanitizer in asan asan-O0 no-assert real; do
		[ "$(xpath "count(//testsuite[@name='$sanitizer']/testcase[not(failure)])")" = 3 ]
	done
	for sanitizer in msan valgrind; do
		[ "$(xpath "count(//testsuite[@name='$sanitizer']//failure[@type='uninitialized'])")" = 2 ]
	done
	[ "$(xpath 'string(//testcase[failure]/@name)')" = "inputs/1 <&\"'>.tbm" ]
}

# The large ones take too long under Valgrind; `make regress` runs them.
# bats test_tags=slow
@test "the smaller scenarios pass under every sanitizer" {
	inputs=("$SCENARIOS"/{batch,chunk,error,mixed,rescan,shared,state}*.tbm)
	run "$TBMFUZZ" regress --junit results.xml "${inputs[@]}"
	expect 0 "PASS: "
	[ "$(xpath "count(//testsuite[@tests=${#inputs[@]} and @failures=0])")" -ge 6 ]
}
