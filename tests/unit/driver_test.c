/* The driver's checks, each alone, fed with events: it fires past its rule, and is quiet up to it.
 */

/* PostgreSQL has a type of this name too. */
#define Name PostgresName
#include "postgres.h"

#include "storage/lwlock.h"
#undef Name

#include "driver/call.h"
#include "driver/checks/checks.h"
#include "driver/feedback.h"
#include "driver/script.h"
#include "shim/internal.h"
#include "tests/unit/unit.h"

#define QUIET (-1)

const char *target_complaint;
static Bitmap *bitmap;

/* A canned answer for the extract check: this count, and no offsets. */
static int extracted;

int
target_extract(TargetResult *result, uint16_t *offsets, unsigned capacity)
{
	(void) result;
	memset(offsets, 0, capacity * sizeof *offsets);
	return extracted;
}

/* A new backend in which only `listener` listens, and b0 is an empty bitmap in c0. */
static void
start(const Listener listener, uint64_t limit)
{
	static Progress progress;

	progress = (Progress){0};
	driver_options = (DriverOptions){.progress = &progress, .counted_work = true};
	events_reset();
	events_listen(listener);
	backend_start();
	bitmap = backend.bitmaps[0] = bitmap_new();
	bitmap->limit = limit;
	oracle_reset(&bitmap->model, limit);
	NOTIFY(EVENT_NEW_BITMAP, .bitmap = bitmap);
	iterators[0] = (Iterator){.bitmap = bitmap, .owner = bitmap->owner};
	backend.judging = iterators;
}

static EventType next_type;
static const Event *next_event;

static void
send_next(const Program *unused)
{
	(void) unused;
	events_send(next_type, next_event);
}

static int
kind_after(EventType type, const Event *event)
{
	next_type = type;
	next_event = event;
	return finding_catch(send_next, NULL) ? (int) finding.kind : QUIET;
}

#define assert_gives(kind, type, ...)                                                              \
	assert_int_equal(kind_after(type, &(Event){__VA_ARGS__}), kind)

/* Allocates for b0, in c0 or for good. */
static LedgerAllocation *
allocate(size_t size, bool long_lived)
{
	static LedgerArena for_good;

	if (ledger.counts[SCOPE_LONG_LIVED] == 0)
		for_good = (LedgerArena){.scope = SCOPE_LONG_LIVED};
	ledger.owner = bitmap->owner;
	return ledger_allocate(long_lived ? &for_good : shim_arena_of(context_get(0)), size, true);
}

static void
free_bitmap(LedgerOwnerState how)
{
	bitmap->owner->state = how;
	backend.bitmaps[0] = NULL;
	backend.freed_something = true;
}

static void
give_pages(uint32_t count)
{
	static OracleTid tids[10000];

	for (uint32_t i = 0; i < count; i++)
		tids[i] = (OracleTid){i, 1, false};
	oracle_from_tids(&bitmap->model, tids, count);
}

TEST(a_leak_is_what_a_freed_bitmap_leaves_in_its_context)
{
	start(leak_check, MIN_WORK_MEM);
	allocate(100, false);
	free_bitmap(LEDGER_ABANDONED);
	assert_gives(QUIET, EVENT_OP_DONE, 0);
	free_bitmap(LEDGER_FREED);
	assert_gives(KIND_LEAK, EVENT_OP_DONE, 0);
	assert_string_equal(finding.actual, "100 bytes left in 1 allocation");
	driver_options.skipped = 1U << KIND_LEAK;
	assert_gives(QUIET, EVENT_OP_DONE, 0);
}

static void
ignore(void *unused)
{
	(void) unused;
}

TEST(memory_that_can_be_reached_leaks_only_if_it_keeps_growing)
{
	MemoryContextCallback *callback;
	void **list;
	uint64_t round = 1;

	start(leak_check, MIN_WORK_MEM);
	callback = (MemoryContextCallback *) allocate(sizeof *callback, false)->address;
	list = (void **) allocate(400 * sizeof *list, false)->address;
	*callback = (MemoryContextCallback){.func = ignore, .arg = list};
	MemoryContextRegisterResetCallback(context_get(0), callback);
	list[0] = allocate(8, false)->address;
	free_bitmap(LEDGER_FREED);
	assert_gives(QUIET, EVENT_OP_DONE, 0);
	for (; round < 300; round++)
	{
		list[round] = allocate(8, false)->address;
		assert_gives(QUIET, EVENT_ROUND_DONE, .number = round);
		assert_true(backend.growing);
		backend.growing = false;
	}
	assert_gives(QUIET, EVENT_ROUND_DONE, .number = round);
	assert_false(backend.growing);
	list[round] = allocate(8, false)->address;
	assert_gives(KIND_LEAK, EVENT_ROUND_DONE, .number = round);
}

