/* The tables of fields and operations, and edits to a program. */
#include "program/program.h"

#include <string.h>

static const char *const no_yes[] = {"no", "yes"};
static const char *const rechecks[] = {"no", "yes", "mixed"};
static const char *const patterns[] = {"run", "scatter", "edges", "buckets"};
static const char *const orders[] = {"ascending", "descending", "shuffled", "runs", "interleaved"};
static const char *const firsts[] = {"bitmap", "area", "detach"};
static const char *const combines[] = {"and", "or"};

/* clang-format off */
#define HANDLE(name, prefix, count) {name, 1, 0, (count) - 1, 0, NULL, prefix}
#define NUMBER(name, width, min, max, usual) {name, width, min, max, usual, NULL, 0}
#define CHOICE(name, words) {name, 1, 0, COUNT_OF(words) - 1, 0, words, 0}

const FieldInfo field_table[F_COUNT] = {
	[F_BITMAP]       = HANDLE("bitmap", 'b', MAX_BITMAPS),
	[F_OTHER]        = HANDLE("second bitmap", 'b', MAX_BITMAPS),
	[F_CONTEXT]      = HANDLE("context", 'c', MAX_CONTEXTS),
	[F_PARENT]       = HANDLE("parent context", 'c', MAX_CONTEXTS),
	[F_ITERATOR]     = HANDLE("iterator", 'i', MAX_ITERATORS),
	[F_SCAN]         = HANDLE("scan", 's', MAX_SCANS),
	[F_LIMIT]        = NUMBER("limit", 6, 0, (1ULL << 41) - 1024, 4 << 20),
	[F_SHARED]       = CHOICE("shared", no_yes),
	[F_BLOCK]        = NUMBER("block", 4, 0, INVALID_BLOCK, 0),
	[F_PAGES]        = NUMBER("pages", 3, 0, (1 << 18) - 1, 1),
	[F_PATTERN]      = CHOICE("pattern", patterns),
	[F_STRIDE]       = NUMBER("stride", 4, 1, UINT32_MAX, 1),
	[F_OFFSET]       = NUMBER("offset", 2, 1, 2048, 1),
	[F_TUPLES]       = NUMBER("tuples", 2, 1, 2048, 1),
	[F_GAP]          = NUMBER("gap", 1, 0, 255, 1),
	[F_VARY]         = CHOICE("vary", no_yes),
	[F_ORDER]        = CHOICE("order", orders),
	[F_COPIES]       = NUMBER("copies", 1, 1, 4, 1),
	[F_SPLIT]        = NUMBER("split", 2, 0, 65535, 0),
	[F_RECHECK]      = CHOICE("recheck", rechecks),
	[F_SEED]         = NUMBER("seed", 1, 0, 255, 0),
	[F_EXCESS]       = NUMBER("excess", 2, 1, 65535, 1),
	[F_AFTER]        = NUMBER("after", 1, 0, 255, 0),
	[F_PARTICIPANTS] = NUMBER("participants", 1, 1, MAX_PARTICIPANTS, 1),
	[F_PRIVATE]      = CHOICE("private", no_yes),
	[F_RACE]         = CHOICE("race", no_yes),
	[F_DIRECT]       = CHOICE("direct", no_yes),
	[F_QUEUE]        = NUMBER("queue", 1, 0, MAX_QUEUE - 1, 0),
	[F_SHORT]        = CHOICE("short", no_yes),
	[F_STEPS]        = NUMBER("steps", 2, 1, 65535, 1),
	[F_UNCHECKED]    = CHOICE("unchecked", no_yes),
	[F_FIRST]        = CHOICE("first", firsts),
	[F_DELETE]       = CHOICE("delete", no_yes),
	[F_NTH]          = NUMBER("nth", 2, 1, 65535, 1),
	[F_LONG_LIVED]   = CHOICE("long-lived", no_yes),
	[F_ESTIMATE]     = NUMBER("estimate", 5, 0, (1ULL << 40) - 1, 0),
	[F_TEAM]         = NUMBER("team", 1, 1, MAX_TEAM, 1),
	[F_COMBINE]      = CHOICE("combine", combines),
	[F_LATE]         = NUMBER("late", 1, 0, MAX_LATE, 0),
	[F_LEADERLESS]   = CHOICE("leaderless", no_yes),
	[F_SERIAL]       = CHOICE("serial", no_yes),
	[F_SKEW]         = CHOICE("skew", no_yes),
};

#define BLOCK_FIELDS F_BLOCK, F_PAGES, F_PATTERN, F_STRIDE
#define BATCH_FIELDS BLOCK_FIELDS, F_OFFSET, F_TUPLES, F_GAP, F_VARY, F_ORDER, F_COPIES, F_SPLIT, \
	F_RECHECK, F_SEED
