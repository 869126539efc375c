// SPDX-License-Identifier: MIT
/*
 * A thread takes its name at its first event. With the hooks, that is the call of its start routine,
 * when it still has its creator's name. So the two ways of naming a thread are wrapped.
 */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "func.h"
#include "write/thread.h"

#define MAX_NAME 15

static void note_name(pthread_t thread, const char *name)
{
	struct ktrace_guard guard;

	/* The epoch is 0 without a producer. A child of vfork() is paused, and is not this thread. */
	if (!ktrace_load(&ktrace_func.epoch) || ktrace_stack.paused)
		return;
	ktrace_guard_enter(&guard);
	ktrace_thread_rename(thread, name);
	ktrace_guard_leave(&guard);
}

KTRACE_WRAPPER int prctl(int option, ...)
{
	static void *next;
	int (*real)(int, ...) = ktrace_next_symbol(&next, "prctl");
	unsigned long a[4];
	va_list more;
	int i, result;

	va_start(more, option);
	for (i = 0; i < 4; i++)
		a[i] = va_arg(more, unsigned long);
	va_end(more);
	result = real ? real(option, a[0], a[1], a[2], a[3]) :
			(int)syscall(SYS_prctl, option, a[0], a[1], a[2], a[3]);
	if (!result && option == PR_SET_NAME)
		note_name(pthread_self(), (const char *)a[0]);
	return result;
}

/* In a static program, the wrapper has kept libc's function from being linked. */
static int set_name(pthread_t thread, const char *name)
{
	char path[48];
	int fd, error;

	if (strlen(name) > MAX_NAME)
		return ERANGE;
	if (pthread_equal(thread, pthread_self()))
		return syscall(SYS_prctl, PR_SET_NAME, name) ? errno : 0;
	snprintf(path, sizeof(path), "/proc/self/task/%u/comm", ktrace_tid_of(thread));
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return errno;
	error = write(fd, name, strlen(name)) < 0 ? errno : 0;
	close(fd);
	return error;
}

KTRACE_WRAPPER int pthread_setname_np(pthread_t thread, const char *name)
{
	static void *next;
	int (*real)(pthread_t, const char *) = ktrace_next_symbol(&next, "pthread_setname_np");
	int error = real ? real(thread, name) : set_name(thread, name);

	if (!error)
		note_name(thread, name);
	return error;
}
