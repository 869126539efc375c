/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * The ktrace ABI: a producer's shared memory, and the calls on /dev/ktrace.
 *
 * Each shared field names who writes it:
 *   owner   the module, or libktrace where the memory is a file in KTRACE_DIR
 *   writer  any thread of the traced program
 *   tool    a controlling program; with the module, the module on its behalf
 *
 * The program can write to all of this memory, so nobody else trusts a byte of it. Integers are in
 * host byte order. Zeroed memory is a valid empty state for every area.
 */
#ifndef _UAPI_LINUX_KTRACE_H
#define _UAPI_LINUX_KTRACE_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define KTRACE_ABI_MAGIC 0x010a65636172746bULL /* "ktrace\n\1" */
#define KTRACE_ABI_VERSION 1

/* Limits. Lengths of text exclude the NUL. */
#define KTRACE_MAX_EVENTS 65536 /* IDs in a producer, the reserved ones included */
#define KTRACE_MAX_IDENTITIES 65536
#define KTRACE_MAX_FIELDS 16
#define KTRACE_MAX_NAME 255 /* a category, an event or a field */
#define KTRACE_MAX_SCHEMA 8192
#define KTRACE_MAX_PATTERN 1023
#define KTRACE_MAX_RULE_BYTES (256 * 1024 - 8)
#define KTRACE_MAX_VCPUS 4096
#define KTRACE_MAX_INSTANCE 63
#define KTRACE_MAX_ANCESTORS 32
#define KTRACE_MAX_TEXT 1024
#define KTRACE_MAX_SPARES 4096
#define KTRACE_MAX_BUDGET (4ULL << 30)

/*
 * Rings
 *
 * A ring is a power of two of blocks, at least KTRACE_MIN_BLOCKS. A block is a struct ktrace_block
 * and then records, none of which crosses its end.
 *
 * The commit word holds a position in 8-byte words, which only grows (modulo 2^52), above the count
 * of records in the open block. With W = block_size / 8, position P lies in block number P / W,
 * which is stored at index (P / W) % blocks, and P % W words of records follow that block's header.
 * P % W is at most W - KTRACE_BLOCK_HEADER_WORDS.
 *
 * A writer may scribble on the block after the open one and never commit. So a reader copies a
 * block, loads the commit word again, and accepts the copy only if the open block's number minus the
 * copied one's is at most blocks - 2.
 */
#define KTRACE_MIN_BLOCKS 4
#define KTRACE_BLOCK_HEADER_WORDS 2
#define KTRACE_COMMIT_COUNT_BITS 12
#define KTRACE_COMMIT_COUNT(commit) ((commit) & ((1ULL << KTRACE_COMMIT_COUNT_BITS) - 1))
#define KTRACE_COMMIT_POSITION(commit) ((commit) >> KTRACE_COMMIT_COUNT_BITS)
#define KTRACE_POSITION_MASK ((1ULL << (64 - KTRACE_COMMIT_COUNT_BITS)) - 1)

struct ktrace_block {
	__u64 before; /* writer: records that this ring took before this block */
	__u64 closed; /* writer: the block's last commit word; void until the ring's has moved on */
};

/* One a ring, the CPUs' rings first. */
struct ktrace_head {
	__u64 commit; /* writer: its last store publishes a record */
	__u32 claim; /* spare rings: the writer's tid, or 0. The owner frees a dead thread's. */
	__u32 reserved[11];
	__u64 time; /* spare rings: of the last record, or earlier; only writers use it */
};

/* A claim whose tid means nothing to the owner, which must then leave it alone. */
#define KTRACE_CLAIM_FOREIGN 0x80000000U

/*
 * Records
 *
 * A record is a run of 8-byte words: the header, the time, the words that its kind adds, one word a
 * field, and last the bytes of each variable field in order, each padded to a whole word with
 * unspecified bytes.
 *
 * Header, from bit 0: 9 bits of size in words (the header included), 1 reserved, 16 of event ID,
 * 16 of identity, 22 of tid.
 */
