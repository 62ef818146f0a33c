# Does the usual case of the hooks in place of the call, so the count of work stays the same.
# A call may overwrite %rax and the flags, so this may too.  shim/backend.c asserts the offsets.

s/^\tcallq\t__sanitizer_cov_trace_pc(@PLT)?$/\tmovq shim(%rip), %rax\n\tincq %rax\n\tmovq %rax, shim(%rip)\n\tcmpq shim+8(%rip), %rax\n\tjb 7001f\n\tcallq tbmfuzz_alarm\n7001:/
s/^\tcallq\t__sanitizer_cov_(load|store)[0-9]+(@PLT)?$/\tcmpb $0, shim+16(%rip)\n\tje 7001f\n&\n7001:/

# Each comparison gets a flag, which engines/aim.c sets if it is not the patch's.
# The hook's third argument points to that flag.
s/^\tcallq\t__sanitizer_cov_trace_(const_)?cmp[1248](@PLT)?$/\tcmpb $0, 7002f(%rip)\n\tjne 7001f\n\tleaq 7002f(%rip), %rdx\n&\n7001:\n\t.pushsection tbmfuzz_ignored, "aw"\n7002:\t.byte 0\n\t.popsection/
