/* Keeps the nearest program of each size and last operation, so as not to stay on one low peak. */
#include "search/climb.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "program/bytes.h"
#include "search/directed.h"
#include "search/mutate.h"
#include "search/strategy.h"

#define SIZES 10 /* each has twice the cost of the one before */
#define MAX_STACKED 3

/* The time that climbing gets, as a part of the cost of the other programs. */
#define TIME_SHARE 0.3

/* A rise by this factor is no noise. */
#define CLEAR_RISE 1.2

/* Linear work seldom passes this share.  A new record above it earns time, by its share. */
#define USUAL_SHARE 0.04
#define RECORD_CREDIT 1000000

/* A peak's time is in proportion to this power of its share. */
#define SHARE_POWER 3

typedef struct Peak
{
	double share;
	uint64_t cost, spent, turns;
	size_t size; /* 0 if there is none */
	uint8_t bytes[MUTATOR_MAX_BYTES];
} Peak;

static struct
{
	Peak peaks[OP_COUNT * SIZES];
	double credit, record;
	bool is_running; /* a program of ours */
} climb;

void
climb_reset(void)
{
	memset(&climb, 0, sizeof climb);
}

/* Cuts the program down to the life of that bitmap.  Its last operation then says where. */
static bool
cut_at(Program *program, size_t op, uint64_t bitmap)
{
	Op last = op_make(OP_FREE);

	op_set(&last, F_BITMAP, bitmap);
	if (op >= program->nops && !program_insert(program, op = program->nops, &last))
		return false;
	directed_slice(program, op);
	return true;
}

void
climb_note(const Program *program, double share, size_t op, uint64_t bitmap)
{
	static Program cut;
	uint64_t cost;
	Peak *peak;

	if (!climb.is_running)
		climb.credit += (double) rare_cost(program) * TIME_SHARE;
	climb.is_running = false;
	program_copy(&cut, program);
	if (share <= 0 || !cut_at(&cut, op, bitmap))
		return;
	cost = rare_cost(&cut);
	peak = &climb.peaks[(size_t) cut.ops[cut.nops - 1].code * SIZES +
						MIN((size_t) log2((double) cost / RARE_RUN_COST), SIZES - 1)];
	if (share <= peak->share)
		return;
	if (share > MAX(climb.record, USUAL_SHARE) * CLEAR_RISE)
	{
		climb.record = share;
		climb.credit = MAX(climb.credit, 0) + RECORD_CREDIT * share;
	}
	if (share > peak->share * CLEAR_RISE)
		peak->spent = peak->turns = 0;
	peak->share = share;
	peak->cost = cost;
	peak->size = bytes_encode(&cut, peak->bytes, sizeof peak->bytes);
}

/* More TIDs on a page would only raise the bound. */
static void
double_sizes(Program *program, bool limits_too)
{
	mutate_multiply_pages(program, 2);
	for (Op *op = program->ops; op < program->ops + program->nops; op++)
	{
		op_set(op, F_TIMES, op->f[F_TIMES] * 2);
		if (op->f[F_PAGES] > HANDPICKED_PAGES)
			op->f[F_TUPLES] = op->f[F_COPIES] = 1;
		if (limits_too && op->code == OP_CREATE)
			op_set(op, F_LIMIT, op->f[F_LIMIT] * 2);
	}
}

static void
vary(Program *program, Random *random)
{
	Style style = style_like(random, program);
	Writer site = {.program = program, .style = &style, .random = random};

	for (uint64_t count = random_magnitude(random, MAX_STACKED); count > 0 && program->nops > 0;
		 count--)
	{
		site.at = (size_t) random_below(random, program->nops);
		if (random_one_in(random, 3) || op_table[program->ops[site.at].code].nfields == 0)
			mutate_once(program, &style);
		else
			mutate_field(&site);
	}
	if (random_one_in(random, 4))
		double_sizes(program, random_one_in(random, 2));
}

static Peak *
choose_peak(void)
{
	Peak *chosen = NULL;
	double least = INFINITY;

	for (Peak *peak = climb.peaks; peak < climb.peaks + COUNT_OF(climb.peaks); peak++)
	{
		double due = peak->size
						 ? (double) (peak->spent + peak->cost) / pow(peak->share, SHARE_POWER)
						 : INFINITY;

		if (due < least)
		{
			least = due;
			chosen = peak;
		}
	}
	return chosen;
}

bool
climb_next(Program *program, Random *random)
{
	Peak *peak = climb.credit > 0 ? choose_peak() : NULL;
	uint64_t cost, most;

	if (!peak)
		return false;
	bytes_decode(program, peak->bytes, peak->size);
	/* A new peak is first tried at twice its size, with its limits doubled and then as they are. */
	if (peak->turns++ < 2)
		double_sizes(program, peak->turns == 1);
	else
		vary(program, random);
	/* Only a program that is near the bound is worth seconds. */
	most = (uint64_t) (GIANT_MAX_COST * peak->share);
	cost = rare_cost(program);
	peak->spent += MIN(cost, most);
	if (cost > most)
		return false;
	climb.credit -= (double) cost;
	climb.is_running = true;
	return true;
}
