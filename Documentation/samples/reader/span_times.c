// SPDX-License-Identifier: MIT
/*
 * Prints how often each span ran and how long it took: in a trace file, or with no argument in what
 * the rings hold now.
 *
 *	cc span_times.c $(pkg-config --cflags --libs ktrace-read)
 */
#include <inttypes.h>
#include <ktrace/read.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct row {
	const struct ktrace_read_type *type;
	uint64_t count, total, longest;
};

/* Names are numbered densely, so a plain array serves as the table. */
static struct row *rows;
static size_t nr_rows;

static void add(const struct ktrace_read_event *end)
{
	size_t index = end->type->name_index;

	if (index >= nr_rows) {
		struct row *more = realloc(rows, (index + 1) * sizeof(*rows));

		if (!more)
			abort();
		rows = more;
		memset(rows + nr_rows, 0, (index + 1 - nr_rows) * sizeof(*rows));
		nr_rows = index + 1;
	}
	rows[index].type = end->type;
	rows[index].count++;
	rows[index].total += end->duration;
	if (end->duration > rows[index].longest)
		rows[index].longest = end->duration;
}

static void warn(void *context, const char *message)
{
	fprintf(stderr, "%s: %s\n", (const char *)context, message);
}

int main(int argc, char **argv)
{
	const struct ktrace_read_options options = { .size = sizeof(options),
						     .warn = warn,
						     .context = argv[0] };
	const struct ktrace_read_event *event;
	struct ktrace_reader *reader;
	uint64_t lost = 0;
	int result;

	if (ktrace_reader_new(&reader, &options))
		return 1;
	result = ktrace_reader_add(reader, argc > 1 ? argv[1] : NULL);
	while (result >= 0 && (result = ktrace_reader_next(reader, &event)) > 0) {
		if (event->type->kind == KTRACE_READ_LOST)
			lost += event->count;
		else if (event->flags & KTRACE_READ_HAS_DURATION)
			add(event);
	}
	if (result < 0)
		warn(argv[0], ktrace_reader_error(reader));

	for (size_t i = 0; i < nr_rows; i++) {
		if (rows[i].count)
			printf("%10" PRIu64 " spans %14" PRIu64 " ns in all %12" PRIu64
			       " ns at most  %s:%s\n",
			       rows[i].count, rows[i].total, rows[i].longest,
			       rows[i].type->category, rows[i].type->name);
	}
	if (lost)
		printf("%10" PRIu64 " events were lost\n", lost);
	ktrace_reader_free(reader);
	free(rows);
	return result < 0;
}
