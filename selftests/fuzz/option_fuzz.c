// SPDX-License-Identifier: MIT
/* A -trace option and a list of back ends. The linker puts these in place of what opens a path. */
#include <ktrace/control.h>
#include <string.h>

#include "fuzz.h"

#define WRAPS(name) __asm__("__wrap_ktrace_" #name)

long read_rules_file(const char *path, char **text) WRAPS(read_rules_file);
int file_set(const char *path) WRAPS(file_set);
int file_name(const char *path) WRAPS(file_name);
int file_enable(int enable) WRAPS(file_enable);
int file_switch(_Bool on) WRAPS(file_switch);
int lines_open(int backend, const char *path, const void *style) WRAPS(lines_open);

/* A file holds its own name. */
long read_rules_file(const char *path, char **text)
{
	*text = strdup(path);
	return (long)strlen(path);
}

int file_set(const char *path)
{
	return -(int)(strlen(path) % 2);
}

int file_name(const char *path)
{
	return file_set(path);
}

int file_enable(int enable)
{
	return !enable;
}

int file_switch(_Bool on)
{
	return -(int)on;
}

int lines_open(int backend, const char *path, const void *style)
{
	FUZZ_ASSERT(backend >= 0 && style);
	return path ? file_set(path) : 0;
}

static void check_message(void *count, const char *message)
{
	FUZZ_ASSERT(*message && !strpbrk(message, "\r\n\033"));
	++*(int *)count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	int told = 0;

	KTRACE_EVENT(misc, "input", size);
	FUZZ_ASSERT(ktrace_apply_option(text, check_message, &told) >= 0 || told);
	told = 0;
	FUZZ_ASSERT(!ktrace_set_backends(text, check_message, &told) || told);
	FUZZ_ASSERT(ktrace_set_state("*", KTRACE_ANY_VCPU, 0) == 1);
	free(text);
	return 0;
}
