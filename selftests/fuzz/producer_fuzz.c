// SPDX-License-Identifier: MIT
/*
 * A producer scribbles over its own memory: that must not crash or hang a reader, nor cost its
 * neighbour an event. An input is a run of struct scribble.
 */
#include <fcntl.h>
#include <unistd.h>

#include "common/dir.h"
#include "common/host.h"
#include "common/abi/layout.h"
#include "fuzz.h"

#define RECORDS 20
#define RECORD_WORDS 5

struct scribble {
	__u8 area; /* past the last: the header */
	__u8 size;
	__u16 offset;
	__u8 bytes[8];
};

static char dir[] = "/tmp/ktrace-fuzz-XXXXXX";
static struct ktrace_header header;
static int victim, neighbour;

static void put(int fd, int area, __u64 offset, const void *data, size_t size)
{
	offset += area < KTRACE_AREA_USED_ ? header.info.layout.areas[area].offset : 0;
	FUZZ_ASSERT(pwrite(fd, data, size, offset) == (ssize_t)size);
}

static void fill(int fd, __u64 id, const char *name)
{
	const struct ktrace_desc desc = {
		.category = "fuzz",
		.name = name,
		.file = "",
		.format = "%d %s",
		.fields = { "n", "s" },
		.types = { KTRACE_TYPE_SIGNED, KTRACE_TYPE_STRING },
		.nr_fields = 2,
		.kind = KTRACE_KIND_PRINT,
	};
	__u64 i, schema[32], commit = RECORDS * RECORD_WORDS << KTRACE_COMMIT_COUNT_BITS | RECORDS;
	const __u32 offset = 1;

	header.info.id = id;
	header.schema_bytes = ktrace_schema_pack(schema, sizeof(schema), &desc);
	FUZZ_ASSERT(!ftruncate(fd, 0) && !ftruncate(fd, header.info.layout.size));
	put(fd, KTRACE_AREA_USED_, 0, &header, sizeof(header));
	put(fd, KTRACE_AREA_SCHEMAS, 0, schema, header.schema_bytes);
	put(fd, KTRACE_AREA_INDEX, KTRACE_ID_FIRST * sizeof(offset), &offset, sizeof(offset));
	for (i = 0; i < RECORDS; i++) {
		const __u64 record[RECORD_WORDS] = {
			RECORD_WORDS | KTRACE_ID_FIRST << KTRACE_RECORD_EVENT_SHIFT |
				id << KTRACE_RECORD_TID_SHIFT,
			header.info.born.counter + i, i, 2, 'o' | 'k' << 8
		};

		put(fd, KTRACE_AREA_CPU_RINGS, sizeof(struct ktrace_block) + i * sizeof(record),
		    record, sizeof(record));
	}
	put(fd, KTRACE_AREA_HEADS, 0, &commit, sizeof(commit));
}

static const char *path_of(int id)
{
	static char path[64];

	snprintf(path, sizeof(path), "%s/%016x" KTRACE_DIR_PRODUCER_SUFFIX, dir, id);
	return path;
}

static void clean_up(void)
{
	unlink(path_of(1));
	unlink(path_of(2));
	rmdir(dir);
}

static void set_up(void)
{
	const struct ktrace_attach_args args = { .budget = 1, .spares = 1 };

	FUZZ_ASSERT(mkdtemp(dir) && !setenv("KTRACE_DIR", dir, 1) && !atexit(clean_up));
	header.magic = KTRACE_ABI_MAGIC;
	header.version = KTRACE_ABI_VERSION;
	header.nr_events = 1;
	header.info.pid = 1;
	header.info.clock = KTRACE_CLOCK_COUNTER;
	ktrace_host_boot_id(header.boot_id);
	ktrace_host_sample(&header.info.born);
	FUZZ_ASSERT(!ktrace_layout_plan(&header.info.layout, &args, 1));
	victim = open(path_of(1), O_RDWR | O_CREAT, 0600);
	neighbour = open(path_of(2), O_RDWR | O_CREAT, 0600);
	fill(neighbour, 2, "neighbour");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ktrace_reader *reader;
	struct scribble scribble;

	if (!header.magic)
		set_up();
	fill(victim, 1, "victim");
	for (; size >= sizeof(scribble); data += sizeof(scribble), size -= sizeof(scribble)) {
		memcpy(&scribble, data, sizeof(scribble));
		put(victim, scribble.area % (KTRACE_AREA_USED_ + 1), scribble.offset % 1280,
		    scribble.bytes, 1 + scribble.size % 8);
	}
	FUZZ_ASSERT(!ktrace_reader_new(&reader, NULL) && !ktrace_reader_add(reader, NULL));
	FUZZ_ASSERT(fuzz_drain(reader, "neighbour") >= RECORDS);
	ktrace_reader_free(reader);
	return 0;
}
