// SPDX-License-Identifier: MIT
/* The source that reads a uftrace directory: a file of records for each thread. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "import.h"
#include "uftrace_tasks.h"
#include "util/heap.h"

#define MAGIC "Ftrace!"
#define BUFFER_WORDS 1024
#define RECORD_MAGIC 5
#define MAX_PAYLOAD_WORDS 512
/* Arguments that pass for a record are most unlikely to hold a time this close to the last. */
#define CLOSE_NS 100000000

struct header {
	char magic[8];
	__u32 version;
	__u16 size;
	__u8 byte_order; /* 1 for little-endian */
	__u8 class;
};

enum record_type {
	RECORD_ENTRY,
	RECORD_EXIT,
	RECORD_LOST,
	RECORD_EVENT
};

struct record {
	__u64 time;
	__u64 type : 2;
	__u64 has_payload : 1;
	__u64 magic : 3;
	__u64 depth : 10;
	__u64 address : 48; /* or how many were lost, or an event's ID */
};

/* Its file is open only while it is read: there may be more threads than descriptors. */
struct thread {
	__u32 tid;
	__u32 pid;
	__u64 size;
	__u64 offset; /* of the next record */
	struct record record;
	struct ktrace_uftrace_session *session;
	__u64 session_until;
	__u64 *buffer;
	__u64 buffer_offset;
	size_t buffer_length;
};

struct uftrace {
	struct ktrace_source source; /* it counts bytes */
	struct ktrace_reader *reader;
	const char *name;
	struct ktrace_uftrace_tasks tasks;
	struct ktrace_map event_types; /* by ID */
	struct ktrace_heap threads;
	struct ktrace_read_event event;
	bool has_payloads;
};

static void free_thread(void *thread)
{
	free(((struct thread *)thread)->buffer);
	free(thread);
}

