# Adds a rough count of work to each edge counter of the fast build.  It only guides the search, so
# nothing is compared with the alarm.  Each branch of the patch also gets a 32-bit counter, which
# engines/aim.c reads.  It follows patch-lines.awk.
#
# An exported function that the patch leaves alone loses its counters, which cost a tenth of the time.
# A static one keeps them, to show a patch that calls it too often.  With no patch, all are kept.

function assembly(text) {
	printf "  call void asm sideeffect \"%s\", \"~{flags}\"()\n", text
}

END {
	for (i = 1; i <= count; i++) {
		if (rows[i] ~ /^define /)
			exported[current = i] = rows[i] !~ /^define internal /
		within[i] = current
		if (rows[i] ~ /^  store i8 .*@__sancov_gen_/)
			is_counter[counter = i]
		else if (rows[i] ~ /^  / && rows[i] !~ /@llvm\.(dbg|lifetime)|@__sancov_gen_/ && is_changed(rows[i])) {
			has_patch = patched[current] = 1
			if (within[counter] == current)
				is_branch[counter]
		}
	}
	for (i = 1; i <= count; i++) {
		if ((i in is_counter) && has_patch && exported[within[i]] && !patched[within[i]])
			continue
		print rows[i]
		if (i in is_counter)
			assembly("incq shim(%rip)")
		if (i in is_branch)
			assembly("incl 7003f(%rip); .pushsection tbmfuzz_hits, \\22aw\\22; .balign 4; 7003: .long 0; .popsection")
	}
}
