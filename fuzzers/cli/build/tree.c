/* Each file is read, patched, hashed and scanned at most once, and only if something needs it. */
#include "cli/build/tree.h"

#include <stdlib.h>

#include "cli/patch/patch.h"
#include "cli/util/files.h"

/* As on the compiler's command line. */
static const char *const include_dirs[] = {"config", "src/include", ".", "fuzzers"};

static void
file_free(void *data)
{
	TreeFile *file = data;

	if (!file)
		return;
	g_free(file->path);
	g_bytes_unref(file->contents);
	g_free(file->error);
	g_free(file->digest);
	if (file->includes)
		g_ptr_array_unref(file->includes);
	g_free(file);
}

Tree *
tree_new(const char *source, const GPtrArray *patches)
{
	Tree *tree = g_new0(Tree, 1);

	tree->source = source;
	tree->patches = patches;
	tree->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, file_free);
	tree->own_dirs = g_ptr_array_new_with_free_func(g_free);
	return tree;
}

Tree *
tree_derive(Tree *base)
{
	Tree *tree = tree_new(base->source, base->patches);

	tree->generated = base->generated;
	tree->base = base;
	return tree;
}

void
tree_free(Tree *tree)
{
	g_hash_table_unref(tree->files);
	g_ptr_array_unref(tree->own_dirs);
	g_free(tree);
}

static TreeFile *
remember(Tree *tree, const char *path, GBytes *contents, char *error)
{
	TreeFile *file = NULL;

	if (contents || error)
	{
		file = g_new0(TreeFile, 1);
		file->path = g_strdup(path);
		file->contents = contents;
		file->error = error;
		file->digest =
			error ? g_strdup("error") : g_compute_checksum_for_bytes(G_CHECKSUM_SHA1, contents);
	}
	g_hash_table_insert(tree->files, g_strdup(path), file);
	return file;
}

void
tree_put(Tree *tree, const char *path, const char *contents, size_t size)
{
	remember(tree, path, g_bytes_new(contents, size), NULL);
}

char *
tree_adopt(Tree *tree, const char *file)
{
	g_autofree char *name = g_path_get_basename(file);
	size_t size;
	g_autofree char *contents = read_file(file, &size);
	char *path;

	/* make needs a plain name that ends in .c. */
	g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.", '_');
	path = g_strdup_printf("own/%u/%s%s", tree->own_dirs->len, name,
						   g_str_has_suffix(name, ".c") ? "" : ".c");
	g_ptr_array_add(tree->own_dirs, g_path_get_dirname(file));
	tree_put(tree, path, contents, size);
	return path;
}

static GBytes *
read_under(const char *dir, const char *path)
{
	g_autofree char *full = dir ? g_build_filename(dir, path, NULL) : NULL;
	size_t size;
	char *contents;

	if (!full || !g_file_test(full, G_FILE_TEST_IS_REGULAR))
		return NULL;
	contents = read_file(full, &size);
	return g_bytes_new_take(contents, size);
}

static GBytes *
read_unpatched(const Tree *tree, const char *path)
{
	GBytes *contents;

	/* A tree that was configured in place has these, and they would hide ours in config/. */
	if (g_str_equal(path, "src/include/pg_config.h") ||
		g_str_equal(path, "src/include/pg_config_ext.h"))
		return NULL;
	contents = read_under(tree->generated, path);
	return contents ? contents : read_under(tree->source, path);
}

/* A file after the first `count` patches.  A rename carries the earlier changes with it. */
static GBytes *
read_patched(const Tree *tree, const char *path, guint count, char **error)
{
	g_autoptr(GPtrArray) history = g_ptr_array_new();
	GBytes *contents;

	for (guint i = count; path && i-- > 0;)
	{
		const Patch *patch = tree->patches->pdata[i];

		for (guint j = patch->changes->len; path && j-- > 0;)
		{
			Change *change = patch->changes->pdata[j];

			if (g_strcmp0(change->new_path, path) == 0)
			{
				g_ptr_array_add(history, change);
				path = change->old_path ? change->old_path : path;
			}
			else if (g_strcmp0(change->old_path, path) == 0 && !change->is_copy)
				path = NULL;
		}
	}
	contents = path ? read_unpatched(tree, path) : NULL;
	for (guint i = history->len; i-- > 0;)
	{
		const Change *change = history->pdata[i];
		g_autoptr(GBytes) before = contents;
		g_autofree char *reason = NULL;

		if (!(contents = change_apply(change, before, &reason)))
		{
			*error = g_strdup_printf("%s does not apply to %s: %s", change->patch->name,
									 change->new_path, reason);
			break;
		}
	}
	return contents;
}

GBytes *
tree_before_user_patches(const Tree *tree, const char *path)
{
	g_autofree char *error = NULL;
	guint count = 0;

	while (count < tree->patches->len && !((Patch *) tree->patches->pdata[count])->path)
		count++;
	return read_patched(tree, path, count, &error);
}

GBytes *
tree_after_patches(const Tree *tree, const char *path, char **error)
{
	return read_patched(tree, path, tree->patches->len, error);
}

static bool
is_ours(const char *path)
{
	return g_str_has_prefix(path, "fuzzers/") || g_str_has_prefix(path, "oracle/");
}

