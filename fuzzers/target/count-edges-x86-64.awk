# Reads the assembly of the fast build, and adds a rough count of work to each edge counter.
# It only guides the search, so nothing is compared with the alarm.  Each branch of the patch also gets
# a 32-bit counter, which engines/aim.c reads.
#
# An exported function that the patch leaves alone loses its counters, which cost a tenth of the time.
# A static one keeps them, to show a patch that calls it too often.  With no patch, all are kept.
#
# usage: awk -f count-edges-x86-64.awk LINES ASSEMBLY    LINES is as for aimed-comparisons.awk.

FILENAME == ARGV[1] { changed[$0]; next }

$1 == ".file" { name[$2] = $NF; gsub(/^.*\/|"/, "", name[$2]) }
$1 == ".globl" { exported[$2] }
$1 == ".type" && $2 ~ /,@function$/ { current = substr($2, 1, index($2, ",") - 1) }
$1 == ".loc" && (name[$2] " " $3) in changed {
	has_patch = patched[current] = 1
	if (within[counter] == current)
		is_branch[counter]
}

{ rows[++count] = $0; within[count] = current }

/^\t(addb\t\$1, |incb\t)\.L__sancov_gen_[.0-9+]*\(%rip\)$/ { is_counter[counter = count] }

END {
	for (i = 1; i <= count; i++) {
		if (!(i in is_counter))
			print rows[i]
		else if (!has_patch || patched[within[i]] || !(within[i] in exported))
			print rows[i] "\n\tincq shim(%rip)"
		if (i in is_branch)
			print "\tincl 7003f(%rip)\n\t.pushsection tbmfuzz_hits, \"aw\"\n\t.balign 4\n7003:\t.long 0\n\t.popsection"
	}
}
