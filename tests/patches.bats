#!/usr/bin/env bats
# Patches as people bring them.  Each form of the planted one must end in the same failed Assert.

load helpers
load targets

setup_file() {
	replay --pg 18
	cd "$BATS_FILE_TMPDIR" || return
	git init -q repo
	cd repo || return
	git config user.name Tester
	git config user.email tester@example.org
	(cd "$RELEASE" && cp --parents "$TIDBITMAP" src/include/{lib/simplehash.h,nodes/tidbitmap.h} \
		src/backend/access/nbtree/nbtree.c "$OLDPWD")
	git add .
	git commit -qm Release
	git tag release
	plant "$TIDBITMAP" 'Assert(!"planted");'
	git diff >../planted.patch
	git checkout -q .
}

setup() {
	cp -a "$BATS_FILE_TMPDIR/repo" "$BATS_TEST_TMPDIR"
	cd "$BATS_TEST_TMPDIR/repo" || return
	PLANTED=$BATS_FILE_TMPDIR/planted.patch
}

finds_planted() {
	run replay "$@"
	outcome 1 '!"planted"'
}

@test "git diff, -p0, a deep prefix, a subfolder's diff and a context diff" {
	finds_planted --patch "$PLANTED"
	git apply "$PLANTED"
	git diff --no-prefix >p0
	git diff --src-prefix=/home/me/old/ --dst-prefix=../new/ >deep
	git -C src/backend/nodes diff --relative >subfolder
	diff -c "$RELEASE/$TIDBITMAP" "$TIDBITMAP" >context || true
	for form in p0 deep subfolder context; do finds_planted --patch $form; done
}

@test "gzip, CRLF, UTF-16, mail text, an offset, an odd name and a pipe" {
	gzip <"$PLANTED" >form.gz
	sed 's/$/\r/' "$PLANTED" >form.crlf
	iconv -t UTF-16 form.crlf >form.utf16
	{ printf 'Hi,\n\n> - old\n--- see below\n\n'; cat "$PLANTED"; printf -- '-- \nMe\n'; } >form.mail
	sed -E 's/^@@ -[0-9]+(,[0-9]+) \+[0-9]+/@@ -9\1 +9/' "$PLANTED" >form.offset
	cp "$PLANTED" "form.it's \$a (1)"
	for form in form.*; do finds_planted --patch "$form"; done
	finds_planted --patch /dev/stdin <"$PLANTED"
}

@test "an mbox with a base64, a gzipped or a quoted-printable part" {
	mbox() {
		printf 'From me@example.org Mon Sep 17 00:00:00 2001\n'
		printf 'Content-Type: multipart/mixed;\n boundary="cut"\n\n--cut\n\nSee attached.\n--cut\n'
		printf 'Content-Transfer-Encoding: %s\nContent-Type: text/x-diff\n\n' "$1"
		cat
		printf -- '--cut--\n'
	}
	base64 "$PLANTED" | mbox base64 >plain.mbox
	gzip <"$PLANTED" | base64 | mbox base64 >gzip.mbox
	sed 's/=/=3D/g; s/\t/=09/g; s/planted/plan=\nted/' "$PLANTED" | mbox quoted-printable >qp.mbox
	for form in *.mbox; do finds_planted --patch "$form"; done
}

@test "a format-patch series, as a folder and as one file" {
	plant "$TIDBITMAP" 'Assert(!"first");'
	git commit -qam First
	echo '/* batching */' >>src/backend/access/nbtree/nbtree.c
	git commit -qam Second
	sed -i 's/!"first"/!"planted"/' "$TIDBITMAP"
	git commit -qam Third
	git format-patch -q --cover-letter -o series release
	git format-patch --stdout release >series.mbox
	finds_planted --patch series.mbox
	finds_planted --patch series
	outcome 1 "0002-Second.patch changes nothing that tbmfuzz compiles"
}

# Two commits that are independent of each other, as 0001-First.patch and 0002-Second.patch.
two_patches() {
	sed -i '3s/$/ (first)/' src/include/nodes/tidbitmap.h
	git commit -qam First
	git apply "$PLANTED"
	git commit -qam Second
	git format-patch -q "$@" release
}