/* Copies @size bytes at @offset of the thread's file, or returns false. */
static bool peek(const struct uftrace *self, struct thread *thread, __u64 offset, void *to,
		 size_t size)
{
	char name[24];
	ssize_t count;
	int fd;

	if (offset < thread->buffer_offset ||
	    offset + size > thread->buffer_offset + thread->buffer_length) {
		snprintf(name, sizeof(name), "%u.dat", thread->tid);
		fd = openat(self->tasks.dir, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
		count = fd < 0 ? 0 :
				 pread(fd, thread->buffer, BUFFER_WORDS * sizeof(__u64), offset);
		if (fd >= 0)
			close(fd);
		thread->buffer_offset = offset;
		thread->buffer_length = count > 0 ? count : 0;
	}
	return offset + size <= thread->buffer_offset + thread->buffer_length &&
	       memcpy(to, (char *)thread->buffer + (offset - thread->buffer_offset), size);
}

/* Whether @next can come straight after @last, by its time and its depth. */
static bool follows(const struct record *next, const struct record *last)
{
	int depth = last->depth + (last->type == RECORD_ENTRY) - (next->type == RECORD_EXIT);

	return next->magic == RECORD_MAGIC && next->time >= last->time &&
	       (next->type >= RECORD_LOST || next->depth <= depth);
}

/*
 * The length of arguments follows only from their types, in debug information. So their end is
 * found as the earliest thing ahead that can be the next record.
 */
static void skip_arguments(const struct uftrace *self, struct thread *thread)
{
	__u64 at = thread->offset, end = at + MAX_PAYLOAD_WORDS * sizeof(__u64), gap = UINT64_MAX;
	struct record next;

	for (; at < end && gap > CLOSE_NS; at += sizeof(__u64)) {
		if (!peek(self, thread, at, &next, sizeof(next))) {
			if (gap == UINT64_MAX)
				thread->offset = thread->size;
			return;
		}
		if (follows(&next, &thread->record) && next.time - thread->record.time < gap) {
			gap = next.time - thread->record.time;
			thread->offset = at;
		}
	}
}

static void skip_payload(struct uftrace *self, struct thread *thread)
{
	__u16 length;

	if (thread->record.type != RECORD_EVENT) {
		self->has_payloads = true;
		skip_arguments(self, thread);
	} else if (peek(self, thread, thread->offset, &length, sizeof(length))) {
		thread->offset += ktrace_round_up(sizeof(length) + length, sizeof(__u64));
	}
}

/* Puts @thread in the heap with its next record, or frees it. */
static int advance(struct uftrace *self, struct thread *thread)
{
	__u64 from = thread->offset, time = thread->record.time;
	bool whole, sound;

	if (thread->record.has_payload)
		skip_payload(self, thread);
	whole = peek(self, thread, thread->offset, &thread->record, sizeof(thread->record));
	sound = whole && thread->record.magic == RECORD_MAGIC && thread->record.time <= INT64_MAX;
	if (!sound && thread->offset != thread->size)
		ktrace_reader_warn_of_damage(self->reader,
					     "%s/%u.dat: %s at byte %llu; reading stops there",
					     self->name, thread->tid,
					     whole ? "damaged" : "cut short", thread->offset);
	thread->offset += sizeof(thread->record);
	thread->record.time = thread->record.time ?: time;
	self->source.done += thread->offset - from;
	if (sound && !ktrace_heap_push(&self->threads, thread->record.time, thread))
		return 0;
	free_thread(thread);
	return sound ? -ENOMEM : 0;
}

static const struct ktrace_read_type *event_type(struct uftrace *self, __u64 id)
{
	char name[32];
	const struct ktrace_read_type model = { .category = "uftrace", .name = name };

	snprintf(name, sizeof(name), "event_%llu", id);
	return ktrace_map_get(&self->event_types, id) ?:
		       ktrace_catalog_type(self->tasks.catalog, &model);
}

static void decode(struct uftrace *self, struct thread *thread)
{
	const struct record *record = &thread->record;
	struct ktrace_read_event *event = &self->event;

	if (record->time >= thread->session_until)
		thread->session = ktrace_uftrace_session(&self->tasks, thread->pid, record->time,
							 &thread->session_until);
	*event = (struct ktrace_read_event){
		.ts = record->time,
		.producer = thread->session->producer,
		.comm = thread->session->producer ? thread->session->producer->comm : "",
		.pid = thread->pid,
		.tid = thread->tid,
		.cpu = -1,
		.vcpu = -1,
	};
	if (record->type == RECORD_LOST) {
		event->type = ktrace_catalog_lost(self->tasks.catalog, KTRACE_READ_USER);
		event->count = record->address;
	} else if (record->type == RECORD_EVENT) {
		event->type = event_type(self, record->address);
	} else {
		event->type = ktrace_uftrace_type(&self->tasks, thread->session, record->address,
						  record->type == RECORD_EXIT);
	}
}

static int finish(struct uftrace *self)
{
	if (self->has_payloads)
		ktrace_reader_warn(self->reader, "%s: arguments and return values are left out",
				   self->name);
	if (self->tasks.unnamed)
		ktrace_reader_warn(self->reader, "%s: no .sym file names %llu of the functions",
				   self->name, self->tasks.unnamed);
	return 0;
}

static int uftrace_next(struct ktrace_source *source, struct ktrace_read_event **event)
{
	struct uftrace *self = (struct uftrace *)source;
	struct thread *thread = ktrace_heap_pop(&self->threads);

	if (!thread)
		return finish(self);
	decode(self, thread);
	*event = &self->event;
	if (advance(self, thread) || !self->event.type)
		return ktrace_reader_fail(self->reader, -ENOMEM, "out of memory");
	return 1;
}

static void uftrace_close(struct ktrace_source *source)
{
	struct uftrace *self = (struct uftrace *)source;

	ktrace_heap_clear(&self->threads, free_thread);
	ktrace_map_clear(&self->event_types, NULL);
	ktrace_uftrace_tasks_clear(&self->tasks);
	free(self);
}

static int add_thread(struct uftrace *self, const char *name)
{
	struct ktrace_slice text = { name, name + strlen(name) };
	struct thread *thread;
	struct stat status;
	__u64 tid;

	if (!strcmp(name, "kernel_header"))
		ktrace_reader_warn(self->reader, "%s: the kernel's functions are left out",
				   self->name);
	if (!ktrace_slice_number(&text, 10, &tid) || tid > INT32_MAX || strcmp(text.at, ".dat") ||
	    fstatat(self->tasks.dir, name, &status, 0))
		return 0;
	thread = calloc(1, sizeof(*thread));
	if (thread)
		thread->buffer = malloc(BUFFER_WORDS * sizeof(__u64));
	if (!thread || !thread->buffer) {
		free(thread);
		return -ENOMEM;
	}
	thread->tid = tid;
	thread->pid = ktrace_uftrace_pid(&self->tasks, tid);
	thread->size = status.st_size;
	self->source.total += status.st_size;
	return advance(self, thread);
}

static int add_threads(struct uftrace *self)
{
	struct dirent **entries;
	int count = scandirat(self->tasks.dir, ".", &entries, NULL, versionsort), error = 0, i;

	if (count < 0)
		return -errno;
	for (i = 0; i < count; i++) {
		error = error ?: add_thread(self, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return error;
}

/* "EVENT: 1000000 provider:name" */
static int take_event_line(void *context, struct ktrace_slice line)
{
	struct uftrace *self = context;
	const struct ktrace_read_type *type;
	struct ktrace_fields none = { 0 };
	const char *colon;
	__u64 id;

	if (!ktrace_slice_skip(&line, "EVENT: ") || !ktrace_slice_number(&line, 10, &id))
		return 0;
	ktrace_slice_trim(&line);
	colon = memchr(line.at, ':', ktrace_slice_length(line));
	if (!colon)
		return 0;
	type = ktrace_fields_type(&none, self->tasks.catalog, KTRACE_READ_INSTANT,
				  (struct ktrace_slice){ line.at, colon },
				  (struct ktrace_slice){ colon + 1, line.end });
	return type ? ktrace_map_set(&self->event_types, id, (void *)type) : -ENOMEM;
}

/* Only the command line tells of another clock than CLOCK_MONOTONIC. */
static int take_info_line(void *context, struct ktrace_slice line)
{
	static const char *const clocks[][2] = { { " --clock=mono_raw", "mono_raw" },
						 { " --clock mono_raw", "mono_raw" },
						 { " --clock=boot", "boot" },
						 { " --clock boot", "boot" } };
	struct uftrace *self = context;
	size_t i;

	if (!ktrace_slice_skip(&line, "cmdline:"))
		return 0;
	for (i = 0; i < KTRACE_ARRAY_SIZE(clocks); i++) {
		if (memmem(line.at, ktrace_slice_length(line), clocks[i][0], strlen(clocks[i][0])))
			self->source.clock = clocks[i][1];
	}
	return 0;
}

static bool read_header(int dir, struct header *header)
{
	int fd = openat(dir, "info", O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	memset(header, 0, sizeof(*header));
	if (fd < 0)
		return false;
	if (read(fd, header, sizeof(*header)) < 0)
		header->magic[0] = '\0';
	close(fd);
	return !memcmp(header->magic, MAGIC, sizeof(MAGIC));
}

static bool uftrace_probe(const struct ktrace_input *input)
{
	struct header header;

	return S_ISDIR(input->stat.st_mode) && read_header(input->fd, &header);
}

static int load(struct uftrace *self)
{
	struct header header;
	int error;

	if (!read_header(self->tasks.dir, &header) || header.version != 4 || header.byte_order != 1)
		return ktrace_reader_fail(
			self->reader, -EBADMSG,
			"%s/info: cut short, or not little-endian uftrace data of version 4",
			self->name);
	error = ktrace_uftrace_tasks_load(&self->tasks);
	if (error)
		return ktrace_reader_fail(self->reader, error, "%s/task.txt: %s", self->name,
					  strerror(-error));
	ktrace_uftrace_read_lines(self->tasks.dir, "info", take_info_line, self);
	ktrace_uftrace_read_lines(self->tasks.dir, "events.txt", take_event_line, self);
	error = add_threads(self);
	if (error)
		return ktrace_reader_fail(self->reader, error, "%s: %s", self->name,
					  strerror(-error));
	if (!self->threads.count)
		ktrace_reader_warn(self->reader, "%s: holds no events", self->name);
	return 0;
}

static int uftrace_open(struct ktrace_reader *reader, const struct ktrace_input *input,
			struct ktrace_source **source)
{
	struct uftrace *self = calloc(1, sizeof(*self));
	int error;

	if (!self)
		return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
	self->source.next = uftrace_next;
	self->source.close = uftrace_close;
	self->reader = reader;
	self->name = input->name;
	self->tasks.catalog = ktrace_reader_catalog(reader);
	self->tasks.dir = input->fd;
	error = load(self);
	if (error)
		uftrace_close(&self->source);
	else
		*source = &self->source;
	return error;
}

const struct ktrace_source_kind ktrace_source_uftrace = { uftrace_probe, uftrace_open };
