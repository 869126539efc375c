// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include <ktrace/read.h>

#include "selftest.h"
#include "tally.h"
#include "tick_format.h"

static void on_warning(void *context, const char *message)
{
	(void)context;
	kt_die("the reader warns: %s", message);
}

static void count_tick(struct tally *tally, const struct ktrace_read_event *event)
{
	const struct ktrace_read_value *values = event->values;
	uint64_t series = values[0].u, n = values[1].u;

	if (series >= MAX_SERIES || values[2].u != tick_check(series, n) ||
	    event->type->nr_fields != (n % 3 ? 3 : 4))
		kt_die("a torn record");
	if (n % 3 == 0 && (values[3].length != strlen(tick_text(n)) ||
			   memcmp(values[3].data, tick_text(n), values[3].length)))
		kt_die("a torn string");
	if (n < tally->series[series].next)
		kt_die("series %lu: %lu after %lu", series, n, tally->series[series].next - 1);
	if (tally->series[series].count++ &&
	    (tally->series[series].tid != event->tid || tally->series[series].pid != event->pid))
		kt_die("series %lu moved to thread %u", series, event->tid);
	tally->series[series].next = n + 1;
	tally->series[series].pid = event->pid;
	tally->series[series].tid = event->tid;
	tally->from_spares += event->cpu < 0;
	tally->ticks++;
}

struct tally *tally_ticks(void)
{
	const struct ktrace_read_options options = { .size = sizeof(options), .warn = on_warning };
	struct tally *tally = calloc(1, sizeof(*tally));
	const struct ktrace_read_event *event;
	struct ktrace_reader *reader;
	int result;

	if (ktrace_reader_new(&reader, &options) || ktrace_reader_add(reader, NULL))
		kt_die("cannot read the producers");
	while ((result = ktrace_reader_next(reader, &event)) > 0) {
		if (event->type->kind == KTRACE_READ_LOST)
			tally->lost += event->count;
		else if (event->flags & KTRACE_READ_RESTAMPED)
			kt_die("time went backwards in a ring");
		else if (!strcmp(event->type->name, "tick"))
			count_tick(tally, event);
		else
			tally->others++;
	}
	if (result)
		kt_die("%s", ktrace_reader_error(reader));
	ktrace_reader_free(reader);
	return tally;
}

char *run_mode(const char *environment, const char *program, const char *mode)
{
	return kt_must_run("%s %s %s", environment,
			   kt_build_path(kt_format("selftests/safety/progs/%s", program)), mode);
}
