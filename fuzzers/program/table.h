/*
 * Every field and every operation, one row each.  As with PostgreSQL's rmgrlist.h, the enums and
 * the lookup tables are all made from these lists.  Stored programs depend on the order of the
 * operations and on the fields and ranges of each, so a new row goes at the end.  So does
 * a new field of an operation; for one of version 1, that field must have `is_new`.
 */
#ifndef PROGRAM_TABLE_H
#define PROGRAM_TABLE_H

/* How many handles of each kind a program has. */
#define MAX_BITMAPS 32
#define MAX_CONTEXTS 8
#define MAX_ITERATORS 16
#define MAX_SCANS 8
#define MAX_SAVEPOINTS 8 /* open at once */

#define MAX_STRETCH 255    /* operations that one `repeat` runs again */
#define MAX_REPEATS 100000 /* and how often */

#define MAX_PARTICIPANTS 8 /* readers in one `iterate` */
#define MAX_TEAM 32        /* participants in a partitioned scan */
#define MAX_LATE 8         /* workers that arrive after such a team has closed */
#define MAX_QUEUE                                                                                  \
	1024 /* results that wait behind the newest; a read stream has up to 272 by default */
#define MAX_OFFSET_FIELD 2048           /* more than fit a heap page of any block size */
#define MAX_LIMIT ((1ULL << 41) - 1024) /* the largest work_mem, INT_MAX kB */
#define MIN_WORK_MEM (64ULL << 10)      /* the least that PostgreSQL accepts */
#define DEFAULT_WORK_MEM (4 << 20)      /* PostgreSQL's default */
#define LAST_BLOCK 0xFFFFFFFEU          /* MaxBlockNumber */
#define INVALID_BLOCK 0xFFFFFFFFU       /* InvalidBlockNumber */

/* clang-format off */

/*
 * X(symbol, name, type, other members of FieldInfo).  The type is FLAG, CHOICE(words),
 * HANDLE(prefix, count) or NUMBER(width, min, max, default).
 */
