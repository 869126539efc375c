// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output.h"
#include "trace_file.h"

/* Only the pages that are touched cost memory. */
#define FILE_ROOM (64U << 20)
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

static const int fatal_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE };
static struct export_output current;
static bool is_committed;

static char *join(const char *path, const char *suffix)
{
	char *joined;

	return cli_need(asprintf(&joined, "%s%s", path, suffix) < 0 ? NULL : joined);
}

/* A file, or a folder of files. Signal handlers call this, so it cannot use readdir(). */
static int remove_flat(const char *path)
{
	_Alignas(struct dirent64) char entries[4096];
	int fd = open(path, FOLDER_FLAGS | O_NOFOLLOW);
	ssize_t size, at;

	if (fd < 0)
		return unlink(path);
	while ((size = getdents64(fd, entries, sizeof(entries))) > 0) {
		for (at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen)
			unlinkat(fd, ((struct dirent64 *)(entries + at))->d_name, 0);
	}
	close(fd);
	return rmdir(path);
}

static void abandon(void)
{
	const char *poison = current.shape->poison;

	if (is_committed)
		return;
	if (current.main.staged)
		remove_flat(current.main.staged);
	if (current.companion.staged)
		remove_flat(current.companion.staged);
	if (poison && !current.main.path &&
	    poll(&(struct pollfd){ .fd = current.main.fd, .events = POLLOUT }, 1, 1000) > 0)
		(void)!write(current.main.fd, poison, strlen(poison));
}

static void abandon_on_signal(int number)
{
	abandon(); /* NOLINT(bugprone-signal-handler): it makes only system calls */
	raise(number);
}

static void watch_for_the_end(void)
{
	const struct sigaction action = { .sa_handler = abandon_on_signal,
					  .sa_flags = SA_RESETHAND };
	struct sigaction old;
	size_t i;

	for (i = 0; i < KTRACE_ARRAY_SIZE(fatal_signals); i++) {
		if (!sigaction(fatal_signals[i], NULL, &old) && old.sa_handler != SIG_IGN)
			sigaction(fatal_signals[i], &action, NULL);
	}
	signal(SIGXFSZ, SIG_IGN);
	atexit(abandon);
}

static void hold_signals(int how)
{
	sigset_t set;
	size_t i;

	sigemptyset(&set);
	for (i = 0; i < KTRACE_ARRAY_SIZE(fatal_signals); i++)
		sigaddset(&set, fatal_signals[i]);
	sigprocmask(how, &set, NULL);
}

void export_fail(void)
{
	exit(cli_error("cannot write %s: %s", current.name, strerror(errno)));
}

/* Whether @path is an empty folder, or holds the landmark and no folders. */
static bool is_replaceable_folder(const char *path, const char *landmark)
{
	bool is_empty = true, is_flat = true, is_marked = false;
	const struct dirent *entry;
	DIR *folder = opendir(path);

	if (!folder)
		export_fail();
	while ((entry = readdir(folder))) {
		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
			continue;
		is_empty = false;
		is_flat &= entry->d_type != DT_DIR;
		is_marked |= !strcmp(entry->d_name, landmark);
	}
	closedir(folder);
	return is_empty || (is_flat && is_marked);
}

static bool is_same_file(const struct stat *a, const char *path)
{
	struct stat b;

	return !stat(path, &b) && a->st_dev == b.st_dev && a->st_ino == b.st_ino;
}

static void check_old(const char *path, const char *landmark)
{
	struct stat old;

	if (stat(path, &old)) {
		if (errno != ENOENT)
			export_fail();
	} else if (!landmark) {
		if (!S_ISREG(old.st_mode))
			exit(cli_error("%s is not a regular file, and this format needs one",
				       path));
	} else if (!S_ISDIR(old.st_mode)) {
		exit(cli_error("%s is not a folder, and this format is one", path));
	} else if (is_same_file(&old, ".")) {
		exit(cli_error("%s is the working directory; name a new folder", path));
	} else if (!is_replaceable_folder(path, landmark)) {
		exit(cli_error("%s holds other things than such an export; name a new folder",
			       path));
	}
}

