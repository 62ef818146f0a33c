#!/usr/bin/env bats
# The user's own tree, other releases and block sizes, and the cache of builds.

load helpers
load targets

setup_file() {
	replay --pg 18
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

listing() {
	find "$1" -printf '%p %s %T@\n' | sort
}

@test "an edit to an included file is picked up, another rebuilds nothing, and the tree is only read" {
	tree="my tree's \$copy"
	copy_release "$tree"
	sed -i '$a /* not ours */' "$tree/src/backend/access/nbtree/nbtree.c"
	listing "$tree" >before
	run replay --src "$tree"
	outcome 0
	[[ $output != *building* ]]
	listing "$tree" | cmp - before

	sed -i '$a #error edited' "$tree/src/include/lib/simplehash.h"
	run replay --src "$tree"
	outcome 2 "simplehash.h" edited
}

# bats test_tags=slow
@test "what configure or meson left in a tree is not used" {
	copy_release tree
	mkdir -p tree/build/{meson-info,src/include}
	for stale in {build/,}src/include/pg_config.h src/include/catalog/pg_attribute_d.h; do
		echo '#error stale' >"tree/$stale"
	done
	ln -s /moved/away/errcodes.h tree/src/include/utils/errcodes.h
	touch tree/src/include/{utils/header-stamp,catalog/bki-stamp}

	# A new error code also has the headers generated again, from this tree.
	sed -i '$a XX999    E    ERRCODE_PLANTED    planted' tree/src/backend/utils/errcodes.txt
	plant "tree/$TIDBITMAP" 'Assert(ERRCODE_PLANTED == 0);'
	run replay --src tree
	outcome 1 ERRCODE_PLANTED

	run replay --src tree/build
	outcome 2 "meson's build folder"
}

@test "a wrong folder, version or block size is refused" {
	run replay --src absent
	outcome 2 "there is no folder"
	run replay --src .
	outcome 2 "not the top of a PostgreSQL source tree"
	run replay --src "$RELEASE" --pg 17
	outcome 2 "--pg says 17"
	run replay --pg 13
	outcome 2 "from 14 on"
	run replay --blcksz 3
	outcome 2 "--blcksz"
}

@test "a failed configure names a log that is still there, and an option reaches it" {
	run replay --pg 18 --configure CFLAGS=--no-such-flag
	outcome 2 "--configure"
	grep -q -e --no-such-flag "$(sed -n 's/^Its log is //p' <<<"$output")"
	run replay --pg 18 --configure --with-nonsense
	outcome 2 "unrecognized options: --with-nonsense"
	run replay --pg 18 --configure --help
	outcome 2 "--configure takes"
}

@test "PostgreSQL 15 runs, and its inline GetMemoryChunkContext() works" {
	replay --pg 15
	RELEASE=$WARM_CACHE/source/15 copy_release tree
	sed -i 's|^#include "utils/dsa.h"|&\n#include "utils/memutils.h"|' "tree/$TIDBITMAP"
	plant "tree/$TIDBITMAP" 'Assert(GetMemoryChunkContext(tbm) == tbm->mcxt);'
	run replay --src tree
	outcome 0 "PostgreSQL 15."
	plant "tree/$TIDBITMAP" '{ char *p = palloc(8); p[-1] = 1; pfree(p); }'
	run replay --src tree
	outcome 1 "header in front"
}

@test "the adapter follows the header, whatever the version number" {
	copy_release tree
	sed -i '/^tbm_exhausted/s/tbm_exhausted/tbm_is_ended/' tree/src/include/nodes/tidbitmap.h
	sed -i 's/tbm_exhausted/tbm_is_ended/' "tree/$TIDBITMAP"
	run replay --src tree
	outcome 0
}

# bats test_tags=slow
@test "the block size reaches the target" {
	printf '#include "postgres.h"\nStaticAssertDecl(BLCKSZ == 1024, "wrong");\n' >size.c
	run replay --pg 18 --blcksz 1 --stub size.c
	outcome 0 "1 kB blocks"
}

# bats test_tags=slow
@test "two runs share a new cache with an odd name, which then keeps only the latest targets" {
	export TBMFUZZ_CACHE="$PWD/it's a \$cache #1"
	mkdir -p "$TBMFUZZ_CACHE"
	cp -a "$WARM_CACHE/configure" "$TBMFUZZ_CACHE"
	replay --src "$RELEASE" 3>&- &
	other=$!
	replay --src "$RELEASE"
	wait $other

	# A run holds its target with a shared lock, as this shell now does.
	targets=("$TBMFUZZ_CACHE"/targets/*)
	[ ${#targets[@]} -eq 1 ]
	exec {held}<"${targets[0]}"
	flock --shared $held
	export TBMFUZZ_CACHE_TARGETS=1
	echo 'int one;' >stub.c
	replay --src "$RELEASE" --stub stub.c
	[ -d "${targets[0]}" ]

	exec {held}<&-
	echo 'int two;' >stub.c
	replay --src "$RELEASE" --stub stub.c
	targets=("$TBMFUZZ_CACHE"/targets/*)
	[ ${#targets[@]} -eq 1 ]
}
