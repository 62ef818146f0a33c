/* The operations that make a bitmap and change it.  Each updates the model, then the target. */
#include "driver/ops/building.h"

#include "program/expand.h"

/* Enough to pass the entry limit of the default work_mem, 4 MB. */
#define MAX_LOSSIFY_PAGES 70000

/* The budget counts TIDs.  Moving so many pages of a model, or probing so many keys, costs as much.
 */
#define PAGES_PER_UNIT 16
#define COLLISIONS_PER_UNIT 8

static OracleTid *tids;
static size_t tid_capacity;
static Oracle operand;

Bitmap *
bitmap_create(int slot, int context, uint64_t limit, bool shared)
{
	Bitmap *bitmap = backend.bitmaps[slot] = bitmap_new();
	int current = backend.current;
	ShimArea *area;

	bitmap->slot = slot;
	bitmap->context = context;
	bitmap->shared = shared;
	bitmap->limit = limit < target_max_limit() ? limit : target_max_limit();
	NOTIFY(EVENT_NEW_BITMAP, .bitmap = bitmap);
	switch_to(context);
	area = shared ? area_get(context) : NULL;
	shim_set_work_mem(bitmap->limit);

	oracle_reset(&bitmap->model, bitmap->limit);
	CALL(CALL_CREATE, bitmap, bitmap->target = target_create(bitmap->limit, area));

	switch_to(current);
	backend.changes++;
	NOTIFY(EVENT_CREATED, .bitmap = bitmap);
	return bitmap;
}

static bool
op_create(const Op *op)
{
	if (!needs(!backend.bitmaps[op->f[F_BITMAP]], SKIP_IN_USE))
		return false;
	bitmap_create((int) op->f[F_BITMAP], (int) op->f[F_CONTEXT], op->f[F_LIMIT], op->f[F_SHARED]);
	return true;
}

/* Usually each call has a bracket of its own.  The meter's would cost more than a short call. */
static void
send_tuples(Bitmap *bitmap, const OracleTid *list, size_t ntids, size_t call_size)
{
	static TargetTid *buffer;
	static size_t capacity;
	size_t sent = 0, bracket = backend.metered ? ntids : call_size;

	NOTIFY(EVENT_SENDING, .call = CALL_ADD_TUPLES, .bitmap = bitmap, .tids = list, .ntids = ntids,
		   .number = call_size);
	GROW(buffer, capacity, bracket);
	do
	{
		size_t count = ntids - sent < bracket ? ntids - sent : bracket, at = 0;
		/* At the end of the allocation, where a sanitizer sees a read past the last one. */
		TargetTid *array = buffer + capacity - count;

		for (size_t i = 0; i < count; i++)
			array[i] = (TargetTid){(uint16_t) (list[sent + i].block >> 16),
								   (uint16_t) list[sent + i].block, list[sent + i].offset};
		call_begin(&(Event){.call = CALL_ADD_TUPLES, .bitmap = bitmap});
		do
			target_add_tuples(bitmap->target, array + at,
							  (int) (count - at < call_size ? count - at : call_size),
							  count > 0 && list[sent + at].recheck);
		while ((at += call_size) < count);
		call_end();
		sent += count;
	} while (sent < ntids);
}

static void
send_pages(Bitmap *bitmap, const OracleTid *list, size_t npages)
{
	NOTIFY(EVENT_SENDING, .call = CALL_ADD_PAGE, .bitmap = bitmap, .tids = list, .ntids = npages,
		   .number = 1);
	for (size_t i = 0; i < npages;)
	{
		call_begin(&(Event){.call = CALL_ADD_PAGE, .bitmap = bitmap});
		do
			target_add_page(bitmap->target, list[i].block);
		while (++i < npages && backend.metered);
		call_end();
	}
}

/* Normally an ERROR ends the bitmap.  If it may live on, the operand counts only once it is in. */
static void
model_unite(Bitmap *bitmap, const Oracle *added)
{
	static Oracle optional;

	if (in_mode(MODE_AFTER_OOM))
	{
		oracle_reset(&optional, UINT64_MAX);
		oracle_union(&optional, added);
		oracle_make_optional(&optional);
		added = &optional;
	}
	if (added != &bitmap->model)
		oracle_union(&bitmap->model, added);
}

void
bitmap_changed(Bitmap *bitmap, const Oracle *added)
{
	if (added && added != &bitmap->model && in_mode(MODE_AFTER_OOM))
		oracle_union(&bitmap->model, added);
	if (shim.quiet_failures != backend.quiet_failures_before)
		oracle_allow_lossy(&bitmap->model);
	backend.changes++;
	NOTIFY(EVENT_CHANGED, .bitmap = bitmap);
}

void
bitmap_add(Bitmap *bitmap, OracleTid *list, size_t ntids, size_t call_size, bool whole_pages)
{
	size_t modelled = driver_options.bare ? 0 : ntids;

	for (size_t i = 0; in_mode(MODE_INVALID_BLOCK) && i < ntids; i++)
		list[i].block += list[i].block == LAST_BLOCK;
	driver_stats.run.added |= ntids > 0 && driver_options.progress->op >= 0;
	NOTIFY(EVENT_ADDING, .bitmap = bitmap, .tids = list, .ntids = ntids);
	if (in_mode(MODE_AFTER_OOM))
	{
		oracle_from_tids(&operand, list, modelled);
		model_unite(bitmap, &operand);
	}
	else
		oracle_add(&bitmap->model, list, modelled);
	if (whole_pages)
		send_pages(bitmap, list, ntids);
	else
		send_tuples(bitmap, list, ntids, call_size);
	bitmap_changed(bitmap, &operand);
}

