/* Starts a backend, reports faults and counts the target's work. */
#include "shim/internal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Shim shim;

void
shim_new_backend(void)
{
	shim = (Shim){.on_fault = shim.on_fault,
				  .on_alarm = shim.on_alarm,
				  .on_allocation = shim.on_allocation,
				  .max_alloc = shim.max_alloc,
				  .measuring = shim.measuring,
				  .alarm = UINT64_MAX};
	ledger_clear();
	shim_restore_statics();
	shim_start_allocator();
	shim_start_errors();
	shim_start_locks();
	shim_start_areas();
	shim_start_contexts();
}

void
shim_fault(Fault fault, const char *site, const char *format, ...)
{
	char message[512];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof message, format, args);
	va_end(args);
	shim.on_fault(fault, site, message);
	abort();
}

void
tbmfuzz_tick(void)
{
	if (__builtin_expect(++shim.work >= shim.alarm, 0))
		shim.on_alarm();
}

void *
tbmfuzz_memcpy(void *to, const void *from, size_t size)
{
	shim.work += size / BYTES_PER_TICK;
	return memcpy(to, from, size);
}

void *
tbmfuzz_memmove(void *to, const void *from, size_t size)
{
	shim.work += size / BYTES_PER_TICK;
	return memmove(to, from, size);
}

void *
tbmfuzz_memset(void *to, int value, size_t size)
{
	shim.work += size / BYTES_PER_TICK;
	ledger.zeroed_bytes += value == 0 ? size : 0;
	return memset(to, value, size);
}
