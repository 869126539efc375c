// SPDX-License-Identifier: MIT
/* Rust's two manglings: the legacy one, which looks like C++ and ends in a hash, and v0. */
#include "demangle.h"

#define HASH_PART "17h0123456789abcdef"
#define HEX "0123456789abcdef"
#define BASE62 "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static const struct demangle_word escapes[] = {
	{ "..", "::" }, { "$LT$", "<" }, { "$GT$", ">" }, { "$LP$", "(" }, { "$RP$", ")" },
	{ "$C$", "," }, { "$RF$", "&" }, { "$BP$", "*" }, { "$SP$", "@" }, { 0 },
};

static const struct demangle_word basic_types[] = {
	{ "a", "i8" },	{ "b", "bool" }, { "c", "char" },  { "d", "f64" },   { "e", "str" },
	{ "f", "f32" }, { "h", "u8" },	 { "i", "isize" }, { "j", "usize" }, { "l", "i32" },
	{ "m", "u32" }, { "n", "i128" }, { "o", "u128" },  { "p", "_" },     { "s", "i16" },
	{ "t", "u16" }, { "u", "()" },	 { "v", "..." },   { "x", "i64" },   { "y", "u64" },
	{ "z", "!" },	{ 0 },
};

static const struct demangle_word pointers[] = {
	{ "R", "&" }, { "Q", "&mut " }, { "P", "*const " }, { "O", "*mut " }, { 0 },
};

static __u64 take_hex(struct demangler *d)
{
	__u64 number = 0;

	for (; is_next(d, HEX); d->at++)
		number = number * 16 + (strchr(HEX, *d->at) - HEX);
	return number;
}

static void legacy_identifier(struct demangler *d, const char *end)
{
	d->at += !strncmp(d->at, "_$", 2);
	while (d->at < end) {
		const char *text = eat_word(d, escapes);

		if (text) {
			say(d, text);
		} else if (eat(d, "$u")) {
			put(d, &(char){ (char)take_hex(d) }, 1);
			eat(d, "$");
		} else {
			put(d, d->at++, 1);
		}
	}
}

static const char *end_of_identifier(struct demangler *d)
{
	size_t length = take_decimal(d);

	return d->at + strnlen(d->at, length);
}

bool ktrace_demangle_rust_legacy(struct demangler *d)
{
	struct demangler scan = *d;
	const char *last = NULL;

	if (!eat(&scan, "N"))
		return false;
	for (; is_digit(*scan.at); scan.at = end_of_identifier(&scan))
		last = scan.at;
	if (!last || scan.at != last + strlen(HASH_PART) || strncmp(last, "17h", 3) != 0 ||
	    !eat(&scan, "E") || (*scan.at && *scan.at != '.'))
		return false;
	for (d->at++; d->at < last && is_digit(*d->at);) {
		say(d, d->out.length ? "::" : "");
		legacy_identifier(d, end_of_identifier(d));
	}
	return true;
}

static size_t take_disambiguator(struct demangler *d)
{
	return eat(d, "s") ? take_index(d, BASE62) + 1 : 0;
}

static void identifier(struct demangler *d)
{
	size_t length;

	eat(d, "u");
	length = take_decimal(d);
	eat(d, "_");
	length = strnlen(d->at, length);
	put(d, d->at, length);
	d->at += length;
}

/* NOLINTBEGIN(misc-no-recursion): the grammar nests, and descend() bounds it */
static void path(struct demangler *d, bool is_value);
static void type(struct demangler *d, bool is_value);

typedef void rule_fn(struct demangler *d, bool is_value);

static void back_reference(struct demangler *d, rule_fn *rule, bool is_value)
{
	size_t target = take_index(d, BASE62);
	const char *resume = d->at;

	d->failed |= target >= (size_t)(resume - d->start);
	if (d->quiet || !descend(d))
		return;
	d->at = d->start + target;
	rule(d, is_value);
	d->at = resume;
	d->depth--;
}

static size_t list(struct demangler *d, rule_fn *rule, const char *separator)
{
	size_t count;

	for (count = 0; has_more(d); count++) {
		say(d, count ? separator : "");
		rule(d, false);
	}
	return count;
}

static void constant(struct demangler *d, bool is_value)
{
	if (eat(d, "B")) {
		back_reference(d, constant, is_value);
	} else if (eat(d, "b")) {
		say(d, take_index(d, HEX) == 1 ? "false" : "true");
	} else if (eat(d, "p")) {
		say(d, "_");
	} else if (eat_word(d, basic_types)) {
		say(d, eat(d, "n") ? "-" : "");
		say_number(d, take_index(d, HEX) - 1);
	} else {
		d->failed = true;
	}
}