/* A symbolic link stays, and its target is replaced. An export is as private as its trace. */
static void stage(struct export_target *target, const char *given, const char *landmark)
{
	char *path = realpath(given, NULL) ?: cli_need(strdup(given));
	size_t length = strlen(path);
	char *staged;

	while (landmark && length > 1 && path[length - 1] == '/')
		path[--length] = '\0';
	target->path = path;
	check_old(given, landmark);
	staged = join(path, ".partial-XXXXXX");
	hold_signals(SIG_BLOCK);
	if (landmark)
		target->fd = mkdtemp(staged) ? open(staged, FOLDER_FLAGS) : -1;
	else
		target->fd = mkostemp(staged, O_CLOEXEC);
	if (target->fd < 0)
		exit(cli_error("cannot create %s: %s", given, strerror(errno)));
	target->staged = staged;
	hold_signals(SIG_UNBLOCK);
}

/* A pipe or a device has no name to give or take. */
static bool is_stream(const char *path)
{
	struct stat old;

	return !strcmp(path, "-") || !strcmp(path, "/dev/stdout") ||
	       (!stat(path, &old) && !S_ISREG(old.st_mode) && !S_ISDIR(old.st_mode));
}

static void open_stream(const char *path)
{
	const struct export_shape *shape = current.shape;
	bool is_stdout = !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
	int fd;

	if (is_stdout)
		current.name = "the standard output";
	if (shape->landmark || shape->companion)
		exit(cli_error("this format is %s, and cannot go to %s",
			       shape->landmark ? "a folder" : "two files", current.name));
	fd = is_stdout ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3) :
			 open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		export_fail();
	if (!shape->is_text && isatty(fd))
		exit(cli_error("%s is a terminal, and this format is not text", current.name));
	current.main.fd = fd;
}

struct export_output *export_output_open(const char *path, const struct export_shape *shape,
					 bool force)
{
	current = (struct export_output){ .shape = shape,
					  .name = path,
					  .force = force,
					  .main.fd = -1 };
	watch_for_the_end();
	if (is_stream(path)) {
		open_stream(path);
		return &current;
	}
	stage(&current.main, path, shape->landmark);
	if (shape->companion) {
		char *companion = join(path, shape->companion);

		stage(&current.companion, companion, NULL);
		free(companion);
	}
	return &current;
}

static void make_way(const struct export_target *target, bool force)
{
	struct stat old;

	if (!target->path || stat(target->path, &old))
		return;
	if (S_ISDIR(old.st_mode)) {
		if (!rmdir(target->path) || (force && !remove_flat(target->path)))
			return;
	} else if (force || !old.st_size) {
		return;
	}
	if (cli_move_aside(target->path))
		exit(EXIT_FAILURE);
}

static void publish(struct export_target *target)
{
	if (target->path && rename(target->staged, target->path))
		export_fail();
	free(target->staged);
	target->staged = NULL;
}

void export_output_commit(struct export_output *output)
{
	if (output->shape->landmark)
		export_close(output->main.fd);
	hold_signals(SIG_BLOCK);
	make_way(&output->companion, output->force);
	make_way(&output->main, output->force);
	publish(&output->companion);
	publish(&output->main);
	is_committed = true;
	hold_signals(SIG_UNBLOCK);
	free(output->main.path);
	free(output->companion.path);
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
	size_t done = 0;

	while (done < size) {
		ssize_t n = write(fd, (const char *)data + done, size - done);

		if (n >= 0)
			done += n;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			export_fail();
	}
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
		exit(cli_error("cannot write %s: one event takes more than %u MiB", current.name,
			       FILE_ROOM >> 20));
	export_write(file->fd, file->text.data, file->text.length);
	file->written += file->text.length;
	file->text.length = 0;
}

void export_file_close(struct export_file *file)
{
	export_file_flush(file);
	export_close(file->fd);
	free(file->text.data);
}
