// SPDX-License-Identifier: MIT
/* ktrace push: sends traces' tables to ClickHouse. */
#include <errno.h>
#include <sys/utsname.h>

#include "identity.h"
#include "push.h"

#define PASSWORD_VARIABLE "KTRACE_CLICKHOUSE_PASSWORD"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

struct request {
	struct push_server server;
	struct cli_reading reading;
	struct cli_requests requests;
	const char *host;
	struct push_identity identity;
	bool creates;
	bool as_one;
	char password[1024];
};

static void ignore_warning(void *context, const char *message)
{
	(void)context;
	(void)message;
}

/* A trace's first events may have no date, so this reads ahead to the first that has one. */
static int find_epoch_offset(const struct request *request, int count, char *const *paths,
			     struct push_origin *origin)
{
	struct cli_reading reading = request->reading;
	const struct ktrace_read_event *event;

	reading.options.warn = ignore_warning;
	reading.status = cli_reading_open(&reading, count, paths);
	while (!reading.status && !origin->has_epoch && (event = cli_reading_next(&reading))) {
		origin->has_epoch = event->realtime;
		origin->epoch_offset = event->realtime - event->ts;
	}
	ktrace_reader_free(reading.reader);
	return reading.status;
}

/* The @count files are one trace. */
static int push_files(struct request *request, int count, char **paths)
{
	struct cli_reading reading = request->reading;
	struct push_origin origin = { .path = paths[0],
				      .host = request->host,
				      .requests = request->requests };
	int status = push_identity_files(&request->identity, count, paths, &origin.trace);

	if (!status)
		status = find_epoch_offset(request, count, paths, &origin);
	if (!status)
		status = cli_reading_open(&reading, count, paths);
	if (!status)
		push_trace(&request->server, &reading, &origin);
	ktrace_reader_free(reading.reader);
	return status;
}

/* The file's first line. */
static const char *read_password(const char *path, char *line, int size)
{
	FILE *file = fopen(path, "re");

	if (!file || (!fgets(line, size, file) && ferror(file)))
		exit(cli_error("%s: %s", path, strerror(errno)));
	fclose(file);
	line[strcspn(line, "\r\n")] = '\0';
	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		return line + strlen(BYTE_ORDER_MARK);
	return line;
}

static const char *parse_name(const char *option, const char *text)
{
	if (!*text || text[strspn(text, NAME_CHARACTERS)])
		cli_usage_error("%s takes letters, digits, _ and -, not '%s'", option, text);
	return text;
}

/* The messages do not repeat a URL that may hold a password. */
static const char *parse_url(const char *text)
{
	if (strpbrk(text, "@?#"))
		cli_usage_error(
			"the URL can hold no user, password or query: see --user and --password-file");
	if (strncmp(text, "http://", strlen("http://")) &&
	    strncmp(text, "https://", strlen("https://")))
		cli_usage_error("the URL must start with http:// or https://");
	return text;
}

static void take_reading_option(struct request *request, int option, const char *argument)
{
	if (!cli_requests_option(&request->requests, option, argument))
		cli_reading_option(&request->reading, option, argument);
	if ((option == CLI_OPTION_SINCE || option == CLI_OPTION_UNTIL) && *argument == '-')
		cli_usage_error("'%s' is another time at each push: give a date", argument);
	push_identity_option(&request->identity, option, argument);
}

static void take_option(struct request *request, int option, const char *argument)
{
	struct push_server *server = &request->server;

	switch (option) {
	case 'U':
		server->url = parse_url(argument);
		break;
	case 'u':
		server->user = argument;
		break;
	case 'P':
		server->password = read_password(argument, request->password,
						 sizeof(request->password));
		break;
	case 'A':
		server->ca_file = argument;
		break;
	case 'D':
		server->database = parse_name("--database", argument);
		break;
	case 'L':
		server->cluster = parse_name("--cluster", argument);
		break;
	case 'R':
		server->retries = cli_parse_number("--retries", argument, 0, 1000000);
		break;
	case 'H':
		request->host = argument;
		break;
	case 'C':
		request->creates = true;
		break;
	case '1':
		request->as_one = true;
		break;
	default:
		take_reading_option(request, option, argument);
	}
}

static int run_push(int argc, char **argv)
{
	static const struct option options[] = {
		CLI_READING_OPTIONS,
		CLI_REQUEST_OPTIONS,
		{ "clickhouse", required_argument, NULL, 'U' },
		{ "user", required_argument, NULL, 'u' },
		{ "password-file", required_argument, NULL, 'P' },
		{ "ca-file", required_argument, NULL, 'A' },
		{ "database", required_argument, NULL, 'D' },
		{ "cluster", required_argument, NULL, 'L' },
		{ "retries", required_argument, NULL, 'R' },
		{ "host", required_argument, NULL, 'H' },
		{ "create", no_argument, NULL, 'C' },
		{ "as-one", no_argument, NULL, '1' },
		{ 0 },
	};
	struct request request = {
		.server = { .user = "default", .database = "ktrace", .retries = 8 }
	};
	struct utsname machine;
	int option, step, status = 0;

	request.reading.options.flags = KTRACE_READ_BACKGROUND;
	uname(&machine);
	request.host = machine.nodename;
	request.server.password = getenv(PASSWORD_VARIABLE) ?: "";
	while ((option = cli_getopt(argc, argv, CLI_READING_SHORTS, options)) != -1)
		take_option(&request, option, optarg);
	cli_requests_check(&request.requests);
	if (!request.server.url)
		cli_usage_error("--clickhouse is needed, with the server's URL");
	if (optind == argc && !request.creates)
		cli_usage_error("name a trace to push; 'ktrace record' makes one");
	step = request.as_one ? argc - optind : 1;
	if (request.reading.inputs.nr_guests && optind + step != argc)
		cli_usage_error(
			"--guest-trace belongs to one trace: name one FILE, or add --as-one");
	if (push_identity_guests(&request.identity, &request.reading.inputs))
		exit(EXIT_FAILURE);
	push_connect(&request.server);
	if (request.creates)
		push_create_tables(&request.server);
	for (int i = optind; i < argc; i += step)
		status |= push_files(&request, step, argv + i);
	push_disconnect(&request.server);
	push_identity_clear(&request.identity);
	cli_reading_close(&request.reading);
	return status;
}

CLI_COMMAND(push) = {
	.name = "push",
	.summary = "send traces' tables to ClickHouse",
	.usage = "--clickhouse URL [OPTION...] FILE...",
	.help = "Send the tables of ktrace query. Each FILE is a trace of its own, and counts once\n"
		"however often it is pushed.\n"
		"\n"
		"      --clickhouse URL the server's HTTP or HTTPS address\n"
		"      --as-one         the FILEs are one trace, such as a host's and QEMU's log\n"
		"      --create         make the database and the tables, if they are missing\n"
		"      --cluster NAME   with --create: as a shard of this cluster\n"
		"      --database NAME  instead of ktrace\n"
		"      --host NAME      where the traces were recorded, if not on this machine\n"
		"      --user NAME      instead of default\n"
		"      --password-file FILE\n"
		"                       instead of " PASSWORD_VARIABLE "\n"
		"      --ca-file FILE   the certificates to trust, instead of the system's\n"
		"      --retries N      how often to try a request again (8)\n" CLI_REQUEST_HELP
			CLI_READING_HELP,
	.examples = "  ktrace push --clickhouse http://localhost:8123 --create vm.ktrace\n",
	.run = run_push,
};
