// SPDX-License-Identifier: MIT
/* From what a macro leaves in a site to an event's description. */
#include <stdio.h>

#include "arch.h"
#include "common/format/plan.h"
#include "site.h"

#define SAME(a, b) _Static_assert((int)(a) == (int)(b), #a " is passed on as " #b)

SAME(KTRACE_SITE_INSTANT, KTRACE_KIND_INSTANT);
SAME(KTRACE_SITE_PRINT, KTRACE_KIND_PRINT);
SAME(KTRACE_SITE_COUNTER, KTRACE_KIND_COUNTER);
SAME(KTRACE_SITE_BEGIN, KTRACE_KIND_BEGIN);
SAME(KTRACE_SITE_END, KTRACE_KIND_END);
SAME(KTRACE_SITE_FLOW_BEGIN, KTRACE_KIND_FLOW_BEGIN);
SAME(KTRACE_SITE_FLOW_STEP, KTRACE_KIND_FLOW_STEP);
SAME(KTRACE_SITE_FLOW_END, KTRACE_KIND_FLOW_END);
SAME(KTRACE_SITE_GATE, KTRACE_KIND_GATE);
SAME(KTRACE_SITE_DEFAULT_ON, KTRACE_SCHEMA_DEFAULT_ON);
SAME(KTRACE_SITE_UNAVAILABLE, KTRACE_SCHEMA_UNAVAILABLE);
SAME(KTRACE_SITE_VCPU, KTRACE_SCHEMA_VCPU);
SAME(KTRACE_SITE_BRACES, KTRACE_SCHEMA_BRACES);
SAME(KTRACE_SITE_ASYNC, KTRACE_SCHEMA_ASYNC);
SAME(KTRACE_VALUE_UNSIGNED, KTRACE_TYPE_UNSIGNED);
SAME(KTRACE_VALUE_SIGNED, KTRACE_TYPE_SIGNED);
SAME(KTRACE_VALUE_HEX, KTRACE_TYPE_HEX);
SAME(KTRACE_VALUE_BOOL, KTRACE_TYPE_BOOL);
SAME(KTRACE_VALUE_POINTER, KTRACE_TYPE_POINTER);
SAME(KTRACE_VALUE_DOUBLE, KTRACE_TYPE_DOUBLE);
SAME(KTRACE_VALUE_FLOAT, KTRACE_TYPE_FLOAT);
SAME(KTRACE_VALUE_ERRNO, KTRACE_TYPE_ERRNO);
SAME(KTRACE_VALUE_STRING, KTRACE_TYPE_STRING);
SAME(KTRACE_VALUE_BYTES, KTRACE_TYPE_BYTES);

static const char *next_string(const char *string)
{
	return string + strlen(string) + 1;
}

/* The values that the program passes. */
static unsigned int count_values(__u64 types)
{
	unsigned int count = 0;

	for (; types && (types & 15) != KTRACE_VALUE_ERRNO; types >>= 4)
		count++;
	return count;
}

static unsigned int count_labels(const struct ktrace_site *site)
{
	if (site->flags & KTRACE_SITE_PACKED)
		return 0;
	return site->text_size ?: count_values(site->types);
}

const char *ktrace_site_format(const struct ktrace_site *site)
{
	unsigned int skip = 3 + count_labels(site);
	const char *text = site->text;

	while (skip--)
		text = next_string(text);
	return text;
}

