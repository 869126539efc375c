/* SPDX-License-Identifier: MIT */
/* Passes on only part of a stream of events: the first so many, or the windows around triggers. */
#ifndef KTRACE_RECORD_SELECTOR_H
#define KTRACE_RECORD_SELECTOR_H

#include "analysis/pairs.h"
#include "read/file/decoder.h"
#include "read/file/encoder.h"
#include "trigger.h"

struct ktrace_selection {
	__u64 max_events; /* 0 for no limit */
	const struct ktrace_trigger *triggers; /* with none, all events are in the window */
	size_t nr_triggers;
	struct ktrace_where
		*where; /* of the events that may fire, or NULL; it stays the caller's */
	struct analysis_pairing
		pairing; /* a slow trigger may also name the first event of a pair */
	__u64 before; /* the trigger, or a slow span's begin */
	__u64 after;
	__u64 max_windows; /* 0 for no limit */
	/* Told of each firing; @event is NULL for a death. For a request it has only a type and times. */
	void (*fired)(void *context, const struct ktrace_read_event *event, __u32 pid);
	void *context;
};

struct ktrace_selector;

/* Events come from @reader, whose catalog @encoder has. The calls return 0 or a negative errno. */
int ktrace_selector_new(struct ktrace_selector **result, const struct ktrace_selection *selection,
			struct ktrace_reader *reader, struct ktrace_encoder *encoder);
void ktrace_selector_free(struct ktrace_selector *selector);
/* For the reader's source. The kernel's records reach a window only this way. */
const struct ktrace_kernel_choice *ktrace_selector_kernel_choice(struct ktrace_selector *selector);

int ktrace_selector_put(struct ktrace_selector *selector, const struct ktrace_read_event *event);
/* Takes effect once the stream has reached @when. */
int ktrace_selector_note_death(struct ktrace_selector *selector, __u32 pid, __u64 when);
/* No event older than @watermark will come. */
int ktrace_selector_advance(struct ktrace_selector *selector, __u64 watermark);

/* Whether it will never pass on anything more. */
bool ktrace_selector_is_done(const struct ktrace_selector *selector);
__u64 ktrace_selector_windows(const struct ktrace_selector *selector);

#endif
