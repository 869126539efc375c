/* SPDX-License-Identifier: MIT */
/* What the commands that read traces share: the options about inputs, and a progress line. */
#ifndef KTRACE_CLI_INPUTS_H
#define KTRACE_CLI_INPUTS_H

#include <ktrace/read.h>

#include "cli.h"

enum {
	CLI_INPUT_EVENTS = 0x4000,
	CLI_INPUT_REALTIME_OFFSET,
	CLI_INPUT_CLOCK_OFFSET,
	CLI_INPUT_GUEST_PID,
	CLI_INPUT_GUEST_ELF,
};

/* clang-format off */
#define CLI_INPUT_OPTIONS \
	{ "events", required_argument, NULL, CLI_INPUT_EVENTS }, \
	{ "realtime-offset", required_argument, NULL, CLI_INPUT_REALTIME_OFFSET }, \
	{ "clock-offset", required_argument, NULL, CLI_INPUT_CLOCK_OFFSET }, \
	{ "guest-pid", required_argument, NULL, CLI_INPUT_GUEST_PID }, \
	{ "guest-elf", required_argument, NULL, CLI_INPUT_GUEST_ELF }

#define CLI_INPUT_HELP \
	"      --events FILE    QEMU's declarations (trace-events-all), to type its traces\n" \
	"      --realtime-offset NS\n" \
	"                       how far CLOCK_REALTIME was ahead of CLOCK_MONOTONIC\n" \
	"      --clock-offset CLOCK=NS\n" \
	"                       the same for another clock of a trace.dat, such as boot\n" \
	"      --guest-pid PID  the VMM that a guest's buffer belongs to, among several\n" \
	"      --guest-elf FILE the guest's program, for its functions' names\n"
/* clang-format on */

/* Zeroed, it has no options. It holds no memory of its own. */
struct cli_inputs {
	const char *events[64];
	struct {
		char key[40];
		const char *value;
	} settings[16];
	unsigned int nr_events;
	unsigned int nr_settings;
};

/* Takes what cli_getopt() returned, and optarg. Returns false for an option that is not ours. */
bool cli_inputs_option(struct cli_inputs *inputs, int option, const char *argument);

/* Applies the options and adds @count paths. Returns 0, or EXIT_FAILURE after a message. */
int cli_inputs_add(const struct cli_inputs *inputs, struct ktrace_reader *reader, int count,
		   char *const *paths);

/* Zeroed, it is ready. It shows on stderr after a second, or five if that is no terminal. */
struct cli_progress {
	uint64_t events;
	uint64_t due;
	bool is_long;
	bool shown;
};

void cli_progress_show(struct cli_progress *progress, const struct ktrace_reader *reader);
/* Takes the line away, before other output. */
void cli_progress_end(struct cli_progress *progress);

/* Call it for each event. */
static inline void cli_progress_step(struct cli_progress *progress,
				     const struct ktrace_reader *reader)
{
	if (!(progress->events++ & 0x3fff))
		cli_progress_show(progress, reader);
}

#endif
