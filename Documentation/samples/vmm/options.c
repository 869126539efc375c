// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <err.h>
#include <errno.h>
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
	"      --tsc-jump CYCLES  add CYCLES to the TSC of vCPU 0, and twice that to vCPU 1's\n"
	"      --tsc-jump-request N  once request N is served (1)\n"
	"      --help, --version\n"
	"\n"
	"A 64-bit guest that traces itself, on two vCPUs that have a device each:\n"
	"  -g, --guest ELF        run it: the build leaves it in ktrace-sample-guest\n"
	"      --guest-buffer FILE  keep the memory that it records to in FILE\n"
	"      --guest-dump FILE  have it write its trace to FILE at the end\n"
	"      --guest-ring KIB   each vCPU's ring, a power of two from 16 to 262144 (4096)\n"
	"      --guest-stop       have it stop recording when a ring is full, not overwrite\n"
	"      --guest-crash N    have it crash in vCPU 0's request N\n"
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
	{ "tsc-jump", required_argument, NULL, 'j' },
	{ "tsc-jump-request", required_argument, NULL, 'J' },
	{ "guest", required_argument, NULL, 'g' },
	{ "guest-buffer", required_argument, NULL, 'b' },
	{ "guest-dump", required_argument, NULL, 'D' },
	{ "guest-ring", required_argument, NULL, 'R' },
	{ "guest-stop", no_argument, NULL, 's' },
	{ "guest-crash", required_argument, NULL, 'c' },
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

static int64_t parse_cycles(const char *text)
{
	long long value;
	char *end;

	errno = 0;
	value = strtoll(text, &end, 10);
	if (errno || end == text || *end)
		errx(EXIT_USAGE, "'%s' is not a number of cycles", text);
	return value;
}

static uint32_t parse_ring(const char *text)
{
	uint32_t kib = parse_number(text);

	if (kib < 16 || kib > 262144 || kib & (kib - 1))
		errx(EXIT_USAGE, "--guest-ring takes a power of two from 16 to 262144, not %u",
		     kib);
	return kib;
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
	case 'j':
		options->tsc_jump = parse_cycles(value);
		break;
	case 'J':
		options->tsc_jump_request = parse_number(value);
		break;
	case 'g':
		options->guest = value;
		break;
	case 'b':
		options->guest_buffer = value;
		break;
	case 'D':
		options->guest_dump = value;
		break;
	case 'R':
		options->guest_ring_kib = parse_ring(value);
		break;
	case 's':
		options->guest_stop = true;
		break;
	case 'c':
		options->crash_request = parse_number(value);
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

	*options = (struct options){ .requests = 3,
				     .delay_request = 2,
				     .delay_ms = 50,
				     .tsc_jump_request = 1,
				     .guest_ring_kib = 4096 };
	while ((key = getopt_long(argc, argv, "n:uwi:g:h", long_options, NULL)) != -1)
		apply(options, key, optarg);
	if (optind < argc)
		errx(EXIT_USAGE, "unexpected argument '%s'; try --help", argv[optind]);
	if (!options->guest && (options->guest_buffer || options->guest_dump ||
				options->guest_stop || options->crash_request))
		errx(EXIT_USAGE, "the --guest-* options need --guest");
	if (options->delay_stage &&
	    (!options->delay_request || options->delay_request > options->requests))
		errx(EXIT_USAGE, "cannot delay request %u: they are numbered from 1 to %u",
		     options->delay_request, options->requests);
}
