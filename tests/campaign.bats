#!/usr/bin/env bats
# Continuous fuzzing: what a campaign publishes, and what it survives.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	SHORT=(--with none --no-corpus --jobs 1)
}

# Each stored input is still named after its contents.  A temporary file has a longer name.
store_is_whole() {
	[ -n "$(ls state/corpus)" ]
	(cd state/corpus && for name in *; do [ ${#name} -ne 40 ] || echo "$name  $name"; done | sha1sum --check --quiet)
}

# Every child inherits the variable, however it was started.
nothing_is_left() {
	for _ in $(seq 100); do
		grep -qsxz "CAMPAIGN_MARK=$PWD" /proc/[0-9]*/environ || return 0
		sleep 0.1
	done
	return 1
}

# stop_with SIGNAL SECONDS FILE ends a campaign once the pattern FILE matches, and sets $status.
stop_with() {
	CAMPAIGN_MARK=$PWD "$TBMFUZZ" campaign "${SHORT[@]}" --time "$2" --out out state >log 2>&1 3>&- &
	local pid=$!

	until compgen -G "$3" >/dev/null; do
		kill -0 $pid
		sleep 0.1
	done
	sleep 0.5
	kill "-$1" $pid
	status=0
	wait $pid || status=$?
}

# results_say TEXT checks that all four results have the text, and that none of them is a pass.
results_say() {
	local file

	for file in out/{index.html,summary.md,junit.xml,summary.json}; do
		grep -q "$1" "$file" || { echo "$file lacks: $1" && return 1; }
	done
	xmllint --noout out/junit.xml
	grep -q '<failure' out/junit.xml
	summary_has out '.status != 0'
	! grep "nothing found\|class='pass'" out/{index.html,summary.md,summary.json}
}

@test "a campaign publishes its results, and the next one resumes, past a damaged file" {
	run "$ROOT/ci/campaign.sh" state out "${SHORT[@]}" --time 5
	expect 0 "both engines found the planted bug" "libFuzzer" "AFL++" "valgrind" "PASS: "
	xmllint --noout out/junit.xml
	grep -q 'nothing found' out/summary.md
	grep -q "class='engine'.*>AFL++<" out/index.html
	summary_has out '.status == 0 and .cause == null'
	[ -s out/coverage/index.html ]
	store_is_whole

	stored=$(find state/corpus -type f | wc -l)
	echo damage >>"$(find state/corpus -type f | head -n 1)"
	run "$ROOT/ci/campaign.sh" state out "${SHORT[@]}" --time 2
	expect 0 "is damaged" "replayed $((stored - 1)) inputs"
	[ "$(find state/damaged -type f | wc -l)" -eq 1 ]
	jq -e 'length == 2' state/history.json

	# A run that fails early takes the place of the green one, and deletes nothing else.
	echo mine >out/coverage/notes
	run "$TBMFUZZ" campaign --patch missing.patch --out out state
	expect 2
	results_say missing.patch
	[ ! -e out/coverage ]
	grep -q mine out/earlier/*/coverage/notes
}

# bats test_tags=slow
@test "a campaign goes on after a finding, and knows it the next time; names stay text" {
	patch='<b>a*b_"c".patch'
	cp "$ROOT/fuzzers/patches/bugs/real-lossy-no-recheck.patch" "$patch"
	run "$TBMFUZZ" campaign --patch "$patch" --no-corpus --jobs 1 --time 2 --out out state
	expect 1 "1 new and 0 known" "AFL++"
	run "$TBMFUZZ" campaign --patch "$patch" --no-corpus --jobs 1 --time 2 --out out state
	expect 1 "0 new and 1 known"
	summary_has out '.findings | length == 1 and .[0].known'
	[ -s "out/$(grep -o "findings/[^']*/report.txt" out/index.html)" ]
	xmllint --noout out/junit.xml
	[ "$(grep -m 1 -o '<h2>[^<]*' out/index.html)" = "<h2>Findings" ]
	run grep '<b>' out/index.html out/summary.md
	expect 1

	# A stored finding that passes now was another fault, whatever its name.
	echo 'create b0' >"$(echo state/findings/*)/min.tbm"
	run "$TBMFUZZ" campaign --patch "$patch" --no-corpus --jobs 1 --time 1 --out out state
	expect 1 "1 new and 0 known"
	[ "$(find state/findings -name report.txt | wc -l)" -eq 2 ]
}

@test "a finding is published at once, outlasts SIGTERM, and a second campaign spoils nothing" {
	mkdir -p out/findings/old
	"$TBMFUZZ" campaign --with real-lossy-no-recheck --no-corpus --jobs 1 --out out state >log 2>&1 3>&- &
	pid=$!
	until grep -qs lost-recheck out/summary.md; do
		kill -0 $pid
		sleep 0.1
	done
	run "$ROOT/ci/campaign.sh" state out
	kill -TERM $pid
	cp out/summary.md during.md
	wait $pid || [ $? -eq 1 ]
	expect 2 "another campaign is using"
	grep -q lost-recheck during.md
	results_say lost-recheck
	results_say interrupted
	[ ! -e out/findings/old ]
	[ -d "$(echo out/earlier/*/findings/old)" ]
}

# bats test_tags=slow
@test "a canary that is not found fails the campaign" {
	run "$TBMFUZZ" campaign "${SHORT[@]}" --canary variants/tight-intersect --time 1 --out out state
	expect 2 "the canary failed"
	results_say "the canary failed"
}

@test "SIGINT and SIGTERM keep the store whole, and leave no process" {
	for signal in INT TERM; do
		rm -rf out
		stop_with $signal 600 'out/logs/libfuzzer-*'
		[ "$status" -eq 2 ]
		grep -q "NO VERDICT" log
		results_say interrupted
		store_is_whole
		nothing_is_left
	done
}

# bats test_tags=slow
@test "kill -9 under either engine keeps the store whole, and the next run resumes" {
	stop_with KILL 600 'state/corpus/*'
	results_say "no verdict yet"
	store_is_whole
	nothing_is_left
	stored=$(find state/corpus -type f ! -name '*.*' | wc -l)
	stop_with KILL 6 'out/logs/afl-*'
	grep -q "replayed $stored inputs" log
	store_is_whole
	nothing_is_left
}

@test "a full disk is status 2, and what was stored stays whole" {
	unshare -rm true 2>/dev/null || skip "needs a mount namespace"
	mkdir small
	# shellcheck disable=SC2016 # for the inner shell
	run unshare -rm sh -c 'mount -t tmpfs -o size=64k none small; "$@"; s=$?; cp -R small state; exit $s' - \
		"$TBMFUZZ" campaign "${SHORT[@]}" --time 4 --out out small
	expect 2 "No space left on device"
	store_is_whole
	run "$TBMFUZZ" run --with none state/corpus
	expect 0
}

@test "two campaigns cannot share a store" {
	mkdir state
	run flock state/lock "$TBMFUZZ" campaign --out out state
	expect 2 "another campaign is using"
	results_say "another campaign is using"
}

# bats test_tags=slow
@test "a crash that does not replay is kept, and is neither a finding nor a pass" {
	cat >once.c <<-'EOF'
		#include "postgres.h"
		#include "utils/palloc.h"

		/* A stub's static data is not restored, so this fails only in a long-lived process. */
		void *
		palloc(Size size)
		{
			static int calls;

			if (++calls == 500)
				abort();
			return MemoryContextAlloc(CurrentMemoryContext, size);
		}
	EOF
	run "$TBMFUZZ" fuzz --with none --stub once.c --no-corpus --time 60 --seed 1 --out out
	expect 2 "a crash did not replay"
	summary_has out '.findings[0].kind == "not-replayed"'
	[ -s "$(jq -r '.findings[0].dir' out/summary.json)/input" ]
	run "$TBMFUZZ" campaign "${SHORT[@]}" --stub once.c --time 2 --seed 1 --out out state
	expect 2 "a crash did not replay"
	results_say "a crash did not replay"
}
