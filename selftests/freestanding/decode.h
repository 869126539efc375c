/* SPDX-License-Identifier: MIT */
/* A guest's buffer as the decoder gives it, ring after ring. */
#ifndef SELFTESTS_FREESTANDING_DECODE_H
#define SELFTESTS_FREESTANDING_DECODE_H

#include <fcntl.h>

#include "harness.h"
#include "read/guest/buffer.h"

struct seen {
	const struct ktrace_read_type *type;
	uint32_t ring, tid;
	uint64_t ts, lost, values[12];
};

struct trace {
	struct seen *events;
	size_t count;
	uint64_t lost;
	const char *damage;
};

static inline void add_event(struct trace *trace, uint32_t ring,
			     const struct ktrace_read_event *event)
{
	struct seen seen = { event->type, ring, event->tid, event->ts, event->count, { 0 } };

	for (uint32_t i = 0; i < event->type->nr_fields && i < ARRAY_SIZE(seen.values); i++)
		seen.values[i] = event->values[i].u;
	if (!(trace->count & (trace->count - 1)))
		trace->events = reallocarray(trace->events, 2 * trace->count + 1, sizeof(seen));
	trace->events[trace->count++] = seen;
	trace->lost += event->count;
}

static inline struct ktrace_guest_buffer *open_buffer(const char *path)
{
	static struct ktrace_catalog catalog;
	struct ktrace_guest_buffer *buffer;
	int error = ktrace_guest_buffer_open(&buffer, &catalog, open(path, O_RDONLY));

	if (error)
		kt_die("%s: %s", path, strerror(-error));
	return buffer;
}

/* @elf may be NULL. */
static inline struct trace decode(const char *path, const char *elf)
{
	struct ktrace_guest_buffer *buffer = open_buffer(path);
	int error = elf ? ktrace_guest_buffer_use_elf(buffer, elf) : 0;
	struct ktrace_read_event *event;
	struct trace trace = { 0 };

	if (error)
		kt_die("%s: %s", elf, ktrace_guest_elf_problem(error));
	for (uint32_t ring = 0; ring < ktrace_guest_buffer_rings(buffer); ring++) {
		while (ktrace_guest_buffer_next(buffer, ring, &event) > 0)
			add_event(&trace, ring, event);
	}
	trace.damage = ktrace_guest_buffer_damage(buffer);
	return trace;
}

static inline bool is_event(const struct seen *seen, uint32_t kind, const char *name)
{
	return seen->type->kind == kind && !strcmp(seen->type->name, name);
}

static inline size_t count_events(const struct trace *trace, uint32_t kind, const char *name)
{
	size_t count = 0;

	for (size_t i = 0; i < trace->count; i++)
		count += is_event(&trace->events[i], kind, name);
	return count;
}

/* One task's events, as in "outer(inner()tick )". A return of another function shows as "?". */
static inline char *outline(const struct trace *trace, uint32_t tid)
{
	const char *stack[256];
	size_t size, depth = 0;
	char *text;
	FILE *out = open_memstream(&text, &size);

	for (size_t i = 0; i < trace->count; i++) {
		const struct ktrace_read_type *type = trace->events[i].type;

		if (trace->events[i].tid != tid || type->kind == KTRACE_READ_LOST)
			continue;
		if (type->kind == KTRACE_READ_END) {
			fputs(depth && stack[--depth] == type->name ? ")" : "?", out);
			continue;
		}
		if (type->kind == KTRACE_READ_BEGIN && depth < ARRAY_SIZE(stack))
			stack[depth++] = type->name;
		fprintf(out, "%s%c", type->name, type->kind == KTRACE_READ_BEGIN ? '(' : ' ');
	}
	fclose(out);
	return text;
}

#endif
