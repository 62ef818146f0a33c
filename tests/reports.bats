#!/usr/bin/env bats
# What a stranger gets: the report, its plain program, and the exported test.

load helpers
load targets

# A patch as git format-patch writes it, whose bug needs the last page of a chunk.
setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	mkdir "my patches"
	{
		printf 'From %040d Mon Sep 17 00:00:00 2001\nSubject: [PATCH] Skip some work\n\n---\n' 1
		sed '/^tbm_add_page(/{n;s/$/\n\tif (pageno % 256 == 255)\n\t\treturn;/}' "$RELEASE/$TIDBITMAP" |
			diff -u --label "a/$TIDBITMAP" --label "b/$TIDBITMAP" "$RELEASE/$TIDBITMAP" - || true
	} >"my patches/skip.patch"
	printf 'create b0\nadd-page b0 block=0 pages=40 pattern=edges\n' >edges.tbm
	"$TBMFUZZ" run --patch "my patches/skip.patch" --out out edges.tbm >terminal.txt || [ $? -eq 1 ]
	cp out/findings/*/{report.txt,min.tbm} .
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
	PATCHED=(--patch "my patches/skip.patch")
}

@test "a report has the calls, the commit, the subject and the version, and no local path" {
	run cat report.txt
	expect 0 "tbm_add_page(b0, 255);" "commit:    REL_18_" "patch:     Skip some work" "version:   tbmfuzz " \
		"operation: tbm_iterate()"
	[[ $output != *[\ \']/[a-z]* ]]
	run sh -c "cd / && $(replay_line terminal.txt)"
	expect 1 "lost-"
}

@test "a program is reduced to a literal block and one page" {
	[ "$(tail -n 1 min.tbm)" = "add-page b0 block=255" ]
}

@test "a program whose fault would slide to another line is reduced within its call" {
	printf '%s\n' 'create b1' 'batch b1 pages=9' 'free b1' 'create b0 limit=25kB shared' 'lossify b0' 'prepare s0 b0' \
		'free b0' 'attach i0 s0' 'create b2' 'add b2' >"$BATS_TEST_TMPDIR/long.tbm"
	run "$TBMFUZZ" run --with hard-ticket-shared-iterate-bookmark-refcount --out "$BATS_TEST_TMPDIR/out" \
		"$BATS_TEST_TMPDIR/long.tbm"
	expect 1 tbm_attach_shared_iterate
	[ "$(wc -l <"$(jq -r '.findings[0].dir' "$BATS_TEST_TMPDIR/out/summary.json")/min.tbm")" -le 6 ]
}

@test "a report replays as it is, quoted, wrapped, and inside an encoded mail" {
	sed 's/^/> > /;s/$/\r/;1i On Monday you wrote:' report.txt >quoted.txt
	fold -sw 30 report.txt | sed 's/^/> /' >wrapped.txt
	{
		printf 'Subject: Re: a bug\nContent-Type: text/plain\nContent-Transfer-Encoding: base64\n\n'
		base64 quoted.txt
	} >mail.eml
	for file in report.txt quoted.txt wrapped.txt mail.eml; do
		run "$TBMFUZZ" run "${PATCHED[@]}" $file
		expect 1 "block:     255"
	done
	run "$TBMFUZZ" run --with none mail.eml
	expect 0 "1 input"
}

@test "a report that is cut short or edited gets no verdict" {
	sed '/^Replay:/,$d' report.txt >cut.txt
	run "$TBMFUZZ" run "${PATCHED[@]}" cut.txt
	expect 2 "cut short"
	sed 's/block=255/block=25/' report.txt >edited.txt
	run "$TBMFUZZ" run "${PATCHED[@]}" edited.txt
	expect 2 "checksum"
}

@test "three calls are exported in few lines, alone or as a test module" {
	run "$TBMFUZZ" export "${PATCHED[@]}" -o repro.c --module test_last_page report.txt
	expect 0 "fails on PostgreSQL"
	[ "$(wc -l <repro.c)" -le 35 ]
	ls test_last_page/{Makefile,meson.build,test_last_page{.c,.control,--1.0.sql},{sql/*.sql,expected/*.out}}
}

@test "an export says if only a sanitizer shows its fault, and runs under that one" {
	run "$TBMFUZZ" export --with undefined-shift -o shift.c "$(regression_of undefined-shift)"
	expect 0
	grep -q "Only a sanitizer shows the fault" shift.c
	run "$TBMFUZZ" run --with undefined-shift shift.c
	expect 1 "shift exponent"
	run "$TBMFUZZ" run --with undefined-shift --san none shift.c
	expect 0
}