@test "a series is judged over all options, and a part of it needs --partial" {
	two_patches
	finds_planted --patch 0002-* --patch 0001-*
	run replay --patch 0002-*
	outcome 2 "0002-Second.patch:6: patch 1/2" --partial
	finds_planted --patch 0002-* --partial
	outcome 1 "passed over the rest of the series" "0002-Second.patch --partial"
}

@test "the last version counts, a copy counts once, and the replay names the folder once" {
	two_patches -v3 -o all
	sed 's/PATCH v3/PATCH v2/; s/planted/earlier/' all/v3-0002-* >all/old
	cp all/v3-0001-* all/again
	finds_planted --patch all
	outcome 1 "all/old:6: an earlier version" "a copy of" "--pg 18 --patch $PWD/all --san"
	sed -i 's/PATCH v2/PATCH v3/' all/old
	run replay --patch all
	outcome 2 "both are patch 2/2"
}

@test "a log applies oldest first, and a quoted diff must be among the patches" {
	two_patches
	git log -p release.. >'./log'
	finds_planted --patch log
	outcome 1 "applying log [1] (+1 -1)"
	sed 's/^/> /' "$PLANTED" >reply
	finds_planted --patch log --patch reply
	outcome 1 "passed over reply:1: a quoted diff"
	run replay --patch <(git diff release HEAD~) --patch reply
	outcome 2 "reply:1: this quoted diff is not among the patches"
}

@test "a cover letter's diffstat shows a missing patch" {
	two_patches --cover-letter -N -o all
	rm all/0002-*
	run replay --patch all
	outcome 2 "0000-cover-letter.patch:" "the diffstat lists tidbitmap.c"
}

@test "a flowed mail and its HTML twin apply once, and HTML alone is refused" {
	html() { printf 'Content-Type: text/html\n\n' && sed 's/>/\&gt;/g; s,.*,<p>&</p>,' "$PLANTED"; }
	{
		printf 'Content-Type: multipart/alternative; boundary=b\n\n--b\n'
		printf 'Content-Type: text/plain; format=flowed\n\n'
		sed 's/^ /  /; s/mcxt = /&\n/' "$PLANTED"
		echo --b && html && echo --b--
	} >both.eml
	finds_planted --patch both.eml
	run replay --patch <(html)
	outcome 2 "in HTML"
	run replay --patch <(sed '$d' both.eml)
	outcome 2 "cut short"
}

@test "a flaw in a file that we do not build cannot hide the next file" {
	for counts in '1,7 +1,8' '1,9 +1,9'; do
		printf -- '--- a/doc/x\n+++ b/doc/x\n@@ -%s @@\n-a\n+b\n' "$counts" >swallows
		tail -n +3 "$PLANTED" >>swallows
		run replay --patch swallows
		outcome 2 "swallows:3: hunk #1 does not have the lines"
	done
	sed -i '20s/$/ (other)/' src/backend/access/nbtree/nbtree.c
	run replay --patch <(cat "$PLANTED" && git diff | head -n -2)
	outcome 2 nbtree.c "cut short"
}

@test "the size limit holds for the sum of what is unpacked" {
	head -c 40M /dev/zero | gzip -1 | tee one >two
	run replay --patch <(cat one two)
	outcome 2 "the limit is 64 MB"
	tar -cf both one two
	run replay --patch both
	outcome 2 "both/two is too large when unpacked"
}

@test "a hunk that fails in a file that we do not build is ignored" {
	printf -- '--- a/%s\n+++ b/%s\n@@ -1 +1 @@\n-not there\n+x\n' \
		src/backend/access/nbtree/nbtree.c{,} | cat - "$PLANTED" >both
	finds_planted --patch both
}

@test "a new header, a new source file and a helper from the tree are built" {
	echo 'extern void extra(void);' >src/include/lib/extra.h
	mkdir src/backend/lib
	cat >src/backend/lib/extra.c <<-'END'
		#include "postgres.h"
		#include "nodes/bitmapset.h"
		void
		extra(void)
		{
			if (bms_is_member(70, bms_make_singleton(70)))
				Assert(!"planted");
		}
	END
	sed -i 's|^#include "postgres.h"|&\n#include "lib/extra.h"|' "$TIDBITMAP"
	plant "$TIDBITMAP" 'extra();'
	echo 'int never_called;' >"src/backend/lib/unused$$.c"
	git add .
	git diff --cached >new
	finds_planted --patch new
	[ -z "$(find "$WARM_CACHE/stages" -name "unused$$.*o")" ]
}

