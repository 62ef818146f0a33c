# Reads LLVM's IR into `rows`, for the scripts that treat the patch's lines apart.
#
# usage: awk -f patch-lines.awk -f SCRIPT LINES IR    LINES has a file's name and a number in each row.

# What follows the label, up to the next comma or bracket.
function after(label, text) {
	return match(text, label "[^,)]+") ? substr(text, RSTART + length(label), RLENGTH - length(label)) : ""
}

function is_changed(row,    place) {
	place = after("!dbg ", row)
	return (name[file[scope[place]]] " " line[place]) in changed
}

FILENAME == ARGV[1] { changed[$0]; next }

{ rows[++count] = $0 }

/^![0-9]+ = !DILocation\(/ { line[$1] = after("line: ", $0); scope[$1] = after("scope: ", $0) }
/^![0-9]+ = (distinct )?!DI(Subprogram|LexicalBlock)/ { file[$1] = after("file: ", $0) }
/^![0-9]+ = !DIFile\(/ { name[$1] = after("filename: ", $0); gsub(/^.*\/|"/, "", name[$1]) }
