/* SPDX-License-Identifier: MIT */
/* Notices when the machine's clocks part: somebody sets the time, or the machine is suspended. */
#ifndef KTRACE_READ_LIVE_CLOCK_WATCH_H
#define KTRACE_READ_LIVE_CLOCK_WATCH_H

#include "common/abi/base.h"

enum ktrace_clock_change {
	KTRACE_CLOCK_STEADY,
	KTRACE_CLOCK_SET,
	KTRACE_CLOCK_SUSPENDED,
};

struct ktrace_clock_watch {
	int fd; /* polls readable after a change; negative if there is none */
	struct ktrace_clock_sample before; /* from the last two checks */
	struct ktrace_clock_sample now;
	__u64 asleep; /* how far CLOCK_BOOTTIME is ahead */
};

void ktrace_clock_watch_start(struct ktrace_clock_watch *watch);
/* Says what has happened between .before and .now, which it moves on. It clears .fd's POLLIN. */
enum ktrace_clock_change ktrace_clock_watch_check(struct ktrace_clock_watch *watch);
void ktrace_clock_watch_end(struct ktrace_clock_watch *watch);

#endif
