// SPDX-License-Identifier: MIT
/*
 * Hands each finished incident on, beside the recording and one at a time: to --exec's command, and
 * to ktrace push. The shell gets only the user's own text to parse: what was traced is in variables
 * and on its input. The folder knows what is still to be pushed, so that outlasts a restart.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/host.h"
#include "watch.h"

#define MAX_WAITING 256
#define COMMAND_LIMIT WATCH_MINUTE
#define PUSH_LIMIT (10 * WATCH_MINUTE)
#define LAST_HANDOFF (10 * WATCH_SECOND)
#define EXIT_CANNOT_RUN 126

static const char *text_of(const json_t *line, const char *key)
{
	return json_string_value(json_object_get(line, key));
}

static __u64 now(void)
{
	return ktrace_host_time(CLOCK_MONOTONIC);
}

/* Returns as fork() does. */
static pid_t start_child(struct watch_child *child, __u64 limit)
{
	pid_t pid = fork();

	if (!pid) {
		setpgid(0, 0);
		signal(SIGPIPE, SIG_DFL);
		signal(SIGXFSZ, SIG_DFL);
		cli_restore_limits();
	}
	*child = (struct watch_child){ pid > 0 ? pid : 0, now() + limit };
	return pid;
}

/* Returns whether @child has just ended. */
static bool reap(struct watch_child *child, int *status)
{
	*status = 0;
	if (!child->pid)
		return false;
	if (!waitpid(child->pid, status, WNOHANG)) {
		if (now() > child->deadline)
			kill(-child->pid, SIGKILL);
		return false;
	}
	child->pid = 0;
	return true;
}

static _Noreturn void become_command(const struct watch *watch, const json_t *line)
{
	char *path = cli_format("%s/%s", watch->folder.path, text_of(line, "file"));
	int input = memfd_create("incident", MFD_CLOEXEC);

	if (!json_dumpfd(line, input, JSON_COMPACT | JSON_ENSURE_ASCII) &&
	    write(input, "\n", 1) == 1 && !lseek(input, 0, SEEK_SET) &&
	    dup2(input, STDIN_FILENO) >= 0 && !setenv("KTRACE_INCIDENT", path, 1) &&
	    !setenv("KTRACE_INCIDENT_INSTANCE", text_of(line, "instance"), 1) &&
	    !setenv("KTRACE_INCIDENT_VERDICT", text_of(line, "verdict"), 1))
		execl("/bin/sh", "sh", "-c", watch->options.command, "sh", path, NULL);
	_exit(EXIT_CANNOT_RUN);
}

static void pump_commands(struct watch *watch)
{
	struct watch_child *command = &watch->handoff.command;
	struct ktrace_array *waiting = &watch->handoff.waiting;
	json_t *line;
	int status;

	if (reap(command, &status) && WIFSIGNALED(status))
		cli_warn("--exec: the command was ended by signal %d; it may take a minute at most",
			 WTERMSIG(status));
	else if (status)
		cli_warn("--exec: the command failed with status %d", WEXITSTATUS(status));
	if (command->pid || !waiting->count)
		return;
	line = waiting->items[0];
	memmove(waiting->items, waiting->items + 1, --waiting->count * sizeof(*waiting->items));
	if (!start_child(command, COMMAND_LIMIT))
		become_command(watch, line);
	if (!command->pid)
		cli_warn("--exec: cannot run the command for %s: %m", text_of(line, "file"));
	json_decref(line);
}

/* Without a @file, it ends at --help, once it has accepted the options before that. */
static _Noreturn void become_pusher(const struct watch *watch, const char *file)
{
	const struct ktrace_array *options = &watch->options.push;
	struct ktrace_array words = { 0 };
	size_t i;

	analysis_array_add(&words, "ktrace");
	analysis_array_add(&words, "push");
	analysis_array_add(&words, "--retries=0");
	for (i = 0; i < options->count; i++)
		analysis_array_add(&words, options->items[i]);
	if (file) {
		analysis_array_add(&words, "--");
		analysis_array_add(&words, cli_format("%s/%s", watch->folder.path, file));
	} else {
		analysis_array_add(&words, "--help");
		dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
	}
	analysis_array_add(&words, NULL);
	execv("/proc/self/exe", (char **)words.items);
	_exit(EXIT_CANNOT_RUN);
}

int watch_check_pushing(const struct watch *watch)
{
	int status = 0;
	pid_t pid;

	if (!watch->options.push.count)
		return 0;
	pid = fork();
	if (!pid)
		become_pusher(watch, NULL);
	if (pid > 0)
		waitpid(pid, &status, 0);
	return status ? cli_error("incidents cannot be pushed with these options") : 0;
}

static void put_off_pushing(struct watch *watch)
{
	struct watch_handoff *handoff = &watch->handoff;

	handoff->push_delay = ktrace_min(2 * handoff->push_delay, WATCH_MINUTE) ?: WATCH_SECOND;
	handoff->push_due = now() + handoff->push_delay;
	cli_warn("incidents that wait to be pushed: %zu; the next try is in %llu s",
		 watch->folder.nr_unsent, handoff->push_delay / WATCH_SECOND);
}

/* The files take turns, so that one which the server refuses holds up no other. */
static void pump_pushes(struct watch *watch)
{
	struct watch_handoff *handoff = &watch->handoff;
	const char *file;
	int status;

	if (reap(&handoff->pusher, &status) && !status) {
		watch_folder_mark_sent(&watch->folder, handoff->pushed);
		handoff->push_delay = 0;
	} else if (status) {
		put_off_pushing(watch);
	}
	if (handoff->pusher.pid || !watch->folder.nr_unsent || now() < handoff->push_due)
		return;
	file = watch_folder_next_unsent(&watch->folder, handoff->pushed ?: "");
	free(handoff->pushed);
	handoff->pushed = cli_need(strdup(file));
	if (!start_child(&handoff->pusher, PUSH_LIMIT))
		become_pusher(watch, file);
	if (!handoff->pusher.pid)
		put_off_pushing(watch);
}

bool watch_pump_handoff(struct watch *watch)
{
	const struct watch_handoff *handoff = &watch->handoff;

	pump_commands(watch);
	pump_pushes(watch);
	return handoff->command.pid || handoff->waiting.count || handoff->pusher.pid;
}

static void release_line(void *line)
{
	json_decref(line);
}

void watch_finish_handoff(struct watch *watch)
{
	struct watch_handoff *handoff = &watch->handoff;
	__u64 deadline = now() + LAST_HANDOFF;

	while (watch_pump_handoff(watch) && now() < deadline)
		usleep(10000);
	if (handoff->pusher.pid)
		kill(handoff->pusher.pid, SIGTERM);
	if (handoff->waiting.count)
		cli_warn("--exec: the command was not run for the last %zu incidents",
			 handoff->waiting.count);
	ktrace_array_clear(&handoff->waiting, release_line);
	free(handoff->pushed);
}

void watch_hand_on(struct watch *watch, json_t *line)
{
	if (!watch->options.command)
		return;
	if (watch->handoff.waiting.count < MAX_WAITING)
		analysis_array_add(&watch->handoff.waiting, json_incref(line));
	else
		cli_warn("--exec: the command is too slow, and is not run for %s",
			 text_of(line, "file"));
}
