// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "selftest.h"

char *kt_build_path(const char *name)
{
	return kt_format("%s/%s", BUILD_DIR, name);
}

char *kt_source_path(const char *name)
{
	return kt_format("%s/%s", SOURCE_DIR, name);
}

char *kt_temp_dir(void)
{
	char *path = kt_format("%s/ktrace-XXXXXX", getenv("TMPDIR") ?: "/tmp");

	if (!mkdtemp(path))
		kt_die("cannot create %s: %m", path);
	return path;
}

/* Reads to the end: files of /proc and tracefs do not know their size. */
char *kt_read_file(const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char chunk[16384], *text;
	ssize_t count;
	size_t length;
	FILE *copy;

	copy = open_memstream(&text, &length);
	if (fd < 0 || !copy)
		kt_die("cannot open %s: %m", path);
	while ((count = read(fd, chunk, sizeof(chunk))) > 0)
		fwrite(chunk, 1, count, copy);
	if (count < 0 || fclose(copy))
		kt_die("cannot read %s: %m", path);
	close(fd);
	if (size)
		*size = length;
	return text;
}

void kt_write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	ssize_t length = strlen(text);

	if (fd < 0 || write(fd, text, length) != length || close(fd))
		kt_die("cannot write %s: %m", path);
}
