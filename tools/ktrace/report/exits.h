/* SPDX-License-Identifier: MIT */
/* VM exits, each timed up to the next entry, by reason and by the port or address accessed. */
#ifndef KTRACE_REPORT_EXITS_H
#define KTRACE_REPORT_EXITS_H

#include "spans.h"

#define REPORT_SERVERS 4

struct report_exit_row {
	char reason[REPORT_REASON_SIZE]; /* for an access: "port", "mmio" or "msr" */
	__u64 address;
	bool is_write;
	struct report_latency latency;
	__u64 to_vmm; /* how many KVM passed on */
	struct report_server {
		const struct report_name *name;
		__u64 count;
		__u64 total;
	} servers[REPORT_SERVERS]; /* the most frequent first */
};

/* Zeroed, it is empty. */
struct report_exits {
	struct ktrace_map reasons;
	struct ktrace_map accesses;
	__u64 unlisted; /* exits that found no room for another row */
};

/* After the threads have seen the event. */
void report_exits_kernel_event(struct report_exits *exits, const struct report_threads *threads,
			       struct report_thread *thread,
			       const struct report_kernel_event *decoded);
/* @span has just ended on @thread, which is a vCPU's. */
void report_exits_span(const struct report_thread *thread, const struct report_span *span);
/* Counts the exits that no entry followed, up to their thread's last event. */
void report_exits_finish(const struct report_threads *threads);
void report_exits_clear(struct report_exits *exits);

#endif
