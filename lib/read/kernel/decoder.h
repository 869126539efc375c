/* SPDX-License-Identifier: MIT */
/* Turns the kernel's records into events, by the formats that came with them. */
#ifndef KTRACE_READ_KERNEL_DECODER_H
#define KTRACE_READ_KERNEL_DECODER_H

#include "addresses.h"
#include "event.h"
#include "read/threads.h"

/* Set the first four members, and zero the rest. */
struct ktrace_kernel_decoder {
	struct ktrace_catalog *catalog;
	const struct ktrace_kernel_formats *formats;
	const struct ktrace_kernel_addresses *addresses; /* NULL if they are not known */
	/* Asked once about each thread, to fill in what is still unknown. */
	void (*look_up)(struct ktrace_kernel_decoder *decoder, __u32 tid,
			struct ktrace_known_thread *thread);

	struct ktrace_map layouts; /* by the kernel's event ID */
	struct ktrace_map threads;
	struct ktrace_read_event event;
	struct ktrace_read_value values[KTRACE_READ_MAX_FIELDS];
	char message[1024]; /* of a trace_printk() */
};

/*
 * Fills in the decoder's .event, whose values point into @record's data. Records must come in time
 * order. Returns 0, -ENOENT if the record has no format, or -ENOMEM.
 */
int ktrace_kernel_decode(struct ktrace_kernel_decoder *decoder,
			 const struct ktrace_kernel_record *record);

/* The same for a record whose thread is known. It learns nothing, so the order does not matter. */
int ktrace_kernel_decode_for(struct ktrace_kernel_decoder *decoder,
			     const struct ktrace_kernel_record *record,
			     const struct ktrace_known_thread *thread);

/* The type that records with this ID get. NULL if there is no such format, or no memory. */
const struct ktrace_read_type *ktrace_kernel_type(struct ktrace_kernel_decoder *decoder, __u16 id);

/* What the records so far and .look_up have told of @tid. NULL when memory runs out. */
struct ktrace_known_thread *ktrace_kernel_thread(struct ktrace_kernel_decoder *decoder, __u32 tid);

/* Fills in .event for records dropped just before @record. A negative @count becomes 1. */
int ktrace_kernel_decode_loss(struct ktrace_kernel_decoder *decoder,
			      const struct ktrace_kernel_record *record, __s64 count);

void ktrace_kernel_decoder_clear(struct ktrace_kernel_decoder *decoder);

#endif
