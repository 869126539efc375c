// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "options.h"

#define EXIT_USAGE 2

static const char usage[] =
	"Usage: ktrace-sample-vmm [OPTION...]\n"
	"A small VMM, annotated with ktrace, whose guest sends requests to a port-I/O device.\n"
	"\n"
	"  -n, --requests N       serve N requests (3)\n"
	"  -u, --until-input      serve requests until a line, or the end, of standard input\n"
	"  -w, --wait             print 'ready', and start after a line of standard input\n"
	"  -i, --interval MS      pause before each request (0)\n"
	"      --delay STAGE      make one request slow in: guest, handler or worker\n"
	"      --delay-request N  which one (2)\n"
	"      --delay-ms MS      by how much (50)\n"
	"      --help, --version\n"
	"\n"
	"Example: trace-cmd record -e kvm ktrace-sample-vmm -n 10 --delay worker\n";

static const struct option long_options[] = {
	{ "requests", required_argument, NULL, 'n' },
	{ "until-input", no_argument, NULL, 'u' },
	{ "wait", no_argument, NULL, 'w' },
	{ "interval", required_argument, NULL, 'i' },
	{ "delay", required_argument, NULL, 'd' },
	{ "delay-request", required_argument, NULL, 'r' },
	{ "delay-ms", required_argument, NULL, 'm' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{},
};

static uint32_t parse_number(const char *text)
{
	char *end;
	unsigned long long value = strtoull(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || value > UINT32_MAX)
		errx(EXIT_USAGE, "'%s' is not a number from 0 to %u", text, UINT32_MAX);
	return value;
}

static enum stage parse_stage(const char *text)
{
	if (!strcmp(text, "guest"))
		return STAGE_GUEST;
	if (!strcmp(text, "handler"))
		return STAGE_HANDLER;
	if (!strcmp(text, "worker"))
		return STAGE_WORKER;
	errx(EXIT_USAGE, "--delay takes guest, handler or worker, not '%s'", text);
}

static void apply(struct options *options, int key, const char *value)
{
	switch (key) {
	case 'n':
		options->requests = parse_number(value);
		break;
	case 'u':
		options->until_input = true;
		options->requests = UINT32_MAX;
		break;
	case 'w':
		options->wait = true;
		break;
	case 'i':
		options->interval_ms = parse_number(value);
		break;
	case 'd':
		options->delay_stage = parse_stage(value);
		break;
	case 'r':
		options->delay_request = parse_number(value);
		break;
	case 'm':
		options->delay_ms = parse_number(value);
		break;
	case 'h':
		fputs(usage, stdout);
		exit(EXIT_SUCCESS);
	case 'V':
		puts("ktrace-sample-vmm " KTRACE_VERSION);
		exit(EXIT_SUCCESS);
	default:
		errx(EXIT_USAGE, "try --help");
	}
}

void options_parse(struct options *options, int argc, char **argv)
{
	int key;

	*options = (struct options){ .requests = 3, .delay_request = 2, .delay_ms = 50 };
	while ((key = getopt_long(argc, argv, "n:uwi:h", long_options, NULL)) != -1)
		apply(options, key, optarg);
	if (optind < argc)
		errx(EXIT_USAGE, "unexpected argument '%s'; try --help", argv[optind]);
	if (options->delay_stage &&
	    (!options->delay_request || options->delay_request > options->requests))
		errx(EXIT_USAGE, "cannot delay request %u: they are numbered from 1 to %u",
		     options->delay_request, options->requests);
}
