/* SPDX-License-Identifier: MIT */
/*
 * ktrace watch, the flight recorder. One reader follows all producers, and the kernel if it may.
 * Every event goes to one analysis, and into a history of the last few seconds: its VM's, or for
 * the kernel's events the host's.
 *
 * vms.c knows which VM each process belongs to, and deaths.c how a process ended. firing.c holds
 * events and requests against the triggers, and opens an incident. Once its window has passed,
 * incident.c has window.c cut that VM's events out of the histories and give them to the folder
 * (folder.h), and hands the incident on (handoff.c). metrics.c counts by VM on the side.
 *
 * A restart begins with what the rings still hold. The folder says up to when triggers were dealt
 * with, so what happened while the service was away fires now, and nothing fires twice.
 */
#ifndef KTRACE_WATCH_H
#define KTRACE_WATCH_H

#include "analysis/analysis.h"
#include "cli/cli.h"
#include "cli/host.h"
#include "cli/json.h"
#include "cli/rules.h"
#include "folder.h"
#include "read/filter.h"
#include "read/live/collector.h"
#include "record/history.h"
#include "record/trigger.h"

#define WATCH_SECOND 1000000000ULL
#define WATCH_MINUTE (60 * WATCH_SECOND)
#define WATCH_MAX_TRIGGERS 16
#define WATCH_NO_STATUS (-1)

enum watch_kind {
	WATCH_SLOW,
	WATCH_EVENT,
	WATCH_DEATH,
	WATCH_NR_KINDS,
};

struct watch_options {
	const char *dir;
	__u64 max_size;
	__u64 max_age;
	__u64 max_rate; /* incidents a minute, for each VM */
	struct ktrace_trigger triggers[WATCH_MAX_TRIGGERS];
	size_t nr_triggers;
	struct ktrace_where *where;
	__u64 before;
	__u64 after;
	struct cli_rules rules;
	const char *metrics;
	__u64 interval; /* between updates of .metrics */
	const char *command;
	struct ktrace_array push; /* the options for ktrace push, or none */
	bool without_kernel;
	bool without_probes;
	bool quiet;
};

/* What fired. Times are CLOCK_MONOTONIC's. */
struct watch_firing {
	const struct ktrace_trigger *trigger; /* NULL for none */
	enum watch_kind kind;
	bool is_marginal; /* a request that is past a percentile, but not by much */
	bool is_past; /* its window has passed already, so it joins no other incident */
	__u64 ts;
	__u64 duration; /* of a slow request, which ended at .ts */
	const struct ktrace_read_producer *producer; /* or NULL */
	__u32 pid;
	__u32 tid;
	__u32 worker; /* a kernel thread that the request's disk waited for, or 0 */
	json_t *details; /* more keys for the index */
};

/* What --max-rate still permits. */
struct watch_allowance {
	__u64 spent[WATCH_NR_KINDS]; /* when the allowance of incidents is whole again */
	__u64 marginal_due; /* when the next marginal firing may be saved */
	__u64 worst; /* the longest duration that was saved since it last was */
	__u64 suppressed; /* since the last incident */
};

/* A VM without a name is called COMMAND-PID, so only its command outlasts its restart. */
struct watch_command {
	const char *name; /* a string of the catalog */
	__u64 ended; /* when one of its processes last did, or 0 */
	struct watch_allowance allowance;
};

struct watch_vm {
	const char *name; /* a string of the catalog */
	struct watch_command *command; /* NULL if it was given its name */
	__u64 came; /* when it was first seen */
	unsigned int nr_processes;
	__u64 left; /* when its last process did */
	struct ktrace_history history; /* of its own events */
	struct watch_counts *counts; /* NULL without --metrics */

	/* firing.c */
	struct ktrace_map series; /* by struct analysis_name */
	int request_rank;
	struct watch_firing open; /* its incident, while the window lasts */
	__u64 until;
	__u64 nr_firings; /* in that window */
	struct watch_allowance allowance;
};

/* A producer, or a VMM or back end that has none and shows only in the kernel's events. */
struct watch_process {
	__u64 key; /* the producer's ID, if it has one */
	bool has_producer;
	bool is_vmm;
	__u32 pid;
	__u32 heir; /* another process that writes to the producer, or 0 */
	__u64 outlived; /* when .pid was first found dead while the producer lived, or 0 */
	char name[KTRACE_MAX_INSTANCE + 1]; /* of its VM, until an event tells */
	const struct ktrace_read_producer *producer; /* NULL before its first event */
	const char *instance; /* the producer's, when .vm was chosen */
	struct watch_vm *vm; /* NULL until it is needed */

	int pidfd; /* or -1 */
	int status; /* as wait() gives it, or WATCH_NO_STATUS */
	__u64 ended; /* 0 while it runs */
	bool is_old_news; /* it ended before the time that this run answers for */
};

struct watch_child {
	pid_t pid; /* 0 for none */
	__u64 deadline;
};

struct watch_handoff {
	struct ktrace_array waiting; /* for --exec: lines of the index, as JSON objects */
	struct watch_child command;
	struct watch_child pusher;
	char *pushed; /* the file that is being pushed, or was last */
	__u64 push_delay; /* 0 unless the last push failed */
	__u64 push_due;
};

