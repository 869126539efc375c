// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "read/kernel/event.h"
#include "vcpus.h"

#define SECOND 1000000000ULL
/* After a near fit, how many more epochs are tried for a better one. */
#define LOOK_AHEAD 16
/* Among records without a place, only one in so many is sought in every epoch. */
#define SEARCH_EVERY 256

static struct ktrace_epoch *epochs_of(const struct ktrace_vcpu *vcpu)
{
	return (struct ktrace_epoch *)vcpu->epochs.data;
}

static size_t count_of(const struct ktrace_vcpu *vcpu)
{
	return vcpu->epochs.length / sizeof(struct ktrace_epoch);
}

struct ktrace_epoch *ktrace_vcpu_last_epoch(const struct ktrace_vcpu *vcpu)
{
	return vcpu && count_of(vcpu) ? &epochs_of(vcpu)[count_of(vcpu) - 1] : NULL;
}

void ktrace_vcpu_trim(struct ktrace_vcpu *vcpu, __u64 time)
{
	size_t old = 0;

	while (old + 1 < count_of(vcpu) && epochs_of(vcpu)[old + 1].start < time)
		old++;
	if (!old)
		return;
	vcpu->dropped += old;
	vcpu->epochs.length -= old * sizeof(struct ktrace_epoch);
	memmove(epochs_of(vcpu), epochs_of(vcpu) + old, vcpu->epochs.length);
}

static void free_vcpu(void *vcpu)
{
	ktrace_buffer_clear(&((struct ktrace_vcpu *)vcpu)->epochs);
	free(vcpu);
}

void ktrace_vcpus_clear(struct ktrace_vcpus *vcpus)
{
	ktrace_clock_clear(&vcpus->host);
	ktrace_map_clear(&vcpus->vcpus, free_vcpu);
}

struct ktrace_vcpu *ktrace_vcpus_find(const struct ktrace_vcpus *vcpus, __u32 pid, __u32 id)
{
	return ktrace_map_get(&vcpus->vcpus, (__u64)pid << 32 | id);
}

struct ktrace_vcpu *ktrace_vcpus_find_any(const struct ktrace_vcpus *vcpus, __u32 pid)
{
	size_t slot;

	for (slot = 0; slot < vcpus->vcpus.room; slot++) {
		struct ktrace_vcpu *vcpu = vcpus->vcpus.slots[slot].value;

		if (ktrace_vcpu_last_epoch(vcpu) && vcpu->pid == pid)
			return vcpu;
	}
	return NULL;
}

static struct ktrace_vcpu *get_vcpu(struct ktrace_vcpus *vcpus, __u32 pid, __u32 id)
{
	struct ktrace_vcpu *vcpu = ktrace_vcpus_find(vcpus, pid, id);

	if (vcpu)
		return vcpu;
	vcpu = calloc(1, sizeof(*vcpu));
	if (!vcpu || ktrace_map_set(&vcpus->vcpus, (__u64)pid << 32 | id, vcpu)) {
		free(vcpu);
		return NULL;
	}
	vcpu->pid = pid;
	vcpu->id = id;
	vcpu->comm = "";
	vcpu->host = &vcpus->host;
	return vcpu;
}

size_t ktrace_vcpus_pids(const struct ktrace_vcpus *vcpus, __u32 *pids, size_t room)
{
	size_t count = 0, slot, i;

	for (slot = 0; slot < vcpus->vcpus.room && count < room; slot++) {
		const struct ktrace_vcpu *vcpu = vcpus->vcpus.slots[slot].value;

		if (!ktrace_vcpu_last_epoch(vcpu))
			continue;
		pids[count] = vcpu->pid;
		for (i = 0; pids[i] != vcpu->pid;)
			i++;
		count += i == count;
	}
	return count;
}

static int set_transform(struct ktrace_vcpu *vcpu, const struct ktrace_tsc_transform *transform,
			 __u64 time)
{
	struct ktrace_epoch *last = ktrace_vcpu_last_epoch(vcpu);
	const struct ktrace_epoch epoch = { .transform = *transform, .start = time };

	if (!transform->ratio || transform->frac_bits > 63)
		return 0;
	if (last && last->transform.offset == transform->offset &&
	    last->transform.ratio == transform->ratio)
		return 0;
	/* A VMM sets the ratio before the guest runs, but no event says when. */
	if (last && last->transform.offset == transform->offset &&
	    (!last->entered || !last->transform.frac_bits)) {
		last->transform = *transform;
		return 0;
	}
	return ktrace_buffer_add(&vcpu->epochs, &epoch, sizeof(epoch));
}

