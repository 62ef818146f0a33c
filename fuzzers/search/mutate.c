/* Mutation and crossover of programs. */
#include "search/mutate.h"

#include <string.h>
#include <sys/param.h>

#include "search/generate.h"
#include "search/threshold.h"

#define CHEAP_COST 1000 /* above this, a mutant's chance of being run falls with its cost */
#define MAX_STACKED 7   /* mutations at once, as in AFL's havoc stage: some only pay together */
#define MAX_SPLICED 8   /* operations; enough for a bitmap's whole life */
#define MAX_REMOVED 4   /* operations; more would seldom leave what made the parent worth keeping */
#define MAX_ENLARGEMENT 16 /* takes a program up by about one Scale */
#define HANDPICKED_PAGES 8 /* so few pages matter for where they are, and are not multiplied */

static void
insert_new(Writer *site)
{
	site->at = (size_t) random_below(site->random, site->program->nops + 1);
	site->sketch = sketch_of(site->program, site->at);
	generate_ops(site);
}

/* Half the time a small step, to cross a boundary; else another operation's value, or a new one. */
void
mutate_field(Writer *site)
{
	Random *random = site->random;
	Op *op = &site->program->ops[site->at];
	const Op *donor = &site->program->ops[random_below(random, site->program->nops)];
	Field field = op_table[op->code].fields[random_below(random, op_table[op->code].nfields)];
	uint64_t value = op->f[field], choice = random_below(random, 6);
	Style varied = *site->style;

	varied.nondefault_in_8 = 6; /* drawing the default would mostly change nothing */
	if (choice < 2)
		value = choice == 0 ? value + 1 : value - (value > 0);
	else if (choice == 2)
		value = random_one_in(random, 2) ? value * 2 : value / 2;
	else if (op_has(donor->code, field) && donor->f[field] != value && random_one_in(random, 2))
		value = donor->f[field];
	else if (field_table[field].prefix)
		value = random_below(random, FEW_BITMAPS);
	else
		value = style_value(&varied, op, field);
	op_set(op, field, value);
}

/* Copies a few neighbouring operations, of the program itself or of another. */
static void
splice(Program *program, const Program *from, Random *random)
{
	Op run[MAX_SPLICED];
	size_t start = (size_t) random_below(random, from->nops),
		   at = (size_t) random_below(random, program->nops + 1);
	size_t count = (size_t) random_magnitude(random, COUNT_OF(run));

	count = MIN(count, from->nops - start);
	memcpy(run, &from->ops[start], count * sizeof(Op));
	for (size_t i = 0; i < count && program_insert(program, at + i, &run[i]); i++)
		continue;
}

/* A start of one program, then an end of the other, which runs on the state that the first left. */
static void
cross(Program *program, const Program *other, Random *random)
{
	program->nops -= (size_t) random_below(random, program->nops / 2 + 1);
	for (size_t i = (size_t) random_below(random, other->nops / 2 + 1); i < other->nops; i++)
		program_insert(program, program->nops, &other->ops[i]);
}

/* Pages that were chosen to collide take quadratic time in any hash table, so they stay. */
static void
multiply_pages(Program *program, double factor)
{
	for (Op *op = program->ops; op < program->ops + program->nops; op++)
		if (op->f[F_PAGES] > HANDPICKED_PAGES && op->f[F_PATTERN] != PATTERN_BUCKETS)
			op_set(op, F_PAGES, (uint64_t) ((double) op->f[F_PAGES] * factor));
}

void
mutate_thin(Program *program)
{
	for (Op *op = program->ops; op < program->ops + program->nops; op++)
		if (op->f[F_PAGES] > HANDPICKED_PAGES)
			op->f[F_TUPLES] = op->f[F_COPIES] = 1;
}

void
mutate_scale(Program *program, double factor, bool limits_too)
{
	/* More TIDs on a page would only add to the linear work. */
	mutate_thin(program);
	multiply_pages(program, factor);
	for (Op *op = program->ops; op < program->ops + program->nops; op++)
	{
		op_set(op, F_TIMES, (uint64_t) ((double) op->f[F_TIMES] * factor));
		op_set(op, F_STEPS, (uint64_t) ((double) op->f[F_STEPS] * factor));
		if (limits_too && op->code == OP_CREATE)
			op_set(op, F_LIMIT, (uint64_t) ((double) op->f[F_LIMIT] * factor));
	}
}

