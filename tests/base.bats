#!/usr/bin/env bats
# A target's base: which commit it is, and what it excuses.

load helpers
load targets

# master is the release.  The branch `work` has one commit more, with a line that is not compiled.
setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	copy_release tree
	cd tree || return
	git init -q -b master
	git config user.name Tester
	git config user.email tester@example.org
	git add "$TIDBITMAP"
	git commit -qm Release
	git checkout -qb work
	plant "$TIDBITMAP" '#ifdef NEVER\n\tcommitted();\n#endif\n\tpfree(palloc(1));'
	git commit -qam Work
}

setup() {
	cd "$BATS_FILE_TMPDIR/tree" || return
	OUT=$BATS_TEST_TMPDIR/out
}

teardown() {
	git checkout -q work
	git for-each-ref --format='delete %(refname)' refs/remotes refs/heads/REL_18_STABLE | git update-ref --stdin
	git config --remove-section branch.work || true
}

# base_is REV TEXT [OPTION...]
base_is() {
	local hash

	hash=$(git rev-parse --short=12 "$1")
	run replay --src . --out "$OUT" "${@:3}"
	outcome 0 "The base is " "commit $hash ($2"
	summary_has "$OUT" ".base | contains(\"$hash\")"
}

@test "a committed branch is judged since its merge base, and .git is not written to" {
	touch "$BATS_TEST_TMPDIR/start"
	base_is master "the merge base with master"
	summary_has "$OUT" '[.patch.not_compiled[].text] == ["committed();"]'
	[ -z "$(find .git -newer "$BATS_TEST_TMPDIR/start")" ]
}

@test "the branch's copy on a fork is passed over, and the nearest trunk is taken" {
	git config remote.fork.fetch '+refs/heads/*:refs/remotes/fork/*'
	git config branch.work.remote fork
	git config branch.work.merge refs/heads/work
	git update-ref refs/remotes/fork/work HEAD
	base_is master "the merge base with master"

	git branch REL_18_STABLE
	git checkout -q --detach
	base_is HEAD "the last commit, which REL_18_STABLE has too"
}

@test "--since names the base, or is refused with the cause" {
	base_is HEAD "--since HEAD" --since HEAD
	summary_has "$OUT" '.patch == null'
	run replay --src . --since nowhere
	outcome 2 '"nowhere" names no commit'
	run replay --src "$RELEASE" --since HEAD
	outcome 2 "not a git checkout"
	run replay --since HEAD
	outcome 2 "needs --src"
}

@test "a C file that the branch adds is linked, also below a patch" {
	git checkout -q -b helper
	printf 'int helper(void);\nint helper(void) { return 0; }\n' >src/backend/lib/helper.c
	plant "$TIDBITMAP" '{ extern int helper(void); helper(); }'
	git add src/backend/lib/helper.c "$TIDBITMAP"
	git commit -qm Helper
	run replay --src . --with sort
	outcome 0
}

# bats test_tags=slow
@test "a union may keep as many exact pages as the base does, and no more" {
	run "$TBMFUZZ" run --san none --src . "$ROOT/corpus/postgres/union-raises-limit.tbm"
	outcome 0
	run "$TBMFUZZ" run --san none --src . --since master --with memory-union-unlimited \
		"$(regression_of memory-union-unlimited)"
	outcome 1 "exact pages" "--since $(git rev-parse --short=12 master)"
}

@test "a base that cannot be built is named, and is no error" {
	git checkout -q -b broken master
	plant "$TIDBITMAP" 'missing_function();'
	git commit -qam Broken
	git checkout -q work
	run "$TBMFUZZ" run --san none --src . --since broken "$ROOT/corpus/postgres/union-raises-limit.tbm"
	outcome 0 "needs the base, which cannot be built" "missing_function"
}