#define FIELD_LIST(X) \
	X(F_BITMAP, "bitmap", HANDLE('b', MAX_BITMAPS)) \
	X(F_OTHER, "second bitmap", HANDLE('b', MAX_BITMAPS)) \
	X(F_CONTEXT, "context", HANDLE('c', MAX_CONTEXTS)) \
	X(F_PARENT, "parent context", HANDLE('c', MAX_CONTEXTS)) \
	X(F_ITERATOR, "iterator", HANDLE('i', MAX_ITERATORS)) \
	X(F_SCAN, "scan", HANDLE('s', MAX_SCANS)) \
	X(F_LIMIT, "limit", NUMBER(6, 0, MAX_LIMIT, DEFAULT_WORK_MEM), .always_written = true) \
	X(F_SHARED, "shared", FLAG) \
	X(F_BLOCK, "block", NUMBER(4, 0, INVALID_BLOCK, 0), .always_written = true) \
	X(F_PAGES, "pages", NUMBER(3, 0, (1 << 18) - 1, 1), .is_count = true) \
	X(F_PATTERN, "pattern", CHOICE("run", "scatter", "edges", "buckets", "masked"), \
	  .v1_max = PATTERN_BUCKETS) \
	X(F_STRIDE, "stride", NUMBER(4, 1, UINT32_MAX, 1)) \
	X(F_OFFSET, "offset", NUMBER(2, 1, MAX_OFFSET_FIELD, 1)) \
	X(F_TUPLES, "tuples", NUMBER(2, 1, MAX_OFFSET_FIELD, 1), .is_count = true) \
	X(F_GAP, "gap", NUMBER(1, 0, UINT8_MAX, 1)) \
	X(F_VARY, "vary", FLAG) \
	X(F_ORDER, "order", CHOICE("ascending", "descending", "shuffled", "runs", "interleaved")) \
	X(F_COPIES, "copies", NUMBER(1, 1, 4, 1), .is_count = true) \
	X(F_SPLIT, "split", NUMBER(2, 0, UINT16_MAX, 0)) \
	X(F_RECHECK, "recheck", CHOICE("no", "yes", "mixed")) \
	X(F_SEED, "seed", NUMBER(1, 0, UINT8_MAX, 0)) \
	X(F_EXCESS, "excess", NUMBER(2, 1, UINT16_MAX, 1)) \
	X(F_AFTER, "after", NUMBER(1, 0, UINT8_MAX, 0), .is_count = true) \
	X(F_PARTICIPANTS, "participants", NUMBER(1, 1, MAX_PARTICIPANTS, 1), .is_count = true) \
	X(F_PRIVATE, "private", FLAG) \
	X(F_RACE, "race", FLAG) \
	X(F_DIRECT, "direct", FLAG) \
	X(F_QUEUE, "queue", NUMBER(2, 0, MAX_QUEUE, 0), .is_count = true, .v1_max = 15) \
	X(F_SHORT, "short", FLAG) \
	X(F_STEPS, "steps", NUMBER(2, 1, UINT16_MAX, 1), .is_count = true) \
	X(F_UNCHECKED, "unchecked", FLAG) \
	X(F_FIRST, "first", CHOICE("bitmap", "area", "detach")) \
	X(F_DELETE, "delete", FLAG) \
	X(F_NTH, "nth", NUMBER(2, 1, UINT16_MAX, 1), .always_written = true) \
	X(F_LONG_LIVED, "long-lived", FLAG) \
	X(F_ESTIMATE, "estimate", NUMBER(5, 0, (1ULL << 40) - 1, 0), .is_count = true) \
	X(F_TEAM, "team", NUMBER(1, 1, MAX_TEAM, 1), .is_count = true) \
	X(F_COMBINE, "combine", CHOICE("and", "or")) \
	X(F_LATE, "late", NUMBER(1, 0, MAX_LATE, 0), .is_count = true) \
	X(F_LEADERLESS, "leaderless", FLAG) \
	X(F_SERIAL, "serial", FLAG) \
	X(F_SKEW, "skew", FLAG) \
	X(F_GATHER, "gather", FLAG, .is_new = true) \
	X(F_VERIFY, "verify", FLAG) \
	X(F_LEVELS, "levels", NUMBER(1, 1, MAX_SAVEPOINTS, 1), .is_count = true) \
	X(F_SUB, "sub", FLAG) \
	X(F_SCHEDULE, "schedule", CHOICE("mixed", "even", "priority", "listed"), .is_new = true) \
	X(F_TRIES, "tries", NUMBER(1, 1, UINT8_MAX, 8), .is_new = true) \
	X(F_STOP, "stop", NUMBER(2, 0, UINT16_MAX, 0), .is_count = true, .is_new = true) \
	X(F_ABORT, "abort", NUMBER(2, 0, UINT16_MAX, 0), .is_count = true, .is_new = true) \
	X(F_FROM, "from", NUMBER(1, 0, MAX_PARTICIPANTS - 1, 0), .always_written = true) \
	X(F_AT, "at", NUMBER(4, 1, UINT32_MAX, 1), .always_written = true) \
	X(F_TO, "to", NUMBER(1, 0, MAX_PARTICIPANTS - 1, 0), .always_written = true) \
	X(F_IO, "io", CHOICE("default", "lowest", "highest")) \
	X(F_PLANNER, "planner", CHOICE("default", "lowest", "highest")) \
	X(F_LAST, "last", NUMBER(1, 1, MAX_STRETCH, 1), .always_written = true) \
	X(F_TIMES, "times", NUMBER(3, 1, MAX_REPEATS, 1), .always_written = true, .is_count = true) \
	X(F_SHIFT, "shift", NUMBER(4, 0, UINT32_MAX, 0))

/* The values of the CHOICE fields. */
enum { PATTERN_RUN, PATTERN_SCATTER, PATTERN_EDGES, PATTERN_BUCKETS, PATTERN_MASKED };
enum { ORDER_ASCENDING, ORDER_DESCENDING, ORDER_SHUFFLED, ORDER_RUNS, ORDER_INTERLEAVED };
enum { RECHECK_NO, RECHECK_YES, RECHECK_MIXED };
enum { FIRST_BITMAP, FIRST_AREA, FIRST_DETACH };
enum { COMBINE_AND, COMBINE_OR };
enum { SCHEDULE_MIXED, SCHEDULE_EVEN, SCHEDULE_PRIORITY, SCHEDULE_LISTED };

#define BLOCK_FIELDS F_BLOCK, F_PAGES, F_PATTERN, F_STRIDE
#define BATCH_FIELDS BLOCK_FIELDS, F_OFFSET, F_TUPLES, F_GAP, F_VARY, F_ORDER, F_COPIES, F_SPLIT, \
	F_RECHECK, F_SEED
