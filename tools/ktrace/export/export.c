// SPDX-License-Identifier: MIT
/* ktrace export: writes a trace in another tool's format. */
#include "analysis/analysis.h"
#include "cli/reading.h"
#include "export.h"

static const struct export_format *const formats[] = {
	&export_perfetto,    &export_chrome, &export_uftrace, &export_ctf,
	&export_simpletrace, &export_folded, &export_sqlite,  &export_csv,
};

struct request {
	const struct export_format *format;
	const char *path;
	bool force;
	struct cli_reading reading;
	struct cli_requests requests;
};

struct pump {
	struct export_job job;
	struct cli_reading *reading;
	struct ktrace_read_event moved;
	__u64 shift;
	__u64 lost;
	bool keeps_times;
	bool has_chosen;
};

/* Each boot's clock starts anew, and no format can go back in time. */
static const struct ktrace_read_event *move_later(struct pump *pump,
						  const struct ktrace_read_event *event)
{
	if (event->ts + pump->shift < pump->job.end) {
		pump->shift = pump->job.end - event->ts;
		cli_warn("the trace spans a reboot: the times after it are moved on by %llu ns",
			 pump->shift);
	}
	pump->moved = *event;
	pump->moved.ts += pump->shift;
	return &pump->moved;
}

/* Returns NULL at the end. */
static const struct ktrace_read_event *next_event(struct pump *pump)
{
	const struct ktrace_read_event *event = cli_reading_next(pump->reading);

	if (pump->reading->status)
		exit(pump->reading->status);
	if (!event)
		return NULL;
	if (!pump->keeps_times && (pump->shift || event->ts < pump->job.end))
		event = move_later(pump, event);
	pump->has_chosen |= !analysis_is_background(event);
	if (event->type->kind == KTRACE_READ_LOST && !analysis_is_background(event))
		pump->lost += ktrace_min(event->count, ~pump->lost);
	pump->job.end = event->ts;
	return event;
}

static void warn_of_nothing(const struct request *request, int count, char *const *paths)
{
	const char *name = count == 1 ? paths[0] : "the inputs";

	if (cli_reading_is_filtered(&request->reading))
		cli_warn("%s: no events match, so the export is empty", name);
	else
		cli_warn("%s: there are no events, so the export is empty", name);
}

static void convert(struct request *request, int count, char *const *paths)
{
	const struct export_format *format = request->format;
	struct pump pump = { .job.reader = request->reading.reader, .reading = &request->reading };
	const struct ktrace_read_event *event;
	void *state;

	pump.job.requests = request->requests;
	pump.keeps_times = format->keeps_times;
	pump.job.output = export_output_open(request->path, &format->shape, format->companion,
					     request->force);
	event = next_event(&pump);
	if (event) {
		pump.job.start = event->ts;
		pump.job.epoch_offset = event->realtime - ktrace_min(event->ts, event->realtime);
	}
	state = format->open(&pump.job);
	for (; event; event = next_event(&pump))
		format->put(state, event);
	format->close(state);
	export_output_commit(pump.job.output);
	if (!pump.has_chosen && !pump.job.has_requests)
		warn_of_nothing(request, count, paths);
	if (pump.lost)
		cli_warn("%llu events were lost while the trace was recorded", pump.lost);
}

static const struct export_format *parse_format(const char *text)
{
	const char *names[KTRACE_ARRAY_SIZE(formats) + 1] = { 0 };
	size_t i;

	for (i = 0; i < KTRACE_ARRAY_SIZE(formats); i++)
		names[i] = formats[i]->name;
	return formats[cli_parse_choice("--format", text, names)];
}

static void parse_options(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		CLI_READING_OPTIONS,
		CLI_REQUEST_OPTIONS,
		{ "format", required_argument, NULL, 'F' },
		{ "output", required_argument, NULL, 'o' },
		{ "force", no_argument, NULL, 'f' },
		{ 0 },
	};
	int option;

	while ((option = cli_getopt(argc, argv, CLI_READING_SHORTS "o:", options)) != -1) {
		if (option == 'F')
			request->format = parse_format(optarg);
		else if (option == 'o')
			request->path = optarg;
		else if (option == 'f')
			request->force = true;
		else if (!cli_requests_option(&request->requests, option, optarg))
			cli_reading_option(&request->reading, option, optarg);
	}
	if (!request->format)
		cli_usage_error(
			"--format is needed: perfetto, chrome, uftrace, ctf, simpletrace, folded, sqlite or csv");
	cli_requests_check(&request->requests);
	if ((request->requests.name || request->requests.pairing.from) &&
	    request->format != &export_sqlite && request->format != &export_csv)
		cli_usage_error("--request and --from are for the formats sqlite and csv");
	if (!request->path || !*request->path)
		cli_usage_error("-o is needed, with the name of the output");
	if (optind == argc)
		cli_usage_error("name a trace to export; 'ktrace record' makes one");
}

static int run_export(int argc, char **argv)
{
	struct request request = { 0 };
	int status;

	parse_options(argc, argv, &request);
	cli_output_refuse_inputs(request.path, argc - optind, argv + optind);
	if (request.format->companion) {
		char *second = cli_format("%s%s", request.path, request.format->companion);

		cli_output_refuse_inputs(second, argc - optind, argv + optind);
		free(second);
	}
	request.reading.options.flags |= request.format->read_flags;
	status = cli_reading_open(&request.reading, argc - optind, argv + optind);
	if (!status)
		convert(&request, argc - optind, argv + optind);
	cli_reading_close(&request.reading);
	return status;
}

CLI_COMMAND(export) = {
	.name = "export",
	.summary = "write a trace in the format of another tool",
	.usage = "--format FORMAT -o OUT [OPTION...] FILE...",
	.help = "Convert traces for another viewer. Several FILEs become one timeline; - is the\n"
		"standard input. OUT appears once it is whole, and an older one becomes OUT.old.\n"
		"\n"
		"      --format FORMAT  perfetto     protobuf, for ui.perfetto.dev\n"
		"                       chrome       JSON, for Perfetto and Tracy's importer\n"
		"                       uftrace      a folder, for uftrace replay, report and graph\n"
		"                       ctf          a folder, for babeltrace2\n"
		"                       simpletrace  QEMU's, declared in OUT.trace-events\n"
		"                       folded       stacks and their ns, for flame graphs\n"
		"                       sqlite       a database with the tables of ktrace query\n"
		"                       csv          a folder with the same tables\n"
		"  -o, --output OUT     where to write; - is the standard output\n"
		"      --force          replace an older OUT\n" CLI_REQUEST_HELP CLI_READING_HELP,
	.examples =
		"  ktrace export --format perfetto -o vm.pftrace vm.ktrace\n"
		"  ktrace export --format chrome --since +2s --until +2.5s -o slow.json vm.ktrace\n"
		"  ktrace export --format folded -o - vm.ktrace | flamegraph.pl > vm.svg\n",
	.run = run_export,
};
