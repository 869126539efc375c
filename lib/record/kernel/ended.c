// SPDX-License-Identifier: MIT
#include <sched.h>

#include "ended.h"

#define MIN_GROWTH 4096

static bool is_gone(__u64 tid)
{
	return sched_getscheduler((pid_t)tid) < 0 && errno == ESRCH;
}

void ktrace_threads_forget_ended(struct ktrace_map *threads, size_t *due)
{
	struct ktrace_known_thread *thread;
	size_t living = 0, i = 0;

	if (threads->count < *due)
		return;
	/* A removal may move another entry into the slot. */
	while (i < threads->room) {
		thread = threads->slots[i].value;
		if (thread && thread->has_ended && is_gone(threads->slots[i].key))
			free(ktrace_map_remove(threads, threads->slots[i].key));
		else
			i++;
	}
	for (i = 0; i < threads->room; i++) {
		thread = threads->slots[i].value;
		if (!thread)
			continue;
		thread->has_ended = is_gone(threads->slots[i].key);
		living += !thread->has_ended;
	}
	*due = threads->count + ktrace_max(living, MIN_GROWTH);
}
