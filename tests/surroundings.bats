#!/usr/bin/env bats
# Neither the target nor what the command inherits may change a verdict, and nothing outlives it.

load helpers
load targets

# patch_with NAME STATEMENTS writes NAME.patch, in which tbm_create() runs them.
patch_with() {
	sed 's|^#include <limits.h>|&\n#include <fcntl.h>\n#include <signal.h>\n#include <unistd.h>|' \
		"$RELEASE/$TIDBITMAP" >"$1.c"
	plant "$1.c" "${2//$'\n'/ }"
	diff -u --label "a/$TIDBITMAP" --label "b/$TIDBITMAP" "$RELEASE/$TIDBITMAP" "$1.c" >"$1.patch" || true
}

# One target does it all.  A bitmap's limit chooses what.
setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	patch_with unruly '{ char c; int kb = maxbytes / 1024; volatile int *unset = malloc(4);
		if (kb == 101) { printf("kind lost-tid\\ndone 0\\n."); c = read(0, \&c, 1); fork();
			for (int i = 0; i < 3000; i++) printf("%999d", i);
			close(0); close(1); dup2(2, 1); }
		if (kb == 102) { fprintf(stderr, "==1==ERROR: AddressSanitizer: heap-use-after-free\\n"); exit(0); }
		if (kb == 103) { printf("last words"); elog(ERROR, "<\\377\\357\\277\\277\\357\\277\\276\\033>"); }
		if (kb == 104) { close(creat("blocked", 0666)); pause(); }
		if (kb == 105) { pg_usleep(300000); }
		if (kb == 106 \&\& access("pid", F_OK)) { dprintf(creat("pid", 0666), "%d\\n", getpid()); raise(SIGSTOP); }
		if (kb == 107) { if (*unset) puts("set"); }
		if (kb == 108) { if (!fork()) { setsid(); dprintf(creat("pid", 0666), "%d\\n", getpid()); } pause(); }
		free((void *) unset); }'
	patch_with blocks 'pause();'
	patch_with exits '_exit(0);'
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	local kb=101

	for name in noisy exits errs blocks naps stops unset forks; do
		echo "create b0 limit=$((kb++))kB" >$name.tbm
	done
	UNRULY=(--pg 18 --patch "$BATS_FILE_TMPDIR/unruly.patch")
	RUN=("$TBMFUZZ" run "${UNRULY[@]}" --san none)
}

await() {
	for _ in {1..1200}; do
		! "$@" || return 0
		sleep 0.05
	done
	return 1
}

is_gone() {
	[ ! -e "/proc/$1" ]
}

# Leaves the status of the last job in $status.
finish() {
	status=0
	wait $! || status=$?
}

@test "a target that prints, reads, closes, forks or naps passes, and hides no finding" {
	run "${RUN[@]}" noisy.tbm naps.tbm noisy.tbm
	expect 0
	[[ $output != *lost-tid* ]]
	run "${RUN[@]}" --junit out.xml noisy.tbm errs.tbm
	expect 1 "FAILED errs.tbm: unexpected-error" "what the target printed:" "last words"
	xmllint --noout out.xml
}

# bats test_tags=slow
@test "an exit is a crash, whatever report the target prints" {
	run "${RUN[@]}" exits.tbm
	expect 1 "FAILED exits.tbm: crash" "exited with status 0"
	for engine in libfuzzer afl; do
		run "$TBMFUZZ" fuzz --pg 18 --patch "$BATS_FILE_TMPDIR/exits.patch" --engine $engine --no-corpus \
			--time 60 --out $engine
		expect 1 "exited with status 0"
	done
}

# bats test_tags=slow
@test "a call that blocks is a hang under either engine, though the time is up first" {
	local jobs=()

	for engine in libfuzzer afl; do
		"$TBMFUZZ" fuzz --pg 18 --patch "$BATS_FILE_TMPDIR/blocks.patch" --engine $engine --no-corpus \
			--time 3 --out $engine 3>&- &
		jobs+=($!)
	done
	wait "${jobs[@]}" || true
	summary_has libfuzzer '[.findings[].kind] == ["hang"]'
	summary_has afl '[.findings[].kind] == ["hang"]'
}

