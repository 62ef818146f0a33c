/* Each mutation here takes a writer whose position is the operation of the sighting. */
#include "search/directed.h"

#include <stdlib.h>
#include <sys/param.h>

#include "oracle/oracle.h"
#include "search/generate.h"
#include "search/history.h"
#include "search/magnify.h"
#include "search/mixture.h"
#include "search/mutate.h"
#include "search/readers.h"
#include "search/relate.h"
#include "search/threshold.h"

#define MAX_STACKED 3      /* more would seldom leave the feature */
#define MAX_TRIES 32       /* to find an operation that has a field */
#define MAX_PUMPED 8       /* operations; a bitmap's whole life */
#define FEW_ROUNDS 64      /* passes any small array */
#define FEW_ALLOCATIONS 6  /* hardly any call makes more */
#define FREE_COST 500      /* a mutant may cost this, and twice its parent, and is always run */
#define SHRINK_COST 12000  /* half of the mutants of a program of this cost only make it cheaper */
#define FOLLOW_COST 40000  /* and at this, half only add to it, so keep the feature */
#define STEP_ALLOWANCE 40  /* more cost, for each step of a gap that is to be closed */
#define DOUBLED_ONE_IN 4   /* mutants of a program that has not reached its feature */
#define OWN_PAGES_WEIGHT 8 /* against the pages of other bitmaps */

/*
 * One mutant is magnified in this much cost for each page that it gets.  That gives a tenth of the
 * time to those past 2^16 pages, and a tenth to those of thousands.
 */
#define MAGNIFY_EVERY 22ULL
#define GIANT_PAGES ((1 << 16) * 17 / 16)
#define MIDDLE_PAGES 1024ULL /* the least; the most is 16 times this */

static uint32_t
handle_bit(const Op *op, Field field)
{
	return op_has(op->code, field) ? BIT(op->f[field]) : 0;
}

/* The `repeat` whose stretch holds the operation, or else that operation. */
static size_t
enclosing_repeat(const Program *program, size_t at)
{
	for (size_t i = at; i < program->nops; i++)
		if (program->ops[i].code == OP_REPEAT && program_stretch(program, i) <= at)
			return i;
	return at;
}

/* The first operation of that stretch, or else the operation itself. */
static size_t
stretch_start(const Program *program, size_t at)
{
	at = enclosing_repeat(program, at);
	return program->ops[at].code == OP_REPEAT ? program_stretch(program, at) : at;
}

/* The nearer, the likelier. */
static size_t
at_or_before(const Writer *site)
{
	return site->at + 1 - (size_t) random_magnitude(site->random, site->at + 1);
}

/* A bitmap of the operation, or else of the nearest before it that leaves one. */
static uint64_t
bitmap_at(const Writer *site)
{
	const Op *op = &site->program->ops[site->at];

	while (op > site->program->ops && (!op_has(op->code, F_BITMAP) || op->code == OP_FREE))
		op--;
	return op->f[op_has(op->code, F_OTHER) && random_one_in(site->random, 4) ? F_OTHER : F_BITMAP];
}

/* Writes elsewhere in the same program. */
static Writer
writer_at(const Writer *site, size_t at)
{
	return (Writer){site->program, at, site->style, site->random, sketch_of(site->program, at)};
}

/* A backward slice: drops what follows, and what does not bear on the operation's bitmaps. */
static void
slice(Writer *site)
{
	Program *program = site->program;
	uint32_t wanted = 0;

	program->nops = site->at + 1;
	for (size_t i = stretch_start(program, site->at); i <= site->at; i++)
		wanted |= handle_bit(&program->ops[i], F_BITMAP);
	for (size_t i = wanted ? program->nops : 0; i-- > 0;)
	{
		const Op *op = &program->ops[i];
		uint32_t own = handle_bit(op, F_BITMAP);

		if (i < site->at && (op->code == OP_REPEAT ? !wanted : !(wanted & own)))
		{
			program_remove(program, i, 1);
			site->at--;
		}
		else
			wanted = op->code == OP_CREATE ? wanted & ~own : wanted | handle_bit(op, F_OTHER);
	}
}

size_t
directed_slice(Program *program, size_t op)
{
	Writer site = {.program = program, .at = enclosing_repeat(program, op)};

	slice(&site);
	return site.at;
}