@test "a definition that a macro hides is found too" {
	mkdir src/backend/lib
	printf '#include "postgres.h"\n#define NAME(a) ex##a\nvoid NAME(tra)(void) { Assert(!"planted"); }\n' >src/backend/lib/hidden.c
	plant "$TIDBITMAP" '{ extern void extra(void); extra(); }'
	git add .
	git diff --cached >new
	finds_planted --patch new
}

@test "a patch to a header alone is compiled" {
	echo '#error planted in the header' >>src/include/lib/simplehash.h
	git diff >header
	run replay --patch header
	outcome 2 "cannot build" "src/include/lib/simplehash.h" "planted in the header"
}

@test "a patch that changes nothing we compile never passes, even beside one of ours" {
	echo '/* batching */' >>src/backend/access/nbtree/nbtree.c
	git diff >other
	run replay --with cache --patch other
	outcome 2 "changes nothing that tbmfuzz compiles" nbtree.c
}

@test "a patch that does not apply names the file and the hunk" {
	{ cat "$PLANTED"; printf '@@ -900 +901 @@\n-not there\n+x\n'; } >stale
	run replay --patch stale
	outcome 2 "stale does not apply to $TIDBITMAP" "Hunk #2"
	run replay --patch "$PLANTED" --patch "$PLANTED"
	outcome 2 "already applied"
}

@test "a patch that was cut short or edited is refused, not half applied" {
	sed '/planted/,$d' "$PLANTED" >short
	{ cat "$PLANTED"; echo '+one more line'; } >edited
	for form in short edited; do
		run replay --patch $form
		outcome 2 "hunk #1 does not have the lines"
	done
}

@test "no patch writes outside our copy" {
	new_file() { printf -- '--- /dev/null\n+++ %s\n@@ -0,0 +1 @@\n+%s\n' "$1" "$2"; }
	for name in "$PWD/escaped" "b/src/backend/../../../../../../../../..$PWD/escaped"; do
		new_file "$name" x | cat "$PLANTED" - >outside
		run replay --patch outside
		outcome 2 "outside the tree"
	done
	{
		printf 'diff --git a/src/include/link b/src/include/link\nnew file mode 120000\n'
		new_file b/src/include/link "$PWD"
		new_file b/src/include/link/escaped x
		cat "$PLANTED"
	} >through-link
	finds_planted --patch through-link
	[ ! -e escaped ]
}

@test "a missing file, a file with no diff and an unknown name are refused" {
	run replay --patch absent
	outcome 2 "cannot read the patch absent"
	run replay --patch "$TIDBITMAP"
	outcome 2 "holds no diff"
	run replay --with xyzzy
	outcome 2 "no patch named 'xyzzy'" fuzzers/patches
}

@test "a shipped patch brings what it requires, once" {
	for names in cache-no-callback cache,bugs/cache-no-callback; do
		run replay --with $names
		outcome 0 " + cache + bugs/cache-no-callback"
		[[ $output != *"cache + cache "* ]]
	done
}

@test "a missing symbol is named, and a stub supplies it or replaces the shim's" {
	plant "$TIDBITMAP" '{ extern void wanted(void); wanted(); }'
	git diff >needy
	run replay --patch needy
	outcome 2 "Nothing defines wanted" --stub
	printf '#include "postgres.h"\nvoid wanted(void) { Assert(!"planted"); }\n' >'my stub.c'
	finds_planted --patch needy --stub 'my stub.c'
	printf '#include "postgres.h"\nvoid pfree(void *p) { Assert(!"planted"); }\n' >pfree.c
	finds_planted --pg 18 --stub pfree.c
}

@test "a changed signature is named, and an adapter follows it" {
	sed -i -E 's/^((extern .*)?tbm_create\()/\1int hint, /' "$TIDBITMAP" src/include/nodes/tidbitmap.h
	git diff >signature
	run replay --patch signature
	outcome 2 tbm_create --adapter
	cat >adapter.c <<-'END'
		#include "postgres.h"
		#include "nodes/tidbitmap.h"
		#define tbm_create(limit, area) tbm_create(0, limit, area)
		#include "target/adapter_18.c"
	END
	run replay --patch signature --adapter adapter.c
	outcome 0
}
