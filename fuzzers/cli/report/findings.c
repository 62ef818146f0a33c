/* Collects findings, and keeps the output folder. */
#include "cli/report/findings.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/build/cache.h"
#include "cli/report/report.h"
#include "cli/report/sharing.h"
#include "cli/run/engine.h"
#include "cli/run/fault.h"
#include "cli/util/files.h"
#include "cli/util/json.h"

#define REDUCE_SECONDS 8
#define REDUCE_OVERTIME 22 /* each step that crashes costs a new process */

/* Reducing inputs that turn out to show a known fault may take so long, and this share of a run. */
#define SORTING_SECONDS 4
#define SORTING_SHARE 0.25

/* How many more failing programs a finding's folder keeps. */
#define MAX_ALIKE 32

char *
make_out_dir(const char *chosen)
{
	g_autoptr(GDateTime) time = g_date_time_new_now_local();
	g_autofree char *stamp = g_date_time_format(time, "%Y%m%d-%H%M%S");
	/* Not the current folder, which may be the tree that we promise not to write into. */
	char *dir = chosen ? g_canonicalize_filename(chosen, NULL)
					   : g_strdup_printf("%s/runs/%s-%d", cache_dir(), stamp, (int) getpid());

	make_dir(dir);
	cache_hold_run(dir);
	if (access(dir, W_OK) != 0)
		die("cannot write to %s: %s", dir, g_strerror(errno));
	return dir;
}

Findings *
findings_new(char *out)
{
	Findings *findings = g_new0(Findings, 1);

	findings->out = out;
	findings->list = json_array();
	findings->seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	findings->faults = json_object();
	findings->names = json_object();
	findings->basis = basis_new();
	findings->first_seconds = -1;
	return findings;
}

static bool
is_first(Findings *findings, const char *text)
{
	return g_hash_table_add(findings->seen, g_strdup(text));
}

static char *
finding_name(const char *kind, const char *site)
{
	g_autofree char *identity = g_strconcat(kind, " ", site, NULL);
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA1, identity, -1);

	return g_strdup_printf("%s-%.8s", kind, hash);
}

/* The report goes last: a folder that has one is whole. */
static void
save(const Target *target, const char *dir, const Program *input, const Program *reduced,
	 const char *report)
{
	g_autoptr(GBytes) bytes = program_bytes(input);
	g_autofree char *text = program_text(reduced), *path = g_build_filename(dir, "input", NULL);

	write_file(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	write_text(dir, "min.tbm", text);
	write_report(target, dir, report);
}

char *
finding_dir(const Findings *findings, const char *kind, const char *site)
{
	g_autofree char *name = finding_name(kind, site);

	return findings->out ? g_build_filename(findings->out, "findings", name, NULL) : NULL;
}

json_t *
list_finding(Findings *findings, const char *kind, const char *dir, const char *message)
{
	json_t *finding = json_pack("{s:s, s:o, s:o}", "kind", kind, "dir",
								dir ? json_text(dir) : json_null(), "message", json_text(message));
	int known = name_index(kind_names, KIND_COUNT, kind, strlen(kind));
	bool is_choice = known >= 0 && kind_is_choice((Kind) known);

	json_object_set_new(finding, "sort", json_string(is_choice ? "differs-from-stock" : "wrong"));
	json_array_append_new(findings->list, finding);
	if (!g_str_equal(kind, "not-replayed"))
		note_finding_reported();
	if (findings->on_finding)
		findings->on_finding(finding, dir, findings->argument);
	return finding;
}

/* A failing program on its way to a report. */
typedef struct Failure
{
	const Sanitizer *sanitizer;
	const Program *input, *reduced;
	const char *path;       /* where the user has the input, or NULL */
	const Outcome *outcome; /* of the reduced program */
} Failure;

/* What is equal for two failures of one fault. */
static char *
fault_key(const Outcome *outcome, unsigned needs)
{
	g_autofree char *detail =
		fault_has_place(outcome) ? fault_line(outcome) : g_strdup_printf("%u", needs);

	return g_strdup_printf("%s %s %s", kind_names[outcome->finding.kind].name,
						   outcome->finding.site, detail);
}

/* A fault in lossy pages shows in a union of them too, so one that needs more may be the same. */
static json_t *
known_fault(const Findings *findings, const Outcome *outcome, unsigned needs)
{
	unsigned part = needs;

	do
	{
		g_autofree char *key = fault_key(outcome, part);
		json_t *known = json_object_get(findings->faults, key);

		if (known)
			return known;
		part = (part - 1) & needs;
	} while (part != 0 && !findings->few_inputs);
	return NULL;
}

/* The first name is the same in every run.  A name that another fault has is passed over. */
static char *
claim_name(Findings *findings, const Failure *failure, const char *key)
{
	const Finding *finding = &failure->outcome->finding;
	const char *kind = kind_names[finding->kind].name;
	g_autofree char *text = program_text(failure->reduced);
	char *name = finding_name(kind, fault_has_place(failure->outcome) ? finding->site : key);

	while (json_object_get(findings->names, name))
	{
		g_autofree char *salt = g_strconcat(name, text, NULL);

		g_free(name);
		name = finding_name(kind, salt);
	}
	json_object_set_new(findings->names, name, json_true());
	return name;
}

/* It may be another fault after all, so it is kept beside the one that it resembles. */
static void
keep_alike(Findings *findings, json_t *finding, const Program *program)
{
	g_autofree char *text = program_text(program),
					*hash = g_compute_checksum_for_string(G_CHECKSUM_SHA1, text, -1);
	g_autofree char *name = g_strdup_printf("alike/%.8s.tbm", hash);
	json_int_t count = json_integer_value(json_object_get(finding, "alike"));

	if (!is_first(findings, hash))
		return;
	json_object_set_new(finding, "alike", json_integer(count + 1));
	if (*member_text(finding, "dir") && count < MAX_ALIKE)
	{
		write_text(member_text(finding, "dir"), name, text);
		if (findings->on_alike)
			findings->on_alike(program, findings->argument);
	}
}

/* Reports the failure, unless its fault has a report.  Returns whether it had none. */
static bool
report(Findings *findings, const Failure *failure)
{
	const Outcome *outcome = failure->outcome;
	const char *kind = kind_names[outcome->finding.kind].name;
	g_autofree char *key = fault_key(outcome, fault_needs(failure->reduced)), *name = NULL,
					*dir = NULL, *stored = NULL, *text = program_text(failure->reduced);
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA1, text, -1);
	json_t *known = json_object_get(findings->faults, key),
		   *alike = known ? known : known_fault(findings, outcome, fault_needs(failure->reduced));

	if (json_is_object(alike))
	{
		keep_alike(findings, alike, failure->reduced);
		return false;
	}
	is_first(findings, hash);
	name = known ? g_strdup(json_string_value(known)) : claim_name(findings, failure, key);
	dir = findings->out ? g_build_filename(findings->out, "findings", name, NULL) : NULL;
	stored = dir ? g_build_filename(dir, "min.tbm", NULL) : g_strdup(failure->path);
	g_free(text);
	text = report_text(findings->target, failure->sanitizer, outcome, failure->reduced, stored);
	if (dir)
		save(findings->target, dir, failure->input, failure->reduced, text);
	printf("\n%s\n", text);
	json_object_set(findings->faults, key,
					list_finding(findings, kind, dir, outcome->finding.actual));
	return true;
}

