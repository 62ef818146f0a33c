/* What the options mean, where several commands agree on it. */
#include "cli/commands/options.h"

#include "cli/report/findings.h"
#include "cli/report/results.h"
#include "cli/util/files.h"
#include "cli/util/statistics.h"

#define COST_FILES "summary.json worst-work.tbm worst-bytes.tbm worst-lossy.tbm grown-work.tbm"

Options options = {.seconds = -1, .seed = -1, .preemptions = -1};

double
chosen_seconds(double usual)
{
	return options.seconds > 0 ? options.seconds : usual;
}

int
chosen_jobs(void)
{
	return options.jobs > 0 ? options.jobs : (int) usable_cores();
}

Engine
chosen_engine(void)
{
	if (!options.engine || strcmp(options.engine, "libfuzzer") == 0)
		return ENGINE_LIBFUZZER;
	if (strcmp(options.engine, "afl") != 0)
		die("--engine does not know \"%s\"; it takes libfuzzer or afl", options.engine);
	return ENGINE_AFL;
}

guint32
chosen_seed(void)
{
	return options.seed >= 0 ? (guint32) options.seed : (guint32) g_random_int_range(1, G_MAXINT32);
}

size_t
chosen_rounds(size_t usual)
{
	if (options.count > MAX_ROUNDS)
		die("--count takes at most %d rounds", MAX_ROUNDS);
	return options.count ? (size_t) options.count : usual;
}

char *
out_dir(bool wanted)
{
	return options.out || wanted ? make_out_dir(options.out) : NULL;
}

void
forget_earlier_results(const char *command)
{
	/* Any other command writes summary.json.  A campaign sees to its own files, under a lock. */
	static const struct
	{
		const char *command, *files;
	} others[] = {{"bench", "bench.json"},     {"campaign", ""},
				  {"check", COST_FILES},       {"cost", COST_FILES},
				  {"compare", "compare.json"}, {"coverage", "coverage.json html/index.html"},
				  {"mutate", "mutants.json"}};
	const char *files = options.pgbench ? "pgbench.json" : "summary.json";

	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		if (g_str_equal(others[i].command, command))
			files = others[i].files;
	if (options.out)
		results_forget(options.out, files);
	if (options.junit)
		results_start_junit(options.junit);
}

static const char *
option_of_reports(const GPtrArray *inputs, const char *option, size_t member, const char *given)
{
	const char *value = NULL;

	if (given && *given)
		return given;
	FOR_EACH(const Input, input, inputs)
	{
		const char *own = G_STRUCT_MEMBER(const char *, input, member);

		if (own && value && !g_str_equal(own, value))
			die("the reports differ in %s; run them one by one, or give it", option);
		value = own ? own : value;
	}
	if (!value || !*value)
		return given;
	say("taking %s %s from the report", option, value);
	return g_intern_string(value);
}

void
take_options_of_reports(const GPtrArray *inputs)
{
	Rules *rules = &options.target.rules;
	uint64_t mask = 0;

	options.san = (char *) option_of_reports(inputs, "--san", offsetof(Input, san), options.san);
	rules->mode = option_of_reports(inputs, "--mode", offsetof(Input, mode), rules->mode);
	rules->skip = option_of_reports(inputs, "--skip", offsetof(Input, skip), rules->skip);
	if (names_parse(mode_names, MODE_COUNT, rules->mode, &mask) ||
		names_parse(kind_names, SKIPPABLE_KINDS, rules->skip, &mask))
		die("the report has a --mode or a --skip that this tbmfuzz does not know");
}

void
write_output(const char *text)
{
	if (options.output)
		write_file(options.output, text, strlen(text));
	else
		fputs(text, stdout);
}

const Target *
base_target(const Target *patched, Build build)
{
	const Target *base = target_base(patched, build);

	die_if_interrupted();
	if (!base)
		die("cannot build the base, %s: %s", base_description(patched), base_trouble(patched));
	if (g_str_equal(base->arguments, patched->arguments))
		say("the base is the target itself, so any difference is noise; see --since, --base and "
			"--base-src");
	if (patched->spec.src)
		say("the base is %s", base_description(patched));
	return base;
}

bool
uses_tool(const char *name)
{
	return tool_is_wanted(options.target.rules.without, name);
}

void
require_tools(const char *names)
{
	tools_require(names, options.target.rules.without);
}