#define KTRACE_RECORD_MAX_WORDS 504
#define KTRACE_RECORD_EVENT_SHIFT 10
#define KTRACE_RECORD_IDENTITY_SHIFT 26
#define KTRACE_RECORD_TID_SHIFT 42
#define KTRACE_RECORD_WORDS(header) ((__u32)(header)&0x1ff)
#define KTRACE_RECORD_EVENT(header) ((__u32)((header) >> KTRACE_RECORD_EVENT_SHIFT) & 0xffff)
#define KTRACE_RECORD_IDENTITY(header) ((__u32)((header) >> KTRACE_RECORD_IDENTITY_SHIFT) & 0xffff)
#define KTRACE_RECORD_TID(header) ((__u32)((header) >> KTRACE_RECORD_TID_SHIFT))

/* A span word: the begin's event ID above a serial number that is unique in the producer. */
#define KTRACE_SPAN_SERIAL_BITS 48
#define KTRACE_SPAN_SERIAL(span) ((span) & ((1ULL << KTRACE_SPAN_SERIAL_BITS) - 1))
#define KTRACE_SPAN_EVENT(span) ((__u32)((span) >> KTRACE_SPAN_SERIAL_BITS))

/* A variable field's word: how many bytes were kept, and flags. */
#define KTRACE_VAR_LENGTH(word) ((__u32)(word)&0xffff)
#define KTRACE_VAR_NULL (1U << 16)
#define KTRACE_VAR_TRUNCATED (1U << 17)

/* Reserved event IDs have no schema. */
#define KTRACE_ID_NONE 0
#define KTRACE_ID_END 1 /* KTRACE_KIND_END with no fields */
#define KTRACE_ID_FIRST 8

enum ktrace_event_kind {
	KTRACE_KIND_INSTANT = 1,
	KTRACE_KIND_PRINT = 2,
	KTRACE_KIND_COUNTER = 3, /* fields: the value, then perhaps a key */
	KTRACE_KIND_BEGIN = 4, /* adds a span word */
	KTRACE_KIND_END = 5, /* adds the begin's span word, which names it; it has no state */
	KTRACE_KIND_FLOW_BEGIN = 6, /* these three add the flow's ID */
	KTRACE_KIND_FLOW_STEP = 7,
	KTRACE_KIND_FLOW_END = 8,
	KTRACE_KIND_GATE = 9, /* never recorded: on while any event of its category is */
	KTRACE_KIND_CALL = 10, /* a function's entry; adds a function word */
	KTRACE_KIND_RETURN = 11, /* a function's exit; adds the same word */
	KTRACE_KIND_COUNT_
};

enum ktrace_field_type {
	KTRACE_TYPE_UNSIGNED = 1,
	KTRACE_TYPE_SIGNED = 2, /* sign-extended */
	KTRACE_TYPE_HEX = 3,
	KTRACE_TYPE_BOOL = 4,
	KTRACE_TYPE_POINTER = 5,
	KTRACE_TYPE_DOUBLE = 6,
	KTRACE_TYPE_FLOAT = 7, /* widened to a double */
	KTRACE_TYPE_ERRNO = 8, /* what %m prints; it follows the format's own arguments */
	KTRACE_TYPE_STRING = 9, /* this type and those below are variable; no NUL is kept */
	KTRACE_TYPE_BYTES = 10,
	KTRACE_TYPE_FLOAT80 = 11, /* x87 long double, 10 bytes */
	KTRACE_TYPE_FLOAT128 = 12, /* IEEE binary128, 16 bytes */
	KTRACE_TYPE_COUNT_
};

/*
 * Schemas
 *
 * After the struct come NUL-terminated strings: the category, the name, the source file, the format
 * (empty for none), and each field's name. Zeros pad it to a multiple of 8 bytes.
 */
#define KTRACE_SCHEMA_DEFAULT_ON (1U << 0)
#define KTRACE_SCHEMA_UNAVAILABLE (1U << 1) /* compiled out: listed, never on */
#define KTRACE_SCHEMA_VCPU (1U << 2) /* field 0 is a vCPU index; switched for each vCPU */
#define KTRACE_SCHEMA_BRACES (1U << 3) /* the format is Rust's, not printf's */
#define KTRACE_SCHEMA_ASYNC (1U << 4) /* a span that is declared to end on any thread */
#define KTRACE_SCHEMA_ENTRY_ONLY KTRACE_SCHEMA_ASYNC /* on a call: no return will follow */
#define KTRACE_SCHEMA_FLAGS_ 0x1f

