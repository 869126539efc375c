// SPDX-License-Identifier: MIT
/* What ktrace record says on stderr, while it runs and at the end. */
#include "common/host.h"
#include "record.h"

#define SECOND 1000000000ULL
#define ANNOUNCED_AT_ONCE 10 /* triggers; after those, one a second */

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

void record_start_progress(struct record *record)
{
	struct record_progress *progress = &record->progress;

	progress->began = ktrace_host_time(CLOCK_MONOTONIC);
	progress->last_time = progress->began;
	cli_progress_start(SECOND);
}

void record_show_progress(struct record *record)
{
	struct record_progress *progress = &record->progress;
	uint64_t now = ktrace_host_time(CLOCK_MONOTONIC);
	char size[CLI_SIZE_TEXT];
	struct ktrace_recorder_totals totals;

	if (record->quiet || !cli_progress_is_due())
		return;
	totals = ktrace_recorder_totals(record->recorder);
	cli_progress_show("%llu s: %llu events, %.0f/s, %s, %llu lost%s",
			  (now - progress->began) / SECOND, totals.seen.events,
			  (double)(totals.seen.events - progress->last_events) * SECOND /
				  (double)(now - progress->last_time),
			  cli_format_size(size, totals.bytes), totals.seen.lost,
			  record->config.selection.nr_triggers && !totals.windows ?
				  "; no trigger yet" :
				  "");
	progress->last_time = now;
	progress->last_events = totals.seen.events;
}

static void announce_skipped(struct record_progress *progress)
{
	if (progress->unannounced)
		cli_note("triggered %llu more time%s", (unsigned long long)progress->unannounced,
			 plural(progress->unannounced));
	progress->unannounced = 0;
}

void record_announce_trigger(void *context, const struct ktrace_read_event *event, __u32 pid)
{
	struct record *record = context;
	struct record_progress *progress = &record->progress;
	uint64_t now = ktrace_host_time(CLOCK_MONOTONIC);

	if (record->quiet)
		return;
	if (++progress->triggers > ANNOUNCED_AT_ONCE && now - progress->announced < SECOND) {
		progress->unannounced++;
		return;
	}
	progress->announced = now;
	announce_skipped(progress);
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
	unsigned long long overwritten = seen->lost - seen->unclaimed - seen->capped -
					 seen->extra_lost;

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
	if (seen->too_deep)
		cli_warn(
			"%llu event%s lost: calls were nested more than 32,767 deep; the rule func:depth=N leaves such calls out",
			seen->too_deep, plural(seen->too_deep));
	if (seen->unclaimed > seen->too_deep)
		cli_warn(
			"%llu event%s lost: either no spare ring was free (start the program with a KTRACE_SPARES of about its number of threads), or calls were nested more than 32,767 deep",
			seen->unclaimed - seen->too_deep, plural(seen->unclaimed - seen->too_deep));
	if (seen->capped)
		cli_note("%llu event%s held back by a rate cap, and counted as lost", seen->capped,
			 plural(seen->capped));
	if (seen->extra_lost)
		cli_warn(
			"%llu kernel or guest event%s lost: record fewer, or give a larger --kernel-buffer or guest ring",
			seen->extra_lost, plural(seen->extra_lost));
}

/* If @name is built for tracing, says why it left no events. */
static bool explain_program(const char *name)
{
	const struct record_program program = record_examine_command(name);

	if (program.has_libktrace)
		cli_warn(
			"no events: %s has libktrace, but made no rings here; check KTRACE_BACKENDS and KTRACE_DIR, and whether it is setuid",
			name);
	else if (program.calls_hooks)
		cli_warn(
			"no events: %s was built with -pg or -finstrument-functions, but without the hooks; link it with libktrace-func",
			name);
	return program.has_libktrace || program.calls_hooks;
}

static bool explain_shell_line(const char *line)
{
	char *words = cli_need(strdup(line)), *rest = words, *word;
	bool found = false;

	while (!found && (word = strsep(&rest, " \t\n;&|()'\"")))
		found = *word && explain_program(word);
	free(words);
	return found;
}

/* The program that matters may come after a launcher, such as env or taskset, or in a shell's line. */
static void explain_absence(char *const *argv)
{
	char *const *word;

	for (word = argv; *word; word++) {
		if (explain_program(*word) || explain_shell_line(*word))
			return;
	}
	if (record_examine_command(argv[0]).is_elf)
		cli_warn(
			"no events: %s did not use libktrace, and started no program that was traced",
			argv[0]);
	else
		cli_warn("no events: %s started no program that was traced", argv[0]);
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
	else if (totals->seen.missing)
		cli_warn("no events, for the reasons above");
	else if (record->command.argv)
		explain_absence(record->command.argv);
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
	announce_skipped(&record->progress);
	if (!record->quiet) {
		cli_note("%llu event%s, %llu lost%s, in %.2f s; %s to %s%s%s", totals.events,
			 plural(totals.events), totals.lost,
			 totals.seen.missing ? " of the programs that were recorded" : "", seconds,
			 cli_format_size(size, totals.bytes), record->file.name, parts,
			 totals.full ? ", which has reached --max-size" : "");
		explain_emptiness(record, &totals);
	}
	explain_loss(record, &totals.seen);
}
