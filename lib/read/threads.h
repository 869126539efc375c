/* SPDX-License-Identifier: MIT */
/* What events have told about threads, for the events that name only a tid. */
#ifndef KTRACE_READ_THREADS_H
#define KTRACE_READ_THREADS_H

#include <stdlib.h>

#include "util/map.h"

/* The kernel's own limit: past it, tids are not real. */
#define KTRACE_MAX_THREADS (1U << 22)

struct ktrace_known_thread {
	const char *comm; /* a catalog's string, or NULL */
	__u32 pid; /* 0 if unknown */
	__s32 vcpu; /* -1 for none */
	bool looked_up;
	bool has_ended; /* as a live recording last found */
};

/* Finds or adds @tid. Returns NULL when memory runs out. */
static inline struct ktrace_known_thread *ktrace_threads_get(struct ktrace_map *threads, __u32 tid)
{
	struct ktrace_known_thread *thread = ktrace_map_get(threads, tid % KTRACE_MAX_THREADS);

	if (thread)
		return thread;
	thread = calloc(1, sizeof(*thread));
	if (!thread || ktrace_map_set(threads, tid % KTRACE_MAX_THREADS, thread)) {
		free(thread);
		return NULL;
	}
	thread->vcpu = -1;
	return thread;
}

#endif