struct ktrace_schema {
	__u16 size; /* of all this, strings and padding included */
	__u8 kind;
	__u8 nr_fields;
	__u32 flags;
	__u32 line;
	__u8 types[KTRACE_MAX_FIELDS];
	__u32 reserved;
};

/* In KTRACE_AREA_SCHEMAS, a bit for each vCPU follows a KTRACE_SCHEMA_VCPU schema. Owner, tool. */
#define KTRACE_VCPU_MAP_BYTES (KTRACE_MAX_VCPUS / 8)

/*
 * Identities
 *
 * Threads of one process that have one name share an entry. Entry 0 is never filled in: it says that
 * the process is unknown, and readers then take the tid for the pid.
 */
struct ktrace_identity {
	__u32 pid; /* writer: stored last */
	__u32 reserved[3];
	char comm[16]; /* writer */
};

/*
 * Loaded objects
 *
 * KTRACE_AREA_OBJECTS holds one entry after another, for the files whose functions are traced. A writer
 * claims the next by setting its size, fills it in, and then moves .object_bytes past it. The file's
 * NUL-terminated path follows the struct, padded with zeros to a multiple of KTRACE_OBJECT_ALIGN.
 *
 * A function word is an entry's number above an address in the function, as the linker assigned it in
 * that file. With number 0 the file is unknown, and the address is the one in memory.
 */
#define KTRACE_OBJECT_ALIGN 64
#define KTRACE_MAX_BUILD_ID 40
#define KTRACE_MAX_OBJECT_NUMBER 0xffff
#define KTRACE_OBJECT_NUMBER(offset) (1 + (offset) / KTRACE_OBJECT_ALIGN)
#define KTRACE_OBJECT_OFFSET(number) ((__u64)((number)-1) * KTRACE_OBJECT_ALIGN)
#define KTRACE_FUNCTION_ADDRESS_BITS 48
#define KTRACE_FUNCTION_ADDRESS(word) ((word) & ((1ULL << KTRACE_FUNCTION_ADDRESS_BITS) - 1))
#define KTRACE_FUNCTION_OBJECT(word) ((__u32)((word) >> KTRACE_FUNCTION_ADDRESS_BITS))

struct ktrace_loaded_object {
	__u32 size; /* of all this, path and padding included */
	__u32 id_length;
	__u8 id[KTRACE_MAX_BUILD_ID]; /* the GNU build ID */
	__u64 file_size; /* these two only for a file that has none; 0 if unknown */
	__u64 file_time; /* of its last change, in ns since the epoch */
};

/*
 * Rules
 *
 * A NUL-terminated pattern follows the struct, padded with zeros to a multiple of 8 bytes. A list is
 * in order of stamp, and a producer's two lists apply merged by stamp.
 */
#define KTRACE_RULE_ENABLE (1U << 0)
#define KTRACE_RULE_VCPU (1U << 1) /* touches only KTRACE_SCHEMA_VCPU events, for .vcpu */

struct ktrace_rule {
	__u16 size;
	__u16 flags;
	__u32 vcpu;
	__u64 stamp; /* CLOCK_MONOTONIC ns when it was given; 0 for a program's start-up rules */
};

/*
 * Rate caps
 *
 * A tool's rule with the pattern KTRACE_CAP_PREFIX "N:PATTERN" switches nothing. It caps each event that
 * PATTERN matches at N records a second, or with 0 lifts the cap. It follows a plain rule for PATTERN,
 * and a later rule that replaces that one replaces it too. Nobody can type the prefix, and to a program
 * or a module from before caps this is a rule that matches no event.
 *
 * The owner or the tool stores an event's rate, and then its state.
 */
#define KTRACE_CAP_PREFIX "\trate="
#define KTRACE_MAX_RATE 1000000000
#define KTRACE_STATE_ON 0x01
#define KTRACE_STATE_CAPPED 0x81 /* on, and negative as a signed byte */

struct ktrace_cap {
	__u32 rate; /* owner, tool: 0 for no cap. It is kept while the event is off. */
	__u32 reserved;
	__u64 due; /* writer: CLOCK_MONOTONIC ns by which the rate pays for all records so far */
};

/* Rules follow. Readers retry while .sequence is odd or has changed. */
struct ktrace_rule_list {
	__u32 sequence;
	__u32 bytes;
};

