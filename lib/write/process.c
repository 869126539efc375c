// SPDX-License-Identifier: MIT
/* The calls of <ktrace/process.h>, but for the status. */
#include <ktrace/process.h>

#include "control.h"
#include "thread.h"

/* The last chance to ask the kernel who the caller is. A name that it gave itself stands. */
static void settle_identity(void)
{
	if (!ktrace_producer.store)
		return;
	/* After a raw clone, libc's idea of the thread is the parent's: only the kernel knows. */
	if (!ktrace_load(&ktrace_fork_page->pid) &&
	    ktrace_load(&ktrace_quiet) == KTRACE_QUIET_JAIL) {
		__atomic_fetch_and(&ktrace_quiet, ~KTRACE_QUIET_JAIL, __ATOMIC_RELAXED);
		ktrace_thread_introduce(NULL);
		__atomic_fetch_or(&ktrace_quiet, KTRACE_QUIET_JAIL, __ATOMIC_RELAXED);
	}
	ktrace_thread_identity();
}

int ktrace_fds(int *fds, size_t room)
{
	struct ktrace_locked locked = ktrace_lock();
	int count = 0;

	settle_identity();
	__atomic_fetch_or(&ktrace_quiet, KTRACE_QUIET_JAIL, __ATOMIC_RELAXED);
	if (ktrace_producer.fd >= 0 && !(ktrace_load(&ktrace_quiet) & KTRACE_QUIET_FD_LOST)) {
		if (room)
			fds[0] = ktrace_producer.fd;
		count++;
	}
	count = ktrace_backends_fds(fds, room, count);
	ktrace_unlock(locked);
	return count;
}

int ktrace_seal(void)
{
	struct ktrace_locked locked = ktrace_lock();

	settle_identity();
	ktrace_backends_seal();
	ktrace_clock_seal();
	__atomic_fetch_or(&ktrace_quiet, KTRACE_QUIET_SEALED, __ATOMIC_SEQ_CST);
	if (ktrace_producer.store)
		ktrace_notice(KTRACE_NOTICE_SEALED);
	ktrace_unlock(locked);
	return 0;
}

int ktrace_attach(void)
{
	struct ktrace_locked locked = ktrace_lock();
	/* The program asks for this, so its jail must allow it. */
	unsigned int jail = __atomic_fetch_and(&ktrace_quiet, ~KTRACE_QUIET_JAIL, __ATOMIC_RELAXED);
	int err;

	ktrace_file_drain();
	err = ktrace_attach_again();
	ktrace_file_follow();
	if (!err)
		ktrace_thread_identity();
	__atomic_fetch_or(&ktrace_quiet, jail & KTRACE_QUIET_JAIL, __ATOMIC_RELAXED);
	ktrace_unlock(locked);
	return err;
}

int ktrace_write_instance(const char *name)
{
	char instance[KTRACE_MAX_INSTANCE + 1] = "";
	size_t length = strlen(name);

	if (length > KTRACE_MAX_INSTANCE)
		return -ENAMETOOLONG;
	memcpy(instance, name, length + 1);
	if (ktrace_producer.store)
		memcpy(ktrace_producer.header->instance, instance, sizeof(instance));
	return 0;
}

int ktrace_set_instance(const char *name)
{
	struct ktrace_locked locked = ktrace_lock();
	int err = name ? ktrace_write_instance(name) : -EINVAL;

	ktrace_unlock(locked);
	return err;
}

void ktrace_name_thread(const char *name)
{
	struct ktrace_locked locked = ktrace_lock();

	if (ktrace_producer.store)
		ktrace_thread_introduce(name);
	ktrace_unlock(locked);
}

void ktrace_prefault(void)
{
	struct ktrace_locked locked = ktrace_lock();

	if (ktrace_producer.store)
		ktrace_memory_prefault();
	ktrace_unlock(locked);
}
