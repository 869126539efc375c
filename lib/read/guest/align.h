/* SPDX-License-Identifier: MIT */
/*
 * Relates a trace's clock to the host's by the signals that pass between the two sides. A guest
 * issues a request before the host sees its doorbell, so the offset between the clocks is at most
 * the difference of those two times. The host injects an interrupt before the guest's handler runs,
 * so the offset is at least that difference. Together they leave a window of a few microseconds.
 *
 * No key says which doorbell belongs to which request. So a run of requests is slid along the
 * host's doorbells until its rhythm fits, and fits far better than anywhere else. From there the fit
 * is repeated along the whole trace, which follows the clocks as they drift apart.
 */
#ifndef KTRACE_READ_GUEST_ALIGN_H
#define KTRACE_READ_GUEST_ALIGN_H

#include "read/clock.h"

/* When one side sent signals to the other, and when it received some: arrays of __s64, in ns. */
struct ktrace_signals {
	struct ktrace_buffer sent;
	struct ktrace_buffer received;
};

struct ktrace_alignment {
	struct ktrace_clock clock; /* its counter is the trace's own time, in ns */
	__u64 error; /* the times that it gives are off by at most this many ns */
};

static inline int ktrace_signals_add(struct ktrace_buffer *times, __u64 time)
{
	return time > INT64_MAX / 3 ? 0 : ktrace_buffer_add(times, &time, sizeof(time));
}

void ktrace_signals_clear(struct ktrace_signals *signals);

/*
 * Sorts both sides' times, and fills in @alignment, which starts zeroed. Returns 1, 0 if the two do
 * not clearly fit, or -ENOMEM. Clear its clock either way.
 */
int ktrace_align(struct ktrace_signals *own, struct ktrace_signals *host,
		 struct ktrace_alignment *alignment);

#endif