/* Drops an operation or lowers its counts; the more it costs, the likelier. */
static void
shrink(Program *program, Random *random)
{
	static const Field counts[] = {F_PAGES, F_TIMES, F_TUPLES};
	static unsigned weights[PROGRAM_MAX_OPS];
	Sketch sketch = sketch_of(program, 0);
	size_t at;
	Op *op;

	for (size_t i = 0; i < program->nops; i++)
	{
		uint64_t before = sketch.cost;

		sketch_apply(&sketch, &program->ops[i]);
		weights[i] = (unsigned) MIN(sketch.cost - before, MUTANT_MAX_COST);
	}
	at = random_weighted(random, weights, (unsigned) program->nops);
	op = &program->ops[at];
	if (random_one_in(random, 3) || (op->f[F_PAGES] <= 1 && op->f[F_TIMES] <= 1))
		program_remove(program, at, 1);
	else
		for (const Field *field = counts; field < counts + COUNT_OF(counts); field++)
			op_set(op, *field,
				   random_one_in(random, 2) ? op->f[*field] / 2
											: random_magnitude(random, op->f[*field]));
}

/* Calls on the same bitmap, as a rule small and on related pages. */
static void
insert_related(Writer *site, size_t at)
{
	static const Opcode codes[] = {OP_ADD,      OP_ADD,   OP_BATCH,     OP_BATCH,
								   OP_ADD_PAGE, OP_UNION, OP_INTERSECT, OP_LOSSIFY};
	Random *random = site->random;
	uint64_t bitmap = bitmap_at(site), choice = random_below(random, 8);
	Style style = *site->style;
	Writer writer = {site->program, at, &style, random, sketch_of(site->program, at)};

	style.scale = random_one_in(random, 3) ? style.scale : SCALE_TINY;
	style.related_in_8 = 6;
	style.nondefault_in_8 = 3;
	if (!(writer.sketch.writable & BIT(bitmap)) || choice < 2)
		generate_ops(&writer);
	else if (choice < 4)
		history_combine(&writer, bitmap);
	else if (choice > 4 || !history_revisit(&writer))
		write_op(&writer, RANDOM_PICK(random, codes), bitmap);
	if (at <= site->at)
		site->at += writer.at - at;
}

static void
insert_after(Writer *site, uint64_t distance)
{
	(void) distance;
	insert_related(site, site->at + 1);
}

static void
insert_before(Writer *site, uint64_t distance)
{
	(void) distance;
	insert_related(site, at_or_before(site));
}

/* Changes a count by the distance, in case the comparison is of that count; or else by any step. */
static void
move_count(Writer *site, uint64_t distance)
{
	static const Field fields[] = {F_PAGES, F_PAGES, F_PAGES,  F_TUPLES, F_TIMES,
								   F_TIMES, F_BLOCK, F_OFFSET, F_STEPS,  F_LIMIT};
	Random *random = site->random;

	for (int tries = 0; tries < MAX_TRIES; tries++)
	{
		Op *op = &site->program->ops[at_or_before(site)];
		Field field = RANDOM_PICK(random, fields);
		uint64_t value = op->f[field], step = distance + random_one_in(random, 4);

		if (!op_has(op->code, field))
			continue;
		if (distance == 0 || random_one_in(random, 3))
			step = random_magnitude(random, distance ? 2 * distance : (uint16_t) value / 2 + 1U);
		step *= field == F_LIMIT ? ENTRY_BYTES : 1;
		op_set(op, field, value < step || random_one_in(random, 2) ? value + step : value - step);
		return;
	}
}

static void
change_near(Writer *site, uint64_t distance)
{
	Writer near = *site;

	(void) distance;
	near.at = at_or_before(site);
	mutate_field(&near);
}

static void
change_anywhere(Writer *site, uint64_t distance)
{
	(void) distance;
	mutate_once(site->program, site->style);
}

/* Repeats a few operations, until a counter reaches what it is compared with, or wraps. */
static void
pump(Writer *site, uint64_t distance)
{
	Random *random = site->random;
	const uint64_t shifts[] = {1, 1, 2, ORACLE_CHUNK_PAGES, LAST_BLOCK, site->style->strides[0]};
	size_t at = (random_one_in(random, 2) ? site->at : at_or_before(site)) + 1;
	Op repeat = op_make(OP_REPEAT);
	uint64_t times = distance;

	if (distance == 0 || random_one_in(random, 4))
		times = random_one_in(random, 2) ? thresholds_draw(random, MAX_REPEATS) : UINT8_MAX + 1;
	if (times == 0 || random_one_in(random, 4))
		times = random_magnitude(random, distance ? distance : FEW_ROUNDS);
	else if (random_one_in(random, 2))
		times = times + 1 - MIN(times, random_below(random, 4));
	op_set(&repeat, F_LAST,
		   random_one_in(random, 2) ? 1 : random_magnitude(random, MIN(at, MAX_PUMPED)));
	op_set(&repeat, F_TIMES, times);
	op_set(&repeat, F_SHIFT, random_one_in(random, 2) ? 0 : RANDOM_PICK(random, shifts));
	site->at += program_insert(site->program, at, &repeat);
}