/*
 * Where the host distrusts its TSC, KVM sets a guest's back, again and again, to where it stood at
 * the last exit. That dates the exit better than kvm_exit does, which a stalled CPU stamps late.
 */
static void set_back(struct ktrace_vcpu *vcpu, __u64 ticks, __u64 time)
{
	struct ktrace_epoch *last = ktrace_vcpu_last_epoch(vcpu);
	double host_ticks = (double)ticks * (double)(1ULL << last->transform.frac_bits) /
			    (double)last->transform.ratio;
	double ns = host_ticks * (double)vcpu->host->rate / (1ULL << KTRACE_CLOCK_SHIFT);
	bool resumes = time > vcpu->last_entry && ns < (double)(time - vcpu->last_entry);

	if (resumes && vcpu->tsc_pauses)
		last->left = ktrace_min(last->left, time - (__u64)ns);
	vcpu->tsc_pauses = resumes;
}

static int take_offset(struct ktrace_vcpu *vcpu, const struct ktrace_read_event *event)
{
	const struct ktrace_epoch *last = ktrace_vcpu_last_epoch(vcpu);
	struct ktrace_tsc_transform transform = last ? last->transform :
						       (struct ktrace_tsc_transform){ .ratio = 1 };

	transform.offset = ktrace_event_value(event, "next_tsc_offset")->u;
	if (last && last->left && (__s64)(last->transform.offset - transform.offset) > 0)
		set_back(vcpu, last->transform.offset - transform.offset, event->ts);
	return set_transform(vcpu, &transform, event->ts);
}

static int take_vcpu_clock(struct ktrace_vcpu *vcpu, const struct ktrace_read_event *event)
{
	const struct ktrace_tsc_transform transform = {
		.offset = ktrace_event_value(event, "tsc_offset")->u,
		.ratio = ktrace_event_value(event, "ratio")->u,
		.frac_bits = ktrace_min(ktrace_event_value(event, "frac_bits")->u, 64),
	};

	return set_transform(vcpu, &transform, count_of(vcpu) ? event->ts : 0);
}

void ktrace_vcpu_enter(struct ktrace_vcpu *vcpu, __u32 tid, const char *comm, __u64 time)
{
	struct ktrace_epoch *epoch = ktrace_vcpu_last_epoch(vcpu);

	vcpu->tid = tid;
	vcpu->comm = comm;
	vcpu->last_entry = time;
	if (epoch) {
		epoch->entered = epoch->entered ?: time;
		epoch->left = 0;
	}
}

void ktrace_vcpu_leave(struct ktrace_vcpu *vcpu, __u32 tid, const char *comm, __u64 time)
{
	struct ktrace_epoch *epoch = ktrace_vcpu_last_epoch(vcpu);

	vcpu->tid = tid;
	vcpu->comm = comm;
	if (epoch) {
		epoch->entered = epoch->entered ?: epoch->start;
		epoch->left = time;
	}
}

static int take_entry(struct ktrace_vcpu *vcpu, const struct ktrace_read_event *event)
{
	ktrace_vcpu_enter(vcpu, event->tid, event->comm, event->ts);
	return 0;
}

static int take_exit(struct ktrace_vcpu *vcpu, const struct ktrace_read_event *event)
{
	ktrace_vcpu_leave(vcpu, event->tid, event->comm, event->ts);
	return 0;
}

static int take_host_clock(struct ktrace_vcpus *vcpus, const struct ktrace_read_event *event)
{
	const struct ktrace_clock_sample sample = { ktrace_event_value(event, "tsc")->u, event->ts,
						    0 };
	const struct ktrace_clock_sample zero = { 0 },
					 later = { ktrace_event_value(event, "tsc_hz")->u, SECOND,
						   0 };

	vcpus->host.rate = ktrace_clock_rate(&zero, &later);
	return ktrace_clock_add(&vcpus->host, &sample) == -ENOMEM ? -ENOMEM : 0;
}

