/* SPDX-License-Identifier: MIT */
/* What the commands that read traces share: the options about inputs. */
#ifndef KTRACE_CLI_INPUTS_H
#define KTRACE_CLI_INPUTS_H

#include <ktrace/read.h>

#include "cli.h"

enum {
	CLI_INPUT_EVENTS = 0x4000,
	CLI_INPUT_REALTIME_OFFSET,
	CLI_INPUT_CLOCK_OFFSET,
	CLI_INPUT_GUEST_TRACE,
	CLI_INPUT_GUEST_PID,
	CLI_INPUT_GUEST_ELF,
};

/* clang-format off */
#define CLI_INPUT_OPTIONS \
	{ "events", required_argument, NULL, CLI_INPUT_EVENTS }, \
	{ "realtime-offset", required_argument, NULL, CLI_INPUT_REALTIME_OFFSET }, \
	{ "clock-offset", required_argument, NULL, CLI_INPUT_CLOCK_OFFSET }, \
	{ "guest-trace", required_argument, NULL, CLI_INPUT_GUEST_TRACE }, \
	{ "guest-pid", required_argument, NULL, CLI_INPUT_GUEST_PID }, \
	{ "guest-elf", required_argument, NULL, CLI_INPUT_GUEST_ELF }

#define CLI_INPUT_HELP \
	"      --events FILE    QEMU's declarations (trace-events-all), to type its traces\n" \
	"      --realtime-offset NS\n" \
	"                       how far CLOCK_REALTIME was ahead of CLOCK_MONOTONIC\n" \
	"      --clock-offset CLOCK=NS\n" \
	"                       the same for another clock of a trace.dat, such as boot\n" \
	"      --guest-trace FILE\n" \
	"                       a trace that was recorded inside the VM; may be repeated\n" \
	"      --guest-pid PID  the VMM that ran the guest, among several\n" \
	"      --guest-elf FILE the guest's program, for its functions' names\n"
/* clang-format on */

/* Zeroed, it has no options. It holds no memory of its own. */
struct cli_inputs {
	const char *events[64];
	struct {
		char key[40];
		const char *value;
	} settings[16];
	struct {
		const char *path;
		const char *pid; /* of the last --guest-pid before it, or NULL */
	} guests[64];
	const char *guest_pid; /* the last of all */
	unsigned int nr_guests;
	unsigned int nr_events;
	unsigned int nr_settings;
};

/* Takes what cli_getopt() returned, and optarg. Returns false for an option that is not ours. */
bool cli_inputs_option(struct cli_inputs *inputs, int option, const char *argument);

/* Applies the options and adds @count paths and the guests' traces. Returns 0, or EXIT_FAILURE after a message. */
int cli_inputs_add(const struct cli_inputs *inputs, struct ktrace_reader *reader, int count,
		   char *const *paths);

#endif
