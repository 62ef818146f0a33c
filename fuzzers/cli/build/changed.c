/* Asks diff(1) what differs from the base. */
#include "cli/build/changed.h"

#include <stdlib.h>

#include "cli/patch/patch.h"
#include "cli/build/stage.h"
#include "cli/util/files.h"
#include "cli/util/process.h"

static char *
scratch_copy(const char *name, GBytes *contents)
{
	char *path = g_build_filename(scratch_dir(), name, NULL);
	size_t size = 0;
	const void *data = contents ? g_bytes_get_data(contents, &size) : NULL;

	write_file(path, data ? data : "", size);
	return path;
}

/* The numbers of the lines of `after` that diff(1) does not find in `before`, as a set. */
static GHashTable *
new_lines(GBytes *before, GBytes *after)
{
	g_autofree char *old = scratch_copy("before", before), *new = scratch_copy("after", after),
					*output = NULL;
	GHashTable *numbers = g_hash_table_new(NULL, NULL);
	char *next;

	run_command((const char *[]){"diff", "--text", "--unchanged-line-format=", "--old-line-format=",
								 "--new-line-format=%dn ", old, new, NULL},
				&output);
	for (next = output; g_ascii_isdigit(*next); next++)
		g_hash_table_add(numbers, GUINT_TO_POINTER(strtoul(next, &next, 10)));
	if (*next)
		die("%s", output);
	return numbers;
}

/* Adds the lines that are new since `before`. */
static void
add_lines(GArray *lines, const TreeFile *file, GBytes *before)
{
	if (before && g_bytes_equal(before, file->contents))
		return;

	g_autoptr(GHashTable) added = new_lines(before, file->contents);
	GHashTableIter iterator;
	void *number;

	g_hash_table_iter_init(&iterator, added);
	while (g_hash_table_iter_next(&iterator, &number, NULL))
	{
		SourceLine line = {file->path, GPOINTER_TO_UINT(number)};

		g_array_append_val(lines, line);
	}
}

static void
add_file(Changes *changes, const char *path)
{
	if (path && *path && !g_ptr_array_find_with_equal_func(changes->files, path, g_str_equal, NULL))
		g_ptr_array_add(changes->files, g_strdup(path));
}

static void
add_patched_files(Changes *changes, const Staging *staging, bool users)
{
	FOR_EACH(const Patch, patch, staging->patches)
		if ((patch->path != NULL) == users)
			FOR_EACH(const Change, change, patch->changes)
				add_file(changes, change->new_path ? change->new_path : change->old_path);
}

static void
find_files(Changes *changes, const Staging *staging)
{
	changes->origin = USERS_WORK;
	add_patched_files(changes, staging, true);
	if (staging->since)
		FOR_EACH(const char, path, staging->since->paths)
			add_file(changes, path);
	if (changes->files->len > 0)
		return;
	changes->origin = SHIPPED_PATCHES;
	add_patched_files(changes, staging, false);
}

/* The target's own files, and new ones that it may call. */
static bool
is_measured(const Staging *staging, const char *path)
{
	FOR_EACH(const Stage, stage, staging->optional)
		if (stage->role == ROLE_TARGET && stage_has(stage, path) && !stage_error(stage))
			return true;
	return stage_has(staging->target, path);
}

static void
find_lines(GArray *lines, const Staging *staging, const char *path)
{
	const Changes *changes = staging->changes;
	const Since *since = staging->since;
	const char *old_path = since ? g_hash_table_lookup(since->renamed, path) : NULL;
	g_autoptr(GPtrArray) no_patches = g_ptr_array_new();
	Tree *tree = tree_new(staging->source->dir,
						  changes->origin == USERS_WORK ? staging->patches : no_patches);
	g_autoptr(GBytes) before = NULL;

	tree->generated = staging->tree->generated;
	if (since && g_ptr_array_find_with_equal_func(since->paths, path, g_str_equal, NULL))
		before = git_file(since->dir, since->commit, old_path ? old_path : path);
	else
		before = tree_before_user_patches(tree, path);
	add_lines(lines, tree_file(staging->tree, path), before);
	tree_free(tree);
}

static int
compare_lines(const void *a, const void *b)
{
	const SourceLine *left = a;
	const SourceLine *right = b;
	int order = strcmp(left->file, right->file);

	return order ? order : (left->number > right->number) - (left->number < right->number);
}

const Changes *
target_changes(const Target *target)
{
	Changes *changes = target->staging->changes;

	if (changes)
		return changes;
	changes = target->staging->changes = g_new0(Changes, 1);
	changes->files = g_ptr_array_new_with_free_func(g_free);
	changes->lines = g_array_new(false, false, sizeof(SourceLine));
	find_files(changes, target->staging);
	FOR_EACH(const char, path, changes->files)
		if (is_measured(target->staging, path))
			find_lines(changes->lines, target->staging, path);
	g_array_sort(changes->lines, compare_lines);
	return changes;
}

char *
changes_as_text(const Changes *changes)
{
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < changes->lines->len; i++)
	{
		const SourceLine *line = &g_array_index(changes->lines, SourceLine, i);
		g_autofree char *name = g_path_get_basename(line->file);

		g_string_append_printf(text, "%s %u\n", name, line->number);
	}
	return g_string_free(text, false);
}

GArray *
changed_lines(const Target *target, const char *path)
{
	GArray *lines = g_array_new(false, false, sizeof(SourceLine));

	target_changes(target);
	find_lines(lines, target->staging, path);
	g_array_sort(lines, compare_lines);
	return lines;
}
