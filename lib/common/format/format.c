// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "real.h"
#include "syntax.h"

void ktrace_format_message(struct ktrace_text *text, const struct ktrace_desc *desc,
			   const struct ktrace_datum *data)
{
	if (desc->flags & KTRACE_SCHEMA_BRACES)
		ktrace_format_braces(text, desc, data);
	else
		ktrace_format_printf(text, desc, data);
}

bool ktrace_format_real(struct ktrace_text *text, __u32 type, const struct ktrace_datum *datum)
{
	struct ktrace_spec spec = { .flags = KTRACE_SPEC_RUST,
				    .precision = KTRACE_NO_PRECISION,
				    .conversion = KTRACE_CONVERSION_READABLE };
	struct ktrace_real real;

	ktrace_real_decode(&real, type, datum);
	if (ktrace_type_is_variable(type))
		spec.precision = type == KTRACE_TYPE_FLOAT80 ? 21 : 36;
	else
		ktrace_real_shorten(&real, type == KTRACE_TYPE_FLOAT);
	ktrace_real_write(text, &spec, &real);
	return real.class == KTRACE_REAL_FINITE;
}

static void write_bytes(struct ktrace_text *text, const __u8 *bytes, size_t length)
{
	size_t i;

	ktrace_text_char(text, '[');
	for (i = 0; i < length; i++) {
		if (i)
			ktrace_text_char(text, ' ');
		ktrace_text_bytes(text, bytes + i, 1);
	}
	ktrace_text_char(text, ']');
}

static void write_variable(struct ktrace_text *text, __u32 type, const struct ktrace_datum *datum)
{
	if (datum->word & KTRACE_VAR_NULL)
		ktrace_text_string(text, "NULL");
	else if (type == KTRACE_TYPE_STRING)
		ktrace_text_quoted(text, datum->data, KTRACE_VAR_LENGTH(datum->word), '"');
	else
		write_bytes(text, datum->data, KTRACE_VAR_LENGTH(datum->word));
	if (datum->word & KTRACE_VAR_TRUNCATED)
		ktrace_text_string(text, KTRACE_TRUNCATION_MARK);
}

void ktrace_format_value(struct ktrace_text *text, __u32 type, const struct ktrace_datum *datum)
{
	if (type == KTRACE_TYPE_UNSIGNED) {
		ktrace_text_unsigned(text, datum->word);
	} else if (type == KTRACE_TYPE_SIGNED || type == KTRACE_TYPE_ERRNO) {
		ktrace_text_signed(text, (__s64)datum->word);
	} else if (type == KTRACE_TYPE_BOOL) {
		ktrace_text_string(text, datum->word ? "true" : "false");
	} else if (type == KTRACE_TYPE_STRING || type == KTRACE_TYPE_BYTES) {
		write_variable(text, type, datum);
	} else if (ktrace_type_is_real(type)) {
		ktrace_format_real(text, type, datum);
	} else {
		ktrace_text_string(text, "0x");
		ktrace_text_hex(text, datum->word);
	}
}
