// SPDX-License-Identifier: MIT
/* Messages, and text that must stay text. */
#include <stdarg.h>
#include <string.h>

#include "cli.h"

size_t cli_utf8_length(const char *text, size_t room)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length, i;
	uint32_t code;

	if (!room || bytes[0] < 0x80)
		return room ? 1 : 0;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;
	length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	code = bytes[0] & (0x7f >> length);
	for (i = 1; i < length; i++) {
		if (i >= room || (bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < least[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return length;
}

/* C0 and C1 controls, line separators, and the marks that reorder a line's text. */
static bool is_control(const unsigned char *c, size_t length)
{
	if (length == 1)
		return c[0] < ' ' || c[0] == 0x7f;
	if (length == 2)
		return c[0] == 0xc2 && c[1] < 0xa0;
	return c[0] == 0xe2 && ((c[1] == 0x80 && c[2] >= 0xa8 && c[2] <= 0xae) ||
				(c[1] == 0x81 && c[2] >= 0xa6 && c[2] <= 0xa9));
}

static size_t print_escape(FILE *out, unsigned char byte)
{
	static const char names[] = { ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r' };
	bool named = byte < sizeof(names) && names[byte];

	if (out && named)
		fprintf(out, "\\%c", names[byte]);
	else if (out)
		fprintf(out, "\\x%02x", byte);
	return named ? 2 : 4;
}

size_t cli_print_safe(FILE *out, const char *text, size_t length)
{
	size_t width = 0, at = 0;

	while (at < length) {
		size_t start = at, step;

		while ((step = cli_utf8_length(text + at, length - at)) &&
		       !is_control((const unsigned char *)text + at, step)) {
			at += step;
			width++;
		}
		if (out)
			fwrite(text + start, 1, at - start, out);
		if (at < length)
			width += print_escape(out, text[at++]);
	}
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
	if (!pointer)
		exit(cli_error("out of memory"));
	return pointer;
}
