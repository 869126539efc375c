/* SPDX-License-Identifier: MIT */
/* A guest's buffer, with the state that putting its events on the host's clock takes. */
#ifndef KTRACE_READ_GUEST_GUEST_H
#define KTRACE_READ_GUEST_GUEST_H

#include "buffer.h"
#include "read/source.h"
#include "vcpus.h"

/* The reader's settings. */
#define KTRACE_SETTING_GUEST_TRACE "guest.trace"
#define KTRACE_SETTING_GUEST_PID "guest.pid"
#define KTRACE_SETTING_GUEST_ELF "guest.elf"
/* The clock of a guest that is not aligned. */
#define KTRACE_TIMELINE_GUEST "guest"

extern const struct ktrace_source_kind ktrace_source_guest;
extern const struct ktrace_source_kind ktrace_source_guest_memory;
extern const struct ktrace_source_kind ktrace_source_guest_trace;

struct ktrace_guest_ring {
	struct ktrace_read_event *event; /* read, and not yet handed on */
	__u64 tsc; /* its own time */
	struct ktrace_vcpu_cursor cursor;
	__u64 unplaced; /* records that had no known time, and are yet to be reported as lost */
};

/* Set the members down to .context, and zero the rest. */
struct ktrace_guest {
	struct ktrace_catalog *catalog;
	const char *path;
	const char *elf; /* NULL for PATH.elf, if there is one */
	__u32 pid; /* of its VMM; 0 if it is not aligned */
	const char *instance; /* its VM's name, or NULL */
	void (*warn)(void *context, const char *message); /* may be NULL */
	void *context;

	struct ktrace_guest_buffer *buffer;
	const struct ktrace_read_producer *producer;
	struct ktrace_guest_ring *rings;
	__u32 nr_rings;
	bool has_names;
	bool has_calls;
	__u64 unplaced; /* in all */
	struct ktrace_read_event loss;
};

/* Returns as ktrace_guest_buffer_open() does. */
int ktrace_guest_open(struct ktrace_guest *guest, int fd, __u64 offset);
/* Returns as ktrace_guest_buffer_use_elf() does, but 0 if no file was named and none is there. */
int ktrace_guest_name_functions(struct ktrace_guest *guest);
/* Warns of what was wrong, once reading is over. */
void ktrace_guest_sum_up(const struct ktrace_guest *guest);
void ktrace_guest_close(struct ktrace_guest *guest);

/* Gives ring @index an event unless it has one. Returns 1, 0 if there is none for now, or -errno. */
int ktrace_guest_fetch(struct ktrace_guest *guest, __u32 index);
/* Drops that event, as one without a known time. */
void ktrace_guest_drop(struct ktrace_guest *guest, __u32 index);
/*
 * Hands on that event at the time of the ring's cursor; or first, if events were dropped, their
 * loss. @vcpu may be NULL. Returns NULL when memory runs out.
 */
struct ktrace_read_event *ktrace_guest_take(struct ktrace_guest *guest, __u32 index,
					    const struct ktrace_vcpu *vcpu);

/* The VMM that the reader's settings name, or 0. */
__u32 ktrace_guest_given_pid(const struct ktrace_reader *reader);
/* The VMM of which the file is named, as in KTRACE_GUEST_DIR; else the only one; else 0. */
__u32 ktrace_guest_pick_vmm(const char *path, const __u32 *pids, size_t count);

#endif
