// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "fields.h"

/* Free text can make a new type of every line. Past this many, types get no fields. */
#define MAX_TYPES 65536

struct ktrace_read_value *ktrace_fields_add(struct ktrace_fields *fields, struct ktrace_slice name,
					    __u32 type)
{
	__u32 i = fields->count;

	if (i == KTRACE_MAX_FIELDS)
		return NULL;
	fields->count++;
	fields->fields[i] = (struct ktrace_read_field){
		.name = ktrace_slice_copy(fields->names[i], sizeof(fields->names[i]), name),
		.type = type,
	};
	fields->values[i] = (struct ktrace_read_value){ .data = "" };
	return &fields->values[i];
}

/* Returns the type of the number that starts @token, or 0. */
static __u32 scan_number(struct ktrace_slice *token, struct ktrace_read_value *value)
{
	const char *start = token->at;
	bool negative, is_hex;
	__u64 number;

	value->u = ktrace_slice_skip(token, "true");
	if (value->u || ktrace_slice_skip(token, "false"))
		return KTRACE_TYPE_BOOL;
	if (ktrace_slice_skip(token, "(nil)"))
		return KTRACE_TYPE_HEX;
	is_hex = ktrace_slice_skip(token, "0x");
	negative = !is_hex && ktrace_slice_skip(token, "-");
	if (!ktrace_slice_number(token, is_hex ? 16 : 10, &number))
		return 0;
	value->u = number;
	if (is_hex)
		return KTRACE_TYPE_HEX;
	if (token->at < token->end && *token->at == '.') {
		token->at = start;
		return ktrace_slice_real(token, &value->d) ? KTRACE_TYPE_DOUBLE : 0;
	}
	/* Leading zeros suggest hex, which cannot be known. */
	if (start[negative] == '0' && token->at > start + negative + 1)
		return 0;
	if (!negative)
		return value->i < 0 ? KTRACE_TYPE_UNSIGNED : KTRACE_TYPE_SIGNED;
	value->u = -value->u;
	return value->i <= 0 ? KTRACE_TYPE_SIGNED : 0;
}

bool ktrace_fields_add_number(struct ktrace_fields *fields, struct ktrace_slice name,
			      struct ktrace_slice token)
{
	struct ktrace_read_value number = { .data = "" }, *value;
	__u32 type = scan_number(&token, &number);

	value = type && token.at == token.end ? ktrace_fields_add(fields, name, type) : NULL;
	if (value)
		*value = number;
	return value;
}

static struct ktrace_slice next_token(struct ktrace_slice text)
{
	struct ktrace_slice token = { text.at, text.at };

	if (ktrace_slice_skip(&text, "(nil)"))
		token.end = text.at;
	while (token.end < text.end && !strchr(" \t,;)]", *token.end))
		token.end++;
	return token;
}

/* @text follows @name. A word counts as a value only after an equals sign. */
static void guess_pair(struct ktrace_fields *fields, struct ktrace_slice name,
		       struct ktrace_slice *text)
{
	bool assigned = ktrace_slice_skip(text, "=") || ktrace_slice_skip(text, " = ");
	struct ktrace_read_value *value;
	struct ktrace_slice token;

	if (!assigned && !ktrace_slice_skip(text, ": ") && !ktrace_slice_skip(text, ":") &&
	    !ktrace_slice_skip(text, " "))
		return;
	token = next_token(*text);
	if (!ktrace_fields_add_number(fields, name, token)) {
		value = assigned ? ktrace_fields_add(fields, name, KTRACE_TYPE_STRING) : NULL;
		if (!value)
			return;
		*value = ktrace_slice_value(token);
	}
	text->at = token.end;
}

void ktrace_fields_guess(struct ktrace_fields *fields, struct ktrace_slice text)
{
	struct ktrace_slice name;

	while (text.at < text.end) {
		if (ktrace_slice_word(&text, &name))
			guess_pair(fields, name, &text);
		else if (*text.at >= '0' && *text.at <= '9')
			text.at = next_token(text).end;
		else
			text.at++;
	}
}

const struct ktrace_read_type *ktrace_fields_type_like(struct ktrace_fields *fields,
						       struct ktrace_catalog *catalog,
						       struct ktrace_read_type *model)
{
	if (catalog->types.count >= MAX_TYPES)
		fields->count = 0;
	/* Readers take a counter's first field for its value. */
	if (model->kind == KTRACE_READ_COUNTER &&
	    (!fields->count || ktrace_type_is_variable(fields->fields[0].type)))
		model->kind = KTRACE_READ_INSTANT;
	model->fields = fields->fields;
	model->nr_fields = fields->count;
	return ktrace_catalog_type(catalog, model);
}

const struct ktrace_read_type *ktrace_fields_type(struct ktrace_fields *fields,
						  struct ktrace_catalog *catalog, __u32 kind,
						  struct ktrace_slice category,
						  struct ktrace_slice name)
{
	char names[2][KTRACE_MAX_NAME + 1];
	struct ktrace_read_type model = {
		.source = KTRACE_READ_USER,
		.kind = kind,
		.category = ktrace_slice_copy(names[0], sizeof(names[0]), category),
		.name = ktrace_slice_copy(names[1], sizeof(names[1]), name),
	};

	return ktrace_fields_type_like(fields, catalog, &model);
}
