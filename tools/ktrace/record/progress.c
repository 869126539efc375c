// SPDX-License-Identifier: MIT
/* What ktrace record says on stderr, while it runs and at the end. */
#include <unistd.h>

#include "common/host.h"
#include "record.h"

#define SECOND 1000000000ULL
#define MAX_ANNOUNCED 10

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void warn(void *context, const char *message)
{
	record_hide_progress(context);
	cli_warn("%s", message);
}

void record_start_progress(struct record *record)
{
	struct record_progress *progress = &record->progress;

	progress->began = ktrace_host_time(CLOCK_MONOTONIC);
	progress->last_time = progress->began;
	progress->due = progress->began + SECOND;
	progress->on_terminal = isatty(STDERR_FILENO);
	record->homes.warn = warn;
	record->homes.context = record;
}

/* A terminal gets one line that changes. A log gets lines, ever more rarely. */
void record_show_progress(struct record *record)
{
	struct record_progress *progress = &record->progress;
	uint64_t now = ktrace_host_time(CLOCK_MONOTONIC);
	char size[CLI_SIZE_TEXT], line[160];
	struct ktrace_recorder_totals totals;

	if (record->quiet || now < progress->due)
		return;
	totals = ktrace_recorder_totals(record->recorder);
	snprintf(line, sizeof(line), "%llu s: %llu events, %.0f/s, %s, %llu lost%s",
		 (now - progress->began) / SECOND, totals.seen.events,
		 (double)(totals.seen.events - progress->last_events) * SECOND /
			 (double)(now - progress->last_time),
		 cli_format_size(size, totals.bytes), totals.seen.lost,
		 record->config.selection.nr_triggers && !totals.windows ? "; no trigger yet" : "");
	progress->last_time = now;
	progress->last_events = totals.seen.events;
	if (!progress->on_terminal) {
		progress->due = now + ktrace_min(now - progress->began, 600 * SECOND);
		cli_note("%s", line);
		return;
	}
	progress->due = now + SECOND / 2;
	if (tcgetpgrp(STDERR_FILENO) == getpgrp()) {
		fprintf(stderr, "\033[K%s\r", line);
		progress->shown = true;
	}
}

void record_hide_progress(struct record *record)
{
	if (record->progress.shown)
		fputs("\033[K", stderr);
	record->progress.shown = false;
}

void record_announce_trigger(void *context, const struct ktrace_read_event *event, __u32 pid)
{
	struct record *record = context;

	if (record->quiet || ++record->progress.triggers > MAX_ANNOUNCED)
		return;
	record_hide_progress(record);
	if (!event)
		cli_note("triggered: the producer of pid %u has ended", pid);
	else if (event->flags & KTRACE_READ_HAS_DURATION)
		cli_note("triggered: %s:%s took %.3f ms in pid %u", event->type->category,
			 event->type->name, (double)event->duration / 1e6, pid);
	else
		cli_note("triggered: %s:%s in pid %u", event->type->category, event->type->name,
			 pid);
}

static void explain_loss(const struct record *record, const struct ktrace_collector_totals *seen)
{
	unsigned long long overwritten = seen->lost - seen->unclaimed - seen->extra_lost;

	if (overwritten && record->config.collector.once)
		cli_note(
			"%llu older event%s had been overwritten; to keep more, start the program with a larger KTRACE_BUFFER",
			overwritten, plural(overwritten));
	else if (overwritten)
		cli_warn(
			"%llu event%s lost: the rings wrapped before they were copied; %s, or --disable the busiest events",
			overwritten, plural(overwritten),
			record->command.argv ? "give a larger --buffer" :
					       "start the program with a larger KTRACE_BUFFER");
	if (seen->unclaimed)
		cli_warn(
			"%llu event%s lost: no spare ring was free; start the program with a KTRACE_SPARES of about its number of threads",
			seen->unclaimed, plural(seen->unclaimed));
	if (seen->extra_lost)
		cli_warn(
			"%llu kernel or guest event%s lost: record fewer, or give a larger --kernel-buffer or guest ring",
			seen->extra_lost, plural(seen->extra_lost));
}

static void explain_emptiness(const struct record *record,
			      const struct ktrace_recorder_totals *totals)
{
	if (totals->events)
		return;
	if (totals->seen.events && record->config.selection.nr_triggers && !totals->windows)
		cli_warn("no trigger fired among %llu event%s", totals->seen.events,
			 plural(totals->seen.events));
	else if (totals->seen.events)
		cli_warn("no event fell into the window");
	else if (totals->seen.producers)
		cli_warn(
			"no events were written; 'ktrace list' shows them, and --enable turns them on");
	else if (record->command.argv)
		cli_warn("no events: %s did not use libktrace", record->command.argv[0]);
	else
		cli_warn("no events: no traced program was found; 'ktrace status' says why");
}

void record_summarize(struct record *record)
{
	const struct ktrace_recorder_totals totals = ktrace_recorder_totals(record->recorder);
	double seconds = (double)(ktrace_host_time(CLOCK_MONOTONIC) - record->progress.began) /
			 SECOND;
	char size[CLI_SIZE_TEXT], parts[64] = "";

	if (record->parts > 1)
		snprintf(parts, sizeof(parts), ", the last of %llu parts",
			 (unsigned long long)record->parts);
	if (!record->quiet) {
		cli_note("%llu event%s, %llu lost, in %.2f s; %s to %s%s%s", totals.events,
			 plural(totals.events), totals.lost, seconds,
			 cli_format_size(size, totals.bytes), record->file.name, parts,
			 totals.full ? ", which has reached --max-size" : "");
		explain_emptiness(record, &totals);
	}
	explain_loss(record, &totals.seen);
}
