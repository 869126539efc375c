// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "internal.h"

/* Output goes to a file, not a pipe, so a command never waits for the test to read. */
static int open_capture(void)
{
	int fd = memfd_create("output", MFD_CLOEXEC);

	if (fd < 0 || fcntl(fd, F_SETFL, O_APPEND))
		kt_die("cannot create a file for a command's output: %m");
	return fd;
}

static char *read_capture(int fd, size_t *size)
{
	return kt_read_file(kt_format("/proc/self/fd/%d", fd), size);
}

struct kt_process kt_start(const char *format, ...)
{
	char *line = kt_format("PATH=$1:$PATH; shift; %s", FORMAT_ARGUMENTS(format));
	char *argv[] = { "sh", "-c", line, "sh", kt_build_path("."), NULL };
	struct kt_process process = { .out = open_capture(), .err = open_capture() };
	posix_spawn_file_actions_t actions;
	int input[2];

	if (pipe2(input, O_CLOEXEC))
		kt_die("cannot create a pipe: %m");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, process.out, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, process.err, STDERR_FILENO);
	errno = posix_spawn(&process.pid, "/bin/sh", &actions, NULL, argv, environ);
	if (errno)
		kt_die("cannot start /bin/sh: %m");
	posix_spawn_file_actions_destroy(&actions);
	close(input[0]);
	process.input = input[1];
	return process;
}

char *kt_output(const struct kt_process *process)
{
	return read_capture(process->out, NULL);
}

static bool has_printed(const struct kt_process *process, const char *text)
{
	char *output = kt_output(process);
	bool found = strstr(output, text);

	free(output);
	return found;
}

static bool has_ended(const struct kt_process *process)
{
	siginfo_t info = {};

	return waitid(P_PID, process->pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

bool kt_wait_output(const struct kt_process *process, const char *text)
{
	return KT_WAIT_FOR(has_printed(process, text) || has_ended(process)) &&
	       has_printed(process, text);
}

void kt_send(const struct kt_process *process, const char *text)
{
	ssize_t length = strlen(text);

	if (write(process->input, text, length) != length)
		kt_die("cannot write to process %d: %m", process->pid);
}

struct kt_result kt_finish(struct kt_process *process)
{
	struct kt_result result;
	int status;

	close(process->input);
	if (TEMP_FAILURE_RETRY(waitpid(process->pid, &status, 0)) < 0)
		kt_die("cannot wait for process %d: %m", process->pid);
	result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	result.out = read_capture(process->out, &result.out_size);
	result.err = read_capture(process->err, NULL);
	close(process->out);
	close(process->err);
	return result;
}

struct kt_result kt_run(const char *format, ...)
{
	struct kt_process process = kt_start("%s", FORMAT_ARGUMENTS(format));

	return kt_finish(&process);
}

char *kt_must_run(const char *format, ...)
{
	char *command = FORMAT_ARGUMENTS(format);
	struct kt_result result = kt_run("%s", command);

	if (result.status)
		kt_die("'%s' ended with status %d:\n%s", command, result.status, result.err);
	return result.out;
}
