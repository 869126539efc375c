// SPDX-License-Identifier: MIT
/* ktrace report: its options, and where its output goes. */
#include <unistd.h>

#include "cli/output.h"
#include "cli/requests.h"
#include "passes.h"

#define DEFAULT_PAGE "ktrace-report.html"
#define MAX_SLOWEST 1000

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
	struct cli_requests requests;
	enum format format;
	const char *output;
	bool force;
	bool has_format;
	bool has_rows;
};

static bool names_page(const char *path)
{
	const char *dot = path ? strrchr(path, '.') : NULL;

	return dot && (!strcmp(dot, ".html") || !strcmp(dot, ".htm"));
}

static void take_option(struct command *command, int option, char **argv)
{
	static const char *const formats[] = { "text", "json", "html", NULL };
	struct analysis_config *question = &command->job.question;

	switch (option) {
	case 'n':
		question->slowest = cli_parse_number("--slowest", optarg, 0, MAX_SLOWEST);
		command->job.has_slowest = true;
		break;
	case 'b':
		if (command->job.by || !*optarg)
			cli_usage_error("--by takes the name of one field");
		command->job.by = optarg;
		break;
	case 'B':
		if (command->job.nr_baselines == REPORT_MAX_BASELINES)
			cli_usage_error("--baseline is given more than %d times",
					REPORT_MAX_BASELINES);
		command->job.baselines[command->job.nr_baselines++] = optarg;
		break;
	case 't':
		command->job.detail.rows = cli_parse_number("--top", optarg, 0, UINT32_MAX);
		command->has_rows = true;
		break;
	case 'f':
		command->format = cli_parse_choice("--format", optarg, formats);
		command->has_format = true;
		break;
	case 'H':
		command->format = FORMAT_HTML;
		if (optarg || names_page(argv[optind]))
			command->output = optarg ?: argv[optind++];
		break;
	case 'o':
		command->output = optarg;
		break;
	case 'W':
		command->force = true;
		break;
	default:
		if (!cli_requests_option(&command->requests, option, optarg))
			cli_reading_option(&command->job.reading, option, optarg);
	}
}

static void settle_question(struct command *command)
{
	struct analysis_config *question = &command->job.question;

	cli_requests_check(&command->requests);
	question->request_name = command->requests.name;
	question->pairing = command->requests.pairing;
	if (!command->job.has_slowest)
		question->slowest = defaults[command->format].slowest ?:
					    (question->pairing.from || question->request_name);
}

static void check_baseline(const struct command *command)
{
	const struct report_job *job = &command->job;

	if (job->reading.inputs.nr_guests)
		cli_usage_error(
			"--guest-trace would belong to only one of two runs; join each run's files with 'ktrace merge' first");
	cli_output_refuse_inputs(command->output ?: "-", job->nr_baselines, job->baselines);
}

static void parse(struct command *command, int argc, char **argv)
{
	static const struct option options[] = {
		{ "slowest", required_argument, NULL, 'n' },
		CLI_REQUEST_OPTIONS,
		{ "by", required_argument, NULL, 'b' },
		{ "baseline", required_argument, NULL, 'B' },
		{ "top", required_argument, NULL, 't' },
		{ "format", required_argument, NULL, 'f' },
		{ "html", optional_argument, NULL, 'H' },
		{ "output", required_argument, NULL, 'o' },
		{ "force", no_argument, NULL, 'W' },
		CLI_READING_OPTIONS,
		{ 0 },
	};
	int option;

	while ((option = cli_getopt(argc, argv, "o:" CLI_READING_SHORTS, options)) != -1)
		take_option(command, option, argv);
	command->job.nr_paths = argc - optind;
	command->job.paths = argv + optind;
	if (!command->has_format && names_page(command->output))
		command->format = FORMAT_HTML;
	command->job.detail.has_pictures = command->format == FORMAT_HTML;
	if (!command->has_rows)
		command->job.detail.rows = defaults[command->format].rows;
	if (command->format == FORMAT_HTML && !command->output && isatty(STDOUT_FILENO))
		command->output = DEFAULT_PAGE;
	if (command->output && !strcmp(command->output, "-"))
		command->output = NULL;
	settle_question(command);
	cli_output_refuse_inputs(command->output ?: "-", command->job.nr_paths, command->job.paths);
	if (command->job.nr_baselines)
		check_baseline(command);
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

static int write_file(const struct command *command, const json_t *document)
{
	static const struct cli_output_shape shape = { .is_text = true };
	struct cli_output output;
	int error;
	FILE *out;

	if (cli_output_open(&output, command->output, &shape, command->force))
		return EXIT_FAILURE;
	out = cli_need(fdopen(dup(output.fd), "w"));
	write_document(out, command->format, document);
	error = fflush(out) || ferror(out) ? cli_output_fail(&output, -errno) : 0;
	fclose(out);
	error = error ?: cli_output_finish(&output);
	cli_output_close(&output);
	if (error)
		return EXIT_FAILURE;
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
		"      --key FIELD,...  when it has the same values here; without --key, on that thread\n"
		"      --by FIELD       time spans and requests for each value of a field, such as queue\n"
		"      --baseline FILE  say what changed since this run; repeat it for the run's other files\n"
		"      --top N          rows in each table; 0 for all (text: 20)\n"
		"      --format FORMAT  text, json or html\n"
		"      --html [X.html]  one self-contained page, with graphs and timelines\n"
		"  -o, --output FILE    write here, not to the standard output\n"
		"      --force          replace FILE, instead of renaming it to FILE.old\n" CLI_READING_HELP,
	.examples =
		"  ktrace report --slowest 3 vm.ktrace\n"
		"  ktrace report --instance shop --by queue host.ktrace\n"
		"  ktrace report --baseline good.ktrace bad.ktrace\n"
		"  ktrace report --html vm.html vm.ktrace\n"
		"  ktrace report --from virtio_blk_handle_read --to virtio_blk_req_complete \\\n"
		"                --key req qemu.ktrace\n",
	.run = run_report,
};
