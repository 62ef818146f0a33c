/* Tells text from bytes.  Any bytes make a program, so a wrong guess would pass in silence. */
#include "program/file.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <strings.h>

#include "program/bytes.h"
#include "program/text.h"

__attribute__((format(printf, 3, 4))) static bool
fail(char *error, const char *name, const char *format, ...)
{
	int at = snprintf(error, FILE_ERROR_SIZE, "%.4096s:", name);
	va_list args;

	va_start(args, format);
	vsnprintf(error + at, FILE_ERROR_SIZE - (size_t) at, format, args);
	va_end(args);
	return false;
}

static bool
has_text_name(const char *name)
{
	size_t length = strlen(name);

	return length >= 4 && strcasecmp(name + length - 4, ".tbm") == 0;
}

/*
 * Text has no control characters and is mostly ASCII.  Comments may be in any language, and a
 * stray control character (an editor's end-of-file mark, a terminal colour) must not disguise it.
 */
static bool
looks_like_text(const uint8_t *data, size_t size)
{
	size_t letters = 0, odd = 0;
	bool in_comment = false, spaced = false;

	for (size_t i = size >= 3 && memcmp(data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0; i < size; i++)
	{
		uint8_t c = data[i];
		bool space = c == ' ' || c == '\t' || c == '\n' || c == '\r';

		in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
		spaced |= space;
		if (space || (c >= ' ' && c <= '~'))
			letters++;
		else if (c == 0xC2 && i + 1 < size && data[i + 1] == 0xA0)
			spaced = true, i++;
		else if (c < ' ' || !in_comment)
			odd++;
	}
	return spaced && letters >= 4 && odd * 8 < letters;
}

static bool
is_text(Program *scratch, const uint8_t *data, size_t size)
{
	TextError cause;

	return looks_like_text(data, size) ||
		   (text_parse(scratch, (const char *) data, size, &cause) && scratch->nops > 0);
}

static bool
has_utf16_mark(const uint8_t *data)
{
	return memcmp(data, "\xFF\xFE", 2) == 0 || memcmp(data, "\xFE\xFF", 2) == 0;
}

/* Without the mark, UTF-16 shows in the zero half of its first two characters. */
static bool
may_be_utf16(const uint8_t *data, size_t size)
{
	if (size >= 2 && has_utf16_mark(data))
		return true;
	return size >= 4 && !data[0] != !data[1] && !data[0] == !data[2] && !data[1] == !data[3];
}

/*
 * Windows tools save UTF-16.  All that matters is ASCII, so other characters become one byte that
 * only a comment may hold.
 */
static size_t
narrow_utf16(const uint8_t *data, size_t size, uint8_t *out)
{
	bool marked = has_utf16_mark(data);
	size_t low = marked ? data[0] == 0xFE : data[0] == 0, length = 0;

	for (size_t i = marked ? 2 : 0; i + 1 < size; i += 2)
	{
		unsigned c = data[i + low] | (unsigned) data[i + 1 - low] << 8;

		out[length++] = c == 0xA0 ? ' ' : c < 128 ? (uint8_t) c : 0xFF;
	}
	return length;
}

static bool
load_text(Program *program, const char *name, const uint8_t *data, size_t size, char *error)
{
	TextError cause;

	if (text_parse(program, (const char *) data, size, &cause))
		return true;
	return fail(error, name, "%zu: %s%s", cause.line, cause.message,
				has_text_name(name) ? ""
									: " (the file looks like text, so it was not run as bytes)");
}

static bool
load_bytes(Program *program, const char *name, const uint8_t *data, size_t size, char *error)
{
	if (size > PROGRAM_MAX_BYTES)
		return fail(error, name, " larger than the limit of %d bytes for an input",
					PROGRAM_MAX_BYTES);
	if (bytes_version(data, size) != PROGRAM_VERSION)
		return fail(error, name, " this is format version %u; this tbmfuzz reads version %d",
					bytes_version(data, size), PROGRAM_VERSION);
	return bytes_decode(program, data, size) ||
		   fail(error, name, " more than the limit of %d operations", PROGRAM_MAX_OPS);
}

bool
program_from_contents(Program *program, const char *name, const uint8_t *data, size_t size,
					  char error[FILE_ERROR_SIZE])
{
	static uint8_t narrow[PROGRAM_MAX_TEXT / 2];

	if (size > PROGRAM_MAX_TEXT)
		return fail(error, name,
					" larger than the limit of %d bytes for text and %d for other inputs",
					PROGRAM_MAX_TEXT, PROGRAM_MAX_BYTES);
	if (bytes_have_header(data, size))
		return load_bytes(program, name, data, size, error);
	if (may_be_utf16(data, size))
	{
		size_t length = narrow_utf16(data, size, narrow);

		if (has_text_name(name) || is_text(program, narrow, length))
			return load_text(program, name, narrow, length, error);
	}
	if (has_text_name(name) || is_text(program, data, size))
		return load_text(program, name, data, size, error);
	if (size >= 4 && (memcmp(data, "PK\3\4", 4) == 0 || memcmp(data, "\x1F\x8B\x08", 3) == 0))
		return fail(error, name, " this is a zip or gzip archive; unpack it first");
	return load_bytes(program, name, data, size, error);
}

bool
program_load(Program *program, const char *path, char error[FILE_ERROR_SIZE])
{
	static uint8_t data[PROGRAM_MAX_TEXT + 1];
	FILE *file = fopen(path, "rb");
	size_t size;
	int cause;

	if (!file)
		return fail(error, path, " %s", strerror(errno));
	size = fread(data, 1, sizeof data, file);
	cause = ferror(file) ? errno : 0;
	fclose(file);
	if (cause)
		return fail(error, path, " %s", strerror(cause));
	return program_from_contents(program, path, data, size, error);
}
