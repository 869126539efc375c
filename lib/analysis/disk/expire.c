// SPDX-License-Identifier: MIT
#include "expire.h"
#include "state.h"

#define INTERRUPT_PATIENCE_NS 100000000

static void expire_queues(struct analysis_disks *disks, const struct ktrace_map *queues, __u64 now)
{
	struct disk_queue *queue;
	size_t slot;

	for (slot = 0; (queue = disk_next_value(queues, &slot));) {
		const struct disk_request *request = TAILQ_FIRST(&queue->done);

		if (request &&
		    analysis_elapsed(request->marks[DISK_AT_DONE].ts, now) > INTERRUPT_PATIENCE_NS)
			disk_settle_queue(disks, queue);
	}
}

void analysis_disks_expire(struct analysis_disks *disks, __u64 now)
{
	const struct disk_process *process;
	size_t slot;

	for (slot = 0; disks && (process = disk_next_value(&disks->processes, &slot));)
		expire_queues(disks, &process->queues, now);
}

static void release_name(struct analysis_name *name)
{
	if (!name)
		return;
	analysis_picks_clear(name);
	analysis_latency_clear(&name->latency);
	name->latency = (struct analysis_latency){ 0 };
	free(name->recent);
	name->recent = NULL;
}

void analysis_disks_release(struct analysis_disks *disks, __u32 pid)
{
	const struct disk_vm *vm = disks ? ktrace_map_get(&disks->vms, pid) : NULL;
	int kind, direction;

	for (kind = 0; vm && kind < DISK_NR_KINDS; kind++) {
		for (direction = 0; direction < DISK_NR_DIRECTIONS; direction++)
			release_name(vm->names[kind][direction]);
	}
}
