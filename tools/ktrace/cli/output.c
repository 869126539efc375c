// SPDX-License-Identifier: MIT
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output.h"
#include "util/map.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
#define MAX_OLD_FILES 10000

static const int fatal_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE };
/* The outputs that are open and not committed, and the process that opened them. */
static struct cli_output *pending;
static pid_t owner;
static struct ktrace_array spared;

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

static void abandon(const struct cli_output *output)
{
	const char *trailer = output->shape->failure_trailer;

	if (output->staged)
		remove_flat(output->staged);
	else if (trailer &&
		 poll(&(struct pollfd){ .fd = output->fd, .events = POLLOUT }, 1, 1000) > 0)
		(void)!write(output->fd, trailer, strlen(trailer));
}

static void abandon_pending(void)
{
	const struct cli_output *output;

	for (output = pending; output && getpid() == owner; output = output->next_pending)
		abandon(output);
}

static void abandon_on_signal(int number)
{
	abandon_pending(); /* NOLINT(bugprone-signal-handler): it makes only system calls */
	raise(number);
}

static void do_nothing(int number)
{
	(void)number;
}

static void catch_if_default(int number, void (*handler)(int), int flags)
{
	struct sigaction old;

	if (!sigaction(number, NULL, &old) && old.sa_handler == SIG_DFL)
		sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags },
			  NULL);
}

/* SIGXFSZ becomes EFBIG. It is caught and not ignored, so that a command does not inherit that. */
static void watch_for_the_end(void)
{
	size_t i;

	if (owner)
		return;
	owner = getpid();
	for (i = 0; i < KTRACE_ARRAY_SIZE(fatal_signals); i++)
		catch_if_default(fatal_signals[i], abandon_on_signal, SA_RESETHAND);
	catch_if_default(SIGXFSZ, do_nothing, 0);
	atexit(abandon_pending);
}

/* Returns the mask to go back to. */
static sigset_t block_signals(void)
{
	sigset_t all, old;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &old);
	return old;
}

