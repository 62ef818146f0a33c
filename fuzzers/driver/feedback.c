/* Hashes each state to a counter.  Small factors here only pack several facts into one number. */
#include "driver/feedback.h"

#include "base/array.h"
#include "base/random.h"
#include "shim/tools.h"

/* libFuzzer finds extra counters by this section's name. */
__attribute__((section("__libfuzzer_extra_counters"), aligned(64)))
uint8_t driver_feedback[FEEDBACK_SIZE];

/* The linker defines these when the target has inline counters. */
extern uint8_t edges_start[] __asm__("__start___sancov_cntrs") __attribute__((weak));
extern uint8_t edges_stop[] __asm__("__stop___sancov_cntrs") __attribute__((weak));

/* About here a table passes the smallest work_mem, and is worth caching. */
#define LARGE_PAGES 900

static struct
{
	uint64_t operands, shape, allocations, frees, callbacks;
} before;

static void (*before_op)(void), (*after_op)(uint64_t situation);

void
feedback_around_ops(void (*first)(void), void (*then)(uint64_t situation))
{
	before_op = first;
	after_op = then;
}

uint8_t *
driver_edges(size_t *size)
{
	*size = (uintptr_t) edges_stop - (uintptr_t) edges_start;
	return edges_start;
}

void
driver_clear_coverage(void)
{
	size_t size;
	uint8_t *edges = driver_edges(&size);

	if (size > 0)
		memset(edges, 0, size);
	memset(driver_feedback, 0, sizeof driver_feedback);
}

void
feedback_note(Signal signal, uint64_t a, uint64_t b)
{
	if (driver_options.feedback)
		driver_feedback[mix64(mix64(a * 8 + signal) + b) % FEEDBACK_SIZE] = 1;
}

void
feedback_nearness(unsigned bound, uint64_t step)
{
	feedback_note(SIGNAL_NEARNESS, bound, step);
}

void
feedback_share(unsigned bound, double share, double *worst)
{
	if (share > *worst)
		*worst = share;
	feedback_nearness(bound, (uint64_t) (share * NEARNESS_STEPS));
}

/* An operand's size class, and whether it may be lossy, has shrunk and is shared. */
static uint64_t
state_of(const Op *op, Field field)
{
	const Bitmap *bitmap = op_has(op->code, field) ? backend.bitmaps[op->f[field]] : NULL;
	size_t pages = bitmap ? bitmap->model.npages : 0;
	uint64_t size = pages < 2 ? pages : pages < LARGE_PAGES ? 2 : 3;

	if (!bitmap)
		return 0;
	return 1 + size + 4 * (uint64_t) (bitmap->model.lossy_ranges > 0) +
		   8 * (uint64_t) (pages < 2 && bitmap->model.peak_pages > pages) +
		   16 * (uint64_t) (bitmap->shared && field == F_BITMAP && !op_has(op->code, F_OTHER));
}

static void
note_before(const Event *event)
{
	before.operands = state_of(event->op, F_BITMAP) * 64 + state_of(event->op, F_OTHER);
	before.shape = shim_statics_shape();
	before.allocations = ledger.long_lived_allocations;
	before.frees = ledger.long_lived_frees;
	before.callbacks = shim.callbacks_run;
	if (before_op)
		before_op();
}

static void
note_after(const Event *event)
{
	uint64_t large = 0, effects;

	if (driver_options.progress->op == OP_PROBE)
		return;
	feedback_note(SIGNAL_OP, event->op->code, before.operands);
	if (after_op)
		after_op(before.operands / 64 * 64 + event->op->code);
	effects = (ledger.long_lived_allocations != before.allocations) +
			  2 * (uint64_t) (ledger.long_lived_frees != before.frees) +
			  4 * (uint64_t) (shim.callbacks_run != before.callbacks);
	if (effects == 0 && shim_statics_shape() == before.shape)
		return;
	for (int i = 0; i < MAX_BITMAPS && large < 3; i++)
		large += backend.bitmaps[i] && backend.bitmaps[i]->model.peak_pages >= LARGE_PAGES;
	feedback_note(SIGNAL_CACHE, effects * 4 + large, before.shape * 31 + shim_statics_shape());
}

/* A random failure rarely hits a rare allocation, so the mutator is told of each new kind. */
static void
note_allocation(int scope, size_t size)
{
	static bool pointed_out[1 << 16];
	Hints *hints = &driver_options.progress->hints;
	bool lasting = scope == SCOPE_LONG_LIVED, freed = ledger.long_lived_frees != before.frees;
	uint64_t situation = mix64((uint64_t) backend.calling.call << 16 | log2_of(size) << 8 |
							   (uint64_t) (scope / CALLER_SCOPES) << 1 | freed);
	bool *known = &pointed_out[mix64(situation + (lasting || freed ? shim_statics_shape() : 0)) %
							   COUNT_OF(pointed_out)];

	if (*known || backend.failure_armed || driver_options.progress->op == OP_PROBE ||
		hints->count >= MAX_HINTS)
		return;
	*known = true;
	hints->allocations[hints->count++] = (uint32_t) shim.failure_points;
}

static void
set_hook(const Event *event)
{
	(void) event;
	shim.on_allocation = note_allocation;
}

static void
note_error(const Event *event)
{
	(void) event;
	feedback_note(SIGNAL_ERROR, backend.calling.call * 64 + log2_of(shim.error.request),
				  shim_statics_shape());
}

/* The exact and the lossy pages, each by its power of four. */
static void
note_reading(const Event *event)
{
	const Pass *pass = event->pass;

	feedback_note(SIGNAL_READING, (event->iterator->scan != NULL) * 2 + (pass->recheck_pages > 0),
				  log2_of(pass->exact_pages * 2) / 2 * 32 + log2_of(pass->lossy_pages * 2) / 2);
}

const Listener feedback_listener = {[EVENT_NEW_BACKEND] = set_hook,
									[EVENT_OP] = note_before,
									[EVENT_OP_DONE] = note_after,
									[EVENT_ERROR] = note_error,
									[EVENT_READ_ALL] = note_reading};
