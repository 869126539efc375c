// SPDX-License-Identifier: MIT
/* Messages, and text that must stay text. */
#include <stdarg.h>
#include <string.h>

#include "cli.h"
#include "common/format/text.h"

size_t cli_print_safe(FILE *out, const char *text, size_t length)
{
	struct ktrace_text safe = { .room = length * KTRACE_ESCAPE_GROWTH + 1 };
	size_t width = 0, i;

	safe.data = cli_need(malloc(safe.room));
	ktrace_text_escaped(&safe, text, length);
	if (out)
		fwrite(safe.data, 1, safe.length, out);
	for (i = 0; i < safe.length; i++)
		width += (safe.data[i] & 0xc0) != 0x80;
	free(safe.data);
	return width;
}

void cli_print_column(FILE *out, const char *text, size_t width)
{
	size_t used = cli_print_safe(out, text, strlen(text));

	if (used < width)
		fprintf(out, "%*s", (int)(width - used), "");
}

const char *cli_format_size(char text[CLI_SIZE_TEXT], uint64_t bytes)
{
	const char *prefix = "KMGTPE";
	double value = (double)bytes / 1024;

	while (value >= 1024) {
		value /= 1024;
		prefix++;
	}
	if (bytes < 1024)
		snprintf(text, CLI_SIZE_TEXT, "%u B", (unsigned int)bytes);
	else
		snprintf(text, CLI_SIZE_TEXT, "%.1f %ciB", value, *prefix);
	return text;
}

__attribute__((format(printf, 2, 0))) static void say(const char *label, const char *format,
						      va_list args)
{
	char message[4096];

	vsnprintf(message, sizeof(message), format, args);
	cli_progress_hide();
	fflush(stdout);
	fprintf(stderr, "%s: %s", cli_name(), label);
	cli_print_safe(stderr, message, strlen(message));
	fputc('\n', stderr);
}

int cli_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say("", format, args);
	va_end(args);
	return EXIT_FAILURE;
}

void cli_warn(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say("warning: ", format, args);
	va_end(args);
}

void cli_note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say("", format, args);
	va_end(args);
}

void cli_usage_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say("", format, args);
	va_end(args);
	fprintf(stderr, "Try '%s --help'.\n", cli_name());
	exit(EXIT_USAGE);
}

void cli_warn_callback(void *context, const char *message)
{
	(void)context;
	cli_warn("%s", message);
}

void *cli_need(void *pointer)
{
	if (pointer)
		return pointer;
	fprintf(stderr, "%s: out of memory\n", cli_name());
	exit(EXIT_FAILURE);
}

char *cli_format(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return cli_need(text);
}
