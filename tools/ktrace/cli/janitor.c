// SPDX-License-Identifier: MIT
/* A process that cleans up after the recorder, even if that is killed. */
#include <fcntl.h>
#include <ftw.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"
#include "janitor.h"
#include "record/kernel/instance.h"
#include "record/probes/uprobes.h"

/* A killed recorder's files close a moment after its janitor's pipe. */
#define REMOVE_TRIES 200
#define REMOVE_PAUSE_US 50000

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	remove(path);
	return 0;
}

void cli_remove_dir(void *path)
{
	nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

void cli_remove_instance(void *name)
{
	int tries = REMOVE_TRIES;

	while (ktrace_instance_remove_named(name) == -EBUSY && tries--)
		usleep(REMOVE_PAUSE_US);
	ktrace_uprobes_sweep();
}

void cli_start_janitor(struct cli_janitor *janitor, void (*clean_up)(void *context), void *context)
{
	int ends[2];
	char byte;

	*janitor = (struct cli_janitor){ .clean_up = clean_up, .context = context, .pipe = -1 };
	if (pipe2(ends, O_CLOEXEC))
		return;
	janitor->pid = fork();
	if (janitor->pid) {
		close(ends[0]);
		janitor->pipe = ends[1];
		return;
	}
	setsid();
	dup2(ends[0], STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	while (read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR)
		continue;
	clean_up(context);
	_exit(EXIT_SUCCESS);
}

/* The work is done here too, since the janitor may never have started, or may have been killed. */
void cli_end_janitor(struct cli_janitor *janitor)
{
	if (!janitor->clean_up)
		return;
	janitor->clean_up(janitor->context);
	if (janitor->pipe >= 0)
		close(janitor->pipe);
	while (janitor->pid > 0 && waitpid(janitor->pid, NULL, 0) < 0 && errno == EINTR)
		continue;
}
