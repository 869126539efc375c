// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "trace_file.h"

#define MAX_OLD_FILES 10000

static int rename_if_free(const char *from, const char *to)
{
	if (!renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE))
		return 0;
	if (errno != EINVAL && errno != ENOSYS)
		return -errno;
	/* Not every file system has that flag. */
	if (!faccessat(AT_FDCWD, to, F_OK, AT_SYMLINK_NOFOLLOW))
		return -EEXIST;
	return rename(from, to) ? -errno : 0;
}

int cli_move_aside(const char *given)
{
	struct stat link;
	char *path = !lstat(given, &link) && S_ISLNK(link.st_mode) ? realpath(given, NULL) :
								     strdup(given);
	int error = path ? -EEXIST : -errno, n;

	for (n = 1; path && error == -EEXIST && n <= MAX_OLD_FILES; n++) {
		char *old;

		if (asprintf(&old, "%s.old%.0d", path, n > 1 ? n : 0) < 0)
			cli_need(NULL);
		error = rename_if_free(path, old);
		if (!error)
			cli_note("%s was there already, and is now %s", path, old);
		free(old);
	}
	free(path);
	if (error)
		cli_error("%s is there already, and cannot be renamed (%s); --force replaces it",
			  given, strerror(-error));
	return error;
}

/* A trace holds whatever the programs traced, so it is as private as their rings. */
static int create(const char *path, bool force)
{
	struct stat old;
	int fd;

	if (!force && !stat(path, &old) && S_ISREG(old.st_mode) && old.st_size) {
		fd = cli_move_aside(path);
		if (fd)
			return fd;
	}
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0600);
	if (fd >= 0)
		return fd;
	fd = -errno;
	cli_error("cannot create %s: %s", path, strerror(-fd));
	return fd;
}

int cli_trace_file_open(struct cli_trace_file *file, const char *path, bool force)
{
	bool is_stdout = !strcmp(path, "-");
	const char *name = is_stdout ? "the standard output" : path;
	int fd = is_stdout ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3) : create(path, force);

	if (fd < 0 && is_stdout) {
		cli_error("%s is closed", name);
		return -EBADF;
	}
	if (fd < 0)
		return fd;
	if (isatty(fd)) {
		cli_error("%s is a terminal, and a trace is not text; redirect it", name);
		close(fd);
		return -ENOTTY;
	}
	file->fd = fd;
	file->name = cli_need(strdup(name));
	return 0;
}

int cli_trace_file_close(struct cli_trace_file *file)
{
	int error = file->name && close(file->fd) ? -errno : 0;

	free(file->name);
	file->name = NULL;
	return error;
}