/* A producer's memory: a struct ktrace_header at offset 0, and these areas. */
enum ktrace_area_id {
	KTRACE_AREA_STATES, /* owner, tool: __u8 by event ID, non-zero while it is on */
	KTRACE_AREA_INDEX, /* owner: __u32 by event ID, 1 + its schema's offset, 0 until whole */
	KTRACE_AREA_SCHEMAS, /* owner: only appended to */
	KTRACE_AREA_HASH, /* owner: private to libktrace as an owner */
	KTRACE_AREA_IDENTITIES, /* writer: struct ktrace_identity by index */
	KTRACE_AREA_OWN_RULES, /* owner: a ktrace_rule_list that the program asked for */
	KTRACE_AREA_TOOL_RULES, /* tool: a ktrace_rule_list of the tools' rules that apply here */
	KTRACE_AREA_OBJECTS, /* writer: loaded objects, for function tracing */
	KTRACE_AREA_FILTERS, /* struct ktrace_cap by event ID; tools may pwrite here */
	KTRACE_AREA_HEADS, /* struct ktrace_head by ring */
	KTRACE_AREA_CPU_RINGS, /* writer */
	KTRACE_AREA_SPARE_RINGS, /* writer */
	KTRACE_AREA_USED_,
	KTRACE_AREA_MAX = 16
};

struct ktrace_area {
	__u64 offset;
	__u64 size;
};

struct ktrace_layout {
	__u64 size; /* of the whole memory */
	__u32 block_size; /* a power of two, 4 KiB to 64 KiB */
	__u32 cpu_rings;
	__u32 cpu_blocks; /* in each of those rings */
	__u32 spare_rings;
	__u32 spare_blocks;
	__u32 reserved;
	struct ktrace_area areas[KTRACE_AREA_MAX];
};

enum ktrace_clock_id {
	KTRACE_CLOCK_MONOTONIC = 1, /* records hold CLOCK_MONOTONIC ns */
	KTRACE_CLOCK_COUNTER = 2, /* records hold the TSC, or arm64's virtual counter */
};

/* One moment on three clocks. */
struct ktrace_clock_sample {
	__u64 counter;
	__u64 monotonic;
	__u64 realtime;
};

#define KTRACE_PRODUCER_DEAD (1U << 0)
#define KTRACE_PRODUCER_PRIVILEGED (1U << 1) /* setuid or not dumpable: needs CAP_PERFMON */

/* What a producer is. The module's own copy, from KTRACE_IOC_LIST, is the one to trust. */
struct ktrace_producer_info {
	__u64 id; /* never 0, and never used again */
	__u32 flags;
	__u32 clock;
	__u32 pid; /* of the process that attached, as the kernel's events number it */
	__u32 uid;
	char comm[16];
	__u64 resident; /* bytes in use; only from KTRACE_IOC_LIST */
	struct ktrace_clock_sample born;
	struct ktrace_clock_sample died; /* zero while alive or unknown */
	__u32 ancestors[KTRACE_MAX_ANCESTORS]; /* the parent first; 0 ends the list */
	struct ktrace_layout layout;
};

/* Who listens in tracefs. */
#define KTRACE_LISTEN_TRACEPOINTS (1U << 0)
#define KTRACE_LISTEN_PRINT (1U << 1)

/* What a process of the producer has been through. */
#define KTRACE_NOTICE_SEALED (1U << 0)
#define KTRACE_NOTICE_FD_LOST (1U << 1) /* it closed the descriptor: no more calls */
#define KTRACE_NOTICE_IDENTITIES_FULL (1U << 2)
#define KTRACE_NOTICE_HEEDS_CAPS (1U << 3) /* it attached with a libktrace that knows rate caps */

struct ktrace_header {
	__u64 magic; /* owner, once: this and all down to .info */
	__u32 version;
	__u32 listen; /* owner: KTRACE_LISTEN_*; writers load it at every event */
	__u8 boot_id[16]; /* files only: which boot the clocks belong to */
	__u64 start_times[1 + KTRACE_MAX_ANCESTORS]; /* files only: of .pid, then each ancestor */
	struct ktrace_producer_info info;
	__u64 reserved0[9]; /* keeps .listen's cache line apart from what changes */

