/* SPDX-License-Identifier: MIT */
/* Rules from the command line and from files. */
#ifndef KTRACE_CLI_RULES_H
#define KTRACE_CLI_RULES_H

#include "store/control/control.h"
#include "store/control/inventory.h"

struct cli_rule_origin {
	const char *file; /* NULL for the command line */
	unsigned int line;
};

/* Zeroed, it is empty. */
struct cli_rules {
	struct ktrace_rules list;
	struct cli_rule_origin *origins; /* one a rule */
	size_t count;
};

/* Adds a comma-separated list. A mistake ends the program with a usage error. */
void cli_rules_add(struct cli_rules *rules, const char *text, bool enable);
/* Adds a file's rules; "-" is the standard input. Returns 0, or EXIT_FAILURE after a message. */
int cli_rules_add_file(struct cli_rules *rules, const char *path, bool enable);
void cli_rules_free(struct cli_rules *rules);

/* Warns of each rule that matches none of these producers' events, and names the nearest. */
void cli_rules_warn_unmatched(const struct cli_rules *rules,
			      const struct ktrace_inventory *inventory);

/* Whether @rule matches none of a producer's events; if so, @text gets ktrace_nearest_text(). */
bool cli_rule_is_stray(const struct ktrace_rule *rule, const struct ktrace_holding *holding,
		       char *text);

/* Explains an error from a call of control.h. Returns EXIT_FAILURE. */
int cli_rules_error(const struct ktrace_stores *stores, __u32 pid, int error);

#endif