/* One page gets a TID before the operation and another after it, to meet what has gone stale. */
static void
surround(Writer *site, uint64_t distance)
{
	Random *random = site->random;
	Program *program = site->program;
	uint64_t bitmap = bitmap_at(site), block;
	size_t before = stretch_start(program, at_or_before(site));
	const Op *source = relate_last_addition(
		program, random_one_in(random, 2) ? before : at_or_before(site), bitmap);
	Op add = op_make(OP_ADD);

	(void) distance;
	if (!source)
		return;
	block = relate_page_of(source, random);
	op_set(&add, F_BITMAP, bitmap);
	op_set(&add, F_BLOCK, random_one_in(random, 4) ? relate_neighbour(block, random) : block);
	op_set(&add, F_OFFSET, site->style->offset + 1);
	program_insert(program, enclosing_repeat(program, site->at) + 1, &add);
	op_set(&add, F_OFFSET, site->style->offset + 2);
	if (!random_one_in(random, 4))
		site->at += program_insert(program, before, &add);
}

/* An addition up to the operation; the larger, the likelier. */
static const Op *
large_addition(const Writer *site, uint64_t bitmap)
{
	const Op *chosen = NULL;
	uint64_t total = 0;

	for (const Op *op = site->program->ops; op <= site->program->ops + site->at; op++)
	{
		uint64_t weight = op->f[F_PAGES] * (op->f[F_BITMAP] == bitmap ? OWN_PAGES_WEIGHT : 1);

		if (op_has(op->code, F_BLOCK) && weight > 0 &&
			random_below(site->random, total += weight) < weight)
			chosen = op;
	}
	return chosen;
}

/* Writes after the operation, or after the `repeat` that holds it. */
static Writer
writer_after(const Writer *site)
{
	return writer_at(site, enclosing_repeat(site->program, site->at) + 1);
}

/* Every page is met again, so no guess is needed at which of them the operation left stale. */
static void
sweep(Writer *site, uint64_t distance)
{
	static const Opcode codes[] = {OP_BATCH, OP_BATCH, OP_BATCH, OP_UNION, OP_INTERSECT};
	Random *random = site->random;
	uint64_t bitmap = bitmap_at(site);
	const Op *source = large_addition(site, bitmap);
	Writer writer = writer_after(site);
	uint64_t operand = lowest_free_bitmap(&writer);
	Opcode code;

	(void) distance;
	if (!source || operand == NO_SLOT)
		return;
	do
	{
		Op part = op_make(random_one_in(random, 3) ? OP_ADD_PAGE : OP_BATCH);
		bool reversed = random_one_in(random, 8);

		code = RANDOM_PICK(random, codes);
		relate_same_set(&part, source);
		if (random_one_in(random, 3) || (code == OP_INTERSECT && random_one_in(random, 2)))
			relate_vary_set(&part, random);
		op_set(&part, F_BITMAP, code == OP_BATCH ? bitmap : operand);
		op_set(&part, F_OFFSET, source->f[F_OFFSET] + (code != OP_INTERSECT));
		op_set(&part, F_ORDER, random_below(random, ORDER_SHUFFLED + 1));
		op_set(&part, F_RECHECK, random_one_in(random, 6));
		if (code != OP_BATCH)
			put_on(&writer, OP_CREATE, operand, F_NONE, 0);
		put_op(&writer, &part);
		if (code == OP_BATCH)
			continue;
		put_on(&writer, code, reversed ? operand : bitmap, F_OTHER, reversed ? bitmap : operand);
		put_on(&writer, OP_FREE, operand, F_UNCHECKED, !reversed);
	} while (random_one_in(random, code == OP_INTERSECT ? 2 : 4));
}

