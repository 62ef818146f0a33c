#!/usr/bin/env bats
# A series of three patches, saved in many ways.  MANGLE_SEED and MANGLE_ROUNDS choose others.
# shellcheck disable=SC2154 # mangle sets recipe

load helpers
load targets
load mangle

# The first two patches pass on their own, so losing any of the third's last hunk would give a PASS.
make_series() {
	git init -q "$1"
	(
		cd "$1" || exit
		git config user.name Tester
		git config user.email tester@example.org
		(cd "$RELEASE" && cp --parents "$TIDBITMAP" src/backend/access/nbtree/nbtree.c "$OLDPWD")
		git add .
		git commit -qm Release
		sed -i '3s/$/ (one)/' "$TIDBITMAP"
		git commit -qam First
		sed -i '3s/$/ (two)/' "$TIDBITMAP" src/backend/access/nbtree/nbtree.c
		git commit -qam Second -m 'From here on, nbtree too.'
		sed -i '3s/$/ (three)/' "$TIDBITMAP"
		plant "$TIDBITMAP" "$2"
		git commit -qam Third
	)
}

setup_file() {
	replay --pg 18
	make_series "$BATS_FILE_TMPDIR/buggy" 'Assert(!"planted");'
	make_series "$BATS_FILE_TMPDIR/correct" 'Assert(tbm->mcxt != NULL);'
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	SEED=${MANGLE_SEED:-1}
	ROUNDS=${MANGLE_ROUNDS:-3}
}

@test "no damaged form of a buggy series passes" {
	count=0
	for ((round = 0; round < ROUNDS; round++)); do
		for damage in "${DAMAGES[@]}"; do
			mangle $((SEED + count++)) "$BATS_FILE_TMPDIR/buggy" "$damage"
			run replay --patch saved
			echo "$recipe"
			outcome 1 '!"planted"' >/dev/null || outcome 2 saved || outcome 2 "does not apply"
		done
	done
}

@test "every lossless form of a buggy series gives the finding" {
	for ((round = 0; round < ROUNDS * 3; round++)); do
		mangle $((SEED + round + 1000)) "$BATS_FILE_TMPDIR/buggy"
		run replay --patch saved
		echo "$recipe"
		outcome 1 '!"planted"'
	done
}

# bats test_tags=slow
@test "every lossless form of a correct series passes, with all three patches" {
	for ((round = 0; round < ROUNDS * 8; round++)); do
		mangle $((SEED + round)) "$BATS_FILE_TMPDIR/correct"
		run replay --patch saved
		echo "$recipe"
		outcome 0
		[ "$(grep -c ': applying ' <<<"$output")" -eq 3 ]
	done
}
