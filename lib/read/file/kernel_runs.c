// SPDX-License-Identifier: MIT
#include "kernel_runs.h"

#define NUMBERS 5 /* before a run's entries */

int ktrace_kernel_run_put(struct ktrace_buffer *bytes, __u64 first,
			  const struct ktrace_kernel_run *run)
{
	const char *comm = run->thread.comm ?: "";
	size_t length = run->entries.end - run->entries.at, comm_size = strlen(comm) + 1;
	__u8 *at = ktrace_buffer_reserve(bytes,
					 (size_t)NUMBERS * KTRACE_VARINT_MAX + comm_size + length);

	if (!at)
		return -ENOMEM;
	at = ktrace_zigzag_put(at, run->entries.time - first);
	at = ktrace_varint_put(at, run->thread.pid);
	at = ktrace_zigzag_put(at, run->thread.vcpu);
	at = ktrace_varint_put(at, run->producer ? run->producer->index + 1 : 0);
	at = mempcpy(at, comm, comm_size);
	at = ktrace_varint_put(at, length);
	at = mempcpy(at, run->entries.at, length);
	bytes->length = at - bytes->data;
	return 0;
}

static int start_run(struct ktrace_kernel_runs *runs, const struct ktrace_codec_tables *tables)
{
	struct ktrace_kernel_run *run = &runs->run;
	struct ktrace_scan *scan = &runs->scan;
	const char *comm;
	__u64 length;

	run->entries.time = runs->first + ktrace_zigzag_get(scan);
	run->thread.pid = ktrace_varint_get(scan);
	run->thread.vcpu = (__s32)ktrace_zigzag_get(scan);
	run->producer = ktrace_array_get(tables->producers, ktrace_varint_get(scan) - 1);
	comm = ktrace_scan_string(scan);
	length = ktrace_varint_get(scan);
	run->entries.at = ktrace_scan_bytes(scan, length);
	if (scan->failed) {
		run->entries.end = run->entries.at;
		return -EBADMSG;
	}
	run->entries.end = run->entries.at + length;
	run->thread.comm = ktrace_catalog_string(tables->catalog, comm, KTRACE_MAX_NAME);
	return run->thread.comm ? 0 : -ENOMEM;
}

static void find_owner(struct ktrace_kernel_runs *runs, bool starts_run)
{
	struct ktrace_kernel_slot *slot;
	__u32 tid;

	runs->owner = NULL;
	if (runs->record.size < KTRACE_KERNEL_COMMON_SIZE)
		return;
	tid = ktrace_kernel_word(runs->record.data + KTRACE_KERNEL_TID_OFFSET, 4, false);
	slot = &runs->slots[tid % KTRACE_KERNEL_SLOTS];
	if (starts_run)
		*slot = (struct ktrace_kernel_slot){ tid, runs->run.thread, runs->run.producer };
	if (slot->thread.comm && slot->tid == tid)
		runs->owner = slot;
}

int ktrace_kernel_runs_next(struct ktrace_kernel_runs *runs,
			    const struct ktrace_codec_tables *tables)
{
	bool starts_run = false;
	int result = 0;

	runs->record.data = NULL;
	while (!result) {
		result = ktrace_kernel_next_record(&runs->run.entries, false, &runs->record);
		starts_run |= !result;
		result = result ?: start_run(runs, tables);
	}
	if (result > 0)
		find_owner(runs, starts_run);
	return result == -ENOMEM ? result : 0;
}
