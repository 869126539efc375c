// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <limits.h>

#include "spec.h"

/* Steps over digits. Too many give INT_MAX, and none 0. */
int ktrace_spec_number(const char **at)
{
	__u64 n = 0;

	for (; **at >= '0' && **at <= '9'; (*at)++)
		n = ktrace_min(n * 10 + (**at - '0'), INT_MAX);
	return (int)n;
}

/* Steps over N$. */
static int parse_position(const char **at)
{
	const char *end = *at;
	int position = ktrace_spec_number(&end);

	if (!position || *end != '$')
		return KTRACE_NO_ARGUMENT;
	*at = end + 1;
	return position - 1;
}

static int parse_amount(const char **at, int *from, int *next_argument)
{
	if (**at != '*')
		return ktrace_spec_number(at);
	(*at)++;
	*from = parse_position(at);
	if (*from == KTRACE_NO_ARGUMENT)
		*from = (*next_argument)++;
	return 0;
}

static unsigned int flag_of(char c)
{
	static const __u8 flags[] = {
		['-'] = KTRACE_SPEC_LEFT,      ['+'] = KTRACE_SPEC_PLUS, [' '] = KTRACE_SPEC_SPACE,
		['#'] = KTRACE_SPEC_ALTERNATE, ['0'] = KTRACE_SPEC_ZERO, ['\''] = KTRACE_SPEC_GROUP,
		['I'] = KTRACE_SPEC_LOCAL,
	};

	return (__u8)c < sizeof(flags) ? flags[(__u8)c] : 0;
}

static const char *parse_length(const char *at, int *bits)
{
	switch (*at) {
	case 'h':
		*bits = at[1] == 'h' ? 8 : 16;
		return at + 1 + (at[1] == 'h');
	case 'l':
		*bits = 64;
		return at + 1 + (at[1] == 'l');
	case 'L':
	case 'q':
	case 'j':
	case 'z':
	case 'Z':
	case 't':
		*bits = 64;
		return at + 1;
	default:
		*bits = 32;
		return at;
	}
}

static bool takes_argument(char conversion)
{
	switch (conversion) {
	case 'a' ... 'g':
	case 'A' ... 'C':
	case 'E' ... 'G':
	case 'i':
	case 'n' ... 'p':
	case 's':
	case 'S':
	case 'u':
	case 'x':
	case 'X':
		return true;
	default:
		return false;
	}
}

/* Reads what follows a %, and returns its end. */
const char *ktrace_spec_parse(struct ktrace_spec *spec, const char *at, int *next_argument)
{
	*spec = (struct ktrace_spec){ .precision = KTRACE_NO_PRECISION,
				      .width_from = KTRACE_NO_ARGUMENT,
				      .precision_from = KTRACE_NO_ARGUMENT,
				      .argument = KTRACE_NO_ARGUMENT };
	/* Most conversions have nothing before their letters. */
	if (*at < 'a') {
		spec->argument = parse_position(&at);
		for (; flag_of(*at); at++)
			spec->flags |= flag_of(*at);
		spec->width = parse_amount(&at, &spec->width_from, next_argument);
		if (*at == '.') {
			at++;
			spec->precision = parse_amount(&at, &spec->precision_from, next_argument);
		}
	}
	at = parse_length(at, &spec->bits);
	spec->conversion = *at;
	if (!takes_argument(*at))
		spec->argument = KTRACE_NO_ARGUMENT;
	else if (spec->argument == KTRACE_NO_ARGUMENT)
		spec->argument = (*next_argument)++;
	return *at ? at + 1 : at;
}

/* Appends all that precedes @length bytes of a value. Returns how many blanks must follow them. */
size_t ktrace_spec_open(struct ktrace_text *text, const struct ktrace_spec *spec,
			struct ktrace_prefix prefix, size_t length)
{
	size_t total = length + !!prefix.sign + (prefix.base ? 2 : 0);
	size_t pad = ktrace_max(spec->width, total) - total;
	bool before = pad && !(spec->flags & KTRACE_SPEC_LEFT);

	if (before && !prefix.zeros)
		ktrace_text_fill(text, ' ', pad);
	if (prefix.sign)
		ktrace_text_char(text, prefix.sign);
	if (prefix.base) {
		ktrace_text_char(text, '0');
		ktrace_text_char(text, prefix.base);
	}
	if (before && prefix.zeros)
		ktrace_text_fill(text, '0', pad);
	return before ? 0 : pad;
}
