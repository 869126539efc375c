/* SPDX-License-Identifier: MIT */
/* The two homes of producers, the module and a directory, behind one interface. */
#ifndef KTRACE_READ_HOST_HOMES_H
#define KTRACE_READ_HOST_HOMES_H

#include <sys/types.h>

#include "common/base.h"

#define KTRACE_HOMES_DEVICE "/dev/ktrace"

/* Told of a file or a producer that was passed over, and why; @message names it. */
typedef void ktrace_warn_fn(void *context, const char *message);

/* A home that cannot be reached is just empty: .device and .dir say why. */
struct ktrace_homes {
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
		info; /* with KTRACE_PRODUCER_DEAD and .resident, in both homes */
	bool in_dir;
	bool other_boot; /* a file whose clocks belong to an earlier boot, or another machine */
};

struct ktrace_roster {
	struct ktrace_entry *entries; /* oldest first */
	size_t count;
	__u32 hidden; /* how many more the module has, which the caller may not read */
};

/**
 * ktrace_homes_open() - find where producers live
 * @homes: filled in; close it even after a failure
 * @dir: the only place to look; or NULL for KTRACE_DIR if that is set, and else both the module
 *	(KTRACE_DEVICE, or /dev/ktrace) and the user's default directory
 *
 * Return: 0 or -ENOMEM.
 */
int ktrace_homes_open(struct ktrace_homes *homes, const char *dir);
void ktrace_homes_close(struct ktrace_homes *homes);

/* Lists living and dead producers, and clears ktrace_homes_watch()'s POLLIN. */
int ktrace_homes_list(struct ktrace_homes *homes, struct ktrace_roster *roster);
void ktrace_roster_free(struct ktrace_roster *roster);

/*
 * Returns a descriptor, which @homes owns, that polls readable when a producer may have come or
 * gone; list after this call, and after each wake-up. The kernel reports a file's last close just
 * before it drops the lock, so a death in a directory may show only a moment after its wake-up.
 */
int ktrace_homes_watch(struct ktrace_homes *homes);

/* Drops a dead producer and its records. -EBUSY if it is alive. */
int ktrace_homes_forget(struct ktrace_homes *homes, const struct ktrace_entry *entry);

/* Asks the module about itself. Returns .device's error if there is none. */
int ktrace_homes_status(struct ktrace_homes *homes, struct ktrace_status_args *status);

/* One producer's memory, open for reading. Nothing read from it can be trusted. */
struct ktrace_view {
	struct ktrace_entry entry;
	int fd; /* for pread */
};

/* -ESTALE if the producer has been dropped since it was listed. */
int ktrace_view_open(struct ktrace_view *view, struct ktrace_homes *homes,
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
bool ktrace_view_is_alive(struct ktrace_view *view, struct ktrace_homes *homes);

#endif