static void
meet_twin(Writer *site, uint64_t distance)
{
	Writer writer = writer_after(site);

	(void) distance;
	history_twin(&writer, bitmap_at(site));
}

/* Small operands with a page of each addition ask the bitmap what it holds, and leave it as it is.
 */
static void
probe(Writer *site, uint64_t distance)
{
	Writer writer = writer_after(site);

	(void) distance;
	history_probe(&writer, bitmap_at(site));
}

static void
mix_chunks(Writer *site, uint64_t distance)
{
	Op op = site->program->ops[site->at];
	size_t at = stretch_start(site->program, site->at);
	Writer writer = writer_at(site, at);

	(void) distance;
	mixture_add(&writer, bitmap_at(site), op_has(op.code, F_OTHER) ? op.f[F_OTHER] : NO_SLOT);
	site->at += writer.at - at;
}

/* About how many entries of stock's table the additions before `at` take. */
static uint64_t
entries_before(const Program *program, size_t at, uint64_t bitmap)
{
	uint64_t entries = 0;

	for (const Op *op = program->ops; op < program->ops + at; op++)
		if (op->code == OP_CREATE && op->f[F_BITMAP] == bitmap)
			entries = 0;
		else if (op_has(op->code, F_BLOCK) && op->f[F_BITMAP] == bitmap)
			entries += op->code == OP_ADD_PAGE
						   ? (op->f[F_PAGES] * MIN(op->f[F_STRIDE], ORACLE_CHUNK_PAGES) +
							  ORACLE_CHUNK_PAGES - 1) /
								 ORACLE_CHUNK_PAGES
						   : op->f[F_PAGES];
	return entries;
}

/* Adds other pages first, so that the table grows during the operation, under its pointers. */
static void
fill_table(Writer *site, uint64_t distance)
{
	Random *random = site->random;
	Op at = site->program->ops[site->at], filler = op_make(OP_BATCH);
	uint64_t entries = entries_before(site->program, site->at, at.f[F_BITMAP]), slots = FIRST_TABLE;

	(void) distance;
	if (!op_traits[at.code].builds || at.code == OP_CREATE || at.code == OP_REPEAT)
		return;
	/* Some of those were the same page, or have gone since. */
	if (random_one_in(random, 2))
		entries -= random_magnitude(random, entries + 1) - 1;
	while (FULL(slots) < entries)
		slots *= 2;
	op_set(&filler, F_BITMAP, at.f[F_BITMAP]);
	op_set(&filler, F_BLOCK, random_below(random, LAST_BLOCK));
	op_set(&filler, F_PAGES, FULL(slots) - MIN(FULL(slots), entries + random_one_in(random, 4)));
	site->at += program_insert(site->program, site->at, &filler);
	op_set(&filler, F_BITMAP, at.f[F_OTHER]);
	if (at.code == OP_INTERSECT && !random_one_in(random, 4))
		site->at += program_insert(site->program, site->at, &filler);
}

/* The operation ends in an ERROR, and the query is tried again. */
static void
interrupt(Writer *site, uint64_t distance)
{
	Op fail = op_make(random_one_in(site->random, 4) ? OP_CANCEL : OP_FAIL);

	(void) distance;
	op_set(&fail, F_NTH, random_magnitude(site->random, FEW_ALLOCATIONS));
	site->at += program_insert(site->program, stretch_start(site->program, site->at), &fail);
	if (style_target.keeps_state)
		mutate_retry(site->program);
}

static void
add_readers(Writer *site, uint64_t distance)
{
	Writer writer = writer_at(site, site->at + !random_one_in(site->random, 4));

	(void) distance;
	readers_overlap(&writer);
}

static void
flip_shared(Writer *site, uint64_t distance)
{
	uint64_t bitmap = bitmap_at(site);

	(void) distance;
	for (Op *op = site->program->ops; op < site->program->ops + site->program->nops; op++)
		if (op->code == OP_CREATE && op->f[F_BITMAP] == bitmap)
			op_set(op, F_SHARED, !op->f[F_SHARED]);
}

