// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "qemu.h"

#define SORTED_BYTES (1U << 20)
#define MAX_WARNINGS 5

static int out_of_memory(struct ktrace_qemu *qemu)
{
	return ktrace_reader_fail(qemu->reader, -ENOMEM, "out of memory");
}

int ktrace_qemu_add(struct ktrace_qemu *qemu, const struct ktrace_qemu_entry *entry,
		    const void *data)
{
	struct ktrace_qemu_entry *copy = malloc(sizeof(*copy) + entry->length);

	if (!entry->name || !copy || ktrace_heap_push(&qemu->sorted, entry->ts, copy)) {
		free(copy);
		return out_of_memory(qemu);
	}
	*copy = *entry;
	memcpy(copy->data, data, entry->length);
	qemu->sorted_bytes += sizeof(*copy) + entry->length;
	return 1;
}

struct ktrace_declaration *ktrace_qemu_declaration(struct ktrace_qemu *qemu, const char *name)
{
	struct ktrace_declaration *declaration = ktrace_map_get(&qemu->declarations,
								(uintptr_t)name);

	if (declaration || !qemu->declarations.count || qemu->undeclared.count == MAX_WARNINGS ||
	    ktrace_map_get(&qemu->undeclared, (uintptr_t)name))
		return declaration;
	ktrace_map_set(&qemu->undeclared, (uintptr_t)name, qemu);
	ktrace_reader_warn(qemu->reader, "%s: the files of --events do not declare %s%s",
			   qemu->name, name,
			   qemu->undeclared.count == MAX_WARNINGS ? "; there may be more" : "");
	return NULL;
}

void ktrace_qemu_warn_misfit(struct ktrace_qemu *qemu, struct ktrace_declaration *declaration,
			     const char *unit, __u64 place)
{
	if (!declaration->warned)
		ktrace_reader_warn(
			qemu->reader,
			"%s: at %s %llu, %s does not fit its declaration: is --events from another QEMU?",
			qemu->name, unit, place, declaration->name);
	declaration->warned = true;
}

const struct ktrace_read_type *ktrace_qemu_type(struct ktrace_qemu *qemu, const char *name)
{
	static const char category[] = KTRACE_QEMU_CATEGORY;

	return ktrace_fields_type(&qemu->fields, qemu->catalog, KTRACE_READ_INSTANT,
				  (struct ktrace_slice){ category, category + strlen(category) },
				  (struct ktrace_slice){ name, name + strlen(name) });
}

static int fill(struct ktrace_qemu *qemu)
{
	while (!qemu->at_end && qemu->sorted_bytes < SORTED_BYTES) {
		int result = qemu->read(qemu);

		if (qemu->stream.error)
			return ktrace_reader_fail(qemu->reader, qemu->stream.error, "%s: %s",
						  qemu->name, strerror(-qemu->stream.error));
		if (result < 0)
			return result;
		qemu->at_end = !result;
	}
	qemu->source.done = qemu->stream.offset;
	return 0;
}

static int qemu_next(struct ktrace_source *source, struct ktrace_read_event **event)
{
	struct ktrace_qemu *qemu = (struct ktrace_qemu *)source;
	struct ktrace_qemu_entry *entry;
	int error = fill(qemu);

	if (error)
		return error;
	free(qemu->used);
	qemu->used = entry = ktrace_heap_pop(&qemu->sorted);
	if (!entry)
		return 0;
	qemu->sorted_bytes -= sizeof(*entry) + entry->length;
	qemu->producer->pid = qemu->producer->pid ?: entry->tid;
	qemu->fields.count = 0;
	qemu->event = (struct ktrace_read_event){
		.ts = entry->ts,
		.values = qemu->fields.values,
		.producer = qemu->producer,
		.comm = "",
		.pid = entry->tid,
		.tid = entry->tid,
		.cpu = -1,
		.vcpu = -1,
		.flags = entry->flags,
	};
	qemu->decode(qemu, entry);
	*event = &qemu->event;
	return qemu->event.type ? 1 : out_of_memory(qemu);
}

void ktrace_qemu_close(struct ktrace_source *source)
{
	struct ktrace_qemu *qemu = (struct ktrace_qemu *)source;

	ktrace_stream_clear(&qemu->stream);
	ktrace_map_clear(&qemu->declarations, free);
	ktrace_map_clear(&qemu->undeclared, NULL);
	ktrace_heap_clear(&qemu->sorted, free);
	free(qemu->used);
	free(qemu);
}

int ktrace_qemu_start(struct ktrace_qemu *qemu, struct ktrace_reader *reader,
		      const struct ktrace_input *input)
{
	const struct ktrace_read_producer model = { .comm = "qemu" };
	int error;

	qemu->source.next = qemu_next;
	qemu->source.close = ktrace_qemu_close;
	qemu->source.total = S_ISREG(input->stat.st_mode) ? input->stat.st_size : 0;
	qemu->source.flags = KTRACE_SOURCE_TIDS_ONLY;
	qemu->reader = reader;
	qemu->catalog = ktrace_reader_catalog(reader);
	qemu->name = input->name;
	qemu->producer = ktrace_catalog_producer(qemu->catalog, &model);
	ktrace_stream_start(&qemu->stream, input->fd, input->head, input->head_length);
	error = qemu->producer ? ktrace_declarations_load(&qemu->declarations, reader) :
				 out_of_memory(qemu);
	if (error)
		ktrace_qemu_close(&qemu->source);
	return error;
}
