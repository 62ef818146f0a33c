/* Writes and reads the lines of a reply. */
#include "protocol/message.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

static const char *const message_names[MESSAGE_OTHER] = {
	[MESSAGE_READY] = "ready",   [MESSAGE_RESTART] = "restart", [MESSAGE_TRACE] = "trace",
	[MESSAGE_SCRIPT] = "c",      [MESSAGE_FIGURE] = "figure",   [MESSAGE_FINDING] = "kind",
	[MESSAGE_SKIP] = "skip",     [MESSAGE_DONE] = "done",       [MESSAGE_TURN] = "turn",
	[MESSAGE_POINTS] = "points", [MESSAGE_EDGES] = "edges",
};

void
message_send(FILE *out, Message message, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fprintf(out, "%s ", message_names[message]);
	vfprintf(out, format, args);
	fputc('\n', out);
	fflush(out);
	va_end(args);
}

/* One line, whatever the target put in its message. */
static void
send_text(FILE *out, const char *name, const char *text)
{
	fprintf(out, "%s ", name);
	for (; *text; text++)
		fputc((unsigned char) *text < ' ' ? ' ' : *text, out);
	fputc('\n', out);
}

void
message_send_finding(FILE *out, const Finding *finding)
{
	send_text(out, message_names[MESSAGE_FINDING], kind_names[finding->kind].name);
	send_text(out, "site", finding->site);
	send_text(out, "expected", finding->expected);
	send_text(out, "actual", finding->actual);
	fprintf(out,
			"op %d\ncall %d\nbitmap %d\nblock %" PRId64
			"\noffset %d\nreader %d\ncontext %d\nbound %" PRIu64 "\n",
			finding->where.op, finding->where.call, finding->where.bitmap, finding->block,
			finding->offset, finding->reader, finding->context, finding->bound);
	if (finding->has_origin)
		fprintf(out, "origin %d\n", finding->origin_op);
	/* One byte before a return address lies in the call. */
	for (int i = 0; i < STACK_DEPTH && finding->stack[i]; i++)
		fprintf(out, "frame %#" PRIxPTR "\n", (uintptr_t) finding->stack[i] - 1);
}

void
message_send_done(FILE *out, const RunStats *stats)
{
	for (unsigned i = 0; i < stats->ops_skipped && i < MAX_LISTED_SKIPS; i++)
		fprintf(out, "%s %u %d %d\n", message_names[MESSAGE_SKIP], i, stats->skips[i].op,
				stats->skips[i].why);
	message_send(out, MESSAGE_DONE, "%" PRIu64 " %f %f %f %f %u %u %d %d %d", stats->failure_points,
				 stats->work, stats->bytes, stats->exact_pages, stats->union_pages, stats->ops_run,
				 stats->ops_skipped, stats->added, stats->over_budget, stats->needs_allowance);
}

static bool
is_named(const char *line, const char *name)
{
	return strcspn(line, " ") == strlen(name) && strncmp(line, name, strlen(name)) == 0;
}

static void
receive_detail(const char *line, const char *value, Finding *finding)
{
	const struct
	{
		const char *name;
		char *text;
		int *number;
	} fields[] = {
		{"site", finding->site, NULL},        {"expected", finding->expected, NULL},
		{"actual", finding->actual, NULL},    {"op", NULL, &finding->where.op},
		{"call", NULL, &finding->where.call}, {"bitmap", NULL, &finding->where.bitmap},
		{"offset", NULL, &finding->offset},   {"reader", NULL, &finding->reader},
		{"context", NULL, &finding->context}, {"origin", NULL, &finding->origin_op},
	};
	int depth = 0;

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		if (is_named(line, fields[i].name) && fields[i].text)
			snprintf(fields[i].text, FINDING_TEXT, "%s", value);
		else if (is_named(line, fields[i].name) && fields[i].number)
			*fields[i].number = (int) strtol(value, NULL, 10);
	finding->has_origin |= is_named(line, "origin");
	if (is_named(line, "block"))
		finding->block = strtoll(value, NULL, 10);
	if (is_named(line, "bound"))
		finding->bound = strtoull(value, NULL, 10);
	while (depth < STACK_DEPTH && finding->stack[depth])
		depth++;
	if (is_named(line, "frame") && depth < STACK_DEPTH)
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): another process's address, never followed */
		finding->stack[depth] = (void *) (uintptr_t) strtoull(value, NULL, 16);
}

Message
message_receive(const char *line, Finding *finding, RunStats *stats, const char **value)
{
	Message message = 0;
	char *rest;

	*value = line + strcspn(line, " ");
	*value += **value == ' ';
	while (message < MESSAGE_OTHER && !is_named(line, message_names[message]))
		message++;
	if (message == MESSAGE_DONE)
	{
		stats->failure_points = strtoull(*value, &rest, 10);
		stats->work = strtod(rest, &rest);
		stats->bytes = strtod(rest, &rest);
		stats->exact_pages = strtod(rest, &rest);
		stats->union_pages = strtod(rest, &rest);
		stats->ops_run = (unsigned) strtoul(rest, &rest, 10);
		stats->ops_skipped = (unsigned) strtoul(rest, &rest, 10);
		stats->added = strtoul(rest, &rest, 10);
		stats->over_budget = strtoul(rest, &rest, 10);
		stats->needs_allowance = strtoul(rest, &rest, 10);
	}
	else if (message == MESSAGE_SKIP)
	{
		size_t i = strtoul(*value, &rest, 10) % MAX_LISTED_SKIPS;

		stats->skips[i].op = (int) strtol(rest, &rest, 10);
		stats->skips[i].why = (Skip) (strtoul(rest, &rest, 10) % SKIP_COUNT);
	}
	else if (message == MESSAGE_FINDING)
	{
		int kind = name_index(kind_names, KIND_COUNT, *value, strlen(*value));

		if (kind < 0)
			return MESSAGE_OTHER;
		*finding = (Finding){.kind = (Kind) kind};
	}
	else
		receive_detail(line, *value, finding);
	return message;
}
