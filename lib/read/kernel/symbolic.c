// SPDX-License-Identifier: MIT
/*
 * libtraceevent can only print a whole event, and trusts the record while it does. This works out
 * one argument, within the record's bounds.
 */
#include <stdlib.h>

#include "common/text.h"
#include "symbolic.h"

/* KVM's formats nest no deeper. */
#define MAX_DEPTH 8

struct context {
	struct tep_event *format;
	const struct ktrace_kernel_record *record;
};

__u64 ktrace_kernel_number(const struct tep_format_field *field,
			   const struct ktrace_kernel_record *record)
{
	int size = field->size, unused;
	__u64 number;

	if ((size != 1 && size != 2 && size != 4 && size != 8) || field->offset < 0 ||
	    (__u64)field->offset + size > record->size)
		return 0;
	number = tep_read_number(field->event->tep, record->data + field->offset, size);
	unused = 64 - 8 * size;
	return field->flags & TEP_FIELD_IS_SIGNED ? (__u64)((__s64)(number << unused) >> unused) :
						    number;
}

/* "test ? a : b" is an operator '?' whose right side is an operator ':'. */
static bool is_choice(const struct tep_print_arg *argument)
{
	return argument && argument->type == TEP_PRINT_OP && argument->op.op &&
	       argument->op.op[0] == '?' && argument->op.right &&
	       argument->op.right->type == TEP_PRINT_OP;
}

static __u64 operate(const char *operator, __u64 left, __u64 right)
{
	if (!strcmp(operator, "=="))
		return left == right;
	if (!strcmp(operator, "!="))
		return left != right;
	if (!strcmp(operator, "<"))
		return (__s64)left < (__s64)right;
	if (!strcmp(operator, "&"))
		return left & right;
	if (!strcmp(operator, "-"))
		return left - right;
	return !strcmp(operator, "~") ? ~right : 0;
}

static __u64 evaluate(const struct context *context, const struct tep_print_arg *argument,
		      int depth)
{
	const struct tep_format_field *field;

	if (!argument || depth > MAX_DEPTH)
		return 0;
	switch (argument->type) {
	case TEP_PRINT_ATOM:
		return argument->atom.atom ? strtoull(argument->atom.atom, NULL, 0) : 0;
	case TEP_PRINT_FIELD:
		field = argument->field.name ?
				tep_find_field(context->format, argument->field.name) :
				NULL;
		return field ? ktrace_kernel_number(field, context->record) : 0;
	case TEP_PRINT_TYPE:
		return evaluate(context, argument->typecast.item, depth + 1);
	case TEP_PRINT_OP:
		return operate(argument->op.op ? argument->op.op : "",
			       evaluate(context, argument->op.left, depth + 1),
			       evaluate(context, argument->op.right, depth + 1));
	default:
		return 0;
	}
}

const struct tep_print_arg *ktrace_symbolic_find(const struct tep_event *format)
{
	const struct tep_print_arg *argument, *last;

	if (format->flags & TEP_EVENT_FL_FAILED)
		return NULL;
	for (argument = format->print_fmt.args; argument; argument = argument->next) {
		for (last = argument; is_choice(last);)
			last = last->op.right->op.right;
		if (last && last->type == TEP_PRINT_SYMBOL)
			return argument;
	}
	return NULL;
}

const char *ktrace_symbolic_name(struct tep_event *format, const struct tep_print_arg *argument,
				 const struct ktrace_kernel_record *record,
				 char spare[KTRACE_SYMBOLIC_SPARE])
{
	const struct context context = { format, record };
	const struct tep_print_flag_sym *symbol;
	__u64 number;

	while (is_choice(argument)) {
		const struct tep_print_arg_op *sides = &argument->op.right->op;

		argument = evaluate(&context, argument->op.left, 0) ? sides->left : sides->right;
	}
	if (argument && argument->type == TEP_PRINT_ATOM && argument->atom.atom)
		return argument->atom.atom;
	if (!argument || argument->type != TEP_PRINT_SYMBOL)
		return "";

	number = evaluate(&context, argument->symbol.field, 0);
	for (symbol = argument->symbol.symbols; symbol; symbol = symbol->next) {
		char *end;

		/* SVM's -1 is kept in a field of 32 bits. */
		if (symbol->value && symbol->str &&
		    (__u32)strtoull(symbol->value, &end, 0) == (__u32)number && !*end)
			return symbol->str;
	}
	*ktrace_put_hex(stpcpy(spare, "0x"), number) = '\0';
	return spare;
}
