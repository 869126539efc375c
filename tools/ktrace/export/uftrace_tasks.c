// SPDX-License-Identifier: MIT
#include <endian.h>
#include <fcntl.h>
#include <unistd.h>

#include "uftrace_tasks.h"

#define SPOOL_NAME "spool"
#define RECORD_MAGIC 5
#define MAX_ADDRESS ((1ULL << 48) - 1)
#define NR_BUFFERS 1024
#define BUFFER_RECORDS 1024
#define READ_RECORDS 4096

struct spooled {
	__u64 ts;
	__u64 address;
	struct uftrace_task *task;
	__u64 kind;
};

struct buffer {
	const struct uftrace_task *task;
	size_t count;
	__u64 records[BUFFER_RECORDS][2];
};

void uftrace_tasks_open(struct uftrace_tasks *tasks, struct export_output *output)
{
	*tasks = (struct uftrace_tasks){ .output = output };
	export_file_open(&tasks->spool, export_output_member(output, SPOOL_NAME, 0));
	if (unlinkat(output->main.fd, SPOOL_NAME, 0))
		export_fail();
}

static struct uftrace_task *get_task(struct uftrace_tasks *tasks, const struct track *track)
{
	struct uftrace_task *task = tasks->recent;

	if (!task || task->tid != track->tid)
		task = ktrace_map_get(&tasks->by_tid, track->tid);
	if (!task) {
		task = export_new(struct uftrace_task);
		task->tid = track->tid;
		export_need(ktrace_map_set(&tasks->by_tid, task->tid, task));
		export_need(ktrace_array_add(&tasks->all, task));
	}
	task->pid = track->pid;
	tasks->recent = task;
	return task;
}

__u64 uftrace_tasks_add(struct uftrace_tasks *tasks, const struct track *track,
			enum uftrace_kind kind, __u64 ts, __u64 address)
{
	const struct spooled record = { ts, address, get_task(tasks, track), kind };
	struct export_file *spool = &tasks->spool;

	export_file_pace(spool);
	ktrace_text_add(&spool->text, &record, sizeof(record));
	return spool->written + spool->text.length - sizeof(record) +
	       offsetof(struct spooled, kind);
}

void uftrace_tasks_withdraw(struct uftrace_tasks *tasks, __u64 ticket)
{
	const __u64 kind = UFTRACE_WITHDRAWN;
	struct export_file *spool = &tasks->spool;

	if (ticket >= spool->written)
		memcpy(spool->text.data + (ticket - spool->written), &kind, sizeof(kind));
	else if (pwrite(spool->fd, &kind, sizeof(kind), (off_t)ticket) != sizeof(kind))
		export_fail();
}

void uftrace_tasks_enclose(struct uftrace_tasks *tasks, const struct track *track, __u64 ts,
			   __u64 address)
{
	const struct spooled record = { ts, address, get_task(tasks, track), UFTRACE_ENTRY };

	export_need(ktrace_buffer_add(&record.task->callers, &record, sizeof(record)));
}

/* There may be more tasks than descriptors, so none stays open. */
static void flush(const struct uftrace_tasks *tasks, struct buffer *buffer)
{
	char name[32];
	int fd;

	if (!buffer->task)
		return;
	snprintf(name, sizeof(name), "%u.dat", buffer->task->tid);
	fd = export_output_member(tasks->output, name, O_APPEND);
	export_write(fd, buffer->records, buffer->count * sizeof(*buffer->records));
	export_close(fd);
	buffer->count = 0;
}

/* Returns false for a call that is too deep. */
static bool deliver(const struct uftrace_tasks *tasks, struct buffer *buffers,
		    const struct spooled *record)
{
	struct uftrace_task *task = record->task;
	struct buffer *buffer = &buffers[task->tid % NR_BUFFERS];
	__u64 depth;

	if (buffer->task != task || buffer->count == BUFFER_RECORDS)
		flush(tasks, buffer);
	buffer->task = task;
	if (record->kind == UFTRACE_WITHDRAWN)
		return true;
	task->depth -= record->kind == UFTRACE_EXIT;
	depth = task->depth;
	task->depth += record->kind == UFTRACE_ENTRY;
	if (depth >= UFTRACE_MAX_DEPTH && record->kind <= UFTRACE_EXIT)
		return record->kind == UFTRACE_ENTRY;
	buffer->records[buffer->count][0] = htole64(record->ts);
	buffer->records[buffer->count++][1] = htole64(
		record->kind | RECORD_MAGIC << 3 | ktrace_min(depth, UFTRACE_MAX_DEPTH - 1) << 6 |
		ktrace_min(record->address, MAX_ADDRESS) << 16);
	return true;
}

static void deliver_callers(const struct uftrace_tasks *tasks, struct buffer *buffers)
{
	size_t i, left;

	for (i = 0; i < tasks->all.count; i++) {
		struct uftrace_task *task = tasks->all.items[i];
		const struct spooled *callers = (const struct spooled *)task->callers.data;

		for (left = task->callers.length / sizeof(*callers); left; left--)
			deliver(tasks, buffers, &callers[left - 1]);
		ktrace_buffer_clear(&task->callers);
	}
}

void uftrace_tasks_close(struct uftrace_tasks *tasks)
{
	struct buffer *buffers = cli_need(calloc(NR_BUFFERS, sizeof(*buffers)));
	struct spooled *records = cli_need(calloc(READ_RECORDS, sizeof(*records)));
	__u64 at, too_deep = 0;
	size_t size, i;

	deliver_callers(tasks, buffers);
	export_file_flush(&tasks->spool);
	for (at = 0; at < tasks->spool.written; at += size) {
		size = ktrace_min(tasks->spool.written - at, READ_RECORDS * sizeof(*records));
		errno = EIO;
		if (pread(tasks->spool.fd, records, size, (off_t)at) != (ssize_t)size)
			export_fail();
		for (i = 0; i < size / sizeof(*records); i++)
			too_deep += !deliver(tasks, buffers, &records[i]);
	}
	for (i = 0; i < NR_BUFFERS; i++)
		flush(tasks, &buffers[i]);
	if (too_deep)
		cli_warn("uftrace takes %d levels of calls: %llu deeper calls are left out",
			 UFTRACE_MAX_DEPTH, too_deep);
	export_file_close(&tasks->spool);
	ktrace_map_clear(&tasks->by_tid, NULL);
	ktrace_array_clear(&tasks->all, free);
	free(records);
	free(buffers);
}
