// SPDX-License-Identifier: MIT
/*
 * Gets an event's values back out of the text that printf made of them. The format and the text are
 * walked side by side. Only a %s is ambiguous: it tries each length in turn, shortest first, until
 * the rest of the line fits.
 */
#include "common/format/spec.h"
#include "declarations.h"

/* Each %s may end anywhere, so a line that does not fit could take very long to refuse. */
#define MAX_STEPS 200000

struct scan {
	const struct ktrace_declaration *declaration;
	struct ktrace_read_value values[KTRACE_MAX_FIELDS];
	__u32 types[KTRACE_MAX_FIELDS]; /* 0 for an argument that is not shown */
	long steps;
};

static void skip_blanks(struct ktrace_slice *text)
{
	while (ktrace_slice_skip(text, " ")) {
	}
}

static bool scan_integer(const struct ktrace_spec *spec, const char *after,
			 struct ktrace_slice *text, __u64 *number)
{
	unsigned int base = (spec->conversion | 0x20) == 'x' ? 16 :
			    spec->conversion == 'o'	     ? 8 :
							       10;
	struct ktrace_slice digits = *text;
	bool negative;

	/* Only its width ends a number that another follows at once, as in %02x%02x. */
	if (spec->width && after[0] == '%' && after[1] != '%' && after[1] != 's')
		digits.end = digits.at + ktrace_min(spec->width, ktrace_slice_length(digits));
	skip_blanks(&digits);
	negative = ktrace_slice_skip(&digits, "-");
	ktrace_slice_skip(&digits, "+");
	if ((spec->conversion == 'p' || spec->flags & KTRACE_SPEC_ALTERNATE) &&
	    (ktrace_slice_skip(&digits, "0x") || ktrace_slice_skip(&digits, "0X")))
		base = 16;
	*number = 0;
	if (!(spec->conversion == 'p' && ktrace_slice_skip(&digits, "(nil)")) &&
	    !ktrace_slice_number(&digits, base, number))
		return false;
	*number = negative ? -*number : *number;
	text->at = digits.at;
	return true;
}

/* Any conversion but %s. */
static bool scan_number(struct scan *scan, const struct ktrace_spec *spec, const char *after,
			struct ktrace_slice *text)
{
	struct ktrace_read_value *value = &scan->values[spec->argument];
	__u32 *type = &scan->types[spec->argument];
	__u64 number;

	*type = scan->declaration->fields[spec->argument].type;
	if (*type == KTRACE_TYPE_STRING)
		*type = KTRACE_TYPE_POINTER;
	if (strchr("aefg", spec->conversion | 0x20)) {
		*type = KTRACE_TYPE_DOUBLE;
		return ktrace_slice_real(text, &value->d);
	}
	if (spec->conversion == 'c' && text->at < text->end)
		number = (__u8)*text->at++;
	else if (!scan_integer(spec, after, text, &number))
		return false;
	value->u = *type == KTRACE_TYPE_POINTER ?
			   number :
			   ktrace_declaration_narrow(scan->declaration, spec->argument, number);
	if (spec->flags & KTRACE_SPEC_LEFT && *after != ' ')
		skip_blanks(text);
	return true;
}

/* Editors strip the blanks at a line's end, and a message's newline ends its line. */
static bool scan_character(char c, struct ktrace_slice *text)
{
	if (text->at == text->end)
		return c == ' ' || c == '\t' || c == '\n';
	if (c == ' ' && *text->at == ' ') {
		skip_blanks(text);
		return true;
	}
	return *text->at++ == c;
}

static bool scan_rest(struct scan *scan, const char *format, int next, struct ktrace_slice text);

/* Takes the shortest string after which the rest fits. */
static bool scan_string(struct scan *scan, const struct ktrace_spec *spec, const char *after,
			int next, struct ktrace_slice text)
{
	struct ktrace_slice string = { text.at, text.at };

	while (!scan_rest(scan, after, next, (struct ktrace_slice){ string.end, text.end })) {
		if (string.end++ == text.end || scan->steps > MAX_STEPS)
			return false;
	}
	if (spec->width)
		ktrace_slice_trim(&string);
	if (spec->conversion == 's') {
		scan->values[spec->argument] = ktrace_slice_value(string);
		scan->types[spec->argument] = KTRACE_TYPE_STRING;
	}
	return true;
}

static bool scan_rest(struct scan *scan, const char *format, int next, struct ktrace_slice text)
{
	struct ktrace_spec spec;

	while (*format && ++scan->steps <= MAX_STEPS) {
		if (*format != '%' || *++format == '%') {
			if (!scan_character(*format, &text))
				return false;
			format += *format == ' ' ? strspn(format, " ") : 1;
			continue;
		}
		format = ktrace_spec_parse(&spec, format, &next);
		if (spec.conversion != 'm' && (__u32)spec.argument >= scan->declaration->nr_fields)
			return false;
		if (spec.conversion == 's' || spec.conversion == 'm')
			return scan_string(scan, &spec, format, next, text);
		if (!scan_number(scan, &spec, format, &text))
			return false;
	}
	return !*format && text.at == text.end;
}

bool ktrace_declaration_scan(const struct ktrace_declaration *declaration, struct ktrace_slice text,
			     struct ktrace_fields *fields)
{
	struct scan scan = { .declaration = declaration };
	__u32 i;

	if (!scan_rest(&scan, declaration->format, 0, text))
		return false;
	for (i = 0; i < declaration->nr_fields; i++) {
		if (!scan.types[i])
			continue;
		fields->fields[fields->count] =
			(struct ktrace_read_field){ declaration->fields[i].name, scan.types[i], 0 };
		fields->values[fields->count++] = scan.values[i];
	}
	return true;
}
