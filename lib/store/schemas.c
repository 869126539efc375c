// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "schemas.h"

/* More than any owner hands out: a scribbled index cannot multiply one large schema for ever. */
#define MAX_BYTES (32 << 20)
#define WINDOW_BYTES 65536

/* A stretch of the schema area, which serves many neighbours with one system call. */
struct window {
	__u64 start;
	size_t length;
	char data[WINDOW_BYTES];
};

static struct ktrace_schema_copy damaged_event;

const struct ktrace_schema_copy *ktrace_schemas_get(const struct ktrace_schemas *schemas, __u32 id)
{
	if (id >= schemas->end || schemas->events[id] == &damaged_event)
		return NULL;
	return schemas->events[id];
}

static __u32 room_for(__u32 end)
{
	__u32 room = 64;

	while (room < end)
		room *= 2;
	return end ? room : 0;
}

static int grow(struct ktrace_schemas *schemas, __u32 end)
{
	struct ktrace_schema_copy **events = schemas->events;

	if (room_for(end) > room_for(schemas->end)) {
		events = reallocarray(events, room_for(end), sizeof(void *));
		if (!events)
			return -ENOMEM;
		schemas->events = events;
	}
	while (schemas->end < end)
		events[schemas->end++] = NULL;
	return 0;
}

int ktrace_schemas_add(struct ktrace_schemas *schemas, __u32 id, const void *schema, size_t room)
{
	struct ktrace_schema_copy *event;
	struct ktrace_desc desc;
	int size = ktrace_schema_unpack(&desc, schema, room);

	if (size < 0 || id < KTRACE_ID_FIRST || id >= KTRACE_MAX_EVENTS)
		return -EINVAL;
	if (ktrace_schemas_get(schemas, id))
		return -EEXIST;
	if (schemas->bytes + size > MAX_BYTES)
		return -EINVAL;
	event = grow(schemas, id + 1) ? NULL : calloc(1, sizeof(*event) + size);
	if (!event)
		return -ENOMEM;
	memcpy(event->schema, schema, size);
	ktrace_schema_unpack(&event->desc, event->schema, size);
	event->size = size;
	schemas->events[id] = event;
	schemas->bytes += size;
	return size;
}

/* Makes the window hold the whole of any schema that starts at @offset. */
static int move_window(struct window *window, const struct ktrace_view *view, __u64 offset)
{
	__u64 size = view->entry.info.layout.areas[KTRACE_AREA_SCHEMAS].size;
	size_t length;
	int err;

	if (offset >= size)
		return -EINVAL;
	if (offset >= window->start &&
	    ktrace_min(offset + KTRACE_MAX_SCHEMA, size) <= window->start + window->length)
		return 0;
	length = ktrace_min(WINDOW_BYTES, size - offset);
	err = ktrace_view_read_area(view, KTRACE_AREA_SCHEMAS, window->data, length, offset);
	window->start = offset;
	window->length = err ? 0 : length;
	return err;
}

/* Returns 1 for a schema that was added, and 0 for a damaged one. */
static int load_one(struct ktrace_schemas *schemas, const struct ktrace_view *view,
		    struct window *window, __u32 id, __u32 offset)
{
	int err = move_window(window, view, offset);
	size_t skip = offset - window->start;

	if (!err)
		err = ktrace_schemas_add(schemas, id, window->data + skip, window->length - skip);
	if (err > 0 && schemas->events[id]) {
		schemas->events[id]->offset = offset;
		return 1;
	}
	if (err != -EINVAL)
		return err;
	schemas->events[id] = &damaged_event;
	schemas->damaged++;
	return 0;
}

/* The index is read first: the owner stores an entry only after its whole schema. */
static int load_range(struct ktrace_schemas *schemas, const struct ktrace_view *view, __u32 first,
		      __u32 count)
{
	__u32 *index = calloc(count, sizeof(*index));
	struct window *window = malloc(sizeof(*window));
	int err = -ENOMEM, added = 0;
	__u32 i;

	if (!index || !window)
		goto out;
	window->start = 0;
	window->length = 0;
	err = ktrace_view_read_area(view, KTRACE_AREA_INDEX, index, count * sizeof(*index),
				    first * sizeof(*index));
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	for (i = 0; err >= 0 && i < count; i++) {
		if (!index[i] || schemas->events[first + i])
			continue;
		err = load_one(schemas, view, window, first + i, index[i] - 1);
		added += err > 0;
	}
out:
	free(window);
	free(index);
	return err < 0 ? err : added;
}

int ktrace_schemas_update(struct ktrace_schemas *schemas, const struct ktrace_view *view)
{
	__u64 slots = view->entry.info.layout.areas[KTRACE_AREA_INDEX].size / sizeof(__u32);
	__u32 count, end;
	int err;

	err = ktrace_view_read(view, &count, sizeof(count),
			       offsetof(struct ktrace_header, nr_events));
	if (err)
		return err;
	end = ktrace_min((__u64)count + KTRACE_ID_FIRST, ktrace_min(slots, KTRACE_MAX_EVENTS));
	if (grow(schemas, end))
		return -ENOMEM;

	schemas->settled = ktrace_max(schemas->settled, KTRACE_ID_FIRST);
	while (schemas->settled < end && schemas->events[schemas->settled])
		schemas->settled++;
	if (schemas->settled >= end)
		return 0;
	return load_range(schemas, view, schemas->settled, end - schemas->settled);
}

void ktrace_schemas_free(struct ktrace_schemas *schemas)
{
	__u32 id;

	for (id = 0; id < schemas->end; id++) {
		if (schemas->events[id] != &damaged_event)
			free(schemas->events[id]);
	}
	free(schemas->events);
	*schemas = (struct ktrace_schemas){ 0 };
}
