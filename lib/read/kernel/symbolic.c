// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#include "symbolic.h"

#define LOOK_UP "__print_symbolic"
#define MAX_DEPTH 64
#define MAX_NAMES 4096

struct value {
	__u64 number;
	struct ktrace_slice name; /* if it is a string: from its first quote to its last */
	bool is_unknown; /* it uses something that only the kernel could work out */
};

struct parser {
	struct ktrace_slice text;
	const struct ktrace_kernel_format *format;
	const struct ktrace_kernel_record *record;
	unsigned int depth;
};

/* The longer of two that start alike comes first. */
static const struct {
	const char *sign;
	char code;
	int precedence;
} operators[] = {
	{ "||", 'o', 1 }, { "&&", 'a', 2 }, { "|", '|', 3 },  { "&", '&', 4 }, { "==", '=', 5 },
	{ "!=", '!', 5 }, { "<<", 'l', 7 }, { ">>", 'r', 7 }, { "<", '<', 6 }, { ">", '>', 6 },
	{ "+", '+', 8 },  { "-", '-', 8 },  { "*", '*', 9 },
};

static struct value parse_choice(struct parser *parser);

static bool take(struct parser *parser, const char *token)
{
	ktrace_slice_trim(&parser->text);
	return ktrace_slice_skip(&parser->text, token);
}

static struct value give_up(struct parser *parser)
{
	parser->text.at = parser->text.end;
	return (struct value){ .is_unknown = true };
}

/* What follows "__print_symbolic(": a number, and then pairs such as { 12, "HLT" }. */
static struct value parse_look_up(struct parser *parser)
{
	struct value result = parse_choice(parser);

	while (take(parser, ",") && take(parser, "{")) {
		struct value key, name = { 0 };

		if (take(parser, "}"))
			continue;
		key = parse_choice(parser);
		if (take(parser, ","))
			name = parse_choice(parser);
		take(parser, "}");
		/* SVM's -1 is kept in a field of 32 bits. */
		if (!key.is_unknown && !result.name.at && (__u32)key.number == (__u32)result.number)
			result.name = name.name;
	}
	take(parser, ")");
	return result;
}

/* After a bracket: steps over "unsigned long)" and the like, if an operand follows. */
static bool take_cast(struct parser *parser)
{
	struct ktrace_slice text = parser->text, word;

	if (!ktrace_slice_word(&text, &word))
		return false;
	while (ktrace_slice_word(&text, &word) || ktrace_slice_skip(&text, " ") ||
	       ktrace_slice_skip(&text, "*"))
		;
	if (!ktrace_slice_skip(&text, ")"))
		return false;
	ktrace_slice_trim(&text);
	if (text.at == text.end || strchr(",)}:?", *text.at))
		return false;
	parser->text = text;
	return true;
}

static struct value parse_word(struct parser *parser)
{
	bool is_field = take(parser, "REC->");
	const struct ktrace_kernel_field *field;
	struct ktrace_slice word;

	if (!ktrace_slice_word(&parser->text, &word))
		return give_up(parser);
	if (ktrace_slice_has(word, LOOK_UP) && take(parser, "("))
		return parse_look_up(parser);
	field = is_field ? ktrace_kernel_field(parser->format, word) : NULL;
	if (!field)
		return (struct value){ .is_unknown = true };
	return (struct value){ .number = ktrace_kernel_number(field, parser->record) };
}

static struct value parse_operand(struct parser *parser)
{
	struct ktrace_slice suffix;
	struct value value = { 0 };

	if (++parser->depth > MAX_DEPTH) {
		value = give_up(parser);
	} else if (take(parser, "-")) {
		value = parse_operand(parser);
		value.number = -value.number;
	} else if (take(parser, "~")) {
		value = parse_operand(parser);
		value.number = ~value.number;
	} else if (take(parser, "\"")) {
		value.name = ktrace_slice_split(&parser->text, "\"");
		while (take(parser, "\""))
			value.name.end = ktrace_slice_split(&parser->text, "\"").end;
	} else if (!take(parser, "(")) {
		if (ktrace_slice_number(&parser->text, take(parser, "0x") ? 16 : 10, &value.number))
			ktrace_slice_word(&parser->text, &suffix);
		else
			value = parse_word(parser);
	} else if (take_cast(parser)) {
		value = parse_operand(parser);
	} else {
		value = parse_choice(parser);
		take(parser, ")");
	}
	parser->depth--;
	return value;
}

