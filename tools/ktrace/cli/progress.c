// SPDX-License-Identifier: MIT
/* The progress line. A terminal gets one line that changes. A log gets lines, ever more rarely. */
#include <stdarg.h>
#include <unistd.h>

#include "cli.h"
#include "common/host.h"

#define SECOND 1000000000ULL
#define MAX_LOG_PAUSE (600 * SECOND)

static uint64_t began, due;
static bool is_shown;

void cli_progress_start(uint64_t log_delay)
{
	began = ktrace_host_time(CLOCK_MONOTONIC);
	due = began + (isatty(STDERR_FILENO) ? SECOND : log_delay);
}

bool cli_progress_is_due(void)
{
	return ktrace_host_time(CLOCK_MONOTONIC) >= due;
}

void cli_progress_show(const char *format, ...)
{
	uint64_t now = ktrace_host_time(CLOCK_MONOTONIC);
	char line[200];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	if (!isatty(STDERR_FILENO)) {
		due = now + ktrace_min(now - began, MAX_LOG_PAUSE);
		cli_note("%s", line);
		return;
	}
	due = now + SECOND / 4;
	if (tcgetpgrp(STDERR_FILENO) == getpgrp()) {
		fprintf(stderr, "\033[K%s: %s\r", cli_name(), line);
		is_shown = true;
	}
}

void cli_progress_hide(void)
{
	if (is_shown)
		fputs("\033[K", stderr);
	is_shown = false;
}
