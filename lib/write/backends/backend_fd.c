// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "backend_fd.h"

/* A jail allows no fstat(), but has promised to keep the descriptor. */
bool ktrace_backend_fd_is_intact(const struct ktrace_backend_fd *output)
{
	struct stat st;

	if (output->fd < 0)
		return false;
	if (output->borrowed || ktrace_load(&ktrace_quiet) & KTRACE_QUIET_JAIL)
		return true;
	return !fstat(output->fd, &st) && st.st_dev == output->device && st.st_ino == output->inode;
}

int ktrace_backend_fd_adopt(struct ktrace_backend_fd *output, int fd)
{
	struct stat st;
	int err = 0;

	if (fstat(fd, &st)) {
		err = -errno;
	} else if (!ktrace_backend_fd_is_intact(output) || output->fd == fd) {
		output->fd = ktrace_move_fd_high(fd);
		fd = -1;
	} else if (dup3(fd, output->fd, O_CLOEXEC) < 0) {
		err = -errno;
	}
	if (fd >= 0)
		close(fd);
	if (!err) {
		output->device = st.st_dev;
		output->inode = st.st_ino;
	}
	return err;
}

/* A raw write is no cancellation point. */
static int write_all(int fd, const char *data, size_t size)
{
	while (size) {
		long n = syscall(SYS_write, fd, data, size);

		if (n < 0 && errno == EINTR)
			continue;
		if (n <= 0)
			return n ? -errno : -EIO;
		data += n;
		size -= n;
	}
	return 0;
}

/* A closed pipe and a file size limit raise signals that would end the program. */
static int write_without_signals(int fd, const void *data, size_t size)
{
	sigset_t fatal, before;
	int err, raised;

	sigemptyset(&fatal);
	sigaddset(&fatal, SIGPIPE);
	sigaddset(&fatal, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &fatal, &before);
	err = write_all(fd, data, size);
	raised = err == -EPIPE ? SIGPIPE : SIGXFSZ;
	if ((err == -EPIPE || err == -EFBIG) && !sigismember(&before, raised)) {
		sigemptyset(&fatal);
		sigaddset(&fatal, raised);
		syscall(SYS_rt_sigtimedwait, &fatal, NULL, &(struct timespec){ 0 }, _NSIG / 8);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return err;
}

int ktrace_backend_fd_write(const struct ktrace_backend_fd *output, const void *data, size_t size)
{
	unsigned int quiet = ktrace_load(&ktrace_quiet);

	if (quiet & KTRACE_QUIET_SEALED)
		return -EPERM;
	if (!ktrace_backend_fd_is_intact(output))
		return -EBADF;
	if (quiet & KTRACE_QUIET_JAIL)
		return write_all(output->fd, data, size);
	return write_without_signals(output->fd, data, size);
}
