/* How the driver is to run programs, and what it has counted.  ops/run.h runs them. */
#ifndef DRIVER_H
#define DRIVER_H

#include <inttypes.h>
#include <stdio.h>

#include "protocol/message.h"
#include "program/program.h"

#define DRIVER_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

typedef struct DriverOptions
{
	uint64_t skipped;    /* a bit per Kind */
	uint64_t modes;      /* a bit per Mode */
	bool samples_probes; /* cheap programs share a probe's cost, and only one of them gets it */
	bool counted_work;   /* this build is the one that the work bound was measured on */
	bool stacks;         /* keep the call stack of each allocation */
	bool feedback;       /* fill in driver_feedback */
	bool bare;           /* only make the calls, to measure what checking costs */
	bool measuring;      /* for `compare`: a far larger budget, and no probe */
	bool timed;          /* for `compare`: keep no ledger, which would take time */
	bool tally;          /* count the cost of the program alone: no probe, and no second run */
	bool muted;          /* in most rounds of a `repeat`: no trace, and no event for an operation */
	double union_limit;  /* the most that RunStats.union_pages may be; 0 for the whole allowance */
	FILE *trace;         /* gets "trace ..." lines */
	FILE *script;        /* gets "c ..." lines: the same calls as C statements */
	FILE *turns, *points; /* get what protocol/turns.h describes */
	Progress *progress;
} DriverOptions;

extern DriverOptions driver_options;

typedef struct DriverStats
{
	RunStats run;
	uint64_t pages_read, lossy_pages, recheck_pages; /* summed over all complete readings */
	uint64_t store_bytes, store_tids;                /* of the largest TidStore */
	int work_op, work_bitmap;                        /* where run.work was reached */
} DriverStats;

extern DriverStats driver_stats;

/* Reads TBMFUZZ_SKIP, TBMFUZZ_MODE and TBMFUZZ_PROGRESS.  Exits with status 2 if one is wrong. */
void driver_read_environment(void);

/* Writes an indented line of the trace, if one is wanted. */
void trace(const char *format, ...) DRIVER_PRINTF(1);

static inline bool
in_mode(Mode mode)
{
	return (driver_options.modes >> mode) & 1;
}

static inline bool
is_skipped(Kind kind)
{
	return (driver_options.skipped >> kind) & 1;
}

#endif
