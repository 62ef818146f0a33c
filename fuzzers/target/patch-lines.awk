# Reads LLVM's IR into `rows`, for the scripts that treat the patch's lines apart.
#
# usage: awk -f patch-lines.awk -f SCRIPT LINES IR    LINES has a file's name and a number in each row.

# What follows the label, up to the next comma or bracket.
function after(label, text) {
	return match(text, label "[^,)]+") ? substr(text, RSTART + length(label), RLENGTH - length(label)) : ""
}

function is_changed_at(place) {
	return (name[file[scope[place]]] " " line[place]) in changed
}

function is_changed(row) {
	return is_changed_at(after("!dbg ", row))
}

# The place of the row, or of the nearest call that it was inlined for, that is changed; or "".
function changed_caller(row,    place) {
	for (place = after("!dbg ", row); place != "" && !is_changed_at(place);)
		place = caller[place]
	return place
}

FILENAME == ARGV[1] { changed[$0]; next }

{ rows[++count] = $0 }

/^![0-9]+ = (distinct )?!DILocation\(/ {
	line[$1] = after("line: ", $0)
	scope[$1] = after("scope: ", $0)
	caller[$1] = after("inlinedAt: ", $0)
}
/^![0-9]+ = (distinct )?!DI(Subprogram|LexicalBlock)/ { file[$1] = after("file: ", $0) }
/^![0-9]+ = !DIFile\(/ { name[$1] = after("filename: ", $0); gsub(/^.*\/|"/, "", name[$1]) }
