/*
 * What the tbmfuzz command and a replay binary say to each other.
 *
 * The binary says "ready".  The command then sends Requests, and each is answered with lines of
 * "name value", of which the last is "done".  Both ends use only this module.
 */
#ifndef PROTOCOL_MESSAGE_H
#define PROTOCOL_MESSAGE_H

#include <stdio.h>

#include "base/stack.h"
#include "protocol/names.h"
#include "protocol/progress.h"

/* The argument that makes a replay binary answer requests. */
#define SERVE_ARGUMENT "--serve"

/* Its descriptors for this exchange, and for a sanitizer's reports.  0, 1 and 2 are the target's.
 */
#define CHANNEL_FD 20
#define REPORT_FD 21

/* Settings that hold for a whole process, in its environment. */
#define ENV_SKIP "TBMFUZZ_SKIP"         /* kinds, with commas */
#define ENV_MODE "TBMFUZZ_MODE"         /* modes, with commas */
#define ENV_STRATEGY "TBMFUZZ_STRATEGY" /* a value of --strategy */
#define ENV_AIM "TBMFUZZ_AIM" /* the addresses of the patch's code, as pairs of first and end */
#define ENV_THRESHOLDS "TBMFUZZ_THRESHOLDS" /* numbers from the target's source */

enum
{
	REQUEST_TRACE = 1,
	REQUEST_SCRIPT = 2,
	REQUEST_STACKS = 4,
	REQUEST_COUNTED_WORK = 8, /* this is the build that the work bound was measured on */
	REQUEST_BARE = 16,        /* only make the calls */
	REQUEST_MEASURING = 32,   /* the judged run that comes before those that are measured */
	REQUEST_TURNS = 1 << 16,  /* of scheduled scans; REQUEST_STACKS implies it */
	REQUEST_POINTS = 1 << 17,
	REQUEST_EDGES = 1 << 18,
	REQUEST_MEASURE = 64,
	REQUEST_TIMED = 128, /* with that: times in place of counts, in a process that does only this */
	REQUEST_TALLY = 256  /* count what the program costs */
};

/* `size` bytes of program follow it. */
typedef struct Request
{
	uint32_t flags;
	uint32_t size;
	double union_limit; /* see DriverOptions */
} Request;

#define FINDING_TEXT 640

typedef struct Finding
{
	Kind kind;
	char site[FINDING_TEXT]; /* tells apart faults of one kind; may be empty */
	char expected[FINDING_TEXT], actual[FINDING_TEXT];
	Progress where;
	int64_t block; /* or -1 */
	int offset;
	int reader; /* the iterator's slot, or -1 */
	int context;
	uint64_t bound;
	bool has_origin; /* then the stack is that of an allocation, not of the fault */
	int origin_op;
	void *stack[STACK_DEPTH]; /* innermost first: return addresses when sent, calls when received */
} Finding;

#define MAX_LISTED_SKIPS 100

/* The doubles say how near a run came to each bound; 1 is the bound. */
typedef struct RunStats
{
	uint64_t failure_points; /* allocations that could have been failed */
	double work, bytes, exact_pages;
	double union_pages; /* exact pages again, without the allowance for those that came by union */
	bool needs_allowance;
	unsigned ops_run, ops_skipped;
	bool added, over_budget; /* a TID or a page was added; an operation was too large */
	struct
	{
		int op;
		Skip why;
	} skips[MAX_LISTED_SKIPS]; /* the first of those that were skipped */
} RunStats;

typedef enum Message
{
	MESSAGE_READY,
	MESSAGE_RESTART, /* a new backend starts, so the trace and the script so far are void */
	MESSAGE_TRACE,
	MESSAGE_SCRIPT,  /* a C statement for `export` */
	MESSAGE_FIGURE,  /* "name number" */
	MESSAGE_FINDING, /* the first line of one */
	MESSAGE_SKIP,    /* "index operation reason" */
	MESSAGE_TURN,    /* this and the next are in turns.h */
	MESSAGE_POINTS,
	MESSAGE_EDGES, /* for each edge of the target, 1 if the program took it and else 0 */
	MESSAGE_DONE,
	MESSAGE_OTHER /* the rest of a finding, or nothing of ours */
} Message;

/* Writes one line and flushes it, as the target's next call may crash. */
void message_send(FILE *out, Message message, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Writes a finding in lines that a person can read too. */
void message_send_finding(FILE *out, const Finding *finding);

/* Ends a reply. */
void message_send_done(FILE *out, const RunStats *stats);

/*
 * Reads a line, without its newline, into the finding or the statistics if it belongs to either.
 * `*value` gets what follows the name.
 */
Message message_receive(const char *line, Finding *finding, RunStats *stats, const char **value);

#endif
