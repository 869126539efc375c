// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>

#include "common/abi/glob.h"
#include "import/fields.h"
#include "where.h"

#define MAX_NODES 256
#define MAX_GLOBBED 4096

/* A comparison is the set of outcomes that satisfy it. */
#define LESS 1
#define EQUAL 2
#define GREATER 4

enum kind {
	NODE_OR,
	NODE_AND,
	NODE_NUMBER,
	NODE_STRING,
	NODE_GLOB,
};

struct node {
	enum kind kind;
	const struct node *left;
	const struct node *right;
	char name[KTRACE_MAX_NAME + 1];
	bool is_learnt;
	unsigned int outcomes;
	long double number; /* it holds any 64-bit integer exactly */
	struct ktrace_slice string;
};

struct ktrace_where {
	const struct node *root;
	size_t count;
	struct node nodes[MAX_NODES];
	char text[]; /* strings lose their escapes in place */
};

struct parser {
	struct ktrace_where *where;
	struct ktrace_slice text;
	const char *expected; /* after a mistake */
	unsigned int depth;
};

static const struct {
	const char *sign;
	unsigned int outcomes;
} comparisons[] = {
	{ "==", EQUAL },	{ "!=", LESS | GREATER },
	{ "<=", LESS | EQUAL }, { ">=", GREATER | EQUAL },
	{ "<", LESS },		{ ">", GREATER },
};

static const struct node *parse_list(struct parser *parser, enum kind kind);

static bool take(struct parser *parser, const char *token)
{
	ktrace_slice_trim(&parser->text);
	return ktrace_slice_skip(&parser->text, token);
}

static struct node *expect(struct parser *parser, const char *what)
{
	parser->expected = what;
	return NULL;
}

static struct node *new_node(struct parser *parser)
{
	struct ktrace_where *where = parser->where;

	if (where->count == MAX_NODES)
		return expect(parser, "the end, after 128 comparisons,");
	return &where->nodes[where->count++];
}

/* What follows an opening @quote. A backslash takes the next character as it is. */
static bool parse_string(struct parser *parser, const char *quote, struct node *node)
{
	struct ktrace_slice *text = &parser->text;
	char *to = parser->where->text + (text->at - parser->where->text);

	node->string.at = to;
	while (!ktrace_slice_skip(text, quote)) {
		ktrace_slice_skip(text, "\\");
		if (text->at == text->end)
			return false;
		*to++ = *text->at++;
	}
	node->string.end = to;
	return true;
}

static bool parse_number(struct parser *parser, long double *number)
{
	struct ktrace_slice *text = &parser->text, integer;
	bool is_negative;
	__u64 whole;
	double real;

	*number = take(parser, "true");
	if (*number || take(parser, "false"))
		return true;
	integer = *text;
	is_negative = ktrace_slice_skip(&integer, "-");
	if (ktrace_slice_number(&integer, ktrace_slice_skip(&integer, "0x") ? 16 : 10, &whole) &&
	    (integer.at == integer.end || !strchr(".eE", *integer.at))) {
		*text = integer;
		*number = is_negative ? -(long double)whole : whole;
		return true;
	}
	if (!ktrace_slice_real(text, &real))
		return false;
	*number = real;
	return true;
}

static const struct node *parse_comparison(struct parser *parser)
{
	struct node *node = new_node(parser);
	struct ktrace_slice name;
	bool is_glob;
	size_t i;

	if (!node)
		return NULL;
	if (!ktrace_slice_word(&parser->text, &name))
		return expect(parser, "a field's name");
	snprintf(node->name, sizeof(node->name), "%.*s", (int)ktrace_slice_length(name), name.at);
	is_glob = take(parser, "~");
	for (i = 0; !is_glob && !node->outcomes; i++) {
		if (i == KTRACE_ARRAY_SIZE(comparisons))
			return expect(parser, "one of == != < <= > >= ~");
		if (take(parser, comparisons[i].sign))
			node->outcomes = comparisons[i].outcomes;
	}
	if (take(parser, "\"") || take(parser, "'")) {
		const char quote[] = { parser->text.at[-1], '\0' };

		node->kind = is_glob ? NODE_GLOB : NODE_STRING;
		return parse_string(parser, quote, node) ? node : expect(parser, "a closing quote");
	}
	node->kind = NODE_NUMBER;
	if (is_glob)
		return expect(parser, "a glob in quotes");
	if (!parse_number(parser, &node->number))
		return expect(parser, "a number, or a string in quotes,");
	return node;
}

static const struct node *parse_operand(struct parser *parser)
{
	const struct node *node;

	if (!take(parser, "("))
		return parse_comparison(parser);
	if (++parser->depth > MAX_NODES)
		return expect(parser, "a field's name, after 256 brackets,");
	node = parse_list(parser, NODE_OR);
	parser->depth--;
	return !node || take(parser, ")") ? node : expect(parser, "&&, || or a closing bracket");
}

/* Operands joined by && for NODE_AND, and such lists joined by || for NODE_OR. */
static const struct node *parse_list(struct parser *parser, enum kind kind)
{
	const struct node *left = kind == NODE_OR ? parse_list(parser, NODE_AND) :
						    parse_operand(parser);
	struct node *node;

	if (!left || !take(parser, kind == NODE_OR ? "||" : "&&"))
		return left;
	node = new_node(parser);
	if (!node)
		return NULL;
	node->kind = kind;
	node->left = left;
	node->right = parse_list(parser, kind);
	return node->right ? node : NULL;
}

