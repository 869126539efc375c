// SPDX-License-Identifier: MIT
/* The #include that the lines need. A comment tells an added one from the file's own. */
#include "source_text.h"

static bool is_directive(const struct text *text, uint32_t token, const char *name)
{
	return text->tokens[token].starts_directive && text_is(text, token + 1, name);
}

/* How the directive at @token, if any, changes the depth of #if. */
static int nesting(const struct text *text, uint32_t token)
{
	return is_directive(text, token, "if") + is_directive(text, token, "ifdef") +
	       is_directive(text, token, "ifndef") - is_directive(text, token, "endif");
}

static bool includes_ktrace(const struct text *text, uint32_t token)
{
	return is_directive(text, token, "include") &&
	       (text_is(text, token + 2, "\"ktrace.h\"") ||
		(text_is(text, token + 2, "<") && text_is(text, token + 3, "ktrace") &&
		 text_is(text, token + 4, ".") && text_is(text, token + 5, "h")));
}

static bool is_added(const struct text *text, uint32_t token)
{
	return includes_ktrace(text, token) && text_is(text, token + 7, INCLUDE_COMMENT);
}

/* 1 if one #if with no #else holds all of the code, as a header's guard does; else 0. */
static int base_depth(const struct text *text)
{
	int depth = 0, blocks = 0;

	for (uint32_t i = 0; i < text->count; i++) {
		const struct token *token = &text->tokens[i];

		if ((!depth && !token->in_directive && !token->is_comment) ||
		    (depth == 1 &&
		     (is_directive(text, i, "else") || is_directive(text, i, "elif"))))
			return 0;
		blocks += !depth && nesting(text, i) > 0;
		depth += nesting(text, i);
	}
	return blocks == 1;
}

static bool is_included_before(const struct text *text, int base, uint32_t offset)
{
	int depth = 0;

	for (uint32_t i = 0; text->tokens[i].start < offset; i++) {
		depth += nesting(text, i);
		if (depth <= base && includes_ktrace(text, i))
			return true;
	}
	return false;
}

/*
 * The directive to go after, or .count for none. It comes before any code, outside any #if, and
 * after the other includes: projects have headers and macros that must come first.
 */
static uint32_t last_leading_directive(const struct text *text, int base)
{
	uint32_t last = text->count, last_include = text->count;
	int depth = 0;

	for (uint32_t i = 0; text->tokens[i].in_directive || text->tokens[i].is_comment; i++) {
		depth += nesting(text, i);
		if (!text->tokens[i].starts_directive || depth != base)
			continue;
		last = i;
		if (is_directive(text, i, "include") || is_directive(text, i, "endif"))
			last_include = i;
	}
	return last_include < text->count ? last_include : last;
}

/* After the comments at the top, where an empty line shows that they are about the whole file. */
static uint32_t top_of_file(const struct text *text, const char **newline)
{
	text_line_end(text, 0, newline);
	for (uint32_t i = 0; text->tokens[i].is_comment; i++) {
		uint32_t end = text_line_end(text, i, newline);

		if (text->tokens[i + 1].starts_line &&
		    end < text_line_start(text, text->tokens[i + 1].start))
			return end;
	}
	return text->start;
}

bool include_add(const struct text *text, uint32_t offset, struct finding *edit)
{
	int base = base_depth(text);
	uint32_t after = last_leading_directive(text, base);
	const char *newline;

	if (is_included_before(text, base, offset))
		return false;
	edit->offset = after < text->count ? text_line_end(text, after, &newline) :
					     top_of_file(text, &newline);
	edit->place = edit->offset;
	snprintf(edit->text, sizeof(edit->text), INCLUDE_LINE "%s", newline);
	return true;
}

bool include_remove(const struct text *text, uint32_t token, struct finding *edit)
{
	if (!is_added(text, token))
		return false;
	text_remove(text, text->tokens[token].start, text->tokens[token + 7].end, edit);
	return true;
}

bool include_is_present(const struct text *text)
{
	for (uint32_t i = 0; i < text->count; i++) {
		if (includes_ktrace(text, i))
			return true;
	}
	return false;
}

bool include_is_relied_on(const struct text *text)
{
	bool used = false;

	for (uint32_t i = 0; i < text->count; i++) {
		const struct token *token = &text->tokens[i];

		if (includes_ktrace(text, i) && !is_added(text, i))
			return false;
		used |= token->end - token->start > 7 &&
			!memcmp(text->bytes + token->start, "KTRACE_", 7) &&
			!text_is(text, i, MARKER_NAME);
	}
	return used;
}