void
bitmap_add_pattern(Bitmap *bitmap, const Op *op, bool singly)
{
	size_t ntids = (size_t) expand_count(op);

	expand_tids(op, GROW(tids, tid_capacity, ntids));
	bitmap_add(bitmap, tids, ntids, singly && ntids > 0 ? 1 : expand_call_size(op, ntids),
			   op->code == OP_ADD_PAGE);
}

static bool
op_presize(const Op *op)
{
	Bitmap *bitmap = bitmap_if_writable(op->f[F_BITMAP]);

	if (!bitmap || !needs(target_presize, SKIP_UNSUPPORTED))
		return false;
	CALL(CALL_PRESIZE, bitmap, target_presize(bitmap->target, op->f[F_ESTIMATE]),
		 .number = op->f[F_ESTIMATE]);
	bitmap_changed(bitmap, NULL);
	return true;
}

static bool
op_add(const Op *op)
{
	Bitmap *bitmap = bitmap_if_writable(op->f[F_BITMAP]);
	uint64_t ntids = expand_count(op), colliding = 0;

	if (op->f[F_PATTERN] == PATTERN_BUCKETS)
		colliding = op->f[F_PAGES] < MAX_COLLIDING_PAGES ? op->f[F_PAGES] : MAX_COLLIDING_PAGES;
	if (!bitmap ||
		!budget_spend(ntids + bitmap->model.npages / PAGES_PER_UNIT +
					  colliding * (colliding + backend.colliding_pages) / COLLISIONS_PER_UNIT))
		return false;
	backend.colliding_pages += colliding;
	bitmap->colliding |= colliding > 0;
	bitmap_add_pattern(bitmap, op, false);
	return true;
}

static bool
op_lossify(const Op *op)
{
	Bitmap *bitmap = bitmap_if_writable(op->f[F_BITMAP]);
	uint64_t block = op->f[F_BLOCK], limit, wanted;
	size_t ntids = 0;

	if (!bitmap)
		return false;
	/* Past its limit already, a bitmap has gone down to half of it at most. */
	limit = oracle_entry_limit(&oracle_stock_design, bitmap->limit);
	wanted = bitmap->model.npages <= limit ? limit + 1 - bitmap->model.npages : limit / 2 + 1;
	if (!needs(wanted <= MAX_LOSSIFY_PAGES, SKIP_BUDGET) ||
		!budget_spend(wanted + bitmap->model.npages / PAGES_PER_UNIT))
		return false;
	GROW(tids, tid_capacity, (size_t) wanted);
	for (size_t tries = (size_t) wanted + bitmap->model.npages; ntids < wanted && tries > 0;
		 tries--)
	{
		block %= INVALID_BLOCK;
		if (!oracle_find(&bitmap->model, (uint32_t) block))
			tids[ntids++] =
				(OracleTid){(uint32_t) block,
							(uint16_t) ((op->f[F_OFFSET] - 1) % ORACLE_MAX_OFFSET + 1), false};
		block += op->f[F_STRIDE];
	}
	bitmap_add(bitmap, tids, ntids, ntids, false);
	return true;
}

static bool
op_bad_offset(const Op *op)
{
	Bitmap *bitmap = bitmap_if_writable(op->f[F_BITMAP]);
	size_t good = (size_t) op->f[F_AFTER], tuples = (size_t) op->f[F_TUPLES];
	uint64_t bad = ORACLE_MAX_OFFSET + op->f[F_EXCESS];

	if (!bitmap || !budget_spend(good + 2 + bitmap->model.npages / PAGES_PER_UNIT))
		return false;
	GROW(tids, tid_capacity, good + 2);
	for (size_t i = 0; i < good + 2; i++)
		tids[i] = (OracleTid){(uint32_t) ((op->f[F_BLOCK] + i / tuples) % INVALID_BLOCK),
							  (uint16_t) (i % tuples % ORACLE_MAX_OFFSET + 1), false};
	oracle_add(&bitmap->model, tids, good + 2);
	tids[good].offset = (uint16_t) (bad < UINT16_MAX ? bad : UINT16_MAX);
	backend.bad_offset_sent = true;
	send_tuples(bitmap, tids, good + 2, good + 2);
	NOTIFY(EVENT_ACCEPTED, .tids = &tids[good]);
	shim_raise("the caller gave up");
}

bool
op_combine(const Op *op)
{
	Bitmap *a = bitmap_if_writable(op->f[F_BITMAP]), *b = bitmap_if_readable(op->f[F_OTHER]);
	bool unite = op->code == OP_UNION;

	if (!a || !b || (a == b && !(unite && in_mode(MODE_SELF_UNION))) ||
		!budget_spend((a->model.peak_pages + b->model.peak_pages) / 2))
		return false;
	a->colliding |= b->colliding;
	NOTIFY(EVENT_COMBINING, .call = unite ? CALL_UNION : CALL_INTERSECT, .bitmap = a, .other = b);
	if (unite)
	{
		model_unite(a, &b->model);
		CALL(CALL_UNION, a, target_union(a->target, b->target), .other = b);
	}
	else
	{
		oracle_intersect(&a->model, &b->model);
		CALL(CALL_INTERSECT, a, target_intersect(a->target, b->target), .other = b);
	}
	bitmap_changed(a, unite ? &b->model : NULL);
	return true;
}

OPERATION(OP_CREATE, op_create)
OPERATION(OP_ADD, op_add)
OPERATION(OP_BATCH, op_add)
OPERATION(OP_ADD_PAGE, op_add)
OPERATION(OP_LOSSIFY, op_lossify)
OPERATION(OP_BAD_OFFSET, op_bad_offset)
OPERATION(OP_UNION, op_combine)
OPERATION(OP_INTERSECT, op_combine)
OPERATION(OP_PRESIZE, op_presize)
