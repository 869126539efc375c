/* SPDX-License-Identifier: MIT */
/* What the parts of ktrace record share. */
#ifndef KTRACE_RECORD_H
#define KTRACE_RECORD_H

#include "cli.h"
#include "read/kernel/live.h"
#include "read/trace/recorder.h"
#include "rules.h"
#include "trace_file.h"

/* Zeroed, there is none. */
struct record_janitor {
	void (*clean_up)(void *context);
	void *context;
	pid_t pid;
	int pipe; /* it starts work when this closes */
};

/* The kernel's events and the guests'. */
struct record_kernel {
	struct ktrace_kernel_config config;
	struct ktrace_array patterns;
	struct ktrace_array guests;
	bool vm;

	struct ktrace_kernel_events events;
	char name[KTRACE_INSTANCE_NAME_SIZE];
	char *guest_dir;
	struct ktrace_extra *extra; /* NULL for none */
	struct record_janitor janitor; /* removes the instance and .guest_dir */
};

/* The program that is run, and the place that it writes to. */
struct record_command {
	char **argv; /* NULL for none */
	pid_t pid; /* 0 before it starts, and after it has ended */
	int status;
	char *dir; /* a private KTRACE_DIR, or NULL */
	struct record_janitor janitor; /* removes .dir */
	uint32_t ancestor; /* the recorder, as producers number it */
	unsigned int deaths;
};

struct record_progress {
	uint64_t began;
	uint64_t due;
	uint64_t last_time;
	uint64_t last_events;
	uint64_t triggers;
	bool on_terminal;
	bool shown;
};

struct record {
	/* From the command line. Chain more sources of events to .config.collector.extras. */
	struct ktrace_recorder_config config;
	const char *path;
	bool force;
	bool rotates;
	uint64_t keep; /* parts; 0 for all */
	uint64_t duration;
	uint64_t buffer;
	bool quiet;
	struct cli_rules rules;
	struct ktrace_buffer pids;
	struct ktrace_buffer triggers;
	struct record_command command;
	struct record_kernel kernel;

	struct ktrace_homes homes;
	struct ktrace_array leases;
	struct cli_trace_file file;
	uint64_t parts;
	struct ktrace_recorder *recorder;
	struct record_progress progress;
};

/* options.c */
void record_parse_options(struct record *record, int argc, char **argv);
void record_free_options(struct record *record);

/* homes.c. Here and below, a failure gives an exit status, after a message. */
int record_open_homes(struct record *record);
void record_close_homes(struct record *record);
/* Whether dead producers have been removed from the private directory. */
bool record_has_forgotten(const struct record *record);

/* janitor.c */
void record_start_janitor(struct record_janitor *janitor, void (*clean_up)(void *context),
			  void *context);
void record_end_janitor(struct record_janitor *janitor);
void record_remove_dir(void *path);

/* kernel.c */
void record_add_kernel_events(struct record_kernel *kernel, const char *list);
void record_add_guest(struct record_kernel *kernel, const char *path);
int record_prepare_kernel(struct record *record);
int record_start_kernel(const struct record_kernel *kernel);
/* After the extras have been closed, and the command has ended. */
void record_end_kernel(struct record_kernel *kernel);

/* command.c */
void record_catch_signals(void);
/* How many times the user has asked to stop. */
int record_interruptions(void);
int record_start_command(struct record *record);
/* Collects the command's status if it has ended; with @wait, until it has or the user insists. */
void record_reap(struct record_command *command, bool wait);

/* progress.c */
void record_start_progress(struct record *record);
void record_show_progress(struct record *record);
void record_hide_progress(struct record *record);
void record_announce_trigger(void *context, const struct ktrace_read_event *event, __u32 pid);
void record_summarize(struct record *record);

#endif
