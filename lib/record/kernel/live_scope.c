// SPDX-License-Identifier: MIT
/*
 * Keeps a recording to the processes that it is about, and says what only the running machine knows
 * of them: which VM they are, and what the host's disks are called.
 */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "common/instance.h"
#include "live_state.h"
#include "record/probes/process.h"
#include "store/family.h"

#define DEVICE_NAME_EVERY_NS 100000000ULL
/* A filter must fit a page. */
#define MAX_FILTER 3500
#define KERNEL_MINOR_BITS 20

/* The scheduler's and the block layer's events tell what the VM waited for, whoever made them. */
bool ktrace_kernel_is_scoped(const struct ktrace_kernel_live *live, const char *category)
{
	const struct ktrace_array *probes = live->config.probes;
	size_t i;

	if (!live->config.nr_pids)
		return false;
	for (i = 0; i < probes->count; i++) {
		if (!strcmp(category, ((struct ktrace_probe *)probes->items[i])->category))
			return true;
	}
	return live->config.instance &&
	       (!strcmp(category, "kvm") || !strcmp(category, "syscalls") ||
		!strcmp(category, "io_uring"));
}

bool ktrace_kernel_has_process(const struct ktrace_kernel_live *live, __u32 pid)
{
	size_t i;

	for (i = 0; i < live->config.nr_pids; i++) {
		if (live->config.pids[i] == pid)
			return true;
	}
	return false;
}

/*
 * The kernel filters by thread, and those that start later get IDs above the recorder's own, until
 * the IDs wrap. What this lets through wrongly is dropped by live_records.c.
 */
char *ktrace_kernel_thread_filter(const struct ktrace_kernel_live *live)
{
	struct ktrace_buffer list = { 0 };
	const __u32 *tids;
	char *filter = NULL;
	size_t length, i;
	FILE *out;

	for (i = 0; i < live->config.nr_pids; i++)
		ktrace_process_threads(live->config.pids[i], &list);
	out = open_memstream(&filter, &length);
	if (out) {
		fprintf(out, "common_pid > %d", getpid());
		tids = (const __u32 *)list.data;
		for (i = 0; i < list.length / sizeof(*tids); i++)
			fprintf(out, "||common_pid==%u", tids[i]);
	}
	ktrace_buffer_clear(&list);
	if (out && !fclose(out) && length < MAX_FILTER)
		return filter;
	free(filter);
	return NULL;
}

static struct ktrace_read_producer *add_producer(struct ktrace_kernel_live *live,
						 struct ktrace_map *map, __u32 pid,
						 const char *comm, const char *instance)
{
	const struct ktrace_read_producer model = { .pid = pid,
						    .comm = comm,
						    .instance = instance };
	struct ktrace_read_producer *producer = ktrace_catalog_producer(live->decoder.catalog,
									&model);

	return producer && !ktrace_map_set(map, pid, producer) ? producer : NULL;
}

const struct ktrace_read_producer *ktrace_kernel_producer(struct ktrace_kernel_live *live,
							  const struct ktrace_known_thread *thread)
{
	if (!live->config.instance || !ktrace_kernel_has_process(live, thread->pid))
		return ktrace_map_get(&live->vms, thread->pid);
	return ktrace_map_get(&live->producers, thread->pid) ?:
		       add_producer(live, &live->producers, thread->pid, thread->comm,
				    live->config.instance);
}

/* A VMM whose own events are recorded too says there what it is called. */
static bool names_itself(const struct ktrace_kernel_live *live, __u32 pid)
{
	struct ktrace_family family;

	if (live->config.instance)
		return ktrace_kernel_has_process(live, pid);
	return !ktrace_family_find(&family, pid) && family.nr_mapped;
}

/* A VM outlasts its process's memory, which has its name. */
static bool is_exiting(__u32 pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/exe", pid);
	return access(path, F_OK);
}

