/* SPDX-License-Identifier: MIT */
/*
 * Which of the block layer's events are about the sectors that some threads have asked for. Other
 * threads and interrupts finish that work, by then often merged with other work or split.
 */
#ifndef KTRACE_READ_SECTORS_H
#define KTRACE_READ_SECTORS_H

#include "source.h"

#define KTRACE_MAX_SECTOR_RANGES 1024

struct ktrace_sector_range {
	__u64 first;
	__u64 end;
	__u32 device;
	bool is_done; /* its place is free */
};

/* Zeroed, it is empty. With too many in flight, each new range takes an older one's place. */
struct ktrace_sectors {
	struct ktrace_sector_range ranges[KTRACE_MAX_SECTOR_RANGES];
	size_t count;
	size_t nr_replaced;
};

/* Takes every block event. @is_own says that one of those threads wrote it. */
bool ktrace_sectors_judge(struct ktrace_sectors *sectors, const struct ktrace_read_event *event,
			  bool is_own);

#endif
