/* SPDX-License-Identifier: MIT */
/* What the three parts of a live recording share: the events, the vCPUs' clocks, and the guests. */
#ifndef KTRACE_READ_KERNEL_LIVE_STATE_H
#define KTRACE_READ_KERNEL_LIVE_STATE_H

#include <limits.h>

#include "buffers.h"
#include "decoder.h"
#include "live.h"
#include "read/timeline/vcpus.h"
#include "read/trace/encoder.h"

/* The encoder's streams: one a CPU, and these. */
#define KTRACE_STREAM_CLOCKS 0x100000 /* the vCPUs', and then the host's */
#define KTRACE_STREAM_FIRST_GUEST (KTRACE_STREAM_CLOCKS + 2)

struct ktrace_kernel_live {
	struct ktrace_extra extra;
	struct ktrace_kernel_config config;
	struct ktrace_instance instance;
	struct ktrace_kernel_buffers buffers;
	struct ktrace_kernel_decoder decoder;
	struct ktrace_encoder *encoder; /* NULL until the first look */
	bool hides_new_tasks; /* they are on only to tell threads' processes */
	bool hides_renames;
	bool trusts_proc; /* it numbers threads as the kernel's events do */
	__u64 began;
	__u64 watermark; /* of the last look: the file takes nothing older */
	__u64 now; /* of the last event, or the last horizon */

	bool follows_vcpus;
	char kvm_dir[PATH_MAX];
	struct ktrace_vcpus vcpus;
	struct ktrace_clock_sample first_sample;
	struct ktrace_clock_sample last_sample;
	__u64 host_clock_due;
	__u64 vcpu_clocks_due;
	bool missed_offsets; /* the kernel has lost events since debugfs was last read */

	struct ktrace_array guests;
	__u32 nr_guest_streams;
};

/* All that return int give 0 or a negative errno. */

/* live.c: passes on all of the kernel's events up to now. */
int ktrace_kernel_catch_up(struct ktrace_kernel_live *live);
__u32 ktrace_kernel_pid_of(struct ktrace_kernel_live *live, __u32 tid);

/* live_clocks.c */
void ktrace_kernel_start_clocks(struct ktrace_kernel_live *live);
/* Samples the host's clocks and returns the time. */
__u64 ktrace_kernel_sample(struct ktrace_kernel_live *live);
int ktrace_kernel_follow_vcpu(struct ktrace_kernel_live *live,
			      const struct ktrace_read_event *event);
/* Each says again what it knows, if that is due. */
int ktrace_kernel_note_vcpu_clocks(struct ktrace_kernel_live *live);
int ktrace_kernel_note_host_clock(struct ktrace_kernel_live *live);

/* live_guests.c: passes on the guests' events up to the last horizon. */
int ktrace_kernel_collect_guests(struct ktrace_kernel_live *live, double *fill);
/* No guest's event that is still to come is older than this. */
__u64 ktrace_kernel_guests_hold(const struct ktrace_kernel_live *live);
void ktrace_kernel_close_guests(struct ktrace_kernel_live *live);

#endif
