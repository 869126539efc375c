/* SPDX-License-Identifier: MIT */
/*
 * Copies out of live producers, poll after poll, the items that a trace file would hold. Writers never
 * wake a reader, so each poll looks at the rings' commit words, copies what is new, and ends with a
 * mark that says up to when the trace is complete. The sink is a file's writer, or for a live stream
 * the decoder. A program that should be in the trace and is not gets a warning, and a note in it.
 */
#ifndef KTRACE_READ_LIVE_COLLECTOR_H
#define KTRACE_READ_LIVE_COLLECTOR_H

#include "read/catalog.h"
#include "read/file/sink.h"
#include "store/stores.h"

struct ktrace_encoder;
struct ktrace_kernel_choice;

/* More events for a recording, such as the kernel's. Rotation, limits and triggers cover them. */
struct ktrace_extra {
	/*
	 * Called at each poll, after the time for the watermark has been taken. Passes all events
	 * that it has to the encoder, with types from ktrace_encoder_catalog(), and any
	 * loss as a KTRACE_READ_LOST event. It may lower *@watermark if something older may still
	 * come, and raise *@fill to how full its fullest buffer was, from 0 to 1, to be called
	 * sooner. An event's producer, if it has one, comes from that catalog too. Notes go to
	 * ktrace_encoder_note(). Returns 0 or a negative errno, which ends the recording.
	 */
	int (*collect)(struct ktrace_extra *extra, struct ktrace_encoder *encoder, __u64 *watermark,
		       double *fill);
	void (*close)(struct ktrace_extra *extra); /* for its owner; the collector never calls it */
	struct ktrace_extra *next;
};

/* All that this points to must last as long as the collector. */
struct ktrace_collector_config {
	struct ktrace_stores *stores; /* whose .warn is used too */
	const __u32 *pids; /* only the producers of these and their descendants */
	__u32 nr_pids;
	bool once; /* there will be one poll only */
	bool new_only; /* skip what was written before ktrace_collector_new() */
	bool trims_dead; /* with ktrace_stores_trim(), once their last records are copied */
	__u64 patience; /* ns that a record may take from its timestamp to its commit */
	__u64 pause; /* between polls while no ring fills fast, in ns under 1 s; 0 for the default */
	struct ktrace_extra *extras;
	const struct ktrace_kernel_choice *kernel_choice; /* for ktrace_live_add(), or NULL */
	/* Told of each producer, living or dead, before any of its records is copied. */
	void (*found)(void *context, const struct ktrace_view *view);
	/* Told of a producer that was seen alive, once its last records have been copied. */
	void (*died)(void *context, const struct ktrace_producer_info *info, __u64 when);
	void *context;
};

struct ktrace_collector_totals {
	__u64 events;
	__u64 lost;
	__u64 unclaimed; /* the part of .lost that found no spare ring */
	__u64 too_deep; /* the part of .unclaimed that must have been calls with no room */
	__u64 capped; /* the part of .lost that rate caps held back */
	__u64 extra_lost; /* the part that extras reported */
	__u64 producers; /* that have been seen, with or without events */
	__u64 missing; /* programs that are not in the trace, or not whole */
	__u64 hidden; /* the most producers at once that the module did not let the caller read */
	__u64 watermark;
};

struct ktrace_collector;

/* These return 0 or a negative errno, which may be the sink's. */
int ktrace_collector_new(struct ktrace_collector **result,
			 const struct ktrace_collector_config *config, struct ktrace_sink *sink);
int ktrace_collector_poll(struct ktrace_collector *collector);
/* Makes the next poll leave a mark even if it finds nothing, to say how long the trace lasted. */
void ktrace_collector_want_mark(struct ktrace_collector *collector);
/* Makes the next poll look at all producers. Among hundreds, most polls pass over the idle ones. */
void ktrace_collector_want_all(struct ktrace_collector *collector);

/* Warns that a program is missing, and says so in the trace. @why follows "COMM (pid N)", if any. */
int ktrace_collector_miss(struct ktrace_collector *collector, const char *comm, __u32 pid,
			  const char *why);
/* Whether the process has attached a producer that is collected, or writes to an inherited one. */
bool ktrace_collector_covers(const struct ktrace_collector *collector, __u32 pid);

/* Sleeps until the next poll is due, a producer comes or goes, or a signal arrives. */
void ktrace_collector_wait(struct ktrace_collector *collector);
struct ktrace_collector_totals ktrace_collector_totals(const struct ktrace_collector *collector);
void ktrace_collector_free(struct ktrace_collector *collector);

#endif