/* The first finding at the samples of a `repeat`, in which `grow` is called for each round. */
static int
kind_of_repeat(const Listener listener, void (*grow)(uint64_t round))
{
	Op repeat = op_make(OP_REPEAT);
	int kind = QUIET;

	start(listener, DEFAULT_WORK_MEM);
	free_bitmap(LEDGER_FREED);
	for (uint64_t round = 1; round <= 4096 && kind == QUIET; round++)
	{
		grow(round);
		if ((round & (round - 1)) == 0)
			kind = kind_after(EVENT_ROUND_DONE, &(Event){.op = &repeat, .number = round});
	}
	return kind;
}

/* Both memory and work follow the length of a list. */
static void
grow_list(uint64_t round, uint64_t every, uint64_t most)
{
	if (round % every == 0 && round / every <= most)
		allocate(1, true);
	shim.work += 100 + ledger.bytes[SCOPE_LONG_LIVED];
}

static void
grow_slowly(uint64_t round)
{
	grow_list(round, 16, UINT64_MAX);
}

static void
grow_to_a_bound(uint64_t round)
{
	grow_list(round, 1, 299);
}

static void
grow_once(uint64_t round)
{
	grow_list(round, 1000, 1);
}

TEST(repeated_rounds_may_grow_once_or_to_a_bound_but_not_steadily)
{
	assert_int_equal(kind_of_repeat(leak_check, grow_slowly), KIND_LEAK);
	assert_int_equal(kind_of_repeat(leak_check, grow_to_a_bound), QUIET);
	assert_int_equal(kind_of_repeat(leak_check, grow_once), QUIET);
	assert_int_equal(kind_of_repeat(work_check, grow_slowly), KIND_WORK);
	assert_int_equal(kind_of_repeat(work_check, grow_to_a_bound), QUIET);
	assert_int_equal(kind_of_repeat(work_check, grow_once), QUIET);
}

TEST(the_estimate_never_falls_and_about_doubles_with_the_limit)
{
	static const struct
	{
		Estimate next;
		int kind;
	} cases[] = {{{101 << 10, 1000}, QUIET},         {{101 << 10, 999}, KIND_ESTIMATE},
				 {{99 << 10, 1001}, KIND_ESTIMATE},  {{200 << 10, 1250}, QUIET},
				 {{200 << 10, 1249}, KIND_ESTIMATE}, {{200 << 10, 4000}, QUIET},
				 {{200 << 10, 4001}, KIND_ESTIMATE}, {{64 << 10, 0}, KIND_ESTIMATE}};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
	{
		start(estimate_check, MIN_WORK_MEM);
		assert_gives(QUIET, EVENT_ESTIMATED, .estimate = (&(Estimate){100 << 10, 1000}));
		assert_gives(cases[i].kind, EVENT_ESTIMATED, .estimate = &cases[i].next);
	}
}

TEST(a_bitmap_is_exact_below_the_estimate_and_lossy_above_it)
{
	for (int above = 0; above < 2; above++)
		for (size_t lossy = 0; lossy < 2; lossy++)
		{
			Pass pass = {.lossy_pages = lossy};

			start(estimate_check, MIN_WORK_MEM);
			give_pages(above ? 3000 : 500);
			NOTIFY(EVENT_PREDICTED, .bitmap = bitmap, .estimate = &(Estimate){MIN_WORK_MEM, 1000});
			assert_gives(above == (int) lossy ? QUIET : KIND_ESTIMATE, EVENT_READ_ALL,
						 .bitmap = bitmap, .pass = &pass);
		}
}

TEST(scratch_space_may_take_a_megabyte_more)
{
	start(cache_bound_check, 100000);
	oracle_design.caches_nothing = true;
	allocate(100000 + 16384 + (1 << 20), true);
	free_bitmap(LEDGER_FREED);
	assert_gives(QUIET, EVENT_OP_DONE, 0);
	allocate(1, true);
	assert_gives(KIND_CACHE_BOUND, EVENT_OP_DONE, 0);
	oracle_design.caches_nothing = false;
}

