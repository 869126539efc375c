/* SPDX-License-Identifier: MIT */
/*
 * libktrace: this process's producer, and the store that owns its memory.
 *
 * The library has two halves. Recording an event (emit.c, capture.c, cap.c, ring.c, spare.c, thread.c)
 * takes no lock and is async-signal-safe. All the rest runs under one lock: attaching (attach.c),
 * registering sites (sites.c, describe.c) and switching events (control.c). That half reaches the memory's
 * owner through a struct ktrace_store, which is the module (device.c) or the library itself (local*.c).
 * backends/ sends records to logs and to the program's own trace file as well.
 */
#ifndef KTRACE_WRITE_PRODUCER_H
#define KTRACE_WRITE_PRODUCER_H

#include <pthread.h>

#include "common/abi/rules.h"

#define KTRACE_HIDDEN __attribute__((visibility("hidden")))
#define ktrace_likely(x) __builtin_expect(!!(x), 1)
#define ktrace_unlikely(x) __builtin_expect(!!(x), 0)
#define ktrace_load(p) __atomic_load_n(p, __ATOMIC_RELAXED)
#define ktrace_store(p, value) __atomic_store_n(p, value, __ATOMIC_RELAXED)

struct ktrace_producer;

struct ktrace_who {
	__u32 pid; /* 0 if unknown */
	__u32 tid;
	bool foreign; /* the store cannot tell from .tid whether the thread lives */
	char comm[16];
};

/* The module, or libktrace itself on a file or on private memory. */
struct ktrace_store {
	/* These three are async-signal-safe. */
	int (*identify)(struct ktrace_who *who);
	void (*free_dead_claims)(void);
	/* Makes sure that touching these bytes of an area cannot raise SIGBUS. */
	bool (*back)(int area, __u64 offset, __u64 size);

	/* These two are called with the lock held. Each of @ids gets an ID or a negative errno. */
	int (*add_schemas)(const void *schemas, __u32 bytes, __u32 count, __s32 *ids);
	int (*add_rules)(const struct ktrace_rules *rules, bool startup);
};

/* Private copies: other processes can write to the memory, and must not steer this one. */
struct ktrace_producer {
	const struct ktrace_store *store; /* NULL while there is none */
	struct ktrace_header *header; /* the start of the memory */
	struct ktrace_layout layout;
	struct ktrace_attach_args args;
	__u64 id;
	__u32 clock;
	__u32 pid;
	int fd; /* the module's, or -1 */
	bool is_private; /* no other process can read it */
};

#define KTRACE_NAME_SLOTS 512

/* A fork wipes this, also a raw clone that runs no handler. */
struct ktrace_fork_page {
	__u16 generation; /* 0 after a fork; never the same as an ancestor's */
	__u16 first_identity; /* for threads that find the table full */
	__u32 pid; /* 0 if unknown */
	pthread_mutex_t lock;
	__u16 identities[KTRACE_NAME_SLOTS]; /* by a hash of the thread's name */
};

/* Why system calls are ruled out. Children inherit these, as they do a seccomp filter. */
#define KTRACE_QUIET_JAIL (1U << 0) /* none but write() */
#define KTRACE_QUIET_SEALED (1U << 1)
#define KTRACE_QUIET_FD_LOST (1U << 2)

extern struct ktrace_producer ktrace_producer KTRACE_HIDDEN;
extern struct ktrace_fork_page *ktrace_fork_page KTRACE_HIDDEN;
extern unsigned int ktrace_quiet KTRACE_HIDDEN;

static inline void *ktrace_area(int area)
{
	return (char *)ktrace_producer.header + ktrace_producer.layout.areas[area].offset;
}

static inline void ktrace_notice(__u32 notice)
{
	__atomic_fetch_or(&ktrace_producer.header->notices, notice, __ATOMIC_RELAXED);
}

/* lock.c: one lock, for all but the recording of events. Taking it the first time attaches. */
struct ktrace_locked {
	int saved_errno;
	int cancel_state;
};

struct ktrace_locked ktrace_lock(void);
void ktrace_unlock(struct ktrace_locked locked);

/* attach.c; the lock is held. */
void ktrace_attach_at_start(void);
int ktrace_attach_again(void);
int ktrace_attach_if_none(void);

/* process.c */
int ktrace_write_instance(const char *name);

/* memory.c */
int ktrace_memory_map(struct ktrace_producer *producer, int fd);
int ktrace_memory_move(struct ktrace_producer *producer, void *to);
void ktrace_memory_adopt(struct ktrace_producer *producer);
void ktrace_memory_unmap(struct ktrace_producer *producer);
void ktrace_memory_prefault(void);

/* status.c: what ktrace_status() and ktrace_status_text() say. The lock is held. */
__attribute__((format(printf, 2, 3))) int ktrace_fail(int error, const char *format, ...);
__attribute__((format(printf, 1, 2))) void ktrace_warn(const char *format, ...);
void ktrace_publish_warning(void);

/* registry.c: @desc points into shared memory, so its strings may change. */
size_t ktrace_find_schema(__u32 id, const struct ktrace_schema **schema);
bool ktrace_describe_id(__u32 id, struct ktrace_desc *desc);
bool ktrace_peek_id(__u32 id, struct ktrace_desc *desc);
__u8 *ktrace_vcpu_map(__u32 id);

static inline bool ktrace_id_is_on(__u32 id)
{
	return ktrace_load((__u8 *)ktrace_area(KTRACE_AREA_STATES) + id);
}

static inline struct ktrace_cap *ktrace_cap_of(__u32 id)
{
	return (struct ktrace_cap *)ktrace_area(KTRACE_AREA_FILTERS) + id;
}

static inline __u32 ktrace_end_of_ids(void)
{
	return ktrace_min((__u64)ktrace_load(&ktrace_producer.header->nr_events) + KTRACE_ID_FIRST,
			  KTRACE_MAX_EVENTS);
}

/* local_rules.c; it serves with the module too, which mirrors both lists. */
__u32 ktrace_copy_rules(int area, struct ktrace_rules *rules);
/* The tools' rules that are in force, which are those found at attach until a tool has been here. */
void ktrace_copy_tool_rules(struct ktrace_rules *rules);
/* For a site: it never waits, and is false if a list is being changed. */
bool ktrace_try_copy_both_rules(struct ktrace_rules *own_copy, struct ktrace_rules *tool_copy);

/* attach.c: set by the function hooks, if they are linked. */
struct ktrace_function_hooks {
	void (*attached)(void); /* to a new producer; the lock is held */
	void (*name)(__u64 word, char *name, size_t room); /* async-signal-safe */
};

extern const struct ktrace_function_hooks *ktrace_function_hooks KTRACE_HIDDEN;

/* device.c */
extern const struct ktrace_store ktrace_device_store KTRACE_HIDDEN;
int ktrace_move_fd_high(int fd);
int ktrace_device_attach(struct ktrace_producer *producer, int device);
int ktrace_device_call(struct ktrace_call *call, __u32 op, __u32 size);

#endif
