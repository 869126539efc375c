// SPDX-License-Identifier: MIT
/* ktrace dump, and ktrace-dump: prints events. */
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "cli/output.h"
#include "cli/reading.h"
#include "dump.h"

/* More than the longest line. Only the pages that are touched cost memory. */
#define OUT_ROOM (16U << 20)

static const struct dump_format *const formats[] = {
	&dump_text,	  &dump_json, &dump_qemu,	 &dump_crosvm,
	&dump_stratovirt, &dump_tree, &dump_firecracker,
};

static struct ktrace_reader *volatile following;

/* The format and its state, for the calls between events. */
struct printer {
	const struct dump_format *format;
	struct dump *dump;
};

void dump_flush(struct dump *dump)
{
	int error = cli_write(STDOUT_FILENO, dump->out.data, dump->out.length);

	if (error == -EPIPE)
		exit(EXIT_SUCCESS);
	if (error)
		exit(cli_error("cannot write the output: %s", strerror(-error)));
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

static bool flush_while_idle(void *context)
{
	const struct printer *printer = context;

	if (printer->format->idle)
		printer->format->idle(printer->dump);
	dump_flush(printer->dump);
	return !output_has_gone();
}

static void skip_break(struct dump *dump, const struct dump_format *format,
		       const struct ktrace_read_event *event)
{
	if (format->idle)
		format->idle(dump);
	analysis_feed(dump->analysis, event);
}

static void print_events(struct cli_reading *reading, struct dump *dump,
			 const struct dump_format *format)
{
	struct printer printer = { format, dump };
	const struct ktrace_read_event *event;

	reading->idle = flush_while_idle;
	reading->idle_context = &printer;
	while ((event = cli_reading_next(reading))) {
		if (reading->nr_events == 1) {
			dump->first_ts = event->ts;
			dump->last_ts = event->ts;
		}
		/* Who asks for certain events gets loss with them, but no line for a break. */
		if (!reading->options.rules || !ktrace_read_is_break(event))
			format->print(dump, event);
		else if (dump->analysis)
			skip_break(dump, format, event);
		dump->last_ts = event->ts;
		dump_flush_if_full(dump);
	}
	reading->idle_context = NULL;
	if (output_has_gone())
		return;
	if (format->finish)
		format->finish(dump);
	dump_flush(dump);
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
	if (reading->options.flags & KTRACE_READ_FOLLOW &&
	    (reading->inputs.nr_guests || !cli_reading_is_live(argc - optind, argv + optind)))
		cli_usage_error("-f follows live producers, and takes no file");
	return only_open ? dump_open_spans(format, reading) : format;
}

/* Scripts get silence and success; a person gets a hint. */
static void explain_silence(const struct cli_reading *reading)
{
	if (!isatty(STDERR_FILENO))
		return;
	if (cli_reading_is_filtered(reading))
		cli_note("no events match");
	else if (reading->collector)
		cli_note("no events; 'ktrace status' says why");
	else
		cli_note("the trace holds no events");
}

static int run_dump(int argc, char **argv)
{
	struct cli_reading reading = { .options.flags = KTRACE_READ_NONBLOCK, .quiet = true };
	struct dump dump = { .out.room = OUT_ROOM };
	const struct dump_format *format = parse_options(argc, argv, &dump, &reading);
	int status = cli_reading_open(&reading, argc - optind, argv + optind);

	if (!status) {
		dump.reader = reading.reader;
		dump.analysis = format->analysis ? analysis_create(format->analysis) : NULL;
		dump.out.data = cli_need(malloc(OUT_ROOM));
		if (reading.options.flags & KTRACE_READ_FOLLOW)
			stop_on_signals(dump.reader);
		print_events(&reading, &dump, format);
		following = NULL;
		status = reading.status;
		if (!status && !reading.nr_events)
			explain_silence(&reading);
		if (!reading.nr_events && reading.has_stores &&
		    cli_device_is_denied(&reading.stores))
			status = EXIT_FAILURE;
	}
	analysis_free(dump.analysis);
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
		"programs that have died; so does /dev/ktrace. A FILE of - is the standard input.\n"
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
