/* SPDX-License-Identifier: MIT */
/*
 * What the sources for QEMU's log and simpletrace files share. In both, a thread reads the clock
 * before it takes its turn to write, so entries are a little out of order and are sorted here.
 */
#ifndef KTRACE_READ_IMPORT_QEMU_H
#define KTRACE_READ_IMPORT_QEMU_H

#include "declarations.h"
#include "read/source.h"
#include "stream.h"
#include "util/heap.h"

struct ktrace_qemu_entry {
	__u64 ts;
	__u64 place; /* its line or its offset, for messages */
	const char *name; /* a catalog's string */
	__u32 tid;
	__u32 flags; /* of the event */
	size_t length;
	char data[]; /* the message, or the packed arguments */
};

/* The first member of a format's own state. */
struct ktrace_qemu {
	struct ktrace_source source;
	/* Adds an entry or skips something: returns 1, or 0 at the end, or an error. */
	int (*read)(struct ktrace_qemu *qemu);
	/* Sets the type of .event, and fills in .fields and what else the entry's data tells. */
	void (*decode)(struct ktrace_qemu *qemu, const struct ktrace_qemu_entry *entry);

	struct ktrace_reader *reader;
	struct ktrace_catalog *catalog;
	const char *name;
	struct ktrace_stream stream;
	struct ktrace_map declarations;
	struct ktrace_map undeclared; /* the names that have been warned of */
	struct ktrace_heap sorted;
	size_t sorted_bytes;
	bool at_end;
	struct ktrace_qemu_entry *used;
	struct ktrace_read_producer *producer;
	struct ktrace_fields fields;
	struct ktrace_read_event event;
};

/* @qemu is zeroed, and from calloc(). On failure it is closed. */
int ktrace_qemu_start(struct ktrace_qemu *qemu, struct ktrace_reader *reader,
		      const struct ktrace_input *input);
void ktrace_qemu_close(struct ktrace_source *source);

/* Copies @entry and its data. Returns 1 or an error. */
int ktrace_qemu_add(struct ktrace_qemu *qemu, const struct ktrace_qemu_entry *entry,
		    const void *data);

/* Returns NULL if there is none, with a warning if others were given. */
struct ktrace_declaration *ktrace_qemu_declaration(struct ktrace_qemu *qemu, const char *name);
/* Warns, once for each declaration, of an entry that does not fit it. */
void ktrace_qemu_warn_misfit(struct ktrace_qemu *qemu, struct ktrace_declaration *declaration,
			     const char *unit, __u64 place);
/* The type with .fields, or NULL when memory runs out. */
const struct ktrace_read_type *ktrace_qemu_type(struct ktrace_qemu *qemu, const char *name);

#endif
