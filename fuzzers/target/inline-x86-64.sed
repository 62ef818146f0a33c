# Does the usual case of the hooks in place of the call, so the count of work stays the same.
# A call may overwrite %rax and the flags, so this may too.  shim/backend.c asserts the offsets.

s/^\tcallq\t__sanitizer_cov_trace_pc(@PLT)?$/\tmovq shim(%rip), %rax\n\tincq %rax\n\tmovq %rax, shim(%rip)\n\tcmpq shim+8(%rip), %rax\n\tjb 7001f\n\tcallq tbmfuzz_alarm\n7001:/
s/^\tcallq\t__sanitizer_cov_(load|store)[0-9]+(@PLT)?$/\tcmpb $0, shim+16(%rip)\n\tje 7001f\n&\n7001:/

# Each comparison gets a `Latest` of engines/comparisons.c, to which the hook's third argument points.
s/^\tcallq\t(__sanitizer_cov_trace_(const_)?cmp[1248]|tbmfuzz_multiple|tbmfuzz_power)(@PLT)?$/\tmovb $1, 7002f+1(%rip)\n\tmovq %rdi, 7002f+8(%rip)\n\tmovq %rsi, 7002f+16(%rip)\n\tcmpb $0, 7002f(%rip)\n\tjne 7001f\n\tleaq 7002f(%rip), %rdx\n&\n7001:\n\t.pushsection tbmfuzz_latest, "aw"\n\t.balign 8\n7002:\t.zero 24\n\t.popsection/
