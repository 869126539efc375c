// SPDX-License-Identifier: MIT
/* One descriptor that wakes when a producer comes or goes in either store. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "internal.h"

#define SELF_EVENTS (IN_DELETE_SELF | IN_MOVE_SELF | IN_ONLYDIR)
#define DIR_EVENTS (IN_MOVED_TO | IN_CLOSE_WRITE | IN_DELETE | IN_ATTRIB | SELF_EVENTS)
#define ANCESTOR_EVENTS (IN_MOVED_TO | IN_CREATE | SELF_EVENTS)
#define TICK_NS 50000000

struct ktrace_watch {
	int epoll;
	int device; /* of its own, so that no other listing clears its POLLIN */
	int inotify;
	int mark; /* on the directory, or on its nearest ancestor that exists */
	int timer; /* ticks while there is no mark: a user has only so many of them */
};

static int mark_nearest(int inotify, const char *dir)
{
	int mark = inotify_add_watch(inotify, dir, DIR_EVENTS);
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s%s", *dir == '/' ? "/" : "./", dir);
	while (mark < 0 && errno == ENOENT && strrchr(path + 1, '/')) {
		*strrchr(path + 1, '/') = '\0';
		mark = inotify_add_watch(inotify, path, ANCESTOR_EVENTS);
	}
	return mark;
}

/* Goes on until the mark stays put: a directory may appear just before its parent is marked. */
static void place_mark(struct ktrace_watch *watch, const char *dir)
{
	struct itimerspec tick = { 0 };
	int old;

	do {
		old = watch->mark;
		watch->mark = watch->inotify < 0 ? -1 : mark_nearest(watch->inotify, dir);
		if (old >= 0 && old != watch->mark)
			inotify_rm_watch(watch->inotify, old);
	} while (old != watch->mark);

	if (watch->mark < 0)
		tick.it_value.tv_nsec = TICK_NS;
	timerfd_settime(watch->timer, 0, &tick, NULL);
}

void ktrace_watch_clear(struct ktrace_stores *stores)
{
	struct ktrace_list_args args = { .size = sizeof(args),
					 .info_size = sizeof(struct ktrace_producer_info) };
	struct ktrace_watch *watch = stores->watch;
	char events[4096];

	if (!watch)
		return;
	if (watch->device >= 0)
		ioctl(watch->device, KTRACE_IOC_LIST, &args);
	while (watch->inotify >= 0 && read(watch->inotify, events, sizeof(events)) > 0)
		;
	place_mark(watch, stores->dir_path);
}

static int add_to_epoll(struct ktrace_watch *watch, int fd)
{
	struct epoll_event event = { .events = EPOLLIN };

	return fd < 0 || epoll_ctl(watch->epoll, EPOLL_CTL_ADD, fd, &event) ? -1 : 0;
}

int ktrace_stores_watch(struct ktrace_stores *stores)
{
	struct ktrace_watch *watch = stores->watch;
	int err;

	if (watch)
		return watch->epoll;
	watch = malloc(sizeof(*watch));
	if (!watch)
		return -ENOMEM;
	watch->mark = -1;
	watch->inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	watch->device = stores->device < 0 ? -1 : ktrace_device_open(stores->device_path);
	watch->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	watch->epoll = epoll_create1(EPOLL_CLOEXEC);
	if (watch->epoll < 0 || add_to_epoll(watch, watch->timer) ||
	    (watch->inotify >= 0 && add_to_epoll(watch, watch->inotify)) ||
	    (stores->device >= 0 && add_to_epoll(watch, watch->device))) {
		err = -errno;
		ktrace_watch_free(watch);
		return err;
	}
	stores->watch = watch;
	place_mark(watch, stores->dir_path);
	return watch->epoll;
}

static void close_if_open(int fd)
{
	if (fd >= 0)
		close(fd);
}

void ktrace_watch_free(struct ktrace_watch *watch)
{
	if (!watch)
		return;
	close_if_open(watch->epoll);
	close_if_open(watch->device);
	close_if_open(watch->inotify);
	close_if_open(watch->timer);
	free(watch);
}
