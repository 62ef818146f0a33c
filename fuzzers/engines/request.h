/* What the tbmfuzz command sends to a replay binary, followed by `size` bytes of program. */
#ifndef ENGINES_REQUEST_H
#define ENGINES_REQUEST_H

#include <stdint.h>

enum
{
	REQUEST_TRACE = 1,
	REQUEST_SCRIPT = 2,
	REQUEST_STACKS = 4,
	REQUEST_COUNTED_WORK = 8,
	REQUEST_BARE = 16,
	REQUEST_MEASURING = 32, /* the judged run that comes before those that are measured */
	REQUEST_MEASURE = 64
};

typedef struct Request
{
	uint32_t flags;
	uint32_t size;
} Request;

#endif
