/* A choice counts only if the target behaves by it throughout, so that a bug is not taken for one.
 */
#include "driver/ops/design.h"

#include "driver/ops/probe.h"
#include "driver/ops/step.h"

#define SLOT MAX_BITMAPS
#define LIMIT (16 << 20) /* holds PAGES exact, at any entry size that the headers allow */
#define PAGES 8192       /* at least two chunks of any size that is worth having */
#define SPACING 7        /* of the whole pages: below every chunk size, and a factor of none */

/* A table's bytes per page are sampled this often, once its fixed part no longer matters. */
#define PAGES_PER_SAMPLE 32
#define FIRST_SAMPLE 1024

/* An entry may be reckoned from half of the least that a page takes to a little above the most. */
#define ENTRY_MARGIN_QUARTERS 5

static OracleDesign design;
static bool lossy[PAGES];

static void
run(Opcode code, uint64_t block, uint64_t pages, uint64_t stride)
{
	Op op = op_on(code, SLOT, F_NONE, 0);

	op_set(&op, F_LIMIT, LIMIT);
	op_set(&op, F_BLOCK, block);
	op_set(&op, F_PAGES, pages);
	op_set(&op, F_STRIDE, stride);
	op_set(&op, F_OFFSET, ORACLE_MAX_OFFSET);
	step_run(&op);
}

/* The size that the target's own estimate stands for, if its memory bears that out. */
static void
measure_entry(void)
{
	uint64_t least = UINT64_MAX, most = 0;
	int64_t entries = 0;

	run(OP_CREATE, 0, 0, 0);
	for (uint64_t pages = 0; pages < PAGES && backend.bitmaps[SLOT];)
	{
		const Owner *owner = backend.bitmaps[SLOT]->owner;

		run(OP_BATCH, pages, PAGES_PER_SAMPLE, 1);
		pages += PAGES_PER_SAMPLE;
		if (pages >= FIRST_SAMPLE && least > owner->bytes / pages)
			least = owner->bytes / pages;
		if (pages >= FIRST_SAMPLE && most < owner->peak_bytes / pages)
			most = owner->peak_bytes / pages;
	}
	if (target_estimate)
		CALL(CALL_ESTIMATE, NULL, entries = target_estimate(LIMIT));
	if (entries > 0 && entries <= LIMIT && LIMIT / (uint64_t) entries >= least / 2 &&
		LIMIT / (uint64_t) entries <= most * ENTRY_MARGIN_QUARTERS / 4)
		design.entry_bytes = (uint32_t) (LIMIT / entries);
}

static void
note_page(const Event *event)
{
	if (event->page->block < PAGES)
		lossy[event->page->block] = event->page->lossy;
}

static bool
chunks_explain_lossy_pages(uint32_t size)
{
	for (uint32_t block = 0; block < PAGES; block++)
		if (lossy[block] != (block % SPACING == 1 || block % size == 0))
			return false;
	return true;
}

/* A chunk takes over the entry of its first page, which so becomes lossy with the others. */
static void
measure_chunk(void)
{
	static const Listener listener = {[EVENT_PAGE] = note_page};

	events_listen(listener);
	run(OP_ADD_PAGE, 1, (PAGES - 2) / SPACING + 1, SPACING);
	run(OP_ITERATE, 0, 0, 0);
	for (uint32_t size = SPACING + 1; size <= PAGES / 2; size++)
		if (chunks_explain_lossy_pages(size))
			design.chunk_pages = size;
}

/* In small batches, and never read or combined, so that only the table depends on the size. */
static size_t
kept_after(uint64_t pages)
{
	Op release = op_on(OP_FREE, SLOT, F_UNCHECKED, true);

	run(OP_CREATE, 0, 0, 0);
	for (uint64_t block = 0; block < pages; block += PAGES_PER_SAMPLE)
		run(OP_BATCH, block, PAGES_PER_SAMPLE, 1);
	step_run(&release);
	return ledger.bytes[SCOPE_LONG_LIVED];
}

/* A cache keeps more of a larger table. */
static void
measure_cache(void)
{
	size_t small = kept_after(FIRST_SAMPLE);

	design.caches_nothing = kept_after(PAGES) < small + CACHE_SAVING;
}

static void
measure(const Program *unused)
{
	(void) unused;
	driver_options.progress->op = OP_PROBE;
	backend_start();
	measure_cache();
	backend_start();
	measure_entry();
	measure_chunk();
}

static void
measure_once(void)
{
	DriverOptions options;
	DriverStats stats;
	Finding first;

	if (design.chunk_pages > 0)
		return;
	options = driver_options;
	stats = driver_stats;
	first = finding;
	design = oracle_stock_design;
	driver_options.trace = driver_options.script = NULL;
	driver_options.skipped = ALL_SKIPPABLE_KINDS;
	driver_options.modes = 0;
	finding_catch(measure, NULL);
	driver_options = options;
	driver_stats = stats;
	finding = first;
}

const OracleDesign *
design_that_may_explain(Kind kind)
{
	bool of_cache = kind == KIND_CACHE_BOUND || kind == KIND_CACHE_ENTRY_LEAK;

	if (!of_cache && !kind_is_choice(kind) && kind != KIND_IS_EMPTY && kind != KIND_PARTITION)
		return NULL;
	measure_once();
	return (of_cache && design.caches_nothing) ||
				   design.chunk_pages != oracle_stock_design.chunk_pages ||
				   design.entry_bytes != oracle_stock_design.entry_bytes
			   ? &design
			   : NULL;
}
