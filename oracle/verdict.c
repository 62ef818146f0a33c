/* The soundness and precision rules. */
#include "oracle/verdict.h"

#include <string.h>

#include "oracle/grow.h"

void
verdict_begin(Pass *pass, const Oracle *set, BreachHandler on_breach)
{
	pass->set = set;
	pass->on_breach = on_breach;
	pass->exact_pages = pass->lossy_pages = pass->recheck_pages = 0;
	GROW(pass->seen, pass->seen_capacity, set->npages);
	memset(pass->seen, 0, set->npages * sizeof *pass->seen);
}

void
verdict_free(Pass *pass)
{
	free(pass->seen);
	*pass = (Pass){0};
}

static void
breach(const Pass *pass, Breach at, Rule rule, unsigned offset)
{
	at.rule = rule;
	at.offset = offset;
	pass->on_breach(&at);
}

static void
demand_subset(const Pass *pass, const Breach *at, Rule rule, const OffsetSet *part,
			  const OffsetSet *whole)
{
	OffsetSet outside;

	for (unsigned i = 0; i < ORACLE_WORDS; i++)
		outside.words[i] = part->words[i] & ~whole->words[i];
	if (offsets_first(&outside))
		breach(pass, *at, rule, offsets_first(&outside));
}

static void
judge_exact(const Pass *pass, const Breach *at)
{
	const PageResult *result = at->result;
	const OraclePage *page = at->page;
	OffsetSet listed = {0};
	unsigned previous = 0;

	if (result->noffsets == 0)
		breach(pass, *at, RULE_EMPTY_PAGE, 0);
	if (result->noffsets < 0 || result->noffsets > ORACLE_MAX_OFFSET)
	{
		breach(pass, *at, RULE_BAD_OFFSETS, 0);
		return;
	}
	for (int i = 0; i < result->noffsets; i++)
	{
		unsigned offset = result->offsets[i];

		if (offset <= previous || offset > ORACLE_MAX_OFFSET)
			breach(pass, *at, RULE_BAD_OFFSETS, offset);
		if (offset <= ORACLE_MAX_OFFSET)
			offsets_add(&listed, offset);
		previous = offset;
	}
	if (!page)
	{
		/* Without recheck these rows reach the user, so this is more than lost precision. */
		breach(pass, *at, result->recheck ? RULE_EXTRA_PAGE : RULE_EXTRA_TID,
			   offsets_first(&listed));
		if (!result->recheck)
			breach(pass, *at, RULE_LOST_RECHECK, offsets_first(&listed));
		return;
	}
	demand_subset(pass, at, RULE_LOST_TID, &page->required, &listed);
	demand_subset(pass, at, RULE_EXTRA_TID, &listed, &page->allowed);
	if (!result->recheck)
		demand_subset(pass, at, RULE_LOST_RECHECK, &listed, &page->certain);
	else if (!page->may_recheck && !page->may_be_lossy)
		breach(pass, *at, RULE_NEEDLESS_RECHECK, 0);
}

static void
judge_lossy(const Pass *pass, const Breach *at)
{
	if (!at->result->recheck)
		breach(pass, *at, RULE_LOST_RECHECK, 0);
	if (!at->page)
		breach(pass, *at, RULE_EXTRA_PAGE, 0);
	else if (!at->page->may_be_lossy)
		breach(pass, *at, RULE_NEEDLESS_LOSSY, 0);
}

void
verdict_page(Pass *pass, Reader *reader, const PageResult *result)
{
	const Oracle *set = pass->set;
	Breach at = {.block = result->block, .result = result, .previous_block = reader->last_block};

	if (reader->next_index < set->npages && set->pages[reader->next_index].block == result->block)
		at.page = &set->pages[reader->next_index];
	else
		at.page = oracle_find(set, result->block);
	if (at.page)
	{
		size_t index = (size_t) (at.page - set->pages);

		if (pass->seen[index])
			breach(pass, at, RULE_DUPLICATE_PAGE, 0);
		pass->seen[index] = true;
		reader->next_index = index + 1;
	}
	if (reader->started && !reader->unordered && result->block <= reader->last_block)
		breach(pass, at, RULE_ORDER, 0);
	reader->started = true;
	reader->last_block = result->block;

	pass->lossy_pages += result->lossy;
	pass->exact_pages += !result->lossy;
	pass->recheck_pages += !result->lossy && result->recheck;
	if (result->lossy)
		judge_lossy(pass, &at);
	else
		judge_exact(pass, &at);
}

void
verdict_end(const Pass *pass)
{
	for (size_t i = 0; i < pass->set->npages; i++)
	{
		const OraclePage *page = &pass->set->pages[i];

		if (!pass->seen[i] && offsets_first(&page->required))
			breach(pass, (Breach){.block = page->block, .page = page}, RULE_LOST_TID,
				   offsets_first(&page->required));
	}
}

void
verdict_is_empty(const Oracle *set, bool claimed_empty, BreachHandler on_breach)
{
	if (!claimed_empty && set->npages == 0)
		on_breach(&(Breach){.rule = RULE_IS_EMPTY});
	for (size_t i = 0; claimed_empty && i < set->npages; i++)
	{
		const OraclePage *page = &set->pages[i];

		if (offsets_first(&page->required))
		{
			on_breach(&(Breach){.rule = RULE_IS_EMPTY, .block = page->block, .page = page});
			return;
		}
	}
}