/* Returns whether it was pending. */
static bool leave_pending(const struct cli_output *output)
{
	struct cli_output **link;

	for (link = &pending; *link; link = &(*link)->next_pending) {
		if (*link == output) {
			*link = output->next_pending;
			return true;
		}
	}
	return false;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static int stat_or_standard(const char *path, int standard, struct stat *status)
{
	return strcmp(path, "-") ? stat(path, status) : fstat(standard, status);
}

void cli_output_spare(const char *input)
{
	if (ktrace_array_add(&spared, (void *)input))
		cli_need(NULL);
}

/* A uftrace recording is a folder, in which the user may keep other files. */
static bool is_part_of(const char *path, const struct stat *folder)
{
	char *copy = cli_need(strdup(path));
	struct stat parent;
	bool found = !fnmatch("?(*/)@(info|task.txt|events.txt|*.dat|*.sym|*.map)", path,
			      FNM_EXTMATCH) &&
		     !stat(dirname(copy), &parent) && is_same_file(&parent, folder);

	free(copy);
	return found;
}

static bool would_overwrite(const char *path, const char *input)
{
	struct stat out, in;

	if (stat_or_standard(path, STDOUT_FILENO, &out) ||
	    !(S_ISREG(out.st_mode) || S_ISDIR(out.st_mode)) ||
	    stat_or_standard(input, STDIN_FILENO, &in))
		return false;
	if (is_part_of(path, &in)) {
		cli_error("%s is in the input %s, and would be overwritten", path, input);
		return true;
	}
	if (!is_same_file(&in, &out))
		return false;
	cli_error("%s is both an input and the output, and would be overwritten",
		  strcmp(input, "-") ? input : path);
	return true;
}

bool cli_output_is_input(const char *path, int count, char *const *inputs)
{
	size_t i;

	for (i = 0; i < (size_t)count; i++) {
		if (would_overwrite(path, inputs[i]))
			return true;
	}
	for (i = 0; i < spared.count; i++) {
		if (would_overwrite(path, spared.items[i]))
			return true;
	}
	return false;
}

void cli_output_refuse_inputs(const char *path, int count, char *const *inputs)
{
	if (cli_output_is_input(path, count, inputs))
		exit(EXIT_USAGE);
}

int cli_output_fail(const struct cli_output *output, int error)
{
	cli_error("cannot write %s: %s", output->name, strerror(-error));
	return error;
}

static bool is_member(const struct dirent *entry, const char *const *members)
{
	while (*members && fnmatch(*members, entry->d_name, FNM_EXTMATCH))
		members++;
	return *members && entry->d_type != DT_DIR;
}

/* Only an empty folder, or an older output with nothing else in it, may be replaced. */
static int check_old_folder(const struct cli_output *output)
{
	const char *const *members = output->shape->members;
	bool is_empty = true, has_first = false, has_other = false;
	const struct dirent *entry;
	DIR *folder = opendir(output->path);

	if (!folder)
		return cli_output_fail(output, -errno);
	while ((entry = readdir(folder))) {
		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
			continue;
		is_empty = false;
		has_first |= !strcmp(entry->d_name, members[0]);
		has_other |= !is_member(entry, members);
	}
	closedir(folder);
	if (is_empty || (has_first && !has_other))
		return 0;
	cli_error("%s holds other things than such an export; name a new folder", output->name);
	return -ENOTEMPTY;
}

static int check_old(const struct cli_output *output)
{
	const char *problem = NULL;
	struct stat old, here;

	if (stat(output->path, &old))
		return errno == ENOENT ? 0 : cli_output_fail(output, -errno);
	if (!output->shape->members && S_ISREG(old.st_mode))
		return 0;
	if (!output->shape->members)
		problem = "is not a regular file, and this format needs one";
	else if (!S_ISDIR(old.st_mode))
		problem = "is not a folder, and this format is one";
	else if (!stat(".", &here) && is_same_file(&old, &here))
		problem = "is the working directory; name a new folder";
	else
		return check_old_folder(output);
	cli_error("%s %s", output->name, problem);
	return -EINVAL;
}

/* A symbolic link stays, and its target is replaced. */
static int stage(struct cli_output *output)
{
	char *path = realpath(output->name, NULL) ?: cli_need(strdup(output->name));
	size_t length = strlen(path);
	int error;

	while (output->shape->members && length > 1 && path[length - 1] == '/')
		path[--length] = '\0';
	output->path = path;
	error = check_old(output);
	if (error)
		return error;
	output->staged = cli_format("%s.partial-XXXXXX", path);
	if (output->shape->members)
		output->fd = mkdtemp(output->staged) ? open(output->staged, FOLDER_FLAGS) : -1;
	else
		output->fd = mkostemp(output->staged, O_CLOEXEC);
	if (output->fd >= 0)
		return 0;
	error = -errno;
	cli_error("cannot create %s: %s", output->name, strerror(-error));
	return error;
}

/* The descriptor that @path stands for, or -1. Its file is the shell's, and must keep its name. */
static int descriptor_of(const char *path)
{
	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
		return STDOUT_FILENO;
	if (!strcmp(path, "/dev/stderr"))
		return STDERR_FILENO;
	if (!fnmatch("/@(dev|proc/self)/fd/+([0-9])", path, FNM_EXTMATCH))
		return (int)strtol(strrchr(path, '/') + 1, NULL, 10);
	return -1;
}

static int open_in_place(struct cli_output *output, const char *path)
{
	int given = descriptor_of(path);

	if (output->shape->members) {
		cli_error("this format is a folder, and cannot go to %s", output->name);
		return -EINVAL;
	}
	output->fd = given >= 0 ? fcntl(given, F_DUPFD_CLOEXEC, 3) :
				  open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	if (output->fd < 0)
		return cli_output_fail(output, -errno);
	if (output->shape->is_text || !isatty(output->fd))
		return 0;
	cli_error("%s is a terminal, and this format is not text; redirect it", output->name);
	return -ENOTTY;
}

int cli_output_open(struct cli_output *output, const char *path,
		    const struct cli_output_shape *shape, bool force)
{
	static const struct cli_output_shape binary_file;
	struct stat old;
	bool in_place = descriptor_of(path) >= 0 ||
			(!stat(path, &old) && !S_ISREG(old.st_mode) && !S_ISDIR(old.st_mode));
	sigset_t mask;
	int error = 0;

	*output = (struct cli_output){ .shape = shape ?: &binary_file, .fd = -1, .force = force };
	output->name = cli_need(
		strdup(descriptor_of(path) == STDOUT_FILENO ? "the standard output" : path));
	/* Opening a named pipe waits for its reader, and a signal must be able to end that. */
	if (in_place)
		error = open_in_place(output, path);
	watch_for_the_end();
	mask = block_signals();
	if (!in_place)
		error = stage(output);
	if (!error) {
		output->next_pending = pending;
		pending = output;
	}
	sigprocmask(SIG_SETMASK, &mask, NULL);
	if (error)
		cli_output_close(output);
	return error;
}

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

static int move_aside(struct cli_output *output)
{
	struct stat link;
	bool is_link = !lstat(output->name, &link) && S_ISLNK(link.st_mode);
	const char *shown = is_link || output->shape->members ? output->path : output->name;
	int error = -EEXIST, n;

	for (n = 1; error == -EEXIST && n <= MAX_OLD_FILES; n++) {
		char *old = cli_format("%s.old%.0d", shown, n > 1 ? n : 0);

		error = rename_if_free(shown, old);
		if (!error && output->force && output->defers_force)
			output->aside = cli_need(strdup(old));
		else if (!error)
			cli_note("%s was there already, and is now %s", shown, old);
		free(old);
	}
	if (error)
		cli_error("%s is there already, and cannot be renamed (%s); --force replaces it",
			  output->name, strerror(-error));
	return error;
}

/* The folder is looked at again, since files may have been put into it meanwhile. */
static int make_way(struct cli_output *output)
{
	struct stat old;
	int error;

	if (stat(output->path, &old))
		return 0;
	if (!S_ISDIR(old.st_mode) && (!old.st_size || (output->force && !output->defers_force)))
		return 0;
	if (!S_ISDIR(old.st_mode))
		return move_aside(output);
	error = check_old(output);
	if (error || !rmdir(output->path) || (output->force && !remove_flat(output->path)))
		return error;
	return move_aside(output);
}

/* The number in the variable @name, or 0. */
static unsigned int id_in(const char *name)
{
	const char *text = secure_getenv(name);
	char *end = NULL;
	unsigned long id = text ? strtoul(text, &end, 10) : 0;

	return id && id < UINT32_MAX && !*end ? id : 0;
}

static bool is_a_place_for(const char *path, uid_t uid)
{
	char *copy = cli_need(strdup(path));
	struct stat folder;
	bool found = !stat(dirname(copy), &folder);

	free(copy);
	return found && (folder.st_uid == uid ||
			 (folder.st_mode & (S_ISVTX | S_IWOTH)) == (S_ISVTX | S_IWOTH));
}

/*
 * Whoever ran sudo gets the output, where they could have made it themselves, so that they can read it
 * without sudo. It goes by descriptor, since they can replace the path. If it fails, root keeps it.
 */
static void give_to_sudo_user(const struct cli_output *output)
{
	uid_t uid = id_in("SUDO_UID");
	gid_t gid = id_in("SUDO_GID");
	const struct dirent *entry;
	DIR *folder = NULL;
	struct stat made;

	if (!output->staged || output->fd < 0 || geteuid() || !uid ||
	    !is_a_place_for(output->path, uid))
		return;
	/* Another process of theirs may have swapped a new folder for one with links in it. */
	if (output->shape->members && (fstat(output->fd, &made) || made.st_uid))
		return;
	if (output->shape->members)
		folder = fdopendir(openat(output->fd, ".", FOLDER_FLAGS));
	while (folder && (entry = readdir(folder))) {
		if (is_member(entry, output->shape->members) && entry->d_name[0] != '.')
			(void)!fchownat(output->fd, entry->d_name, uid, gid, AT_SYMLINK_NOFOLLOW);
	}
	if (folder)
		closedir(folder);
	(void)!fchown(output->fd, uid, gid);
}

int cli_output_commit(struct cli_output *output)
{
	sigset_t mask = block_signals();
	int error = output->staged ? make_way(output) : 0;

	if (!error)
		give_to_sudo_user(output);
	if (!error && output->staged && rename(output->staged, output->path))
		error = cli_output_fail(output, -errno);
	if (!error) {
		leave_pending(output);
		free(output->staged);
		output->staged = NULL;
	}
	sigprocmask(SIG_SETMASK, &mask, NULL);
	return error;
}

void cli_output_settle(struct cli_output *output, bool is_good)
{
	if (output->aside && (!is_good || unlink(output->aside)))
		cli_note("the older %s is kept, as %s", output->name, output->aside);
}

int cli_output_finish(struct cli_output *output)
{
	int error;

	give_to_sudo_user(output);
	error = close(output->fd) ? cli_output_fail(output, -errno) : 0;
	output->fd = -1;
	error = error ?: cli_output_commit(output);
	cli_output_close(output);
	return error;
}

int cli_output_close(struct cli_output *output)
{
	sigset_t mask = block_signals();
	int error = 0;

	if (leave_pending(output))
		abandon(output);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	if (output->name && output->fd >= 0 && close(output->fd))
		error = -errno;
	free(output->name);
	free(output->path);
	free(output->staged);
	free(output->aside);
	*output = (struct cli_output){ 0 };
	return error;
}

int cli_write(int fd, const void *data, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t n = write(fd, (const char *)data + done, size - done);

		if (n >= 0)
			done += n;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}
