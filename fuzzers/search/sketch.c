/* The traits of each operation, and its effect on a sketch.  A new one works with neither. */
#include "search/sketch.h"

#include <sys/param.h>

#include "program/expand.h"

/* clang-format off */
const OpTraits op_traits[OP_COUNT] = {
	[OP_CREATE]      = {.weight = 14, .builds = true, .makes = F_BITMAP, .core = true},
	[OP_ADD]         = {.weight = 8, .builds = true},
	[OP_BATCH]       = {.weight = 10, .builds = true},
	[OP_ADD_PAGE]    = {.weight = 8, .builds = true},
	[OP_UNION]       = {.weight = 12, .builds = true},
	[OP_INTERSECT]   = {.weight = 12, .builds = true},
	[OP_IS_EMPTY]    = {.weight = 3, .read_only = true},
	[OP_ITERATE]     = {.weight = 5, .read_only = true},
	[OP_BEGIN]       = {.makes = F_ITERATOR, .read_only = true},
	[OP_PREPARE]     = {.weight = 8, .makes = F_SCAN, .read_only = true, .shared_only = true},
	[OP_ATTACH]      = {.weight = 10, .makes = F_ITERATOR, .core = true},
	[OP_STEP]        = {.weight = 8, .core = true},
	[OP_FREE]        = {.weight = 10, .core = true, .read_only = true},
	[OP_CONTEXT]     = {.weight = 2, .makes = F_CONTEXT},
	[OP_SWITCH]      = {.weight = 6, .lifetime = true},
	[OP_RESET]       = {.weight = 6, .lifetime = true, .ends_context = true},
	[OP_ERROR]       = {.lifetime = true, .ends_context = true},
	[OP_BAD_OFFSET]  = {.weight = 2},
	[OP_FAIL]        = {.weight = 5, .lifetime = true},
	[OP_CANCEL]      = {.weight = 1},
	[OP_BATCH_CHECK] = {.weight = 2},
	[OP_PRESIZE]     = {.size_hint = F_ESTIMATE},
	[OP_PUBLISH]     = {.weight = 8, .shared_only = true},
	[OP_PARTITION]   = {.weight = 8, .read_only = true, .same_twice = true},
	[OP_SET]         = {.weight = 6},
	[OP_PREEMPT]     = {.weight = 1},
	[OP_ESTIMATE]    = {.weight = 1},
	[OP_DECLARE]     = {.weight = 1, .lifetime = true},
	[OP_CLOSE]       = {.weight = 2, .lifetime = true, .ends_context = true},
	[OP_SAVEPOINT]   = {.weight = 3, .lifetime = true},
	[OP_COMMIT]      = {.weight = 2, .lifetime = true},
	[OP_ROLLBACK]    = {.weight = 2, .lifetime = true},
	[OP_REPEAT]      = {.weight = 1, .builds = true},
};
/* clang-format on */

/* Costs are rough, and count the adding of one TID as 1. */
#define CALL_COST 4           /* of any operation */
#define SLOTS_PER_COST 16     /* passing over a table's slots is cheap */
#define PROBES_PER_COST 32    /* and so is each of the n * n probes for n colliding pages */
#define BATCH_CHECK_PASSES 4  /* it fills two bitmaps and reads both */
#define PARTITION_PASSES 6    /* dealing, building, publishing, collecting, combining, reading */
#define MEMBERS_PER_PASS 8    /* a larger team makes more passes */
#define WORKER_COST 16        /* starting its process and its stack, and switching to them */
#define MEMBER_COST 32        /* each has bitmaps of its own */
#define MAX_PRESIZE (1 << 20) /* keeps a huge estimate from using up a budget */
#define MIN_ENTRIES 16        /* tbm_calculate_entries() allows these at any limit */
#define MAX_VERIFIED                                                                               \
	(1 << 20)             /* checking an estimate takes about a TID for each byte of the limit */
#define MAX_LOSSIFY 70000 /* the driver skips a `lossify` of more pages */

