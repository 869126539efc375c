// SPDX-License-Identifier: MIT
/* For the rare work in a hook that is not reentrant. */
#include <time.h>

#include "func.h"
#include "write/thread.h"

/* The generation of the process whose thread holds the lock, or 0. */
static __u16 holder;

/*
 * Traced code that libc calls meanwhile is not traced. Signals wait, so that their handlers are, and
 * so that none can jump away with the lock.
 */
void ktrace_guard_enter(struct ktrace_guard *guard)
{
	sigset_t all;

	ktrace_stack.paused++;
	guard->saved_errno = errno;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard->cancel_state);
	sigfillset(&all);
	/* A program that emulates system calls, or pages, cannot put those off. */
	sigdelset(&all, SIGSYS);
	sigdelset(&all, SIGSEGV);
	sigdelset(&all, SIGBUS);
	guard->has_blocked = !ktrace_load(&ktrace_quiet) &&
			     !pthread_sigmask(SIG_BLOCK, &all, &guard->signals);
}

void ktrace_guard_leave(const struct ktrace_guard *guard)
{
	pthread_setcancelstate(guard->cancel_state, NULL);
	errno = guard->saved_errno;
	ktrace_stack.paused--;
	if (guard->has_blocked)
		pthread_sigmask(SIG_SETMASK, &guard->signals, NULL);
}

/* Not sched_yield(), with which a real-time thread would keep the lock's holder from running. */
void ktrace_func_yield(void)
{
	if (!ktrace_load(&ktrace_quiet))
		nanosleep(&(struct timespec){ .tv_nsec = 20000 }, NULL);
}

/* Not libktrace's lock, whose holder may be running traced code. A child takes over its parent's. */
void ktrace_func_lock(void)
{
	__u16 generation = ktrace_thread_identity();

	while (__atomic_exchange_n(&holder, generation, __ATOMIC_ACQUIRE) == generation)
		ktrace_func_yield();
}

void ktrace_func_unlock(void)
{
	__atomic_store_n(&holder, 0, __ATOMIC_RELEASE);
}
