/* SPDX-License-Identifier: MIT */
/*
 * The row for each VM. A program may give its VM's name late, and which spans are the requests is
 * settled only at the end. So figures are gathered for each writer of events and each name, and are
 * added up by VM afterwards.
 */
#ifndef KTRACE_REPORT_VMS_H
#define KTRACE_REPORT_VMS_H

#include "document.h"
#include "read/instances.h"

/* Set .totals and .instances.catalog, and zero the rest. */
struct report_vms {
	struct analysis *totals;
	struct ktrace_instances instances;
	struct ktrace_map writers; /* producers, and processes for the events that have none */
	struct report_writer *writer; /* of the events from .ordinal on, or NULL */
	__u64 ordinal;
	struct ktrace_map vms; /* by their names' addresses, once they are settled */
};

/* As the callbacks of analysis_config. */
void report_vms_run(struct report_vms *vms, const struct ktrace_read_event *event);
void report_vms_span(struct report_vms *vms, const struct analysis_span *span);
void report_vms_request(struct report_vms *vms, const struct analysis_request *request);
void report_vms_exit(struct report_vms *vms, const struct analysis_thread *thread);

/* Once the requests are chosen: adds up the VMs, and names those of the found requests. */
void report_vms_settle(struct report_vms *vms);
/* Then: whether what @producer, or without one that process, has of @name are requests. */
bool report_vms_is_request(const struct report_vms *vms, const struct analysis_name *name,
			   const struct ktrace_read_producer *producer, __u32 pid);
/* Calls @take with the times of each VM's requests, in one or more pieces for each name. */
void report_vms_visit(const struct report_vms *vms,
		      void (*take)(void *context, const char *instance,
				   const struct analysis_name *name,
				   struct analysis_latency *latency),
		      void *context);
/* Adds the table, and names the VMs of the document's vCPUs. */
void report_add_vms(json_t *document, struct report_vms *vms, const struct report_detail *detail);

/* The name of @producer's VM, or without one of that process's, as --instance takes it. */
const char *report_vms_name(const struct report_vms *vms,
			    const struct ktrace_read_producer *producer, __u32 pid);
const char *report_vms_name_of(const struct report_vms *vms,
			       const struct analysis_request *request);
/* What an answer calls its VM: a name that was made up is left out where it tells nothing. */
const char *report_vms_label(const struct report_vms *vms, const struct analysis_request *request);
void report_vms_clear(struct report_vms *vms);

#endif
