/* SPDX-License-Identifier: MIT */
/* Copies out of live producers, look after look, the items that a trace file would hold. */
#ifndef KTRACE_READ_TRACE_COLLECTOR_H
#define KTRACE_READ_TRACE_COLLECTOR_H

#include "read/catalog.h"
#include "read/host/homes.h"
#include "sink.h"

struct ktrace_encoder;

/* More events for a recording, such as the kernel's. Rotation, limits and triggers cover them. */
struct ktrace_extra {
	/*
	 * Called at each look, after the time for the watermark has been taken. Passes all events
	 * that it has to ktrace_encoder_put(), with types from ktrace_encoder_catalog(), and any
	 * loss as a KTRACE_READ_LOST event. It may lower *@watermark if something older may still
	 * come, and raise *@fill to how full its fullest buffer was, from 0 to 1, to be called
	 * sooner. Returns 0 or a negative errno, which ends the recording.
	 */
	int (*collect)(struct ktrace_extra *extra, struct ktrace_encoder *encoder, __u64 *watermark,
		       double *fill);
	void (*close)(struct ktrace_extra *extra); /* for its owner; the collector never calls it */
	struct ktrace_extra *next;
};

/* All that this points to must last as long as the collector. */
struct ktrace_collector_config {
	struct ktrace_homes *homes; /* whose .warn is used too */
	const __u32 *pids; /* only the producers of these and their descendants */
	__u32 nr_pids;
	bool once; /* there will be one look only */
	bool new_only; /* skip what was written before ktrace_collector_new() */
	__u64 patience; /* ns that a record may take from its timestamp to its commit */
	struct ktrace_extra *extras;
	/* Told of a producer that was seen alive, once its last records have been copied. */
	void (*died)(void *context, const struct ktrace_producer_info *info, __u64 when);
	void *context;
};

struct ktrace_collector_totals {
	__u64 events;
	__u64 lost;
	__u64 unclaimed; /* the part of .lost that found no spare ring */
	__u64 extra_lost; /* the part that extras reported */
	__u64 producers; /* that have been seen, with or without events */
	__u64 watermark;
};

struct ktrace_collector;

/* These return 0 or a negative errno, which may be the sink's. */
int ktrace_collector_new(struct ktrace_collector **result,
			 const struct ktrace_collector_config *config, struct ktrace_sink *sink);
int ktrace_collector_look(struct ktrace_collector *collector);
/* Makes the next look leave a mark even if it finds nothing, to say how long the trace lasted. */
void ktrace_collector_want_mark(struct ktrace_collector *collector);

/* Sleeps until the next look is due, a producer comes or goes, or a signal arrives. */
void ktrace_collector_wait(struct ktrace_collector *collector);
struct ktrace_collector_totals ktrace_collector_totals(const struct ktrace_collector *collector);
void ktrace_collector_free(struct ktrace_collector *collector);

#endif
