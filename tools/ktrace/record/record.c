// SPDX-License-Identifier: MIT
/* ktrace record: saves events to a trace file. */
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/host.h"
#include "record.h"
#include "record/output.h"

/* Once the recording is to end, a pipe's reader has this long to take some more of it. */
#define BLOCKED_SECONDS 3

static bool is_past_duration(const struct record *record)
{
	return record->duration &&
	       ktrace_host_time(CLOCK_MONOTONIC) - record->progress.began >= record->duration;
}

/* A slow disk is waited for, unless the user insists. */
static bool gives_up(void *context, __u64 stalled)
{
	const struct record *record = context;

	if (record_interruptions() > 1)
		return stalled >= 500000000;
	return (record_interruptions() || is_past_duration(record)) &&
	       stalled >= BLOCKED_SECONDS * 1000000000ULL &&
	       lseek(record->file.fd, 0, SEEK_CUR) < 0;
}

static int open_file(struct record *record)
{
	struct ktrace_writer_config *writer = &record->config.writer;

	if (record->rotates ? record_open_first_part(record) :
			      cli_output_open(&record->file, record->path, NULL, record->force))
		return EXIT_FAILURE;
	record->file.defers_force = !record->rotates;
	writer->fd = record->file.fd;
	writer->rotate = record->rotates ? record_open_next_part : NULL;
	writer->gives_up = gives_up;
	writer->context = record;
	return 0;
}

static uint32_t given_pid(const struct record *record, size_t i)
{
	return ((const uint32_t *)record->pids.data)[i];
}

static size_t given_pids(const struct record *record)
{
	return record->pids.length / sizeof(uint32_t);
}

/* A zombie has ended too, which only a pidfd tells. */
static bool is_running(uint32_t pid)
{
	struct pollfd process = { .fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN };
	bool running;

	if (process.fd < 0)
		return !kill((pid_t)pid, 0) || errno != ESRCH;
	running = poll(&process, 1, 0) <= 0;
	close(process.fd);
	return running;
}

static int check_pids(const struct record *record)
{
	size_t i;

	for (i = 0; !record->config.collector.once && i < given_pids(record); i++) {
		if (!is_running(given_pid(record, i)))
			return cli_error(
				"there is no process %u; --snapshot saves what a dead one left",
				given_pid(record, i));
	}
	return 0;
}

static int lease_for(struct record *record, uint32_t pid)
{
	struct ktrace_lease *lease;
	int error = ktrace_stores_lease_rules(&record->stores, &record->rules.list, pid, &lease);

	if (error)
		return cli_rules_error(&record->stores, pid, error);
	if (ktrace_array_add(&record->leases, lease))
		cli_need(NULL);
	return 0;
}

static int lease_rules(struct record *record)
{
	int status = 0;
	size_t i;

	if (!record->rules.count)
		return 0;
	if (!given_pids(record))
		return lease_for(record,
				 record->command.argv && !record->command.dir ? getpid() : 0);
	for (i = 0; !status && i < given_pids(record); i++)
		status = lease_for(record, given_pid(record, i));
	return status;
}

static void end_lease(void *lease)
{
	ktrace_lease_end(lease);
}

static void warn_of_unmatched_rules(struct record *record)
{
	const struct ktrace_collector_config *collector = &record->config.collector;
	struct ktrace_family family = { 0 };
	struct ktrace_inventory inventory;

	if (!record->rules.count || record_has_forgotten(record))
		return;
	if (collector->nr_pids == 1)
		ktrace_family_find(&family, collector->pids[0]);
	if (ktrace_inventory_take(&inventory, &record->stores, &family, record->command.argv))
		return;
	if (inventory.count)
		cli_rules_warn_unmatched(&record->rules, &inventory);
	ktrace_inventory_free(&inventory);
}

/* A command gets the first interruption itself, and is recorded to its end; with -d, its daemons too. */
static bool is_command_over(struct record *record)
{
	record_reap(&record->command, false);
	record_watch_strays(record);
	if (record->command.pid)
		return record_interruptions() > 1;
	return !record->duration || !record->strays.has_daemons || record_interruptions();
}

static bool is_over(struct record *record)
{
	size_t i;

	if (is_past_duration(record))
		return true;
	if (record->command.argv)
		return is_command_over(record);
	for (i = 0; i < given_pids(record); i++) {
		if (is_running(given_pid(record, i)))
			return record_interruptions();
	}
	return given_pids(record) || record_interruptions();
}

static int run_recorder(struct record *record)
{
	int result, error;

	while (!(result = ktrace_recorder_step(record->recorder)) && !is_over(record)) {
		record_show_progress(record);
		ktrace_recorder_wait(record->recorder);
	}
	/* A program that has only just attached is no stray. */
	if (!result)
		result = ktrace_recorder_step(record->recorder);
	record_name_strays(record);
	error = ktrace_recorder_end(record->recorder);
	cli_progress_hide();
	return result < 0 ? result : error;
}

static int report_failure(const struct record *record, int error)
{
	if (error == KTRACE_OUTPUT_BLOCKED)
		return cli_error("cannot record to %s: it is blocked, so the rest is not written",
				 record->file.name);
	return cli_error("cannot record to %s: %s%s", record->file.name, strerror(-error),
			 record->recorder && error != -EPIPE ?
				 "; it can be read up to its last whole chunk" :
				 "");
}

