/* Reads the binary's table of lines. */
#include "cli/run/aim.h"

#include <stdio.h>

#include "cli/build/changed.h"
#include "cli/util/process.h"

/* Linux takes 128 kB in one variable.  A patch with more ranges is everywhere, and needs no aim. */
#define MAX_TEXT_BYTES 100000

char *
aim_ranges(const Target *target, const char *binary)
{
	const GArray *lines = target_changes(target)->lines;
	g_autoptr(GHashTable) changed = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree char *list = changes_as_text(target_changes(target)), *table = NULL;
	GString *text = g_string_new(NULL);
	bool inside = false;

	for (char *rest = list; *rest;)
		g_hash_table_add(changed, strsep(&rest, "\n"));
	if (lines->len > 0 && !run_command((const char *[]){"readelf", "--wide",
														"--debug-dump=decodedline", binary, NULL},
									   &table))
		die("readelf failed on %s:\n%s", binary, table);
	/* A row holds until the next one's address.  The last of a sequence has "-" for its line. */
	for (char *rest = table, *row; (row = strsep(&rest, "\n"));)
	{
		char file[256], number[16], address[32], key[sizeof file + sizeof number];

		if (sscanf(row, "%255s %15s %31s", file, number, address) != 3 ||
			!g_str_has_prefix(address, "0x"))
			continue;
		snprintf(key, sizeof key, "%s %s", strrchr(file, '/') ? strrchr(file, '/') + 1 : file,
				 number);
		if (g_hash_table_contains(changed, key) != inside)
		{
			g_string_append_printf(text, " %s", address + strlen("0x"));
			inside = !inside;
		}
	}
	if (text->len > MAX_TEXT_BYTES)
		g_string_truncate(text, 0);
	return g_string_free(text, false);
}
