/* Starts, watches and stops child processes. */
#include "cli/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/options.h"

static volatile sig_atomic_t signal_came;

static void
note_signal(int number)
{
	if (signal_came && number == SIGINT)
		_exit(STATUS_TROUBLE);
	signal_came = true;
}

static void
ignore_signal(int number G_GNUC_UNUSED)
{
}

void
process_handle_signals(void)
{
	struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGHUP, &action, NULL);
	/* A handler, not SIG_IGN, which children would inherit. */
	action.sa_handler = ignore_signal;
	sigaction(SIGPIPE, &action, NULL);
	sigaction(SIGXFSZ, &action, NULL);
}

bool
interrupted(void)
{
	return signal_came;
}

void
die_if_interrupted(void)
{
	if (signal_came)
		die("interrupted");
}

static void
prepare_child(void *unused G_GNUC_UNUSED)
{
	struct rlimit no_core = {0, 0};

	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &no_core);
	/* Fixed addresses make runs repeatable, and old sanitizers need them on new kernels. */
	personality(ADDR_NO_RANDOMIZE);
}

static void
map_progress(Process *process)
{
	static unsigned serial;
	Progress start = {.op = OP_EPILOGUE, .bitmap = -1};
	int file;

	process->progress_file =
		g_strdup_printf("%s/progress-%d-%u", scratch_dir(), (int) getpid(), serial++);
	write_file(process->progress_file, &start, sizeof start);
	file = open(process->progress_file, O_RDONLY | O_CLOEXEC);
	process->progress = mmap(NULL, sizeof start, PROT_READ, MAP_SHARED, file, 0);
	if (process->progress == MAP_FAILED)
		die("cannot map %s: %s", process->progress_file, g_strerror(errno));
	close(file);
}

static char **
environment_for(const Process *process, const char *const *settings)
{
	static const char *const tool_options[] = {"ASAN_OPTIONS", "UBSAN_OPTIONS", "MSAN_OPTIONS",
											   "LSAN_OPTIONS", "VALGRIND_OPTS", "TBMFUZZ_STRATEGY"};
	char **environment = g_get_environ();

	/* The user's own could hide a report, or send it elsewhere. */
	for (size_t i = 0; i < G_N_ELEMENTS(tool_options); i++)
		environment = g_environ_unsetenv(environment, tool_options[i]);
	environment = g_environ_setenv(environment, "TBMFUZZ_PROGRESS", process->progress_file, TRUE);
	environment = g_environ_setenv(environment, "TBMFUZZ_SKIP", options.skip, TRUE);
	environment = g_environ_setenv(environment, "TBMFUZZ_MODE", options.mode, TRUE);
	environment = g_environ_setenv(environment, "DEBUGINFOD_URLS", "", TRUE);
	for (; *settings; settings++)
	{
		g_auto(GStrv) parts = g_strsplit(*settings, "=", 2);

		environment = g_environ_setenv(environment, parts[0], parts[1], TRUE);
	}
	return environment;
}

Process *
process_start(const char *const *argv, const char *const *settings, const char *log, bool pipes)
{
	Process *process = g_new0(Process, 1);
	g_auto(GStrv) environment = NULL;
	GError *error = NULL;
	int file;

	map_progress(process);
	environment = environment_for(process, settings);
	process->log = log ? g_strdup(log) : g_strconcat(process->progress_file, ".log", NULL);
	process->to = process->from = -1;
	file = open(process->log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (file < 0)
		die("cannot write %s: %s", process->log, g_strerror(errno));
	if (!g_spawn_async_with_pipes_and_fds(
			NULL, argv, (const char *const *) environment,
			G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_CLOEXEC_PIPES, prepare_child,
			NULL, -1, pipes ? -1 : file, file, NULL, NULL, 0, &process->pid,
			pipes ? &process->to : NULL, pipes ? &process->from : NULL, NULL, &error))
		die("%s", error->message);
	close(file);
	return process;
}

bool
process_has_ended(Process *process)
{
	siginfo_t info = {0};

	/* While it is a zombie its number cannot be reused, so the group is still ours to end. */
	if (process->pid &&
		waitid(P_PID, (id_t) process->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid)
	{
		kill(-process->pid, SIGKILL);
		waitpid(process->pid, &process->status, 0);
		process->pid = 0;
	}
	return process->pid == 0;
}

void
process_stop(Process *process, int signal_number, double patience)
{
	double deadline = now() + patience;

	if (!process_has_ended(process) && signal_number)
		kill(process->pid, signal_number);
	while (!process_has_ended(process))
	{
		if (now() > deadline)
			kill(process->pid, SIGKILL);
		g_usleep(200);
	}
}

void
process_free(Process *process)
{
	if (!process)
		return;
	process_stop(process, SIGKILL, 0);
	if (process->to >= 0)
		close(process->to);
	if (process->from >= 0)
		close(process->from);
	munmap((void *) process->progress, sizeof(Progress));
	unlink(process->progress_file);
	if (g_str_has_prefix(process->log, process->progress_file))
		unlink(process->log);
	g_free(process->progress_file);
	g_free(process->log);
	g_free(process);
}

char *
process_log_tail(const Process *process, size_t bytes)
{
	size_t size;
	g_autofree char *log = read_file(process->log, &size);
	size_t start = size > bytes ? size - bytes : 0;
	g_autofree char *tail = g_utf8_make_valid(log + start, (gssize) (size - start));
	g_autoptr(GRegex) terminal_codes = g_regex_new("\\e[[()][0-9;?]*[A-Za-z]|\\x0f", 0, 0, NULL);

	return g_regex_replace_literal(terminal_codes, tail, -1, 0, "", 0, NULL);
}

void
process_die_at_start(const Process *process, const char *what)
{
	g_autofree char *log = process_log_tail(process, 2000);
	g_autofree char *bits = NULL;

	fputs(log, stderr);
	if (g_file_get_contents("/proc/sys/vm/mmap_rnd_bits", &bits, NULL, NULL) &&
		strtol(bits, NULL, 10) <= 28)
		die("%s failed to start", what);
	die("%s failed to start.  Old sanitizers do so at random where vm.mmap_rnd_bits is 32; "
		"the cure for that is: sudo sysctl vm.mmap_rnd_bits=28",
		what);
}

static uint64_t
resident_bytes(long pid)
{
	g_autofree char *statm_path = g_strdup_printf("/proc/%ld/statm", pid);
	g_autofree char *children_path = g_strdup_printf("/proc/%ld/task/%ld/children", pid, pid);
	g_autofree char *statm = NULL, *children = NULL;
	uint64_t most = 0;

	if (g_file_get_contents(statm_path, &statm, NULL, NULL) && strchr(statm, ' '))
		most = g_ascii_strtoull(strchr(statm, ' '), NULL, 10) * (uint64_t) sysconf(_SC_PAGESIZE);
	g_file_get_contents(children_path, &children, NULL, NULL);
	for (char *at = children; at && (pid = strtol(at, &at, 10)) > 0;)
	{
		uint64_t bytes = resident_bytes(pid);

		most = MAX(most, bytes);
	}
	return most;
}

uint64_t
process_resident_bytes(const Process *process)
{
	return process->pid ? resident_bytes(process->pid) : 0;
}
