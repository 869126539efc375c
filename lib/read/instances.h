/* SPDX-License-Identifier: MIT */
/*
 * Which VM each process of the host belongs to. A process has the instance name of its producer.
 * Without one it is called after its command and pid, as in "qemu-system-x86-185".
 */
#ifndef KTRACE_READ_INSTANCES_H
#define KTRACE_READ_INSTANCES_H

#include "catalog.h"

/* Set .catalog, and zero the rest. */
struct ktrace_instances {
	struct ktrace_catalog *catalog;
	struct ktrace_map names; /* by pid */
	struct ktrace_map commands; /* by pid */
	struct ktrace_map guesses; /* at those, from inputs that name no thread, such as a log */
};

/* Takes any event, of any reader. Returns 0 or -ENOMEM. */
int ktrace_instances_observe(struct ktrace_instances *instances,
			     const struct ktrace_read_event *event);
/* A string of the catalog: empty for pid 0, and NULL when memory runs out. */
const char *ktrace_instances_name(const struct ktrace_instances *instances, __u32 pid);
/* Whether that is @name, a string of the catalog. */
bool ktrace_instances_has(const struct ktrace_instances *instances, const char *name, __u32 pid);
void ktrace_instances_clear(struct ktrace_instances *instances);

#endif
