// SPDX-License-Identifier: MIT
/* What a producer's records refer to: itself, its schemas, its threads and its loaded objects. */
#include "common/abi/schema.h"
#include "producer_copy.h"

/* A scribbling producer must not be able to fill a recording with names. */
#define MAX_RENAMES 64
#define MAX_SCHEMA_BYTES (32U << 20)

#define BATCH 512

/* An append-only table in a producer's memory. */
struct table {
	enum ktrace_area_id area;
	size_t entry_size;
	__u32 first;
	__u32 limit;
	/* Every entry starts with a __u32 that is stored last, and is not 0. */
	int (*send)(struct ktrace_producer_copy *copy, __u32 index, const void *entry);
};

static int send_producer(struct ktrace_producer_copy *copy, const struct ktrace_header *header)
{
	const struct ktrace_entry *entry = &copy->view.entry;
	char names[sizeof(entry->info.comm) + sizeof(copy->instance)], *end;
	struct ktrace_item_producer item;

	if (copy->introduced &&
	    (!strcmp(copy->instance, header->instance) || ++copy->renames > MAX_RENAMES))
		return 0;
	if (!copy->introduced)
		copy->number = copy->shared->next_number++;
	copy->introduced = true;
	memcpy(copy->instance, header->instance, sizeof(copy->instance));

	ktrace_item_producer_init(&item, &entry->info);
	item.producer = copy->number;
	item.flags = (entry->in_dir ? 0 : KTRACE_ITEM_TRUSTED_CLOCK) |
		     (entry->info.flags & KTRACE_PRODUCER_DEAD ? KTRACE_ITEM_DEAD : 0);
	if (entry->other_boot)
		memcpy(item.boot_id, header->boot_id, sizeof(item.boot_id));
	end = stpcpy(stpcpy(names, entry->info.comm) + 1, copy->instance) + 1;
	return ktrace_sink_put(copy->shared->sink, PRODUCER, &item, names, end - names);
}

/* A damaged schema is left out, and its records then count as lost. */
static int send_schema(struct ktrace_producer_copy *copy, __u32 id, const void *entry)
{
	const struct ktrace_item_schema item = { copy->number, id };
	__u64 area = copy->rings.layout->areas[KTRACE_AREA_SCHEMAS].size;
	__u32 offset = *(const __u32 *)entry - 1;
	struct ktrace_schema *schema = (struct ktrace_schema *)copy->shared->buffer;
	size_t length = offset < area ? ktrace_min(area - offset, 512) : 0;
	struct ktrace_desc desc;
	int size;

	if (length < sizeof(*schema) ||
	    ktrace_view_read_area(&copy->view, KTRACE_AREA_SCHEMAS, schema, length, offset))
		return 0;
	if (schema->size > length) {
		length = schema->size;
		if (ktrace_view_read_area(&copy->view, KTRACE_AREA_SCHEMAS, schema, length, offset))
			return 0;
	}
	size = ktrace_schema_unpack(&desc, schema, length);
	if (size < 0 || desc.kind == KTRACE_KIND_GATE || desc.flags & KTRACE_SCHEMA_UNAVAILABLE ||
	    copy->schema_bytes > MAX_SCHEMA_BYTES)
		return 0;
	copy->schema_bytes += size;
	if (desc.kind == KTRACE_KIND_CALL || desc.kind == KTRACE_KIND_RETURN)
		copy->function_events[desc.kind == KTRACE_KIND_RETURN] = id;
	return ktrace_sink_put(copy->shared->sink, SCHEMA, &item, schema, size);
}

/* One read may load the name before the pid that vouches for it, so the name is read again. */
static int send_identity(struct ktrace_producer_copy *copy, __u32 index, const void *entry)
{
	struct ktrace_item_identity item = { .producer = copy->number,
					     .index = index,
					     .pid = ((const struct ktrace_identity *)entry)->pid };

	ktrace_view_read_area(&copy->view, KTRACE_AREA_IDENTITIES, item.comm, sizeof(item.comm),
			      index * sizeof(struct ktrace_identity) +
				      offsetof(struct ktrace_identity, comm));
	return ktrace_sink_put(copy->shared->sink, IDENTITY, &item, NULL, 0);
}