int ktrace_where_parse(struct ktrace_where **result, const char *text,
		       char problem[KTRACE_WHERE_PROBLEM])
{
	struct ktrace_where *where = calloc(1, sizeof(*where) + strlen(text) + 1);
	struct parser parser = { .where = where };

	*result = NULL;
	if (!where)
		return -ENOMEM;
	parser.text = ktrace_slice_of(strcpy(where->text, text));
	where->root = parse_list(&parser, NODE_OR);
	if (where->root && parser.text.at == parser.text.end) {
		*result = where;
		return 0;
	}
	text += parser.text.at - where->text;
	snprintf(problem, KTRACE_WHERE_PROBLEM, "expected %s %s%.40s%s",
		 parser.expected ?: "&& or ||", *text ? "before '" : "at the end", text,
		 *text ? "'" : "");
	free(where);
	return -EINVAL;
}

void ktrace_where_free(struct ktrace_where *where)
{
	free(where);
}

static int field_index(const struct ktrace_read_type *type, const char *name)
{
	__u32 i;

	for (i = 0; i < type->nr_fields; i++) {
		if (!strcmp(type->fields[i].name, name))
			return (int)i;
	}
	return -1;
}

/* Returns the type of what all events have under @name, or 0. */
static __u32 find_common(const struct ktrace_read_event *event, const char *name,
			 struct ktrace_read_value *value)
{
	*value = ktrace_slice_value(ktrace_slice_of(event->comm));
	if (!strcmp(name, "comm"))
		return KTRACE_TYPE_STRING;
	if (!strcmp(name, "pid"))
		value->i = event->pid;
	else if (!strcmp(name, "tid"))
		value->i = event->tid;
	else if (!strcmp(name, "cpu") && event->cpu >= 0)
		value->i = event->cpu;
	else if (!strcmp(name, "vcpu") && event->vcpu >= 0)
		value->i = event->vcpu;
	else
		return 0;
	return KTRACE_TYPE_SIGNED;
}

static bool number_matches(const struct node *node, __u32 type,
			   const struct ktrace_read_value *value)
{
	long double number = value->u, wanted = node->number;

	if (type == KTRACE_TYPE_SIGNED || type == KTRACE_TYPE_ERRNO) {
		number = value->i;
	} else if (type == KTRACE_TYPE_DOUBLE || type == KTRACE_TYPE_FLOAT) {
		number = value->d;
		wanted = type == KTRACE_TYPE_FLOAT ? (float)wanted : (double)wanted;
	}
	if (number == wanted)
		return node->outcomes & EQUAL;
	if (number < wanted)
		return node->outcomes & LESS;
	return number > wanted && node->outcomes & GREATER;
}

static bool string_matches(const struct node *node, const struct ktrace_read_value *value)
{
	size_t length = ktrace_slice_length(node->string);
	const char *data = value->length ? value->data : "";
	char text[MAX_GLOBBED];
	long order;

	if (node->kind == NODE_GLOB) {
		snprintf(text, sizeof(text), "%.*s", (int)value->length, data);
		return ktrace_glob_match((struct ktrace_glob){ node->string.at, length }, text);
	}
	order = memcmp(data, node->string.at, ktrace_min(length, value->length));
	order = order ?: (long)value->length - (long)length;
	if (!order)
		return node->outcomes & EQUAL;
	return node->outcomes & (order < 0 ? LESS : GREATER);
}

static bool matches(const struct node *node, const struct ktrace_read_event *event)
{
	struct ktrace_read_value value;
	__u32 type;
	int index;

	if (node->kind == NODE_OR)
		return matches(node->left, event) || matches(node->right, event);
	if (node->kind == NODE_AND)
		return matches(node->left, event) && matches(node->right, event);
	index = field_index(event->type, node->name);
	if (index >= 0) {
		type = event->type->fields[index].type;
		value = event->values[index];
	} else {
		type = find_common(event, node->name, &value);
	}
	if (node->kind == NODE_NUMBER)
		return type && !ktrace_type_is_variable(type) && number_matches(node, type, &value);
	return type == KTRACE_TYPE_STRING && string_matches(node, &value);
}

bool ktrace_where_matches(const struct ktrace_where *where, const struct ktrace_read_event *event)
{
	return matches(where->root, event);
}

void ktrace_where_learn_names(struct ktrace_where *where, const struct ktrace_read_type *type)
{
	struct node *node;

	for (node = where->nodes; node < where->nodes + where->count; node++)
		node->is_learnt = node->is_learnt || field_index(type, node->name) >= 0;
}

static bool is_known(const char *name, const struct ktrace_catalog *catalog)
{
	const struct ktrace_read_event any = { .comm = "" };
	struct ktrace_read_value value;
	size_t i;

	for (i = 0; i < catalog->types.count; i++) {
		if (field_index(catalog->types.items[i], name) >= 0)
			return true;
	}
	return find_common(&any, name, &value);
}

const char *ktrace_where_unknown_name(const struct ktrace_where *where,
				      const struct ktrace_catalog *catalog)
{
	size_t i;

	for (i = 0; i < where->count; i++) {
		const struct node *node = &where->nodes[i];

		if (node->name[0] && !node->is_learnt && !is_known(node->name, catalog))
			return node->name;
	}
	return NULL;
}
