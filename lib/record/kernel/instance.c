// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/abi/glob.h"
#include "common/host.h"
#include "instance.h"

#define PREFIX "ktrace-record-"
/* Another recorder's sweep may take an instance before it is held. */
#define CREATE_TRIES 5

static int last_error(void)
{
	return errno ? -errno : -EIO;
}

/* The module's tracepoints only repeat what the rings give, at a system call each. */
static void add_event(struct ktrace_kernel_events *list, char *line)
{
	char *colon = strchr(line, ':');

	if (!colon)
		return;
	*colon = '\0';
	if (strcmp(line, "ktrace"))
		list->events[list->count++] = (struct ktrace_kernel_event){ line, colon + 1,
									    false };
}

int ktrace_kernel_events_list(struct ktrace_kernel_events *list)
{
	char *line, *rest;
	size_t lines = 1;

	memset(list, 0, sizeof(*list));
	tracefs_set_loglevel(TEP_LOG_NONE);
	if (!tracefs_tracing_dir())
		return errno == EPERM || errno == EACCES ? -errno : -ENOENT;
	errno = 0;
	list->text = tracefs_instance_file_read(NULL, "available_events", NULL);
	if (!list->text)
		return last_error();
	for (line = list->text; *line; line++)
		lines += *line == '\n';
	list->events = calloc(lines, sizeof(*list->events));
	if (!list->events)
		return -ENOMEM;
	for (line = strtok_r(list->text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		add_event(list, line);
	return 0;
}

void ktrace_kernel_events_clear(struct ktrace_kernel_events *list)
{
	free(list->text);
	free(list->events);
	memset(list, 0, sizeof(*list));
}

size_t ktrace_kernel_events_choose(struct ktrace_kernel_events *list, const char *pattern,
				   bool chosen)
{
	struct ktrace_kernel_event *event;
	struct ktrace_pattern parts;
	size_t count = 0;

	ktrace_pattern_split(&parts, pattern);
	for (event = list->events; event < list->events + list->count; event++) {
		if (!ktrace_pattern_match(&parts, event->system, event->name, ""))
			continue;
		event->chosen = chosen;
		count++;
	}
	return count;
}

const struct ktrace_kernel_event *ktrace_kernel_events_find(const struct ktrace_kernel_events *list,
							    const char *system, const char *name)
{
	const struct ktrace_kernel_event *event;

	for (event = list->events; event < list->events + list->count; event++) {
		if (!strcmp(event->name, name) && !strcmp(event->system, system))
			return event;
	}
	return NULL;
}

void ktrace_instance_name(char name[KTRACE_INSTANCE_NAME_SIZE])
{
	snprintf(name, KTRACE_INSTANCE_NAME_SIZE, PREFIX "%d-%llx", getpid(),
		 ktrace_host_time(CLOCK_MONOTONIC));
}

static int set(struct ktrace_instance *instance, const char *file, const char *value)
{
	errno = 0;
	return tracefs_instance_file_write(instance->tracefs, file, value) < 0 ? last_error() : 0;
}

static int make_and_hold(struct ktrace_instance *instance, const char *name)
{
	int tries;

	for (tries = 0; instance->hold < 0 && tries < CREATE_TRIES; tries++) {
		tracefs_instance_free(instance->tracefs);
		errno = 0;
		instance->tracefs = tracefs_instance_create(name);
		if (!instance->tracefs)
			break;
		instance->hold = tracefs_instance_file_open(instance->tracefs, "free_buffer",
							    O_WRONLY | O_CLOEXEC);
	}
	return instance->hold < 0 ? last_error() : 0;
}

int ktrace_instance_create(struct ktrace_instance *instance, const char *name, __u64 cpu_bytes)
{
	char kib[24];

	*instance = (struct ktrace_instance){ .hold = -1 };
	snprintf(kib, sizeof(kib), "%llu", ktrace_max(cpu_bytes >> 10, 1));
	/* An instance starts with the top one's options, whatever they are. */
	return make_and_hold(instance, name)			     ?:
		       set(instance, "tracing_on", "0")		     ?:
		       set(instance, "options/disable_on_free", "1") ?:
		       set(instance, "options/overwrite", "1")	     ?:
		       set(instance, "options/stacktrace", "0")	     ?:
		       set(instance, "options/block", "0")	     ?:
		       set(instance, "buffer_percent", "0")	     ?:
		       set(instance, "trace_clock", "mono")	     ?:
		       set(instance, "buffer_size_kb", kib);
}

int ktrace_instance_enable(struct ktrace_instance *instance,
			   const struct ktrace_kernel_event *event, const char *category,
			   const char *filter)
{
	char *format;
	int size, error;

	errno = 0;
	format = tracefs_event_file_read(instance->tracefs, event->system, event->name, "format",
					 &size);
	if (!format)
		return last_error();
	error = ktrace_kernel_formats_add(&instance->formats, category, format, size);
	free(format);
	if (error)
		return error;
	errno = 0;
	if (filter && tracefs_event_file_write(instance->tracefs, event->system, event->name,
					       "filter", filter) < 0)
		return last_error();
	return tracefs_event_file_write(instance->tracefs, event->system, event->name, "enable",
					"1") < 0 ?
		       last_error() :
		       0;
}

void ktrace_instance_remove(struct ktrace_instance *instance)
{
	if (instance->tracefs) {
		if (instance->hold >= 0)
			close(instance->hold);
		tracefs_instance_destroy(instance->tracefs);
		tracefs_instance_free(instance->tracefs);
	}
	ktrace_kernel_formats_clear(&instance->formats);
	memset(instance, 0, sizeof(*instance));
}

int ktrace_instance_remove_named(const char *name)
{
	struct tracefs_instance *instance = tracefs_instance_alloc(NULL, name);
	int error = instance && tracefs_instance_destroy(instance) && errno != ENOENT ? -errno : 0;

	tracefs_instance_free(instance);
	return error;
}

/* The kernel refuses to remove those that a living recorder holds, in any PID namespace. */
void ktrace_instance_sweep(void)
{
	char **names = tracefs_instances("^" PREFIX "[0-9]*-[0-9a-f]*$"), **name;

	for (name = names; name && *name; name++)
		ktrace_instance_remove_named(*name);
	tracefs_list_free(names);
}
