// SPDX-License-Identifier: MIT
/*
 * Follows each vCPU's clock during a recording. kvm_write_tsc_offset tells of every new offset, but
 * only debugfs has the ratio, and the offset of a VM that is older than the recording. What is
 * learnt goes into the trace as events, again and again, so that any part of it can align a guest.
 */
#include <stdio.h>

#include "common/host.h"
#include "kvm.h"
#include "live_state.h"

#define MS 1000000ULL
#define SECOND (1000 * MS)
#define HOST_CLOCK_EVERY (100 * MS)
#define VCPU_CLOCKS_EVERY SECOND
/* Guests are read at every poll, so what is this old is no longer needed. */
#define KEEP_EPOCHS (10 * SECOND)

struct walk {
	struct ktrace_kernel_live *live;
	const struct ktrace_vcpu *only; /* NULL for all */
};

void ktrace_kernel_start_clocks(struct ktrace_kernel_live *live)
{
	const struct ktrace_kernel_event *offsets =
		ktrace_kernel_events_find(live->config.events, "kvm", "kvm_write_tsc_offset");

	live->follows_vcpus = offsets && offsets->chosen;
	if (!live->follows_vcpus)
		return;
	snprintf(live->kvm_dir, sizeof(live->kvm_dir), "%s/kvm",
		 tracefs_debug_dir() ?: "/sys/kernel/debug");
	ktrace_host_sample(&live->first_sample);
}

__u64 ktrace_kernel_sample(struct ktrace_kernel_live *live)
{
	__u64 now = ktrace_host_time(CLOCK_MONOTONIC);
	struct ktrace_clock *host = &live->vcpus.host;

	if (!live->follows_vcpus || now < live->last_sample.monotonic + MS)
		return now;
	ktrace_host_sample(&live->last_sample);
	host->rate = ktrace_clock_rate(&live->first_sample, &live->last_sample);
	ktrace_clock_add(host, &live->last_sample);
	ktrace_clock_trim(host, now);
	return live->last_sample.monotonic;
}

static int put(struct ktrace_kernel_live *live, struct ktrace_read_event *event, const char *name,
	       const struct ktrace_read_field *fields, __u32 nr_fields)
{
	return ktrace_kernel_put_own(live, KTRACE_STREAM_CLOCKS + (event->vcpu < 0), event, name, fields, nr_fields) ?:
		       ktrace_vcpus_observe(&live->vcpus, event);
}

int ktrace_kernel_note_host_clock(struct ktrace_kernel_live *live)
{
	static const struct ktrace_read_field fields[] = { { "tsc", KTRACE_TYPE_UNSIGNED, 0 },
							   { "tsc_hz", KTRACE_TYPE_UNSIGNED, 0 } };
	const struct ktrace_clock_sample *first = &live->first_sample, *last = &live->last_sample;
	struct ktrace_read_value values[2] = { { .u = last->counter } };
	struct ktrace_read_event event = { .ts = last->monotonic, .values = values, .vcpu = -1 };

	if (!live->vcpus.vcpus.count || last->monotonic < live->host_clock_due ||
	    last->monotonic <= first->monotonic)
		return 0;
	live->host_clock_due = last->monotonic + HOST_CLOCK_EVERY;
	values[1].u = (unsigned __int128)(last->counter - first->counter) * SECOND /
		      (last->monotonic - first->monotonic);
	return put(live, &event, KTRACE_HOST_CLOCK, fields, KTRACE_ARRAY_SIZE(fields));
}

static int note_vcpu_clock(struct ktrace_kernel_live *live, __u32 pid, __u32 id,
			   const struct ktrace_tsc_transform *transform)
{
	static const struct ktrace_read_field fields[] = {
		{ "vcpu_id", KTRACE_TYPE_UNSIGNED, 0 },
		{ "tsc_offset", KTRACE_TYPE_SIGNED, 0 },
		{ "ratio", KTRACE_TYPE_UNSIGNED, 0 },
		{ "frac_bits", KTRACE_TYPE_UNSIGNED, 0 },
	};
	const struct ktrace_read_value values[] = { { .u = id },
						    { .u = transform->offset },
						    { .u = transform->ratio },
						    { .u = transform->frac_bits } };
	struct ktrace_read_event event = { .ts = live->now,
					   .values = values,
					   .pid = pid,
					   .tid = pid,
					   .vcpu = id };

	return put(live, &event, KTRACE_VCPU_CLOCK, fields, KTRACE_ARRAY_SIZE(fields));
}

/* debugfs is ahead of the events, so its offset counts only where they have not told it. */
static int take_transform(void *context, __u32 creator, __u32 id,
			  const struct ktrace_tsc_transform *found)
{
	const struct walk *walk = context;
	struct ktrace_kernel_live *live = walk->live;
	__u32 pid = ktrace_kernel_pid_of(live, creator);
	struct ktrace_vcpu *vcpu = ktrace_vcpus_find(&live->vcpus, pid, id);
	const struct ktrace_epoch *epoch = ktrace_vcpu_last_epoch(vcpu);
	struct ktrace_tsc_transform transform = *found;
	int error = ktrace_kernel_name_vm(live, pid);

	if (error)
		return error;
	if ((walk->only && vcpu != walk->only) ||
	    (live->config.instance && !ktrace_kernel_has_process(live, pid)))
		return 0;
	if (epoch && !live->missed_offsets)
		transform.offset = epoch->transform.offset;
	if (epoch)
		ktrace_vcpu_trim(vcpu, live->now - ktrace_min(live->now, KEEP_EPOCHS));
	return note_vcpu_clock(live, pid, id, &transform);
}

int ktrace_kernel_note_vcpu_clocks(struct ktrace_kernel_live *live)
{
	struct walk walk = { .live = live };
	int error;

	if (!live->follows_vcpus || (live->now < live->vcpu_clocks_due && !live->missed_offsets))
		return 0;
	live->vcpu_clocks_due = live->now + VCPU_CLOCKS_EVERY;
	ktrace_kernel_forget_ended_vms(live);
	error = ktrace_kvm_walk(live->kvm_dir, -1, take_transform, &walk);
	live->missed_offsets = false;
	return error;
}

/* A VMM has set the ratio by the time that its vCPU first runs. */
int ktrace_kernel_follow_vcpu(struct ktrace_kernel_live *live,
			      const struct ktrace_read_event *event)
{
	int error = ktrace_vcpus_observe(&live->vcpus, event);
	struct ktrace_vcpu *vcpu = event->vcpu < 0 ?
					   NULL :
					   ktrace_vcpus_find(&live->vcpus, event->pid, event->vcpu);
	struct walk walk = { live, vcpu };

	if (error || !vcpu || !vcpu->tid || vcpu->was_read)
		return error;
	vcpu->was_read = true;
	return ktrace_kvm_walk(live->kvm_dir, event->vcpu, take_transform, &walk);
}
