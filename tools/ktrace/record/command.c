// SPDX-License-Identifier: MIT
/* Runs the command, and deals with signals. */
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* The first three stop a recording. The others would end the recorder where a write should fail. */
static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ, SIGCHLD };
#define STOPPING_SIGNALS 3

static struct sigaction first_actions[KTRACE_ARRAY_SIZE(signals)];
static volatile sig_atomic_t interruptions;
static volatile sig_atomic_t child;

/* What the terminal sends has reached the command too. */
static void interrupt(int signal, siginfo_t *info, void *context)
{
	int saved = errno;

	(void)context;
	interruptions++;
	if (child && info->si_code != SI_KERNEL)
		kill(child, signal);
	errno = saved;
}

static void wake(int signal)
{
	(void)signal;
}

void record_catch_signals(void)
{
	size_t i;

	for (i = 0; i < KTRACE_ARRAY_SIZE(signals); i++) {
		struct sigaction action = { .sa_handler = wake, .sa_flags = SA_RESTART };

		if (i < STOPPING_SIGNALS)
			action = (struct sigaction){ .sa_sigaction = interrupt,
						     .sa_flags = SA_SIGINFO };
		sigaction(signals[i], NULL, &first_actions[i]);
		/* Under nohup, a hang-up is to be survived. */
		if (signals[i] != SIGHUP || first_actions[i].sa_handler != SIG_IGN)
			sigaction(signals[i], &action, NULL);
	}
}

int record_interruptions(void)
{
	return interruptions;
}

/* The command finds all as the recorder found it, and its output stays out of a streamed trace. */
static _Noreturn void become_command(const struct record *record, const sigset_t *mask, int report)
{
	int error;
	size_t i;

	for (i = 0; i < KTRACE_ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &first_actions[i], NULL);
	sigprocmask(SIG_SETMASK, mask, NULL);
	cli_restore_limits();
	if (!strcmp(record->path, "-"))
		dup2(STDERR_FILENO, STDOUT_FILENO);
	execvp(record->command.argv[0], record->command.argv);
	error = errno;
	_exit(write(report, &error, sizeof(error)) < 0 ? EXIT_FAILURE : EXIT_CANNOT_RUN);
}

int record_start_command(struct record *record)
{
	struct record_command *command = &record->command;
	int report[2], error = 0;
	sigset_t all, mask;

	if (pipe2(report, O_CLOEXEC))
		return cli_error("cannot run %s: %s", command->argv[0], strerror(errno));
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &mask);
	command->pid = fork();
	if (!command->pid)
		become_command(record, &mask, report[1]);
	if (command->pid < 0) {
		error = errno;
		command->pid = 0;
	}
	child = command->pid;
	command->started = command->pid;
	close(report[1]);
	if (!error && read(report[0], &error, sizeof(error)) < 0)
		error = 0;
	close(report[0]);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	if (!error)
		return 0;
	record_reap(command, true);
	cli_error("cannot run %s: %s", command->argv[0], strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* Orphans among the command's descendants become the recorder's children. */
void record_reap(struct record_command *command, bool wait)
{
	for (;;) {
		int flags = wait && command->pid && interruptions < 2 ? 0 : WNOHANG;
		siginfo_t ended = { 0 };
		pid_t pid;

		if (waitid(P_ALL, 0, &ended, WEXITED | flags) && errno == EINTR)
			continue;
		pid = ended.si_pid;
		if (!pid)
			break;
		if (pid == command->janitor.pid)
			command->janitor.pid = 0;
		if (pid != command->pid)
			continue;
		child = 0;
		command->pid = 0;
		command->uid = ended.si_uid;
		command->status = ended.si_status + (ended.si_code == CLD_EXITED ? 0 : 128);
	}
}
