/* SPDX-License-Identifier: MIT */
/* Checks the order of the sample guest's port accesses across guest, KVM and VMM. */
#ifndef KTRACE_SELFTEST_TRIPS_H
#define KTRACE_SELFTEST_TRIPS_H

#include <stdio.h>

#include "harness.h"
#include "read/kernel/event.h"

#define GUEST_CPUS 2

/* Each access, on the thread of its vCPU. */
static const char *const trip_steps[] = {
	"before", "kvm_userspace_exit", "port_", "port_", "after",
};

struct trips {
	long whole;
	long disorders;
	long offset_changes;
	long lost;
	struct {
		bool begun;
		size_t step;
		enum {
			MODE_UNKNOWN,
			MODE_GUEST,
			MODE_HOST
		} mode;
		uint32_t tid;
	} cpus[GUEST_CPUS];
};

static inline void note_disorder(struct trips *trips, const struct ktrace_read_event *event)
{
	if (trips->disorders++ < 5)
		printf("# out of order: %s at %llu\n", event->type->name, (__u64)event->ts);
}

static inline void follow_trip(struct trips *trips, int cpu, const struct ktrace_read_event *event)
{
	const char *name = event->type->name, *step = trip_steps[trips->cpus[cpu].step];
	size_t i;

	if (!strcmp(name, "kvm_entry"))
		trips->cpus[cpu].mode = MODE_GUEST;
	if (!strcmp(name, "kvm_exit"))
		trips->cpus[cpu].mode = MODE_HOST;
	if (event->type->source == KTRACE_READ_GUEST && trips->cpus[cpu].mode == MODE_HOST)
		note_disorder(trips, event);
	trips->offset_changes += !strcmp(name, "kvm_write_tsc_offset");
	trips->cpus[cpu].begun |= !strcmp(name, "before");
	if (!trips->cpus[cpu].begun)
		return;
	if (!strncmp(name, step, strlen(step))) {
		trips->cpus[cpu].step = (trips->cpus[cpu].step + 1) % KTRACE_ARRAY_SIZE(trip_steps);
		trips->whole += !trips->cpus[cpu].step;
		return;
	}
	/* KVM also returns to the VMM for other reasons than these accesses. */
	for (i = 0; i < KTRACE_ARRAY_SIZE(trip_steps); i++) {
		if (i != 1 && !strncmp(name, trip_steps[i], strlen(trip_steps[i])))
			note_disorder(trips, event);
	}
}

/* @second may be NULL. */
static inline struct trips count_trips(const char *first, const char *second)
{
	const struct ktrace_read_event *event;
	struct ktrace_reader *reader;
	struct trips trips = { 0 };
	int result, cpu;

	if (ktrace_reader_new(&reader, NULL))
		kt_die("out of memory");
	result = ktrace_reader_add(reader, first) ?: second ? ktrace_reader_add(reader, second) : 0;
	while (result >= 0 && (result = ktrace_reader_next(reader, &event)) > 0) {
		trips.lost += event->type->kind == KTRACE_READ_LOST;
		if (ktrace_event_is(event, "kvm", "kvm_entry") && event->vcpu < GUEST_CPUS)
			trips.cpus[event->vcpu].tid = event->tid;
		for (cpu = 0; cpu < GUEST_CPUS; cpu++) {
			if (event->tid && event->tid == trips.cpus[cpu].tid)
				follow_trip(&trips, cpu, event);
		}
	}
	if (result)
		kt_die("%s", ktrace_reader_error(reader));
	ktrace_reader_free(reader);
	return trips;
}

/* Each request is three accesses, and one more says that there is no next. */
static inline long trips_of(long requests)
{
	return GUEST_CPUS * (3 * requests + 1);
}

static inline char *sample_vmm(void)
{
	if (chdir(kt_temp_dir()))
		kt_die("cannot enter a new folder");
	return kt_format("ktrace-sample-vmm --guest %s", kt_build_path("ktrace-sample-guest"));
}

#endif
