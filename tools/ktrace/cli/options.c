// SPDX-License-Identifier: MIT
/* Options and their values. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "cli.h"
#include "common/nearest.h"

#define MAX_OPTIONS 64
#define MAX_PID (1 << 22)
#define SECOND 1000000000ULL

enum {
	OPTION_HELP = INT_MAX - 1,
	OPTION_VERSION
};

struct unit {
	const char *names; /* each between blanks */
	uint64_t factor;
};

static const struct unit duration_units[] = {
	{ " ns ", 1 },
	{ " us \xc2\xb5s \xce\xbcs ", 1000 },
	{ " ms ", 1000000 },
	{ " s sec ", SECOND },
	{ " m min ", 60 * SECOND },
	{ " h ", 3600 * SECOND },
	{ " d ", 86400 * SECOND },
	{ NULL, 0 },
};

static const struct unit size_units[] = {
	{ "  b ", 1 },
	{ " k kb kib ", 1ULL << 10 },
	{ " m mb mib ", 1ULL << 20 },
	{ " g gb gib ", 1ULL << 30 },
	{ " t tb tib ", 1ULL << 40 },
	{ NULL, 0 },
};

/* Names are compared without their dashes, which would make all short ones look alike. */
static _Noreturn void refuse_long_option(const char *word, const struct option *options)
{
	char name[KTRACE_MAX_NAME], text[KTRACE_NEAREST_TEXT];
	struct ktrace_nearest nearest;
	unsigned int i;

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word + 2, "="), word + 2);
	ktrace_nearest_start(&nearest, name);
	for (; options->name; options++)
		ktrace_nearest_offer(&nearest, "", options->name);
	for (i = 0; i < nearest.count; i++) {
		memmove(nearest.names[i] + 2, nearest.names[i], strlen(nearest.names[i]) + 1);
		memset(nearest.names[i], '-', 2);
	}
	cli_usage_error("there is no option '%s'%s", word, ktrace_nearest_text(&nearest, text));
}

static _Noreturn void refuse_option(int result, char **argv, int before,
				    const struct option *options)
{
	/* Within a cluster of short options, optind has not moved on. */
	const char *word = optind > before ? argv[optind - 1] : "";
	char letter[] = { '-', (char)optopt, '\0' };
	bool is_long = !strncmp(word, "--", 2);

	if (result == ':')
		cli_usage_error("%s needs a value", is_long ? word : letter);
	if (is_long && optopt)
		cli_usage_error("%.*s takes no value", (int)strcspn(word, "="), word);
	if (is_long)
		refuse_long_option(word, options);
	cli_usage_error("there is no option '%s'", letter);
}

int cli_getopt(int argc, char **argv, const char *shorts, const struct option *longs)
{
	struct option all[MAX_OPTIONS + 1] = { { "help", no_argument, NULL, OPTION_HELP },
					       { "version", no_argument, NULL, OPTION_VERSION } };
	int mode = *shorts == '+' || *shorts == '-';
	int count = 2, before = optind, result;
	char letters[3 * MAX_OPTIONS];

	while (longs && longs->name && count < MAX_OPTIONS)
		all[count++] = *longs++;
	snprintf(letters, sizeof(letters), "%.*s:%sh", mode, shorts, shorts + mode);
	opterr = 0;
	result = getopt_long(argc, argv, letters, all, NULL);
	if (result == OPTION_HELP || (result == 'h' && !strchr(shorts, 'h')))
		cli_show_help();
	if (result == OPTION_VERSION)
		cli_show_version();
	if (result == '?' || result == ':')
		refuse_option(result, argv, before, all);
	return result;
}

void cli_no_more_arguments(int argc, char **argv)
{
	if (optind < argc)
		cli_usage_error("did not expect '%s'", argv[optind]);
}

uint64_t cli_parse_number(const char *option, const char *text, uint64_t min, uint64_t max)
{
	unsigned long long value;
	char *end;

	errno = 0;
	value = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno || value < min || value > max)
		cli_usage_error("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
				option, min, max, text);
	return value;
}

uint32_t cli_parse_pid(const char *option, const char *text)
{
	if (!*text || text[strspn(text, "0123456789")])
		cli_usage_error("%s takes one process ID, not '%s'", option, text);
	return cli_parse_number(option, text, 1, MAX_PID);
}

static uint64_t unit_factor(const struct unit *unit, const char *name)
{
	char word[16];

	if (strlen(name) > sizeof(word) - 3 || strchr(name, ' '))
		return 0;
	snprintf(word, sizeof(word), " %s ", name);
	while (unit->names && !strcasestr(unit->names, word))
		unit++;
	return unit->factor;
}

/* In integers, so that 0.1s is exact. Zero needs no unit. */
static int scan_quantity(const char *text, const struct unit *units, uint64_t *result)
{
	unsigned __int128 digits = 0, scale = 1;
	bool point = false;
	uint64_t factor;
	int count = 0;

	for (; isdigit((unsigned char)*text) || (*text == '.' && !point); text++) {
		if (*text == '.') {
			point = true;
			continue;
		}
		if (++count > 24)
			return -ERANGE;
		digits = digits * 10 + (*text - '0');
		scale *= point ? 10 : 1;
	}
	factor = unit_factor(units, text + (*text == ' '));
	if (!count || (!factor && (digits || *text)))
		return -EINVAL;
	digits = digits * factor / scale;
	if (digits > INT64_MAX)
		return -ERANGE;
	*result = digits;
	return 0;
}

int cli_scan_duration(const char *text, uint64_t *ns)
{
	return scan_quantity(text, duration_units, ns);
}

int cli_scan_size(const char *text, uint64_t *bytes)
{
	return scan_quantity(text, size_units, bytes);
}

static uint64_t parse_quantity(const char *option, const char *text, const struct unit *units,
			       const char *expected)
{
	uint64_t value = 0;
	int err = scan_quantity(text, units, &value);

	if (err == -ERANGE)
		cli_usage_error("'%s' is too large for %s", text, option);
	if (err)
		cli_usage_error("%s takes %s, not '%s'", option, expected, text);
	return value;
}

uint64_t cli_parse_duration(const char *option, const char *text)
{
	return parse_quantity(option, text, duration_units,
			      "a duration with a unit (ns, us, ms, s, m, h or d), such as 1.5s");
}

uint64_t cli_parse_size(const char *option, const char *text)
{
	return parse_quantity(option, text, size_units, "a size such as 4096, 64K, 16M or 1.5G");
}

int cli_parse_choice(const char *option, const char *text, const char *const *choices)
{
	char list[512] = "";
	size_t length = 0;
	int i;

	for (i = 0; choices[i]; i++) {
		const char *separator = choices[i + 1] ? ", " : " or ";

		if (!strcmp(text, choices[i]))
			return i;
		if (length < sizeof(list))
			length += snprintf(list + length, sizeof(list) - length, "%s%s",
					   i ? separator : "", choices[i]);
	}
	cli_usage_error("%s takes %s, not '%s'", option, list, text);
}

bool cli_parse_is_json(const char *text)
{
	static const char *const formats[] = { "text", "json", NULL };

	return cli_parse_choice("--format", text, formats) == 1;
}
