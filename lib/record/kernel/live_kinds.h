/* SPDX-License-Identifier: MIT */
/* What a live recording does with each kind of the kernel's records. */
#ifndef KTRACE_RECORD_KERNEL_LIVE_KINDS_H
#define KTRACE_RECORD_KERNEL_LIVE_KINDS_H

#include "live_state.h"

#define COMM_SIZE 16

/* What a record may tell. */
enum news {
	NEWS_NONE,
	NEWS_ALWAYS,
	NEWS_ENTRY, /* which vCPU the thread is, and when its guest runs */
	NEWS_EXIT,
	NEWS_SWITCH, /* the names of two threads */
	NEWS_DEVICE, /* a disk is in use, which the trace must name */
};

/* How the records of one format are treated. */
struct kind {
	enum news news;
	bool is_hidden;
	bool is_scoped;
	__u32 min_size; /* of a record that holds the fields below */
	__u32 number; /* the offset of a 32-bit field, or 0 if there is none */
	__u32 prev_comm; /* offsets too */
	__u32 next_comm;
};

/* Adds it to the recording's .kinds and its format to the trace. -ENOENT if no event has this ID. */
int ktrace_kernel_add_kind(struct ktrace_kernel_live *live, __u16 id);

#endif
