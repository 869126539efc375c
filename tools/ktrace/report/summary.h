/* SPDX-License-Identifier: MIT */
/* A run's times by name, in a form that outlasts its reader, to be held against another run's. */
#ifndef KTRACE_REPORT_SUMMARY_H
#define KTRACE_REPORT_SUMMARY_H

#include "vms.h"

enum report_item_kind {
	REPORT_REQUEST,
	REPORT_STAGE,
	REPORT_CAUSE, /* each request's time of one kind, which may be none */
	REPORT_SPAN,
	REPORT_FUNCTION,
	REPORT_EXIT,
};

struct report_figures {
	__u64 count;
	__u64 total;
	__u64 self;
	__u64 p25;
	__u64 p50;
	__u64 p75;
	__u64 p90;
	__u64 p99;
	__u64 max;
};

struct report_item {
	enum report_item_kind kind;
	char *name;
	char *of; /* the request of a stage or a cause; else empty */
	char *instance; /* for one VM's share of a request; else NULL */
	struct report_figures figures;

	/* Private */
	struct analysis_latency latency;
};

/* Zeroed, it is empty. */
struct report_summary {
	struct ktrace_array items; /* in the order of report_item_compare() */
	__u64 nr_requests;
	size_t nr_vms;
	__u64 duration;
	bool has_scheduler;
	bool has_exits;

	/* Private */
	struct ktrace_map parts; /* the stages and causes of names that may be the requests */
};

/* As analysis_config.request. */
void report_summary_request(struct report_summary *summary, const struct analysis_request *request);
/* Once the VMs are settled. */
void report_summary_finish(struct report_summary *summary, const struct report_vms *vms);
void report_summary_clear(struct report_summary *summary);

/* By kind, names and VM. */
int report_item_compare(const struct report_item *a, const struct report_item *b);

#endif
