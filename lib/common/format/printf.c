// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* printf formats. Where the C standard leaves a choice, this follows glibc. */
#include <limits.h>

#include "real.h"
#include "syntax.h"

struct arguments {
	const __u8 *types;
	const struct ktrace_datum *data;
	int count;
	const struct ktrace_datum *error; /* for %m, or NULL */
};

static void write_padded(struct ktrace_text *text, const struct ktrace_spec *spec, const char *data,
			 size_t length, bool marked)
{
	size_t mark = marked ? strlen(KTRACE_TRUNCATION_MARK) : 0, pad = 0;

	if (spec->width)
		pad = ktrace_spec_open(text, spec, (struct ktrace_prefix){ 0 }, length + mark);
	ktrace_text_add(text, data, length);
	ktrace_text_add(text, KTRACE_TRUNCATION_MARK, mark);
	if (pad)
		ktrace_text_fill(text, ' ', pad);
}

/* How much of @length the precision lets through. */
static size_t limit(const struct ktrace_spec *spec, size_t length)
{
	return spec->precision < 0 ? length : ktrace_min(length, spec->precision);
}

static void write_string(struct ktrace_text *text, const struct ktrace_spec *spec,
			 const struct ktrace_datum *datum)
{
	size_t kept = KTRACE_VAR_LENGTH(datum->word), length = limit(spec, kept);
	const char *data = datum->data;

	if (datum->word & KTRACE_VAR_NULL) {
		write_padded(text, spec, "(null)", limit(spec, 6) == 6 ? 6 : 0, false);
		return;
	}
	while (ktrace_spec_is_wide(spec) && length && length < kept &&
	       (data[length] & 0xc0) == 0x80)
		length--;
	write_padded(text, spec, data, length,
		     datum->word & KTRACE_VAR_TRUNCATED && limit(spec, kept + 1) > kept);
}

static void write_character(struct ktrace_text *text, const struct ktrace_spec *spec, __u64 word)
{
	char bytes[4] = { (char)word };
	size_t length = ktrace_spec_is_wide(spec) ? ktrace_utf8_encode(bytes, (__u32)word) : 1;

	write_padded(text, spec, bytes, length, false);
}

static void write_number(struct ktrace_text *text, const struct ktrace_spec *spec,
			 struct ktrace_prefix prefix, __u64 n)
{
	unsigned int bits = ktrace_radix_bits(spec->conversion);
	char buffer[64], *end = buffer + sizeof(buffer), *first;
	size_t length, zeros, pad;

	if (bits) {
		first = ktrace_put_radix(end, n, bits, spec->conversion == 'X');
	} else {
		first = end - (n ? ktrace_decimal_length(n) : 0);
		ktrace_put_digits(first, n, end - first);
	}
	length = end - first;
	zeros = ktrace_max(spec->precision < 0 ? 1 : spec->precision, length) - length;
	if (spec->flags & KTRACE_SPEC_ALTERNATE && bits == 3)
		zeros += !zeros;
	else if (spec->flags & KTRACE_SPEC_ALTERNATE && bits && n)
		prefix.base = spec->conversion;
	prefix.zeros = spec->flags & KTRACE_SPEC_ZERO && spec->precision < 0;

	pad = ktrace_spec_open(text, spec, prefix, zeros + length);
	if (zeros)
		ktrace_text_fill(text, '0', zeros);
	ktrace_text_add(text, first, length);
	if (pad)
		ktrace_text_fill(text, ' ', pad);
}

static void write_integer(struct ktrace_text *text, const struct ktrace_spec *spec, __u64 word)
{
	bool is_signed = spec->conversion == 'd' || spec->conversion == 'i';
	bool bare = !spec->flags && !spec->width && spec->precision < 0;
	struct ktrace_prefix prefix = { 0 };
	int unused = 64 - spec->bits;
	__u64 n = word << unused >> unused;

	if (is_signed) {
		__s64 value = (__s64)(word << unused) >> unused;

		prefix.sign = ktrace_spec_sign(spec, value < 0);
		n = value < 0 ? -(__u64)value : (__u64)value;
	}
	if (bare && !prefix.sign && (is_signed || spec->conversion == 'u'))
		ktrace_text_unsigned(text, n);
	else if (bare && spec->conversion == 'x')
		ktrace_text_hex(text, n);
	else
		write_number(text, spec, prefix, n);
}

static void write_pointer(struct ktrace_text *text, const struct ktrace_spec *spec, __u64 word)
{
	struct ktrace_prefix prefix = { .sign = ktrace_spec_sign(spec, false), .base = 'x' };
	struct ktrace_spec hex = *spec;

	hex.conversion = 'x';
	if (word)
		write_number(text, &hex, prefix, word);
	else
		write_padded(text, spec, "(nil)", 5, false);
}

