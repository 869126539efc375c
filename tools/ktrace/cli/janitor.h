/* SPDX-License-Identifier: MIT */
/* A process that cleans up after the recorder, however that ends. */
#ifndef KTRACE_CLI_JANITOR_H
#define KTRACE_CLI_JANITOR_H

#include <sys/types.h>

/* Zeroed, there is none. */
struct cli_janitor {
	void (*clean_up)(void *context);
	void *context;
	pid_t pid;
	int pipe; /* it starts work when this closes */
};

void cli_start_janitor(struct cli_janitor *janitor, void (*clean_up)(void *context), void *context);
void cli_end_janitor(struct cli_janitor *janitor);

/* Two things to clean up with. The second removes a tracefs instance, and its probes. */
void cli_remove_dir(void *path);
void cli_remove_instance(void *name);

#endif
