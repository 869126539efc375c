/* SPDX-License-Identifier: MIT */
/* A tracefs instance that belongs to one recording, and leaves other users of tracefs alone. */
#ifndef KTRACE_RECORD_KERNEL_INSTANCE_H
#define KTRACE_RECORD_KERNEL_INSTANCE_H

#include <tracefs.h>

#include "read/kernel/formats.h"

#define KTRACE_INSTANCE_NAME_SIZE 64

struct ktrace_kernel_event {
	const char *system;
	const char *name;
	bool chosen;
};

/* What the running kernel offers. */
struct ktrace_kernel_events {
	char *text;
	struct ktrace_kernel_event *events;
	size_t count;
};

/* The calls that return int give 0 or a negative errno: -ENOENT without tracefs. */
int ktrace_kernel_events_list(struct ktrace_kernel_events *list);
void ktrace_kernel_events_clear(struct ktrace_kernel_events *list);
/* Sets .chosen where a rule's @pattern matches, and returns for how many events that is. */
size_t ktrace_kernel_events_choose(struct ktrace_kernel_events *list, const char *pattern,
				   bool chosen);
/* NULL if the kernel has none such. */
const struct ktrace_kernel_event *ktrace_kernel_events_find(const struct ktrace_kernel_events *list,
							    const char *system, const char *name);

struct ktrace_instance {
	struct tracefs_instance *tracefs; /* NULL for none */
	struct ktrace_kernel_formats formats; /* of the enabled events */
	int hold; /* while it is open, the instance cannot be removed; its close stops tracing */
};

/* A name that no other recording has. */
void ktrace_instance_name(char name[KTRACE_INSTANCE_NAME_SIZE]);
/* It is on CLOCK_MONOTONIC, with tracing off. Remove it after a failure too. */
int ktrace_instance_create(struct ktrace_instance *instance, const char *name, __u64 cpu_bytes);
/* Its records get @category in place of its system's name. @filter may be NULL. */
int ktrace_instance_enable(struct ktrace_instance *instance,
			   const struct ktrace_kernel_event *event, const char *category,
			   const char *filter);
/* After all other descriptors of its files have been closed. */
void ktrace_instance_remove(struct ktrace_instance *instance);

/* Removes an instance by its name. -EBUSY while it is in use; 0 also if there is none. */
int ktrace_instance_remove_named(const char *name);
/* Removes the instances of recordings that have been killed. */
void ktrace_instance_sweep(void);

#endif
