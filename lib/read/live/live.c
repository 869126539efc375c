// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "live.h"
#include "read/file/decoder.h"

/* With the collector's pause, this keeps an event's delay well under 100 ms. */
#define PATIENCE_NS 20000000

static const char name[] = "live producers";

struct live {
	struct ktrace_source source;
	struct ktrace_reader *reader;
	struct ktrace_stores own_stores;
	bool owns_stores;
	struct ktrace_collector *collector;
	struct ktrace_decoder *decoder;
	bool looked; /* since the last -EAGAIN */
};

static int fail(const struct live *live, int error)
{
	return ktrace_reader_fail(live->reader, error, "%s: %s", name, strerror(-error));
}

static int poll_producers(struct live *live)
{
	bool last = !(ktrace_reader_options(live->reader)->flags & KTRACE_READ_FOLLOW) ||
		    ktrace_reader_is_stopped(live->reader);
	__u64 until = ktrace_reader_options(live->reader)->until;
	int error;

	if (last)
		ktrace_collector_want_all(live->collector);
	error = ktrace_collector_poll(live->collector);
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
		result = poll_producers(live);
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
	if (live->owns_stores)
		ktrace_stores_close(&live->own_stores);
	free(live);
}

static void pass_warning(void *reader, const char *message)
{
	ktrace_reader_warn(reader, "%s", message);
}

static int open_stores(struct live *live)
{
	struct ktrace_stores *stores = &live->own_stores;

	live->owns_stores = true;
	if (ktrace_stores_open(stores, ktrace_reader_setting(live->reader, "dir")))
		return fail(live, -ENOMEM);
	stores->warn = pass_warning;
	stores->context = live->reader;
	if (stores->dir_is_named && stores->dir < 0 && stores->dir != -ENOENT)
		return ktrace_reader_fail(live->reader, stores->dir, "%s: %s", stores->dir_path,
					  strerror(-stores->dir));
	if (stores->device_path && stores->device < 0 && stores->device != -ENOENT)
		ktrace_reader_warn(live->reader, "%s: %s", stores->device_path,
				   strerror(-stores->device));
	return 0;
}

static int start(struct live *live, struct ktrace_collector_config config)
{
	const struct ktrace_read_options *options = ktrace_reader_options(live->reader);
	int error = config.stores ? 0 : open_stores(live);

	if (error)
		return error;
	config.stores = config.stores ?: &live->own_stores;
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
	ktrace_decoder_choose_kernel(live->decoder, config.kernel_choice);
	error = ktrace_collector_new(&live->collector, &config, ktrace_decoder_sink(live->decoder));
	if (error)
		return fail(live, error);
	return config.once ? poll_producers(live) : 0;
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
