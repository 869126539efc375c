// SPDX-License-Identifier: MIT
/* The KTRACE_FUNCTION(); line. */
#include "source_text.h"

#define MAX_INDENT 200

bool marker_is_in(const struct text *text, uint32_t brace, uint32_t end)
{
	int depth = 0;

	for (uint32_t i = brace; i < text->count && text->tokens[i].start < end; i++) {
		if (text->tokens[i].in_directive)
			continue;
		depth += text_is(text, i, "{") - text_is(text, i, "}");
		if (depth == 1 && text_is(text, i, MARKER_NAME))
			return true;
	}
	return false;
}

const char *marker_obstacle(const struct text *text, uint32_t brace, uint32_t end)
{
	uint32_t first = text_next(text, brace);

	if (text_is(text, first, "__label__"))
		return "__label__ has to come first";
	if (text_is(text, first, "#") && text_is(text, first + 1, "pragma") &&
	    (text_is(text, first + 2, "STDC") || text_is(text, first + 2, "float_control") ||
	     (text_is(text, first + 2, "clang") && text_is(text, first + 3, "fp"))))
		return "its #pragma has to come first";
	for (uint32_t i = brace; i < text->count && text->tokens[i].start < end; i++) {
		if (text_is(text, i, "musttail") || text_is(text, i, "MUSTTAIL"))
			return "it has to end in a tail call";
	}
	return NULL;
}

static int indent_of(const struct text *text, uint32_t token, const char **blanks)
{
	uint32_t line = text_line_start(text, text->tokens[token].start);

	*blanks = text->bytes + line;
	return ktrace_min(text_skip_blanks(text, line) - line, MAX_INDENT);
}

/* As the first statement is indented; or else one step further than the brace's line. */
static void add_on_own_line(const struct text *text, uint32_t brace, struct finding *edit)
{
	const char *outer_blanks, *blanks, *newline, *step = "";
	int outer = indent_of(text, brace, &outer_blanks), length;
	uint32_t first = text_next(text, brace);

	while (text->tokens[first].in_directive)
		first = text_next(text, first);
	length = indent_of(text, first, &blanks);
	if (text_is(text, first, "}") || !length || (length == outer && *blanks == *outer_blanks)) {
		blanks = text_is(text, first, "}") ? blanks : outer_blanks;
		length = text_is(text, first, "}") ? length : outer;
		step = memchr(text->bytes, '\t', text->size) ? "\t" : "    ";
	}
	edit->offset = text_line_end(text, brace, &newline);
	snprintf(edit->text, sizeof(edit->text), "%.*s%s" MARKER "%s", length, blanks, step,
		 newline);
}

void marker_add(const struct text *text, uint32_t brace, struct finding *edit)
{
	uint32_t next = brace + 1;

	while (text->tokens[next].is_comment && !text->tokens[next].starts_line)
		next++;
	if (text->tokens[next].starts_line) {
		add_on_own_line(text, brace, edit);
		return;
	}
	edit->offset = text->tokens[brace].end;
	strcpy(edit->text, text->bytes[edit->offset] == ' ' ? " " MARKER : MARKER);
}

bool marker_remove(const struct text *text, uint32_t token, struct finding *edit)
{
	if (text->tokens[token].in_directive || !text_is(text, token, MARKER_NAME) ||
	    !text_is(text, token + 1, "(") || !text_is(text, token + 2, ")") ||
	    !text_is(text, token + 3, ";"))
		return false;
	text_remove(text, text->tokens[token].start, text->tokens[token + 3].end, edit);
	return true;
}
