/* SPDX-License-Identifier: MIT */
/* What the subcommands that read traces share: the options that choose events, and the loop. */
#ifndef KTRACE_CLI_READING_H
#define KTRACE_CLI_READING_H

#include "inputs.h"
#include "read/live/collector.h"
#include "store/stores.h"
#include "util/map.h"

/* The clock is read for the progress line once in so many events. */
#define CLI_PROGRESS_EVENTS 0x4000

enum {
	CLI_OPTION_SINCE = 0x400,
	CLI_OPTION_UNTIL,
	CLI_OPTION_MIN_DURATION,
	CLI_OPTION_INSTANCE,
	CLI_OPTION_WHERE,
};

/* clang-format off */
#define CLI_READING_SHORTS "p:e:"
#define CLI_READING_OPTIONS                                     \
	{ "pid", required_argument, NULL, 'p' },                \
	{ "match", required_argument, NULL, 'e' },              \
	{ "instance", required_argument, NULL, CLI_OPTION_INSTANCE }, \
	{ "where", required_argument, NULL, CLI_OPTION_WHERE }, \
	{ "since", required_argument, NULL, CLI_OPTION_SINCE }, \
	{ "until", required_argument, NULL, CLI_OPTION_UNTIL }, \
	{ "min-duration", required_argument, NULL, CLI_OPTION_MIN_DURATION }, \
	CLI_INPUT_OPTIONS
#define CLI_READING_HELP                                                                         \
	"  -p, --pid PID        only this process and its descendants; may be repeated\n"        \
	"  -e, --match RULES    only these events: 'blk:*,-blk:poll'; may be repeated\n"         \
	"      --instance NAME  only this VM: its processes, their kernel events and its guest\n" \
	"      --where EXPR     only events with such values: 'queue == 3 && op ~ \"read*\"'\n"  \
	"      --since TIME     only from this time on: seconds as the text shows them, +1.5s\n" \
	"                       after the first event, -10s before now, or a date such\n"        \
	"                       as '2026-03-01 14:30:05'\n"                                       \
	"      --until TIME     only up to this time\n"                                         \
	"      --min-duration TIME\n"                                                           \
	"                       without the spans and calls that are shorter: 50us\n" CLI_INPUT_HELP
/* clang-format on */

/* Zeroed, it reads everything. The caller may set .options.flags, .options.warn, .quiet and .idle. */
struct cli_reading {
	struct ktrace_read_options options;
	struct cli_inputs inputs;
	struct ktrace_buffer pids;
	struct ktrace_buffer rules;
	uint32_t since_flags; /* what kind of time .options.since is */
	uint32_t until_flags;
	bool quiet; /* no progress line */
	/* With KTRACE_READ_NONBLOCK, it is called before each wait. Returning false ends reading. */
	bool (*idle)(void *context);
	void *idle_context;
	struct ktrace_extra *extras; /* to read beside the live producers, or NULL */

	struct ktrace_reader *reader;
	struct ktrace_stores stores;
	struct ktrace_collector *collector; /* of live producers, if they are being read */
	bool has_stores;
	uint64_t nr_events; /* read so far */
	int status; /* EXIT_FAILURE once reading has failed, which a message has said */
};

/* Takes one of CLI_READING_OPTIONS; false for any other. A mistake ends the program. */
bool cli_reading_option(struct cli_reading *reading, int option, const char *argument);

/*
 * Makes .reader for these files, or with none for the live producers. Returns 0, or EXIT_FAILURE
 * after a message; close it either way.
 */
int cli_reading_open(struct cli_reading *reading, int count, char *const *paths);
void cli_reading_close(struct cli_reading *reading);

/* Whether these arguments stand for the live producers: there are none, or only the device. */
bool cli_reading_is_live(int count, char *const *paths);
/* If @path is the device, the live producers are from now on looked for there, not in KTRACE_DIR. */
bool cli_reading_take_device(const char *path);

/* Whether an option leaves some events out. */
bool cli_reading_is_filtered(const struct cli_reading *reading);

/* analysis.c: a reader with KTRACE_READ_BACKGROUND needs this, to choose among a disk's requests. */
struct analysis_config;
void cli_choose_found_requests(struct analysis_config *config, struct ktrace_reader *reader);

/* Feeds @instances. It reads ahead only for an event whose producer does not name its VM. */
struct ktrace_instances;
void cli_learn_instance(struct ktrace_instances *instances, struct ktrace_reader *reader,
			const struct ktrace_read_event *event);

/* All but the common case of cli_reading_next(). */
const struct ktrace_read_event *cli_reading_go_on(struct cli_reading *reading, int result,
						  const struct ktrace_read_event *event);

/* Returns the next event, or NULL at the end and after a failure: .status tells which. */
static inline const struct ktrace_read_event *cli_reading_next(struct cli_reading *reading)
{
	const struct ktrace_read_event *event = NULL;
	int result = ktrace_reader_next(reading->reader, &event);

	if (result > 0 && ++reading->nr_events % CLI_PROGRESS_EVENTS)
		return event;
	return cli_reading_go_on(reading, result, event);
}

#endif