# bats test_tags=slow
@test "a target that is stopped is waited for" {
	"${RUN[@]}" stops.tbm >log 2>&1 3>&- &
	await grep -q "waiting for it to be continued" log
	kill -CONT "$(cat pid)"
	wait $!
}

@test "SIGTERM ends a blocked target, a FIFO and a wait for a lock, and keeps a finding" {
	"${RUN[@]}" --out out errs.tbm blocks.tbm 3>&- &
	await test -e blocked
	kill $!
	finish
	[ "$status" -eq 1 ]
	summary_has out '[.findings[].kind] == ["unexpected-error"]'

	mkfifo fifo
	"${RUN[@]}" fifo 3>&- &
	exec {writer}>fifo
	kill $!
	finish
	exec {writer}>&-
	[ "$status" -eq 2 ]

	mkdir -p cache/source
	exec {held}<cache/source
	flock "$held"
	TBMFUZZ_CACHE=cache "${RUN[@]}" naps.tbm >log 2>&1 3>&- &
	await grep -q "waiting for another run" log
	kill $!
	finish
	[ "$status" -eq 2 ]
}

@test "a grandchild in a session of its own does not outlive kill -9, nor does the scratch folder" {
	"${RUN[@]}" forks.tbm 3>&- &
	await test -s pid
	kill -9 $!
	finish
	await is_gone "$(cat pid)"
	"${RUN[@]}" naps.tbm
	[ -z "$(find "$WARM_CACHE/tmp" -maxdepth 1 -name "run-$!-*")" ]
}

# bats test_tags=slow
@test "the user's settings for make, the compilers, Valgrind and the loader change nothing" {
	echo --undef-value-errors=no >.valgrindrc
	echo '#error not this one' >limits.h
	echo "#include <limits.h> /* $BATS_TEST_TMPDIR */" >stub.c
	run env --ignore-signal=CHLD --block-signal GNUMAKEFLAGS=-n CPATH="$PWD" TMPDIR=/missing \
		VALGRIND_OPTS=--undef-value-errors=no TBMFUZZ_SKIP=everything \
		"$TBMFUZZ" run "${UNRULY[@]}" --stub stub.c --san valgrind unset.tbm
	expect 1 "FAILED unset.tbm: uninitialized"

	# ASan refuses to start behind any other library.
	LD_PRELOAD=libm.so.6 "$TBMFUZZ" run --pg 18 naps.tbm <&- >&-
	(ulimit -S -v 2000000 -n 16 && "$TBMFUZZ" run --pg 18 naps.tbm)
	run bash -c 'ulimit -v 2000000 && exec "$@"' - "$TBMFUZZ" run --pg 18 naps.tbm
	expect 2 "ulimit -v is low"
}

# bats test_tags=slow
@test "damage to the cache is mended, and old runs go unless they are in use" {
	"${RUN[@]}" naps.tbm
	export TBMFUZZ_CACHE=$PWD/cache
	mkdir -p cache/runs/old-{1..110} cache/piped
	touch -d 2001-01-01 cache/runs/old-{1,2} cache/piped/{1..110}.patch
	cp -a "$WARM_CACHE/configure" cache
	touch cache/targets cache/tmp
	run replay --src "$RELEASE"
	outcome 0

	truncate -s 100 cache/targets/*/plain cache/stages/*/plain/src/backend/nodes/*.o \
		cache/headers/*/src/include/utils/errcodes.h
	echo '#error damaged' | tee -a cache/stages/*/tree/src/include/postgres.h
	rm cache/stages/*/tree/fuzzers/target/state.ld
	# As if another run were in the middle of a build.
	local objects=(cache/stages/*/plain/src/backend/nodes)
	touch "${objects[0]}"/{sedAbCdEf,stAbCdEf}
	run replay --src "$RELEASE"
	outcome 0 "is damaged (src/include/utils/errcodes.h)"
	ls "${objects[0]}"/{sedAbCdEf,stAbCdEf}

	exec {held}<cache/runs/old-1
	flock --shared "$held"
	run "$TBMFUZZ" fuzz --src "$RELEASE" --stub missing.c --no-corpus
	[ -d cache/runs/old-1 ]
	[ ! -e cache/runs/old-2 ]
	[ "$(find cache/piped -type f | wc -l)" -eq 100 ]
}
