/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Trace files, as Documentation/file-format.md specifies them: a header, then chunks, each a run of
 * items. Not for the kernel. All of this is async-signal-safe.
 */
#ifndef KTRACE_COMMON_CHUNK_H
#define KTRACE_COMMON_CHUNK_H

#include "common/abi/base.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "trace files are little-endian, and are read and written as structs"
#endif

#define KTRACE_FILE_MAGIC "\x89ktrace\n"
#define KTRACE_FILE_VERSION 1

struct ktrace_file_header {
	char magic[8];
	__u32 version;
	__u32 salt; /* random: traced bytes cannot pass for a chunk of this file */
};

#define KTRACE_CHUNK_SYNC 0x6b43746bU /* "ktCk" */
#define KTRACE_CHUNK_MAX (4U << 20) /* of a payload, stored or expanded */

enum ktrace_chunk_type {
	KTRACE_CHUNK_META = 1, /* items that later ones refer to */
	KTRACE_CHUNK_DATA = 2,
	KTRACE_CHUNK_END = 3,
};

#define KTRACE_CHUNK_ZSTD (1U << 0)
#define KTRACE_CHUNK_REPEAT (1U << 1) /* a copy of the chunk before, in case that is damaged */

struct ktrace_chunk {
	__u32 sync;
	__u16 type;
	__u16 flags;
	__u32 stored; /* bytes that follow */
	__u32 expanded;
	__u64 first; /* data: the watermark before it */
	__u64 last; /* data: no event in it is later */
	__u32 payload_crc;
	__u32 header_crc; /* of all above, starting from the salt */
};

enum ktrace_item_tag {
	KTRACE_ITEM_MACHINE = 1,
	KTRACE_ITEM_PRODUCER = 2,
	KTRACE_ITEM_SCHEMA = 3,
	KTRACE_ITEM_IDENTITY = 4,
	KTRACE_ITEM_BLOB = 5,
	KTRACE_ITEM_ORIGIN = 6,
	KTRACE_ITEM_TYPE = 7,
	KTRACE_ITEM_TIMEBASE = 8,
	KTRACE_ITEM_NOTE = 9,
	KTRACE_ITEM_RECORDING = 10,
	KTRACE_ITEM_FORMAT = 11,
	KTRACE_ITEM_FIRST_DATA_ = 64, /* those above go in meta chunks */
	KTRACE_ITEM_PIECE = 64,
	KTRACE_ITEM_EVENTS = 65,
	KTRACE_ITEM_MARK = 66,
	KTRACE_ITEM_GONE = 67,
	KTRACE_ITEM_KERNEL = 68,
	KTRACE_ITEM_USES = 0xffff, /* from an encoder to a writer; never in a file */
};

/* Its tag's struct follows, then the tail, then zeros up to a multiple of 8 bytes. */
struct ktrace_item {
	__u16 tag;
	__u16 head; /* the size of that struct, a multiple of 8: later releases may add to it */
	__u32 tail;
};

/* The machine that recorded. It comes before any producer. */
struct ktrace_item_machine {
	__u8 boot_id[16];
	struct ktrace_clock_sample samples[2]; /* far enough apart to give the counter's rate */
};

#define KTRACE_ITEM_TRUSTED_CLOCK (1U << 0) /* the module took .born and .died */
#define KTRACE_ITEM_DEAD (1U << 1) /* it had ended when it was first seen */

/*
 * A producer of pieces or, as an origin, of decoded events; each has its own numbers. The tail is
 * its name and its instance name, each with a NUL. A second item for one number sets the instance.
 */
struct ktrace_item_producer {
	__u32 producer; /* dense, from 0 */
	__u32 flags;
	__u64 id;
	__u32 pid;
	__u32 uid;
	__u32 clock; /* enum ktrace_clock_id */
	__u32 reserved;
	__u8 boot_id[16]; /* zeros for the machine's */
	struct ktrace_clock_sample born;
	struct ktrace_clock_sample died;
	__u32 ancestors[KTRACE_MAX_ANCESTORS];
};

/* The tail is a struct ktrace_schema with its strings. */
struct ktrace_item_schema {
	__u32 producer;
	__u32 id;
};

struct ktrace_item_identity {
	__u32 producer;
	__u32 index;
	__u32 pid;
	__u32 reserved;
	char comm[16];
};

enum ktrace_blob_kind {
	KTRACE_BLOB_OBJECTS = 0, /* KTRACE_AREA_OBJECTS */
	KTRACE_BLOB_SYMBOLS = 1,
	KTRACE_BLOB_KINDS_ = 4,
};

/* KTRACE_BLOB_SYMBOLS is a run of these, each followed by a name and a source file, with NULs. */
struct ktrace_blob_symbol {
	__u64 word; /* as calls and returns hold it */
	__u32 size; /* of all this, with zeros up to a multiple of 8 bytes */
	__u32 line;
};

