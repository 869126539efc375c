/* SPDX-License-Identifier: MIT */
/*
 * One file as tokens, those of inactive #if branches too, and the edits to it. Each removal is the
 * exact inverse of an addition.
 */
#ifndef KTRACE_INSTRUMENT_SOURCE_TEXT_H
#define KTRACE_INSTRUMENT_SOURCE_TEXT_H

#include "instrument.h"

struct token {
	uint32_t start;
	uint32_t end;
	bool is_comment;
	bool starts_line; /* lines that a backslash joins are one */
	bool in_directive;
	bool starts_directive;
};

struct text {
	const char *bytes;
	uint32_t size;
	uint32_t start; /* after a byte order mark */
	struct token *tokens; /* and an empty one at the end */
	uint32_t count;
};

/* source_text.c */
void text_load(struct text *text, CXTranslationUnit unit, CXFile file);
bool text_is(const struct text *text, uint32_t token, const char *word);
/* The first token that starts at or after @offset. */
uint32_t text_token_at(const struct text *text, uint32_t offset);
/* The first token after @token that is no comment. */
uint32_t text_next(const struct text *text, uint32_t token);
/* Just after the line that @token is on, whose line break it stores in @newline. */
uint32_t text_line_end(const struct text *text, uint32_t token, const char **newline);
uint32_t text_line_start(const struct text *text, uint32_t offset);
/* Where the blanks at @offset end. */
uint32_t text_skip_blanks(const struct text *text, uint32_t offset);
/* Makes @edit remove these bytes, and their line if nothing else is on it. */
void text_remove(const struct text *text, uint32_t start, uint32_t end, struct finding *edit);

/* marker.c. A body is given by its opening brace's token, and the offset at which it ends. */
bool marker_is_in(const struct text *text, uint32_t brace, uint32_t end);
/* Why the line would not compile there, or NULL. */
const char *marker_obstacle(const struct text *text, uint32_t brace, uint32_t end);
void marker_add(const struct text *text, uint32_t brace, struct finding *edit);
/* These two return false unless there is such a thing at @token. */
bool marker_remove(const struct text *text, uint32_t token, struct finding *edit);

/* include.c */
bool include_remove(const struct text *text, uint32_t token, struct finding *edit);
/* Returns false if <ktrace.h> is always included before @offset. */
bool include_add(const struct text *text, uint32_t offset, struct finding *edit);
bool include_is_present(const struct text *text);
/* Whether other ktrace macros are used, with no #include but the added one. */
bool include_is_relied_on(const struct text *text);

#endif
