// SPDX-License-Identifier: MIT
#include <unistd.h>

#include "ahead.h"
#include "sources.h"
#include "timeline.h"

static bool is_of_host(const struct ktrace_feed *feed)
{
	const struct ktrace_input *input = feed->input;

	if (!input || !ktrace_input_can_reopen(input) || feed->source->flags & KTRACE_SOURCE_GUEST)
		return false;
	return feed->source->flags & KTRACE_SOURCE_TRACEFS_COPIES ||
	       ktrace_source_file.probe(input);
}

static int add_inputs(struct ktrace_reader *ahead, struct ktrace_reader *reader)
{
	const struct ktrace_timeline *timeline = ktrace_reader_timeline(reader);
	const struct ktrace_feed *feed;
	const char *key, *value;
	size_t at = 0;
	int error = 0;

	while (!error &&
	       ktrace_reader_next_setting(reader, KTRACE_SETTING_OFFSET, &at, &key, &value))
		error = ktrace_reader_set(ahead, key, value);
	for_each_feed(feed, timeline) {
		if (!error && is_of_host(feed))
			error = ktrace_reader_add(ahead, feed->input->path);
	}
	return error;
}

int ktrace_read_ahead(struct ktrace_reader *reader, struct ktrace_reader **ahead,
		      ktrace_ahead_fn *take, void *context)
{
	const struct ktrace_read_event *event;
	int result;

	if (ktrace_reader_new(ahead, NULL))
		return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
	result = add_inputs(*ahead, reader);
	while (result >= 0 && (result = ktrace_reader_next(*ahead, &event)) > 0) {
		if (take(context, event))
			return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
	}
	if (result)
		ktrace_reader_fail(reader, result, "%s", ktrace_reader_error(*ahead));
	return result;
}

int ktrace_read_input_ahead(const struct ktrace_input *input, ktrace_ahead_fn *take, void *context)
{
	struct ktrace_read_event *event;
	struct ktrace_source *source;
	struct ktrace_reader *ahead;
	struct ktrace_input again;
	int error = 0;

	if (!input || !ktrace_input_can_reopen(input))
		return 0;
	if (ktrace_reader_new(&ahead, NULL))
		return -ENOMEM;
	if (!ktrace_input_open(ahead, &again, input->path) &&
	    !ktrace_source_open_by_content(ahead, &again, &source)) {
		while (!error && source->next(source, &event) > 0)
			error = take(context, event);
		source->close(source);
	}
	if (again.fd >= 0)
		close(again.fd);
	ktrace_reader_free(ahead);
	return error;
}
