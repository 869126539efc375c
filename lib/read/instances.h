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

	/* Filled only by ktrace_instances_learn() */
	struct ktrace_map threads; /* the process of each */
	struct ktrace_map vmms; /* the pids that have a vCPU or disk requests */
	struct ktrace_map producers; /* and those that have a producer */
	struct ktrace_map made_names; /* by pid, once its command is known */
	bool has_read_ahead;
};

/* Takes any event, of any reader. Returns 0 or -ENOMEM. */
int ktrace_instances_observe(struct ktrace_instances *instances,
			     const struct ktrace_read_event *event);
/* A string of the catalog: empty for pid 0, and NULL when memory runs out. */
const char *ktrace_instances_name(const struct ktrace_instances *instances, __u32 pid);
/* Whether that is @name, a string of the catalog. */
bool ktrace_instances_has(const struct ktrace_instances *instances, const char *name, __u32 pid);
void ktrace_instances_clear(struct ktrace_instances *instances);

/*
 * A trace may tell a thread's process, and that process's name, only later. This observes @reader's
 * events, and before the first with @reads_ahead all of those that can be read twice. Returns 0, or
 * the result of ktrace_reader_fail().
 */
int ktrace_instances_learn(struct ktrace_instances *instances, struct ktrace_reader *reader,
			   const struct ktrace_read_event *event, bool reads_ahead);
/* @id is a thread's or a process's. */
__u32 ktrace_instances_process(const struct ktrace_instances *instances, __u32 id);
/* Whether @producer, or with NULL the process of @id, has an instance name, a vCPU or a disk. */
bool ktrace_instances_is_vm(const struct ktrace_instances *instances,
			    const struct ktrace_read_producer *producer, __u32 id);
/* Its name, whether it is a VM or not. */
const char *ktrace_instances_name_of(struct ktrace_instances *instances,
				     const struct ktrace_read_producer *producer, __u32 id);
/* Whether the process of @id is a VM or has a producer. */
bool ktrace_instances_is_traced(const struct ktrace_instances *instances, __u32 id);

#endif
