// SPDX-License-Identifier: MIT
/* What a program's file says about how it was built, to explain why a recording lacks it. */
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record.h"

/* With its NUL. */
static bool has_string(const void *image, size_t size, const char *text)
{
	return memmem(image, size, text, strlen(text) + 1);
}

/* A static libktrace shows by a setting that it reads, even in a stripped file. */
static struct record_program examine_image(const void *image, size_t size)
{
	return (struct record_program){
		.is_elf = true,
		.has_libktrace = has_string(image, size, "KTRACE_BACKENDS") ||
				 memmem(image, size, "libktrace.so", strlen("libktrace.so")),
		.calls_hooks = has_string(image, size, "mcount") ||
			       has_string(image, size, "__fentry__") ||
			       has_string(image, size, "__cyg_profile_func_enter"),
	};
}

struct record_program record_examine_program(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct record_program program = { 0 };
	void *image = MAP_FAILED;
	struct stat status;

	if (fd < 0)
		return program;
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_size > SELFMAG)
		image = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);
	if (image == MAP_FAILED)
		return program;
	if (!memcmp(image, ELFMAG, SELFMAG))
		program = examine_image(image, status.st_size);
	munmap(image, status.st_size);
	return program;
}

struct record_program record_examine_command(const char *name)
{
	struct record_program program = { 0 };
	const char *folders = getenv("PATH") ?: "/bin:/usr/bin";
	bool found = false;

	if (strchr(name, '/'))
		return record_examine_program(name);
	while (!found && *folders) {
		int length = (int)strcspn(folders, ":");
		char *path = cli_format("%.*s%s%s", length, folders, length ? "/" : "", name);

		found = !access(path, X_OK);
		if (found)
			program = record_examine_program(path);
		free(path);
		folders += length + (folders[length] == ':');
	}
	return program;
}
