// SPDX-License-Identifier: MIT
#include "common/format/text.h"
#include "common/host.h"
#include "file_writer.h"
#include "write/ring.h"

#define CHUNK_BYTES (128 * 1024)
#define BLOB_PART (32 * 1024)

/* A writer on a spare ring may be held up between reading the clock and its commit. */
#define LATENESS_NS 100000000

struct chunk_buffer {
	struct ktrace_chunk header;
	char payload[CHUNK_BYTES];
};

/* Static: a site may be running on a small stack, and must not allocate. */
static struct {
	struct ktrace_file_progress *progress;
	const struct ktrace_backend_fd *output;
	struct chunk_buffer meta, data;
	__u64 blocks[4 * KTRACE_BLOCK_WORDS];
} job;

static void begin_job(struct ktrace_file_progress *progress, const struct ktrace_backend_fd *output)
{
	job.progress = progress;
	job.output = output;
	job.meta.header = (struct ktrace_chunk){ .type = KTRACE_CHUNK_META };
	job.data.header = (struct ktrace_chunk){ .type = KTRACE_CHUNK_DATA };
}

static void put(const void *data, size_t size)
{
	if (!job.progress->error)
		job.progress->error = ktrace_backend_fd_write(job.output, data, size);
	job.progress->is_complete = false;
}

static void put_chunk(struct ktrace_chunk *chunk)
{
	chunk->expanded = chunk->stored;
	ktrace_chunk_seal(chunk, chunk + 1, job.progress->salt);
	put(chunk, sizeof(*chunk) + chunk->stored);
}

/* Twice, since one damaged chunk of names would cost all records that use them. */
static void flush_meta(void)
{
	struct ktrace_chunk *chunk = &job.meta.header;

	if (!chunk->stored)
		return;
	put_chunk(chunk);
	chunk->flags = KTRACE_CHUNK_REPEAT;
	put_chunk(chunk);
	*chunk = (struct ktrace_chunk){ .type = KTRACE_CHUNK_META };
}

static bool fits(const struct chunk_buffer *buffer, const struct ktrace_item *item)
{
	return buffer->header.stored + ktrace_item_size(item) <= CHUNK_BYTES;
}

static void append(struct chunk_buffer *buffer, const struct ktrace_item *item, const void *head,
		   const void *tail)
{
	ktrace_item_write(buffer->payload + buffer->header.stored, item, head, tail);
	buffer->header.stored += ktrace_item_size(item);
}

static void add_meta(struct ktrace_item item, const void *head, const void *tail)
{
	if (!fits(&job.meta, &item))
		flush_meta();
	append(&job.meta, &item, head, tail);
}

static void add_producer(void)
{
	const struct ktrace_header *header = ktrace_producer.header;
	struct ktrace_file_progress *progress = job.progress;
	char names[sizeof(header->info.comm) + sizeof(header->instance)];
	struct ktrace_text tail = { .data = names, .room = sizeof(names) };

	memcpy(progress->instance, header->instance, KTRACE_MAX_INSTANCE);
	ktrace_text_add(&tail, header->info.comm,
			strnlen(header->info.comm, sizeof(header->info.comm) - 1));
	ktrace_text_char(&tail, '\0');
	ktrace_text_add(&tail, progress->instance, strlen(progress->instance) + 1);
	add_meta((struct ktrace_item){ KTRACE_ITEM_PRODUCER, sizeof(progress->producer),
				       tail.length },
		 &progress->producer, names);
}

/* These two return false for an entry that is not whole yet. */
static bool add_schema(__u32 id)
{
	const struct ktrace_item_schema head = { .id = id };
	const struct ktrace_schema *schema;
	size_t room = ktrace_find_schema(id, &schema);
	__u32 size = room ? ktrace_load(&schema->size) : 0;

	if (!size || size > ktrace_min(room, KTRACE_MAX_SCHEMA))
		return false;
	add_meta((struct ktrace_item){ KTRACE_ITEM_SCHEMA, sizeof(head), size }, &head, schema);
	return true;
}