static GBytes *
read_own(const Tree *tree, const char *path)
{
	char *rest;
	unsigned long index = strtoul(path + strlen("own/"), &rest, 10);

	if (*rest != '/' || index >= tree->own_dirs->len)
		return NULL;
	return read_under(tree->own_dirs->pdata[index], rest);
}

static TreeFile *
find_file(Tree *tree, const char *path)
{
	GBytes *contents = NULL;
	char *error = NULL;
	void *known;

	for (;; tree = tree->base)
	{
		if (g_hash_table_lookup_extended(tree->files, path, NULL, &known))
			return known;
		if (!tree->base)
			break;
	}
	if (is_ours(path))
		contents = read_under(home_dir(), path);
	else if (g_str_has_prefix(path, "own/"))
		contents = read_own(tree, path);
	else if (g_str_has_prefix(path, "src/") || g_str_has_prefix(path, "contrib/"))
		contents = tree_after_patches(tree, path, &error);
	return remember(tree, path, contents, error);
}

const TreeFile *
tree_file(Tree *tree, const char *path)
{
	return find_file(tree, path);
}

static void
add_match(Tree *tree, const char *pattern, const char *path, GPtrArray *paths)
{
	if (path && g_pattern_match_simple(pattern, path) && is_plain_path(path) &&
		!g_ptr_array_find_with_equal_func(paths, path, g_str_equal, NULL) && find_file(tree, path))
		g_ptr_array_add(paths, g_strdup(path));
}

void
tree_glob(Tree *tree, const char *pattern, GPtrArray *paths)
{
	g_autofree char *folder = g_path_get_dirname(pattern);
	g_autofree char *dir =
		g_build_filename(is_ours(pattern) ? home_dir() : tree->source, folder, NULL);
	g_autoptr(GPtrArray) entries = strchr(pattern, '*') ? list_dir(dir) : g_ptr_array_new();

	add_match(tree, pattern, pattern, paths);
	FOR_EACH(const char, each, entries)
	{
		g_autofree char *path = g_strconcat(folder, strrchr(each, '/'), NULL);

		add_match(tree, pattern, path, paths);
	}
	for (guint i = 0; !is_ours(pattern) && i < tree->patches->len; i++)
	{
		const Patch *patch = tree->patches->pdata[i];

		FOR_EACH(Change, change, patch->changes)
			add_match(tree, pattern, change->new_path, paths);
	}
}

/* Whatever the name, the result lies inside the tree. */
static bool
try_include(Tree *tree, TreeFile *file, const char *dir, const char *name)
{
	g_autofree char *joined = g_strconcat("/", dir, "/", name, NULL);
	g_autofree char *path = g_canonicalize_filename(joined, "/");

	if (!find_file(tree, path + 1))
		return false;
	g_ptr_array_add(file->includes, g_strdup(path + 1));
	return true;
}

static void
resolve_include(Tree *tree, TreeFile *file, const char *name, bool quoted)
{
	g_autofree char *beside = g_path_get_dirname(file->path);

	if (quoted && try_include(tree, file, beside, name))
		return;
	/* A header there comes before PostgreSQL's, which some builds need all the same. */
	try_include(tree, file, "fuzzers/shim/include", name);
	for (size_t i = 0; i < G_N_ELEMENTS(include_dirs); i++)
		if (try_include(tree, file, include_dirs[i], name))
			return;
}

static const char *
skip_blanks(const char *text, const char *end)
{
	while (text < end && (*text == ' ' || *text == '\t'))
		text++;
	return text;
}

/* Ignores #if and comments: a header too many costs only its copy. */
static void
scan_includes(Tree *tree, TreeFile *file)
{
	size_t size = 0;
	const char *text = file->contents ? g_bytes_get_data(file->contents, &size) : NULL;
	const char *end = text ? text + size : NULL;
	const size_t word = strlen("include");

	file->includes = g_ptr_array_new_with_free_func(g_free);
	while (text && (text = memchr(text, '#', end - text)))
	{
		text = skip_blanks(text + 1, end);
		if ((size_t) (end - text) <= word || memcmp(text, "include", word) != 0)
			continue;
		text = skip_blanks(text + word, end);
		if (text == end || (*text != '"' && *text != '<'))
			continue;

		const char *close = memchr(text + 1, *text == '"' ? '"' : '>', end - text - 1);
		g_autofree char *name = close ? g_strndup(text + 1, close - text - 1) : NULL;

		if (name)
			resolve_include(tree, file, name, *text == '"');
	}
}

static int
compare_files(const void *a, const void *b)
{
	return strcmp((*(TreeFile *const *) a)->path, (*(TreeFile *const *) b)->path);
}

static void
add_unseen(Tree *tree, const GPtrArray *paths, GHashTable *seen, GPtrArray *files)
{
	FOR_EACH(const char, each, paths)
	{
		TreeFile *file = find_file(tree, each);

		if (!file)
			die("%s is missing", (char *) each);
		if (g_hash_table_add(seen, file))
			g_ptr_array_add(files, file);
	}
}

GPtrArray *
tree_closure(Tree *tree, const GPtrArray *paths)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GPtrArray *files = g_ptr_array_new();

	add_unseen(tree, paths, seen, files);
	for (guint i = 0; i < files->len; i++)
	{
		TreeFile *file = files->pdata[i];

		if (!file->includes)
			scan_includes(tree, file);
		add_unseen(tree, file->includes, seen, files);
	}
	g_ptr_array_sort(files, compare_files);
	return files;
}
