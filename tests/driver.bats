#!/usr/bin/env bats
# The harness itself under ASan and UBSan.  The builds that ship sanitize only PostgreSQL's side.

load helpers

# Links the sanitized harness to the objects of a real target, as $BATS_TEST_TMPDIR/replay.
link_sanitized() {
	local binary stage objects=()

	binary=$("$TBMFUZZ" binary --san asan --with "$1")
	# The debug information names the stages that the binary was built from.
	while read -r stage; do
		stage=${binary%/targets/*}/${stage%/tree}/asan
		[[ ! -d $stage ]] || mapfile -t -O "${#objects[@]}" objects < <(find "$stage" -name '*.o')
	done < <(grep -ao 'stages/[0-9a-f]*/tree' "$binary" | sort -u)
	"${TBMFUZZ_CLANG:-clang}" -fsanitize=address,undefined -fuse-ld=lld -no-pie "${objects[@]}" \
		"$ROOT/build/test/harness.o" -Wl,--gc-sections,-T,"$ROOT/fuzzers/target/state.ld" -lm \
		-o "$BATS_TEST_TMPDIR/replay"
}

# replays FOLDER [TEST...] replays the inputs that find picks, with the cache and with every optional call.
replays() {
	mapfile -t inputs < <(find "$@" -type f ! -name '*.md' ! -name '*.sql')
	for patches in cache presize,partition,tidstore; do
		link_sanitized $patches
		"$BATS_TEST_TMPDIR/replay" "${inputs[@]}" >"$BATS_TEST_TMPDIR/log"
		[[ $(grep -c ': ok$' "$BATS_TEST_TMPDIR/log") == "${#inputs[@]}" ]]
	done
}

@test "the sanitized harness replays the scenarios" {
	replays "$SCENARIOS" ! -name 'large-*'
}

# bats test_tags=slow
@test "the sanitized harness replays the whole corpus" {
	replays "$ROOT/corpus"
}
