// SPDX-License-Identifier: MIT
/* ktrace merge: writes the events of any inputs to one trace file. */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "read/timeline/timeline.h"
#include "read/trace/encoder.h"
#include "read/trace/writer.h"
#include "reading.h"
#include "trace_file.h"

struct merge {
	struct cli_reading reading;
	const char *path;
	bool force;
	bool quiet;
	struct ktrace_writer_config config;
	struct cli_trace_file file;
	struct ktrace_writer *writer;
	struct ktrace_encoder *encoder;
	struct cli_progress progress;
};

static void parse_options(struct merge *merge, int argc, char **argv)
{
	static const struct option options[] = {
		CLI_READING_OPTIONS,
		{ "output", required_argument, NULL, 'o' },
		{ "force", no_argument, NULL, 'F' },
		{ "compress", optional_argument, NULL, 'z' },
		{ "quiet", no_argument, NULL, 'q' },
		{ 0 },
	};
	int option;

	while ((option = cli_getopt(argc, argv, CLI_READING_SHORTS "o:qz", options)) != -1) {
		if (option == 'o')
			merge->path = optarg;
		else if (option == 'F')
			merge->force = true;
		else if (option == 'q')
			merge->quiet = true;
		else if (option == 'z')
			merge->config.compression =
				optarg ? (int)cli_parse_number("--compress", optarg, 1, 19) : 1;
		else
			cli_reading_option(&merge->reading, option, optarg);
	}
	if (!merge->path)
		cli_usage_error("name the file to write with -o");
	if (optind == argc)
		cli_usage_error("name at least one input");
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int check_files(const struct merge *merge)
{
	const struct ktrace_timeline *timeline = ktrace_reader_timeline(merge->reading.reader);
	const struct ktrace_feed *feed, *other;
	struct stat output;
	bool exists = strcmp(merge->path, "-") ? !stat(merge->path, &output) :
						 !fstat(STDOUT_FILENO, &output);

	for_each_feed(feed, timeline) {
		if (exists && is_same_file(&feed->input->stat, &output))
			return cli_error("%s is both an input and the output", feed->input->name);
		for (other = timeline->feeds; other < feed; other++) {
			if (is_same_file(&feed->input->stat, &other->input->stat))
				return cli_error("%s is given twice", feed->input->name);
		}
	}
	return 0;
}

static int start_file(struct merge *merge)
{
	struct ktrace_reader *reader = merge->reading.reader;
	const char *clock = ktrace_reader_timeline(reader)->clock;
	const struct ktrace_item_timebase timebase = { 0 };
	struct ktrace_sink *sink;
	int error;

	merge->config.fd = merge->file.fd;
	error = ktrace_writer_new(&merge->writer, &merge->config);
	if (error)
		return error;
	sink = ktrace_writer_sink(merge->writer);
	merge->encoder = cli_need(ktrace_encoder_new(sink, ktrace_reader_catalog(reader)));
	return clock ? ktrace_sink_put(sink, TIMEBASE, &timebase, clock, strlen(clock) + 1) : 0;
}

/* @result is ktrace_reader_next()'s, for @event. A failed merge leaves a file without its end. */
static int copy_events(struct merge *merge, const struct ktrace_read_event *event, int result)
{
	struct ktrace_reader *reader = merge->reading.reader;
	int error = start_file(merge);

	for (; !error && result > 0; result = ktrace_reader_next(reader, &event)) {
		error = ktrace_encoder_append(merge->encoder, event);
		if (!merge->quiet)
			cli_progress_step(&merge->progress, reader);
	}
	cli_progress_end(&merge->progress);
	if (result < 0)
		return cli_error("%s", ktrace_reader_error(reader));
	error = error ?: ktrace_encoder_flush(merge->encoder) ?: ktrace_writer_end(merge->writer);
	return error ? cli_error("cannot write %s: %s", merge->file.name, strerror(-error)) : 0;
}

static void summarize(const struct merge *merge)
{
	char size[CLI_SIZE_TEXT];
	__u64 events, lost;

	ktrace_encoder_totals(merge->encoder, &events, &lost);
	cli_note("%llu events, %llu lost, %s in %s", events, lost,
		 cli_format_size(size, ktrace_writer_bytes(merge->writer)), merge->path);
}

/* The first event relates the clocks, so inputs that cannot be merged leave the output alone. */
static int merge_inputs(struct merge *merge)
{
	const struct ktrace_read_event *event = NULL;
	int result = ktrace_reader_next(merge->reading.reader, &event), status, error;

	if (result < 0)
		return cli_error("%s", ktrace_reader_error(merge->reading.reader));
	if (cli_trace_file_open(&merge->file, merge->path, merge->force))
		return EXIT_FAILURE;
	status = copy_events(merge, event, result);
	if (!status && !merge->quiet)
		summarize(merge);
	ktrace_encoder_free(merge->encoder);
	ktrace_writer_free(merge->writer);
	error = cli_trace_file_close(&merge->file);
	if (error && !status)
		status = cli_error("cannot write %s: %s", merge->path, strerror(-error));
	return status;
}

static int run_merge(int argc, char **argv)
{
	struct merge merge = { 0 };
	int status;

	parse_options(&merge, argc, argv);
	signal(SIGXFSZ, SIG_IGN);
	status = cli_reading_open(&merge.reading, argc - optind, argv + optind);
	status = status ?: check_files(&merge) ?: merge_inputs(&merge);
	cli_reading_close(&merge.reading);
	return status;
}

CLI_COMMAND(merge) = {
	.name = "merge",
	.summary = "put traces of several tools on one clock, in one file",
	.usage = "[OPTION...] -o FILE INPUT...",
	.help = "An INPUT is a ktrace file, a trace.dat, a QEMU log or simpletrace file, a uftrace\n"
		"directory or a guest's buffer. Clocks are related only from what is known.\n"
		"\n"
		"  -o, --output FILE    the file to write; - is the standard output\n"
		"      --force          replace FILE, instead of renaming it to FILE.old\n"
		"  -z, --compress[=N]   with zstd, at level 1 to 19 (1)\n"
		"  -q, --quiet          no progress and no summary\n" CLI_READING_HELP,
	.examples = "  ktrace merge -o all.ktrace vmm.ktrace trace.dat uftrace.data\n"
		    "  ktrace merge -o all.ktrace --events /usr/share/qemu/trace-events-all \\\n"
		    "      --realtime-offset 1798177005118540362 trace.dat qemu.log\n",
	.run = run_merge,
};
