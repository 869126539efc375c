// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#include "common/host.h"
#include "producer.h"
#include "settings.h"

#define MAX_RULES_FILE (4 << 20)

const char *ktrace_setting(const char *name)
{
	const char *value = secure_getenv(name);

	if (!value)
		value = ktrace_file_setting(name);
	return value && *value ? value : NULL;
}

bool ktrace_setting_is_on(const char *name)
{
	static const char *const words[] = { "0", "1", "no", "yes", "off", "on", "false", "true" };
	const char *value = ktrace_setting(name);
	size_t i;

	if (!value)
		return false;
	for (i = 0; i < KTRACE_ARRAY_SIZE(words); i++) {
		if (!strcasecmp(value, words[i]))
			return i % 2;
	}
	ktrace_warn("%s is '%.32s', not 0 or 1", name, value);
	return false;
}

/* A decimal number up to @max; if @is_size, perhaps with K, M or G. Returns -1 for anything else. */
static long long parse_number(const char *text, unsigned long long max, bool is_size)
{
	static const char units[] = "KkMmGg";
	unsigned long long number;
	const char *unit;
	int shift = 0;
	char *end;

	text += strspn(text, " \t");
	if (*text < '0' || *text > '9')
		return -1;
	number = strtoull(text, &end, 10);
	end += strspn(end, " \t");
	unit = is_size && *end ? strchr(units, *end) : NULL;
	if (unit) {
		shift = 10 * (int)((unit - units) / 2 + 1);
		end += end[1] == 'i' ? 2 : 1;
	}
	end += is_size && (*end == 'B' || *end == 'b');
	if (end[strspn(end, " \t\r\n")] || number > max >> shift)
		return -1;
	return (long long)(number << shift);
}

int ktrace_setting_fd(const char *text)
{
	return (int)parse_number(text, INT_MAX, false);
}

/* 0 if the setting is missing or bad. */
static __u64 budget_from(const char *name)
{
	const char *text = ktrace_setting(name);
	long long number = text ? parse_number(text, KTRACE_MAX_BUDGET, true) : 0;

	if (number < 0)
		ktrace_warn("%s is '%.32s', not a size up to 4G", name, text);
	return number < 0 ? 0 : number;
}

__u64 ktrace_settings_wished_budget(void)
{
	return budget_from("KTRACE_BUFFER_UP_TO");
}

void ktrace_settings_geometry(struct ktrace_attach_args *args)
{
	const char *spares = ktrace_setting("KTRACE_SPARES");
	long long number;

	args->budget = budget_from("KTRACE_BUFFER");
	number = spares ? parse_number(spares, KTRACE_MAX_SPARES, false) : 0;
	if (number < 0)
		ktrace_warn("KTRACE_SPARES is '%.32s', not a number up to %d", spares,
			    KTRACE_MAX_SPARES);
	args->spares = number < 0 ? 0 : number;
}

long ktrace_read_rules_file(const char *path, char **text)
{
	long length;

	*text = malloc(MAX_RULES_FILE + 2);
	if (!*text)
		return -ENOMEM;
	length = ktrace_host_read(AT_FDCWD, path, *text, MAX_RULES_FILE + 2);
	return length > MAX_RULES_FILE ? -EFBIG : length;
}

/* A bad rule costs only itself. */
static void parse_rules(struct ktrace_rules *rules, const char *origin, const char *text,
			size_t length, bool is_file)
{
	const struct ktrace_rule head = { .flags = KTRACE_RULE_ENABLE };
	struct ktrace_rules_scanner scanner;
	bool warned = false;
	int err;

	ktrace_rules_scan_start(&scanner, text, length, is_file);
	while ((err = ktrace_rules_parse(rules, &scanner, &head))) {
		if (!warned)
			ktrace_warn("%.120s:%u: %s", origin, scanner.line,
				    ktrace_rules_strerror(err));
		warned = true;
		/* Pieces of UTF-16 can pass for rules. */
		if (err == -EILSEQ)
			break;
	}
}

void ktrace_settings_apply_rules(void)
{
	const char *list = ktrace_setting("KTRACE_EVENTS");
	const char *path = ktrace_setting("KTRACE_EVENTS_FILE");
	struct ktrace_rules rules = { .room = KTRACE_MAX_RULE_BYTES };
	int err = -ENOMEM;

	if (!list && !path)
		return;
	rules.data = malloc(rules.room);
	if (rules.data && list)
		parse_rules(&rules, "KTRACE_EVENTS", list, strlen(list), false);
	if (rules.data && path) {
		char *text;
		long length = ktrace_read_rules_file(path, &text);

		if (length < 0)
			ktrace_warn("KTRACE_EVENTS_FILE %.120s: %s", path, strerror((int)-length));
		else
			parse_rules(&rules, path, text, length, true);
		free(text);
	}
	if (rules.data)
		err = rules.bytes ? ktrace_producer.store->add_rules(&rules, true) : 0;
	if (err)
		ktrace_warn("the start-up rules were refused: %s", strerror(-err));
	free(rules.data);
}
