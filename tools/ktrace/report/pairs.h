/* SPDX-License-Identifier: MIT */
/* Requests that the user defines over any events, with --from, --to and --key. */
#ifndef KTRACE_REPORT_PAIRS_H
#define KTRACE_REPORT_PAIRS_H

#include "links.h"

#define REPORT_MAX_KEYS 8

struct report_pairing {
	const char *from; /* NULL for none */
	const char *to;
	const char *keys[REPORT_MAX_KEYS]; /* an event goes by the first that it has */
	unsigned int nr_keys; /* with none, events pair by thread */
};

/* Set .pairing and .links, and zero the rest. */
struct report_pairs {
	const struct report_pairing *pairing;
	struct report_links links;
	struct ktrace_array roles; /* by type */
	struct ktrace_map spans; /* the keys of open spans that --to names */
};

void report_pairs_event(struct report_pairs *pairs, struct report_thread *thread,
			const struct ktrace_read_event *event, __u64 ordinal);
/* Returns 0, or EXIT_FAILURE after a message if an event or a key was never seen. */
int report_pairs_check(const struct report_pairs *pairs);
void report_pairs_clear(struct report_pairs *pairs);

/* @pattern is NAME or CATEGORY:NAME, with * and ?. */
bool report_type_matches(const struct ktrace_read_type *type, const char *pattern);

#endif