/* The first finding of a kind, once the time for telling that kind's faults apart is used up. */
static json_t *
unsorted_with(const Findings *findings, Kind kind)
{
	json_t *finding;
	size_t i;

	if (findings->sorting_seconds[kind] >
		SORTING_SECONDS + SORTING_SHARE * (now() - findings->started))
		json_array_foreach(findings->list, i, finding)
			if (g_str_equal(member_text(finding, "kind"), kind_names[kind].name))
				return finding;
	return NULL;
}

/* Returns the outcome of `reduced`; or NULL if that has another kind or place than `first`. */
static Outcome *
reduce_same_fault(Runner *runner, const Program *program, const Outcome *first, bool same_call,
				  Program *reduced)
{
	g_autoptr(Outcome) last = NULL;
	g_autofree char *key = fault_key(first, 0), *last_key = NULL;

	program_copy(reduced, program);
	fault_reduce(runner, reduced, REDUCE_SECONDS, REDUCE_OVERTIME, same_call);
	last = runner_run(runner, reduced, REQUEST_STACKS | REQUEST_SCRIPT);
	last_key = fault_key(last, 0);
	if (last->found && last->finding.kind == first->finding.kind &&
		(!fault_has_place(first) || g_str_equal(key, last_key)))
		return g_steal_pointer(&last);
	return NULL;
}

/* Runs a program again, and reports it unless its fault is known.  False if it passes now. */
static bool
add_finding(Findings *findings, const Sanitizer *sanitizer, const Program *program,
			const char *path)
{
	static Program reduced;
	double started = now();
	g_autoptr(Runner) runner = runner_new(findings->target, sanitizer);
	g_autoptr(Outcome) first = runner_run(runner, program, REQUEST_STACKS | REQUEST_SCRIPT);
	g_autoptr(Outcome) last = NULL;
	g_autofree char *key = fault_key(first, 0);
	bool placed = fault_has_place(first);
	Failure failure = {sanitizer, program, program, path, first};

	if (!first->found || (placed && json_is_object(json_object_get(findings->faults, key))))
		return first->found;
	last = reduce_same_fault(runner, program, first, false, &reduced);
	if (!last)
		last = reduce_same_fault(runner, program, first, true, &reduced);
	/* If it still slides to another fault, the whole input has to stand for its own. */
	if (last)
		failure = (Failure){sanitizer, program, &reduced, path, last};
	if (!report(findings, &failure))
		findings->sorting_seconds[first->finding.kind] += now() - started;
	return true;
}

