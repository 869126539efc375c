/* SPDX-License-Identifier: MIT */
/*
 * Follows a VM's disk requests from the guest, through the VMM and the host's block layer, and back.
 *
 * With many requests in flight, a thread's state says nothing about any one of them, and no single
 * key lasts from end to end. So a request is handed from key to key: the doorbell's address, the
 * queue, the element's pointer, the offset in the image, the host's sector, the interrupt's vector.
 * Each event that is matched leaves a mark in the request. Once the request is over, the time from
 * each mark to the next is divided among causes by what the threads involved were doing (stages.c).
 * Any mark may be missing: the stage around it is then longer, and more of it is unknown.
 *
 * steps.c is the table of what each event means. vmm.c, host.c, kvm.c and guest.c match the events
 * of each layer, and disk.c holds what they share.
 */
#ifndef KTRACE_ANALYSIS_DISK_H
#define KTRACE_ANALYSIS_DISK_H

#include "analysis/threads.h"

struct analysis_disks;
struct analysis_name;

/* Finished requests go to analysis_add_request(). */
struct analysis_disks *analysis_disks_create(struct analysis *analysis);
/* Whether the requests' times depend on the kernel's events of @type. Their causes need more. */
bool analysis_disks_time_by(const struct ktrace_read_type *type);
/* Takes any event but a loss, after @thread's state has followed it. */
void analysis_disks_event(struct analysis_disks *disks, const struct ktrace_read_event *event,
			  struct analysis_thread *thread);
/* At the end of the trace, at a break, and at a loss of its events, what is in flight is dropped. */
void analysis_disks_cut(struct analysis_disks *disks);
void analysis_disks_lose(struct analysis_disks *disks, const struct ktrace_read_event *loss);

/* A request that was dropped, or a doorbell that a thread with no CPU had yet to answer. */
struct analysis_untimed {
	const struct analysis_name *name; /* NULL for none */
	const struct ktrace_read_type *last; /* the event that it had reached */
	__u64 number; /* 0 for a doorbell */
	__u64 sector;
	__u64 age;
	bool met_loss; /* or a break; and else the end of the trace */
};

/* The oldest of those. */
const struct analysis_untimed *analysis_disks_untimed(const struct analysis_disks *disks);
void analysis_disks_free(struct analysis_disks *disks);

#endif
