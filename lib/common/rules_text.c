// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "rules_text.h"

static const char byte_order_mark[] = "\xef\xbb\xbf";

/* How many bytes at @at are one blank. Editors also leave no-break spaces and stray BOMs. */
static size_t blank_at(const char *at, const char *end)
{
	if (at < end && (*at == ' ' || (*at >= '\t' && *at <= '\r')))
		return 1;
	if (end - at >= 2 && !memcmp(at, "\xc2\xa0", 2))
		return 2;
	return end - at >= 3 && !memcmp(at, byte_order_mark, 3) ? 3 : 0;
}

static const char *skip_blanks(const char *at, const char *end)
{
	while (blank_at(at, end))
		at += blank_at(at, end);
	return at;
}

void ktrace_rules_scan_start(struct ktrace_rules_scanner *scanner, const char *text, size_t length,
			     bool is_file)
{
	*scanner = (struct ktrace_rules_scanner){ .at = text,
						  .end = text + length,
						  .is_file = is_file };
}

/* Whether the < at @at belongs to operator< or operator<<, in a name that starts at @name. */
static bool ends_an_operator(const char *name, const char *at)
{
	const long length = sizeof("operator") - 1;

	at -= at > name && at[-1] == '<';
	return at - name >= length && !memcmp(at - length, "operator", length);
}

/*
 * The commas in a function's name, as in func:Map<int, int>::find, part no rules. This finds the end
 * of the last bracket that the rule at @at opens and closes, or returns @at if there is none.
 */
static const char *skip_function_brackets(const char *at, const char *end)
{
	const char *closed = at, *name;
	int depth = 0;

	at = skip_blanks(at, end);
	at = at < end && *at == '-' ? skip_blanks(at + 1, end) : at;
	if (end - at < 5 || memcmp(at, "func:", 5) != 0)
		return closed;
	name = at + 5;
	for (at = name; at < end && *at != '\n' && *at != '\r' && (depth || *at != ','); at++) {
		if (end - at >= 5 && !memcmp(at, "func:", 5) && (at[-1] == ',' || at[-1] == '-'))
			break;
		if (*at == '(' || (*at == '<' && !ends_an_operator(name, at)))
			depth++;
		else if (depth && (*at == ')' || (*at == '>' && at[-1] != '-')) && !--depth)
			closed = at;
	}
	return closed;
}

/* Steps over one line or list item, and returns where it ends. */
static const char *take_item(struct ktrace_rules_scanner *scanner)
{
	const char *end = skip_function_brackets(scanner->at, scanner->end);

	while (end < scanner->end && *end != '\n' && *end != '\r' &&
	       (scanner->is_file || *end != ','))
		end++;
	scanner->at = end < scanner->end ? end + 1 : end;
	if (scanner->at < scanner->end && *end == '\r' && *scanner->at == '\n')
		scanner->at++;
	scanner->line++;
	return end;
}

/* Where an item's text ends, without trailing blanks or a file's comment. @at is no blank. */
static const char *trim(const char *at, const char *end, bool comments)
{
	const char *last = at;

	while (at < end && !(comments && *at == '#')) {
		while (at < end && !blank_at(at, end))
			at++;
		last = at;
		at = skip_blanks(at, end);
	}
	return last;
}

/* Finds the next rule. */
bool ktrace_rules_scan(struct ktrace_rules_scanner *scanner)
{
	while (scanner->at < scanner->end) {
		const char *at = scanner->at;
		const char *end = take_item(scanner);

		at = skip_blanks(at, end);
		end = trim(at, end, scanner->is_file);
		if (at == end)
			continue;
		scanner->negated = *at == '-';
		scanner->pattern = scanner->negated ? skip_blanks(at + 1, end) : at;
		scanner->length = end - scanner->pattern;
		return true;
	}
	return false;
}

/*
 * Appends all the rules, as @head says; a leading '-' inverts its KTRACE_RULE_ENABLE. After an error
 * the scanner stands at the bad rule, and a second call goes on behind it.
 */
int ktrace_rules_parse(struct ktrace_rules *rules, struct ktrace_rules_scanner *scanner,
		       const struct ktrace_rule *head)
{
	while (ktrace_rules_scan(scanner)) {
		struct ktrace_rule rule = *head;
		int err;

		if (memchr(scanner->pattern, 0, scanner->length))
			return -EILSEQ;
		if (scanner->negated)
			rule.flags ^= KTRACE_RULE_ENABLE;
		err = ktrace_rules_append(rules, &rule, scanner->pattern, scanner->length);
		if (err)
			return err;
	}
	return 0;
}

const char *ktrace_rules_strerror(int error)
{
	switch (error) {
	case -EILSEQ:
		return "a rule holds a NUL byte (save the file as UTF-8, not UTF-16)";
	case -ENAMETOOLONG:
		return "a rule is longer than 1023 bytes";
	case -E2BIG:
		return "the rules take more than 256 KiB";
	default:
		return "a rule is empty, or names a vCPU above 4095";
	}
}