int ktrace_kernel_name_vm(struct ktrace_kernel_live *live, __u32 pid)
{
	const struct ktrace_known_thread *leader;
	char name[KTRACE_MAX_INSTANCE + 1];

	if (!live->config.names_vms || !live->trusts_proc || ktrace_map_get(&live->vmms, pid))
		return 0;
	if (ktrace_map_set(&live->vmms, pid, live))
		return -ENOMEM;
	if (names_itself(live, pid) || ktrace_instance_of(name, pid) || is_exiting(pid))
		return 0;
	leader = ktrace_kernel_thread(&live->decoder, pid);
	if (!leader || !add_producer(live, &live->vms, pid, leader->comm ?: "", name))
		return -ENOMEM;
	live->lessons++;
	return 0;
}

/* Their pids will be given to other processes. */
void ktrace_kernel_forget_ended_vms(struct ktrace_kernel_live *live)
{
	size_t i = 0;

	/* A removal may move another entry into the slot. */
	while (i < live->vmms.room) {
		__u64 pid = live->vmms.slots[i].key;

		if (live->vmms.slots[i].value && kill((pid_t)pid, 0) && errno == ESRCH) {
			ktrace_map_remove(&live->vmms, pid);
			ktrace_map_remove(&live->vms, pid);
		} else {
			i++;
		}
	}
}

bool ktrace_kernel_has_named_device(const struct ktrace_kernel_live *live, __u32 dev, __u64 ts)
{
	const __u64 *due = ktrace_map_get(&live->devices, dev);

	return due && ts < *due;
}

/* It says so again now and then, so that any part of a recording has the name. */
int ktrace_kernel_note_device(struct ktrace_kernel_live *live, __u32 dev, __u64 ts)
{
	static const struct ktrace_read_field fields[] = { { "dev", KTRACE_TYPE_UNSIGNED, 0 },
							   { "name", KTRACE_TYPE_STRING, 0 } };
	struct ktrace_read_value values[2] = { { .u = dev } };
	struct ktrace_read_event event = { .ts = ts, .values = values, .vcpu = -1 };
	__u64 *due = ktrace_map_get(&live->devices, dev);
	char link[64], path[PATH_MAX];
	ssize_t length;

	if (ktrace_kernel_has_named_device(live, dev, ts))
		return 0;
	if (!due) {
		due = calloc(1, sizeof(*due));
		if (!due || ktrace_map_set(&live->devices, dev, due)) {
			free(due);
			return -ENOMEM;
		}
	}
	*due = ts + DEVICE_NAME_EVERY_NS;
	snprintf(link, sizeof(link), "/sys/dev/block/%u:%u", dev >> KERNEL_MINOR_BITS,
		 dev & ((1U << KERNEL_MINOR_BITS) - 1));
	length = readlink(link, path, sizeof(path) - 1);
	if (length <= 0)
		return 0;
	path[length] = '\0';
	values[1].data = basename(path);
	values[1].length = strlen(values[1].data);
	return ktrace_kernel_put_own(live, KTRACE_STREAM_DEVICES, &event, "block_device", fields,
				     KTRACE_ARRAY_SIZE(fields));
}

/* The report asks whether an event of these systems was off, or only never occurred. */
static bool is_worth_noting(const struct ktrace_kernel_event *event)
{
	return event->chosen && (!strcmp(event->system, "kvm") || !strcmp(event->system, "sched") ||
				 !strcmp(event->system, "block"));
}

int ktrace_kernel_note_setup(struct ktrace_kernel_live *live)
{
	const struct ktrace_kernel_events *list = live->config.events;
	const struct ktrace_array *notes = live->config.notes;
	char text[256];
	int error = 0;
	size_t i;

	for (i = 0; !error && i < notes->count; i++)
		error = ktrace_encoder_note(live->encoder, KTRACE_READ_NOTE_INFO, 0,
					    notes->items[i]);
	for (i = 0; !error && i < list->count; i++) {
		if (!is_worth_noting(&list->events[i]))
			continue;
		snprintf(text, sizeof(text), "%s:%s", list->events[i].system, list->events[i].name);
		error = ktrace_encoder_note(live->encoder, KTRACE_READ_NOTE_ENABLED, 0, text);
	}
	return error;
}
