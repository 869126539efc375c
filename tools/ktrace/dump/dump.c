// SPDX-License-Identifier: MIT
/* ktrace dump, and ktrace-dump: prints events. */
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "dump.h"
#include "reading.h"

/* More than the longest line. Only the pages that are touched cost memory. */
#define OUT_ROOM (16U << 20)
#define OUT_BATCH (60U << 10)

static const struct dump_format *const formats[] = {
	&dump_text,	  &dump_json, &dump_qemu,	 &dump_crosvm,
	&dump_stratovirt, &dump_tree, &dump_firecracker,
};

static struct ktrace_reader *volatile following;

static void wait_for_output(void)
{
	poll(&(struct pollfd){ .fd = STDOUT_FILENO, .events = POLLOUT }, 1, -1);
}

void dump_flush(struct dump *dump)
{
	size_t done = 0;

	while (done < dump->out.length) {
		ssize_t n = write(STDOUT_FILENO, dump->out.data + done, dump->out.length - done);

		if (n >= 0)
			done += n;
		else if (errno == EAGAIN)
			wait_for_output();
		else if (errno == EPIPE)
			exit(EXIT_SUCCESS);
		else if (errno != EINTR)
			exit(cli_error("cannot write the output: %s", strerror(errno)));
	}
	dump->out.length = 0;
}

static void stop_following(int signal)
{
	(void)signal;
	if (following)
		ktrace_reader_stop(following); /* NOLINT(bugprone-signal-handler): it is safe */
}

/* The first signal ends the stream after what has been written; a second ends the program. */
static void stop_on_signals(struct ktrace_reader *reader)
{
	const struct sigaction action = { .sa_handler = stop_following, .sa_flags = SA_RESETHAND };

	following = reader;
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
}

/* With nothing to write, nothing else would tell "-f | head" that its reader has gone. */
static bool output_has_gone(void)
{
	struct pollfd output = { .fd = STDOUT_FILENO };

	return poll(&output, 1, 0) > 0 && output.revents & POLLERR;
}

/* Returns how many events it printed, or -1. */
static long long print_events(struct dump *dump, const struct dump_format *format)
{
	const struct ktrace_read_event *event;
	long long count = 0;
	int result;

	while ((result = ktrace_reader_next(dump->reader, &event))) {
		if (result == -EAGAIN) {
			if (format->idle)
				format->idle(dump);
			dump_flush(dump);
			if (output_has_gone())
				return count;
			ktrace_reader_wait(dump->reader);
			continue;
		}
		if (result < 0)
			break;
		if (!count++) {
			dump->first_ts = event->ts;
			dump->last_ts = event->ts;
		}
		format->print(dump, event);
		dump->last_ts = event->ts;
		if (dump->out.length >= OUT_BATCH)
			dump_flush(dump);
	}
	if (format->finish)
		format->finish(dump);
	dump_flush(dump);
	return result ? -1 : count;
}

static const struct dump_format *parse_format(const char *text)
{
	const char *names[KTRACE_ARRAY_SIZE(formats) + 1] = { 0 };
	size_t i;

	for (i = 0; i < KTRACE_ARRAY_SIZE(formats); i++)
		names[i] = formats[i]->name;
	return formats[cli_parse_choice("--format", text, names)];
}

static bool wants_color(const char *text)
{
	static const char *const choices[] = { "never", "always", "auto", NULL };
	const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
	int choice = cli_parse_choice("--color", text, choices);

	if (choice < 2)
		return choice;
	return isatty(STDOUT_FILENO) && !(refusal && *refusal) &&
	       !(terminal && !strcmp(terminal, "dumb"));
}

