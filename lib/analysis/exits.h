/* SPDX-License-Identifier: MIT */
/* VM exits, each timed up to the next entry, by reason and by the port or address accessed. */
#ifndef KTRACE_ANALYSIS_EXITS_H
#define KTRACE_ANALYSIS_EXITS_H

#include "spans.h"

#define ANALYSIS_SERVERS 4

struct analysis_exit_row {
	char reason[ANALYSIS_REASON_SIZE]; /* for an access: "port", "mmio" or "msr" */
	__u64 address;
	bool is_write;
	struct analysis_latency latency;
	__u64 to_vmm; /* how many KVM passed on */
	struct analysis_server {
		const struct analysis_name *name;
		__u64 count;
		__u64 total;
	} servers[ANALYSIS_SERVERS]; /* the most frequent first */
};

/* Zeroed, it is empty. */
struct analysis_exits {
	struct ktrace_map reasons;
	struct ktrace_map accesses;
	__u64 unlisted; /* exits that found no room for another row */
};

/* After the threads have seen the event. */
void analysis_exits_kernel_event(struct analysis_exits *exits,
				 const struct analysis_threads *threads,
				 struct analysis_thread *thread,
				 const struct analysis_kernel_event *decoded, bool is_chosen);
/* @span has just ended on @thread, which is a vCPU's. */
void analysis_exits_span(const struct analysis_thread *thread, const struct analysis_span *span);
/* Counts the exits that no entry followed, up to their thread's last event. */
void analysis_exits_finish(const struct analysis_threads *threads);
void analysis_exits_clear(struct analysis_exits *exits);

#endif
