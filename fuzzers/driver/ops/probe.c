/* Builds and frees rounds of bitmaps, and compares what they allocate. */
#include "driver/ops/probe.h"

#include "driver/finding.h"
#include "driver/ops/step.h"

#define PROBE_LIMIT (4 << 20) /* the default work_mem */
#define TOLERANCE 8192        /* callback records and the like; any table is larger */
#define RECORD_BYTES 256 /* a bitmap may leave a callback's record, or the like, until commit */
#define UNCACHED_PAGES                                                                             \
	2000 /* for a target that saves nothing; enough for a table worth keeping                      \
		  */

/* An adaptive cache may need some rounds to settle.  A stuck entry never does. */
#define SETTLING_ROUNDS 6

/* Where probes are sampled, each program earns the building of so many pages. */
#define PAGES_PER_PROGRAM 100
#define PAGES_PER_SPENT 2

/* What a new backend does.  Found once per process, on first need. */
static struct
{
	bool known;
	uint64_t pages; /* 0 if no size is cached */
	int bitmaps;
	uint64_t steady_bytes;
} baseline;

/* For sampling: the pages that the last probe built, and the programs' cost since then. */
static uint64_t probed_pages, credit;

static void
run_spare(Opcode code, int spare, Field field, uint64_t value)
{
	Op op = op_on(code, MAX_BITMAPS + spare, field, value);

	step_run(&op);
}

/* Returns the bytes that were allocated. */
static uint64_t
round_of(int bitmaps, uint64_t pages)
{
	uint64_t before = ledger.allocated_bytes;

	for (int i = 0; i < bitmaps; i++)
	{
		run_spare(OP_CREATE, i, F_LIMIT, PROBE_LIMIT);
		run_spare(OP_BATCH, i, F_PAGES, pages);
	}
	for (int i = 0; i < bitmaps; i++)
		run_spare(OP_FREE, i, F_UNCHECKED, true);
	probed_pages += (uint64_t) bitmaps * pages;
	return ledger.allocated_bytes - before;
}

static uint64_t
saving_in_new_backend(int bitmaps, uint64_t pages)
{
	uint64_t first, second;

	backend_start();
	first = round_of(bitmaps, pages);
	second = round_of(bitmaps, pages);
	return first > second ? first - second : 0;
}

/* Finds the smallest size that is cached, and how many bitmaps it takes to use every entry. */
void
probe_calibrate(void)
{
	/* Each doubles the table of the one before. */
	static const uint64_t sizes[] = {1000, 2000, 4000, 8000, 17000};
	uint64_t saving = 0;

	baseline.bitmaps = 2;
	for (size_t i = 0; i < COUNT_OF(sizes) && saving < CACHE_SAVING; i++)
	{
		saving = saving_in_new_backend(baseline.bitmaps, sizes[i]);
		baseline.pages = saving < CACHE_SAVING ? 0 : sizes[i];
	}
	while (baseline.pages && baseline.bitmaps < SPARE_BITMAPS)
	{
		uint64_t more = saving_in_new_backend(baseline.bitmaps + 1, baseline.pages);

		if (more < saving + CACHE_SAVING)
			break;
		saving = more;
		baseline.bitmaps++;
	}
	backend_start();
	baseline.steady_bytes = 0;
	for (int round = 0; baseline.pages && round < SETTLING_ROUNDS; round++)
	{
		uint64_t bytes = round_of(baseline.bitmaps, baseline.pages);

		if (round > 0 && bytes > baseline.steady_bytes)
			baseline.steady_bytes = bytes;
	}
	baseline.known = true;
	driver_options.progress->hints.keeps_state = true;
	driver_options.progress->hints.cached_pages = (uint32_t) baseline.pages;
}

bool
probe_calibrated(void)
{
	return baseline.known;
}

bool
probe_wanted(void)
{
	return !is_skipped(KIND_CACHE_ENTRY_LEAK) && !driver_options.bare &&
		   !driver_options.measuring && !driver_options.tally &&
		   (ledger.long_lived_allocations > 0 || shim_statics_changed());
}

/* A program that uses a cached table costs about as much as a round, and is nearly always probed.
 */
bool
probe_is_due(void)
{
	credit += PAGES_PER_SPENT * backend.spent + PAGES_PER_PROGRAM;
	if (driver_options.samples_probes && baseline.known && credit < probed_pages)
		return false;
	credit = probed_pages = 0;
	return true;
}

/* Until the transaction ends a pool may pass work_mem, but the same rounds must not make it grow.
 */
static void
probe_growth(void)
{
	uint64_t pages = baseline.pages ? baseline.pages : UNCACHED_PAGES;
	size_t kept = ledger.bytes[SCOPE_LONG_LIVED], growth = 0;

	for (int round = 0; round <= SETTLING_ROUNDS; round++)
	{
		round_of(1, pages);
		if (ledger.bytes[SCOPE_LONG_LIVED] <= kept + RECORD_BYTES)
			return;
		growth = ledger.bytes[SCOPE_LONG_LIVED] - kept;
		kept += growth;
	}
	if (finding_start(KIND_CACHE_BOUND, "what is kept until the transaction ends stops growing"))
	{
		snprintf(finding.site, sizeof finding.site, "grows");
		finding_raise("%zu bytes more for each bitmap of %" PRIu64 " pages", growth, pages);
	}
}

static void
commit_if_held(void)
{
	Op commit = op_make(OP_COMMIT);

	if (transaction_may_hold_memory())
		step_run(&commit);
}

/* Returns 0 if some round allocates no more than in a new backend; else the last one's bytes. */
static uint64_t
unsettled_bytes(void)
{
	uint64_t bytes = 0;

	for (int round = 0; baseline.pages && round <= SETTLING_ROUNDS; round++)
		if ((bytes = round_of(baseline.bitmaps, baseline.pages)) <=
			baseline.steady_bytes + TOLERANCE)
			return 0;
	return bytes;
}

static void
reset_other_contexts(void)
{
	for (int context = 1; context < MAX_CONTEXTS; context++)
		if (backend.contexts[context].shim)
		{
			Op reset = op_make(OP_RESET);

			reset.f[F_CONTEXT] = (uint64_t) context;
			step_run(&reset);
		}
}

void
probe_cache(void)
{
	uint64_t bytes;

	if (transaction_may_hold_memory() && ledger.bytes[SCOPE_LONG_LIVED] > 0)
		probe_growth();
	commit_if_held();
	NOTIFY(EVENT_IDLE, 0);
	/* First, because one large idle entry can rightly crowd out a second. */
	run_spare(OP_CREATE, 0, F_LIMIT, MIN_WORK_MEM);
	run_spare(OP_FREE, 0, F_UNCHECKED, true);
	commit_if_held();
	bytes = unsettled_bytes();
	/* Entries in the queries' own memory may each serve one context, and go when that does. */
	if (bytes > 0 && ledger.long_lived_allocations == 0)
	{
		reset_other_contexts();
		bytes = unsettled_bytes();
	}
	if (bytes > 0 && finding_start(KIND_CACHE_ENTRY_LEAK,
								   "building %d bitmaps of %" PRIu64
								   " pages again allocates %" PRIu64 " bytes, as in a new backend",
								   baseline.bitmaps, baseline.pages, baseline.steady_bytes))
	{
		snprintf(finding.site, sizeof finding.site, "stuck");
		finding.bound = baseline.steady_bytes + TOLERANCE;
		finding_raise("%" PRIu64 " bytes each time, so an entry is stuck", bytes);
	}
}