/* NULL for an error that libc cannot name. None of these translates or allocates. */
static const char *error_text(int error, bool symbolic)
{
#ifdef __GLIBC__
	return symbolic ? strerrorname_np(error) : strerrordesc_np(error);
#else
	return symbolic ? NULL : strerror(error);
#endif
}

static void write_error(struct ktrace_text *text, struct ktrace_spec *spec, int error)
{
	bool symbolic = spec->flags & KTRACE_SPEC_ALTERNATE;
	const char *known = error_text(error, symbolic);
	char buffer[40];
	struct ktrace_text unknown = { .data = buffer, .room = sizeof(buffer) };

	if (known) {
		write_padded(text, spec, known, limit(spec, strlen(known)), false);
	} else if (symbolic) {
		spec->conversion = 'd';
		spec->bits = 32;
		write_integer(text, spec, error);
	} else {
		ktrace_text_string(&unknown, "Unknown error ");
		ktrace_text_signed(&unknown, error);
		write_padded(text, spec, buffer, limit(spec, unknown.length), false);
	}
}

static void write_real(struct ktrace_text *text, const struct ktrace_spec *spec, __u32 type,
		       const struct ktrace_datum *datum)
{
	struct ktrace_real real;

	ktrace_real_decode(&real, type, datum);
	ktrace_real_write(text, spec, &real);
}

/* False if the value is not of the conversion's sort. */
static bool write_argument(struct ktrace_text *text, const struct ktrace_spec *spec, __u32 type,
			   const struct ktrace_datum *datum)
{
	static const struct ktrace_datum null = { .word = KTRACE_VAR_NULL };
	bool integer = ktrace_type_is_integer(type);

	switch (spec->conversion) {
	case 'n':
		return true;
	case 's':
	case 'S':
		if (type != KTRACE_TYPE_STRING && (!integer || datum->word))
			return false;
		write_string(text, spec, integer ? &null : datum);
		return true;
	case 'a':
	case 'A':
	case 'e' ... 'g':
	case 'E' ... 'G':
		if (ktrace_type_is_real(type))
			write_real(text, spec, type, datum);
		return ktrace_type_is_real(type);
	case 'c':
	case 'C':
		if (integer)
			write_character(text, spec, datum->word);
		return integer;
	case 'p':
		if (integer)
			write_pointer(text, spec, datum->word);
		return integer;
	default:
		if (integer)
			write_integer(text, spec, datum->word);
		return integer;
	}
}

static bool fetch_int(const struct arguments *arguments, int index, int *value)
{
	if (index >= arguments->count || !ktrace_type_is_integer(arguments->types[index]))
		return false;
	*value = (int)arguments->data[index].word;
	return true;
}

static bool resolve_stars(struct ktrace_spec *spec, const struct arguments *arguments)
{
	if (spec->width_from != KTRACE_NO_ARGUMENT) {
		if (!fetch_int(arguments, spec->width_from, &spec->width))
			return false;
		if (spec->width < 0) {
			spec->flags |= KTRACE_SPEC_LEFT;
			spec->width = spec->width == INT_MIN ? INT_MAX : -spec->width;
		}
	}
	return spec->precision_from == KTRACE_NO_ARGUMENT ||
	       fetch_int(arguments, spec->precision_from, &spec->precision);
}

/* False if the conversion means nothing, or lacks an argument. */
static bool convert(struct ktrace_text *text, struct ktrace_spec *spec,
		    const struct arguments *arguments)
{
	int index = spec->argument;

	if (index >= arguments->count || !resolve_stars(spec, arguments))
		return false;
	if (index != KTRACE_NO_ARGUMENT) {
		if (!write_argument(text, spec, arguments->types[index], &arguments->data[index]))
			ktrace_format_value(text, arguments->types[index], &arguments->data[index]);
	} else if (spec->conversion == '%') {
		ktrace_text_char(text, '%');
	} else if (spec->conversion == 'm' && arguments->error) {
		write_error(text, spec, (int)arguments->error->word);
	} else {
		return false;
	}
	return true;
}

void ktrace_format_printf(struct ktrace_text *text, const struct ktrace_desc *desc,
			  const struct ktrace_datum *data)
{
	struct arguments arguments = { desc->types, data, (int)desc->nr_fields, NULL };
	const char *at = desc->format;
	int next = 0;

	if (arguments.count && desc->types[arguments.count - 1] == KTRACE_TYPE_ERRNO)
		arguments.error = &data[--arguments.count];
	while (*at) {
		const char *percent = strchrnul(at, '%');
		struct ktrace_spec spec;

		ktrace_text_add(text, at, percent - at);
		/* A format of nothing but costly conversions ends with the buffer. */
		if (!*percent || (text->cut && !ktrace_text_left(text)))
			break;
		at = ktrace_spec_parse(&spec, percent + 1, &next);
		if (!convert(text, &spec, &arguments))
			ktrace_text_add(text, percent, at - percent);
	}
}
