// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#include "instances.h"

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

void ktrace_instances_clear(struct ktrace_instances *instances)
{
	ktrace_map_clear(&instances->names, NULL);
	ktrace_map_clear(&instances->commands, NULL);
	ktrace_map_clear(&instances->guesses, NULL);
}