TEST(a_cache_may_keep_the_limit_and_16_kb)
{
	start(cache_bound_check, 100000);
	allocate(100000 + 16384, true);
	free_bitmap(LEDGER_FREED);
	assert_gives(QUIET, EVENT_OP_DONE, 0);
	allocate(1, true);
	assert_gives(KIND_CACHE_BOUND, EVENT_OP_DONE, 0);
	backend.bitmaps[0] = bitmap;
	assert_gives(QUIET, EVENT_OP_DONE, 0);
}

TEST(long_lived_memory_must_be_reachable)
{
	start(reachability_check, MIN_WORK_MEM);
	allocate(8, false);
	assert_gives(QUIET, EVENT_IDLE, 0);
	allocate(8, true);
	assert_gives(KIND_CACHE_ENTRY_LEAK, EVENT_IDLE, 0);
}

TEST(each_page_that_is_sent_allows_4_kb_above_twice_the_limit)
{
	start(memory_check, MIN_WORK_MEM);
	allocate(2 * MIN_WORK_MEM + 4096, false);
	assert_gives(KIND_MEMORY, EVENT_CHANGED, .bitmap = bitmap);
	give_pages(1);
	NOTIFY(EVENT_SENDING, .bitmap = bitmap, .number = 1);
	assert_gives(QUIET, EVENT_CHANGED, .bitmap = bitmap);
}

TEST(exact_pages_stay_within_four_times_the_entry_limit)
{
	Pass pass = {.exact_pages = 4 * oracle_entry_limit(&oracle_design, MIN_WORK_MEM)};

	start(memory_check, MIN_WORK_MEM);
	allocate(MIN_WORK_MEM + 1, false);
	assert_gives(QUIET, EVENT_CHANGED, .bitmap = bitmap);
	assert_gives(QUIET, EVENT_READ_ALL, .bitmap = bitmap, .pass = &pass);
	pass.exact_pages++;
	assert_gives(KIND_MEMORY, EVENT_READ_ALL, .bitmap = bitmap, .pass = &pass);
}

TEST(the_allowance_for_united_pages_is_noted_and_can_be_withdrawn)
{
	Pass pass = {.exact_pages = 8 * oracle_entry_limit(&oracle_design, MIN_WORK_MEM),
				 .lossy_pages = 1};

	start(memory_check, MIN_WORK_MEM);
	give_pages(pass.exact_pages);
	bitmap->model.entry_limit = oracle_entry_limit(&oracle_design, MIN_WORK_MEM);
	NOTIFY(EVENT_CALL, .call = CALL_UNION, .bitmap = bitmap, .other = bitmap);
	allocate(MIN_WORK_MEM + 1, false);
	assert_gives(QUIET, EVENT_CHANGED, .bitmap = bitmap);
	assert_gives(QUIET, EVENT_READ_ALL, .bitmap = bitmap, .pass = &pass);
	assert_true(driver_stats.run.needs_allowance);
	driver_options.union_limit = 2;
	assert_gives(QUIET, EVENT_READ_ALL, .bitmap = bitmap, .pass = &pass);
	driver_options.union_limit = 1.9;
	assert_gives(KIND_MEMORY, EVENT_READ_ALL, .bitmap = bitmap, .pass = &pass);
	driver_options.union_limit = 0;
}

TEST(a_table_under_a_limit_above_1_gb_needs_the_huge_flag)
{
	LedgerAllocation *table;

	start(huge_flag_check, 1U << 30);
	give_pages(10000);
	table = allocate(1U << 20, false);
	assert_gives(QUIET, EVENT_CHANGED, .bitmap = bitmap);
	bitmap->limit++;
	assert_gives(KIND_HUGE_FLAG, EVENT_CHANGED, .bitmap = bitmap);
	table->huge = true;
	assert_gives(QUIET, EVENT_CHANGED, .bitmap = bitmap);
}