#define READ_FIELDS F_DIRECT, F_QUEUE, F_SHORT

/*
 * X(symbol, name, source, fields).  A row's position is its opcode.  The source is PATCH if the
 * operation needs functions that stock PostgreSQL lacks.
 */
#define OP_LIST(X) \
	X(OP_CREATE, "create", STOCK, F_BITMAP, F_CONTEXT, F_LIMIT, F_SHARED) \
	X(OP_ADD, "add", STOCK, F_BITMAP, F_BLOCK, F_OFFSET, F_RECHECK) \
	X(OP_BATCH, "batch", STOCK, F_BITMAP, BATCH_FIELDS) \
	X(OP_ADD_PAGE, "add-page", STOCK, F_BITMAP, BLOCK_FIELDS, F_ORDER, F_SEED) \
	X(OP_UNION, "union", STOCK, F_BITMAP, F_OTHER) \
	X(OP_INTERSECT, "intersect", STOCK, F_BITMAP, F_OTHER) \
	X(OP_LOSSIFY, "lossify", STOCK, F_BITMAP, F_BLOCK, F_STRIDE, F_OFFSET) \
	X(OP_IS_EMPTY, "is-empty", STOCK, F_BITMAP) \
	X(OP_ITERATE, "iterate", STOCK, F_BITMAP, F_PARTICIPANTS, F_PRIVATE, F_RACE, READ_FIELDS, \
	  F_SEED, F_GATHER, F_SCHEDULE, F_TRIES, F_STOP, F_ABORT) \
	X(OP_BEGIN, "begin", STOCK, F_ITERATOR, F_BITMAP, READ_FIELDS, F_GATHER) \
	X(OP_PREPARE, "prepare", STOCK, F_SCAN, F_BITMAP) \
	X(OP_ATTACH, "attach", STOCK, F_ITERATOR, F_SCAN, READ_FIELDS) \
	X(OP_STEP, "step", STOCK, F_ITERATOR, F_STEPS) \
	X(OP_END, "end", STOCK, F_ITERATOR) \
	X(OP_RELEASE, "release", STOCK, F_SCAN) \
	X(OP_FREE, "free", STOCK, F_BITMAP, F_UNCHECKED, F_FIRST) \
	X(OP_CONTEXT, "context", STOCK, F_CONTEXT, F_PARENT) \
	X(OP_SWITCH, "switch", STOCK, F_CONTEXT) \
	X(OP_RESET, "reset", STOCK, F_CONTEXT, F_DELETE) \
	X(OP_ERROR, "error", STOCK, F_CONTEXT) \
	X(OP_BAD_OFFSET, "bad-offset", STOCK, F_BITMAP, F_BLOCK, F_AFTER, F_TUPLES, F_EXCESS) \
	X(OP_FAIL, "fail", STOCK, F_NTH, F_LONG_LIVED) \
	X(OP_CANCEL, "cancel", STOCK, F_NTH) \
	X(OP_BATCH_CHECK, "batch-check", STOCK, BATCH_FIELDS) \
	X(OP_PRESIZE, "presize", PATCH, F_BITMAP, F_ESTIMATE) \
	X(OP_PUBLISH, "publish", PATCH, F_BITMAP, F_QUEUE, F_SHORT, F_FIRST) \
	X(OP_PARTITION, "partition", PATCH, F_BITMAP, F_OTHER, F_COMBINE, F_TEAM, F_LIMIT, F_LATE, \
	  F_LEADERLESS, F_SERIAL, F_SKEW, F_SEED) \
	X(OP_ESTIMATE, "estimate", STOCK, F_LIMIT, F_VERIFY) \
	X(OP_DECLARE, "declare", STOCK, F_CONTEXT) \
	X(OP_CLOSE, "close", STOCK, F_CONTEXT) \
	X(OP_SAVEPOINT, "savepoint", STOCK, F_LEVELS) \
	X(OP_COMMIT, "commit", STOCK, F_SUB) \
	X(OP_ROLLBACK, "rollback", STOCK, F_SUB) \
	X(OP_PREEMPT, "preempt", STOCK, F_FROM, F_AT, F_TO) \
	X(OP_SET, "set", STOCK, F_IO, F_PLANNER) \
	X(OP_REPEAT, "repeat", STOCK, F_LAST, F_TIMES, F_SHIFT)

/* clang-format on */

#endif
