// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <unistd.h>

#include "output.h"

/* Only the pages that are touched cost memory. */
#define FILE_ROOM (64U << 20)

static struct export_output current;

void export_fail(void)
{
	cli_output_fail(&current.main, -errno);
	exit(EXIT_FAILURE);
}

struct export_output *export_output_open(const char *path, const struct cli_output_shape *shape,
					 const char *companion, bool force)
{
	char *second;

	if (cli_output_open(&current.main, path, shape, force))
		exit(EXIT_FAILURE);
	if (!companion)
		return &current;
	if (!current.main.path)
		exit(cli_error("this format is two files, and cannot go to %s", current.main.name));
	second = cli_format("%s%s", path, companion);
	if (cli_output_open(&current.companion, second, shape, force))
		exit(EXIT_FAILURE);
	free(second);
	return &current;
}

void export_output_commit(struct export_output *output)
{
	if ((output->companion.name && cli_output_finish(&output->companion)) ||
	    cli_output_finish(&output->main))
		exit(EXIT_FAILURE);
}

int export_output_member(const struct export_output *output, const char *name, int flags)
{
	int fd = openat(output->main.fd, name, O_RDWR | O_CREAT | O_CLOEXEC | flags, 0600);

	if (fd < 0)
		export_fail();
	return fd;
}

void export_write(int fd, const void *data, size_t size)
{
	if (cli_write(fd, data, size))
		export_fail();
}

void export_close(int fd)
{
	if (close(fd))
		export_fail();
}

void export_file_open(struct export_file *file, int fd)
{
	*file = (struct export_file){ .text.room = FILE_ROOM, .fd = fd };
	file->text.data = cli_need(malloc(FILE_ROOM));
}

void export_file_flush(struct export_file *file)
{
	if (file->text.cut)
		exit(cli_error("cannot write %s: one event takes more than %u MiB",
			       current.main.name, FILE_ROOM >> 20));
	export_write(file->fd, file->text.data, file->text.length);
	file->written += file->text.length;
	file->text.length = 0;
}

void export_file_close(struct export_file *file)
{
	export_file_flush(file);
	if (file->fd != current.main.fd &&
	    !(current.companion.name && file->fd == current.companion.fd))
		export_close(file->fd);
	free(file->text.data);
}