static void
drop_bitmap(Sketch *sketch, unsigned slot, bool scans_too)
{
	sketch->live &= ~BIT(slot);
	sketch->writable &= ~BIT(slot);
	for (unsigned i = 0; i < MAX_ITERATORS; i++)
		if (sketch->iterated[i] == slot && (scans_too || !(sketch->shared & BIT(slot))))
			sketch->iterators &= ~BIT(i);
	for (unsigned i = 0; scans_too && i < MAX_SCANS; i++)
		if (sketch->scanned[i] == slot)
			sketch->scans &= ~BIT(i);
}

static void
drop_context(Sketch *sketch, unsigned top)
{
	for (unsigned slot = 0; slot < MAX_BITMAPS; slot++)
	{
		unsigned context = sketch->context_of[slot];

		while (context > top)
			context = sketch->parent_of[context];
		if (context == top)
			drop_bitmap(sketch, slot, true);
	}
	sketch->portals &= top ? ~BIT(top) : 0;
}

static void
open_portal(Sketch *sketch, unsigned context)
{
	for (; !(sketch->portals & BIT(context)); context = sketch->parent_of[context])
	{
		sketch->portals |= BIT(context);
		sketch->opened_in[context] = sketch->savepoints;
	}
}

static void
end_savepoint(Sketch *sketch, bool commit)
{
	if (sketch->savepoints == 0)
		return;
	for (unsigned context = 0; context < MAX_CONTEXTS; context++)
		if ((sketch->portals & BIT(context)) && sketch->opened_in[context] == sketch->savepoints)
		{
			sketch->opened_in[context]--;
			if (!commit)
				drop_context(sketch, context);
		}
	sketch->savepoints--;
}

static void
grow(Sketch *sketch, unsigned slot, uint64_t pages, uint64_t tids)
{
	sketch->cost += tids + pages + sketch->pages[slot] / SLOTS_PER_COST; /* pages, to read them */
	sketch->pages[slot] += pages;
}

/* Each round costs what the first did.  With a shift, it adds to the bitmaps that outlive it. */
static void
repeat(Sketch *sketch, const Op *op)
{
	uint32_t first = sketch->since_repeat - (uint32_t) MIN(op->f[F_LAST], sketch->since_repeat);
	uint64_t times = op->f[F_TIMES], round = 0;

	if (first < sketch->since_repeat)
		round = (uint32_t) sketch->cost - sketch->cost_before[first % (MAX_STRETCH + 1)];
	sketch->cost += times * round;
	if (op->f[F_SHIFT] > 0 && sketch->writable)
		sketch->cost += times * times / SLOTS_PER_COST;
	sketch->since_repeat = 0;
}

