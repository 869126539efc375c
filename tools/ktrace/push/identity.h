/* SPDX-License-Identifier: MIT */
/*
 * What makes two pushes the same trace: the bytes of the files, and the options that change the
 * rows. Each gives a hash, and those are added up, so their order on the command line does not count.
 */
#ifndef KTRACE_PUSH_IDENTITY_H
#define KTRACE_PUSH_IDENTITY_H

#include "cli/reading.h"

/* Zeroed, it has no options. */
struct push_identity {
	__u64 options; /* the sum of their hashes */
	struct ktrace_map repeats; /* by option, the hash of its last use */
	__u64 nr_turns; /* of the rules, from adding events to removing them or back */
};

/* Takes an option of the reader's or about requests. A file that cannot be read ends the program. */
void push_identity_option(struct push_identity *identity, int option, const char *argument);
/*
 * The order of inputs decides between events of one time, and so numbers the rows. These two
 * therefore also sort the files by their hashes. They return 0, or EXIT_FAILURE after a message.
 */
int push_identity_guests(struct push_identity *identity, struct cli_inputs *inputs);
int push_identity_files(const struct push_identity *identity, int count, char **paths,
			__u64 *trace);
void push_identity_clear(struct push_identity *identity);

#endif
