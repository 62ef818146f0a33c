/* A libFuzzer target for the file loader and the text parser. */
#include <stdlib.h>
#include <string.h>

#include "program/bytes.h"
#include "program/file.h"
#include "program/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static Program program, again;
static char error[FILE_ERROR_SIZE];

static void
demand(bool holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "broken: %s\n", what);
	abort();
}

static void
check_reloads(const void *data, size_t size, const char *what)
{
	demand(program_from_contents(&again, "copy", data, size, error), what);
	demand(program_equal(&program, &again), what);
}

static void
check_load(const char *name, const uint8_t *data, size_t size)
{
	static uint8_t bytes[PROGRAM_MAX_BYTES];
	char *text = NULL;
	size_t length = 0;
	FILE *out;

	error[0] = '\0';
	if (!program_from_contents(&program, name, data, size, error))
	{
		demand(strncmp(error, name, strlen(name)) == 0 && strlen(error) > strlen(name) + 8,
			   "a refusal names the file and a cause");
		return;
	}
	check_reloads(bytes, bytes_encode(&program, bytes, sizeof bytes), "bytes keep the meaning");
	out = open_memstream(&text, &length);
	demand(out != NULL, "memory for the text");
	text_write(&program, out);
	fclose(out);
	check_reloads(text, length, "text keeps the meaning, under any name");
	free(text);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static Program as_text;
	TextError cause;

	check_load("file.tbm", data, size);
	check_load("file", data, size);
	if (text_parse(&as_text, (const char *) data, size, &cause) && as_text.nops > 0)
		demand(program_from_contents(&program, "file", data, size, error) &&
				   program_equal(&program, &as_text),
			   "a text program means the same under another name");
	return 0;
}
