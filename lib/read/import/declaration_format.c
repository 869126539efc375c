// SPDX-License-Identifier: MIT
/* A declaration's format, as the C compiler would put it together from literals and macros. */
#include "declarations.h"

/* QEMU's macros besides the PRI ones, by how their names end. ktrace-gen has them too. */
static const struct {
	const char *ending;
	const char *value;
} qemu_macros[] = {
	{ "FMT_plx", "%016lx" }, { "FMT_lx", "%016lx" }, { "FMT_ptr", "%016lx" },
	{ "FMT_ld", "%ld" },	 { "FMT_lu", "%lu" },	 { "ADDR_FMT", "%lx" },
	{ "FMT_PCIBUS", "lx" },	 { "FMT_pid", "%d" },
};

/* Takes a number of up to @most digits. */
static bool take_digits(struct ktrace_slice *source, unsigned int base, size_t most, __u64 *number)
{
	struct ktrace_slice digits = *source;

	digits.end = digits.at + ktrace_min(most, ktrace_slice_length(digits));
	if (!ktrace_slice_number(&digits, base, number))
		return false;
	source->at = digits.at;
	return true;
}

/* @source follows the backslash, and is not empty. */
static void add_escape(struct ktrace_slice *source, struct ktrace_text *format)
{
	static const char letters[] = "abefnrtv", controls[] = "\a\b\033\f\n\r\t\v";
	const char *found;
	char letter, utf8[5] = "";
	__u64 code;

	if (take_digits(source, 8, 3, &code)) {
		ktrace_text_char(format, code);
		return;
	}
	letter = *source->at++;
	found = letter ? strchr(letters, letter) : NULL;
	if (letter == 'x' && take_digits(source, 16, SIZE_MAX, &code)) {
		ktrace_text_char(format, code);
	} else if ((letter == 'u' || letter == 'U') &&
		   take_digits(source, 16, letter == 'u' ? 4 : 8, &code)) {
		ktrace_utf8_encode(utf8, code);
		ktrace_text_string(format, utf8);
	} else {
		ktrace_text_char(format, found ? controls[found - letters] : letter);
	}
}

/* @source follows the opening quote. */
static bool add_literal(struct ktrace_slice *source, struct ktrace_text *format)
{
	while (source->at < source->end && *source->at != '"') {
		char c = *source->at++;

		if (c == '\\' && source->at < source->end)
			add_escape(source, format);
		else
			ktrace_text_char(format, c);
	}
	return ktrace_slice_skip(source, "\"");
}

static bool ends_with(struct ktrace_slice name, const char *ending)
{
	size_t length = strlen(ending);

	return ktrace_slice_length(name) >= length && !memcmp(name.end - length, ending, length);
}

/* PRIx64, or a tree's own, such as HWADDR_PRIx. */
static bool add_pri_macro(struct ktrace_slice name, struct ktrace_text *format)
{
	bool is_fast = ends_with(name, "FAST16") || ends_with(name, "FAST32");
	bool is_small = ends_with(name, "8") || ends_with(name, "16") || ends_with(name, "32");

	for (; ktrace_slice_length(name) >= 4; name.at++) {
		if (memcmp(name.at, "PRI", 3) != 0 || !strchr("diouxX", name.at[3]))
			continue;
		if (is_fast || !is_small)
			ktrace_text_char(format, 'l');
		ktrace_text_char(format, name.at[3]);
		return true;
	}
	return false;
}

/* Its value is that for a 64-bit target on a 64-bit machine. */
static bool add_macro(struct ktrace_slice *source, struct ktrace_text *format)
{
	struct ktrace_slice name;
	size_t i;

	if (!ktrace_slice_word(source, &name))
		return false;
	for (i = 0; i < KTRACE_ARRAY_SIZE(qemu_macros); i++) {
		if (ends_with(name, qemu_macros[i].ending)) {
			ktrace_text_string(format, qemu_macros[i].value);
			return true;
		}
	}
	return add_pri_macro(name, format);
}

bool ktrace_declaration_read_format(struct ktrace_slice *source, struct ktrace_text *format)
{
	for (;;) {
		ktrace_slice_trim(source);
		if (source->at == source->end || ktrace_slice_skip(source, ",") ||
		    *source->at == '#')
			return true;
		if (!(ktrace_slice_skip(source, "\"") ? add_literal : add_macro)(source, format))
			return false;
	}
}
