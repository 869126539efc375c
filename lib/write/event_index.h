/* SPDX-License-Identifier: MIT */
/*
 * Finds the events that a pattern matches without a look at all the others, so that a program can
 * switch thousands of events one by one.
 *
 * The index is private to the process and is filled on first use. It chains the IDs by a hash of their
 * names, and again by a hash of their categories. A pattern that spells one of the two out follows
 * that chain; any other goes through all IDs. The library's lock must be held throughout.
 */
#ifndef KTRACE_WRITE_EVENT_INDEX_H
#define KTRACE_WRITE_EVENT_INDEX_H

#include "common/abi/glob.h"
#include "producer.h"

struct ktrace_matches {
	struct ktrace_pattern pattern;
	bool only_on; /* the caller may set this after the start */

	/* The latest match. Of its description, only the kind, flags, category, name and file. */
	__u32 id;
	struct ktrace_desc desc;

	/* The next ID to look at in each of the ways, or 0. */
	__u32 by_name;
	__u32 by_alias;
	__u32 by_category;
	__u32 unindexed;
};

void ktrace_matches_start(struct ktrace_matches *matches, const char *pattern);
void ktrace_matches_start_category(struct ktrace_matches *matches, const char *category);
/* Steps to the next match, of any kind and in no particular order. */
bool ktrace_matches_next(struct ktrace_matches *matches);

__u32 ktrace_name_hash(const char *name, size_t length);

#endif
