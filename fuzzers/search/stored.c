/* Counts the holders of each stored program. */
#include "search/stored.h"

#include <stdlib.h>
#include <string.h>

#include "program/bytes.h"

void
stored_keep(Stored **holder, const Program *program, uint64_t cost)
{
	static uint8_t bytes[PROGRAM_MAX_BYTES];
	size_t size = bytes_encode(program, bytes, sizeof bytes);
	Stored *stored = malloc(sizeof *stored + size);

	if (!stored)
		abort();
	*stored = (Stored){.cost = cost, .size = size};
	memcpy(stored->bytes, bytes, size);
	stored_share(holder, stored);
}

void
stored_share(Stored **holder, Stored *stored)
{
	if (stored)
		stored->holders++;
	if (*holder && --(*holder)->holders == 0)
		free(*holder);
	*holder = stored;
}

void
stored_load(Program *program, const Stored *stored)
{
	bytes_decode(program, stored->bytes, stored->size);
}
