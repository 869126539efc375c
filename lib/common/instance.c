// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "host.h"
#include "instance.h"

/* Of a command line or an environment, this much is looked at. */
#define MAX_STRINGS (1 << 20)
#define HASH_SUFFIX "~12345678"

/* With @is_item, the name ends at a single comma, and two stand for one, as in QEMU's options. */
static void copy_name(char name[KTRACE_MAX_INSTANCE + 1], const char *text, bool is_item)
{
	size_t length, cut = KTRACE_MAX_INSTANCE - strlen(HASH_SUFFIX);
	__u32 hash = 0;

	for (length = 0; *text; length++, text++) {
		if (is_item && *text == ',' && *++text != ',')
			break;
		if (length < KTRACE_MAX_INSTANCE)
			name[length] = *text;
		hash = hash * 65599 + (__u8)*text;
	}
	if (length <= KTRACE_MAX_INSTANCE) {
		name[length] = '\0';
		return;
	}
	/* Not in the middle of a UTF-8 character. */
	while (cut && (name[cut] & 0xc0) == 0x80)
		cut--;
	snprintf(name + cut, sizeof(HASH_SUFFIX), "~%08x", hash);
}

/* The item after @item in a QEMU option, or NULL. */
static const char *next_item(const char *item)
{
	while ((item = strchr(item, ',')) && item[1] == ',')
		item += 2;
	return item ? item + 1 : NULL;
}

/* The first item may leave its key out. */
static void parse_qemu_name(char name[KTRACE_MAX_INSTANCE + 1], const char *value)
{
	const char *item;

	if (value[strcspn(value, "=,")] != '=')
		copy_name(name, value, true);
	for (item = value; item; item = next_item(item)) {
		if (!strncmp(item, "guest=", strlen("guest=")))
			copy_name(name, item + strlen("guest="), true);
	}
}

/* The NUL-terminated string after @string, or NULL if none ends before @end. */
static const char *next_string(const char *string, const char *end)
{
	string += strlen(string) + 1;
	return memchr(string, '\0', end - string) ? string : NULL;
}

/* The value of @option in "OPTION VALUE" or "OPTION=VALUE", or NULL. */
static const char *value_of(const char *option, const char *argument, const char *end)
{
	size_t length = strlen(option);

	if (!strcmp(argument, option))
		return next_string(argument, end);
	if (!strncmp(argument, option, length) && argument[length] == '=')
		return argument + length + 1;
	return NULL;
}

void ktrace_instance_from_arguments(char name[KTRACE_MAX_INSTANCE + 1], const char *arguments,
				    size_t size)
{
	const char *end = arguments + size, *argument = arguments;

	name[0] = '\0';
	if (!memchr(arguments, '\0', size))
		return;
	while ((argument = next_string(argument, end)) && strcmp(argument, "--") != 0) {
		const char *qemu = value_of("-name", argument, end) ?:
					   value_of("--name", argument, end);
		const char *firecracker = value_of("--id", argument, end);

		if (qemu)
			parse_qemu_name(name, qemu);
		else if (firecracker && !name[0])
			copy_name(name, firecracker, false);
	}
}

static ssize_t read_process_file(__u32 pid, const char *file, char *buffer)
{
	char path[48];

	snprintf(path, sizeof(path), "/proc/%u/%s", pid, file);
	return ktrace_host_read(AT_FDCWD, path, buffer, MAX_STRINGS);
}

static int find_name(char name[KTRACE_MAX_INSTANCE + 1], __u32 pid, char *buffer)
{
	/* Another user's environment is closed to us, which is no error. */
	ssize_t at, size = read_process_file(pid, "environ", buffer);

	for (at = 0; at < size && !name[0]; at += (ssize_t)strlen(buffer + at) + 1) {
		if (!strncmp(buffer + at, "KTRACE_INSTANCE=", strlen("KTRACE_INSTANCE=")))
			copy_name(name, strchr(buffer + at, '=') + 1, false);
	}
	if (name[0])
		return 0;

	size = read_process_file(pid, "cmdline", buffer);
	if (size > 0)
		ktrace_instance_from_arguments(name, buffer, size);
	if (name[0])
		return 0;

	size = read_process_file(pid, "comm", buffer);
	if (size <= 0)
		return size && size != -ENOENT ? (int)size : -ESRCH;
	buffer[size - 1] = '\0';
	snprintf(name, KTRACE_MAX_INSTANCE + 1, "%.15s-%u", buffer, pid);
	return 0;
}

int ktrace_instance_of(char name[KTRACE_MAX_INSTANCE + 1], __u32 pid)
{
	char *buffer = malloc(MAX_STRINGS);
	int err;

	name[0] = '\0';
	err = buffer ? find_name(name, pid, buffer) : -ENOMEM;
	free(buffer);
	return err;
}