void
sketch_apply(Sketch *sketch, const Op *op)
{
	unsigned slot = (unsigned) op->f[F_BITMAP], context = (unsigned) op->f[F_CONTEXT];
	const OpTraits *traits = &op_traits[op->code];
	bool live = sketch->live & BIT(slot);
	uint64_t entries = sketch->limits[slot] / ENTRY_BYTES + MIN_ENTRIES;

	if (op->code == OP_REPEAT)
		repeat(sketch, op);
	else
		sketch->cost_before[sketch->since_repeat++ % (MAX_STRETCH + 1)] = (uint32_t) sketch->cost;
	sketch->cost += CALL_COST;
	if (op_has(op->code, F_BITMAP) && live == (traits->makes == F_BITMAP))
		return;
	switch (op->code)
	{
		case OP_CREATE:
			sketch->live |= BIT(slot);
			sketch->writable |= BIT(slot);
			sketch->shared = (sketch->shared & ~BIT(slot)) | (op->f[F_SHARED] ? BIT(slot) : 0);
			sketch->context_of[slot] = (uint8_t) context;
			sketch->limits[slot] = op->f[F_LIMIT];
			sketch->pages[slot] = 0;
			/* fall through */
		case OP_DECLARE:
			open_portal(sketch, context);
			break;
		case OP_SAVEPOINT:
			if (sketch->savepoints + op->f[F_LEVELS] <= MAX_SAVEPOINTS)
				sketch->savepoints += (uint8_t) op->f[F_LEVELS];
			break;
		case OP_COMMIT:
		case OP_ROLLBACK:
			if (!op->f[F_SUB])
			{
				drop_context(sketch, 0);
				sketch->savepoints = 0;
			}
			end_savepoint(sketch, op->code == OP_COMMIT);
			break;
		case OP_RESET:
			sketch->savepoints = context ? sketch->savepoints : 0;
			break;
		case OP_ERROR:
			end_savepoint(sketch, false);
			break;
		case OP_ADD:
		case OP_BATCH:
		case OP_ADD_PAGE:
			grow(sketch, slot, op->f[F_PAGES], expand_count(op));
			if (op->f[F_PATTERN] == PATTERN_BUCKETS)
				sketch->cost += op->f[F_PAGES] * op->f[F_PAGES] / PROBES_PER_COST;
			break;
		case OP_BATCH_CHECK:
			sketch->cost += BATCH_CHECK_PASSES * expand_count(op);
			break;
		case OP_PARTITION:
			sketch->cost += (sketch->pages[slot] + sketch->pages[op->f[F_OTHER]]) *
								(PARTITION_PASSES + op->f[F_TEAM] / MEMBERS_PER_PASS) +
							MEMBER_COST * op->f[F_TEAM];
			break;
		case OP_ESTIMATE:
			sketch->cost +=
				op->f[F_VERIFY] ? MIN(MAX(op->f[F_LIMIT], MIN_WORK_MEM), MAX_VERIFIED) : 0;
			break;
		case OP_PRESIZE:
			sketch->cost += MIN(op->f[F_ESTIMATE], entries) % MAX_PRESIZE / SLOTS_PER_COST;
			break;
		case OP_PUBLISH:
			if (sketch->writable & sketch->shared & BIT(slot))
				drop_bitmap(sketch, slot, false);
			break;
		case OP_LOSSIFY:
			if (entries < MAX_LOSSIFY)
				grow(sketch, slot, entries, entries);
			break;
		case OP_UNION:
			grow(sketch, slot, sketch->pages[op->f[F_OTHER]], 0);
			break;
		case OP_INTERSECT:
			sketch->cost += sketch->pages[slot];
			break;
		case OP_BEGIN:
			sketch->iterators |= BIT(op->f[F_ITERATOR]);
			sketch->iterated[op->f[F_ITERATOR]] = (uint8_t) slot;
			/* fall through */
		case OP_ITERATE:
			sketch->writable &= ~BIT(slot);
			sketch->cost += sketch->pages[slot] * op->f[F_PARTICIPANTS];
			if (op->f[F_RACE] && (sketch->shared & BIT(slot)))
				sketch->cost += op->f[F_TRIES] * op->f[F_PARTICIPANTS] * WORKER_COST;
			break;
		case OP_PREPARE:
			sketch->scans |= BIT(op->f[F_SCAN]);
			sketch->scanned[op->f[F_SCAN]] = (uint8_t) slot;
			sketch->writable &= ~BIT(slot);
			sketch->cost += sketch->pages[slot];
			break;
		case OP_ATTACH:
			sketch->iterators |= BIT(op->f[F_ITERATOR]);
			sketch->iterated[op->f[F_ITERATOR]] = sketch->scanned[op->f[F_SCAN]];
			break;
		case OP_END:
			sketch->iterators &= ~BIT(op->f[F_ITERATOR]);
			break;
		case OP_RELEASE:
			sketch->scans &= ~BIT(op->f[F_SCAN]);
			break;
		case OP_FREE:
			drop_bitmap(sketch, slot, op->f[F_FIRST] != FIRST_BITMAP);
			break;
		case OP_CONTEXT:
			if (op->f[F_PARENT] < context && !(sketch->contexts & BIT(context)))
				sketch->parent_of[context] = (uint8_t) op->f[F_PARENT];
			break;
		case OP_BAD_OFFSET:
			end_savepoint(sketch, false);
			drop_context(sketch, sketch->context_of[slot]);
			break;
		default:
			break;
	}
	if (traits->ends_context)
		drop_context(sketch, context);
	else
		sketch->contexts |= BIT(context); /* made on first use */
}

Sketch
sketch_of(const Program *program, size_t nops)
{
	Sketch sketch = {.contexts = BIT(0)};

	for (size_t i = 0; i < nops; i++)
		sketch_apply(&sketch, &program->ops[i]);
	return sketch;
}

uint64_t
sketch_most_pages(const Program *program)
{
	uint64_t largest = 1;

	for (const Op *op = program->ops; op < program->ops + program->nops; op++)
		largest = MAX(largest, op->f[F_PAGES]);
	return largest;
}
