// SPDX-License-Identifier: MIT
#include <sys/mman.h>

#include "producer.h"
#include "thread.h"

#ifndef MADV_WIPEONFORK
#define MADV_WIPEONFORK 18
#endif

/* Serves until the real page is there, and for ever if there is no memory for one. */
static struct ktrace_fork_page unwiped_page;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool started;

struct ktrace_fork_page *ktrace_fork_page = &unwiped_page;

/* The wipe by hand is for emulators that accept MADV_WIPEONFORK and ignore it. */
static void after_fork(void)
{
	memset(ktrace_fork_page, 0, sizeof(*ktrace_fork_page));
	ktrace_fork_page->pid = ktrace_tid_of(pthread_self());
}

static void make_page(void)
{
	void *page = mmap(NULL, sizeof(*ktrace_fork_page), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page != MAP_FAILED) {
		madvise(page, sizeof(*ktrace_fork_page), MADV_WIPEONFORK);
		ktrace_fork_page = page;
	}
	pthread_atfork(NULL, NULL, after_fork);
}

/* The lock is in the wiped page, so a child never inherits it held. */
struct ktrace_locked ktrace_lock(void)
{
	struct ktrace_locked locked = { .saved_errno = errno };

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &locked.cancel_state);
	pthread_once(&once, make_page);
	pthread_mutex_lock(&ktrace_fork_page->lock);
	if (!started) {
		started = true;
		ktrace_attach_at_start();
	}
	return locked;
}

void ktrace_unlock(struct ktrace_locked locked)
{
	pthread_mutex_unlock(&ktrace_fork_page->lock);
	pthread_setcancelstate(locked.cancel_state, NULL);
	errno = locked.saved_errno;
}
