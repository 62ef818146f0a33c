# Gives the fast build a rough count of work, at one instruction for each edge counter.
# It only guides the search, so nothing is compared with the alarm.

s/^\t(addb\t\$1, |incb\t)\.L__sancov_gen_[.0-9+]*\(%rip\)$/&\n\tincq shim(%rip)/
