// SPDX-License-Identifier: MIT
/* Each ring is copied a block at a time, so memory does not grow with the buffer. */
#include <stdlib.h>
#include <sys/stat.h>

#include "buffer.h"
#include "common/ring.h"
#include "names.h"

/* One ring's reader. */
struct cursor {
	struct ktrace_ring_cursor cursor;
	struct ktrace_guest_head head; /* as last read */
	__u64 sequence; /* of the next record */
	__u64 lost; /* to report before it */
	__u64 accounted; /* records of the ring that were given or reported as lost */
	__u64 dropped; /* how many of the head's drops have been reported */
	__u64 time; /* of the last event */
	__u32 at; /* in .words */
	__u32 end;
	__u32 left; /* records between the two */
	__u64 words[KTRACE_GUEST_PAGE / 8];
	struct ktrace_read_event event;
	struct ktrace_read_value values[KTRACE_MAX_FIELDS];
};

struct ktrace_guest_buffer {
	struct ktrace_ring_reader reader; /* first, for its callbacks */
	struct ktrace_layout layout;
	struct ktrace_guest_header header;
	struct ktrace_guest_names names;
	const struct ktrace_read_type *lost_type;
	__u64 size; /* as much of the buffer as the file has, in whole pages */
	__u64 strays; /* reported so far */
	__u64 copies;
	struct cursor *filling;
	struct cursor *cursors[]; /* each made when it is first needed */
};

static bool is_cut(const struct ktrace_guest_buffer *buffer)
{
	return buffer->size < buffer->layout.size;
}

static void read_at(const struct ktrace_guest_buffer *buffer, void *to, size_t size, __u64 offset)
{
	ktrace_guest_read(buffer->names.fd, to, size, buffer->names.offset + offset);
}

/* No guest writes to a cut file, so what it lacks is passed over without a system call. */
static void read_ring(struct ktrace_ring_reader *reader, void *to, size_t size, __u64 offset)
{
	const struct ktrace_guest_buffer *buffer = (void *)reader;

	if (is_cut(buffer) && offset < ktrace_guest_index_offset(&buffer->header))
		memcpy(to, &buffer->filling->head.commit, sizeof(__u64));
	else if (offset >= buffer->size)
		memset(to, 0, size);
	else
		read_at(buffer, to, size, offset);
}

static int take_piece(struct ktrace_ring_reader *reader, struct ktrace_item_piece *piece,
		      const __u64 *words)
{
	struct cursor *cursor = ((struct ktrace_guest_buffer *)reader)->filling;

	cursor->at = words - cursor->words;
	cursor->end = cursor->at + piece->words;
	cursor->left = piece->count;
	cursor->sequence = piece->sequence;
	cursor->lost = piece->lost;
	return 1;
}

static void set_layout(struct ktrace_layout *layout, const struct ktrace_guest_header *header)
{
	layout->size = ktrace_guest_ring_offset(header, header->cpus);
	layout->block_size = KTRACE_GUEST_PAGE;
	layout->cpu_rings = header->cpus;
	layout->cpu_blocks = header->blocks;
	layout->areas[KTRACE_AREA_HEADS].offset = sizeof(*header);
	layout->areas[KTRACE_AREA_CPU_RINGS].offset = ktrace_guest_ring_offset(header, 0);
}

_Static_assert(sizeof(struct ktrace_guest_head) == sizeof(struct ktrace_head),
	       "ktrace_ring_copy() finds the commit words by this size");

int ktrace_guest_buffer_open_at(struct ktrace_guest_buffer **opened, struct ktrace_catalog *catalog,
				int fd, __u64 offset)
{
	const struct ktrace_read_type *lost_type = ktrace_catalog_lost(catalog, KTRACE_READ_GUEST);
	struct ktrace_guest_buffer *buffer;
	struct ktrace_guest_header header;
	int error = ktrace_guest_header_read(&header, fd, offset);
	struct stat status;

	if (error)
		return error;
	if (fstat(fd, &status))
		return -errno;
	if ((__u64)status.st_size < offset + ktrace_guest_index_offset(&header))
		return -EBADMSG;
	buffer = lost_type ? calloc(1, sizeof(*buffer) + header.cpus * sizeof(struct cursor *)) :
			     NULL;
	if (!buffer)
		return -ENOMEM;
	buffer->header = header;
	buffer->lost_type = lost_type;
	buffer->size = (status.st_size - offset) / KTRACE_GUEST_PAGE * KTRACE_GUEST_PAGE;
	buffer->names = (struct ktrace_guest_names){ .catalog = catalog,
						     .header = &buffer->header,
						     .fd = fd,
						     .offset = offset };
	buffer->reader = (struct ktrace_ring_reader){ .layout = &buffer->layout,
						      .read = read_ring,
						      .take = take_piece,
						      .room = KTRACE_GUEST_PAGE };
	set_layout(&buffer->layout, &header);
	*opened = buffer;
	return 0;
}

int ktrace_guest_buffer_open(struct ktrace_guest_buffer **buffer, struct ktrace_catalog *catalog,
			     int fd)
{
	return ktrace_guest_buffer_open_at(buffer, catalog, fd, 0);
}

void ktrace_guest_buffer_close(struct ktrace_guest_buffer *buffer)
{
	if (!buffer)
		return;
	for (__u32 i = 0; i < buffer->header.cpus; i++)
		free(buffer->cursors[i]);
	ktrace_guest_names_clear(&buffer->names);
	free(buffer);
}

int ktrace_guest_buffer_use_elf(struct ktrace_guest_buffer *buffer, const char *path)
{
	return ktrace_guest_names_use_elf(&buffer->names, path);
}

__u64 ktrace_guest_buffer_copies(const struct ktrace_guest_buffer *buffer)
{
	return buffer->copies;
}

