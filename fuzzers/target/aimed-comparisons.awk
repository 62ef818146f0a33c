# Reads LLVM's IR, and keeps the hooks of only those comparisons that are on the patch's lines.
# The others tell the search nothing, and cost it a tenth of its time even if they are never called.
#
# usage: awk -f aimed-comparisons.awk LINES IR    LINES has a file's name and a number in each row.

# What follows the label, up to the next comma or bracket.
function after(label, text) {
	return match(text, label "[^,)]+") ? substr(text, RSTART + length(label), RLENGTH - length(label)) : ""
}

FILENAME == ARGV[1] { changed[$0]; next }

{ rows[++count] = $0 }

/^![0-9]+ = !DILocation\(/ { line[$1] = after("line: ", $0); scope[$1] = after("scope: ", $0) }
/^![0-9]+ = (distinct )?!DI(Subprogram|LexicalBlock)/ { file[$1] = after("file: ", $0) }
/^![0-9]+ = !DIFile\(/ { name[$1] = after("filename: ", $0); gsub(/^.*\/|"/, "", name[$1]) }

END {
	for (i = 1; i <= count; i++) {
		if (rows[i] ~ /call void @__sanitizer_cov_trace_(cmp|const_cmp|switch)/) {
			place = after("!dbg ", rows[i])
			if (!((name[file[scope[place]]] " " line[place]) in changed))
				continue
		}
		print rows[i]
	}
}
