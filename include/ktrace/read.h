/* SPDX-License-Identifier: MIT */
/*
 * libktrace-read: live producers and trace files as one stream of decoded events, in time order.
 *
 * The library hands out its structs by pointer, and later releases add members at their ends. A
 * reader is for one thread at a time. Calls return a negative errno on failure, and
 * ktrace_reader_error() then has the cause in words.
 */
#ifndef KTRACE_READ_H
#define KTRACE_READ_H

#include <stddef.h>
#include <stdint.h>

#include <linux/ktrace.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

enum ktrace_read_source {
	KTRACE_READ_USER,
	KTRACE_READ_KERNEL,
	KTRACE_READ_GUEST,
};

enum ktrace_read_kind {
	KTRACE_READ_INSTANT,
	KTRACE_READ_PRINT,
	KTRACE_READ_COUNTER, /* values: the value, then perhaps a key */
	KTRACE_READ_BEGIN,
	KTRACE_READ_END,
	KTRACE_READ_FLOW_BEGIN,
	KTRACE_READ_FLOW_STEP,
	KTRACE_READ_FLOW_END,
	KTRACE_READ_LOST, /* .count records are missing just before this point; see .reason */
};

/*
 * Why an event of the kind KTRACE_READ_LOST is there. From KTRACE_READ_BREAK_WINDOW on, it is a
 * break: the trace does not cover the time before it, and nobody counted what happened then. A break
 * has a .count of 0 and no producer, and holds for all threads. Pair nothing across one.
 */
enum ktrace_read_reason {
	KTRACE_READ_LOSS_OVERRUN, /* a buffer filled faster than it was read */
	KTRACE_READ_LOSS_NO_RING, /* the thread found no ring to write to */
	KTRACE_READ_LOSS_DAMAGE, /* the records could not be decoded */
	KTRACE_READ_LOSS_RATE_CAP, /* they were held back by a rate cap */

	KTRACE_READ_BREAK_WINDOW = 64, /* a trigger's window starts here, after an earlier one */
	KTRACE_READ_BREAK_PART, /* a part of a rotated recording is missing */
	KTRACE_READ_BREAK_RUN, /* another recording starts here */
	KTRACE_READ_BREAK_BOOT, /* a recording of another boot or machine starts here */
	KTRACE_READ_BREAK_SUSPEND, /* the machine was suspended */
};

struct ktrace_read_field {
	const char *name; /* distinct within its type: a second "n" becomes "n#2" */
	uint32_t type; /* KTRACE_TYPE_* */
	uint32_t reserved;
};

#define KTRACE_READ_TYPE_BRACES (1U << 0) /* the format is Rust's, not printf's */
#define KTRACE_READ_TYPE_ASYNC (1U << 1) /* a span that is declared to end on any thread */
#define KTRACE_READ_TYPE_VCPU (1U << 2) /* field 0 is a vCPU index */
#define KTRACE_READ_TYPE_NESTED (1U << 3) /* paired by its thread's stack, as functions are */

/* What all events of one site have in common. It lasts as long as the reader. No string is NULL. */
struct ktrace_read_type {
	uint32_t index; /* dense, from 0; equal sites of different producers share a type */
	uint32_t name_index; /* dense, from 0; shared by types of one source, category and name */
	uint32_t source; /* enum ktrace_read_source */
	uint32_t kind; /* enum ktrace_read_kind */
	uint32_t flags; /* KTRACE_READ_TYPE_* */
	uint32_t line;
	const char *category; /* an end has its begin's category, name, file and line */
	const char *name;
	const char *file;
	const char *format; /* empty for none */
	const struct ktrace_read_field *fields;
	uint32_t nr_fields;
};

/*
 * One attachment of a program, one guest, or the VM that some kernel events belong to. It lasts as
 * long as the reader.
 */
struct ktrace_read_producer {
	uint32_t index; /* dense, from 0 */
	uint32_t pid; /* of the process that attached */
	uint64_t id;
	uint32_t uid;
	uint32_t nr_ancestors;
	const uint32_t *ancestors; /* the parent first */
	const char *comm;
	const char *instance; /* empty for none; a program may set it late */
};

#define KTRACE_READ_VALUE_NULL (1U << 0)
#define KTRACE_READ_VALUE_TRUNCATED (1U << 1)

struct ktrace_read_value {
	union {
		uint64_t u;
		int64_t i; /* KTRACE_TYPE_SIGNED and KTRACE_TYPE_ERRNO */
		double d; /* KTRACE_TYPE_DOUBLE and KTRACE_TYPE_FLOAT */
	};
	const void *data; /* from KTRACE_TYPE_STRING on: any bytes, with no NUL after them */
	uint32_t length; /* of .data */
	uint32_t flags; /* KTRACE_READ_VALUE_* */
};

