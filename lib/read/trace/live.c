// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "decoder.h"
#include "live.h"

/* With the collector's pause, this keeps an event's delay well under 100 ms. */
#define PATIENCE_NS 20000000

static const char name[] = "live producers";

struct live {
	struct ktrace_source source;
	struct ktrace_reader *reader;
	struct ktrace_homes own_homes;
	bool owns_homes;
	struct ktrace_collector *collector;
	struct ktrace_decoder *decoder;
	bool looked; /* since the last -EAGAIN */
};

static int fail(const struct live *live, int error)
{
	return ktrace_reader_fail(live->reader, error, "%s: %s", name, strerror(-error));
}

static int look(struct live *live)
{
	bool last = !(ktrace_reader_options(live->reader)->flags & KTRACE_READ_FOLLOW) ||
		    ktrace_reader_is_stopped(live->reader);
	__u64 until = ktrace_reader_options(live->reader)->until;
	int error = ktrace_collector_look(live->collector);

	if (last || (until && ktrace_collector_totals(live->collector).watermark > until))
		ktrace_decoder_finish(live->decoder);
	live->looked = true;
	return error ? fail(live, error) : 0;
}

static int live_next(struct ktrace_source *source, struct ktrace_read_event **event)
{
	struct live *live = (struct live *)source;
	int result = ktrace_decoder_next(live->decoder, event);

	if (result != -EAGAIN)
		return result;
	if (!live->looked) {
		result = look(live);
		if (!result)
			result = ktrace_decoder_next(live->decoder, event);
	}
	if (result == -EAGAIN)
		live->looked = false;
	return result;
}

static void live_wait(struct ktrace_source *source)
{
	struct live *live = (struct live *)source;

	if (!ktrace_reader_is_stopped(live->reader))
		ktrace_collector_wait(live->collector);
}

static void live_close(struct ktrace_source *source)
{
	struct live *live = (struct live *)source;

	ktrace_collector_free(live->collector);
	ktrace_decoder_free(live->decoder);
	if (live->owns_homes)
		ktrace_homes_close(&live->own_homes);
	free(live);
}

static void pass_warning(void *reader, const char *message)
{
	ktrace_reader_warn(reader, "%s", message);
}

static int open_homes(struct live *live)
{
	struct ktrace_homes *homes = &live->own_homes;

	live->owns_homes = true;
	if (ktrace_homes_open(homes, ktrace_reader_setting(live->reader, "dir")))
		return fail(live, -ENOMEM);
	homes->warn = pass_warning;
	homes->context = live->reader;
	if (homes->dir_is_named && homes->dir < 0 && homes->dir != -ENOENT)
		return ktrace_reader_fail(live->reader, homes->dir, "%s: %s", homes->dir_path,
					  strerror(-homes->dir));
	if (homes->device_path && homes->device < 0 && homes->device != -ENOENT)
		ktrace_reader_warn(live->reader, "%s: %s", homes->device_path,
				   strerror(-homes->device));
	return 0;
}

static int start(struct live *live, struct ktrace_collector_config config)
{
	const struct ktrace_read_options *options = ktrace_reader_options(live->reader);
	int error = config.homes ? 0 : open_homes(live);

	if (error)
		return error;
	config.homes = config.homes ?: &live->own_homes;
	config.patience = config.patience ?: PATIENCE_NS;
	config.once = !(options->flags & KTRACE_READ_FOLLOW);
	config.new_only = options->flags & KTRACE_READ_NEW_ONLY;
	if (!config.nr_pids) {
		config.pids = options->pids;
		config.nr_pids = options->nr_pids;
	}
	live->decoder = ktrace_decoder_new(live->reader, name);
	if (!live->decoder)
		return fail(live, -ENOMEM);
	error = ktrace_collector_new(&live->collector, &config, ktrace_decoder_sink(live->decoder));
	if (error)
		return fail(live, error);
	return config.once ? look(live) : 0;
}

int ktrace_live_add(struct ktrace_reader *reader, const struct ktrace_collector_config *config,
		    struct ktrace_collector **collector)
{
	struct live *live = calloc(1, sizeof(*live));
	int error;

	if (!live)
		return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
	live->source =
		(struct ktrace_source){ .next = live_next, .wait = live_wait, .close = live_close };
	live->reader = reader;
	error = start(live, config ? *config : (struct ktrace_collector_config){ 0 });
	if (error) {
		live_close(&live->source);
		return error;
	}
	if (collector)
		*collector = live->collector;
	return ktrace_reader_add_source(reader, &live->source);
}
