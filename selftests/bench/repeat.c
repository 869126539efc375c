// SPDX-License-Identifier: MIT
/* repeat TRACE N > OUT: a long trace, of N copies of a short one that follow each other in time. */
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include "read/event_copy.h"
#include "read/file/encoder.h"
#include "read/source.h"
#include "record/writer.h"

#define PAUSE_NS 1000000

static int check(int result)
{
	if (result < 0)
		errx(1, "%s", strerror(-result));
	return result;
}

/* Returns the time from the first event to the last. */
static __u64 read_all(struct ktrace_reader *reader, struct ktrace_array *events)
{
	const struct ktrace_read_event *event;
	__u64 first = 0, last = 0;

	while (check(ktrace_reader_next(reader, &event))) {
		void *copy = ktrace_event_copy(event, sizeof(*event));

		check(copy ? ktrace_array_add(events, copy) : -ENOMEM);
		first = first ?: event->ts;
		last = event->ts;
	}
	return last - first;
}

int main(int argc, char **argv)
{
	const struct ktrace_writer_config config = { .fd = STDOUT_FILENO };
	struct ktrace_array events = { 0 };
	struct ktrace_encoder *encoder;
	struct ktrace_reader *reader;
	struct ktrace_writer *writer;
	__u64 period;

	if (argc != 3)
		errx(2, "usage: repeat TRACE N > OUT");
	check(ktrace_reader_new(&reader, NULL));
	check(ktrace_reader_add(reader, argv[1]));
	period = read_all(reader, &events) + PAUSE_NS;

	check(ktrace_writer_new(&writer, &config));
	encoder = ktrace_encoder_new(ktrace_writer_sink(writer), ktrace_reader_catalog(reader));
	check(encoder ? 0 : -ENOMEM);
	for (int copies = atoi(argv[2]); copies > 0; copies--) {
		for (size_t i = 0; i < events.count; i++) {
			struct ktrace_read_event *event = events.items[i];

			check(ktrace_encoder_append(encoder, event));
			event->ts += period;
		}
	}
	check(ktrace_encoder_flush(encoder));
	check(ktrace_writer_end(writer));
	return 0;
}
