// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdlib.h>

#include "formats.h"

/* The line that starts with @key, less the key; or nothing. */
static struct ktrace_slice line_after(struct ktrace_slice text, const char *key)
{
	while (text.at < text.end) {
		struct ktrace_slice line = ktrace_slice_split(&text, "\n");

		if (ktrace_slice_skip(&line, key))
			return line;
	}
	return text;
}

static bool take_number(struct ktrace_slice *line, const char *key, __u32 *result)
{
	__u64 number;

	ktrace_slice_split(line, key);
	if (!ktrace_slice_number(line, 10, &number) || number > INT32_MAX)
		return false;
	*result = number;
	return true;
}

static bool is_integer_size(__u32 size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static __u32 type_of(struct ktrace_slice declaration, struct ktrace_slice type, __u32 size,
		     bool is_signed)
{
	bool is_pointer = ktrace_slice_has(type, "*");

	if (ktrace_slice_has(declaration, "[") || ktrace_slice_has(type, "_loc ") ||
	    !is_integer_size(size)) {
		bool is_text = ktrace_slice_has(type, "char") &&
			       !ktrace_slice_has(type, "unsigned") && !is_pointer;

		return is_text ? KTRACE_TYPE_STRING : KTRACE_TYPE_BYTES;
	}
	if (is_pointer)
		return KTRACE_TYPE_POINTER;
	return is_signed ? KTRACE_TYPE_SIGNED : KTRACE_TYPE_UNSIGNED;
}

/* As in "field:char comm[16];	offset:8;	size:16;	signed:0;". */
static bool parse_field(struct ktrace_slice line, struct ktrace_kernel_field *field)
{
	struct ktrace_slice declaration, type, name;
	__u32 is_signed = 0;

	ktrace_slice_trim(&line);
	if (!ktrace_slice_skip(&line, "field:"))
		return false;
	declaration = ktrace_slice_split(&line, ";");
	ktrace_slice_trim(&declaration);
	name = declaration;
	while (name.at < name.end && name.end[-1] == ']')
		name.end = memrchr(name.at, '[', ktrace_slice_length(name)) ?: name.at;
	name.at = name.end;
	while (name.at > declaration.at && (isalnum((__u8)name.at[-1]) || name.at[-1] == '_'))
		name.at--;
	type = (struct ktrace_slice){ declaration.at, name.at };
	field->name = name;
	if (name.at == name.end || ktrace_slice_skip(&name, "common_") ||
	    !take_number(&line, "offset:", &field->offset) ||
	    !take_number(&line, "size:", &field->size))
		return false;
	take_number(&line, "signed:", &is_signed);
	field->type = type_of(declaration, type, field->size, is_signed);
	field->is_relative = ktrace_slice_has(type, "__rel_loc");
	field->is_dynamic = field->is_relative || ktrace_slice_has(type, "__data_loc");
	field->word_end = field->offset + field->size;
	if (!is_integer_size(field->size) || field->word_end < 8 || field->big_endian)
		field->word_end = UINT32_MAX;
	return true;
}

/* Returns how many there are, and stores them unless @fields is NULL. */
static __u32 parse_fields(struct ktrace_slice text, bool big_endian,
			  struct ktrace_kernel_field *fields)
{
	struct ktrace_kernel_field field = { .big_endian = big_endian };
	__u32 count = 0;

	while (text.at < text.end && count < KTRACE_READ_MAX_FIELDS) {
		if (!parse_field(ktrace_slice_split(&text, "\n"), &field))
			continue;
		if (fields)
			fields[count] = field;
		count++;
	}
	return count;
}

int ktrace_kernel_formats_add(struct ktrace_kernel_formats *formats, const char *system,
			      const char *text, size_t length)
{
	struct ktrace_slice whole = { text, text + length }, number = line_after(whole, "ID: ");
	__u32 count = parse_fields(whole, false, NULL);
	struct ktrace_kernel_format *format;
	char *copy;
	__u64 id;

	if (!ktrace_slice_number(&number, 10, &id) ||
	    !ktrace_slice_length(line_after(whole, "name: ")))
		return -EBADMSG;
	if (ktrace_map_get(&formats->by_id, id))
		return 0;
	format = malloc(sizeof(*format) + count * sizeof(format->fields[0]) + length +
			strlen(system) + 1);
	if (!format || ktrace_map_set(&formats->by_id, id, format)) {
		free(format);
		return -ENOMEM;
	}
	copy = (char *)(format->fields + count);
	whole = (struct ktrace_slice){ copy, mempcpy(copy, text, length) };
	format->system = strcpy(copy + length, system);
	format->text = whole;
	format->name = line_after(whole, "name: ");
	format->nr_fields = parse_fields(whole, formats->big_endian, format->fields);
	ktrace_slice_split(&whole, "\nprint fmt: ");
	format->print = whole;
	return 0;
}

void ktrace_kernel_formats_clear(struct ktrace_kernel_formats *formats)
{
	ktrace_map_clear(&formats->by_id, free);
}

const struct ktrace_kernel_field *ktrace_kernel_field(const struct ktrace_kernel_format *format,
						      struct ktrace_slice name)
{
	__u32 i;

	for (i = 0; i < format->nr_fields; i++) {
		struct ktrace_slice own = format->fields[i].name;

		if (ktrace_slice_length(own) == ktrace_slice_length(name) &&
		    !memcmp(own.at, name.at, ktrace_slice_length(name)))
			return &format->fields[i];
	}
	return NULL;
}

__u64 ktrace_kernel_any_number(const struct ktrace_kernel_field *field,
			       const struct ktrace_kernel_record *record)
{
	unsigned int unused = 64 - 8 * field->size;
	__u64 number;

	if (!is_integer_size(field->size) || field->offset + field->size > record->size)
		return 0;
	number = ktrace_kernel_word(record->data + field->offset, field->size, field->big_endian);
	if (field->type == KTRACE_TYPE_SIGNED)
		return (__s64)(number << unused) >> unused;
	return number;
}

bool ktrace_kernel_next_argument(struct ktrace_slice *arguments, struct ktrace_slice *argument)
{
	const char *at = arguments->at;
	bool is_quoted = false;
	long depth = 0;

	if (at == arguments->end)
		return false;
	for (; at < arguments->end && (*at != ',' || is_quoted || depth); at++) {
		if (*at == '\\' && at + 1 < arguments->end)
			at++;
		else if (*at == '"')
			is_quoted = !is_quoted;
		else if (!is_quoted)
			depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
	}
	*argument = (struct ktrace_slice){ arguments->at, at };
	arguments->at = at + (at < arguments->end);
	return true;
}

/* Whether @argument is the field and nothing else, but for brackets and a cast to a pointer. */
static bool is_field(const struct ktrace_kernel_format *format, struct ktrace_slice argument,
		     const struct ktrace_kernel_field *field)
{
	struct ktrace_slice name;

	while (ktrace_slice_skip(&argument, " ") || ktrace_slice_skip(&argument, "(void *)") ||
	       ktrace_slice_skip(&argument, "("))
		;
	if (!ktrace_slice_skip(&argument, "REC->") || !ktrace_slice_word(&argument, &name))
		return false;
	while (ktrace_slice_skip(&argument, ")") || ktrace_slice_skip(&argument, "\n"))
		;
	return argument.at == argument.end && ktrace_kernel_field(format, name) == field;
}

char ktrace_kernel_conversion(const struct ktrace_kernel_format *format,
			      const struct ktrace_kernel_field *field)
{
	struct ktrace_slice arguments = format->print, text, argument;

	if (!ktrace_kernel_next_argument(&arguments, &text))
		return 0;
	for (;;) {
		ktrace_slice_split(&text, "%");
		if (ktrace_slice_skip(&text, "%"))
			continue;
		for (; text.at < text.end && strchr("#-+ .*0123456789hlLz", *text.at); text.at++) {
			if (*text.at == '*')
				ktrace_kernel_next_argument(&arguments, &argument);
		}
		if (text.end - text.at < 2 || !ktrace_kernel_next_argument(&arguments, &argument))
			return 0;
		if (!is_field(format, argument, field))
			continue;
		if (*text.at == 'p' && strchr("sSfF", text.at[1]))
			return 'F';
		return *text.at;
	}
}
