// SPDX-License-Identifier: MIT
/* ktrace top: its options, and the loop that cuts the stream into intervals. */
#include <signal.h>
#include <unistd.h>

#include "analysis/disk/expire.h"
#include "cli/reading.h"
#include "common/host.h"
#include "figures.h"
#include "screen.h"

#define DEFAULT_INTERVAL_NS 1000000000ULL
#define MIN_INTERVAL_NS 1000000ULL

struct top {
	__u64 interval;
	__u64 limit; /* of intervals; 0 for none */
	struct top_order order;
	bool is_json;

	struct cli_reading reading;
	struct top_figures figures;
	bool has_screen;
	__u64 began; /* the current interval */
	__u64 nr_shown;
};

static volatile sig_atomic_t is_done;

static void stop(int number)
{
	(void)number;
	is_done = true;
}

static void parse_options(struct top *top, int argc, char **argv)
{
	static const struct option options[] = {
		{ "interval", required_argument, NULL, 'i' },
		{ "count", required_argument, NULL, 'n' },
		{ "sort", required_argument, NULL, 's' },
		{ "format", required_argument, NULL, 'F' },
		{ "no-kernel", no_argument, NULL, 'K' },
		{ "no-probes", no_argument, NULL, 'P' },
		CLI_READING_OPTIONS,
		{ 0 },
	};
	int option;

	while ((option = cli_getopt(argc, argv, "i:n:" CLI_READING_SHORTS, options)) != -1) {
		if (option == 'i')
			top->interval = cli_parse_duration("--interval", optarg);
		else if (option == 'n')
			top->limit = cli_parse_number("-n", optarg, 1, UINT32_MAX);
		else if (option == 's')
			top->order.column = top_parse_column(optarg);
		else if (option == 'F')
			top->is_json = cli_parse_is_json(optarg);
		else if (option == 'K')
			top->figures.host.without_kernel = true;
		else if (option == 'P')
			top->figures.host.without_probes = true;
		else
			cli_reading_option(&top->reading, option, optarg);
	}
	if (top->interval < MIN_INTERVAL_NS)
		cli_usage_error("--interval must be at least 1ms");
	/* Only /proc knows the name of a live VM that is not built on ktrace, so rows are chosen here. */
	top->figures.instance = top->reading.options.instance;
	top->reading.options.instance = NULL;
	if (top->reading.options.where)
		top->reading.options.flags |= KTRACE_READ_BACKGROUND;
	if (optind + 1 == argc && cli_reading_take_device(argv[optind]))
		optind++;
	top->figures.is_live = optind == argc;
	if (top->figures.is_live && (top->reading.options.since || top->reading.options.until))
		cli_usage_error("--since and --until need a file");
}

static void print_frame(const struct top *top, json_t *frame)
{
	const json_t *vm;

	top_sort(frame, top->order);
	if (top->is_json) {
		cli_json_print(frame);
		return;
	}
	if (top->nr_shown)
		putchar('\n');
	top_print_heading(stdout, frame, top->order);
	top_print_vms(stdout, frame, top->order, TOP_ANY_WIDTH);
	vm = json_array_get(json_object_get(frame, "vms"), 0);
	if (top->figures.instance && vm) {
		putchar('\n');
		top_print_details(stdout, frame, vm, TOP_ANY_WIDTH);
	}
	json_decref(frame);
}

static void end_interval(struct top *top, __u64 ended)
{
	json_t *frame = top_figures_take(&top->figures, top->began, ended);

	if (top->has_screen)
		top_screen_show(frame);
	else
		print_frame(top, frame);
	if (++top->nr_shown == top->limit || fflush(stdout))
		is_done = true;
}

/* All events before @now have been fed. Intervals that a gap in the trace covers are skipped. */
static void advance(struct top *top, __u64 now)
{
	__u64 ended = top->began + top->interval;

	if (now < ended || is_done)
		return;
	analysis_snapshot(top->figures.analysis, ended);
	analysis_disks_expire(top->figures.analysis->disks, ended);
	end_interval(top, ended);
	top->began = now - (now - ended) % top->interval;
}

static bool idle(void *context)
{
	struct top *top = context;

	if (top->reading.collector)
		advance(top, ktrace_collector_totals(top->reading.collector).watermark);
	cli_host_tend(&top->figures.host);
	if (top->has_screen && !top_screen_poll())
		is_done = true;
	return !is_done;
}

static void read_events(struct top *top)
{
	struct analysis *analysis = top->figures.analysis;
	const struct ktrace_read_event *event;

	while (!is_done && (event = cli_reading_next(&top->reading))) {
		/* A file's time goes back where another boot starts. */
		if (!top->figures.is_live && (!analysis->ordinal || event->ts < analysis->last)) {
			if (analysis->ordinal)
				end_interval(top, analysis->last + 1);
			top->began = event->ts;
		}
		advance(top, event->ts);
		analysis_feed(analysis, event);
	}
	if (is_done || top->reading.status || !analysis->ordinal)
		return;
	analysis_finish(analysis);
	end_interval(top, ktrace_max(analysis->last, top->began) + 1);
}

static void prepare_live(struct top *top)
{
	top->reading.options.flags |= KTRACE_READ_FOLLOW | KTRACE_READ_NEW_ONLY |
				      KTRACE_READ_NONBLOCK;
	top->reading.idle = idle;
	top->reading.idle_context = top;
	signal(SIGINT, stop);
	signal(SIGTERM, stop);
	signal(SIGHUP, stop);
	if (!top->is_json && !top->limit && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		top->has_screen = top_screen_open(top->order);
	cli_host_open(&top->figures.host);
	top->reading.extras = top->figures.host.extra;
}

static int run_top(int argc, char **argv)
{
	struct top top = {
		.interval = DEFAULT_INTERVAL_NS,
		.order.column = TOP_COLUMN_P99,
		.reading.quiet = true,
	};
	int status;

	parse_options(&top, argc, argv);
	if (top.figures.is_live)
		prepare_live(&top);
	status = cli_reading_open(&top.reading, argc - optind, argv + optind);
	if (!status) {
		cli_host_start(&top.figures.host, &top.reading.stores, top.reading.collector);
		top_figures_start(&top.figures, top.reading.reader);
		top.began = ktrace_host_time(CLOCK_MONOTONIC);
		read_events(&top);
		status = top.reading.status;
	}
	top_screen_close();
	top_figures_free(&top.figures);
	cli_host_close(&top.figures.host);
	cli_reading_close(&top.reading);
	return status;
}

CLI_COMMAND(top) = {
	.name = "top",
	.summary = "show which VM misbehaves right now",
	.usage = "[--interval TIME] [-n N] [--format text|json] [OPTION...] [FILE...]",
	.help = "Show a row for each VM: its events, requests, their p50 and p99, and what it lost.\n"
		"As root, add its exits and its vCPUs' time by layer, also for VMs that are not built\n"
		"on ktrace. In a terminal, the arrow keys sort and choose, Enter opens a VM and q quits.\n"
		"Otherwise, and with -n or files, print a table for each interval.\n"
		"\n"
		"  -i, --interval TIME    how much time each table covers (1s)\n"
		"  -n, --count N          print N intervals, and end\n"
		"      --sort COLUMN      instance, events, requests, p50, p99 (the default), lost,\n"
		"                         exits, guest, kvm, vmm, halted or preempted\n"
		"      --format FORMAT    text, or json for one object an interval\n" CLI_HOST_HELP
		"\n" CLI_READING_HELP,
	.examples = "  sudo ktrace top\n"
		    "  ktrace top -n 1 --interval 5s --format json\n",
	.run = run_top,
};
