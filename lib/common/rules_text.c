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

/* Steps over one line or list item, and returns where it ends. */
static const char *take_item(struct ktrace_rules_scanner *scanner)
{
	const char *end = scanner->at;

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