void
mutate_double(Program *program, bool limits_too)
{
	mutate_scale(program, 2, limits_too);
}

/* Large programs are expensive, so half of this mutation's turns go to mutate_field(). */
static void
enlarge(Writer *site)
{
	if (random_one_in(site->random, 2))
		multiply_pages(site->program, 1 + (double) random_magnitude(site->random, MAX_ENLARGEMENT));
	else
		mutate_field(site);
}

static void
duplicate(Writer *site)
{
	splice(site->program, site->program, site->random);
}

static void
remove_some(Writer *site)
{
	size_t most = MIN(site->program->nops - site->at, MAX_REMOVED);

	program_remove(site->program, site->at, (size_t) random_magnitude(site->random, most));
}

static void
move_one(Writer *site)
{
	Op op = site->program->ops[site->at];
	size_t to = (size_t) random_below(site->random, site->program->nops);

	program_remove(site->program, site->at, 1);
	program_insert(site->program, to, &op);
}

static const struct
{
	unsigned weight;
	void (*apply)(Writer *site);
} mutations[] = {
	{6, insert_new},   /* try other calls in a state that the parent reached */
	{1, enlarge},      /* what is new in a small program may be a bug in a large one */
	{5, mutate_field}, /* try the same calls with another operand */
	{1, duplicate},    /* a second time meets the state that the first left */
	{2, remove_some},  /* drop a step that later ones rely on, and keep programs short */
	{1, move_one},     /* try the same calls in another order */
};

void
mutate_once(Program *program, const Style *style)
{
	Writer site = {.program = program, .style = style, .random = style->random};
	unsigned weights[COUNT_OF(mutations)];

	for (size_t i = 0; i < COUNT_OF(mutations); i++)
		weights[i] = mutations[i].weight;
	site.at = (size_t) random_below(site.random, program->nops);
	if (program->nops == 0)
		insert_new(&site);
	else
		mutations[random_weighted(style->random, weights, COUNT_OF(weights))].apply(&site);
}

void
mutate_retry(Program *program)
{
	size_t count = program->nops;
	Writer end = {.program = program, .at = count, .sketch = sketch_of(program, count)};

	if (2 * count + MAX_BITMAPS + 1 > PROGRAM_MAX_OPS)
		return;
	/* A commit would read them too, but lets no allocation fail meanwhile. */
	for (uint64_t bitmap = 0; bitmap < MAX_BITMAPS; bitmap++)
		if (end.sketch.live & BIT(bitmap))
			put_on(&end, OP_FREE, bitmap, F_NONE, 0);
	put_on(&end, OP_COMMIT, 0, F_NONE, 0);
	for (size_t i = 0; i < count; i++)
	{
		Op op = program->ops[i];

		op_set(&op, F_BLOCK, (op.f[F_BLOCK] + 1) % INVALID_BLOCK);
		if (op.code != OP_FAIL && op.code != OP_CANCEL)
			program_insert(program, program->nops, &op);
	}
}

void
mutate_program(Program *program, const Program *other, Random *random)
{
	uint64_t cost;
	Style style;

	/* Fresh programs find most bugs first; feedback finds those that need a rare state. */
	if (program->nops == 0 || random_one_in(random, 2))
	{
		generate_program(program, random);
		thresholds_apply(program, random);
		return;
	}
	if (other && other->nops > 0)
		(random_one_in(random, 2) ? splice : cross)(program, other, random);
	style = style_like(random, program);
	for (uint64_t count = random_magnitude(random, MAX_STACKED); count > 0; count--)
		mutate_once(program, &style);
	cost = sketch_of(program, program->nops).cost;
	if (cost > MUTANT_MAX_COST || random_below(random, cost) > CHEAP_COST)
		generate_program(program, random);
}