TEST(a_call_may_run_until_its_allowance_is_used)
{
	start(work_check, MIN_WORK_MEM);
	call_begin(&(Event){.call = CALL_IS_EMPTY, .bitmap = bitmap});
	assert_int_equal(shim.alarm, 2000);
	shim.work = 1999;
	assert_gives(QUIET, EVENT_ALARM, 0);
	shim.work = 2000;
	assert_gives(KIND_WORK, EVENT_ALARM, 0);
	driver_options.skipped = 1U << KIND_WORK;
	assert_gives(QUIET, EVENT_ALARM, 0);
	shim.work = shim.alarm;
	assert_gives(KIND_HANG, EVENT_ALARM, 0);
}

TEST(only_the_caller_may_cause_an_error)
{
	start(errors_check, MIN_WORK_MEM);
	shim.error = (ShimError){.cause = CAUSE_ASKED, .function = "f"};
	assert_gives(QUIET, EVENT_ERROR, 0);
	shim.error.cause = CAUSE_TARGET;
	assert_gives(KIND_UNEXPECTED_ERROR, EVENT_ERROR, 0);
	backend.bad_offset_sent = true;
	assert_gives(QUIET, EVENT_ERROR, 0);
	assert_gives(KIND_MISSING_ERROR, EVENT_ACCEPTED, .tids = &(OracleTid){7, 999, false});
	assert_int_equal(finding.block, 7);
}

TEST(a_call_must_leave_the_current_context)
{
	start(api_check, MIN_WORK_MEM);
	call_begin(&(Event){.call = CALL_FREE, .bitmap = bitmap});
	assert_gives(QUIET, EVENT_RETURNED, 0);
	shim_context_switch(NULL);
	assert_gives(KIND_API, EVENT_RETURNED, 0);
}

TEST(a_call_must_release_its_locks)
{
	LWLock lock;

	start(lock_check, MIN_WORK_MEM);
	LWLockInitialize(&lock, LWTRANCHE_SHARED_TIDBITMAP);
	LWLockAcquire(&lock, LW_SHARED);
	assert_gives(KIND_LOCK, EVENT_RETURNED, 0);
	LWLockRelease(&lock);
	assert_gives(QUIET, EVENT_RETURNED, 0);
}

TEST(a_batch_must_equal_its_tids)
{
	start(batch_check, MIN_WORK_MEM);
	assert_gives(QUIET, EVENT_BATCH_READ, .digests = (uint64_t[]){5, 5});
	assert_gives(KIND_BATCH_DIFFERS, EVENT_BATCH_READ, .digests = (uint64_t[]){5, 6});
}

TEST(a_short_buffer_still_gets_the_full_count)
{
	PageResult page = {.noffsets = 2, .offsets = (uint16_t[]){0, 0}};

	start(extract_check, MIN_WORK_MEM);
	iterators[0].short_buffer = true;
	extracted = 2;
	assert_gives(QUIET, EVENT_PAGE_JUDGED, .iterator = iterators, .page = &page);
	extracted = 1;
	assert_gives(KIND_EXTRACT, EVENT_PAGE_JUDGED, .iterator = iterators, .page = &page);
}

TEST(a_breach_is_worded_with_ranges_of_offsets)
{
	PageResult page = {.noffsets = 4, .offsets = (uint16_t[]){1, 3, 4, 5}};
	Breach breach = {.rule = RULE_EXTRA_PAGE, .result = &page};

	start(contents_check, MIN_WORK_MEM);
	assert_gives(KIND_EXTRA_PAGE, EVENT_BREACH, .breach = &breach);
	assert_string_equal(finding.actual, "an exact page without recheck, with offsets 1, 3-5");
	driver_options.skipped = 1U << KIND_EXTRA_PAGE;
	assert_gives(QUIET, EVENT_BREACH, .breach = &breach);
}

TEST(each_member_of_a_team_has_its_own_id_in_every_scan)
{
	TeamCall call = {.step = TEAM_CLOSE, .size = 2, .answer = 2};

	start(partition_check, MIN_WORK_MEM);
	assert_gives(QUIET, EVENT_TEAM_ANSWERED, .team = &call);
	call = (TeamCall){.step = TEAM_ID, .size = 2, .answer = 1};
	assert_gives(QUIET, EVENT_TEAM_ANSWERED, .team = &call);
	call.member = 1;
	assert_gives(KIND_PARTITION, EVENT_TEAM_ANSWERED, .team = &call);
	call.answer = 0;
	assert_gives(QUIET, EVENT_TEAM_ANSWERED, .team = &call);
	call.scan = call.answer = 1;
	assert_gives(KIND_PARTITION, EVENT_TEAM_ANSWERED, .team = &call);
}

