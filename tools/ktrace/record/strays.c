// SPDX-License-Identifier: MIT
/*
 * Finds the programs that the command has started and that the recording lacks, so that "0 lost" does
 * not hide them: strangers, which run as another user or out of reach of the recorder's KTRACE_DIR,
 * and daemons. As a subreaper, the recorder stays the ancestor of them all.
 */
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/host.h"
#include "record.h"

#define SCAN_EVERY_NS 100000000
#define MAX_STRANGERS 4096

/* Fields of /proc/PID/stat. */
#define STAT_END_CODE 27
#define STAT_ENV_START 50
#define STAT_ENV_END 51

struct process {
	uint32_t pid;
	uid_t uid; /* effective */
	char comm[16];
	bool is_recorded;
	bool has_dir; /* in its environment */
	struct record_program program;
	ino_t inode; /* of that program */
};

enum standing {
	IN_REACH,
	STRANGER,
	UNCLEAR
};

typedef void visit_fn(struct record *record, struct process *process);

static struct ktrace_collector *collector_of(struct record *record)
{
	return ktrace_recorder_collector(record->recorder);
}

/* False for a process that has ended, or is ending: its memory goes before its files are closed. */
static bool look_up(struct process *process, uint32_t pid)
{
	char path[64], status[4096];
	const char *uids;

	*process = (struct process){ .pid = pid };
	snprintf(path, sizeof(path), "/proc/%u/status", pid);
	if (ktrace_host_read(AT_FDCWD, path, status, sizeof(status)) <= 0 ||
	    (strstr(status, "\nThreads:") && !strstr(status, "\nVmPeak:")))
		return false;
	uids = strstr(status, "\nUid:");
	return uids &&
	       sscanf(uids, " Uid: %*u %u", &process->uid) == 1 && /* NOLINT(cert-err34-c) */
	       sscanf(status, "Name: %15[^\n]", process->comm) == 1;
}

/* The recorder's own helpers count as programs without libktrace. */
static void examine(struct process *process)
{
	struct stat program, own;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/exe", process->pid);
	if (stat(path, &program))
		return;
	if (!stat("/proc/self/exe", &own) && own.st_dev == program.st_dev &&
	    own.st_ino == program.st_ino)
		process->program = (struct record_program){ .is_elf = true };
	else if (program.st_ino != process->inode)
		process->program = record_examine_program(path);
	process->inode = program.st_ino;
}

/* Each thread has a list of its own. */
static void add_children(struct ktrace_buffer *pids, uint32_t parent)
{
	char pattern[64], children[4096];
	glob_t lists;

	snprintf(pattern, sizeof(pattern), "/proc/%u/task/*/children", parent);
	if (glob(pattern, GLOB_NOSORT, NULL, &lists))
		return;
	for (size_t i = 0; i < lists.gl_pathc; i++) {
		char *at = children;
		uint32_t pid;

		ktrace_host_read(AT_FDCWD, lists.gl_pathv[i], children, sizeof(children));
		while ((pid = strtoul(at, &at, 10)) && *at == ' ') {
			if (ktrace_buffer_add(pids, &pid, sizeof(pid)))
				cli_need(NULL);
		}
	}
	globfree(&lists);
}

static void visit_descendants(struct record *record, visit_fn *visit)
{
	struct ktrace_buffer pending = { 0 };
	uint32_t pid = getpid();
	struct process process;

	for (;;) {
		add_children(&pending, pid);
		if (!pending.length)
			break;
		pending.length -= sizeof(pid);
		memcpy(&pid, pending.data + pending.length, sizeof(pid));
		if (look_up(&process, pid))
			visit(record, &process);
	}
	ktrace_buffer_clear(&pending);
}

/*
 * In the middle of an exec or an exit, any process seems to have no environment. An exec sets the end
 * of the code after the environment, and an exit clears it.
 */
static bool has_environment_of(uint32_t pid, size_t length)
{
	char path[64], text[2048];

	snprintf(path, sizeof(path), "/proc/%u/stat", pid);
	ktrace_host_read(AT_FDCWD, path, text, sizeof(text));
	return ktrace_host_stat_field(text, STAT_END_CODE) &&
	       ktrace_host_stat_field(text, STAT_ENV_END) ==
		       ktrace_host_stat_field(text, STAT_ENV_START) + length;
}

static const char *find_dir(const char *environment, size_t length)
{
	const char *setting = "KTRACE_DIR=", *at;

	for (at = environment; at < environment + length; at += strlen(at) + 1) {
		if (!strncmp(at, setting, strlen(setting)))
			return at + strlen(setting);
	}
	return NULL;
}

/* Whether @dir, as that process sees it, is known to be another place than the recorder's. */
static bool is_elsewhere(const struct record *record, uint32_t pid, const char *dir)
{
	char *path = cli_format("/proc/%u/%s/%s", pid, *dir == '/' ? "root" : "cwd", dir);
	struct stat own, its;
	bool differs;

	if (stat(record->stores.dir_path, &own))
		differs = strcmp(dir, record->stores.dir_path);
	else if (stat(path, &its))
		differs = errno == ENOENT;
	else
		differs = own.st_dev != its.st_dev || own.st_ino != its.st_ino;
	free(path);
	return differs;
}

/*
 * A launcher may have cleared its environment, as sudo and env -i do, or put it in a jail. The process
 * may exec at any time, so it is examined between two looks at its environment, which must agree.
 */
