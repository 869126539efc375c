// SPDX-License-Identifier: MIT
/*
 * A guest's buffer may hold anything. An input is the buffer itself; but a sound one is large and
 * mostly zeros, so an input that lacks the magic is a run of struct scribble on a sound one.
 */
#include <fcntl.h>
#include <unistd.h>

#include "common/guest_buffer.h"
#include "fuzz.h"
#include "read/guest/buffer.h"

#define RECORDS 40
#define RECORD_WORDS 3
#define PAGES 9

struct scribble {
	__u8 page; /* past the last: cut the file */
	__u8 size;
	__u16 offset;
	__u8 bytes[8];
};

static union {
	struct ktrace_guest_header header;
	__u64 words[PAGES * KTRACE_GUEST_PAGE / 8];
	__u8 bytes[PAGES * KTRACE_GUEST_PAGE];
} image;

/* Two blocks, the first of them closed. */
static void fill_ring(__u32 cpu)
{
	static const __u32 ids[] = { KTRACE_GUEST_ID_CALL, KTRACE_ID_FIRST,
				     KTRACE_GUEST_ID_RETURN };
	struct ktrace_guest_head *head = (struct ktrace_guest_head *)(&image.header + 1) + cpu;
	__u64 *block = image.words + ktrace_guest_ring_offset(&image.header, cpu) / 8;

	for (__u64 number = 0; number < 2; number++, block += KTRACE_GUEST_PAGE / 8) {
		__u64 *record = block + KTRACE_BLOCK_HEADER_WORDS;

		for (int i = 0; i < RECORDS; i++, record += RECORD_WORDS) {
			record[0] = RECORD_WORDS | ids[i % 3] << KTRACE_RECORD_EVENT_SHIFT;
			record[1] = number * RECORDS + i;
			record[2] = 0x1000;
		}
		head->commit = (number * KTRACE_GUEST_PAGE / 8 + RECORDS * RECORD_WORDS)
				       << KTRACE_COMMIT_COUNT_BITS |
			       RECORDS;
		block[0] = head->records;
		block[1] = head->commit;
		head->records += RECORDS;
	}
}

static void fill_image(void)
{
	const struct ktrace_desc desc = { .category = "fuzz",
					  .name = "event",
					  .file = "",
					  .format = "",
					  .fields = { "n" },
					  .types = { KTRACE_TYPE_SIGNED },
					  .nr_fields = 1,
					  .kind = KTRACE_KIND_INSTANT };

	memset(&image, 0, sizeof(image));
	image.header = (struct ktrace_guest_header){ .magic = KTRACE_GUEST_MAGIC,
						     .version = KTRACE_GUEST_VERSION,
						     .cpus = 2,
						     .blocks = KTRACE_MIN_BLOCKS,
						     .schema_bytes = 256,
						     .tsc_khz = 1000000 };
	image.bytes[ktrace_guest_index_offset(&image.header)] = 1;
	ktrace_schema_pack(image.bytes + ktrace_guest_schemas_offset(&image.header), 256, &desc);
	fill_ring(0);
	fill_ring(1);
}

/* Returns the image's size. */
static size_t scribble_on_image(const uint8_t *data, size_t size)
{
	size_t image_size = sizeof(image);
	struct scribble scribble;

	for (; size >= sizeof(scribble); data += sizeof(scribble), size -= sizeof(scribble)) {
		memcpy(&scribble, data, sizeof(scribble));
		scribble.page %= PAGES + 1;
		if (scribble.page == PAGES)
			image_size = scribble.offset % sizeof(image);
		else
			memcpy(image.bytes + scribble.page * KTRACE_GUEST_PAGE +
				       scribble.offset % 1024,
			       scribble.bytes, 1 + scribble.size % 8);
	}
	return image_size;
}

/* Returns how many records could be decoded. */
static size_t decode(const uint8_t *data, size_t size)
{
	int fd = open(fuzz_file(data, size), O_RDONLY);
	struct ktrace_catalog catalog = { 0 };
	struct ktrace_guest_buffer *buffer;
	struct ktrace_read_event *event;
	size_t records = 0;
	__u64 offset = 0;

	ktrace_guest_memory_find(fd, &offset);
	if (!ktrace_guest_buffer_open_at(&buffer, &catalog, fd, offset)) {
		for (__u32 ring = 0; ring < ktrace_guest_buffer_rings(buffer); ring++) {
			while (ktrace_guest_buffer_next(buffer, ring, &event) > 0)
				records += event->type->kind != KTRACE_READ_LOST;
		}
		ktrace_guest_buffer_close(buffer);
	}
	ktrace_catalog_clear(&catalog);
	close(fd);
	FUZZ_ASSERT(records <= size / 16);
	fuzz_read(data, size);
	return records;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t records;

	if (ktrace_guest_buffer_probe(data, size) || (size >= 4 && !memcmp(data, "\177ELF", 4))) {
		decode(data, size);
		return 0;
	}
	fill_image();
	records = decode(image.bytes, scribble_on_image(data, size));
	FUZZ_ASSERT(size >= sizeof(struct scribble) || records == 4 * RECORDS);
	return 0;
}