	__u64 capped; /* writer: records that rate caps held back */
	__u64 capped_time; /* writer: the last such record's time */
	__u32 nr_events; /* owner: IDs handed out, from KTRACE_ID_FIRST on */
	__u32 schema_bytes; /* owner */
	__u32 refused_events; /* writer: sites that got no ID */
	__s32 refused_error; /* writer: the last such site's negative errno */
	__u32 nr_identities; /* writer: entries handed out, from 1 on; may pass the limit */
	__u32 notices; /* writer: KTRACE_NOTICE_* */
	__u64 span_batches; /* writer: batches of span serial numbers handed out */
	__u64 unclaimed; /* writer: records lost for want of a spare ring or a hook's room */
	__u64 unclaimed_time; /* writer: the last such record's time */
	__u32 rules_lock; /* writer, files only: held to change KTRACE_AREA_OWN_RULES */
	__u32 object_bytes; /* writer: used in KTRACE_AREA_OBJECTS */
	__u64 reserved1;
	char instance[KTRACE_MAX_INSTANCE + 1]; /* writer */
	char warning[256]; /* writer: what was wrong with its KTRACE_* settings, or empty */
};

/*
 * Calls
 *
 * Every struct starts with its size. The module takes a longer one if the tail is zero, takes an
 * older and shorter one as if its tail were zero, and refuses unknown flags. Pointers are passed as
 * __u64.
 *
 * On a device that was opened write-only, all but KTRACE_IOC_ATTACH and KTRACE_IOC_NARROW fail with
 * EACCES. KTRACE_IOC_NARROW takes no argument, and returns a new descriptor of the device that is
 * write-only and close-on-exec.
 */
#define KTRACE_IOC_TYPE 0xb9

/* On the device, or on a producer's descriptor: makes a producer. */
#define KTRACE_ATTACH_NO_RSEQ (1U << 0) /* all of the budget goes to spare rings */

struct ktrace_attach_args {
	__u32 size;
	__u32 flags;
	__u64 budget; /* bytes of ring in all; 0 for the default */
	__u32 spares; /* 0 for the default */
	__s32 fd; /* out: close-on-exec; mmap it shared, from offset 0 */
	struct ktrace_producer_info info; /* out */
};

/* On the device: the producers that the caller may read, oldest first. Clears poll's POLLIN. */
struct ktrace_list_args {
	__u32 size;
	__u32 flags;
	__u64 infos; /* array of .capacity elements, each .info_size bytes */
	__u32 info_size;
	__u32 capacity;
	__u32 count; /* out: how many there are, which may pass .capacity */
	__u32 hidden; /* out: how many more the caller may not read */
};

/* On the device: returns a descriptor to pread a producer's memory; ESTALE once it is evicted. */
struct ktrace_open_args {
	__u32 size;
	__u32 flags;
	__u64 id;
};

/*
 * On the device: adds rules for the caller's producers, present and future; for everybody's, with
 * CAP_PERFMON. They reach only producers that the caller may read, and a reset drops only the rules
 * of callers who see no more than this one.
 *
 * The module stamps the rules. With .pid or .producer they apply only to the producers that this
 * process or its descendants attached, and to this producer.
 */
#define KTRACE_RULES_LEASE (1U << 0) /* they end when this descriptor is closed */
#define KTRACE_RULES_RESET (1U << 1) /* first drop the unleased rules: .pid's, or else all */

struct ktrace_rules_args {
	__u32 size;
	__u32 flags;
	__u64 rules;
	__u32 bytes;
	__u32 pid;
	__u64 producer;
};

/* On the device: drops one dead producer, or with .id 0 all that the caller may read. */
struct ktrace_forget_args {
	__u32 size;
	__u32 flags;
	__u64 id;
};

/* On the device. All out; usage is the caller's. */
#define KTRACE_STATUS_PERFMON (1U << 0) /* the caller sees everybody's producers */
#define KTRACE_STATUS_TRACEFS (1U << 1) /* the module was built with tracefs output */
#define KTRACE_STATUS_FOLLOW_KVM (1U << 2)

struct ktrace_status_args {
	__u32 size;
	__u32 flags;
	__u32 version;
	__u32 listen;
	__u32 producers;
	__u32 max_producers;
	__u64 live_bytes;
	__u64 max_live_bytes;
	__u64 dead_bytes;
	__u64 max_dead_bytes;
	__u64 evicted; /* dead producers dropped to stay within a budget */
};

