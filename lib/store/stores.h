/* SPDX-License-Identifier: MIT */
/* The two stores of producers, the module and a directory, behind one interface. */
#ifndef KTRACE_STORE_STORES_H
#define KTRACE_STORE_STORES_H

#include <sys/types.h>

#include "util/map.h"

#define KTRACE_STORES_DEVICE "/dev/ktrace"

/* Told of a file or a producer that was passed over, and why; @message names it. */
typedef void ktrace_warn_fn(void *context, const char *message);

/* A store that cannot be reached is just empty: .device and .dir say why. */
struct ktrace_stores {
	char *device_path; /* NULL if the module is not looked at */
	int device; /* a descriptor, or a negative errno */
	char *dir_path;
	int dir; /* likewise; tried again by each listing */
	bool dir_is_named; /* by the caller or by KTRACE_DIR */
	ktrace_warn_fn *warn; /* the caller may set these two */
	void *context;

	/* Private. */
	struct ktrace_watch *watch;
	void *warned;
};

/* One producer in a listing. Its layout has passed ktrace_layout_check(). */
struct ktrace_entry {
	struct ktrace_producer_info
		info; /* with KTRACE_PRODUCER_DEAD and .resident, in both stores */
	bool in_dir;
	bool other_boot; /* a file whose clocks belong to an earlier boot, or another machine */
};

struct ktrace_listing {
	struct ktrace_entry *entries; /* oldest first */
	size_t count;
	__u32 hidden; /* how many more the module has, which the caller may not read */
};

/**
 * ktrace_stores_open() - find where producers live
 * @stores: filled in; close it even after a failure
 * @dir: the only place to look; or NULL for KTRACE_DIR if that is set, and else both the module
 *	(KTRACE_DEVICE, or /dev/ktrace) and the user's default directory
 *
 * Return: 0 or -ENOMEM.
 */
int ktrace_stores_open(struct ktrace_stores *stores, const char *dir);
void ktrace_stores_close(struct ktrace_stores *stores);

/* Lists living and dead producers, and clears ktrace_stores_watch()'s POLLIN. */
int ktrace_stores_list(struct ktrace_stores *stores, struct ktrace_listing *listing);
void ktrace_listing_free(struct ktrace_listing *listing);

/*
 * Returns a descriptor, which @stores owns, that polls readable when a producer may have come or
 * gone; list after this call, and after each wake-up. The kernel reports a file's last close just
 * before it drops the lock, so a death in a directory may show only a moment after its wake-up.
 */
int ktrace_stores_watch(struct ktrace_stores *stores);

/* Drops a dead producer and its records. -EBUSY if it is alive. */
int ktrace_stores_forget(struct ktrace_stores *stores, const struct ktrace_entry *entry);
/* Frees the room that a dead producer in a directory took and never used, if it may. */
void ktrace_stores_trim(struct ktrace_stores *stores, const struct ktrace_entry *entry);

/* A program that wanted a producer and got none, or whose records were dropped. */
struct ktrace_refusal {
	struct ktrace_entry entry; /* from a directory it has only the pid and the name */
	int error; /* negative; -ESTALE for a dead producer that the module dropped */
	__u64 bytes; /* that it needed, or 0 if that is unknown */
	bool is_old; /* it was there at the first call */
};

typedef int ktrace_refusal_fn(void *context, const struct ktrace_refusal *refusal);

/* What ktrace_stores_refusals() has told of so far. Zero it first. */
struct ktrace_refusals_seen {
	bool has_looked;
	__u64 serial; /* the module's */
	struct ktrace_map files; /* clear this when done */
};

/* Calls @tell once for each refusal, until that returns other than 0, which is then the result. */
int ktrace_stores_refusals(struct ktrace_stores *stores, struct ktrace_refusals_seen *seen,
			   ktrace_refusal_fn *tell, void *context);
/* Removes the directory's notes of refusals: those of one process, or with 0 all. */
void ktrace_stores_forget_refusals(struct ktrace_stores *stores, __u32 pid);

/* Asks the module about itself. Returns .device's error if there is none. */
int ktrace_stores_status(struct ktrace_stores *stores, struct ktrace_status_args *status);

/* One producer's memory, open for reading. Nothing read from it can be trusted. */
struct ktrace_view {
	struct ktrace_entry entry;
	int fd; /* for pread */
};

/* -ESTALE if the producer has been dropped since it was listed. */
int ktrace_view_open(struct ktrace_view *view, struct ktrace_stores *stores,
		     const struct ktrace_entry *entry);
void ktrace_view_close(struct ktrace_view *view);

/* Reads all of @size, or fails: -ESTALE after an eviction, -ENODATA where a file was cut. */
int ktrace_view_read(const struct ktrace_view *view, void *buffer, size_t size, __u64 offset);

/* The same within an area; -ERANGE past its end. */
int ktrace_view_read_area(const struct ktrace_view *view, enum ktrace_area_id area, void *buffer,
			  size_t size, __u64 offset);

/* The header as it is now, with the trusted .info and its strings terminated. */
int ktrace_view_header(const struct ktrace_view *view, struct ktrace_header *header);

/* Looks again, and brings the flags and the time of death in .entry up to date. */
bool ktrace_view_is_alive(struct ktrace_view *view, struct ktrace_stores *stores);

#endif