static __u64 operate(char code, __u64 left, __u64 right)
{
	/* clang-format off */
	switch (code) {
	case 'o': return left || right;
	case 'a': return left && right;
	case '|': return left | right;
	case '&': return left & right;
	case '=': return left == right;
	case '!': return left != right;
	case 'l': return left << right % 64;
	case 'r': return left >> right % 64;
	case '<': return (__s64)left < (__s64)right;
	case '>': return (__s64)left > (__s64)right;
	case '+': return left + right;
	case '-': return left - right;
	default: return left * right;
	}
	/* clang-format on */
}

/* An operand, and what operators of more than @precedence add to it. */
static struct value parse_operation(struct parser *parser, int precedence)
{
	struct value left = parse_operand(parser), right;

	for (;;) {
		struct ktrace_slice before = parser->text;
		size_t i = 0;

		while (i < KTRACE_ARRAY_SIZE(operators) && !take(parser, operators[i].sign))
			i++;
		if (i == KTRACE_ARRAY_SIZE(operators) || operators[i].precedence <= precedence) {
			parser->text = before;
			return left;
		}
		right = parse_operation(parser, operators[i].precedence);
		left.number = operate(operators[i].code, left.number, right.number);
		left.is_unknown |= right.is_unknown;
	}
}

static struct value parse_choice(struct parser *parser)
{
	struct value test = parse_operation(parser, 0), yes, no;

	if (!take(parser, "?"))
		return test;
	parser->depth++;
	yes = parse_choice(parser);
	no = take(parser, ":") ? parse_choice(parser) : give_up(parser);
	parser->depth--;
	if (test.is_unknown)
		return test;
	return test.number ? yes : no;
}

static void note_fields(struct ktrace_symbolic *symbolic, struct ktrace_slice text)
{
	while (text.at < text.end && symbolic->nr_fields < KTRACE_SYMBOLIC_FIELDS) {
		const struct ktrace_kernel_field *field = NULL;
		struct ktrace_slice name;

		ktrace_slice_split(&text, "REC->");
		if (ktrace_slice_word(&text, &name))
			field = ktrace_kernel_field(symbolic->format, name);
		if (field)
			symbolic->fields[symbolic->nr_fields++] = field;
	}
}

bool ktrace_symbolic_init(struct ktrace_symbolic *symbolic,
			  const struct ktrace_kernel_format *format)
{
	struct ktrace_slice arguments = format->print, argument;
	size_t count = 0;

	symbolic->format = format;
	while (count < KTRACE_ARRAY_SIZE(symbolic->expressions) &&
	       ktrace_kernel_next_argument(&arguments, &argument)) {
		if (!ktrace_slice_has(argument, LOOK_UP))
			continue;
		symbolic->expressions[count++] = argument;
		note_fields(symbolic, argument);
	}
	return count;
}

void ktrace_symbolic_clear(struct ktrace_symbolic *symbolic)
{
	ktrace_map_clear(&symbolic->names, free);
}

/* A macro may have put a name together from several strings, as in "KVM_EXIT_" "IO". */
static char *join_strings(struct ktrace_slice text)
{
	char name[KTRACE_MAX_NAME];
	bool is_inside = true;
	size_t length = 0;

	for (; text.at < text.end && length < sizeof(name); text.at++) {
		if (*text.at == '"')
			is_inside = !is_inside;
		else if (is_inside)
			name[length++] = *text.at;
	}
	return strndup(name, length);
}

static char *work_out(const struct ktrace_symbolic *symbolic, struct ktrace_slice expression,
		      const struct ktrace_kernel_record *record)
{
	struct parser parser = { expression, symbolic->format, record, 0 };
	struct value value = parse_choice(&parser);
	char number[sizeof("0xffffffffffffffff")];

	if (value.name.at)
		return join_strings(value.name);
	snprintf(number, sizeof(number), "0x%llx", value.number);
	return strdup(value.is_unknown ? "" : number);
}

const char *ktrace_symbolic_name(struct ktrace_symbolic *symbolic,
				 const struct ktrace_kernel_record *record)
{
	__u64 key = 0;
	char *name;
	__u32 i;

	for (i = 0; i < symbolic->nr_fields; i++)
		key = key * 0x9e3779b97f4a7c15ULL +
		      ktrace_kernel_number(symbolic->fields[i], record);
	name = ktrace_map_get(&symbolic->names, key);
	if (name)
		return name;
	name = work_out(symbolic, symbolic->expressions[0], record);
	/* On arm64 most exits are traps, and a second table names the trap's class. */
	if (name && !strcmp(name, "TRAP") && symbolic->expressions[1].at) {
		free(name);
		name = work_out(symbolic, symbolic->expressions[1], record);
	}
	if (symbolic->names.count == MAX_NAMES)
		ktrace_symbolic_clear(symbolic);
	if (name && !ktrace_map_set(&symbolic->names, key, name))
		return name;
	free(name);
	return "";
}
