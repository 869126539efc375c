// SPDX-License-Identifier: MIT
#include <time.h>
#include <unistd.h>

#include "common/host.h"
#include "read/live/live.h"
#include "read/sources.h"
#include "read/where.h"
#include "reading.h"
#include "rules.h"

#define PROGRESS_LOG_DELAY_NS 5000000000ULL
#define SECOND 1000000000ULL
#define RECORDED_FILE "trace.ktrace" /* what ktrace record writes unless it is told otherwise */

static void append(struct ktrace_buffer *bytes, const void *data, size_t size)
{
	if (ktrace_buffer_add(bytes, data, size))
		cli_need(NULL);
}

/* ISO 8601, with a T or a blank before the time. Without Z or an offset, it is local time. */
static bool scan_date(const char *text, uint64_t *ns)
{
	struct tm date = { .tm_isdst = -1 }, zone = { 0 }, asked;
	const char *at = strptime(text, "%Y-%m-%d", &date);
	uint64_t fraction = 0, unit = SECOND;
	time_t seconds;

	if (at && (*at == 'T' || *at == ' ') && at[1])
		at = strptime(at + 1, "%H:%M", &date);
	if (at && *at == ':')
		at = strptime(at, ":%S", &date);
	if (!at)
		return false;
	for (at += *at == '.'; *at >= '0' && *at <= '9'; at++)
		fraction += (unit /= 10) * (*at - '0');
	asked = date;
	if (*at) {
		at = strptime(at, " %z", &zone);
		seconds = timegm(&date) - zone.tm_gmtoff;
	} else {
		seconds = mktime(&date);
	}
	*ns = seconds * SECOND + fraction;
	return at && !*at && date.tm_mday == asked.tm_mday && seconds > 0 &&
	       (uint64_t)seconds < INT64_MAX / SECOND;
}

/* A plain number is in seconds. @flags gets @relative, @date or 0, for the kind of time. */
static uint64_t parse_time(const char *option, const char *text, uint32_t *flags, uint32_t relative,
			   uint32_t date)
{
	const char *number = text + (*text == '+' || *text == '-');
	uint64_t ns, now = ktrace_host_time(CLOCK_MONOTONIC);
	char with_unit[64];

	*flags = date;
	if (scan_date(text, &ns))
		return ns;
	snprintf(with_unit, sizeof(with_unit), "%ss", number);
	if (cli_scan_duration(number, &ns) && cli_scan_duration(with_unit, &ns))
		cli_usage_error(
			"%s takes a time such as 8123.5, +200ms, -10s or '2026-03-01 14:30:05', not '%s'",
			option, text);
	*flags = *text == '+' ? relative : 0;
	return *text == '-' ? now - ktrace_min(ns, now) : ktrace_min(ns, INT64_MAX);
}

static void set_where(struct cli_reading *reading, const char *text)
{
	char problem[KTRACE_WHERE_PROBLEM];
	struct ktrace_where *checked;

	if (reading->options.where)
		cli_usage_error("--where is given twice: join the conditions with && or ||");
	if (ktrace_where_parse(&checked, text, problem) == -EINVAL)
		cli_usage_error("--where: %s", problem);
	ktrace_where_free(checked);
	reading->options.where = text;
}

static void add_rules(struct cli_reading *reading, const char *text)
{
	struct cli_rules checked = { 0 };

	cli_rules_add(&checked, text, true);
	cli_rules_free(&checked);
	if (reading->rules.length)
		reading->rules.data[reading->rules.length - 1] = ',';
	append(&reading->rules, text, strlen(text) + 1);
	reading->options.rules = (const char *)reading->rules.data;
}

bool cli_reading_option(struct cli_reading *reading, int option, const char *argument)
{
	struct ktrace_read_options *options = &reading->options;

	switch (option) {
	case 'p':
		append(&reading->pids, &(uint32_t){ cli_parse_pid("-p", argument) },
		       sizeof(uint32_t));
		options->pids = (const uint32_t *)reading->pids.data;
		options->nr_pids++;
		return true;
	case 'e':
		add_rules(reading, argument);
		return true;
	case CLI_OPTION_SINCE:
		options->since = parse_time("--since", argument, &reading->since_flags,
					    KTRACE_READ_SINCE_RELATIVE, KTRACE_READ_SINCE_REALTIME);
		return true;
	case CLI_OPTION_UNTIL:
		options->until = parse_time("--until", argument, &reading->until_flags,
					    KTRACE_READ_UNTIL_RELATIVE, KTRACE_READ_UNTIL_REALTIME);
		options->until += !options->until && !reading->until_flags;
		return true;
	case CLI_OPTION_INSTANCE:
		if (options->instance || !*argument)
			cli_usage_error("--instance takes the name of one VM");
		options->instance = argument;
		return true;
	case CLI_OPTION_WHERE:
		set_where(reading, argument);
		return true;
	case CLI_OPTION_MIN_DURATION:
		options->min_duration = cli_parse_duration("--min-duration", argument);
		return true;
	default:
		return cli_inputs_option(&reading->inputs, option, argument);
	}
}

