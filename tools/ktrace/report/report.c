// SPDX-License-Identifier: MIT
/* ktrace report: its options, and where its output goes. */
#include <sys/stat.h>
#include <unistd.h>

#include "passes.h"

#define DEFAULT_PAGE "ktrace-report.html"

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_HTML,
};

static const struct {
	unsigned int rows;
	unsigned int slowest;
} defaults[] = { [FORMAT_TEXT] = { 20, 0 }, [FORMAT_JSON] = { 0, 0 }, [FORMAT_HTML] = { 500, 10 } };

struct command {
	struct report_job job;
	enum format format;
	const char *output;
	bool has_rows;
	bool has_slowest;
};

static bool names_page(const char *path)
{
	const char *dot = path ? strrchr(path, '.') : NULL;

	return dot && (!strcmp(dot, ".html") || !strcmp(dot, ".htm"));
}

static void add_key(struct report_pairing *pairing, const char *key)
{
	if (pairing->nr_keys == REPORT_MAX_KEYS)
		cli_usage_error("--key is given more than %d times", REPORT_MAX_KEYS);
	pairing->keys[pairing->nr_keys++] = key;
}

static void take_option(struct command *command, int option, char **argv)
{
	static const char *const formats[] = { "text", "json", "html", NULL };
	struct report_question *question = &command->job.question;

	switch (option) {
	case 'n':
		question->slowest = cli_parse_number("--slowest", optarg, 0, REPORT_MAX_SLOWEST);
		command->has_slowest = true;
		break;
	case 'r':
		question->request = optarg;
		break;
	case 'F':
		question->pairing.from = optarg;
		break;
	case 'T':
		question->pairing.to = optarg;
		break;
	case 'K':
		add_key(&question->pairing, optarg);
		break;
	case 't':
		command->job.detail.rows = cli_parse_number("--top", optarg, 0, UINT32_MAX);
		command->has_rows = true;
		break;
	case 'f':
		command->format = cli_parse_choice("--format", optarg, formats);
		break;
	case 'H':
		command->format = FORMAT_HTML;
		if (optarg || names_page(argv[optind]))
			command->output = optarg ?: argv[optind++];
		break;
	case 'o':
		command->output = optarg;
		break;
	default:
		cli_reading_option(&command->job.reading, option, optarg);
	}
}

static void settle_question(struct command *command)
{
	struct report_question *question = &command->job.question;
	const struct report_pairing *pairing = &question->pairing;

	if (!pairing->from != !pairing->to)
		cli_usage_error("--from and --to go together");
	if (pairing->nr_keys && !pairing->from)
		cli_usage_error("--key needs --from and --to");
	if (pairing->from && question->request)
		cli_usage_error("--request and --from both say what a request is; give one");
	if (!command->has_slowest)
		question->slowest = defaults[command->format].slowest ?:
					    (pairing->from || question->request);
}

static void check_output(const struct command *command)
{
	struct stat output, input;
	int i;

	if (!command->output || stat(command->output, &output))
		return;
	for (i = 0; i < command->job.nr_paths; i++) {
		if (!stat(command->job.paths[i], &input) && input.st_dev == output.st_dev &&
		    input.st_ino == output.st_ino)
			cli_usage_error("%s is an input, and would be overwritten",
					command->output);
	}
}

static void parse(struct command *command, int argc, char **argv)
{
	static const struct option options[] = {
		{ "slowest", required_argument, NULL, 'n' },
		{ "request", required_argument, NULL, 'r' },
		{ "from", required_argument, NULL, 'F' },
		{ "to", required_argument, NULL, 'T' },
		{ "key", required_argument, NULL, 'K' },
		{ "top", required_argument, NULL, 't' },
		{ "format", required_argument, NULL, 'f' },
		{ "html", optional_argument, NULL, 'H' },
		{ "output", required_argument, NULL, 'o' },
		CLI_READING_OPTIONS,
		{ 0 },
	};
	int option;

	while ((option = cli_getopt(argc, argv, "o:" CLI_READING_SHORTS, options)) != -1)
		take_option(command, option, argv);
	command->job.nr_paths = argc - optind;
	command->job.paths = argv + optind;
	command->job.detail.has_pictures = command->format == FORMAT_HTML;
	if (!command->has_rows)
		command->job.detail.rows = defaults[command->format].rows;
	if (command->format == FORMAT_HTML && !command->output && isatty(STDOUT_FILENO))
		command->output = DEFAULT_PAGE;
	if (command->output && !strcmp(command->output, "-"))
		command->output = NULL;
	settle_question(command);
	check_output(command);
}

static void write_document(FILE *out, enum format format, const json_t *document)
{
	if (format == FORMAT_TEXT) {
		report_write_text(out, document);
	} else if (format == FORMAT_HTML) {
		report_write_page(out, document);
	} else {
		json_dumpf(document, out, JSON_COMPACT | JSON_ENSURE_ASCII);
		fputc('\n', out);
	}
}

/* The file is opened last, so a report that fails leaves an older one alone. */
static int write_file(const struct command *command, const json_t *document)
{
	FILE *out = fopen(command->output, "we");
	bool has_failed;

	if (!out)
		return cli_error("%s: %m", command->output);
	write_document(out, command->format, document);
	has_failed = ferror(out);
	if (fclose(out) || has_failed)
		return cli_error("%s: %m", command->output);
	if (command->format == FORMAT_HTML)
		cli_note("wrote %s", command->output);
	return 0;
}

static int run_report(int argc, char **argv)
{
	json_t *document = cli_need(json_object());
	struct command command = { 0 };
	int status;

	parse(&command, argc, argv);
	status = report_run(&command.job, document);
	if (!status && command.output)
		status = write_file(&command, document);
	else if (!status)
		write_document(stdout, command.format, document);
	cli_reading_close(&command.job.reading);
	json_decref(document);
	return status;
}

CLI_COMMAND(report) = {
	.name = "report",
	.summary = "say where the time went, and why a request was slow",
	.usage = "[--slowest N] [OPTION...] [FILE...]",
	.help = "Time every span, function and flow, every vCPU and its exits, and say what is missing.\n"
		"With no FILE, read the live producers; '-' is the standard input.\n"
		"\n"
		"      --slowest N      follow the N slowest requests, stage by stage\n"
		"      --request NAME   requests are the flows or spans of this name (a glob). The\n"
		"                       default is all flows, or else the outermost spans that repeat\n"
		"      --from EVENT     requests begin at this event...\n"
		"      --to EVENT       ...and end at this one,\n"
		"      --key FIELD      when it has the same value here; without --key, on that thread\n"
		"      --top N          rows in each table; 0 for all (text: 20)\n"
		"      --format FORMAT  text, json or html\n"
		"      --html [X.html]  one self-contained page, with graphs and timelines\n"
		"  -o, --output FILE    write here, not to the standard output\n" CLI_READING_HELP,
	.examples =
		"  ktrace report --slowest 3 vm.ktrace\n"
		"  ktrace report --html vm.html vm.ktrace\n"
		"  ktrace report --from virtio_blk_handle_read --to virtio_blk_req_complete \\\n"
		"                --key req qemu.ktrace\n",
	.run = run_report,
};
