// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Rust's formats: {[argument][:[[fill]align][+][#][0][width][.precision][trait]]}.
 *
 * A field's type says less than Rust's, so a placeholder may end in the Rust type where that changes
 * the text: {:x:i32}. i8, i16, i32 and char are for integer fields, and u128 and i128 for 16 bytes.
 */
#include "real.h"
#include "syntax.h"

struct placeholder {
	struct ktrace_spec spec; /* .conversion is the trait's letter, or 0 */
	const char *fill;
	unsigned int fill_length;
	char align; /* or 0 */
	bool debug;
	bool character;
	bool wide_signed;
};

struct parser {
	const char *at;
	const struct ktrace_desc *desc;
	const struct ktrace_datum *data;
	int next_argument;
	bool failed;
};

static bool accept(struct parser *parser, const char *word)
{
	size_t i;

	for (i = 0; word[i]; i++) {
		if (parser->at[i] != word[i])
			return false;
	}
	parser->at += i;
	return true;
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static size_t name_length(const char *at)
{
	size_t n = 0;

	while (is_digit(at[n]) || at[n] == '_' || ((at[n] | 0x20) >= 'a' && (at[n] | 0x20) <= 'z'))
		n++;
	return n;
}

/* A number, a field's name, or nothing for the next. */
static int parse_argument(struct parser *parser)
{
	const struct ktrace_desc *desc = parser->desc;
	size_t length = name_length(parser->at);
	int index = 0;

	if (!length) {
		index = parser->next_argument++;
	} else if (is_digit(*parser->at)) {
		index = ktrace_spec_number(&parser->at);
	} else {
		while (index < (int)desc->nr_fields &&
		       (strncmp(desc->fields[index], parser->at, length) != 0 ||
			desc->fields[index][length]))
			index++;
		parser->at += length;
	}
	parser->failed |= index >= (int)desc->nr_fields;
	return index;
}

/* Rust itself takes no width or precision above 65535. */
static int parse_argument_count(struct parser *parser)
{
	int index = parse_argument(parser);

	parser->failed = parser->failed || !ktrace_type_is_integer(parser->desc->types[index]);
	return parser->failed ? 0 : (int)ktrace_min(parser->data[index].word, UINT16_MAX);
}

static int parse_count(struct parser *parser)
{
	int count;

	if (parser->at[name_length(parser->at)] != '$')
		return ktrace_spec_number(&parser->at);
	count = parse_argument_count(parser);
	parser->failed |= !accept(parser, "$");
	return count;
}

static bool is_align(char c)
{
	return c == '<' || c == '^' || c == '>';
}

static void parse_alignment(struct parser *parser, struct placeholder *holder)
{
	__u32 code;
	unsigned int length = *parser->at ? ktrace_utf8_decode(parser->at, 4, &code) : 0;

	if (length && is_align(parser->at[length])) {
		holder->fill = parser->at;
		holder->fill_length = length;
		parser->at += length;
	}
	if (is_align(*parser->at))
		holder->align = *parser->at++;
}

static void parse_type(struct parser *parser, struct placeholder *holder)
{
	holder->character = accept(parser, ":char");
	holder->wide_signed = accept(parser, ":i128");
	if (holder->wide_signed || accept(parser, ":u128"))
		holder->spec.bits = 128;
	else if (accept(parser, ":i32"))
		holder->spec.bits = 32;
	else if (accept(parser, ":i16"))
		holder->spec.bits = 16;
	else if (accept(parser, ":i8"))
		holder->spec.bits = 8;
}

static void parse_options(struct parser *parser, struct placeholder *holder)
{
	struct ktrace_spec *spec = &holder->spec;

	parse_alignment(parser, holder);
	if (!accept(parser, "-") && accept(parser, "+"))
		spec->flags |= KTRACE_SPEC_PLUS;
	if (accept(parser, "#"))
		spec->flags |= KTRACE_SPEC_ALTERNATE;
	if (parser->at[0] == '0' && parser->at[1] != '$' && accept(parser, "0"))
		spec->flags |= KTRACE_SPEC_ZERO;
	spec->width = parse_count(parser);
	if (accept(parser, ".*"))
		spec->precision = parse_argument_count(parser);
	else if (accept(parser, "."))
		spec->precision = parse_count(parser);
	if (*parser->at && strchr("xXobeEp", *parser->at))
		spec->conversion = *parser->at++;
	holder->debug = accept(parser, "?");
	parse_type(parser, holder);
}

static void skip_blanks(struct parser *parser)
{
	while (*parser->at == ' ')
		parser->at++;
}

/* Reads what follows a {. */
static bool parse_placeholder(struct parser *parser, struct placeholder *holder)
{
	bool named = name_length(parser->at);

	*holder = (struct placeholder){
		.spec = { .flags = KTRACE_SPEC_RUST, .precision = KTRACE_NO_PRECISION, .bits = 64 },
		.fill = " ",
		.fill_length = 1,
	};
	parser->failed = false;
	if (named)
		holder->spec.argument = parse_argument(parser);
	skip_blanks(parser);
	if (accept(parser, ":"))
		parse_options(parser, holder);
	skip_blanks(parser);
	if (*parser->at != '}')
		return false;
	/* Only now, since .* takes its argument first. */
	if (!named)
		holder->spec.argument = parse_argument(parser);
	parser->at++;
	return !parser->failed;
}

static bool starts_character(char c)
{
	return (c & 0xc0) != 0x80;
}

/* Pads the text from @start on to the width, which counts characters. */
static void align_from(struct ktrace_text *text, const struct placeholder *holder, size_t start,
		       char usual)
{
	size_t pad = holder->spec.width, before, i;
	int side = holder->align ? holder->align : usual;

	for (i = start; pad && i < text->length; i++)
		pad -= starts_character(text->data[i]);
	if (!pad)
		return;
	before = side == '>' ? pad : pad / 2 * (side == '^');
	ktrace_text_insert(text, start, holder->fill, holder->fill_length, before);
	ktrace_text_insert(text, text->length, holder->fill, holder->fill_length, pad - before);
}

/* Zeros are a number's own business; any other fill is align_from()'s. */
static struct ktrace_spec number_spec(const struct placeholder *holder)
{
	struct ktrace_spec spec = holder->spec;

	if (!(spec.flags & KTRACE_SPEC_ZERO))
		spec.width = 0;
	return spec;
}

static void write_text(struct ktrace_text *text, const struct placeholder *holder, const char *data,
		       size_t length, bool truncated)
{
	size_t start = text->length, end = length;
	int left = holder->spec.precision;

	if (left >= 0) {
		for (end = 0; end < length && (left || !starts_character(data[end])); end++)
			left -= starts_character(data[end]);
	}
	ktrace_text_add(text, data, end);
	if (truncated && left)
		ktrace_text_string(text, KTRACE_TRUNCATION_MARK);
	align_from(text, holder, start, '<');
}

static void write_real(struct ktrace_text *text, const struct placeholder *holder,
		       const struct ktrace_real *real)
{
	struct ktrace_spec spec = number_spec(holder);
	size_t start = text->length;

	spec.flags &= ~KTRACE_SPEC_ALTERNATE;
	if ((spec.conversion | 0x20) != 'e')
		spec.conversion = holder->debug && spec.precision < 0 ? KTRACE_CONVERSION_READABLE :
									'f';
	ktrace_real_write(text, &spec, real);
	align_from(text, holder, start, '>');
}

/* Fills the buffer that ends at @end backwards, and returns the first digit. */
static char *put_wide(char *end, __uint128_t n, char conversion)
{
	unsigned int bits = ktrace_radix_bits(conversion), base = bits ? 1U << bits : 10;
	char *first;

	for (; n >> 64; n /= base)
		*--end = (conversion == 'X' ? "0123456789ABCDEF" : "0123456789abcdef")[n % base];
	if (bits && n)
		return ktrace_put_radix(end, n, bits, conversion == 'X');
	first = end - ktrace_decimal_length(n);
	ktrace_put_unsigned(first, n);
	return first;
}

/* @n is sign-extended if it is @negative. */
static void write_integer(struct ktrace_text *text, const struct placeholder *holder, __uint128_t n,
			  bool negative)
{
	struct ktrace_spec spec = number_spec(holder);
	struct ktrace_prefix prefix = { .zeros = true };
	char buffer[128], *end = buffer + sizeof(buffer), *first;
	size_t start = text->length;

	if (ktrace_radix_bits(spec.conversion)) {
		n = n << (128 - spec.bits) >> (128 - spec.bits);
		negative = false;
		if (spec.flags & KTRACE_SPEC_ALTERNATE)
			prefix.base = (char)(spec.conversion | 0x20);
	} else if (negative) {
		n = -n;
	}
	if ((spec.conversion | 0x20) == 'e') {
		write_real(text, holder,
			   &(struct ktrace_real){ .mantissa = n, .negative = negative });
		return;
	}
	prefix.sign = ktrace_spec_sign(&spec, negative);
	first = put_wide(end, n, spec.conversion);
	ktrace_spec_open(text, &spec, prefix, end - first);
	ktrace_text_add(text, first, end - first);
	align_from(text, holder, start, '>');
}

static void write_pointer(struct ktrace_text *text, struct placeholder *holder, __u64 word)
{
	struct ktrace_spec *spec = &holder->spec;

	if (spec->flags & KTRACE_SPEC_ALTERNATE) {
		spec->flags |= KTRACE_SPEC_ZERO;
		spec->width = spec->width ? spec->width : (int)sizeof("0x0123456789abcdef") - 1;
	}
	spec->flags |= KTRACE_SPEC_ALTERNATE;
	spec->conversion = 'x';
	write_integer(text, holder, word, false);
}

static void write_slice(struct ktrace_text *text, const struct placeholder *holder,
			const struct ktrace_datum *datum)
{
	bool tall = holder->spec.flags & KTRACE_SPEC_ALTERNATE;
	size_t length = KTRACE_VAR_LENGTH(datum->word), i;
	const __u8 *bytes = datum->data;

	ktrace_text_char(text, '[');
	for (i = 0; i < length; i++) {
		if (i)
			ktrace_text_string(text, tall ? "," : ", ");
		if (tall)
			ktrace_text_string(text, "\n    ");
		write_integer(text, holder, bytes[i], false);
	}
	ktrace_text_string(text, tall && length ? ",\n]" : "]");
	if (datum->word & KTRACE_VAR_TRUNCATED)
		ktrace_text_string(text, KTRACE_TRUNCATION_MARK);
}

static void write_variable(struct ktrace_text *text, const struct placeholder *holder, __u32 type,
			   const struct ktrace_datum *datum)
{
	size_t length = KTRACE_VAR_LENGTH(datum->word);
	__uint128_t n;

	if (type == KTRACE_TYPE_BYTES && holder->spec.bits == 128 && length == sizeof(n)) {
		memcpy(&n, datum->data, sizeof(n));
		write_integer(text, holder, n, holder->wide_signed && n >> 127);
	} else if (type == KTRACE_TYPE_BYTES) {
		write_slice(text, holder, datum);
	} else if (type == KTRACE_TYPE_STRING && !holder->debug &&
		   !(datum->word & KTRACE_VAR_NULL)) {
		write_text(text, holder, datum->data, length, datum->word & KTRACE_VAR_TRUNCATED);
	} else {
		ktrace_format_value(text, type, datum);
	}
}

static void write_character(struct ktrace_text *text, const struct placeholder *holder, __u32 code)
{
	char bytes[4];
	size_t length = ktrace_utf8_encode(bytes, code);

	if (holder->debug)
		ktrace_text_quoted(text, bytes, length, '\'');
	else
		write_text(text, holder, bytes, length, false);
}

static void write_argument(struct ktrace_text *text, struct placeholder *holder, __u32 type,
			   const struct ktrace_datum *datum)
{
	__u64 word = datum->word;
	struct ktrace_real real;

	if (ktrace_type_is_variable(type)) {
		write_variable(text, holder, type, datum);
	} else if (ktrace_type_is_real(type)) {
		ktrace_real_decode(&real, type, datum);
		if (holder->spec.precision < 0)
			ktrace_real_shorten(&real, type == KTRACE_TYPE_FLOAT);
		write_real(text, holder, &real);
	} else if (type == KTRACE_TYPE_BOOL) {
		write_text(text, holder, word ? "true" : "false", word ? 4 : 5, false);
	} else if (holder->character) {
		write_character(text, holder, (__u32)word);
	} else if (type == KTRACE_TYPE_POINTER || holder->spec.conversion == 'p') {
		write_pointer(text, holder, word);
	} else if (type == KTRACE_TYPE_SIGNED) {
		write_integer(text, holder, (__s64)word, (__s64)word < 0);
	} else {
		write_integer(text, holder, word, false);
	}
}

void ktrace_format_braces(struct ktrace_text *text, const struct ktrace_desc *desc,
			  const struct ktrace_datum *data)
{
	struct parser parser = { .at = desc->format, .desc = desc, .data = data };

	while (*parser.at && (!text->cut || ktrace_text_left(text))) {
		const char *start = parser.at;
		struct placeholder holder;

		if (accept(&parser, "{{") || accept(&parser, "}}")) {
			ktrace_text_char(text, *start);
		} else if (*parser.at++ != '{') {
			ktrace_text_char(text, *start);
		} else if (parse_placeholder(&parser, &holder)) {
			write_argument(text, &holder, desc->types[holder.spec.argument],
				       &data[holder.spec.argument]);
		} else {
			ktrace_text_add(text, start, parser.at - start);
		}
	}
}