/* The weights are for a feature that has been reached, and for one that is some distance away. */
static const struct
{
	unsigned weights[2];
	void (*apply)(Writer *site, uint64_t distance);
} mutations[] = {
	{{4, 1}, insert_after},    /* what the rare state does to the next call */
	{{3, 1}, insert_before},   /* the same call in another state */
	{{2, 6}, move_count},      /* the same calls at another size */
	{{3, 1}, change_near},     /* or with another operand */
	{{2, 1}, change_anywhere}, /* whatever the others cannot do */
	{{1, 4}, pump},            /* a count that only many calls reach */
	{{3, 0}, surround},        /* state that should not have outlived the operation */
	{{6, 1}, sweep},           /* the same, on every page */
	{{4, 0}, meet_twin},       /* the rare state as an operand, where each of its TIDs counts */
	{{3, 0}, probe},           /* the same, a page at a time */
	{{3, 0}, mix_chunks},      /* the same call on chunks in every state */
	{{3, 0}, fill_table},      /* the same call, while the table grows */
	{{2, 0}, interrupt},       /* what an ERROR in the middle of it leaves behind */
	{{2, 0}, flip_shared},     /* the same calls in the other sort of memory */
	{{2, 0}, add_readers},     /* the rare state, read in other ways than once and whole */
};

static void
copy_by_union(Writer *site)
{
	uint64_t bitmap = bitmap_at(site);
	Writer writer = writer_after(site);
	uint64_t copy = lowest_free_bitmap(&writer);

	if (copy == NO_SLOT)
		return;
	put_on(&writer, OP_CREATE, copy, F_LIMIT, writer.sketch.limits[bitmap]);
	put_on(&writer, OP_UNION, copy, F_OTHER, bitmap);
	put_on(&writer, OP_FREE, copy, F_UNCHECKED, false);
}

/* Each goes before those that were written earlier.  The last two leave the bitmap as it is. */
void
directed_follow(Program *program, size_t op, Random *random)
{
	static void (*const sequels[])(Writer * site, uint64_t distance) = {
		meet_twin, insert_after, insert_after, insert_after, sweep, add_readers};
	Style style = style_like(random, program);
	Writer site = {.program = program, .style = &style, .random = random};

	site.at = enclosing_repeat(program, MIN(op, program->nops - 1));
	RANDOM_PICK(random, sequels)(&site, 0);
	if (random_one_in(random, 2))
		probe(&site, 0);
	if (random_one_in(random, 2))
		copy_by_union(&site);
}

bool
directed_mutate(Program *program, Sighting sighting, Random *random)
{
	uint64_t cost = rare_cost(program), distance = (uint64_t) abs(sighting.gap);
	uint64_t allowed = FREE_COST + 2 * cost + STEP_ALLOWANCE * distance;
	uint64_t middle = random_between(random, MIDDLE_PAGES, 2 * MIDDLE_PAGES)
					  << random_below(random, 4);
	unsigned weights[COUNT_OF(mutations)];
	Style style;
	Writer site = {.program = program, .style = &style, .random = random};

	site.at = enclosing_repeat(program, MIN(sighting.op, program->nops - 1));
	if (sighting.op < program->nops && random_one_in(random, 2))
		slice(&site);
	if (distance == 0 && random_below(random, MAGNIFY_EVERY * GIANT_PAGES) < cost)
		return magnify_to(program, GIANT_PAGES);
	if (distance == 0 && cost < middle && random_below(random, MAGNIFY_EVERY * middle) < cost)
		return magnify_to(program, middle);
	if (distance > 0 && random_one_in(random, DOUBLED_ONE_IN))
	{
		mutate_double(program, !random_one_in(random, 4));
		return rare_cost(program) < GIANT_MAX_COST;
	}
	if (distance == 0 && random_below(random, cost + FOLLOW_COST) < rare_cost(program))
	{
		directed_follow(program, site.at, random);
		return rare_cost(program) < GIANT_MAX_COST;
	}
	if (random_below(random, cost + SHRINK_COST) < MIN(cost, 3ULL * SHRINK_COST) + FREE_COST)
	{
		if (rare_cost(program) > cost / 2)
			shrink(program, random);
		return true;
	}
	style = style_like(random, program);
	for (size_t i = 0; i < COUNT_OF(mutations); i++)
		weights[i] = mutations[i].weights[distance > 0];
	for (uint64_t count = random_magnitude(random, MAX_STACKED); count > 0 && program->nops > 0;
		 count--)
	{
		site.at = MIN(site.at, program->nops - 1);
		mutations[random_weighted(random, weights, COUNT_OF(weights))].apply(&site, distance);
	}
	/* The chance falls with the square of the cost, or the largest would take most of the time. */
	cost = rare_cost(program);
	return cost < MUTANT_MAX_COST && random_below(random, cost * cost) < allowed * allowed;
}
