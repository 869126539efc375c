/* SPDX-License-Identifier: MIT */
/* What the parts of ktrace record share. */
#ifndef KTRACE_RECORD_H
#define KTRACE_RECORD_H

#include "cli.h"
#include "read/trace/recorder.h"
#include "rules.h"
#include "trace_file.h"

/* The program that is run, and the place that it writes to. */
struct record_command {
	char **argv; /* NULL for none */
	pid_t pid; /* 0 before it starts, and after it has ended */
	int status;
	char *dir; /* a private KTRACE_DIR, or NULL */
	pid_t janitor; /* removes .dir once the pipe closes */
	int janitor_pipe;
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
	struct ktrace_bytes pids;
	struct ktrace_bytes triggers;
	struct record_command command;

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