#define KTRACE_READ_TRUNCATED (1U << 0) /* some value was cut */
#define KTRACE_READ_HAS_DURATION (1U << 1) /* an end whose begin is known */
#define KTRACE_READ_ENDED (1U << 2) /* a begin after its end, or a second end (after a fork) */
#define KTRACE_READ_RESTAMPED (1U << 3) /* it came too late, or its own time was impossible */
#define KTRACE_READ_OTHER_BOOT (1U << 4) /* .ts is on an earlier boot's clock; these come first */
#define KTRACE_READ_CONTEXT_KNOWN (1U << 5) /* a kernel event for which the next two are known */
#define KTRACE_READ_HARDIRQ (1U << 6) /* written in a hard interrupt or an NMI, not by .tid */
#define KTRACE_READ_SOFTIRQ (1U << 7) /* written in a soft interrupt */
#define KTRACE_READ_OTHER_VM (1U << 12) /* KTRACE_READ_BACKGROUND: not of .instance or .pids */
#define KTRACE_READ_OTHER_VALUES (1U << 13) /* and this one does not satisfy .where */

/* It lasts, with its values and text, until the next call of ktrace_reader_next(). */
struct ktrace_read_event {
	uint64_t ts; /* CLOCK_MONOTONIC ns */
	uint64_t realtime; /* ns since the epoch, or 0 if unknown */
	const struct ktrace_read_type *type;
	const struct ktrace_read_value *values; /* one for each of the type's fields */
	const struct ktrace_read_producer *producer; /* NULL for none, as for most kernel events */
	const char *comm; /* the thread's name, perhaps empty; it lasts as long as the reader */
	uint32_t pid;
	uint32_t tid;
	int32_t cpu; /* -1 if unknown */
	int32_t vcpu; /* -1 for none */
	uint32_t flags; /* KTRACE_READ_TRUNCATED and so on */
	uint32_t depth; /* KTRACE_READ_TYPE_NESTED: how many such spans are open around it */
	uint64_t span; /* begins and ends: from 1, unique in the stream */
	uint64_t duration; /* in ns, with KTRACE_READ_HAS_DURATION */
	uint64_t flow; /* flows: the ID as the program gave it */
	uint64_t count; /* KTRACE_READ_LOST */
	const char *text; /* a message that came ready-made, or NULL: use ktrace_reader_text() */
	uint32_t text_length;
	uint32_t reason; /* KTRACE_READ_LOST: enum ktrace_read_reason */
};

static inline int ktrace_read_is_break(const struct ktrace_read_event *event)
{
	return event->type->kind == KTRACE_READ_LOST && event->reason >= KTRACE_READ_BREAK_WINDOW;
}

enum ktrace_read_note_kind {
	KTRACE_READ_NOTE_INFO, /* .text is a sentence about how the trace was made */
	KTRACE_READ_NOTE_ENABLED, /* .text is "system:name" of a kernel event that was switched on */
	KTRACE_READ_NOTE_MISSING, /* .text says why a program or a window was not recorded whole */
	KTRACE_READ_NOTE_DAMAGED, /* .text says that it was made from a cut or damaged input */
};

/* What a trace says about itself. It lasts as long as the reader. */
struct ktrace_read_note {
	uint32_t kind; /* enum ktrace_read_note_kind; skip those that you do not know */
	uint32_t pid; /* of the process that it is about, or 0 */
	const char *text; /* not escaped */
};

#define KTRACE_READ_FOLLOW (1U << 0) /* live producers: go on until ktrace_reader_stop() */
#define KTRACE_READ_NEW_ONLY (1U << 1) /* live producers: skip what the rings already hold */
#define KTRACE_READ_NONBLOCK (1U << 2) /* ktrace_reader_next() gives -EAGAIN and does not wait */
#define KTRACE_READ_SINCE_RELATIVE (1U << 3) /* .since counts from the first event of all */
#define KTRACE_READ_UNTIL_RELATIVE (1U << 4) /* and so does .until */
#define KTRACE_READ_SINCE_REALTIME (1U << 5) /* .since is in ns since the epoch */
#define KTRACE_READ_UNTIL_REALTIME (1U << 6) /* and so is .until */
/*
 * What happens around the chosen events comes too, with a flag: the instants and losses that
 * .instance and .pids would drop, and the instants and flows that .where would. They tell who had a
 * CPU, what a back end did, and what else a thread was doing.
 */