static bool add_identity(__u32 index)
{
	const struct ktrace_identity *identity = ktrace_area(KTRACE_AREA_IDENTITIES);
	struct ktrace_item_identity head = { .index = index };

	if (!ktrace_producer.store->back(KTRACE_AREA_IDENTITIES, index * sizeof(*identity),
					 sizeof(*identity)))
		return false;

	/* Pairs with the store in the thread that it names. */
	head.pid = __atomic_load_n(&identity[index].pid, __ATOMIC_ACQUIRE);
	if (!head.pid)
		return false;
	memcpy(head.comm, identity[index].comm, sizeof(head.comm));
	add_meta((struct ktrace_item){ KTRACE_ITEM_IDENTITY, sizeof(head), 0 }, &head, NULL);
	return true;
}

static void add_once(struct ktrace_file_copied *copied, __u16 index, bool (*add)(__u32 index))
{
	if (!(copied->bits[index / 8] >> index % 8 & 1) && add(index))
		copied->bits[index / 8] |= 1U << index % 8;
}

/* A program may have thousands of events, so the file gets only those that its records name. */
static void add_names(const __u64 *words, __u32 count)
{
	struct ktrace_file_progress *progress = job.progress;
	__u32 at, size;

	for (at = 0; at < count; at += size) {
		__u32 event = KTRACE_RECORD_EVENT(words[at]);
		const struct ktrace_schema *schema;

		size = KTRACE_RECORD_WORDS(words[at]);
		if (size < KTRACE_RECORD_FIXED_WORDS || size > count - at)
			return;
		add_once(&progress->schemas, event, add_schema);
		add_once(&progress->identities, KTRACE_RECORD_IDENTITY(words[at]), add_identity);
		if (size == KTRACE_RECORD_FIXED_WORDS)
			continue;
		/* An end is named after its begin, which may be older than the file. */
		if (event == KTRACE_ID_END ||
		    (ktrace_find_schema(event, &schema) && schema->kind == KTRACE_KIND_END))
			add_once(&progress->schemas,
				 KTRACE_SPAN_EVENT(words[at + KTRACE_RECORD_FIXED_WORDS]),
				 add_schema);
	}
}

static void add_objects(void)
{
	__u32 end =
		ktrace_min(__atomic_load_n(&ktrace_producer.header->object_bytes, __ATOMIC_ACQUIRE),
			   ktrace_producer.layout.areas[KTRACE_AREA_OBJECTS].size);
	struct ktrace_item_blob head = { .kind = KTRACE_BLOB_OBJECTS };

	for (head.offset = job.progress->object_bytes; head.offset < end;
	     head.offset += BLOB_PART) {
		__u32 size = ktrace_min(end - head.offset, BLOB_PART);

		if (!ktrace_producer.store->back(KTRACE_AREA_OBJECTS, head.offset, size))
			return;
		add_meta((struct ktrace_item){ KTRACE_ITEM_BLOB, sizeof(head), size }, &head,
			 (char *)ktrace_area(KTRACE_AREA_OBJECTS) + head.offset);
		job.progress->object_bytes = head.offset + size;
	}
}

/* Objects are there before the records that refer to them, and so are looked for afterwards. */
static void flush_data(void)
{
	const struct ktrace_header *header = ktrace_producer.header;
	struct ktrace_file_progress *progress = job.progress;
	struct ktrace_chunk *chunk = &job.data.header;

	if (memcmp(progress->instance, header->instance, KTRACE_MAX_INSTANCE) != 0)
		add_producer();
	add_objects();
	flush_meta();

	chunk->first = progress->watermark;
	chunk->last = ktrace_host_time(CLOCK_MONOTONIC);
	put_chunk(chunk);
	chunk->stored = 0;
}

static void add_data(struct ktrace_item item, const void *head, const void *tail)
{
	if (!fits(&job.data, &item))
		flush_data();
	append(&job.data, &item, head, tail);
}

static int take_piece(struct ktrace_ring_reader *reader, struct ktrace_item_piece *piece,
		      const __u64 *words)
{
	(void)reader;
	piece->producer = 0;
	add_names(words, piece->words);
	add_data((struct ktrace_item){ KTRACE_ITEM_PIECE, sizeof(*piece), piece->words * 8U },
		 piece, words);
	return job.progress->error;
}

