/* Keeps the nearest program of each size and last operation, so as not to stay on one low peak. */
#include "search/climb.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "search/directed.h"
#include "search/mutate.h"
#include "search/stored.h"

#define SIZES 12 /* each has twice the pages of the one before */
#define LEAST_PAGES 64
#define MAX_STACKED 3

/* The least time that climbing gets, as a part of the other programs'.  A high record raises it. */
#define TIME_SHARE 0.05

/* What a record adds to that falls to a third in this cost, or it would take most of a long run. */
#define COOLING_COST 5e7

/* A rise by this factor is no noise. */
#define CLEAR_RISE 1.2

/* Work is taken for more than linear if twice the size raises its share by this factor. */
#define GROWTH 1.3

/* From this share on, and at this growth, two sizes show well enough where the bound lies. */
#define LEAP_SHARE 0.1
#define LEAP_GROWTH 1.6
#define LEAP_GOAL 1.1
#define LEAP_MAX_COST (3ULL * GIANT_MAX_COST) /* the bound will stop it early */

/* A new peak is first tried at twice its size, with its limits doubled and then as they are. */
#define DOUBLINGS 2

/* After that it is varied, at this many times the charge, as it may be only a large constant. */
#define FLAT_CHARGE 4

/* Nor may such a peak keep lower ones out for long.  Each that it turns away lowers its bar. */
#define BAR_DECAY 0.97

/* Below this share, quadratic work is lost in the linear. */
#define LEAST_SHARE 0.02

/* Linear work seldom passes this share.  A new record above it earns time, by its share. */
#define USUAL_SHARE 0.04
#define RECORD_CREDIT 1000000

/* A peak's time is in proportion to this power of its share. */
#define SHARE_POWER 3

typedef struct Peak
{
	double share, bar;
	uint64_t spent, turns;
	Stored *program; /* or NULL */
} Peak;

static struct
{
	Peak peaks[OP_COUNT * SIZES];
	double credit, record, heat;
	Peak *growing;
	bool is_running;      /* a program of ours */
	double doubled_share; /* of the peak that it doubles, or 0 */
	bool doubled_limits;
	double leap; /* the factor that would take `growing` to the bound, or 0 */
} climb;

void
climb_reset(void)
{
	for (size_t i = 0; i < COUNT_OF(climb.peaks); i++)
		stored_share(&climb.peaks[i].program, NULL);
	memset(&climb, 0, sizeof climb);
}

void
climb_rest(void)
{
	if (climb.growing)
		climb.growing->turns = DOUBLINGS;
	climb.credit = climb.doubled_share = climb.leap = 0;
	climb.is_running = false;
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

static Peak *
peak_for(const Program *cut)
{
	uint64_t pages = 1;

	for (const Op *op = cut->ops; op < cut->ops + cut->nops; op++)
		pages = MAX(pages, MAX(op->f[F_PAGES], op->f[F_TIMES]));
	return &climb.peaks[(size_t) cut->ops[cut->nops - 1].code * SIZES +
						MIN((size_t) log2((double) pages / LEAST_PAGES + 1), SIZES - 1)];
}

bool
climb_note(const Program *program, uint64_t cost, double share, size_t op, uint64_t bitmap)
{
	static Program cut;
	bool is_ours = climb.is_running,
		 is_record = share > MAX(climb.record, USUAL_SHARE) * CLEAR_RISE;
	double half_share = climb.doubled_share;
	bool has_grown = half_share > 0 && share > half_share * GROWTH;
	Peak *peak;

	if (!is_ours)
	{
		climb.credit += (double) cost * MAX(TIME_SHARE, 2 * climb.heat - TIME_SHARE);
		climb.heat *= exp(-(double) cost / COOLING_COST);
	}
	climb.is_running = false;
	climb.doubled_share = climb.leap = 0;
	if (share < LEAST_SHARE)
		return false;
	program_copy(&cut, program);
	if (!cut_at(&cut, op, bitmap))
		return false;
	peak = peak_for(&cut);
	if (!has_grown && share <= (is_ours ? peak->share : peak->bar))
	{
		peak->bar *= is_ours ? 1 : BAR_DECAY;
		return false;
	}
	if (is_record)
	{
		climb.record = share;
		climb.heat = MIN(share, 1);
		climb.credit = MAX(climb.credit, 0) + RECORD_CREDIT * share;
	}
	if (!is_ours || has_grown || share > peak->share * CLEAR_RISE)
		peak->spent = peak->turns = 0;
	peak->share = peak->bar = share;
	stored_keep(&peak->program, &cut, rare_cost(&cut));
	climb.growing = has_grown ? peak : climb.growing;
	/* The share is a straight line in the size. */
	if (has_grown && share >= LEAP_SHARE && share < 1 && share >= half_share * LEAP_GROWTH)
		climb.leap = 1 + (LEAP_GOAL - share) / (2 * (share - half_share));
	else if (is_record && share >= CLIMB_SUSPECT_SHARE && share < 1)
	{
		climb.growing = peak;
		climb.doubled_limits = true;
		climb.leap = LEAP_GOAL / share;
	}
	return is_record;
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
		mutate_double(program, random_one_in(random, 2));
}

static Peak *
choose_peak(void)
{
	Peak *chosen = NULL;
	double least = INFINITY;

	for (Peak *peak = climb.peaks; peak < climb.peaks + COUNT_OF(climb.peaks); peak++)
	{
		double due =
			peak->program && peak->share <= 1
				? (double) (peak->spent + peak->program->cost) / pow(peak->share, SHARE_POWER)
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
climb_leap(Program *program)
{
	double factor = climb.leap;

	if (factor == 0)
		return false;
	climb.leap = 0;
	stored_load(program, climb.growing->program);
	mutate_scale(program, factor, climb.doubled_limits);
	return climb.is_running = rare_cost(program) < LEAP_MAX_COST;
}

bool
climb_next(Program *program, Random *random)
{
	Peak *peak = climb.growing;
	uint64_t cost, most, charge;
	bool doubles;

	/* What has grown is followed at once, whatever the credit. */
	if (!peak || peak->turns >= DOUBLINGS)
	{
		climb.growing = NULL;
		peak = climb.credit > 0 ? choose_peak() : NULL;
	}
	if (!peak || peak->share > 1)
		return false;
	stored_load(program, peak->program);
	doubles = peak->turns++ < DOUBLINGS;
	if (doubles)
		mutate_double(program, climb.doubled_limits = peak->turns == 1);
	else
		vary(program, random);
	/* Only a program that is near the bound is worth seconds. */
	most = (uint64_t) (GIANT_MAX_COST * MIN(1, peak->share * (doubles ? 3 : 1)));
	cost = rare_cost(program);
	/* A cost assumes the usual work. */
	charge = (uint64_t) ((double) MIN(cost, most) * MAX(1, peak->share / USUAL_SHARE));
	peak->spent += charge * (doubles ? 1 : FLAT_CHARGE);
	if (cost > most)
		return false;
	climb.credit -= (double) charge;
	climb.is_running = true;
	climb.doubled_share = doubles ? peak->share : 0;
	return true;
}
