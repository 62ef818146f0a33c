/* The target's static data, as words. */
#ifndef SHIM_STATICS_H
#define SHIM_STATICS_H

#include "shim/internal.h"

typedef uintptr_t __attribute__((may_alias)) Word;

extern Word tbmfuzz_state_start[], tbmfuzz_state_zeroed[], tbmfuzz_state_end[];

#define STATE_WORDS(from, to) (((uintptr_t) (to) - (uintptr_t) (from)) / sizeof(Word))

#endif