static const struct dump_format *parse_options(int argc, char **argv, struct dump *dump,
					       struct cli_reading *reading)
{
	static const char *const times[] = { "monotonic", "wall", "relative", "delta", NULL };
	static const struct option options[] = {
		CLI_READING_OPTIONS,
		{ "follow", no_argument, NULL, 'f' },
		{ "new", no_argument, NULL, 'n' },
		{ "format", required_argument, NULL, 'F' },
		{ "time", required_argument, NULL, 't' },
		{ "color", required_argument, NULL, 'c' },
		{ "open", no_argument, NULL, 'O' },
		{ 0 },
	};
	const struct dump_format *format = &dump_text;
	bool only_open = false;
	int option;

	dump->color = wants_color("auto");
	while ((option = cli_getopt(argc, argv, CLI_READING_SHORTS "ft:", options)) != -1) {
		if (option == 'f')
			reading->options.flags |= KTRACE_READ_FOLLOW;
		else if (option == 'n')
			reading->options.flags |= KTRACE_READ_FOLLOW | KTRACE_READ_NEW_ONLY;
		else if (option == 'F')
			format = parse_format(optarg);
		else if (option == 'O')
			only_open = true;
		else if (option == 't')
			dump->time = cli_parse_choice("--time", optarg, times);
		else if (option == 'c')
			dump->color = wants_color(optarg);
		else
			cli_reading_option(reading, option, optarg);
	}
	if (optind < argc && reading->options.flags & KTRACE_READ_FOLLOW)
		cli_usage_error("-f follows live producers, and takes no file");
	return only_open ? dump_open_spans(format, reading) : format;
}

/* Scripts get silence and success; a person gets a hint. */
static void explain_silence(const struct cli_reading *reading)
{
	const struct ktrace_read_options *options = &reading->options;

	if (!isatty(STDERR_FILENO))
		return;
	if (options->rules || options->nr_pids || options->since || options->until)
		cli_note("no events match");
	else if (reading->collector)
		cli_note("no events; 'ktrace status' says why");
	else
		cli_note("the trace holds no events");
}

static int run_dump(int argc, char **argv)
{
	struct cli_reading reading = { .options.flags = KTRACE_READ_NONBLOCK };
	struct dump dump = { .out.room = OUT_ROOM };
	const struct dump_format *format = parse_options(argc, argv, &dump, &reading);
	int status = cli_reading_open(&reading, argc - optind, argv + optind);

	if (!status) {
		long long count;

		dump.reader = reading.reader;
		dump.out.data = cli_need(malloc(OUT_ROOM));
		if (reading.options.flags & KTRACE_READ_FOLLOW)
			stop_on_signals(dump.reader);
		count = print_events(&dump, format);
		following = NULL;
		if (count < 0)
			status = cli_error("%s", ktrace_reader_error(dump.reader));
		else if (!count)
			explain_silence(&reading);
		if (!count && reading.has_homes && cli_device_is_denied(&reading.homes))
			status = EXIT_FAILURE;
	}
	dump_free_snippets(&dump);
	free(dump.out.data);
	cli_reading_close(&reading);
	return status;
}

CLI_COMMAND(dump) = {
	.name = "dump",
	.summary = "print the events of live producers or of trace files",
	.usage = "[OPTION...] [FILE...]",
	.help = "Print events in time order. With no FILE, print what the rings hold now, also those of\n"
		"programs that have died. A FILE of - is the standard input.\n"
		"\n"
		"  -f, --follow         go on printing new events, until Ctrl-C\n"
		"      --new            the same, without what the rings hold already\n" CLI_READING_HELP
		"      --format FORMAT  text (the default), json, tree (calls and spans, indented),\n"
		"                       firecracker, qemu, crosvm or stratovirt\n"
		"      --open           only what each thread is still inside, and for how long\n"
		"  -t, --time CLOCK     monotonic (the default), wall, relative (to the first event\n"
		"                       shown) or delta (to the one before)\n"
		"      --color WHEN     auto (the default), always or never\n",
	.examples = "  ktrace-dump -f -p $(pidof vmm) -e 'VirtioFs,-poll*'\n"
		    "  ktrace-dump --format json vm.ktrace | jq 'select(.duration > 1000000)'\n",
	.run = run_dump,
};