__u32 ktrace_guest_buffer_rings(const struct ktrace_guest_buffer *buffer)
{
	return buffer->header.cpus;
}

__u32 ktrace_guest_buffer_tsc_khz(const struct ktrace_guest_buffer *buffer)
{
	return buffer->header.tsc_khz;
}

bool ktrace_guest_buffer_has_tasks(const struct ktrace_guest_buffer *buffer)
{
	return buffer->header.flags & KTRACE_GUEST_HEADER_TASKS;
}

const char *ktrace_guest_buffer_damage(const struct ktrace_guest_buffer *buffer)
{
	if (is_cut(buffer))
		return "is cut short; the records that it lacks are counted as lost";
	return buffer->reader.damaged ? "has damaged records, which are counted as lost" : NULL;
}

/* Returns whether the ring had anything new. */
static bool refill(struct ktrace_guest_buffer *buffer, __u32 ring)
{
	struct cursor *cursor = buffer->cursors[ring];

	read_at(buffer, &cursor->head, sizeof(cursor->head),
		sizeof(buffer->header) + ring * sizeof(cursor->head));
	if (ktrace_layout_ring_offset(&buffer->layout, ring) >= buffer->size)
		return false;
	buffer->copies++;
	buffer->filling = cursor;
	buffer->reader.buffer = cursor->words;
	return ktrace_ring_copy(&buffer->reader, ring, &cursor->cursor, cursor->head.commit);
}

/* The size of the next record, or 0 if there is none that fits. */
static __u32 next_size(const struct cursor *cursor)
{
	__u32 size = cursor->left && cursor->at < cursor->end ?
			     KTRACE_RECORD_WORDS(cursor->words[cursor->at]) :
			     0;

	return size >= 2 && size <= cursor->end - cursor->at ? size : 0;
}

static int report_loss(const struct ktrace_guest_buffer *buffer, struct cursor *cursor, __u64 count)
{
	if (next_size(cursor))
		cursor->time = cursor->words[cursor->at + 1];
	cursor->event = (struct ktrace_read_event){ .ts = cursor->time,
						    .type = buffer->lost_type,
						    .values = cursor->values,
						    .count = ktrace_min(count, INT64_MAX) };
	return 1;
}

/* What @total has grown by. A count that goes back is taken as it comes. */
static __u64 take_growth(__u64 *reported, __u64 total)
{
	__u64 growth = total > *reported ? total - *reported : 0;

	*reported += growth;
	return growth;
}

static int decode(struct ktrace_guest_buffer *buffer, struct cursor *cursor, const __u64 *record)
{
	__u32 id = KTRACE_RECORD_EVENT(*record), count = KTRACE_RECORD_WORDS(*record) - 2;
	const struct ktrace_read_type *type;
	int error;

	if (id != KTRACE_GUEST_ID_CALL && id != KTRACE_GUEST_ID_RETURN)
		error = ktrace_guest_event_type(&buffer->names, id, &type);
	else if (count)
		error = ktrace_guest_function_type(&buffer->names, record[2],
						   id == KTRACE_GUEST_ID_RETURN, &type);
	else
		error = -EBADMSG;
	if (error || type->nr_fields > count)
		return error ?: -EBADMSG;
	for (__u32 i = 0; i < type->nr_fields; i++)
		cursor->values[i] = (struct ktrace_read_value){ .u = record[2 + i] };
	cursor->time = record[1];
	cursor->event = (struct ktrace_read_event){ .ts = cursor->time,
						    .type = type,
						    .values = cursor->values,
						    .tid = KTRACE_RECORD_TID(*record) };
	return 1;
}

static int next_record(struct ktrace_guest_buffer *buffer, struct cursor *cursor)
{
	__u32 size = next_size(cursor), count = size ? 1 : cursor->left;
	int result = size ? decode(buffer, cursor, cursor->words + cursor->at) : -EBADMSG;

	cursor->at += size;
	cursor->left -= count;
	cursor->sequence += count;
	cursor->accounted += count;
	if (result != -EBADMSG)
		return result;
	buffer->reader.damaged = true;
	return report_loss(buffer, cursor, count);
}

/* Losses that no later record shows. Those of CPUs without a ring go to the first. */
static int report_rest(struct ktrace_guest_buffer *buffer, __u32 ring)
{
	struct cursor *cursor = buffer->cursors[ring];
	__u64 count = take_growth(&cursor->dropped, cursor->head.dropped), strays;

	if (is_cut(buffer))
		count += take_growth(&cursor->accounted, cursor->head.records);
	if (!ring) {
		read_at(buffer, &strays, sizeof(strays),
			offsetof(struct ktrace_guest_header, strays));
		count += take_growth(&buffer->strays, strays);
	}
	return count ? report_loss(buffer, cursor, count) : 0;
}

int ktrace_guest_buffer_next(struct ktrace_guest_buffer *buffer, __u32 ring,
			     struct ktrace_read_event **event)
{
	struct cursor *cursor = buffer->cursors[ring];
	__u64 lost;

	if (!cursor) {
		cursor = calloc(1, sizeof(*cursor));
		if (!cursor)
			return -ENOMEM;
		cursor->time = buffer->header.started;
		buffer->cursors[ring] = cursor;
	}
	*event = &cursor->event;
	if (!cursor->left && !refill(buffer, ring))
		return report_rest(buffer, ring);
	lost = cursor->lost;
	cursor->accounted += lost;
	cursor->lost = 0;
	if (!lost && cursor->sequence >= cursor->head.dropped_after)
		lost = take_growth(&cursor->dropped, cursor->head.dropped);
	return lost ? report_loss(buffer, cursor, lost) : next_record(buffer, cursor);
}
