/* What an engine's harness shares with the command, so that no input is lost with its process. */
#ifndef ENGINES_RECORD_H
#define ENGINES_RECORD_H

#include "program/bytes.h"
#include "protocol/progress.h"

#define ENV_TURN "TBMFUZZ_TURN"     /* the cost of one turn, if two processes share a core */
#define ENV_HANDED "TBMFUZZ_HANDED" /* a folder of inputs to run and remove */

typedef struct RecordedInput
{
	uint32_t is_set;
	uint32_t size;
	uint8_t bytes[PROGRAM_MAX_BYTES];
} RecordedInput;

/* The whole of the file that TBMFUZZ_PROGRESS names. */
typedef struct EngineRecord
{
	Progress progress;
	int32_t pid; /* of the process that runs the target */
	RecordedInput running;

	/* AFL++ takes an exit for a pass, so the next process puts that input here, once for a call. */
	RecordedInput unfinished;
	uint64_t unfinished_calls; /* a bit per Call */

	/* An input that passed only by the allowance for unions.  The command asks the base, and clears
	 * it. */
	RecordedInput for_base;

	/* The process rests while these are equal.  The command raises the first. */
	uint32_t turns_given, turns_done;
} EngineRecord;

#endif