/* The fence pairs with a writer's commit. A commit word must be loaded in one piece. */
static void read_memory(struct ktrace_ring_reader *reader, void *to, size_t size, __u64 offset)
{
	const char *from = (const char *)ktrace_producer.header + offset;

	(void)reader;
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (size == sizeof(__u64))
		*(__u64 *)to = __atomic_load_n((const __u64 *)from, __ATOMIC_ACQUIRE);
	else
		memcpy(to, from, size);
}

static struct ktrace_ring_reader own_rings(void)
{
	return (struct ktrace_ring_reader){ .layout = &ktrace_producer.layout,
					    .read = read_memory,
					    .take = take_piece,
					    .buffer = job.blocks,
					    .room = sizeof(job.blocks) };
}

/* Records that reached no ring have a @count and a @time in the header. The file has @written. */
static void add_loss(__u32 ring, const __u64 *count, const __u64 *time, __u64 *written)
{
	__u64 total = __atomic_load_n(count, __ATOMIC_ACQUIRE);
	struct ktrace_item_piece piece = { .ring = ring,
					   .cpu = -1,
					   .sequence = total,
					   .lost = total - *written,
					   .time = ktrace_load(time) };

	if (total > *written)
		take_piece(NULL, &piece, NULL);
	*written = total;
}

void ktrace_file_write_records(struct ktrace_file_progress *progress,
			       const struct ktrace_backend_fd *output)
{
	__u64 now = ktrace_host_time(CLOCK_MONOTONIC);
	struct ktrace_item_mark mark = { .watermark = now - ktrace_min(now, LATENESS_NS) };
	const struct ktrace_header *header = ktrace_producer.header;
	struct ktrace_ring_reader reader = own_rings();
	__u32 ring;

	begin_job(progress, output);
	for (ring = 0; ring < ktrace_layout_rings(reader.layout) && !progress->error; ring++) {
		/* Pairs with a writer's commit. */
		__u64 commit = __atomic_load_n(&ktrace_hot.heads[ring].commit, __ATOMIC_ACQUIRE);

		if (commit)
			ktrace_ring_copy(&reader, ring, &progress->cursors[ring], commit);
	}
	add_loss(KTRACE_PIECE_NO_RING, &header->unclaimed, &header->unclaimed_time,
		 &progress->unclaimed);
	add_loss(KTRACE_PIECE_RATE_CAP, &header->capped, &header->capped_time, &progress->capped);
	ktrace_host_sample(&mark.sample);
	add_data((struct ktrace_item){ KTRACE_ITEM_MARK, sizeof(mark), 0 }, &mark, NULL);
	flush_data();
	progress->watermark = mark.watermark;
}

void ktrace_file_skip_records(struct ktrace_file_progress *progress)
{
	struct ktrace_ring_reader reader = own_rings();
	__u32 ring;

	for (ring = 0; ring < ktrace_layout_rings(reader.layout); ring++) {
		progress->cursors[ring] = (struct ktrace_ring_cursor){ 0 };
		if (ktrace_load(&ktrace_hot.heads[ring].commit))
			ktrace_ring_skip(&reader, ring, &progress->cursors[ring]);
	}
	progress->unclaimed = ktrace_load(&ktrace_producer.header->unclaimed);
	progress->capped = ktrace_load(&ktrace_producer.header->capped);
}

void ktrace_file_write_start(struct ktrace_file_progress *progress,
			     const struct ktrace_backend_fd *output)
{
	struct ktrace_item_machine machine;
	struct ktrace_file_header header;

	begin_job(progress, output);
	ktrace_file_header_init(&header);
	progress->salt = header.salt;
	put(&header, sizeof(header));

	ktrace_item_machine_init(&machine);
	add_meta((struct ktrace_item){ KTRACE_ITEM_MACHINE, sizeof(machine), 0 }, &machine, NULL);
	ktrace_item_producer_init(&progress->producer, &ktrace_producer.header->info);
	progress->producer.id = ktrace_producer.id;
	progress->producer.clock = ktrace_producer.clock;
	add_producer();
	flush_meta();
}

void ktrace_file_write_end(struct ktrace_file_progress *progress,
			   const struct ktrace_backend_fd *output)
{
	begin_job(progress, output);
	if (!progress->is_complete)
		put_chunk(&(struct ktrace_chunk){ .type = KTRACE_CHUNK_END });
	progress->is_complete = true;
}
