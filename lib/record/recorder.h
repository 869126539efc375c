/* SPDX-License-Identifier: MIT */
/*
 * Records live producers to a file, a step at a time, from the caller's own loop. It copies blocks
 * without decoding them, unless it is to select events.
 */
#ifndef KTRACE_RECORD_RECORDER_H
#define KTRACE_RECORD_RECORDER_H

#include "read/live/collector.h"
#include "selector.h"
#include "writer.h"

/* All that this points to must last as long as the recorder. */
struct ktrace_recorder_config {
	struct ktrace_collector_config collector; /* .patience may be 0 */
	struct ktrace_writer_config writer;
	struct ktrace_selection selection;
};

struct ktrace_recorder_totals {
	struct ktrace_collector_totals seen;
	__u64 events; /* in the file */
	__u64 lost; /* as the file shows */
	__u64 bytes;
	__u64 windows;
	bool full; /* the file has reached its limit */
};

struct ktrace_recorder;

/* These return a negative errno on failure. */
int ktrace_recorder_new(struct ktrace_recorder **result,
			const struct ktrace_recorder_config *config);

/* Copies what is new, and returns 1 if a limit has been reached. Call it every 10 ms or sooner. */
int ktrace_recorder_step(struct ktrace_recorder *recorder);
/* Sleeps until the next step is due, or a signal arrives. */
void ktrace_recorder_wait(struct ktrace_recorder *recorder);
/* Takes a step, and returns once all that has been selected is written. */
int ktrace_recorder_flush(struct ktrace_recorder *recorder);
/* Takes a last step, and completes the file. */
int ktrace_recorder_end(struct ktrace_recorder *recorder);

struct ktrace_collector *ktrace_recorder_collector(struct ktrace_recorder *recorder);
struct ktrace_recorder_totals ktrace_recorder_totals(const struct ktrace_recorder *recorder);
void ktrace_recorder_free(struct ktrace_recorder *recorder);

#endif
