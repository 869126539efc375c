// SPDX-License-Identifier: MIT
/* Names are escaped and laid out once, not for each event. */
#include "cli/cli.h"
#include "dump.h"

/* Takes back out what was appended from @start on. */
static struct dump_snippet *cut_snippet(struct dump *dump, size_t start)
{
	size_t length = dump->out.length - start;
	struct dump_snippet *snippet = cli_need(calloc(1, sizeof(*snippet) + length + DUMP_STRIDE));

	snippet->length = length;
	memcpy(snippet->data, dump->out.data + start, length);
	dump->out.length = start;
	return snippet;
}

struct dump_snippet **dump_describe_type(struct dump *dump, const struct ktrace_read_type *type,
					 dump_type_fn *describe)
{
	struct dump_snippet **parts = cli_need(calloc(type->nr_fields + 2, sizeof(void *)));
	size_t start = dump->out.length;
	__u32 part;

	for (part = 0; part <= type->nr_fields; part++) {
		describe(dump, type, part);
		parts[part] = cut_snippet(dump, start);
	}
	if (ktrace_array_set(&dump->types, type->index, parts))
		cli_need(NULL);
	return parts;
}

void dump_describe_thread(struct dump *dump, struct dump_thread *thread,
			  const struct ktrace_read_event *event, dump_thread_fn *describe)
{
	size_t start = dump->out.length;

	free(thread->snippet);
	describe(dump, event);
	*thread = (struct dump_thread){
		.comm = event->comm,
		.instance = event->producer ? event->producer->instance : NULL,
		.producer = event->producer,
		.pid = event->pid,
		.tid = event->tid,
		.snippet = cut_snippet(dump, start),
	};
}

static void free_parts(void *parts)
{
	struct dump_snippet **part;

	for (part = parts; *part; part++)
		free(*part);
	free(parts);
}

void dump_free_snippets(struct dump *dump)
{
	size_t i;

	ktrace_array_clear(&dump->types, free_parts);
	for (i = 0; i < DUMP_THREADS; i++)
		free(dump->threads[i].snippet);
}
