// SPDX-License-Identifier: MIT
/*
 * Settings for a program whose launcher clears its environment: lines of NAME=VALUE in
 * /etc/ktrace.conf, as the program sees that path. In a chroot, each jail thus has its own.
 */
#include <fcntl.h>
#include <sys/auxv.h>

#include "common/host.h"
#include "producer.h"
#include "settings.h"

#define PATH "/etc/ktrace.conf"
#define MAX_BYTES 16384
#define BLANKS " \t"

/* KTRACE_FD and KTRACE_DEVICE are left out: they would outrank a KTRACE_DIR in the environment. */
static const char *const names[] = {
	"KTRACE_BACKENDS", "KTRACE_BUFFER",	 "KTRACE_DIR",
	"KTRACE_EVENTS",   "KTRACE_EVENTS_FILE", "KTRACE_FUNC_MODE",
	"KTRACE_INSTANCE", "KTRACE_PREFAULT",	 "KTRACE_SPARES",
};

static const char *values[KTRACE_ARRAY_SIZE(names)];

static const char **slot_for(const char *name, size_t length)
{
	size_t i;

	for (i = 0; i < KTRACE_ARRAY_SIZE(names); i++) {
		if (strlen(names[i]) == length && !strncmp(names[i], name, length))
			return &values[i];
	}
	return NULL;
}

static char *unquote(char *value)
{
	size_t length = strlen(value);

	if (length < 2 || !strchr("\"'", value[0]) || value[length - 1] != value[0])
		return value;
	value[length - 1] = '\0';
	return value + 1;
}

/* A line may be written as for a shell, with "export" and quotes. */
static void parse_line(char *line, unsigned int number)
{
	const char **slot;
	size_t length;
	char *value;

	if (!strncmp(line, "export ", strlen("export ")))
		line += strlen("export ");
	line += strspn(line, BLANKS);
	length = strcspn(line, "=" BLANKS);
	value = line + length + strspn(line + length, BLANKS);
	slot = slot_for(line, length);
	if (*value != '=')
		ktrace_warn(PATH ":%u: the line is not NAME=VALUE", number);
	else if (!slot)
		ktrace_warn(PATH ":%u: '%.*s' is no setting for this file", number,
			    (int)ktrace_min(length, 32), line);
	else
		*slot = unquote(value + 1 + strspn(value + 1, BLANKS));
}

static void load(void)
{
	static char text[MAX_BYTES + 2];
	ssize_t length = ktrace_host_read(AT_FDCWD, PATH, text, sizeof(text));
	struct ktrace_rules_scanner scanner;

	if (length == -ENOENT || length == -ENOTDIR)
		return;
	if (length < 0) {
		ktrace_warn(PATH ": %s", strerror((int)-length));
		return;
	}
	if (length > MAX_BYTES || memchr(text, '\0', length)) {
		ktrace_warn(PATH " must be UTF-8 text of at most 16 KiB");
		return;
	}
	/* Blanks, comments and line ends are as in a file of rules. */
	ktrace_rules_scan_start(&scanner, text, length, true);
	while (ktrace_rules_scan(&scanner)) {
		char *line = text + (scanner.pattern - text);

		line[scanner.length] = '\0';
		parse_line(line, scanner.line);
	}
}

const char *ktrace_file_setting(const char *name)
{
	const char **slot = slot_for(name, strlen(name));
	static bool loaded;

	if (!loaded && !ktrace_load(&ktrace_quiet) && !getauxval(AT_SECURE)) {
		loaded = true;
		load();
	}
	return slot ? *slot : NULL;
}