static bool is_word_character(char c)
{
	return (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_';
}

/* The end of the macro argument at @at. As in the preprocessor, only parentheses hide a comma. */
static const char *argument_end(const char *at)
{
	int depth = 0;

	while (*at && (*at != ',' || depth)) {
		char c = *at++;

		if (c == '"' || c == '\'') {
			while (*at && *at != c)
				at += at[0] == '\\' && at[1] ? 2 : 1;
			at += *at != '\0';
		} else if (is_word_character(c)) {
			/* In a number, a quote separates digits. */
			while (is_word_character(*at) || (*at == '\'' && c <= '9'))
				at++;
		}
		depth += (c == '(') - (c == ')');
	}
	return at;
}

/* An expression can be any length, and that must not cost its event. */
static void copy_name(char *name, const char *at, const char *end)
{
	size_t length;

	at += strspn(at, " ");
	while (end > at && end[-1] == ' ')
		end--;
	length = ktrace_min(end - at, KTRACE_MAX_NAME);
	memcpy(name, at, length);
	name[length] = '\0';
	if (at + length < end)
		memcpy(name + length - 3, "...", 4);
}

/* One macro may have stood for several arguments, and then this differs from the number of labels. */
static unsigned int count_arguments(const char *source)
{
	unsigned int count = *source != '\0';

	for (; *(source = argument_end(source)); source++)
		count++;
	return count;
}

/* Whether the text leaves a bracket open. A '<' after a blank is taken for a comparison. */
static bool is_unfinished(const char *start, const char *end)
{
	const char *at;
	int depth = 0;

	for (at = start; at < end; at++) {
		if (*at == '[' || *at == '{' ||
		    (*at == '<' && at > start && at[-1] != ' ' && at[-1] != '<' && at[1] != '<' &&
		     at[1] != '='))
			depth++;
		else if (*at == ']' || *at == '}' || (*at == '>' && depth && at[-1] != '-'))
			depth--;
	}
	return depth > 0;
}

/* What a programmer wrote for one value, or for a C++ parameter pack. The text may be empty. */
struct argument {
	const char *label;
	const char *start;
	const char *end;
};

static bool is_pack(const char *start, const char *end)
{
	while (end > start && end[-1] == ' ')
		end--;
	return end - start > 3 && !memcmp(end - 3, "...", 3);
}

static bool has_pack(const char *source)
{
	const char *end = argument_end(source);

	while (*end && !is_pack(source, end))
		end = argument_end(end + 1);
	return is_pack(source, end);
}

/* Lists the arguments after a flow's ID, and returns their number. */
static int split_arguments(const struct ktrace_site *site, const char *source,
			   struct argument *arguments)
{
	bool has_id = site->text_size && site->kind >= KTRACE_SITE_FLOW_BEGIN &&
		      site->kind <= KTRACE_SITE_FLOW_END;
	int n, labels = count_labels(site), surplus = labels - (int)count_values(site->types);
	bool has_source = count_arguments(source) == count_labels(site) + has_id;
	/* The NUL that ends the source text serves as the ID's label. */
	const char *label = next_string(source) - has_id;

	if (has_pack(source)) {
		if (!has_source)
			return 0;
		surplus = labels;
	}
	labels += has_id;
	for (n = -has_id; labels-- && n < KTRACE_MAX_FIELDS; n++, label = next_string(label)) {
		const char *end = has_source ? argument_end(source) : source;

		/* In C++, a value such as f<1, 2>() has an empty label for each of its parts. */
		while (labels && surplus > 0 && !label[0] && !label[1] &&
		       (!has_source || is_unfinished(source, end))) {
			end = has_source ? argument_end(end + 1) : source;
			label++;
			labels--;
			surplus--;
		}
		if (n >= 0)
			arguments[n] = (struct argument){ label, source, end };
		source = end + has_source;
	}
	return n;
}

/* Names each value by its label, or else by its source text, or else by its place. */
static void name_fields(const struct ktrace_site *site, const char *source, const char **fields,
			struct ktrace_field_names *names)
{
	struct argument arguments[KTRACE_MAX_FIELDS];
	int n = split_arguments(site, source, arguments), count = count_values(site->types);
	int i, before = 0, after = 0;

	/* Only the arguments before the first pack and after the last have a known place. */
	while (before < n && !is_pack(arguments[before].start, arguments[before].end))
		before++;
	while (after < n && !is_pack(arguments[n - 1 - after].start, arguments[n - 1 - after].end))
		after++;
	if (before == n ? n != count : before + after > count)
		before = after = 0;
	for (i = 0; i < count; i++) {
		struct argument argument = { .label = "" };

		if (i < before)
			argument = arguments[i];
		else if (i >= count - after)
			argument = arguments[n - count + i];
		if (argument.start != argument.end)
			copy_name(names->text[i], argument.start, argument.end);
		else if (!*argument.label)
			snprintf(names->text[i], sizeof(names->text[i]), "arg%d", i);
		fields[i] = *argument.label ? argument.label : names->text[i];
	}
}

static unsigned int string_type(const struct ktrace_format_use *use, unsigned int i)
{
	if (use->wide)
		return KTRACE_VALUE_WIDE_STRING;
	if (use->precision_from >= 0 && use->precision_from + 1U == i)
		return KTRACE_VALUE_STAR_STRING;
	if (use->precision_from >= 0 || use->precision != KTRACE_NO_PRECISION)
		return KTRACE_VALUE_BOUNDED_STRING;
	return KTRACE_VALUE_STRING;
}

/* A pointer is read through only if printf would, and only as far. Doing this twice is harmless. */
static void follow_format(struct ktrace_site *site, unsigned int count, const char *format)
{
	struct ktrace_format_plan plan;
	__u64 types = 0;
	unsigned int i;

	ktrace_format_plan(&plan, format);
	for (i = 0; i < count; i++) {
		__u64 type = site->types >> 4 * i & 15;

		if (type == KTRACE_VALUE_POINTER || type == KTRACE_VALUE_STRING) {
			if (plan.uses[i].string)
				type = string_type(&plan.uses[i], i);
			else if (plan.uses[i].address || site->kind == KTRACE_SITE_PRINT)
				type = KTRACE_VALUE_POINTER;
		}
		types |= type << 4 * i;
	}
	if (plan.uses_errno && count < KTRACE_MAX_FIELDS)
		types |= (__u64)KTRACE_VALUE_ERRNO << 4 * count;
	site->types = types;
}

static bool suits_short_strings(const struct ktrace_site *site)
{
	unsigned int values = 0, strings = 0;
	__u64 types;

	if (site->flags & KTRACE_SITE_VCPU ||
	    (site->kind != KTRACE_SITE_BEGIN && ktrace_site_has_lead(site)))
		return false;
	for (types = site->types; types; types >>= 4, values++) {
		if ((types & 15) == KTRACE_VALUE_STRING)
			strings++;
		else if ((types & 15) >= KTRACE_VALUE_ERRNO)
			return false;
	}
	return values && strings <= KTRACE_SHORT_STRINGS && values <= KTRACE_SHORT_VALUES;
}

/* Lists the field types, and decides which way the site's values take. */
static void plan_capture(struct ktrace_site *site, struct ktrace_desc *desc)
{
	unsigned int words = site->kind != KTRACE_SITE_BEGIN && ktrace_site_has_lead(site);
	unsigned int variable = 0, plan = 0;
	bool direct = !(site->flags & KTRACE_SITE_VCPU);
	__u64 types;

	desc->nr_fields = 0;
	for (types = site->types; types; types >>= 4, words++) {
		unsigned int type = types & 15;

		desc->types[desc->nr_fields++] = ktrace_field_type(type);
		if (type < KTRACE_VALUE_ERRNO)
			continue;
		if (type == KTRACE_VALUE_STRING)
			variable = KTRACE_PLAN_STRING | words << KTRACE_PLAN_SLOT_SHIFT;
		else if (type == KTRACE_VALUE_BYTES || type == KTRACE_VALUE_TEXT)
			variable = KTRACE_PLAN_BYTES | words << KTRACE_PLAN_SLOT_SHIFT;
		else
			direct = false;
		if (type >= KTRACE_VALUE_BOUNDED_STRING)
			plan = KTRACE_PLAN_FORMAT;
		direct = direct && KTRACE_TYPES_ARE_PLAIN_(types >> 4);
	}
	site->plan = direct ? KTRACE_PLAN_DIRECT | variable | words : plan;
	if (suits_short_strings(site))
		site->plan |= KTRACE_PLAN_SHORT | words;
}

/* @desc points into the site's text and into @names. */
static void describe(struct ktrace_site *site, struct ktrace_desc *desc,
		     struct ktrace_field_names *names)
{
	unsigned int count = count_values(site->types);

	desc->kind = site->kind;
	desc->flags = site->flags;
	desc->line = site->line;
	desc->name = site->name;
	desc->category = site->text;
	desc->file = next_string(desc->category);
	name_fields(site, next_string(desc->file), desc->fields, names);
	desc->format = ktrace_site_format(site);
	if (*desc->format && !(site->flags & KTRACE_SITE_BRACES))
		follow_format(site, count, desc->format);
	plan_capture(site, desc);
	if (desc->nr_fields > count)
		desc->fields[count] = "errno";
}

/* The text is already a schema's strings. */
static int copy_packed(struct ktrace_site *site, char *schema)
{
	struct ktrace_schema head = { .kind = site->kind,
				      .flags = site->flags & ~KTRACE_SITE_PACKED,
				      .line = site->line };
	size_t size = ktrace_round_up(sizeof(head) + site->text_size, 8);
	struct ktrace_desc desc;

	if (size > KTRACE_MAX_SCHEMA)
		return -E2BIG;
	memset(desc.types, 0, sizeof(desc.types));
	plan_capture(site, &desc);
	head.size = size;
	head.nr_fields = desc.nr_fields;
	memcpy(head.types, desc.types, sizeof(head.types));
	memset(schema + size - 8, 0, 8);
	memcpy(schema, &head, sizeof(head));
	memcpy(schema + sizeof(head), site->text, site->text_size);
	return (int)size;
}

/*
 * Readies the site for capturing, and writes its schema into KTRACE_MAX_SCHEMA bytes. @names is
 * working space. Returns the size or a negative errno.
 */
int ktrace_site_pack(struct ktrace_site *site, void *schema, struct ktrace_field_names *names)
{
	struct ktrace_desc desc;

	if (site->flags & KTRACE_SITE_PACKED)
		return copy_packed(site, schema);
	describe(site, &desc, names);
	return ktrace_schema_pack(schema, KTRACE_MAX_SCHEMA, &desc);
}
