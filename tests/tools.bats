#!/usr/bin/env bats
# Other machines: tools that cannot run, other versions, other systems.

load helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir bin
	PATH=$PWD/bin:$PATH
	echo 'create b0' >one.tbm
}

# program NAME SCRIPT puts it first on the path.
program() {
	printf '#!/bin/sh\n%s\n' "$2" >"bin/$1"
	chmod +x "bin/$1"
}

@test "a tool that cannot run is named first, and the verdict names one that was left out" {
	program valgrind 'echo "no Valgrind today" >&2; exit 1'
	run "$TBMFUZZ" regress one.tbm
	expect 2 "valgrind cannot run here" "no Valgrind today" "--without valgrind"
	[[ $output != *"inputs,"* ]]
	run "$TBMFUZZ" regress --with none --without valgrind --out out one.tbm
	expect 0 "Checks that were skipped: valgrind (--without)"
	summary_has out '.skipped_checks == [{kind: "valgrind", why: "--without"}]'
	run "$TBMFUZZ" regress --without purify
	expect 2 '--without does not know "purify"'
}

# bats test_tags=slow
@test "Valgrind gets DEBUGINFOD_URLS only if it cannot start without" {
	program valgrind "[ -n \"\$DEBUGINFOD_URLS\" ] || { echo 'a function redirection which is mandatory' >&2; exit 1; }
		DEBUGINFOD_URLS= exec $(PATH=${PATH#*:} command -v valgrind) \"\$@\""
	DEBUGINFOD_URLS=file://$PWD run "$TBMFUZZ" run --with none --san valgrind one.tbm
	expect 0
	DEBUGINFOD_URLS='' run "$TBMFUZZ" run --with none --san valgrind one.tbm
	expect 2 "set DEBUGINFOD_URLS"
}

@test "MSan is refused at once if opt does not run" {
	program "opt-$("${TBMFUZZ_CLANG:-clang}" -dumpversion | cut -d . -f 1)" 'echo "no opt today" >&2; exit 1'
	run "$TBMFUZZ" check --out out
	expect 2 "msan cannot run here" "no opt today" "--without msan"
}

@test "llvm-cov is that of clang's version, and check stops at once if that one fails" {
	program llvm-cov 'exit 1'
	run "$TBMFUZZ" coverage --with none --out out one.tbm
	expect 0
	program "llvm-cov-$("${TBMFUZZ_CLANG:-clang}" -dumpversion | cut -d . -f 1)" 'echo "wrong format" >&2; exit 1'
	run "$TBMFUZZ" check --out out
	expect 2 "coverage cannot run here" "wrong format" "--without coverage"
	[[ $output != *Checking* ]]
}

@test "an AFL++ that has no -G is not given it" {
	program afl-fuzz "case \"\$*\" in -h) exit 1 ;; *' -G'*) echo 'invalid option' >&2; exit 1 ;; esac
		exec $(PATH=${PATH#*:} command -v afl-fuzz) \"\$@\""
	run "$TBMFUZZ" fuzz --engine afl --with lost-recheck --no-corpus --seed 1 --time 120 --out out
	expect 1 lost-recheck
}

@test "set-up installs the clang that is named, and looks again" {
	program apt-get "echo \"\$*\" >>$PWD/calls"
	program id 'echo 0'
	TBMFUZZ_CLANG=clang-98 run "$ROOT/ci/setup.sh"
	expect 2 "still missing"
	grep -q 'install .* clang-98 llvm-98 libclang-rt-98-dev' calls
}

@test "set-up names the packages of Fedora and Arch, and the way on other systems" {
	for name in uname cut sort xargs echo dirname readlink; do
		ln -s "$(type -P $name)" bin/
	done
	program pacman true
	PATH=$PWD/bin run "$ROOT/ci/setup.sh"
	expect 2 "pacman -S --needed" " gmime3 " " compiler-rt "
	program dnf true
	PATH=$PWD/bin run "$ROOT/ci/setup.sh"
	expect 2 "dnf install" " gmime30-devel "
	rm bin/uname
	program uname 'echo Darwin'
	run "$ROOT/ci/setup.sh"
	expect 2 "Linux only" ci/Dockerfile
}

@test "a campaign's state comes back from the latest artifact of the project's own" {
	cat >artifacts.json <<-'END'
		{"artifacts": [
		 {"expired": false, "created_at": "3", "workflow_run": {"id": 3, "repository_id": 1, "head_repository_id": 2}},
		 {"expired": false, "created_at": "2", "workflow_run": {"id": 2, "repository_id": 1, "head_repository_id": 1}},
		 {"expired": false, "created_at": "1", "workflow_run": {"id": 1, "repository_id": 1, "head_repository_id": 1}}]}
	END
	# shellcheck disable=SC2016 # for the mock
	program gh 'if [ "$1" = api ]; then jq -r "$4" artifacts.json; else mkdir "$9" && echo "$3" >"$9/run"; fi'
	GITHUB_REPOSITORY=a/b "$ROOT/ci/restore-state.sh" state name
	[ "$(cat state/run)" = 2 ]
	echo '{"artifacts": []}' >artifacts.json
	GITHUB_REPOSITORY=a/b run "$ROOT/ci/restore-state.sh" other name
	expect 0 "no earlier name"
}