static enum standing find_standing(const struct record *record, struct process *process)
{
	static char environment[128 << 10];
	const char *dir;
	char path[64];
	ssize_t length;

	if (process->uid != geteuid()) {
		examine(process);
		return STRANGER;
	}
	if (!record->stores.dir_is_named)
		return IN_REACH;
	snprintf(path, sizeof(path), "/proc/%u/environ", process->pid);
	length = ktrace_host_read(AT_FDCWD, path, environment, sizeof(environment));
	if (length < 0)
		return UNCLEAR;
	dir = find_dir(environment, length);
	if (dir && !is_elsewhere(record, process->pid, dir))
		return IN_REACH;
	process->has_dir = dir;
	examine(process);
	return has_environment_of(process->pid, length) ? STRANGER : UNCLEAR;
}

static void note_stranger(struct record *record, struct process *process)
{
	struct ktrace_map *strangers = &record->strays.strangers;
	struct process *known = ktrace_map_get(strangers, process->pid);
	enum standing standing;

	if (known && known->is_recorded)
		return;
	if (known) {
		process->program = known->program;
		process->inode = known->inode;
	}
	standing = find_standing(record, process);
	if (standing == IN_REACH)
		free(ktrace_map_remove(strangers, process->pid));
	if (standing != STRANGER)
		return;
	if (!known) {
		if (strangers->count == MAX_STRANGERS)
			return;
		known = cli_need(calloc(1, sizeof(*known)));
		if (ktrace_map_set(strangers, process->pid, known))
			cli_need(NULL);
	}
	*known = *process;
	if (known->program.has_libktrace || !known->program.is_elf)
		known->is_recorded = ktrace_collector_covers(collector_of(record), known->pid);
}

/* A process that has only just started may have yet to attach. */
static bool is_traced(struct record *record, struct process *process)
{
	if (ktrace_collector_covers(collector_of(record), process->pid))
		return true;
	examine(process);
	return process->program.has_libktrace;
}

static void watch(struct record *record, struct process *process)
{
	note_stranger(record, process);
	if (!record->command.pid && !record->strays.has_daemons)
		record->strays.has_daemons = is_traced(record, process);
}

void record_watch_strays(struct record *record)
{
	struct record_strays *strays = &record->strays;
	uint64_t now = ktrace_host_time(CLOCK_MONOTONIC);

	if (now - strays->scanned < SCAN_EVERY_NS && (record->command.pid || strays->has_daemons))
		return;
	strays->scanned = now;
	strays->has_daemons = false;
	visit_descendants(record, watch);
	/* A daemon whose parent ended during that walk has moved to the recorder, behind its back. */
	if (!record->command.pid && !strays->has_daemons)
		visit_descendants(record, watch);
}

static void name_stranger(struct record *record, const struct process *process)
{
	char *why;

	if (process->is_recorded || (process->program.is_elf && !process->program.has_libktrace) ||
	    ktrace_collector_covers(collector_of(record), process->pid))
		return;
	if (process->uid == geteuid() && !process->program.has_libktrace)
		return;
	if (process->uid == geteuid() && process->has_dir)
		why = cli_format(
			"is not recorded: its KTRACE_DIR is another directory than the recorder's");
	else if (process->uid == geteuid())
		why = cli_format("is not recorded: it was started without KTRACE_DIR");
	else
		why = cli_format(
			"ran as user %u, and is not recorded%s; record as that user, or as root with the module",
			process->uid, process->program.is_elf ? "" : " if it uses libktrace");
	ktrace_collector_miss(collector_of(record), process->comm, process->pid, why);
	free(why);
}

static void name_strangers(struct record *record)
{
	const struct record_command *command = &record->command;
	struct ktrace_map *strangers = &record->strays.strangers;
	const struct process *seen = ktrace_map_get(strangers, command->started);
	size_t i;

	/* The command may have changed its user and its program since the last scan. */
	if (!command->pid && command->uid != getuid() &&
	    !(seen && seen->uid != geteuid() && seen->program.has_libktrace)) {
		const struct process process = { .pid = command->started,
						 .uid = command->uid,
						 .comm = "the command" };

		free(ktrace_map_remove(strangers, command->started));
		name_stranger(record, &process);
	}
	for (i = 0; i < strangers->room; i++) {
		if (strangers->slots[i].value)
			name_stranger(record, strangers->slots[i].value);
	}
	ktrace_map_clear(strangers, free);
}

static void name_daemon(struct record *record, struct process *process)
{
	if (is_traced(record, process))
		ktrace_collector_miss(
			collector_of(record), process->comm, process->pid,
			"was still running when the command ended, and its later events are not recorded; with -d TIME the recording goes on");
}

void record_name_strays(struct record *record)
{
	uint64_t hidden = ktrace_recorder_totals(record->recorder).seen.hidden;

	if (record->command.argv) {
		name_strangers(record);
		if (!record->command.pid && !record->duration)
			visit_descendants(record, name_daemon);
	} else if (hidden && !record->pids.length) {
		char *why = cli_format(
			"%llu program%s of other users or containers cannot be read; root can record all",
			(unsigned long long)hidden, hidden == 1 ? "" : "s");

		ktrace_collector_miss(collector_of(record), NULL, 0, why);
		free(why);
	}
}
