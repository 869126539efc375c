/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Rules as people type them: a comma-separated list, or a file with one a line. */
#ifndef KTRACE_COMMON_RULES_TEXT_H
#define KTRACE_COMMON_RULES_TEXT_H

#include "common/abi/rules.h"

struct ktrace_rules_scanner {
	const char *at;
	const char *end;
	bool is_file;
	unsigned int line; /* of the rule last returned, from 1 */
	const char *pattern; /* that rule, without its sign; not NUL-terminated */
	size_t length;
	bool negated;
};

void ktrace_rules_scan_start(struct ktrace_rules_scanner *scanner, const char *text, size_t length,
			     bool is_file);
bool ktrace_rules_scan(struct ktrace_rules_scanner *scanner);
int ktrace_rules_parse(struct ktrace_rules *rules, struct ktrace_rules_scanner *scanner,
		       const struct ktrace_rule *head);
const char *ktrace_rules_strerror(int error);

#endif
