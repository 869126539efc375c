/* SPDX-License-Identifier: MIT */
/* Running progs/emit, in a store that holds nothing else. */
#ifndef KTRACE_SELFTEST_EMIT_H
#define KTRACE_SELFTEST_EMIT_H

#include "harness.h"

/* The module in a guest, and else a directory. Puts emit in PATH, and moves to a new folder. */
static inline void emit_prepare(void)
{
	setenv("PATH", kt_format("%s:%s", kt_build_path("selftests/read/progs"), getenv("PATH")),
	       1);
	if (chdir(kt_temp_dir()))
		kt_die("cannot enter a temporary folder");
	if (kt_in_guest())
		kt_must_run("ktrace clear");
	else
		setenv("KTRACE_DIR", kt_temp_dir(), 1);
}

struct emitter {
	struct kt_process process;
	int lines;
};

/* Returns once the events have been written. */
static inline void emit_say(struct emitter *emitter, const char *words)
{
	kt_send(&emitter->process, kt_format("%s\n", words));
	if (!kt_wait_output(&emitter->process, kt_format("done %d\n", ++emitter->lines)))
		kt_die("emit did not do '%s'", words);
}

static inline struct emitter emit_start(const char *words)
{
	struct emitter emitter = { .process = kt_start("exec emit") };

	emit_say(&emitter, words);
	return emitter;
}

static inline size_t count_named(const json_t *events, const char *name)
{
	return json_array_size(kt_select(events, "name", name));
}

static inline json_t *first_named(const json_t *events, const char *name)
{
	json_t *event = json_array_get(kt_select(events, "name", name), 0);

	if (!event)
		kt_die("there is no event '%s'", name);
	return event;
}

static inline uint64_t count_lost(const json_t *events)
{
	json_t *losses = kt_select(events, "kind", "lost");
	uint64_t sum = 0;
	size_t i;

	for (i = 0; i < json_array_size(losses); i++)
		sum += kt_u64(json_array_get(losses, i), "count");
	return sum;
}

/* Whether the ticks among @events are exactly those from @first to @last, in order. */
static inline bool has_ticks(const json_t *events, uint64_t first, uint64_t last)
{
	json_t *ticks = kt_select(events, "name", "tick");
	size_t i;

	for (i = 0; i < json_array_size(ticks); i++) {
		if (kt_u64(json_array_get(ticks, i), "args.n") != first + i)
			break;
	}
	if (i == json_array_size(ticks) && i == last - first + 1)
		return true;
	fprintf(stderr, "# %zu ticks, of which %zu are as expected\n", json_array_size(ticks), i);
	return false;
}

#endif
