/* Finds and loads inputs. */
#include "cli/run/inputs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/patch/archive.h"
#include "cli/patch/text.h"
#include "cli/run/mailed.h"
#include "cli/util/files.h"
#include "program/bytes.h"
#include "program/file.h"
#include "program/text.h"
#include "search/sketch.h"

/* These take over half of the time of the corpus. */
#define SLOWEST_INPUTS 16

static Program loaded;
static char load_error[FILE_ERROR_SIZE];

GBytes *
program_bytes(const Program *program)
{
	static uint8_t bytes[PROGRAM_MAX_BYTES];

	return g_bytes_new(bytes, bytes_encode(program, bytes, sizeof bytes));
}

char *
program_text(const Program *program)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		die("out of memory");
	text_write(program, out);
	fclose(out);
	return text;
}

const Program *
input_program(const Input *input)
{
	bytes_decode(&loaded, g_bytes_get_data(input->bytes, NULL), g_bytes_get_size(input->bytes));
	return &loaded;
}

void
store_input(const char *dir, GBytes *bytes)
{
	g_autofree char *name = g_compute_checksum_for_bytes(G_CHECKSUM_SHA1, bytes);
	g_autofree char *path = g_build_filename(dir, name, NULL);

	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		write_file(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static void
free_input(void *pointer)
{
	Input *input = pointer;

	g_free(input->path);
	g_free(input->san);
	g_free(input->mode);
	g_free(input->skip);
	g_bytes_unref(input->bytes);
	g_free(input);
}

GPtrArray *
inputs_new(void)
{
	return g_ptr_array_new_with_free_func(free_input);
}

/* What people, tbmfuzz and the engines keep beside inputs. */
static bool
is_bookkeeping(const char *path)
{
	static const char *const patterns[] = {
		"README*",      "*.md",        "report.txt", "summary.json", "*.xml",       "*.html",
		"*.log",        "*.sql",       "*.c",        "*.patch",      "*~",          "fuzzer_stats",
		"fuzzer_setup", "fuzz_bitmap", "plot_data",  "cmdline",      "is_main_node"};
	g_autofree char *name = g_path_get_basename(path);

	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
		if (g_pattern_match_simple(patterns[i], name))
			return true;
	return false;
}

static Input *
add_program(GPtrArray *inputs, const char *path, const Program *program)
{
	Input input = {.path = g_strdup(path),
				   .bytes = program_bytes(program),
				   .cost = sketch_of(program, program->nops).cost};

	g_ptr_array_add(inputs, g_memdup2(&input, sizeof input));
	return inputs->pdata[inputs->len - 1];
}

/* Adds a file that is no archive.  Returns false if it is no input, and says why. */
static bool
add_plain(GPtrArray *inputs, const char *path, GBytes *data)
{
	g_autofree char *error = NULL;
	g_autoptr(GPtrArray) reports = mailed_read(data, &error);
	size_t size;
	const uint8_t *bytes = g_bytes_get_data(data, &size);

	if (error)
	{
		say("%s holds a report that cannot be replayed: %s", path, error);
		return false;
	}
	for (guint i = 0; reports && i < reports->len; i++)
	{
		Mailed *report = reports->pdata[i];
		Input *input = add_program(inputs, path, &report->program);

		input->san = g_steal_pointer(&report->san);
		input->mode = g_steal_pointer(&report->mode);
		input->skip = g_steal_pointer(&report->skip);
	}
	if (reports)
		return true;
	if (!program_from_contents(&loaded, path, bytes ? bytes : (const uint8_t *) "", size,
							   load_error))
	{
		say("%s", load_error);
		return false;
	}
	add_program(inputs, path, &loaded);
	return true;
}

/* Raw bytes may begin like an archive by chance.  program/file.c refuses those that surely are one.
 */
static GPtrArray *
unpack_input(const char *path, GBytes *data, size_t *room, char **error)
{
	size_t size;
	const uint8_t *bytes = g_bytes_get_data(data, &size);
	GPtrArray *members;

	/* compress(1) has two bytes of magic and no checksum, so nearly anything after them unpacks. */
	if (size < 2 || bytes_have_header(bytes, size) ||
		(memcmp(bytes, "\x1F\x9D", 2) == 0 && !file_is_packed(path, bytes, size)))
		return NULL;
	members = archive_unpack(data, room, error);
	if (*room > 0 && !file_is_packed(path, bytes, size))
		g_clear_pointer(error, g_free);
	return members;
}

static unsigned
add_contents(GPtrArray *inputs, const char *path, GBytes *data, size_t *room, int depth)
{
	g_autofree char *error = NULL;
	g_autoptr(GPtrArray) members =
		depth < MAX_NESTING ? unpack_input(path, data, room, &error) : NULL;
	unsigned bad = 0;

	if (error)
	{
		say("%s %s", path, error);
		return 1;
	}
	if (!members)
		return !add_plain(inputs, path, data);

	guint before = inputs->len;

	FOR_EACH(const Member, member, members)
	{
		/* What crash.tbm.gz holds is named crash.tbm.gz/crash.tbm. */
		g_autofree char *base = g_path_get_basename(path), *stem = captured("^(.+)\\.", base);
		g_autofree char *inner = g_strconcat(path, "/",
											 member->name ? member->name
											 : stem       ? stem
														  : base,
											 NULL);

		if (member->name && (is_bookkeeping(inner) || matches("(^|/)\\.[^./]", member->name)))
			continue;
		bad += add_contents(inputs, inner, member->contents, room, depth + 1);
		if (bad > 0 && *room == 0)
			break;
	}
	if (bad > 0 || inputs->len > before)
		return bad;
	say("there are no inputs in %s", path);
	return 1;
}

static unsigned
add_file(GPtrArray *inputs, const char *path)
{
	size_t room = MAX_UNPACKED;
	g_autoptr(GBytes) data = read_limited(path, room);

	if (!data)
	{
		say("%s: %s", path, g_strerror(errno));
		return 1;
	}
	room -= MIN(room, g_bytes_get_size(data));
	return add_contents(inputs, path, data, &room, 0);
}

GPtrArray *
inputs_load_one(const char *path)
{
	GPtrArray *inputs = inputs_new();

	if (add_file(inputs, path) > 0)
		exit(exit_status(STATUS_TROUBLE));
	if (inputs->len > 1)
		die("%s holds %u inputs; unpack it, and give one", path, inputs->len);
	return inputs;
}

Program *
load_or_die(const char *path)
{
	static Program program;
	g_autoptr(GPtrArray) inputs = inputs_load_one(path);

	program_copy(&program, input_program(inputs->pdata[0]));
	return &program;
}

static unsigned
add_path(GPtrArray *inputs, const char *path, int depth)
{
	if (g_file_test(path, G_FILE_TEST_IS_DIR))
	{
		g_autoptr(GPtrArray) entries = list_dir(path);
		unsigned bad = 0;

		if (depth == MAX_NESTING)
			die("%s is more than %d folders deep; is there a loop of links?", path, MAX_NESTING);
		FOR_EACH(const char, each, entries)
			if (!is_bookkeeping(each))
				bad += add_path(inputs, each, depth + 1);
		return bad;
	}
	if (depth > 0 && g_file_test(path, G_FILE_TEST_EXISTS) &&
		!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return 0;
	return add_file(inputs, path);
}

const Program *
load_raw(const char *path)
{
	size_t size;
	g_autofree char *bytes = read_file(path, &size);

	bytes_decode(&loaded, (const uint8_t *) bytes, size);
	return &loaded;
}

void
inputs_add_raw(GPtrArray *inputs, const char *dir)
{
	g_autoptr(GPtrArray) paths = list_dir(dir);

	FOR_EACH(const char, each, paths)
	{
		g_autofree char *bytes = NULL;
		size_t size;

		/* A running engine deletes an input when it has found a shorter one. */
		if (!g_file_get_contents(each, &bytes, &size, NULL))
			continue;
		bytes_decode(&loaded, (const uint8_t *) bytes, size);
		add_program(inputs, each, &loaded);
	}
}

unsigned
inputs_add(GPtrArray *inputs, const char *path)
{
	return add_path(inputs, path, 0);
}

char *
corpus_dir(void)
{
	return g_build_filename(home_dir(), "corpus", NULL);
}

GPtrArray *
inputs_load(char *const *paths)
{
	GPtrArray *inputs = inputs_new();
	g_autofree char *corpus = corpus_dir();
	char *shipped[] = {corpus, NULL};
	const char *bad = NULL;

	if (!paths || !*paths)
		paths = shipped;
	for (char *const *path = paths; *path; path++)
		if (inputs_add(inputs, *path) > 0 && !bad)
			bad = *path;
	if (bad)
		die("nothing was run, as the inputs cannot all be read, starting with %s", bad);
	if (inputs->len == 0)
		die("there are no inputs in %s", paths[0]);
	return inputs;
}

static int
compare_costs(const void *a, const void *b)
{
	const Input *left = *(Input *const *) a, *right = *(Input *const *) b;

	return (left->cost > right->cost) - (left->cost < right->cost);
}

void
inputs_sort_by_cost(GPtrArray *inputs)
{
	g_ptr_array_sort(inputs, compare_costs);
}

void
inputs_sort_for_jobs(GPtrArray *inputs)
{
	guint count = MIN(inputs->len, SLOWEST_INPUTS);

	inputs_sort_by_cost(inputs);
	for (guint i = 0; i < count / 2; i++)
	{
		void **low = &inputs->pdata[inputs->len - count + i],
			 **high = &inputs->pdata[inputs->len - 1 - i], *kept = *low;

		*low = *high;
		*high = kept;
	}
}

void
inputs_drop_duplicates(GPtrArray *inputs)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_bytes_hash, g_bytes_equal);

	for (guint i = 0; i < inputs->len;)
	{
		GBytes *bytes = ((const Input *) inputs->pdata[i])->bytes;

		if (g_hash_table_contains(seen, bytes))
			g_ptr_array_remove_index(inputs, i);
		else
			i += g_hash_table_add(seen, bytes);
	}
}
