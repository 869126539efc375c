/* SPDX-License-Identifier: MIT */
/* What the subcommands that read traces share: the options that choose events, and the opening. */
#ifndef KTRACE_CLI_READING_H
#define KTRACE_CLI_READING_H

#include "inputs.h"
#include "read/host/homes.h"
#include "read/map.h"
#include "read/trace/collector.h"

enum {
	CLI_OPTION_SINCE = 0x400,
	CLI_OPTION_UNTIL,
	CLI_OPTION_MIN_DURATION
};

/* clang-format off */
#define CLI_READING_SHORTS "p:e:"
#define CLI_READING_OPTIONS                                     \
	{ "pid", required_argument, NULL, 'p' },                \
	{ "match", required_argument, NULL, 'e' },              \
	{ "since", required_argument, NULL, CLI_OPTION_SINCE }, \
	{ "until", required_argument, NULL, CLI_OPTION_UNTIL }, \
	{ "min-duration", required_argument, NULL, CLI_OPTION_MIN_DURATION }, \
	CLI_INPUT_OPTIONS
#define CLI_READING_HELP                                                                         \
	"  -p, --pid PID        only this process and its descendants; may be repeated\n"        \
	"  -e, --match RULES    only these events: 'blk:*,-blk:poll'; may be repeated\n"         \
	"      --since TIME     only from this time on: seconds as the text shows them, +1.5s\n" \
	"                       after the first event, or -10s before now\n"                     \
	"      --until TIME     only up to this time\n"                                         \
	"      --min-duration TIME\n"                                                           \
	"                       without the spans and calls that are shorter: 50us\n" CLI_INPUT_HELP
/* clang-format on */

/* Zeroed, it reads everything. The caller may set .options.flags and .options.warn. */
struct cli_reading {
	struct ktrace_read_options options;
	struct cli_inputs inputs;
	struct ktrace_buffer pids;
	struct ktrace_buffer rules;
	bool since_is_relative;
	bool until_is_relative;

	struct ktrace_reader *reader;
	struct ktrace_homes homes;
	struct ktrace_collector *collector; /* of live producers, if they are being read */
	bool has_homes;
};

/* Takes one of CLI_READING_OPTIONS; false for any other. A mistake ends the program. */
bool cli_reading_option(struct cli_reading *reading, int option, const char *argument);

/*
 * Makes .reader for these files, or with none for the live producers. Returns 0, or EXIT_FAILURE
 * after a message; close it either way.
 */
int cli_reading_open(struct cli_reading *reading, int count, char *const *paths);
void cli_reading_close(struct cli_reading *reading);

#endif