#define KTRACE_READ_BACKGROUND (1U << 7)

/* Zero what you do not set. Loss is shown whatever the rules say. */
struct ktrace_read_options {
	size_t size; /* sizeof(struct ktrace_read_options) */
	uint32_t flags;
	uint32_t nr_pids;
	const uint32_t *pids; /* only these processes and their descendants */
	const char *rules; /* only these events: "a*,-b"; after a leading "-b", all but b */
	uint64_t since; /* only events with .since <= ts */
	uint64_t until; /* and, unless this is 0, ts <= .until */
	void (*warn)(void *context, const char *message); /* about damage that reading survives */
	void *context;
	uint64_t min_duration; /* drop the spans and calls that are known to be shorter, in ns */
	const char *instance; /* only this VM: its processes, their kernel events and its guest */
	const char *where; /* only events whose values satisfy this: "queue == 3 && bytes > 0" */
};

struct ktrace_reader;

/**
 * ktrace_reader_new() - make a reader that has no input yet
 * @reader: where to store it
 * @options: which are copied; NULL for the defaults
 *
 * Return: 0, -ENOMEM, -E2BIG for options of a later release, or -EINVAL for bad flags or rules.
 */
int ktrace_reader_new(struct ktrace_reader **reader, const struct ktrace_read_options *options);

/**
 * ktrace_reader_free() - close a reader's inputs, and free all that it handed out
 * @reader: the reader, or NULL
 */
void ktrace_reader_free(struct ktrace_reader *reader);

/**
 * ktrace_reader_set() - give a setting to the inputs that are added from now on
 * @reader: the reader
 * @key: what to set; each kind of input documents its own
 * @value: which is copied; NULL to unset
 *
 * Return: 0 or -ENOMEM.
 */
int ktrace_reader_set(struct ktrace_reader *reader, const char *key, const char *value);

/**
 * ktrace_reader_add() - add an input, before the first event is read
 * @reader: the reader
 * @path: a trace, whose kind is told by its content; "-" for standard input; NULL for the
 *        producers of KTRACE_DIR or of the module, living and dead
 *
 * Return: 0 or a negative errno.
 */
int ktrace_reader_add(struct ktrace_reader *reader, const char *path);

/**
 * ktrace_reader_next() - read the next event
 * @reader: the reader
 * @event: where to store a pointer to it
 *
 * Return: 1, 0 at the end, -EAGAIN with KTRACE_READ_NONBLOCK, or another negative errno.
 */
int ktrace_reader_next(struct ktrace_reader *reader, const struct ktrace_read_event **event);

/**
 * ktrace_reader_wait() - after -EAGAIN, sleep until it is worth trying again, or a signal comes
 * @reader: the reader
 */
void ktrace_reader_wait(struct ktrace_reader *reader);

/**
 * ktrace_reader_stop() - stop following: the stream ends after what has been written so far
 * @reader: the reader
 *
 * Any thread may call this, and so may a signal handler.
 */
void ktrace_reader_stop(struct ktrace_reader *reader);

/**
 * ktrace_reader_text() - format an event's message
 * @reader: the reader
 * @event: the event last read
 * @length: where to store the message's length, since it may hold NULs; or NULL
 *
 * Return: the message, not escaped, with a NUL after it, and good until the next call on @reader;
 * NULL if the event has none.
 */
const char *ktrace_reader_text(struct ktrace_reader *reader, const struct ktrace_read_event *event,
			       size_t *length);

/**
 * ktrace_reader_note() - get one of the notes that the inputs have held so far
 * @reader: the reader
 * @index: from 0
 *
 * Equal notes count once. Those from the start of a recording are there with its first event, and
 * all are there at the end of the stream.
 *
 * Return: the note, or NULL past the last.
 */
const struct ktrace_read_note *ktrace_reader_note(struct ktrace_reader *reader, size_t index);

/**
 * ktrace_read_reason_text() - put a loss's or a break's reason into a few words
 * @reason: an event's .reason
 *
 * Return: a constant string, such as "held back by a rate cap".
 */
const char *ktrace_read_reason_text(uint32_t reason);

/**
 * ktrace_reader_progress() - say how far reading has come
 * @reader: the reader
 *
 * Return: from 0 to 1, or -1 if the inputs' size is unknown.
 */
double ktrace_reader_progress(const struct ktrace_reader *reader);

/**
 * ktrace_reader_error() - explain the last failure
 * @reader: the reader
 *
 * Return: one line that names the input and the cause.
 */
const char *ktrace_reader_error(const struct ktrace_reader *reader);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
