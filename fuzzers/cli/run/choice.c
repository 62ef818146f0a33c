/* An input's edges are a string with '1' for each that it takes. */
#include "cli/run/choice.h"

#include "cli/run/inputs.h"

/* One input in twenty of the corpus costs more than this, and those take most of its time. */
#define GIANT_COST 60000

/* The sweep takes every eighth input by size in turn, and those above this cost last. */
#define SWEEP_STRIDE 8
#define SWEEP_COST 10000

/* Adds the edges that were taken to those that are known, and says whether any was new. */
static bool
add_edges(GString *known, const char *taken)
{
	bool is_new = false;

	for (size_t i = 0; taken && taken[i]; i++)
	{
		if (i == known->len)
			g_string_append_c(known, '0');
		is_new |= taken[i] > known->str[i];
		known->str[i] = (char) MAX(known->str[i], taken[i]);
	}
	return is_new;
}

GPtrArray *
choice_without_giants(GPtrArray *inputs, GHashTable *edges)
{
	GPtrArray *chosen = g_ptr_array_new();
	g_autoptr(GString) common = g_string_new(NULL);

	FOR_EACH(const Input, input, inputs)
		if (input->cost <= GIANT_COST)
			add_edges(common, g_hash_table_lookup(edges, input));
	FOR_EACH(Input, input, inputs)
	{
		const char *taken = g_hash_table_lookup(edges, input);
		g_autoptr(GString) known = g_string_new(common->str);

		if (input->cost <= GIANT_COST || !taken || add_edges(known, taken))
			g_ptr_array_add(chosen, input);
	}
	return chosen;
}

GPtrArray *
choice_for_sweep(GPtrArray *inputs, GHashTable *edges)
{
	g_autoptr(GPtrArray) rest = g_ptr_array_new(), by_cost = g_ptr_array_new();
	g_autoptr(GString) known = g_string_new(NULL);
	GPtrArray *order = g_ptr_array_new();

	g_ptr_array_extend(by_cost, inputs, NULL, NULL);
	inputs_sort_by_cost(by_cost);
	FOR_EACH(Input, input, by_cost)
	{
		bool leads =
			input->cost <= SWEEP_COST && add_edges(known, g_hash_table_lookup(edges, input));

		g_ptr_array_add(leads ? order : rest, input);
	}
	for (guint start = 0; start <= SWEEP_STRIDE; start++)
		for (guint i = 0; i < rest->len; i++)
			if (start == (((const Input *) rest->pdata[i])->cost > SWEEP_COST ? SWEEP_STRIDE
																			  : i % SWEEP_STRIDE))
				g_ptr_array_add(order, rest->pdata[i]);
	return order;
}