TEST(the_first_listener_gives_the_finding)
{
	start(batch_check, MIN_WORK_MEM);
	events_listen((Listener){[EVENT_BATCH_READ] = partition_check[EVENT_SERIAL_READ]});
	assert_gives(KIND_BATCH_DIFFERS, EVENT_BATCH_READ, .digests = (uint64_t[]){5, 6});
	driver_options.skipped = 1U << KIND_BATCH_DIFFERS;
	assert_gives(KIND_PARTITION, EVENT_BATCH_READ, .digests = (uint64_t[]){5, 6});
}

TEST(the_script_writes_calls_and_runs_of_tids)
{
	const OracleTid tids[] = {{4, 1, false}, {6, 1, false}, {8, 1, false}};
	char text[256] = "";

	start(batch_check, MIN_WORK_MEM);
	events_listen(script_listener);
	driver_options.script = fmemopen(text, sizeof text, "w");
	NOTIFY(EVENT_SENDING, .call = CALL_ADD_TUPLES, .bitmap = bitmap, .tids = tids, .ntids = 3,
		   .number = 2);
	CALL(CALL_UNION, bitmap, (void) 0, .other = bitmap);
	fclose(driver_options.script);
	assert_string_equal(text, "c @tids 4 1 3 2 0\nc @tuples 0 2 0\nc tbm_union(b0, b0);\n");
}

TEST(an_operand_in_a_new_state_sets_a_new_counter)
{
	static const uint32_t pages[] = {0, 0, 1};
	static const int counters[] = {1, 1, 2};
	Op op = op_make(OP_IS_EMPTY);

	start(feedback_listener, MIN_WORK_MEM);
	driver_options.feedback = true;
	driver_clear_coverage();
	for (size_t i = 0; i < COUNT_OF(pages); i++)
	{
		int set = 0;

		give_pages(pages[i]);
		NOTIFY(EVENT_OP, .op = &op);
		NOTIFY(EVENT_OP_DONE, .op = &op);
		for (size_t j = 0; j < FEEDBACK_SIZE; j++)
			set += driver_feedback[j];
		assert_int_equal(set, counters[i]);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_leak_is_what_a_freed_bitmap_leaves_in_its_context),
		cmocka_unit_test(memory_that_can_be_reached_leaks_only_if_it_keeps_growing),
		cmocka_unit_test(repeated_rounds_may_grow_once_or_to_a_bound_but_not_steadily),
		cmocka_unit_test(the_estimate_never_falls_and_about_doubles_with_the_limit),
		cmocka_unit_test(a_bitmap_is_exact_below_the_estimate_and_lossy_above_it),
		cmocka_unit_test(scratch_space_may_take_a_megabyte_more),
		cmocka_unit_test(a_cache_may_keep_the_limit_and_16_kb),
		cmocka_unit_test(the_allowance_for_united_pages_is_noted_and_can_be_withdrawn),
		cmocka_unit_test(long_lived_memory_must_be_reachable),
		cmocka_unit_test(each_page_that_is_sent_allows_4_kb_above_twice_the_limit),
		cmocka_unit_test(exact_pages_stay_within_four_times_the_entry_limit),
		cmocka_unit_test(a_table_under_a_limit_above_1_gb_needs_the_huge_flag),
		cmocka_unit_test(a_call_may_run_until_its_allowance_is_used),
		cmocka_unit_test(only_the_caller_may_cause_an_error),
		cmocka_unit_test(a_call_must_leave_the_current_context),
		cmocka_unit_test(a_call_must_release_its_locks),
		cmocka_unit_test(a_batch_must_equal_its_tids),
		cmocka_unit_test(a_short_buffer_still_gets_the_full_count),
		cmocka_unit_test(a_breach_is_worded_with_ranges_of_offsets),
		cmocka_unit_test(each_member_of_a_team_has_its_own_id_in_every_scan),
		cmocka_unit_test(the_first_listener_gives_the_finding),
		cmocka_unit_test(the_script_writes_calls_and_runs_of_tids),
		cmocka_unit_test(an_operand_in_a_new_state_sets_a_new_counter),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