static void generic_argument(struct demangler *d, bool is_value)
{
	if (eat(d, "K")) {
		constant(d, is_value);
	} else if (eat(d, "L")) {
		take_index(d, BASE62);
		say(d, "'_");
	} else {
		type(d, is_value);
	}
}

/* The names of bound lifetimes are not kept, so a type with a binder can only be passed over. */
static void binder(struct demangler *d)
{
	if (!eat(d, "G"))
		return;
	take_index(d, BASE62);
	d->failed |= !d->is_plain;
}

/* A trait's associated types join its generic arguments: Fn<(u8,), Output = bool>. */
static void dyn_trait(struct demangler *d, bool is_value)
{
	path(d, is_value);
	while (!d->failed && eat(d, "p")) {
		bool has_list = !d->quiet && d->out.length && d->out.data[d->out.length - 1] == '>';

		d->out.length -= has_list;
		say(d, has_list ? ", " : "<");
		identifier(d);
		say(d, " = ");
		type(d, false);
		say(d, ">");
	}
}

static void function_type(struct demangler *d)
{
	binder(d);
	say(d, eat(d, "U") ? "unsafe " : "");
	if (eat(d, "K")) {
		say(d, "extern \"");
		if (eat(d, "C"))
			say(d, "C");
		else
			identifier(d);
		say(d, "\" ");
	}
	say(d, "fn(");
	list(d, type, ", ");
	say(d, ")");
	if (!eat(d, "u")) {
		say(d, " -> ");
		type(d, false);
	}
}

static void skip_lifetime(struct demangler *d)
{
	if (eat(d, "L"))
		take_index(d, BASE62);
}

static void type(struct demangler *d, bool is_value)
{
	const char *text;

	if (!descend(d))
		return;
	if ((text = eat_word(d, basic_types))) {
		say(d, text);
	} else if ((text = eat_word(d, pointers))) {
		say(d, text);
		skip_lifetime(d);
		type(d, false);
	} else if (is_next(d, "AS")) {
		bool has_length = *d->at++ == 'A';

		say(d, "[");
		type(d, false);
		if (has_length) {
			say(d, "; ");
			constant(d, false);
		}
		say(d, "]");
	} else if (eat(d, "T")) {
		say(d, "(");
		say(d, list(d, type, ", ") == 1 ? ",)" : ")");
	} else if (eat(d, "F")) {
		function_type(d);
	} else if (eat(d, "D")) {
		say(d, "dyn ");
		binder(d);
		list(d, dyn_trait, " + ");
		skip_lifetime(d);
	} else if (eat(d, "B")) {
		back_reference(d, type, is_value);
	} else {
		path(d, false);
	}
	d->depth--;
}

/* An upper-case namespace is the compiler's: C for closures, S for shims. */
static void nested_path(struct demangler *d, bool is_value)
{
	char space = *d->at;
	size_t number;

	d->at += !!space;
	path(d, is_value);
	number = take_disambiguator(d);
	if (space >= 'a') {
		say(d, *d->at == '0' ? "" : "::");
		identifier(d);
		return;
	}
	say(d, space == 'C' ? "::{closure" : "::{shim");
	say(d, *d->at == '0' ? "" : ":");
	identifier(d);
	say(d, "#");
	say_number(d, number);
	say(d, "}");
}

/* M is <TYPE>, and X and Y are <TYPE as TRAIT>. M and X start with the module that holds the impl. */
static void impl_path(struct demangler *d)
{
	char tag = *d->at++;

	if (tag != 'Y') {
		take_disambiguator(d);
		d->quiet++;
		path(d, false);
		d->quiet--;
	}
	say(d, "<");
	type(d, false);
	if (tag != 'M') {
		say(d, " as ");
		path(d, false);
	}
	say(d, ">");
}

static void path(struct demangler *d, bool is_value)
{
	if (!descend(d))
		return;
	if (eat(d, "C")) {
		take_disambiguator(d);
		identifier(d);
	} else if (eat(d, "N")) {
		nested_path(d, is_value);
	} else if (is_next(d, "MXY")) {
		impl_path(d);
	} else if (eat(d, "I")) {
		path(d, is_value);
		d->quiet += d->is_plain;
		say(d, is_value ? "::<" : "<");
		list(d, generic_argument, ", ");
		say(d, ">");
		d->quiet -= d->is_plain;
	} else if (eat(d, "B")) {
		back_reference(d, path, is_value);
	} else {
		d->failed = true;
	}
	d->depth--;
}
/* NOLINTEND(misc-no-recursion) */

void ktrace_demangle_rust(struct demangler *d)
{
	path(d, true);
}
