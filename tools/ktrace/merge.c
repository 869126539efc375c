// SPDX-License-Identifier: MIT
/* ktrace merge: writes the events of any inputs to one trace file. */
#include "cli/output.h"
#include "cli/reading.h"
#include "read/file/encoder.h"
#include "read/file/file_set.h"
#include "read/timeline.h"
#include "record/writer.h"

struct merge {
	struct cli_reading reading;
	const char *path;
	bool force;
	struct ktrace_writer_config config;
	struct cli_output file;
	struct ktrace_writer *writer;
	struct ktrace_encoder *encoder;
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
			merge->reading.quiet = true;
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

static int check_files(const struct merge *merge)
{
	const struct ktrace_timeline *timeline = ktrace_reader_timeline(merge->reading.reader);
	const struct ktrace_feed *feed, *other;

	for_each_feed(feed, timeline) {
		for (other = timeline->feeds; feed->input && other < feed; other++) {
			if (other->input && feed->input->stat.st_dev == other->input->stat.st_dev &&
			    feed->input->stat.st_ino == other->input->stat.st_ino)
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
	merge->config.recording = ktrace_file_set_merged(reader);
	error = ktrace_writer_new(&merge->writer, &merge->config);
	if (error)
		return error;
	sink = ktrace_writer_sink(merge->writer);
	merge->encoder = cli_need(ktrace_encoder_new(sink, ktrace_reader_catalog(reader)));
	return clock ? ktrace_sink_put(sink, TIMEBASE, &timebase, clock, strlen(clock) + 1) : 0;
}

/* @event is the first. A failed merge to a pipe leaves the trace without its end. */
static int copy_events(struct merge *merge, const struct ktrace_read_event *event)
{
	int error = start_file(merge);

	for (; !error && event; event = cli_reading_next(&merge->reading))
		error = ktrace_encoder_append(merge->encoder, event);
	if (merge->reading.status)
		return merge->reading.status;
	if (!error && ktrace_reader_is_damaged(merge->reading.reader))
		error = ktrace_encoder_note(
			merge->encoder, KTRACE_READ_NOTE_DAMAGED, 0,
			"it was merged from an input that was cut short or damaged, so events may be missing");
	error = error ?: ktrace_encoder_flush(merge->encoder) ?: ktrace_writer_end(merge->writer);
	if (error ? cli_output_fail(&merge->file, error) : cli_output_finish(&merge->file))
		return EXIT_FAILURE;
	return 0;
}

static void summarize(const struct merge *merge)
{
	char size[CLI_SIZE_TEXT];
	__u64 events, lost;

	ktrace_encoder_totals(merge->encoder, &events, &lost);
	cli_note("%llu events, %llu lost, %s in %s", events, lost,
		 cli_format_size(size, ktrace_writer_bytes(merge->writer)), merge->path);
}

/* The first event relates the clocks, which the file's head names. */
static int merge_inputs(struct merge *merge)
{
	const struct ktrace_read_event *event = cli_reading_next(&merge->reading);
	int status;

	if (merge->reading.status || cli_output_open(&merge->file, merge->path, NULL, merge->force))
		return EXIT_FAILURE;
	status = copy_events(merge, event);
	if (!status && !merge->reading.quiet)
		summarize(merge);
	ktrace_encoder_free(merge->encoder);
	ktrace_writer_free(merge->writer);
	cli_output_close(&merge->file);
	return status;
}

static int run_merge(int argc, char **argv)
{
	struct merge merge = { 0 };
	int status;

	parse_options(&merge, argc, argv);
	if (cli_output_is_input(merge.path, argc - optind, argv + optind))
		status = EXIT_FAILURE;
	else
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
