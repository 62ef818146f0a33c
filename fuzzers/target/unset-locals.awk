# Reads LLVM's IR, and gives each scalar local an unset value wherever its life begins.
#
# MSan is twice as fast once locals are in registers.  But mem2reg would take a local that is set on
# only one path for set on all.  It keeps the result of a cast, in which MSan still sees an unset value.

function unset(local) {
	if (!(local in type))
		return
	printf "  %%unset.%d = bitcast %s undef to %s\n", NR, type[local], type[local]
	printf "  store %s %%unset.%d, %s %s\n", type[local], NR, typed ? type[local] "*" : "ptr", local
}

BEGIN { typed = clang_major < 15 }

{ print }

/^define / { split("", type); split("", cast_from) }

$3 == "alloca" && match($0, / alloca (i[0-9]+|ptr|float|double|<[0-9].*>|.*\*), align /) {
	type[$1] = substr($0, RSTART + length(" alloca "), RLENGTH - length(" alloca , align "))
	unset($1)
}

# While pointers had types, the start of a life named a cast of the local.
$3 == "bitcast" && match($0, /%[^ ]+ to i8\*/) {
	cast_from[$1] = substr($0, RSTART, RLENGTH - length(" to i8*"))
}

/^  call void @llvm\.lifetime\.start/ && match($0, /%[^ ]+\)/) {
	name = substr($0, RSTART, RLENGTH - 1)
	unset(name in cast_from ? cast_from[name] : name)
}