struct watch {
	struct watch_options options;
	struct watch_folder folder;
	struct ktrace_stores stores;
	struct ktrace_reader *reader;
	struct ktrace_catalog *catalog;
	struct ktrace_collector *collector;
	struct cli_host host;
	int exits; /* the socket on which the kernel tells how threads end, or -1 */
	struct analysis *analysis;
	struct ktrace_history history; /* of the kernel's events */
	struct ktrace_filter filters[WATCH_MAX_TRIGGERS];
	struct watch_handoff handoff;

	__u64 began; /* older events were in the rings already, and are not counted */
	__u64 handled; /* an earlier run has dealt with the triggers up to this time */
	__u64 realtime_ahead;
	__u64 nr_sweeps;
	__u64 nr_events;

	struct ktrace_map vms; /* by name */
	struct ktrace_map commands; /* by name */
	struct ktrace_map producers; /* processes, by their producer's ID */
	struct ktrace_map pids; /* processes */
	struct ktrace_array ending; /* processes that have ended, in that order */
	struct ktrace_array firing; /* VMs with an open incident, in the order of their ends */

	struct watch_counts *others; /* of the VMs for which the metrics have no room */
	size_t nr_counted;
	bool metrics_failed;
	__u64 kernel_lost;
	__u64 saved;
	__u64 suppressed;
	__u64 failed;
};

/* options.c */
void watch_parse_options(struct watch_options *options, int argc, char **argv);
void watch_free_options(struct watch_options *options);

/* vms.c. The first two are the collector's callbacks, and the third is the host's. */
void watch_producer_found(void *context, const struct ktrace_view *view);
void watch_producer_died(void *context, const struct ktrace_producer_info *info, __u64 when);
void watch_back_end_found(void *context, __u32 vmm, __u32 pid);
struct watch_vm *watch_process_vm(struct watch *watch, struct watch_process *process);
/* These return NULL for what belongs to no VM. */
struct watch_vm *watch_producer_vm(struct watch *watch,
				   const struct ktrace_read_producer *producer);
struct watch_vm *watch_pid_vm(struct watch *watch, __u32 pid);
struct watch_vm *watch_event_vm(struct watch *watch, const struct ktrace_read_event *event);
struct watch_vm *watch_request_vm(struct watch *watch, const struct analysis_request *request);
void watch_forget_process(struct watch *watch, struct watch_process *process, __u64 now);
/* Finds the VMMs without a producer that have ended, and forgets VMs that are long gone. */
void watch_sweep_vms(struct watch *watch, __u64 now);
/* Trims the VMs' histories to the room that they have between them. */
void watch_share_room(struct watch *watch, __u64 now);
void watch_free_vms(struct watch *watch);

/* deaths.c */
void watch_learn_status(struct watch_process *process);
void watch_listen_for_exits(struct watch *watch);
void watch_stop_listening(struct watch *watch);
/* Deals with the deaths that the stream has passed. */
void watch_settle_deaths(struct watch *watch, __u64 watermark);

/* firing.c. The second and third are the analysis's callbacks. */
void watch_see_event(struct watch *watch, struct watch_vm *vm,
		     const struct ktrace_read_event *event);
void watch_see_request(void *context, const struct analysis_request *request);
void watch_see_span(void *context, struct analysis_span *span, const struct ktrace_read_event *end);
/* Warns of the triggers' rules and --where's fields that no VM has had so far. */
void watch_warn_of_unknown_names(const struct watch *watch);
void watch_free_series(struct watch_vm *vm);

/* incident.c */
/* Whether @firing is to be saved. If so, give it .details and pass it to watch_open_incident(). */
bool watch_admit(struct watch *watch, struct watch_vm *vm, const struct watch_firing *firing);
void watch_open_incident(struct watch *watch, struct watch_vm *vm,
			 const struct watch_firing *firing);
/* Saves the incidents whose windows end before @watermark. */
void watch_close_incidents(struct watch *watch, __u64 watermark);

/* window.c: gives the folder a trace with this @line. Returns 0 or a negative errno. */
int watch_save_window(struct watch *watch, struct watch_vm *vm, const struct watch_firing *firing,
		      json_t *line);

/* verdict.c: the index's keys for each kind of firing. */
json_t *watch_describe_request(struct watch *watch, const struct analysis_request *request);
json_t *watch_describe_event(const struct ktrace_read_event *event);
json_t *watch_describe_death(const struct watch_process *process);

/* handoff.c: each finished incident comes here, with its line of the index. */
void watch_hand_on(struct watch *watch, json_t *line);
/* Has ktrace push judge its options. Returns 0, or EXIT_FAILURE after a message. */
int watch_check_pushing(const struct watch *watch);
/* Keeps that work going, and returns whether any is under way. */
bool watch_pump_handoff(struct watch *watch);
/* Gives what is left a few seconds. */
void watch_finish_handoff(struct watch *watch);

/* metrics.c. The calls that count do nothing for a VM without .counts. */
void watch_start_counts(struct watch *watch, struct watch_vm *vm);
void watch_end_counts(struct watch *watch, struct watch_vm *vm);
void watch_count_event(struct watch_vm *vm, const struct ktrace_read_event *event);
void watch_count_request(struct watch_vm *vm, const struct analysis_profile *time);
void watch_count_incident(struct watch_vm *vm, enum watch_kind kind, bool is_saved);
void watch_count_exit(void *context, const struct analysis_thread *thread, const char *reason,
		      __u64 duration);
void watch_count_period(void *context, const struct analysis_thread *thread,
			const struct analysis_vcpu_period *period);
/* Returns 0, or EXIT_FAILURE after a message, which it does not repeat. A full disk only warns. */
int watch_write_metrics(struct watch *watch);

#endif
