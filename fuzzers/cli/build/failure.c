/* Reads the output of a build that failed. */
#include "cli/build/failure.h"

#include "cli/util/files.h"
#include "cli/util/wording.h"

/* In the words of lld or of GNU ld. */
GPtrArray *
missing_symbols(const char *output)
{
	g_autoptr(GRegex) regex = g_regex_new("undefined (?:(?:hidden )?symbol: |reference to .)(\\w+)",
										  G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	GPtrArray *symbols = g_ptr_array_new_with_free_func(g_free);

	for (g_regex_match(regex, output, 0, &match); g_match_info_matches(match);
		 g_match_info_next(match, NULL))
	{
		g_autofree char *symbol = g_match_info_fetch(match, 1);

		if (!g_ptr_array_find_with_equal_func(symbols, symbol, g_str_equal, NULL))
			g_ptr_array_add(symbols, g_steal_pointer(&symbol));
	}
	return symbols;
}

/* The tools' messages, with paths as the user knows them and without make's own. */
static GString *
tidy_output(const char *output)
{
	g_autoptr(GRegex) noise = g_regex_new("(stages|tmp/[\\w-]+)/[\\w-]+/tree/(own/\\d+/)?"
										  "|^make: \\*\\*\\* (\\[|Waiting).*\\n",
										  G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_autofree char *text = g_regex_replace_literal(noise, output, -1, 0, "", 0, NULL);

	return without_repeated_diagnostics(text);
}

char *
explain_failed_build(const Staging *staging, const char *output)
{
	g_autoptr(GPtrArray) symbols = missing_symbols(output);
	GString *text = tidy_output(output);
	g_autofree char *adapter_failed =
		g_strdup_printf(": %s/", stage_dir(staging->adapter)->relative);
	g_autofree char *target_failed = g_strdup_printf(": %s/", stage_dir(staging->target)->relative);
	bool api_changed = strstr(output, adapter_failed) && !strstr(output, target_failed);

	if (symbols->len > 0)
	{
		g_string_append(text, "Nothing defines");
		for (guint i = 0; i < symbols->len; i++)
		{
			g_string_append_printf(text, "%s %s", i ? "," : "", (char *) symbols->pdata[i]);
			api_changed |= g_str_has_prefix(symbols->pdata[i], "tbm_");
		}
		g_string_append(text, ".  Write a stand-in in a C file, and give it with --stub FILE.\n");
	}
	if (api_changed)
		g_string_append_printf(text,
							   "The adapter does not fit this tidbitmap.h.  Wrap or copy "
							   "%s/fuzzers/target/adapter_tidbitmap.c, as docs/targets.md shows, "
							   "and give yours with --adapter FILE.\n",
							   home_dir());
	g_strchomp(text->str);
	return g_string_free(text, false);
}

/* A helper to which a patch does not apply is left out, and matters only if the link then fails. */
char *
explain_missing_symbols(const Staging *staging, const char *output)
{
	g_autoptr(GString) text = g_string_new(NULL);

	FOR_EACH(const Stage, stage, staging->optional)
		if (!stage_is_for_real(stage) && stage_error(stage))
			g_string_append_printf(text, "%s\n", stage_error(stage));
	return explain_failed_build(staging, g_string_append(text, output)->str);
}