/* The recorder starts before the rules apply, so that it misses nothing that they turn on. */
static int make_recording(struct record *record)
{
	int status, error;

	record->config.selection.fired = record_announce_trigger;
	record->config.selection.context = record;
	record_start_progress(record);
	record_catch_signals();
	error = ktrace_recorder_new(&record->recorder, &record->config);
	if (error)
		return report_failure(record, error);
	status = lease_rules(record) ?: record_start_kernel(&record->kernel);
	if (!status && record->command.argv)
		status = record_start_command(record);
	/* Only now is an older file replaced, so that a command that cannot start leaves it alone. */
	if (!status && cli_output_commit(&record->file))
		status = EXIT_FAILURE;
	if (status) {
		ktrace_recorder_end(record->recorder);
		return status;
	}
	if (record->rotates)
		record_settle_parts(record);
	if (!record->command.argv) {
		warn_of_unmatched_rules(record);
		if (!record->quiet && !record->config.collector.once)
			cli_note("recording to %s; Ctrl-C ends it", record->file.name);
	}
	error = run_recorder(record);
	if (error)
		return report_failure(record, error);
	if (record->command.argv)
		warn_of_unmatched_rules(record);
	record_summarize(record);
	return 0;
}

static void close_extras(struct record *record)
{
	struct ktrace_extra *extra, *next;

	for (extra = record->config.collector.extras; extra; extra = next) {
		next = extra->next;
		extra->close(extra);
	}
}

/* Tracing never ends a program: one that outlasts its recording is waited for. */
static int finish_command(struct record *record, int status)
{
	struct record_command *command = &record->command;

	record_reap(command, false);
	if (command->pid && !record->quiet && record_interruptions() < 2)
		cli_note("the recording is over; waiting for %s to end", command->argv[0]);
	record_reap(command, true);
	if (command->pid)
		return 128 + SIGINT;
	return status > EXIT_FAILURE ? status : command->status ?: status;
}

/* As when a shell cannot find the program. */
static bool is_misfire(const struct record *record)
{
	return record->command.status && !ktrace_recorder_totals(record->recorder).events;
}

static int run_record(int argc, char **argv)
{
	struct record record = { 0 };
	int status, error;

	record_parse_options(&record, argc, argv);
	status = check_pids(&record)		     ?:
			 record_open_stores(&record) ?:
						       record_prepare_kernel(&record);
	status = status ?: open_file(&record) ?: make_recording(&record);
	cli_output_settle(&record.file, !status && !is_misfire(&record));
	ktrace_array_clear(&record.leases, end_lease);
	ktrace_recorder_free(record.recorder);
	close_extras(&record);
	error = cli_output_close(&record.file);
	if (error && !status)
		status = cli_error("cannot record to %s: %s", record.path, strerror(-error));
	status = finish_command(&record, status);
	record_end_kernel(&record.kernel);
	record_close_stores(&record);
	record_free_options(&record);
	ktrace_buffer_clear(&record.on_disk);
	return status;
}

CLI_COMMAND(record) = {
	.name = "record",
	.summary = "save events to a trace file",
	.usage = "[OPTION...] [-p PID | -- COMMAND...]",
	.help = "Record a command with all that it starts, and exit with its status; or running programs,\n"
		"until Ctrl-C. A command needs no module.\n"
		"\n"
		"What to record:\n"
		"  -p, --pid PID          this process and its descendants, until it ends\n"
		"      --snapshot         what the rings hold now, also of programs that have died\n"
		"      --enable RULES     turn events on, for this recording only\n"
		"      --disable RULES    turn events off, likewise\n"
		"      --enable-file FILE rules from a file, one a line\n"
		"      --buffer SIZE      the command's rings, in all (32M a CPU, up to 256M, or what fits)\n"
		"\n" RECORD_KERNEL_HELP "\n"
		"The file:\n"
		"  -o, --output FILE      the default is trace.ktrace; - is the standard output\n"
		"      --force            replace FILE, instead of renaming it to FILE.old\n"
		"  -z, --compress[=LEVEL] with zstd, at level 1 to 19 (1)\n"
		"  -q, --quiet            no progress and no summary, except of loss\n"
		"\n"
		"Bounds:\n"
		"  -d, --duration TIME    stop after so long\n"
		"  -n, --max-events N     stop after the first N events\n"
		"      --max-size SIZE    stop when the file is full\n"
		"      --rotate SIZE      write complete parts FILE.001, FILE.002, ... of that size\n"
		"      --keep N           and keep only the newest N, also of earlier runs\n"
		"\n"
		"Triggers:\n"
		"      --trigger WHAT     save only the window around an event (RULES), a slow span\n"
		"                         ('RULES>TIME') or a producer's end (death); may be repeated\n"
		"      --from EVENT, --to EVENT, --key FIELD\n"
		"                         pair events as ktrace report does, for --trigger 'request>TIME'\n"
		"      --where EXPR       only events, spans and requests with such values fire\n"
		"      --before TIME      how much before it (1s)\n"
		"      --after TIME       how much after it (200ms)\n"
		"      --windows N|all    stop after so many (1)\n",
	.examples =
		"  ktrace record -o vm.ktrace --enable 'Virtio*' -- ./vmm\n"
		"  ktrace record --vm -- ./vmm\n"
		"  ktrace record -p 4410 --trigger 'blk:request>5ms' --before 1s --after 200ms\n"
		"  ssh host ktrace record -d 10s -z -o - | ktrace-dump -\n",
	.run = run_record,
};