/*
 * On the device: the next program that a recording would miss, because its attach was refused or its
 * dead producer was evicted. The module numbers these from 1, remembers the last KTRACE_MAX_MISSED,
 * and raises POLLIN for each. Those that the caller could not have read are passed over. To start
 * from now, first call with a .serial of ~0.
 */
#define KTRACE_MAX_MISSED 1024

struct ktrace_missed_args {
	__u32 size;
	__u32 flags;
	__u64 serial; /* in: the last that the caller knows; out: what to pass next time */
	__u64 forgotten; /* out: how many, of any user, were skipped as no longer remembered */
	__s32 error; /* out: 0 if there is no more, -ESTALE if evicted, else the attach's errno */
	__u32 reserved;
	struct ktrace_producer_info info; /* out: after a refusal, .id and .layout are zero */
};

/*
 * On a producer's descriptor, through KTRACE_IOC_CALL or through write(fd, call, 0), which passes
 * seccomp filters that list ioctls and writes nothing if the number now names another file. Either
 * returns 0 once the module has stored .result and .ack. The write fails with EBADF in a process that
 * does not map the producer.
 */
enum ktrace_call_op {
	KTRACE_CALL_THREAD = 1,
	KTRACE_CALL_REGISTER = 2,
	KTRACE_CALL_RULES = 3,
	KTRACE_CALL_TEXT = 4,
};

#define KTRACE_CALL_ACK 0x6b747261

struct ktrace_call {
	__u32 size; /* of the struct that this one starts */
	__u32 op;
	__u64 producer; /* must be this descriptor's, or the call fails with EBADF */
	__s32 result; /* out: 0 or a negative errno */
	__u32 ack; /* out: KTRACE_CALL_ACK */
};

/* Says who the caller is, and frees the claims that dead threads hold. All out. */
struct ktrace_call_thread {
	struct ktrace_call call;
	__u32 pid;
	__u32 tid;
	char comm[16];
};

/*
 * Gives each schema an ID, the same for the same bytes, and sets its state. A refused schema gets a
 * negative errno in place of an ID, and the rest go on.
 */
struct ktrace_call_register {
	struct ktrace_call call;
	__u64 schemas; /* one after another */
	__u64 ids; /* out: __s32 for each */
	__u32 bytes;
	__u32 count;
};

/* Adds to the program's own rules. The module stamps all but start-up rules. */
#define KTRACE_CALL_RULES_STARTUP (1U << 0)

struct ktrace_call_rules {
	struct ktrace_call call;
	__u64 rules;
	__u32 bytes;
	__u32 flags;
};

/* Emits an event into tracefs, in the caller's context. */
#define KTRACE_TEXT_VALUES 4

struct ktrace_call_text {
	struct ktrace_call call;
	__u64 text; /* the whole line, for ftrace:print; cut at KTRACE_MAX_TEXT */
	__u32 length;
	__u32 body; /* where the values, the message or a function's name start */
	__u32 event; /* for an end, its begin's */
	__u32 kind;
	__u64 id; /* the span's serial number, or the flow's ID */
	__u64 values[KTRACE_TEXT_VALUES]; /* the first fields' words; 0 for variable ones */
};

/* The structs can grow, so a number has the size of .size; with none, valgrind would warn. */
#define KTRACE_IOC_ATTACH _IOWR(KTRACE_IOC_TYPE, 0x40, __u32)
#define KTRACE_IOC_LIST _IOWR(KTRACE_IOC_TYPE, 0x41, __u32)
#define KTRACE_IOC_OPEN _IOWR(KTRACE_IOC_TYPE, 0x42, __u32)
#define KTRACE_IOC_RULES _IOWR(KTRACE_IOC_TYPE, 0x43, __u32)
#define KTRACE_IOC_FORGET _IOWR(KTRACE_IOC_TYPE, 0x44, __u32)
#define KTRACE_IOC_STATUS _IOWR(KTRACE_IOC_TYPE, 0x45, __u32)
#define KTRACE_IOC_CALL _IOWR(KTRACE_IOC_TYPE, 0x46, __u32)
#define KTRACE_IOC_MISSED _IOWR(KTRACE_IOC_TYPE, 0x47, __u32)
#define KTRACE_IOC_NARROW _IO(KTRACE_IOC_TYPE, 0x48)

#endif /* _UAPI_LINUX_KTRACE_H */