#define READ_FIELDS F_DIRECT, F_QUEUE, F_SHORT

const OpInfo op_table[OP_COUNT] = {
	[OP_CREATE]      = {"create", {F_BITMAP, F_CONTEXT, F_LIMIT, F_SHARED}},
	[OP_ADD]         = {"add", {F_BITMAP, F_BLOCK, F_OFFSET, F_RECHECK}},
	[OP_BATCH]       = {"batch", {F_BITMAP, BATCH_FIELDS}},
	[OP_ADD_PAGE]    = {"add-page", {F_BITMAP, BLOCK_FIELDS, F_ORDER, F_SEED}},
	[OP_UNION]       = {"union", {F_BITMAP, F_OTHER}},
	[OP_INTERSECT]   = {"intersect", {F_BITMAP, F_OTHER}},
	[OP_LOSSIFY]     = {"lossify", {F_BITMAP, F_BLOCK, F_STRIDE, F_OFFSET}},
	[OP_IS_EMPTY]    = {"is-empty", {F_BITMAP}},
	[OP_ITERATE]     = {"iterate", {F_BITMAP, F_PARTICIPANTS, F_PRIVATE, F_RACE, READ_FIELDS, F_SEED}},
	[OP_BEGIN]       = {"begin", {F_ITERATOR, F_BITMAP, READ_FIELDS}},
	[OP_PREPARE]     = {"prepare", {F_SCAN, F_BITMAP}},
	[OP_ATTACH]      = {"attach", {F_ITERATOR, F_SCAN, READ_FIELDS}},
	[OP_STEP]        = {"step", {F_ITERATOR, F_STEPS}},
	[OP_END]         = {"end", {F_ITERATOR}},
	[OP_RELEASE]     = {"release", {F_SCAN}},
	[OP_FREE]        = {"free", {F_BITMAP, F_UNCHECKED, F_FIRST}},
	[OP_CONTEXT]     = {"context", {F_CONTEXT, F_PARENT}},
	[OP_SWITCH]      = {"switch", {F_CONTEXT}},
	[OP_RESET]       = {"reset", {F_CONTEXT, F_DELETE}},
	[OP_ERROR]       = {"error", {F_CONTEXT}},
	[OP_BAD_OFFSET]  = {"bad-offset", {F_BITMAP, F_BLOCK, F_AFTER, F_TUPLES, F_EXCESS}},
	[OP_FAIL]        = {"fail", {F_NTH, F_LONG_LIVED}},
	[OP_CANCEL]      = {"cancel", {F_NTH}},
	[OP_BATCH_CHECK] = {"batch-check", {BATCH_FIELDS}},
	[OP_PRESIZE]     = {"presize", {F_BITMAP, F_ESTIMATE}},
	[OP_PUBLISH]     = {"publish", {F_BITMAP, F_QUEUE, F_SHORT, F_FIRST}},
	[OP_PARTITION]   = {"partition", {F_BITMAP, F_OTHER, F_COMBINE, F_TEAM, F_LIMIT, F_LATE,
									  F_LEADERLESS, F_SERIAL, F_SKEW, F_SEED}},
};
/* clang-format on */

Op
op_make(Opcode code)
{
	Op op = {.code = code};

	for (int field = 0; field < F_COUNT; field++)
		op.f[field] = field_table[field].usual;
	return op;
}

bool
op_has(Opcode code, Field wanted)
{
	FOR_EACH_FIELD(field, code)
	if (*field == wanted)
		return true;
	return false;
}

void
op_set(Op *op, Field field, uint64_t value)
{
	const FieldInfo *info = &field_table[field];

	if (op_has(op->code, field))
		op->f[field] = value < info->min ? info->min : value > info->max ? info->max : value;
}

void
program_copy(Program *to, const Program *from)
{
	to->nops = from->nops;
	memcpy(to->ops, from->ops, from->nops * sizeof(Op));
}

bool
program_equal(const Program *a, const Program *b)
{
	if (a->nops != b->nops)
		return false;
	for (size_t i = 0; i < a->nops; i++)
		if (a->ops[i].code != b->ops[i].code ||
			memcmp(a->ops[i].f, b->ops[i].f, sizeof a->ops[i].f) != 0)
			return false;
	return true;
}

bool
program_insert(Program *program, size_t at, const Op *op)
{
	Op copy = *op; /* it may lie in the part that moves */

	if (program->nops == PROGRAM_MAX_OPS)
		return false;
	memmove(&program->ops[at + 1], &program->ops[at], (program->nops++ - at) * sizeof(Op));
	program->ops[at] = copy;
	return true;
}

void
program_remove(Program *program, size_t at, size_t count)
{
	program->nops -= count;
	memmove(&program->ops[at], &program->ops[at + count], (program->nops - at) * sizeof(Op));
}