/* The same, but the quick outcome spares it the work where a hundred files fail in one place. */
static bool
add_failure(Findings *findings, const Sanitizer *sanitizer, const Outcome *outcome,
			const Program *program, const char *path)
{
	g_autofree char *addresses = fault_addresses(outcome);
	g_autofree char *place = g_strconcat(sanitizer->name, addresses, NULL);
	json_t *unsorted = addresses ? NULL : unsorted_with(findings, outcome->finding.kind);

	if (unsorted)
		keep_alike(findings, unsorted, program);
	return unsorted || (addresses && !is_first(findings, place)) ||
		   add_finding(findings, sanitizer, program, path);
}

void
findings_add_as_is(Findings *findings, const Sanitizer *sanitizer, const Outcome *outcome,
				   const Program *program, const char *path)
{
	report(findings, &(Failure){sanitizer, program, program, path, outcome});
}

void
findings_remember(Findings *findings, const char *name, const Program *reduced)
{
	g_autoptr(Runner) runner = runner_new(findings->target, sanitizer_named(NULL));
	g_autoptr(Outcome) outcome = runner_run(runner, reduced, REQUEST_STACKS);
	g_autofree char *key = fault_key(outcome, fault_needs(reduced)),
					*kind = g_strndup(
						name, (size_t) (strrchr(name, '-') ? strrchr(name, '-') - name : 0));

	json_object_set_new(findings->names, name, json_true());
	if (outcome->found && fault_is_called(outcome, kind) && !json_object_get(findings->faults, key))
		json_object_set_new(findings->faults, key, json_text(name));
}

/* Keeps an input that failed once, but passes alone. */
static void
add_unreplayed(Findings *findings, const Program *program, const char *log)
{
	g_autoptr(GBytes) bytes = program_bytes(program);
	g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA1, bytes);
	g_autofree char *dir = finding_dir(findings, "not-replayed", hash);
	g_autofree char *text =
		g_strdup_printf("not-replayed: an engine stopped on this input, but alone it "
						"passes\n\ntarget:    %s\n\nThe end of the engine's log:\n%s",
						findings->target->description, log);

	save(findings->target, dir, program, program, text);
	printf("\nAn engine stopped on an input that passes alone.  It is kept in %s\n", dir);
	list_finding(findings, "not-replayed", dir,
				 "an engine stopped on this input, but alone it passes");
	findings->unreplayed++;
	findings->inconclusive = "a crash did not replay";
}

void
findings_note_time(Findings *findings, double when)
{
	if (findings->first_seconds < 0)
		findings->first_seconds = when - findings->started;
}

bool
findings_take_crash(const Program *program, const char *log, double when, void *argument)
{
	Findings *findings = argument;
	const Sanitizer *sanitizer;
	g_autoptr(Outcome) outcome = fuzzer_replay(findings->target, program, &sanitizer);
	bool replays = outcome->found && add_failure(findings, sanitizer, outcome, program, NULL);

	if (replays)
		findings_note_time(findings, when);
	else
		add_unreplayed(findings, program, log);
	return replays;
}

static void
need_out_dir(Findings *findings)
{
	if (!findings->out)
		findings->out = make_out_dir(NULL);
}

static void
take_run(const Run *run, void *argument)
{
	Findings *findings = argument;
	const Outcome *outcome = run->outcome;

	if (findings->junit && !run->swept)
		junit_add_run(findings->junit, findings->target, run);
	if (!run->swept)
		basis_add_run(findings->basis, run);
	if (!outcome->found)
		return;
	printf("FAILED %s: %s ", run->path, kind_names[outcome->finding.kind].name);
	if (!run->swept)
		printf("under %s\n", run->sanitizer->name);
	else if (run->failed_allocation > 0)
		printf("when allocation %" G_GUINT64_FORMAT " fails\n", run->failed_allocation);
	else
		puts("when no allocation fails");
	/* A swept program is in no file yet, and the report has to name one. */
	if (run->swept)
		need_out_dir(findings);
	findings_note_time(findings, now());
	if (!add_failure(findings, run->sanitizer, outcome, run->program,
					 run->swept ? NULL : run->path))
	{
		need_out_dir(findings);
		add_unreplayed(findings, run->program,
					   outcome->tool_report ? outcome->tool_report : outcome->finding.actual);
	}
}

Replay
findings_replay(Findings *findings)
{
	findings->started = now();
	return (Replay){.target = findings->target, .on_run = take_run, .argument = findings};
}
