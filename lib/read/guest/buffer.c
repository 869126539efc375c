// SPDX-License-Identifier: MIT
/* Each ring is copied a block at a time, so memory does not grow with the buffer. */
#include <stdlib.h>
#include <sys/stat.h>

#include "buffer.h"
#include "common/ring.h"
#include "names.h"

/* One ring's reader. */
struct lane {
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
	struct lane *filling;
	struct lane *lanes[]; /* each made when it is first needed */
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
	struct lane *lane = ((struct ktrace_guest_buffer *)reader)->filling;

	lane->at = words - lane->words;
	lane->end = lane->at + piece->words;
	lane->left = piece->count;
	lane->sequence = piece->sequence;
	lane->lost = piece->lost;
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
	buffer = lost_type ? calloc(1, sizeof(*buffer) + header.cpus * sizeof(struct lane *)) :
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
		free(buffer->lanes[i]);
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
	struct lane *lane = buffer->lanes[ring];

	read_at(buffer, &lane->head, sizeof(lane->head),
		sizeof(buffer->header) + ring * sizeof(lane->head));
	if (ktrace_layout_ring_offset(&buffer->layout, ring) >= buffer->size)
		return false;
	buffer->copies++;
	buffer->filling = lane;
	buffer->reader.buffer = lane->words;
	return ktrace_ring_copy(&buffer->reader, ring, &lane->cursor, lane->head.commit);
}

/* The size of the next record, or 0 if there is none that fits. */
static __u32 next_size(const struct lane *lane)
{
	__u32 size = lane->left && lane->at < lane->end ?
			     KTRACE_RECORD_WORDS(lane->words[lane->at]) :
			     0;

	return size >= 2 && size <= lane->end - lane->at ? size : 0;
}

static int report_loss(const struct ktrace_guest_buffer *buffer, struct lane *lane, __u64 count)
{
	if (next_size(lane))
		lane->time = lane->words[lane->at + 1];
	lane->event = (struct ktrace_read_event){ .ts = lane->time,
						  .type = buffer->lost_type,
						  .values = lane->values,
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

static int decode(struct ktrace_guest_buffer *buffer, struct lane *lane, const __u64 *record)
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
		lane->values[i] = (struct ktrace_read_value){ .u = record[2 + i] };
	lane->time = record[1];
	lane->event = (struct ktrace_read_event){ .ts = lane->time,
						  .type = type,
						  .values = lane->values,
						  .tid = KTRACE_RECORD_TID(*record) };
	return 1;
}

static int next_record(struct ktrace_guest_buffer *buffer, struct lane *lane)
{
	__u32 size = next_size(lane), count = size ? 1 : lane->left;
	int result = size ? decode(buffer, lane, lane->words + lane->at) : -EBADMSG;

	lane->at += size;
	lane->left -= count;
	lane->sequence += count;
	lane->accounted += count;
	if (result != -EBADMSG)
		return result;
	buffer->reader.damaged = true;
	return report_loss(buffer, lane, count);
}

/* Losses that no later record shows. Those of CPUs without a ring go to the first. */
static int report_rest(struct ktrace_guest_buffer *buffer, __u32 ring)
{
	struct lane *lane = buffer->lanes[ring];
	__u64 count = take_growth(&lane->dropped, lane->head.dropped), strays;

	if (is_cut(buffer))
		count += take_growth(&lane->accounted, lane->head.records);
	if (!ring) {
		read_at(buffer, &strays, sizeof(strays),
			offsetof(struct ktrace_guest_header, strays));
		count += take_growth(&buffer->strays, strays);
	}
	return count ? report_loss(buffer, lane, count) : 0;
}

int ktrace_guest_buffer_next(struct ktrace_guest_buffer *buffer, __u32 ring,
			     struct ktrace_read_event **event)
{
	struct lane *lane = buffer->lanes[ring];
	__u64 lost;

	if (!lane) {
		lane = calloc(1, sizeof(*lane));
		if (!lane)
			return -ENOMEM;
		lane->time = buffer->header.started;
		buffer->lanes[ring] = lane;
	}
	*event = &lane->event;
	if (!lane->left && !refill(buffer, ring))
		return report_rest(buffer, ring);
	lost = lane->lost;
	lane->accounted += lost;
	lane->lost = 0;
	if (!lost && lane->sequence >= lane->head.dropped_after)
		lost = take_growth(&lane->dropped, lane->head.dropped);
	return lost ? report_loss(buffer, lane, lost) : next_record(buffer, lane);
}
