// SPDX-License-Identifier: MIT
#include "source_text.h"

static bool is_newline(char c)
{
	return c == '\n' || c == '\r';
}

static uint32_t newline_length(const struct text *text, uint32_t at)
{
	if (at >= text->size || !is_newline(text->bytes[at]))
		return 0;
	return text->size - at >= 2 && !memcmp(text->bytes + at, "\r\n", 2) ? 2 : 1;
}

uint32_t text_skip_blanks(const struct text *text, uint32_t offset)
{
	while (offset < text->size && (text->bytes[offset] == ' ' || text->bytes[offset] == '\t'))
		offset++;
	return offset;
}

/* The first line break between two tokens that no backslash hides, or @end. */
static uint32_t find_break(const struct text *text, uint32_t at, uint32_t end)
{
	while (at < end && !is_newline(text->bytes[at])) {
		if (text->bytes[at++] == '\\') {
			at = text_skip_blanks(text, at);
			at += newline_length(text, at);
		}
	}
	return ktrace_min(at, end);
}

static void mark_lines(struct text *text)
{
	bool in_directive = false, has_code = false;
	uint32_t end = text->start;

	for (uint32_t i = 0; i < text->count; i++) {
		struct token *token = &text->tokens[i];

		token->starts_line = !i || find_break(text, end, token->start) < token->start;
		if (token->starts_line)
			in_directive = has_code = false;
		token->starts_directive = !has_code && text_is(text, i, "#");
		in_directive |= token->starts_directive;
		has_code |= !token->is_comment;
		token->in_directive = in_directive;
		end = token->end;
	}
	text->tokens[text->count] =
		(struct token){ .start = text->size, .end = text->size, .starts_line = true };
}

void text_load(struct text *text, CXTranslationUnit unit, CXFile file)
{
	CXToken *tokens;
	size_t size = 0;

	text->bytes = clang.getFileContents(unit, file, &size);
	text->size = size;
	text->start = size >= 3 && !memcmp(text->bytes, "\xef\xbb\xbf", 3) ? 3 : 0;
	clang.tokenize(unit,
		       clang.getRange(clang.getLocationForOffset(unit, file, 0),
				      clang.getLocationForOffset(unit, file, size)),
		       &tokens, &text->count);
	text->tokens = cli_need(calloc(text->count + 1, sizeof(*text->tokens)));
	for (uint32_t i = 0; i < text->count; i++) {
		CXSourceRange extent = clang.getTokenExtent(unit, tokens[i]);

		text->tokens[i].start = libclang_offset(clang.getRangeStart(extent), NULL);
		text->tokens[i].end = libclang_offset(clang.getRangeEnd(extent), NULL);
		text->tokens[i].is_comment = clang.getTokenKind(tokens[i]) == CXToken_Comment;
	}
	clang.disposeTokens(unit, tokens, text->count);
	mark_lines(text);
}

bool text_is(const struct text *text, uint32_t token, const char *word)
{
	return token < text->count &&
	       text->tokens[token].end - text->tokens[token].start == strlen(word) &&
	       !memcmp(text->bytes + text->tokens[token].start, word, strlen(word));
}

uint32_t text_token_at(const struct text *text, uint32_t offset)
{
	uint32_t low = 0, high = text->count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (text->tokens[middle].start < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint32_t text_next(const struct text *text, uint32_t token)
{
	while (token < text->count && text->tokens[++token].is_comment) {
	}
	return token;
}

uint32_t text_line_end(const struct text *text, uint32_t token, const char **newline)
{
	uint32_t at, length;

	while (!text->tokens[token + 1].starts_line)
		token++;
	at = find_break(text, text->tokens[token].end, text->tokens[token + 1].start);
	length = newline_length(text, at);
	*newline = length == 2 ? "\r\n" : length && text->bytes[at] == '\r' ? "\r" : "\n";
	return at + length;
}

uint32_t text_line_start(const struct text *text, uint32_t offset)
{
	while (offset > text->start && !is_newline(text->bytes[offset - 1]))
		offset--;
	return offset;
}

void text_remove(const struct text *text, uint32_t start, uint32_t end, struct finding *edit)
{
	uint32_t line = text_line_start(text, start), after = text_skip_blanks(text, end);
	bool is_first = text_skip_blanks(text, line) == start;

	if (is_first && newline_length(text, after)) {
		start = line;
		end = after + newline_length(text, after);
	} else if (is_first) {
		end = after;
	} else if (text->bytes[start - 1] == ' ') {
		start--;
	}
	edit->place = edit->offset = start;
	edit->length = end - start;
}
