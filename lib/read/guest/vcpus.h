/* SPDX-License-Identifier: MIT */
/*
 * Each vCPU's clock, learnt from the kernel's events. KVM runs a guest's TSC at
 *
 *   guest = (host * ratio >> frac_bits) + offset
 *
 * and an epoch is a stretch of time in which these three stay the same.
 */
#ifndef KTRACE_READ_GUEST_VCPUS_H
#define KTRACE_READ_GUEST_VCPUS_H

#include "read/catalog.h"
#include "read/clock.h"

/* A recording adds these events to the kernel's, with what only the running machine can tell. */
#define KTRACE_CLOCK_CATEGORY "ktrace"
#define KTRACE_VCPU_CLOCK "vcpu_clock" /* vcpu_id, tsc_offset, ratio, frac_bits */
#define KTRACE_HOST_CLOCK "host_clock" /* tsc, tsc_hz */

struct ktrace_tsc_transform {
	__u64 offset;
	__u64 ratio;
	__u32 frac_bits;
};

/* Times are CLOCK_MONOTONIC. */
struct ktrace_epoch {
	struct ktrace_tsc_transform transform;
	__u64 start; /* 0 if it was before the recording's */
	__u64 entered; /* the first kvm_entry, or 0 */
	__u64 left; /* the last kvm_exit, or 0 while the guest runs */
};

struct ktrace_vcpu {
	__u32 pid;
	__u32 id;
	__u32 tid; /* 0 until it has run */
	const char *comm;
	struct ktrace_buffer epochs;
	size_t dropped; /* old epochs that are gone from the start of .epochs */
	const struct ktrace_clock *host;
	__u64 last_entry;
	bool tsc_pauses; /* when it was last set back, it went on from where the guest had left it */
	bool was_read; /* for the recorder: it has looked in debugfs since the vCPU first ran */
};

/* Zeroed, it knows nothing. */
struct ktrace_vcpus {
	struct ktrace_clock host;
	struct ktrace_map vcpus; /* by pid and ID */
};

void ktrace_vcpus_clear(struct ktrace_vcpus *vcpus);
struct ktrace_vcpu *ktrace_vcpus_find(const struct ktrace_vcpus *vcpus, __u32 pid, __u32 id);
/* Any vCPU of the VMM whose offset is known, or NULL. */
struct ktrace_vcpu *ktrace_vcpus_find_any(const struct ktrace_vcpus *vcpus, __u32 pid);
/* NULL until its offset is known. */
struct ktrace_epoch *ktrace_vcpu_last_epoch(const struct ktrace_vcpu *vcpu);
/* Forgets the epochs that ended before @time. */
void ktrace_vcpu_trim(struct ktrace_vcpu *vcpu, __u64 time);

/* Take a kvm_entry and a kvm_exit of the thread @tid. */
void ktrace_vcpu_enter(struct ktrace_vcpu *vcpu, __u32 tid, const char *comm, __u64 time);
void ktrace_vcpu_leave(struct ktrace_vcpu *vcpu, __u32 tid, const char *comm, __u64 time);
/* Takes any event, in time order. Returns 0 or -ENOMEM. */
int ktrace_vcpus_observe(struct ktrace_vcpus *vcpus, const struct ktrace_read_event *event);

/* Stores the pids of at most @room VMMs whose clocks are known, and returns how many it stored. */
size_t ktrace_vcpus_pids(const struct ktrace_vcpus *vcpus, __u32 *pids, size_t room);

/* How far one vCPU's records have been placed. Zeroed, it is before them all. */
struct ktrace_vcpu_cursor {
	size_t epoch;
	__u64 time;
	__u64 misses; /* records in a row that had no place */
};

/*
 * Finds the time of the record that follows @cursor. After a change of offset a TSC value can come
 * twice, so it takes the first epoch in which the guest was running at the time that @tsc implies.
 * Moves @cursor there, and returns by how many ns the best epoch is off: 0 for a perfect fit.
 */
__u64 ktrace_vcpu_place(struct ktrace_vcpus *vcpus, const struct ktrace_vcpu *vcpu, __u64 tsc,
			struct ktrace_vcpu_cursor *cursor);

/* The time of @tsc if the last offset puts it after the vCPU's last recorded exit; else 0. */
__u64 ktrace_vcpu_time_after(struct ktrace_vcpus *vcpus, const struct ktrace_vcpu *vcpu, __u64 tsc);

/* A record that is off by more has no known time. */
#define KTRACE_VCPU_MAX_MISFIT 1000000

#endif