static bool is_device(const char *path)
{
	return !strcmp(path, KTRACE_STORES_DEVICE) || ktrace_path_is_device(path);
}

bool cli_reading_is_live(int count, char *const *paths)
{
	return !count || (count == 1 && is_device(paths[0]));
}

bool cli_reading_take_device(const char *path)
{
	if (!is_device(path))
		return false;
	if (access(path, F_OK))
		exit(cli_error("%s: %s", path, cli_device_problem(-errno)));
	if (unsetenv("KTRACE_DIR") || setenv("KTRACE_DEVICE", path, true))
		cli_need(NULL);
	return true;
}

/* Somebody who has just recorded a program, and names no file, probably means that recording. */
static void point_to_recording(struct cli_reading *reading)
{
	struct ktrace_listing listing = { 0 };
	bool is_any_alive = false;
	size_t i;

	if (access(RECORDED_FILE, R_OK) || ktrace_stores_list(&reading->stores, &listing))
		return;
	for (i = 0; i < listing.count; i++)
		is_any_alive |= !(listing.entries[i].info.flags & KTRACE_PRODUCER_DEAD);
	ktrace_listing_free(&listing);
	if (!is_any_alive)
		cli_note(
			"no traced program is running; to read the recording here, give its name: %s %s",
			cli_name(), RECORDED_FILE);
}

static int add_live(struct cli_reading *reading, bool is_device_named)
{
	const struct ktrace_collector_config config = { .stores = &reading->stores,
							.extras = reading->extras };

	if (cli_open_stores(&reading->stores, NULL))
		return EXIT_FAILURE;
	reading->has_stores = true;
	if (!is_device_named && !(reading->options.flags & KTRACE_READ_FOLLOW))
		point_to_recording(reading);
	if (ktrace_live_add(reading->reader, &config, &reading->collector))
		return cli_error("%s", ktrace_reader_error(reading->reader));
	return 0;
}

/* Only two times of one kind can be compared before the trace is read. */
static bool ends_before_start(const struct cli_reading *reading)
{
	const struct ktrace_read_options *options = &reading->options;

	return options->until && options->since > options->until &&
	       reading->since_flags << 1 == reading->until_flags;
}

int cli_reading_open(struct cli_reading *reading, int count, char *const *paths)
{
	struct ktrace_read_options options = reading->options;
	int error, i;

	if (ends_before_start(reading))
		cli_usage_error("--until is earlier than --since");
	for (i = 0; i < count; i++)
		cli_reading_take_device(paths[i]);
	reading->nr_events = 0;
	cli_progress_start(PROGRESS_LOG_DELAY_NS);
	options.size = sizeof(options);
	options.warn = options.warn ?: cli_warn_callback;
	options.flags |= reading->since_flags | reading->until_flags;
	error = ktrace_reader_new(&reading->reader, &options);
	if (error)
		return cli_error("%s", error == -EINVAL ? "the rules take more than 256 KiB" :
							  strerror(-error));
	if (cli_reading_is_live(count, paths) && !reading->inputs.nr_guests)
		return add_live(reading, count);
	return cli_inputs_add(&reading->inputs, reading->reader, count, paths);
}

bool cli_reading_is_filtered(const struct cli_reading *reading)
{
	const struct ktrace_read_options *options = &reading->options;

	return options->rules || options->nr_pids || options->since || options->until ||
	       options->instance || options->where;
}

static void show_progress(const struct cli_reading *reading)
{
	double part = ktrace_reader_progress(reading->reader);
	unsigned long long events = reading->nr_events;

	if (part >= 0)
		cli_progress_show("%llu events, %.0f%%", events, 100 * part);
	else
		cli_progress_show("%llu events", events);
}

const struct ktrace_read_event *cli_reading_go_on(struct cli_reading *reading, int result,
						  const struct ktrace_read_event *event)
{
	while (result == -EAGAIN) {
		if (!reading->idle(reading->idle_context))
			return NULL;
		ktrace_reader_wait(reading->reader);
		result = ktrace_reader_next(reading->reader, &event);
		reading->nr_events += result > 0;
	}
	if (result > 0) {
		if (!reading->quiet && cli_progress_is_due())
			show_progress(reading);
		return event;
	}
	cli_progress_hide();
	if (result)
		reading->status = cli_error("%s", ktrace_reader_error(reading->reader));
	return NULL;
}

void cli_reading_close(struct cli_reading *reading)
{
	cli_progress_hide();
	ktrace_reader_free(reading->reader);
	if (reading->has_stores)
		ktrace_stores_close(&reading->stores);
	ktrace_buffer_clear(&reading->pids);
	ktrace_buffer_clear(&reading->rules);
}
