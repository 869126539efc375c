// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "common/abi/glob.h"
#include "function_rules.h"

#define DEPTH_PREFIX KTRACE_FUNCTION_CATEGORY ":depth="
#define MAX_DEPTH_DIGITS 9

int ktrace_function_depth(const char *pattern, __u32 *depth)
{
	size_t digits;

	if (strncmp(pattern, DEPTH_PREFIX, strlen(DEPTH_PREFIX)) != 0)
		return 0;
	pattern += strlen(DEPTH_PREFIX);
	digits = strspn(pattern, "0123456789");
	if (!digits || digits > MAX_DEPTH_DIGITS || pattern[digits])
		return -EINVAL;
	for (*depth = 0; *pattern; pattern++)
		*depth = *depth * 10 + *pattern - '0';
	return 1;
}

bool ktrace_is_function_rule(const char *pattern)
{
	size_t length = strlen(KTRACE_FUNCTION_CATEGORY);

	return !strncmp(pattern, KTRACE_FUNCTION_CATEGORY, length) &&
	       (pattern[length] == ':' || pattern[length] == '@');
}

static bool is_star(struct ktrace_glob glob)
{
	return glob.length == 1 && glob.text[0] == '*';
}

static bool takes_any_name(const struct ktrace_pattern *pattern)
{
	if (pattern->category.text)
		return is_star(pattern->name);
	return !pattern->name.text || ktrace_glob_match(pattern->name, KTRACE_FUNCTION_CATEGORY);
}

static void apply(struct ktrace_function_choice *choice, const struct ktrace_rule *rule)
{
	const char *text = ktrace_rule_pattern(rule);
	bool enables = rule->flags & KTRACE_RULE_ENABLE;
	struct ktrace_pattern pattern;

	if (rule->flags & KTRACE_RULE_VCPU)
		return;
	if (ktrace_function_depth(text, &choice->depth)) {
		choice->depth = enables ? choice->depth : 0;
		return;
	}
	/* This takes the place of all rules before it in its own list, and so does in the other. */
	if (!strcmp(text, "*"))
		choice->depth = 0;
	ktrace_pattern_split(&pattern, text);
	if (pattern.category.text && !ktrace_glob_match(pattern.category, KTRACE_FUNCTION_CATEGORY))
		return;
	if (takes_any_name(&pattern) && !pattern.path.text) {
		*choice = (struct ktrace_function_choice){ .is_on = enables,
							   .depth = choice->depth };
	} else if (choice->needs_names || enables != choice->is_on) {
		choice->needs_names = true;
		choice->needs_paths |= pattern.path.text != NULL;
	}
}

void ktrace_function_choice(struct ktrace_function_choice *choice, const struct ktrace_rules *own,
			    const struct ktrace_rules *tool)
{
	const struct ktrace_rule *a = ktrace_rules_next(own, NULL);
	const struct ktrace_rule *b = ktrace_rules_next(tool, NULL);

	*choice = (struct ktrace_function_choice){ .is_on = true };
	while (a || b) {
		if (a && (!b || a->stamp <= b->stamp)) {
			apply(choice, a);
			a = ktrace_rules_next(own, a);
		} else {
			apply(choice, b);
			b = ktrace_rules_next(tool, b);
		}
	}
}
