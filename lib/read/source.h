/* SPDX-License-Identifier: MIT */
/*
 * A source turns one input into events in time order. The reader merges its sources, pairs their
 * spans and applies the filters. A new kind of input is a struct ktrace_source_kind and a row in
 * sources.c.
 */
#ifndef KTRACE_READ_SOURCE_H
#define KTRACE_READ_SOURCE_H

#include <sys/stat.h>

#include "catalog.h"

#define KTRACE_INPUT_HEAD 4096

struct ktrace_input {
	const char *path; /* as given */
	const char *name; /* for messages; both last as long as the reader */
	int fd; /* the reader closes it, after the source */
	struct stat stat; /* it may be a directory or a pipe */
	size_t head_length;
	__u8 head[KTRACE_INPUT_HEAD]; /* the first bytes, which have been read from .fd already */
};

#define KTRACE_SOURCE_TRACEFS_COPIES (1U << 0) /* it may set .copy_key */
#define KTRACE_SOURCE_TIDS_ONLY (1U << 1) /* a pid that equals the tid stands for an unknown one */
#define KTRACE_SOURCE_GUEST (1U << 2) /* it was recorded inside a VM */

/* The first member of a source's own state. */
struct ktrace_source {
	/*
	 * Returns 1 and an event, which is good until the next call; 0 at the end; -EAGAIN; or
	 * the result of ktrace_reader_fail(). The reader changes the event's .span, .duration,
	 * .depth, .flags and, if it goes back in time, .ts: set them anew for each event.
	 *
	 * In a begin or an end, .span is any number that the two share and that no other open span
	 * of that producer (or, with none, of this source) has. With KTRACE_READ_TYPE_NESTED it is
	 * ignored: an end closes its thread's innermost span of that name, and those inside it.
	 */
	int (*next)(struct ktrace_source *source, struct ktrace_read_event **event);
	/*
	 * NULL, or a quicker way to the events that come next, as far as they are one thread's calls
	 * and returns without values, in time order from @since on. Returns how many it has given.
	 */
	__u32 (*next_calls)(struct ktrace_source *source, __u64 since,
			    struct ktrace_read_event *events, __u32 room);
	void (*wait)(struct ktrace_source *source); /* only if .next can return -EAGAIN */
	void (*close)(struct ktrace_source *source);
	__u64 done; /* of .total, in any unit, for progress */
	__u64 total; /* 0 if unknown */

	/* For merging with other sources; zero suits most. The first two hold from the first event. */
	const char *clock; /* what the times are on, if not CLOCK_MONOTONIC: "realtime", "local" */
	struct ktrace_clock *counter; /* its samples of the machine's counter */
	__u32 flags; /* KTRACE_SOURCE_* */
	__u64 copy_key; /* if the last event came through tracefs, its ktrace_tracefs_copy_key() */
};

struct ktrace_source_kind {
	bool (*probe)(const struct ktrace_input *input);
	/* @input lasts as long as the source. Returns 0 or the result of ktrace_reader_fail(). */
	int (*open)(struct ktrace_reader *reader, const struct ktrace_input *input,
		    struct ktrace_source **source);
};

/* What the reader does for its sources. */
struct ktrace_catalog *ktrace_reader_catalog(struct ktrace_reader *reader);
/* A source may skip what the filters would drop, but need not. */
const struct ktrace_read_options *ktrace_reader_options(const struct ktrace_reader *reader);
const char *ktrace_reader_setting(const struct ktrace_reader *reader, const char *key);
/* Steps through the settings whose keys start with @prefix; *@at starts as 0. False at the end. */
bool ktrace_reader_next_setting(const struct ktrace_reader *reader, const char *prefix, size_t *at,
				const char **key, const char **value);
/* Whether .instance, .pids and .where choose what no input has as an event: a whole request. */
bool ktrace_reader_chooses(struct ktrace_reader *reader, const struct ktrace_read_event *made_up);
bool ktrace_reader_is_stopped(const struct ktrace_reader *reader);
/* Says that an input was still being recorded at @ts, with or without events; and the latest such. */
void ktrace_reader_extend(struct ktrace_reader *reader, __u64 ts);
__u64 ktrace_reader_horizon(const struct ktrace_reader *reader);
/* Adds a source that no path names. The reader owns it from now on, also after a failure. */
int ktrace_reader_add_source(struct ktrace_reader *reader, struct ktrace_source *source);

/* Both escape control characters. The first sets ktrace_reader_error(), and returns @error. */
int ktrace_reader_fail(struct ktrace_reader *reader, int error, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void ktrace_reader_warn(struct ktrace_reader *reader, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* For a warning that an input is cut or damaged, so that nobody can count all that it lacks. */
#define ktrace_reader_warn_of_damage(reader, ...) \
	(ktrace_reader_set_damaged(reader), ktrace_reader_warn(reader, __VA_ARGS__))
void ktrace_reader_set_damaged(struct ktrace_reader *reader);
bool ktrace_reader_is_damaged(const struct ktrace_reader *reader);
/* ktrace_reader_warn() as a callback, whose context is the reader. */
void ktrace_reader_warn_callback(void *reader, const char *message);

#endif
