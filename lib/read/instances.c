// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#include "ahead.h"
#include "instances.h"
#include "threads.h"

static int note(struct ktrace_instances *instances, struct ktrace_map *map, __u32 pid,
		const char *text)
{
	const char *known = ktrace_map_get(map, pid);

	if (!*text || (known && !strcmp(known, text)))
		return 0;
	text = ktrace_catalog_string(instances->catalog, text, KTRACE_MAX_NAME);
	return text ? ktrace_map_set(map, pid, (void *)text) : -ENOMEM;
}

int ktrace_instances_observe(struct ktrace_instances *instances,
			     const struct ktrace_read_event *event)
{
	const struct ktrace_read_producer *producer = event->producer;
	const char *command = producer ? producer->comm : "";

	if (producer && note(instances, &instances->names, producer->pid, producer->instance))
		return -ENOMEM;
	if (event->type->source == KTRACE_READ_GUEST ||
	    ktrace_map_get(&instances->commands, event->pid))
		return 0;
	if (!*event->comm)
		return note(instances, &instances->guesses, event->pid, command);
	if (!*command && event->pid == event->tid)
		command = event->comm;
	return note(instances, &instances->commands, event->pid, command);
}

const char *ktrace_instances_name(const struct ktrace_instances *instances, __u32 pid)
{
	const char *name = pid ? ktrace_map_get(&instances->names, pid) : "";
	const char *command = ktrace_map_get(&instances->commands, pid);
	char made[KTRACE_MAX_NAME + 16];

	if (name)
		return name;
	if (!command)
		command = ktrace_map_get(&instances->guesses, pid);
	snprintf(made, sizeof(made), "%s-%u", command ?: "vm", pid);
	return ktrace_catalog_string(instances->catalog, made, sizeof(made));
}

bool ktrace_instances_has(const struct ktrace_instances *instances, const char *name, __u32 pid)
{
	const char *given = ktrace_map_get(&instances->names, pid), *dash = strrchr(name, '-');

	if (given)
		return given == name;
	return dash && strtoul(dash + 1, NULL, 10) == pid &&
	       ktrace_instances_name(instances, pid) == name;
}

/* Other events of KVM are also written by a back end that raises an interrupt. */
static bool is_of_a_vmm(const struct ktrace_read_type *type)
{
	return !strcmp(type->name, "kvm_entry") || !strcmp(type->name, "kvm_exit") ||
	       !strcmp(type->name, "kvm_userspace_exit") ||
	       !strncmp(type->name, "virtio_blk_handle_", strlen("virtio_blk_handle_")) ||
	       !strcmp(type->name, "virtio_scsi_cmd_req");
}

static int mark(struct ktrace_map *pids, __u32 pid)
{
	return ktrace_map_get(pids, pid) ? 0 : ktrace_map_set(pids, pid, pids);
}

/* A pid that equals the tid may stand for an unknown one. */
static int learn(void *context, const struct ktrace_read_event *event)
{
	struct ktrace_instances *instances = context;
	struct ktrace_known_thread *thread;

	if (event->tid && event->type->source != KTRACE_READ_GUEST) {
		thread = ktrace_threads_get(&instances->threads, event->tid);
		if (!thread)
			return -ENOMEM;
		if (!thread->pid || event->pid != event->tid)
			thread->pid = event->pid;
		if (event->producer && mark(&instances->producers, thread->pid))
			return -ENOMEM;
		if (event->type->kind == KTRACE_READ_INSTANT && is_of_a_vmm(event->type) &&
		    mark(&instances->vmms, thread->pid))
			return -ENOMEM;
	}
	return ktrace_instances_observe(instances, event);
}

int ktrace_instances_learn(struct ktrace_instances *instances, struct ktrace_reader *reader,
			   const struct ktrace_read_event *event, bool reads_ahead)
{
	if (reads_ahead && !instances->has_read_ahead) {
		struct ktrace_reader *ahead;
		int error = ktrace_read_ahead(reader, &ahead, learn, instances);

		instances->has_read_ahead = true;
		ktrace_reader_free(ahead);
		if (error)
			return error;
	}
	if (learn(instances, event))
		return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
	return 0;
}

__u32 ktrace_instances_process(const struct ktrace_instances *instances, __u32 id)
{
	const struct ktrace_known_thread *thread = ktrace_map_get(&instances->threads, id);

	return thread ? thread->pid : id;
}

bool ktrace_instances_is_vm(const struct ktrace_instances *instances,
			    const struct ktrace_read_producer *producer, __u32 id)
{
	__u32 pid = ktrace_instances_process(instances, producer ? producer->pid : id);

	if (producer && *producer->instance)
		return true;
	return ktrace_map_get(&instances->names, pid) || ktrace_map_get(&instances->vmms, pid);
}

bool ktrace_instances_is_traced(const struct ktrace_instances *instances, __u32 id)
{
	return ktrace_instances_is_vm(instances, NULL, id) ||
	       ktrace_map_get(&instances->producers, ktrace_instances_process(instances, id));
}

const char *ktrace_instances_name_of(struct ktrace_instances *instances,
				     const struct ktrace_read_producer *producer, __u32 id)
{
	const char *name;
	__u32 pid;

	if (producer && *producer->instance)
		return producer->instance;
	pid = ktrace_instances_process(instances, producer ? producer->pid : id);
	name = ktrace_map_get(&instances->names, pid) ?:
							ktrace_map_get(&instances->made_names, pid);
	if (name)
		return name;
	name = ktrace_instances_name(instances, pid);
	if (name && ktrace_map_get(&instances->commands, pid) &&
	    ktrace_map_set(&instances->made_names, pid, (void *)name))
		return NULL;
	return name;
}

void ktrace_instances_clear(struct ktrace_instances *instances)
{
	ktrace_map_clear(&instances->names, NULL);
	ktrace_map_clear(&instances->commands, NULL);
	ktrace_map_clear(&instances->guesses, NULL);
	ktrace_map_clear(&instances->threads, free);
	ktrace_map_clear(&instances->vmms, NULL);
	ktrace_map_clear(&instances->producers, NULL);
	ktrace_map_clear(&instances->made_names, NULL);
}