int ktrace_vcpus_observe(struct ktrace_vcpus *vcpus, const struct ktrace_read_event *event)
{
	static const struct {
		const char *category;
		const char *name;
		int (*take)(struct ktrace_vcpu *vcpu, const struct ktrace_read_event *event);
	} takers[] = {
		{ "kvm", "kvm_entry", take_entry },
		{ "kvm", "kvm_exit", take_exit },
		{ "kvm", "kvm_write_tsc_offset", take_offset },
		{ KTRACE_CLOCK_CATEGORY, KTRACE_VCPU_CLOCK, take_vcpu_clock },
	};
	struct ktrace_vcpu *vcpu;
	size_t i;

	if (event->vcpu < 0)
		return ktrace_event_is(event, KTRACE_CLOCK_CATEGORY, KTRACE_HOST_CLOCK) ?
			       take_host_clock(vcpus, event) :
			       0;
	for (i = 0; i < KTRACE_ARRAY_SIZE(takers); i++) {
		if (!ktrace_event_is(event, takers[i].category, takers[i].name))
			continue;
		vcpu = get_vcpu(vcpus, event->pid, event->vcpu);
		return vcpu ? takers[i].take(vcpu, event) : -ENOMEM;
	}
	return 0;
}

static __u64 time_under(struct ktrace_vcpus *vcpus, const struct ktrace_tsc_transform *transform,
			__u64 tsc)
{
	unsigned __int128 host = (unsigned __int128)(tsc - transform->offset)
				 << transform->frac_bits;

	host /= transform->ratio;
	return ktrace_clock_convert(&vcpus->host, host > INT64_MAX ? INT64_MAX : (__u64)host);
}

__u64 ktrace_vcpu_time_after(struct ktrace_vcpus *vcpus, const struct ktrace_vcpu *vcpu, __u64 tsc)
{
	const struct ktrace_epoch *last = ktrace_vcpu_last_epoch(vcpu);
	__u64 time = time_under(vcpus, &last->transform, tsc);

	return last->left && time > last->left && time != INT64_MAX ? time : 0;
}

/* How far @time is from the part of an epoch in which the guest ran, and is after @floor. */
static __u64 misfit(const struct ktrace_vcpu *vcpu, size_t index, __u64 time, __u64 floor)
{
	const struct ktrace_epoch *epoch = &epochs_of(vcpu)[index];
	bool is_last = index + 1 == count_of(vcpu);
	__u64 from = ktrace_max(epoch->start ? ktrace_max(epoch->entered, epoch->start) : 0, floor);
	__u64 to = epoch->left ?: is_last ? INT64_MAX - 1 : epoch[1].start;

	if (vcpu->tid && epoch->start && !epoch->entered && !is_last)
		return UINT64_MAX;
	if (time == INT64_MAX)
		return UINT64_MAX;
	return time < from ? from - time : time > to ? time - to : 0;
}

__u64 ktrace_vcpu_place(struct ktrace_vcpus *vcpus, const struct ktrace_vcpu *vcpu, __u64 tsc,
			struct ktrace_vcpu_cursor *cursor)
{
	size_t at = ktrace_max(cursor->epoch, vcpu->dropped) - vcpu->dropped, end = count_of(vcpu);
	struct ktrace_vcpu_cursor best = *cursor;
	__u64 least = UINT64_MAX;

	if (cursor->misses % SEARCH_EVERY)
		end = ktrace_min(end, at + LOOK_AHEAD);
	for (; at < end && least; at++) {
		__u64 time = time_under(vcpus, &epochs_of(vcpu)[at].transform, tsc);
		__u64 off = misfit(vcpu, at, time, cursor->time);

		if (off >= least)
			continue;
		least = off;
		best = (struct ktrace_vcpu_cursor){ vcpu->dropped + at,
						    ktrace_max(time, cursor->time), 0 };
		if (least <= KTRACE_VCPU_MAX_MISFIT)
			end = ktrace_min(count_of(vcpu), at + LOOK_AHEAD);
	}
	if (least <= KTRACE_VCPU_MAX_MISFIT)
		*cursor = best;
	else
		cursor->misses++;
	return least;
}
