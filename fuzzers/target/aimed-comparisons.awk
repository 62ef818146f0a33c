# Follows patch-lines.awk, and keeps the hooks of only those comparisons that are on the patch's lines.
# The others tell the search nothing, and cost it a tenth of its time even if they are never called.
#
# Arithmetic on those lines has boundaries that no branch shows: where a division or a mask leaves no
# remainder, and where a narrow integer wraps.  It gets a hook that takes the value and the modulus.
# So does the value of a logarithm or a rounding to a power of two, with no modulus.

# Returns the value as 64 bits.
function widened(type, value) {
	if (type == "i64" || value !~ /^%/)
		return value
	printf "  %%wide.%d = zext %s %s to i64\n", ++temporaries, type, value
	return "%wide." temporaries
}

function is_power_of_two(number) {
	while (number > 1)
		number /= 2
	return number == 1
}

# The row is "%result = operation [flags] type first, second" or "... type first to type".
function watch_arithmetic(row,    words, at, operation, type, first, second, modulus) {
	split(row, words, /[ ,]+/)
	operation = words[4]
	for (at = 5; words[at] ~ /^(nuw|nsw)$/; at++)
		continue
	type = words[at]
	first = words[at + 1]
	second = words[at + 2 + (operation == "trunc")]
	if (type !~ /^i(8|16|32|64)$/ || first !~ /^%/)
		return
	if (operation == "trunc" || (operation == "add" && second !~ /^-/))
		modulus = 2 ^ substr(operation == "add" ? type : second, 2)
	else if (operation ~ /shr/)
		modulus = 2 ^ second
	else if (operation ~ /div|rem/)
		modulus = second + 0
	else if (operation == "and" && is_power_of_two(second + 1))
		modulus = second + 1
	# Most programs meet a smaller one, and none could count to a larger.
	if (modulus < 8 || modulus > 65536)
		return
	first = widened(type, first)
	if (operation == "add") {
		second = widened(type, second)
		printf "  %%wide.%d = add i64 %s, %s\n", ++temporaries, first, second
		first = "%wide." temporaries
	}
	printf "  call void @tbmfuzz_multiple(i64 %s, i64 %d), !dbg %s\n", first, modulus, after("!dbg ", row)
}

# pg_nextpower2_32() and its like count bits, on a line of their header.
function watch_bit_count(row, place,    words, value) {
	split(substr(row, index(row, "@llvm.ct")), words, /[ (,)]/)
	if (place == "" || words[3] !~ /^%/)
		return
	value = widened(words[2], words[3])
	printf "  call void @tbmfuzz_power(i64 %s, i64 0), !dbg %s\n", value, place
}

END {
	for (i = 1; i <= count; i++) {
		if (rows[i] ~ /call void @__sanitizer_cov_trace_(cmp|const_cmp|switch)/ && !is_changed(rows[i]))
			continue
		# The sum in an edge counter is not the patch's.
		if (rows[i] ~ /^  %[^ ]+ = ([al]shr|[su](div|rem)|and|add|trunc) / && rows[i - 1] !~ /@__sancov_gen_/ &&
		    is_changed(rows[i]))
			watch_arithmetic(rows[i])
		if (rows[i] ~ /call .*@llvm\.ct(lz|pop)\.i(32|64)\(/)
			watch_bit_count(rows[i], changed_caller(rows[i]))
		print rows[i]
	}
	print "declare void @tbmfuzz_multiple(i64, i64)"
	print "declare void @tbmfuzz_power(i64, i64)"
}