#define KTRACE_BLOB_MAX_PART (1U << 20)

/* The tail replaces or extends a run of bytes that belongs to a producer. */
struct ktrace_item_blob {
	__u32 producer;
	__u32 kind;
	__u64 offset; /* at most the length so far */
};

/*
 * The type of decoded events. The tail is a byte for each field's type, and then the category, the
 * name, the file, the format and each field's name, each with a NUL.
 */
struct ktrace_item_type {
	__u32 id;
	__u8 source;
	__u8 kind;
	__u8 nr_fields;
	__u8 reserved;
	__u32 flags;
	__u32 line;
};

/* The file's times are not on CLOCK_MONOTONIC. The tail is their clock's name, with a NUL. */
struct ktrace_item_timebase {
	__u64 reserved;
};

/* What the trace says about itself. The tail is the text, with a NUL. */
struct ktrace_item_note {
	__u32 kind; /* enum ktrace_read_note_kind */
	__u32 pid;
};

/* Which recording the file belongs to. It is the first item, in a chunk of its own. */
struct ktrace_item_recording {
	__u8 boot_id[16];
	struct ktrace_clock_sample began; /* the same in all parts, and in no other recording */
	__u64 part; /* from 1; 0 in a merged file, which is no part */
	__u64 first_merged; /* in a merged file, the parts that it was made from; else 0 */
	__u64 last_merged;
};

/* A kind of the kernel's records. The tail is their category, a NUL, and tracefs's format file. */
struct ktrace_item_format {
	__u32 id; /* as that file has it */
	__u32 reserved;
};

/* The tail has a __u32 for each type, origin and format that the next item of events refers to. */
struct ktrace_item_uses {
	__u64 reserved;
};

#define KTRACE_USES_TYPE(number) ((number) << 2)
#define KTRACE_USES_ORIGIN(number) ((number) << 2 | 1)
#define KTRACE_USES_FORMAT(id) ((id) << 2 | 2)

#define KTRACE_PIECE_RAW 0
#define KTRACE_PIECE_PACKED 1
#define KTRACE_PIECE_MAX_WORDS 8192
#define KTRACE_PIECE_NO_RING 0xffffffffU /* for records that found none */
#define KTRACE_PIECE_RATE_CAP 0xfffffffeU /* for those that a rate cap held back */

/* The tail is whole records of one block, perhaps none. */
struct ktrace_item_piece {
	__u32 producer;
	__u32 ring;
	__s16 cpu; /* -1 for a spare ring */
	__u16 encoding;
	__u16 count; /* of records */
	__u16 words; /* that they take, unpacked */
	__u64 sequence; /* records that the ring took before these */
	__u64 lost; /* how many of those were missed since the last piece */
	__u64 time; /* of the first record, or of the loss, on the producer's clock */
};

/*
 * The tail is decoded events, which continue their stream in time order. KTRACE_ITEM_KERNEL has this
 * head too: its stream is a CPU, and its tail is the kernel's own records, without losses.
 */
struct ktrace_item_events {
	__u32 stream;
	__u32 count;
	__u64 first;
	__u64 last;
	__u64 lost; /* the sum of its KTRACE_READ_LOST events' counts */
	__u32 losses; /* how many of .count are such */
	__u32 reserved;
};

/* The end of one look at all producers. */
struct ktrace_item_mark {
	__u64 watermark; /* CLOCK_MONOTONIC: nothing older will come */
	struct ktrace_clock_sample sample; /* later than all pieces so far; zeros for none */
};

struct ktrace_item_gone {
	__u32 producer;
	__u32 reserved;
};

__u32 ktrace_crc32c(__u32 crc, const void *data, size_t length);
void ktrace_file_header_init(struct ktrace_file_header *header);
/* Fills in the sync word and both checksums. */
void ktrace_chunk_seal(struct ktrace_chunk *chunk, const void *payload, __u32 salt);
/* Checks the header alone. */
bool ktrace_chunk_is_sound(const struct ktrace_chunk *chunk, __u32 salt);

static inline size_t ktrace_item_size(const struct ktrace_item *item)
{
	return sizeof(*item) + item->head + ktrace_round_up(item->tail, 8);
}

/* Whether the head is a struct ktrace_item_events. */
static inline bool ktrace_item_has_events(__u32 tag)
{
	return tag == KTRACE_ITEM_EVENTS || tag == KTRACE_ITEM_KERNEL;
}

/* Writes ktrace_item_size() bytes. */
void ktrace_item_write(void *to, const struct ktrace_item *item, const void *head,
		       const void *tail);
void ktrace_item_machine_init(struct ktrace_item_machine *machine);
/* Leaves .producer, .flags and .boot_id zero. */
void ktrace_item_producer_init(struct ktrace_item_producer *producer,
			       const struct ktrace_producer_info *info);

#endif
