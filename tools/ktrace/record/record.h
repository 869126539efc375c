/* SPDX-License-Identifier: MIT */
/* What the parts of ktrace record share. */
#ifndef KTRACE_RECORD_H
#define KTRACE_RECORD_H

#include "cli/cli.h"
#include "cli/output.h"
#include "cli/rules.h"
#include "kernel.h"
#include "record/recorder.h"

/* The program that is run, and the place that it writes to. */
struct record_command {
	char **argv; /* NULL for none */
	pid_t pid; /* 0 before it starts, and after it has ended */
	int status;
	char *dir; /* holds a private KTRACE_DIR; or NULL */
	struct cli_janitor janitor; /* removes .dir */
	uint32_t ancestor; /* the recorder, as producers number it */
	unsigned int deaths;
	pid_t started; /* .pid, also after it has ended */
	uid_t uid; /* that it had when it ended */
};

struct record_progress {
	uint64_t began;
	uint64_t last_time;
	uint64_t last_events;
	uint64_t announced; /* when a trigger last was */
	uint64_t triggers;
	uint64_t unannounced;
};

/* What is known of the command's descendants that may be missing from the recording. */
struct record_strays {
	uint64_t scanned; /* when they were last looked for */
	struct ktrace_map strangers; /* by pid: those that run as another user */
	bool has_daemons; /* traced processes have outlived the command */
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

	struct ktrace_stores stores;
	struct ktrace_array leases;
	struct cli_output file;
	uint64_t parts; /* that this recording has written */
	uint64_t part; /* the number in the name of the last */
	struct ktrace_buffer on_disk; /* the numbers of all parts there are, rising */
	struct record_strays strays;
	struct ktrace_recorder *recorder;
	struct record_progress progress;
};

/* options.c */
void record_parse_options(struct record *record, int argc, char **argv);
void record_free_options(struct record *record);

/* stores.c. Here and below, a failure gives an exit status, after a message. */
int record_open_stores(struct record *record);
void record_close_stores(struct record *record);
/* Whether dead producers have been removed from the private directory. */
bool record_has_forgotten(const struct record *record);

/* command.c */
void record_catch_signals(void);
/* How many times the user has asked to stop. */
int record_interruptions(void);
int record_start_command(struct record *record);
/* Collects the command's status if it has ended; with @wait, until it has or the user insists. */
void record_reap(struct record_command *command, bool wait);

/* parts.c */
int record_open_first_part(struct record *record);
/* Once the recording has begun: deals with the parts that earlier ones have left. */
void record_settle_parts(struct record *record);
/* The writer's .rotate. */
int record_open_next_part(void *context);

/* strays.c: programs that the command has started, and that the recording lacks. */
void record_watch_strays(struct record *record);
/* Before the recording ends. */
void record_name_strays(struct record *record);

/* program.c */
struct record_program {
	bool is_elf; /* false also if it cannot be read */
	bool has_libktrace;
	bool calls_hooks; /* it was built with -pg or -finstrument-functions, and libc has the hooks */
};

struct record_program record_examine_program(const char *path);
/* Looks for it in PATH, as execvp() does. */
struct record_program record_examine_command(const char *name);

/* progress.c */
void record_start_progress(struct record *record);
void record_show_progress(struct record *record);
void record_announce_trigger(void *context, const struct ktrace_read_event *event, __u32 pid);
void record_summarize(struct record *record);

#endif
