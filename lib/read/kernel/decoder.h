/* SPDX-License-Identifier: MIT */
/* Turns the kernel's records into events, by the formats that came with them. */
#ifndef KTRACE_READ_KERNEL_DECODER_H
#define KTRACE_READ_KERNEL_DECODER_H

#include "event.h"
#include "read/timeline/threads.h"
#include "symbolic.h"

/* Set the first three members, and zero the rest. */
struct ktrace_kernel_decoder {
	struct ktrace_catalog *catalog;
	struct tep_handle *tep;
	/* Asked once about each thread, to fill in what is still unknown. */
	void (*look_up)(struct ktrace_kernel_decoder *decoder, __u32 tid,
			struct ktrace_known_thread *thread);

	struct ktrace_map layouts; /* by the kernel's event ID */
	struct ktrace_map threads;
	struct ktrace_read_event event;
	struct ktrace_read_value values[KTRACE_READ_MAX_FIELDS];
	char spare[KTRACE_SYMBOLIC_SPARE];
};

/*
 * Fills in the decoder's .event, whose values point into @record's data. Records must come in time
 * order. Returns 0, -ENOENT if the record has no format, or -ENOMEM.
 */
int ktrace_kernel_decode(struct ktrace_kernel_decoder *decoder,
			 const struct ktrace_kernel_record *record);

/* The same for records dropped just before @record. A negative @count, unknown, becomes 1. */
int ktrace_kernel_decode_loss(struct ktrace_kernel_decoder *decoder,
			      const struct ktrace_kernel_record *record, __s64 count);

void ktrace_kernel_decoder_clear(struct ktrace_kernel_decoder *decoder);

#endif
