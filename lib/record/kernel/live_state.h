/* SPDX-License-Identifier: MIT */
/* What the parts of a live recording share: its events, its scope, the clocks and the guests. */
#ifndef KTRACE_RECORD_KERNEL_LIVE_STATE_H
#define KTRACE_RECORD_KERNEL_LIVE_STATE_H

#include <limits.h>

#include "buffers.h"
#include "live.h"
#include "read/file/encoder.h"
#include "read/guest/vcpus.h"
#include "read/kernel/decoder.h"
#include "record/probes/probe.h"

/* The encoder's streams: one a CPU, and these. */
#define KTRACE_STREAM_CLOCKS 0x100000 /* the vCPUs', and then the host's */
#define KTRACE_STREAM_DEVICES (KTRACE_STREAM_CLOCKS + 2)
#define KTRACE_STREAM_FIRST_GUEST (KTRACE_STREAM_CLOCKS + 3)

struct ktrace_kernel_live {
	struct ktrace_extra extra;
	struct ktrace_kernel_config config;
	struct ktrace_instance instance;
	struct ktrace_kernel_buffers buffers;
	struct ktrace_kernel_decoder decoder;
	struct ktrace_encoder *encoder; /* NULL until the first poll */
	bool hides_new_tasks; /* they are on only to tell threads' processes */
	bool hides_renames;
	bool has_switches; /* sched_switch is on */
	bool trusts_proc; /* it numbers threads as the kernel's events do */
	__u64 began;
	__u64 watermark; /* of the last poll: the file takes nothing older */
	__u64 now; /* of the last event, or the last horizon */

	struct ktrace_kernel_stream *streams; /* one a CPU */
	struct ktrace_array kinds; /* of records, by the kernel's event ID */
	size_t threads_due; /* for ktrace_threads_forget_ended() */
	__u64 lessons; /* how many records .decoder has learnt from */

	struct ktrace_map producers; /* of the VM's processes, by pid */
	struct ktrace_map vmms; /* the pids of all that have been looked at */
	struct ktrace_map vms; /* the producers of those that need one, by pid */
	struct ktrace_map devices; /* when each is next to be named */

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

/* live_records.c. The first two are for while the buffers are open. */
int ktrace_kernel_start_records(struct ktrace_kernel_live *live);
void ktrace_kernel_end_records(struct ktrace_kernel_live *live);
/* Takes all of the kernel's records up to @horizon, which is from ktrace_kernel_sample(). */
int ktrace_kernel_catch_up(struct ktrace_kernel_live *live, __u64 horizon);
/* Passes on those that it still holds. */
int ktrace_kernel_send_records(struct ktrace_kernel_live *live);

/* live.c */
__u32 ktrace_kernel_pid_of(struct ktrace_kernel_live *live, __u32 tid);
/* Adds an event of the recorder's own, in the category "ktrace". It sets .type, .comm and .cpu. */
int ktrace_kernel_put_own(struct ktrace_kernel_live *live, __u32 stream,
			  struct ktrace_read_event *event, const char *name,
			  const struct ktrace_read_field *fields, __u32 nr_fields);

/* live_scope.c: whether the events of @category are kept only for the config's .pids. */
bool ktrace_kernel_is_scoped(const struct ktrace_kernel_live *live, const char *category);
bool ktrace_kernel_has_process(const struct ktrace_kernel_live *live, __u32 pid);
/* A tracefs filter for such events, to be freed; NULL if the threads are too many. */
char *ktrace_kernel_thread_filter(const struct ktrace_kernel_live *live);
/* What gives the thread's events their VM, or NULL. */
const struct ktrace_read_producer *ktrace_kernel_producer(struct ktrace_kernel_live *live,
							  const struct ktrace_known_thread *thread);
/* Tells of a process that has a vCPU. */
int ktrace_kernel_name_vm(struct ktrace_kernel_live *live, __u32 pid);
void ktrace_kernel_forget_ended_vms(struct ktrace_kernel_live *live);
bool ktrace_kernel_has_named_device(const struct ktrace_kernel_live *live, __u32 dev, __u64 ts);
int ktrace_kernel_note_device(struct ktrace_kernel_live *live, __u32 dev, __u64 ts);
int ktrace_kernel_note_setup(struct ktrace_kernel_live *live);

/* live_clocks.c */
void ktrace_kernel_start_clocks(struct ktrace_kernel_live *live);
/* Samples the host's clocks and returns the time. */
__u64 ktrace_kernel_sample(struct ktrace_kernel_live *live);
int ktrace_kernel_follow_vcpu(struct ktrace_kernel_live *live,
			      const struct ktrace_read_event *event);
/* Each says again what it knows, if that is due. */
int ktrace_kernel_note_vcpu_clocks(struct ktrace_kernel_live *live);
int ktrace_kernel_note_host_clock(struct ktrace_kernel_live *live);

/* live_guests.c */
int ktrace_kernel_find_guests(struct ktrace_kernel_live *live);
/* Passes on the guests' events up to the last horizon. */
int ktrace_kernel_collect_guests(struct ktrace_kernel_live *live, double *fill);
/* No guest's event that is still to come is older than this. */
__u64 ktrace_kernel_guests_hold(const struct ktrace_kernel_live *live);
void ktrace_kernel_close_guests(struct ktrace_kernel_live *live);

#endif
