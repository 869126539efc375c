/* SPDX-License-Identifier: MIT */
/* Where the programs that a test starts put their events. */
#ifndef KTRACE_TEST_STORE_H
#define KTRACE_TEST_STORE_H

#include "harness.h"

/* An empty store: the module in a guest, and else a directory. */
static inline void use_fresh_store(void)
{
	if (kt_in_guest())
		kt_must_run("ktrace clear && ktrace reset");
	else
		setenv("KTRACE_DIR", kt_temp_dir(), 1);
}

/* The one event of this name. */
static inline json_t *only(const json_t *events, const char *name)
{
	json_t *found = kt_select(events, "name", name);

	if (json_array_size(found) != 1)
		kt_die("%zu events are named %s", json_array_size(found), name);
	return json_array_get(found, 0);
}

static inline size_t count_named(const json_t *events, const char *name)
{
	return json_array_size(kt_select(events, "name", name));
}

#endif
