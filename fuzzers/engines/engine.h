/* What the fuzzing engines have in common. */
#ifndef ENGINES_ENGINE_H
#define ENGINES_ENGINE_H

#include "program/program.h"

/* Sets the driver up for fuzzing, from the environment.  Call it once. */
void engine_start(void);

/*
 * Call before making each input, with the cost of those run since the last call.  If this process
 * shares its core, it waits for its turn.
 */
void engine_take_turn(uint64_t cost);

/* Aborts on a finding, which is how both engines expect to hear of one. */
const Program *engine_run(const uint8_t *bytes, size_t size);

#endif
