/* SPDX-License-Identifier: MIT */
/* Requests that the user defines over any events, from one event to another with the same key. */
#ifndef KTRACE_ANALYSIS_PAIRS_H
#define KTRACE_ANALYSIS_PAIRS_H

#include "links.h"

#define ANALYSIS_MAX_KEYS 8

struct analysis_pairing {
	const char *from; /* NULL for none */
	const char *to;
	/* Each is a field, or several with commas between. An event goes by the first that it has. */
	const char *keys[ANALYSIS_MAX_KEYS];
	unsigned int nr_keys; /* with none, events pair by thread */
};

/* What the events of one type are to a pairing. */
struct analysis_pair_role {
	const struct ktrace_read_type *type;
	bool is_from;
	bool is_to;
	unsigned int nr_fields; /* 0 if it has no key */
	int fields[ANALYSIS_MAX_KEYS];
};

struct analysis_pairs {
	const struct analysis_pairing *pairing;
	struct analysis_links links;
	struct ktrace_array roles; /* by type */
	struct ktrace_map spans; /* the keys of open spans that .to names */
};

void analysis_pairs_event(struct analysis_pairs *pairs, struct analysis_thread *thread,
			  const struct ktrace_read_event *event);
void analysis_pairs_clear(struct analysis_pairs *pairs);

/* @pattern is NAME or CATEGORY:NAME, with * and ?. */
bool analysis_type_matches(const struct ktrace_read_type *type, const char *pattern);

#endif