static const struct table schemas = { KTRACE_AREA_INDEX, sizeof(__u32), KTRACE_ID_FIRST,
				      KTRACE_MAX_EVENTS, send_schema };
static const struct table identities = { KTRACE_AREA_IDENTITIES, sizeof(struct ktrace_identity), 1,
					 KTRACE_MAX_IDENTITIES, send_identity };

static __u32 table_end(const struct ktrace_producer_copy *copy, const struct table *table,
		       __u32 count)
{
	return ktrace_min(ktrace_min((__u64)table->first + count, table->limit),
			  copy->rings.layout->areas[table->area].size / table->entry_size);
}

/* Returns how many entries from @from on it has read: 0 at @end, or after a failure. */
static __u32 read_batch(const struct ktrace_producer_copy *copy, const struct table *table,
			void *batch, __u32 from, __u32 end)
{
	__u32 count = from < end ? ktrace_min(end - from, BATCH) : 0;

	if (count && ktrace_view_read_area(&copy->view, table->area, batch,
					   count * table->entry_size, from * table->entry_size))
		return 0;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return count;
}

static int send_table(struct ktrace_producer_copy *copy, const struct table *table,
		      struct ktrace_sent *sent, __u32 handed_out)
{
	__u32 end = table_end(copy, table, handed_out), from, count, i;
	struct ktrace_identity batch[BATCH];
	int error = 0;

	while (sent->flags.length < end) {
		if (ktrace_buffer_add(&sent->flags, "", 1))
			return -ENOMEM;
	}
	sent->settled = ktrace_max(sent->settled, table->first);
	for (from = sent->settled; (count = read_batch(copy, table, batch, from, end));
	     from += count) {
		for (i = 0; !error && i < count; i++) {
			const void *entry = (char *)batch + i * table->entry_size;

			if (sent->flags.data[from + i] || !*(const __u32 *)entry)
				continue;
			sent->flags.data[from + i] = true;
			error = table->send(copy, from + i, entry);
		}
	}
	while (sent->settled < end && sent->flags.data[sent->settled])
		sent->settled++;
	return error;
}

/* The shared buffer may hold records now, so this reads into the copy's own copy. */
static int send_objects(struct ktrace_producer_copy *copy, __u32 used)
{
	__u32 end = ktrace_min(used, copy->rings.layout->areas[KTRACE_AREA_OBJECTS].size);
	int error = 0;

	while (!error && copy->objects.length < end) {
		const struct ktrace_item_blob item = { copy->number, KTRACE_BLOB_OBJECTS,
						       copy->objects.length };
		__u32 length = ktrace_min(end - item.offset, KTRACE_COPY_BUFFER);
		void *part = ktrace_buffer_reserve(&copy->objects, length);

		if (!part)
			return -ENOMEM;
		if (ktrace_view_read_area(&copy->view, KTRACE_AREA_OBJECTS, part, length,
					  item.offset))
			break;
		copy->objects.length += length;
		error = ktrace_sink_put(copy->shared->sink, BLOB, &item, part, length);
	}
	return error;
}

int ktrace_producer_copy_send_objects(struct ktrace_producer_copy *copy)
{
	struct ktrace_header header;

	ktrace_view_header(&copy->view, &header);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return send_objects(copy, header.object_bytes);
}

int ktrace_producer_copy_send_names(struct ktrace_producer_copy *copy)
{
	struct ktrace_header header;
	int error;

	ktrace_view_header(&copy->view, &header);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	error = send_producer(copy, &header);
	if (!error)
		error = send_table(copy, &schemas, &copy->schemas, header.nr_events);
	if (!error)
		error = send_table(copy, &identities, &copy->identities, header.nr_identities);
	return error ?: send_objects(copy, header.object_bytes);
}

bool ktrace_producer_copy_has_process(struct ktrace_producer_copy *copy, __u32 pid)
{
	struct ktrace_identity batch[BATCH];
	struct ktrace_header header;
	__u32 end, from, count, i;

	ktrace_view_header(&copy->view, &header);
	end = table_end(copy, &identities, header.nr_identities);
	for (from = 1; (count = read_batch(copy, &identities, batch, from, end)); from += count) {
		for (i = 0; i < count; i++) {
			if (batch[i].pid == pid)
				return true;
		}
	}
	return false;
}
