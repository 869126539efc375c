// SPDX-License-Identifier: MIT
/*
 * The Itanium C++ ABI's mangling, as far as a function's name goes. It knows types and literals, but
 * no other expressions: a name that holds one fails, and is tried again without template arguments.
 */
#include "demangle.h"

#define MAX_SUBSTITUTIONS 128
#define BASE36 "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* A part of the symbol that S_, S0_ and so on stand for. */
struct substitution {
	__u16 start;
	__u16 end; /* of a name's prefix; 0 for a type */
};

struct cxx {
	struct demangler *d;
	struct substitution substitutions[MAX_SUBSTITUTIONS];
	size_t count;
	unsigned int replaying; /* a part that is parsed again adds no substitutions */
	const char *class_name; /* the latest identifier, which a constructor repeats */
	size_t class_length;
	const char *name_arguments; /* the latest name's template arguments, if it ended in some */
	const char *qualifiers; /* of the latest nested name */
	bool is_special; /* it is a constructor, destructor or conversion: it has no return type */
	const char *arguments; /* what T_, T0_ and so on stand for */
	bool in_lambda; /* there they are a generic lambda's auto */
	size_t pack_index; /* which element of a pack is being expanded */
	bool pack_ended;
};

/* What is printed after a type, innermost first: the "*" and " const" of "char const*". */
struct modifier {
	const char *text;
	const char *member_of; /* the class, for a pointer to a member */
	const struct modifier *outer;
};

static const struct demangle_word operators[] = {
	{ "nw", " new" },
	{ "na", " new[]" },
	{ "dl", " delete" },
	{ "da", " delete[]" },
	{ "ps", "+" },
	{ "ng", "-" },
	{ "ad", "&" },
	{ "de", "*" },
	{ "co", "~" },
	{ "pl", "+" },
	{ "mi", "-" },
	{ "ml", "*" },
	{ "dv", "/" },
	{ "rm", "%" },
	{ "an", "&" },
	{ "or", "|" },
	{ "eo", "^" },
	{ "aS", "=" },
	{ "pL", "+=" },
	{ "mI", "-=" },
	{ "mL", "*=" },
	{ "dV", "/=" },
	{ "rM", "%=" },
	{ "aN", "&=" },
	{ "oR", "|=" },
	{ "eO", "^=" },
	{ "ls", "<<" },
	{ "rs", ">>" },
	{ "lS", "<<=" },
	{ "rS", ">>=" },
	{ "eq", "==" },
	{ "ne", "!=" },
	{ "lt", "<" },
	{ "gt", ">" },
	{ "le", "<=" },
	{ "ge", ">=" },
	{ "ss", "<=>" },
	{ "nt", "!" },
	{ "aa", "&&" },
	{ "oo", "||" },
	{ "pp", "++" },
	{ "mm", "--" },
	{ "cm", "," },
	{ "pm", "->*" },
	{ "pt", "->" },
	{ "cl", "()" },
	{ "ix", "[]" },
	{ "aw", " co_await" },
	{ 0 },
};

static const struct demangle_word basic_types[] = {
	{ "v", "void" },
	{ "w", "wchar_t" },
	{ "b", "bool" },
	{ "c", "char" },
	{ "a", "signed char" },
	{ "h", "unsigned char" },
	{ "s", "short" },
	{ "t", "unsigned short" },
	{ "i", "int" },
	{ "j", "unsigned int" },
	{ "l", "long" },
	{ "m", "unsigned long" },
	{ "x", "long long" },
	{ "y", "unsigned long long" },
	{ "n", "__int128" },
	{ "o", "unsigned __int128" },
	{ "f", "float" },
	{ "d", "double" },
	{ "e", "long double" },
	{ "g", "__float128" },
	{ "z", "..." },
	{ "Di", "char32_t" },
	{ "Ds", "char16_t" },
	{ "Du", "char8_t" },
	{ "Da", "auto" },
	{ "Dc", "decltype(auto)" },
	{ "Dn", "decltype(nullptr)" },
	{ 0 },
};

static const struct demangle_word modifiers[] = {
	{ "P", "*" },
	{ "R", "&" },
	{ "O", "&&" },
	{ "VK", " const volatile" },
	{ "K", " const" },
	{ "V", " volatile" },
	{ "r", " restrict" },
	{ "C", " _Complex" },
	{ 0 },
};

static const struct demangle_word literal_suffixes[] = {
	{ "i", "" },   { "j", "u" },   { "l", "l" }, { "m", "ul" },
	{ "x", "ll" }, { "y", "ull" }, { 0 },
};

static const struct demangle_word abbreviations[] = {
	{ "Sa", "allocator" },
	{ "Sb", "basic_string" },
	{ "Ss", "string" },
	{ "Si", "istream" },
	{ "So", "ostream" },
	{ "Sd", "iostream" },
	{ 0 },
};

/* Before a constructor or a destructor, an abbreviation is spelt out. */
static const struct demangle_word long_forms[] = {
	{ "Ss", "basic_string<char, std::char_traits<char>, std::allocator<char> >" },
	{ "Si", "basic_istream<char, std::char_traits<char> >" },
	{ "So", "basic_ostream<char, std::char_traits<char> >" },
	{ "Sd", "basic_iostream<char, std::char_traits<char> >" },
	{ 0 },
};

static bool ends_in(const struct demangler *d, char c)
{
	return d->out.length && d->out.data[d->out.length - 1] == c;
}

static void remember(struct cxx *c, const char *start, const char *end)
{
	if (!c->replaying && c->count < MAX_SUBSTITUTIONS && c->d->at - c->d->start <= UINT16_MAX)
		c->substitutions[c->count++] = (struct substitution){ start - c->d->start,
								      end ? end - c->d->start : 0 };
}

/* Goes to an earlier part of the symbol. Returns where end_replay() must resume. */
static const char *replay(struct cxx *c, const char *part)
{
	const char *resume = c->d->at;

	c->replaying++;
	c->d->at = part;
	return resume;
}

static void end_replay(struct cxx *c, const char *resume)
{
	c->replaying--;
	c->d->at = resume;
}

static void identifier(struct cxx *c)
{
	struct demangler *d = c->d;
	size_t length = take_decimal(d);

	c->class_name = d->at;
	c->class_length = strnlen(d->at, length);
	if (!strncmp(d->at, "_GLOBAL__N", strlen("_GLOBAL__N")))
		say(d, "(anonymous namespace)");
	else
		put(d, d->at, c->class_length);
	d->at += c->class_length;
}

static void skip_identifier(struct demangler *d)
{
	size_t length = take_decimal(d);

	d->at += strnlen(d->at, length);
}

/* The type comes first, so that the digits of the value are not taken for a name's length. */
static void skip_literal(struct demangler *d)
{
	if (eat(d, "N")) {
		while (has_more(d)) {
			if (is_digit(*d->at))
				skip_identifier(d);
			else if (*d->at++ == 'S' && !eat(d, "t"))
				take_index(d, BASE36);
		}
	} else {
		skip_identifier(d);
	}
	d->at = strchrnul(d->at, 'E');
	eat(d, "E");
}

/* Passes over a list by its nesting alone, which works for expressions too. */
static void skip_list(struct demangler *d)
{
	for (unsigned int depth = 1; depth && *d->at;) {
		if (is_digit(*d->at)) {
			skip_identifier(d);
		} else if (eat(d, "L_Z") || eat(d, "DT") || eat(d, "Dt")) {
			depth++;
		} else if (eat(d, "L")) {
			skip_literal(d);
		} else if (is_next(d, "STA") && (d->at[1] < 'a' || d->at[1] > 'z')) {
			d->at = strchrnul(d->at, '_');
			eat(d, "_");
		} else {
			depth += is_next(d, "INXJFZ");
			depth -= *d->at++ == 'E';
		}
	}
}

/* NOLINTBEGIN(misc-no-recursion): the grammar nests, and descend() bounds it */
static void type(struct cxx *c, const struct modifier *outer);
static void name(struct cxx *c);
static void encoding(struct cxx *c);
static void prefix(struct cxx *c, const char *end);
static void argument(struct cxx *c, const struct modifier *outer);

/* Items up to an E. One that prints nothing, as an empty pack does, gets no comma. */
static void list(struct cxx *c)
{
	struct demangler *d = c->d;
	size_t start = d->out.length;

	while (*d->at && *d->at != '.' && !d->failed && !eat(d, "E")) {
		size_t before = d->out.length, after;

		say(d, before > start ? ", " : "");
		after = d->out.length;
		argument(c, NULL);
		if (d->out.length == after)
			d->out.length = before;
	}
}

static void parameters(struct cxx *c)
{
	say(c->d, "(");
	if (c->d->is_plain)
		skip_list(c->d);
	else if (!eat(c->d, "vE") && (c->d->at[0] != 'v' || !eat(c->d, "v")))
		list(c);
	say(c->d, ")");
}

static void template_arguments(struct cxx *c)
{
	struct demangler *d = c->d;
	const char *start = d->at, *class_name = c->class_name;
	size_t class_length = c->class_length;
	bool is_special = c->is_special, ends_in_empty_pack;

	if (d->is_plain) {
		skip_list(d);
		return;
	}
	say(d, ends_in(d, '<') ? " <" : "<");
	list(c);
	ends_in_empty_pack = d->at - start > 3 && !strncmp(d->at - 3, "JEE", 3);
	say(d, ends_in(d, '>') && !ends_in_empty_pack ? " >" : ">");
	c->name_arguments = start;
	c->class_name = class_name;
	c->class_length = class_length;
	c->is_special = is_special;
}

static void literal(struct cxx *c)
{
	struct demangler *d = c->d;
	const char *suffix;

	if (eat(d, "b0E") || eat(d, "b1E")) {
		say(d, d->at[-2] == '1' ? "true" : "false");
		return;
	}
	suffix = eat_word(d, literal_suffixes);
	if (!suffix) {
		say(d, "(");
		type(c, NULL);
		say(d, ")");
	}
	say(d, eat(d, "n") ? "-" : "");
	while (is_digit(*d->at))
		put(d, d->at++, 1);
	say(d, suffix ?: "");
	d->failed |= !eat(d, "E");
}

static void argument(struct cxx *c, const struct modifier *outer)
{
	if (!descend(c->d))
		return;
	if (eat(c->d, "L"))
		literal(c);
	else if (eat(c->d, "J") || eat(c->d, "I"))
		list(c);
	else
		type(c, outer);
	c->d->depth--;
}

/* Returns whether the list has an item after the @count that this passes over. */
static bool skip_arguments(struct cxx *c, size_t count)
{
	c->d->quiet++;
	for (; count && *c->d->at != 'E' && !c->d->failed; count--)
		argument(c, NULL);
	c->d->quiet--;
	return *c->d->at != 'E';
}

static void say_modifiers(struct cxx *c, const struct modifier *modifier)
{
	for (; modifier; modifier = modifier->outer) {
		if (modifier->member_of) {
			const char *resume = replay(c, modifier->member_of);

			say(c->d, ends_in(c->d, '(') ? "" : " ");
			type(c, NULL);
			end_replay(c, resume);
		}
		say(c->d, modifier->text);
	}
}

static void template_parameter(struct cxx *c, const struct modifier *outer)
{
	size_t index = take_index(c->d, "0123456789");
	const char *resume;

	if (c->in_lambda) {
		say(c->d, "auto:");
		say_number(c->d, index + 1);
		say_modifiers(c, outer);
		return;
	}
	if (c->d->quiet)
		return;
	c->d->failed |= !c->arguments;
	resume = replay(c, c->arguments ?: "");
	c->d->failed |= !skip_arguments(c, index);
	if (eat(c->d, "J"))
		c->pack_ended = !skip_arguments(c, c->pack_index);
	if (!c->pack_ended)
		argument(c, outer);
	end_replay(c, resume);
}

/* Prints the pattern once for each element of the pack that it names. */
static void pack_expansion(struct cxx *c)
{
	struct demangler *d = c->d;
	size_t outer_index = c->pack_index;
	const char *pattern = d->at;

	d->quiet++;
	type(c, NULL);
	d->quiet--;
	d->failed |= c->in_lambda;
	for (c->pack_index = 0; !d->quiet && !d->failed && !c->pack_ended; c->pack_index++) {
		const char *resume = replay(c, pattern);
		size_t before = d->out.length;

		say(d, c->pack_index ? ", " : "");
		type(c, NULL);
		end_replay(c, resume);
		if (c->pack_ended)
			d->out.length = before;
	}
	c->pack_index = outer_index;
	c->pack_ended &= !!d->quiet;
}

static void substitution(struct cxx *c, const struct modifier *outer)
{
	struct demangler *d = c->d;
	const char *text = NULL, *resume;
	size_t index;

	if (d->at[1] && (d->at[2] == 'C' || d->at[2] == 'D') && is_digit(d->at[3]))
		text = eat_word(d, long_forms);
	text = text ?: eat_word(d, abbreviations);
	if (text) {
		say(d, "std::");
		say(d, text);
		say_modifiers(c, outer);
		c->class_name = text;
		c->class_length = strcspn(text, "<");
		return;
	}
	d->at++;
	index = take_index(d, BASE36);
	if (d->quiet)
		return;
	d->failed |= index >= c->count;
	if (!descend(d))
		return;
	resume = replay(c, d->start + c->substitutions[index].start);
	if (c->substitutions[index].end) {
		prefix(c, d->start + c->substitutions[index].end);
		say_modifiers(c, outer);
	} else {
		type(c, outer);
	}
	end_replay(c, resume);
	d->depth--;
}

static void say_ordinal(struct demangler *d)
{
	say(d, "#");
	say_number(d, take_index(d, "0123456789") + 1);
	say(d, "}");
}

static void unqualified_name(struct cxx *c)
{
	struct demangler *d = c->d;
	bool is_special = false, in_lambda = c->in_lambda;
	const char *text;

	eat(d, "L");
	if (is_digit(*d->at)) {
		identifier(c);
	} else if (is_next(d, "CD") && is_digit(d->at[1]) && c->class_name) {
		say(d, *d->at == 'D' ? "~" : "");
		put(d, c->class_name, c->class_length);
		d->at += 2;
		is_special = true;
	} else if (eat(d, "Ul")) {
		say(d, "{lambda");
		c->in_lambda = true;
		parameters(c);
		c->in_lambda = in_lambda;
		say_ordinal(d);
	} else if (eat(d, "Ut")) {
		say(d, "{unnamed type");
		say_ordinal(d);
	} else if (eat(d, "cv")) {
		say(d, "operator ");
		type(c, NULL);
		is_special = true;
	} else if (eat(d, "li")) {
		say(d, "operator\"\" ");
		identifier(c);
	} else if ((text = eat_word(d, operators))) {
		say(d, "operator");
		say(d, text);
	} else {
		d->failed = true;
	}
	while (eat(d, "B")) {
		struct {
			const char *name;
			size_t length;
		} saved = { c->class_name, c->class_length };

		say(d, "[abi:");
		identifier(c);
		say(d, "]");
		c->class_name = saved.name;
		c->class_length = saved.length;
	}
	c->is_special = is_special;
	c->name_arguments = NULL;
}

/* The parts of a name, up to @end or else to an E. Each prefix of them becomes a substitution. */
static void prefix(struct cxx *c, const char *end)
{
	struct demangler *d = c->d;
	const char *start = d->at;

	while (!d->failed && (end ? d->at < end : has_more(d))) {
		bool is_first = d->at == start;

		if (eat(d, "St")) {
			say(d, "std");
			continue;
		}
		if (*d->at == 'S') {
			substitution(c, NULL);
			continue;
		}
		if (eat(d, "M"))
			continue;
		if (eat(d, "I")) {
			template_arguments(c);
		} else if (eat(d, "T")) {
			template_parameter(c, NULL);
		} else {
			say(d, is_first ? "" : "::");
			unqualified_name(c);
		}
		if (*d->at != 'E')
			remember(c, start, d->at);
	}
}

static void local_name(struct cxx *c)
{
	struct demangler *d = c->d;

	encoding(c);
	say(d, "::");
	name(c);
	if (eat(d, "__")) {
		take_index(d, "0123456789");
	} else if (*d->at == '_' && is_digit(d->at[1])) {
		d->at++;
		take_decimal(d);
	}
}

static void name(struct cxx *c)
{
	struct demangler *d = c->d;
	const char *start = d->at, *qualifiers = "";

	if (!descend(d))
		return;
	if (eat(d, "Z")) {
		local_name(c);
		qualifiers = c->qualifiers;
	} else if (eat(d, "N")) {
		qualifiers = d->at;
		d->at += strspn(d->at, "rVKRO");
		prefix(c, NULL);
	} else {
		say(d, eat(d, "St") ? "std::" : "");
		unqualified_name(c);
		if (*d->at == 'I') {
			remember(c, start, d->at++);
			template_arguments(c);
		}
	}
	c->qualifiers = qualifiers;
	d->depth--;
}

/* A function with its parameters, as it is shown around a local name and in a thunk's. */
static void encoding(struct cxx *c)
{
	struct demangler *d = c->d;
	const char *qualifiers;

	name(c);
	qualifiers = c->qualifiers;
	if (d->failed || eat(d, "E"))
		return;
	if (d->is_plain) {
		skip_list(d);
		return;
	}
	c->arguments = c->name_arguments ?: c->arguments;
	if (c->name_arguments && !c->is_special)
		skip_arguments(c, 1);
	parameters(c);
	for (; *qualifiers && strchr("KRO", *qualifiers); qualifiers++) {
		say(d, *qualifiers == 'K' ? " const" : " &");
		say(d, *qualifiers == 'O' ? "&" : "");
	}
}

/* What points to a function or an array stands in brackets: "void (*)(int)", "char (&) [4]". */
static void say_bracketed(struct cxx *c, const struct modifier *outer, const char *close)
{
	say(c->d, outer ? " (" : " ");
	say_modifiers(c, outer);
	say(c->d, outer ? close : "");
}

static void function_type(struct cxx *c, const struct modifier *outer, const char *qualifier)
{
	type(c, NULL);
	say_bracketed(c, outer, ")");
	parameters(c);
	say(c->d, qualifier);
}

static void array_type(struct cxx *c, const struct modifier *outer)
{
	struct demangler *d = c->d;
	size_t length = strspn(d->at, "0123456789");
	const char *size = d->at;
	bool is_const = outer && *outer->text == ' ';

	d->at += length;
	d->failed |= !eat(d, "_");
	type(c, NULL);
	say(d, is_const ? outer->text : "");
	say_bracketed(c, is_const ? outer->outer : outer, ") ");
	say(d, "[");
	put(d, size, length);
	say(d, "]");
}

static void modified_type(struct cxx *c, const char *text, const struct modifier *outer)
{
	struct modifier modifier = { .text = text, .outer = outer };

	if (*text == ' ' && eat(c->d, "F")) {
		function_type(c, outer, text);
		return;
	}
	/* A reference to a reference collapses, and so does a second const. */
	if (outer && *text == '&' && *outer->text == '&')
		modifier = (struct modifier){ .text = text[1] ? outer->text : text,
					      .outer = outer->outer };
	else if (outer && *text == ' ' && outer->text == text)
		modifier.outer = outer->outer;
	type(c, &modifier);
}

/* Returns whether the type becomes a substitution. */
static bool compound_type(struct cxx *c, const struct modifier *outer)
{
	struct demangler *d = c->d;
	const char *start = d->at, *text = eat_word(d, modifiers);

	if (text) {
		modified_type(c, text, outer);
	} else if (eat(d, "F")) {
		function_type(c, outer, "");
	} else if (eat(d, "A")) {
		array_type(c, outer);
	} else if (eat(d, "M")) {
		struct modifier member = { .text = "::*", .member_of = d->at, .outer = outer };

		skip_arguments(c, 1);
		type(c, &member);
	} else if (eat(d, "Dp")) {
		pack_expansion(c);
	} else if (eat(d, "T")) {
		template_parameter(c, outer);
	} else if (*d->at == 'S' && d->at[1] != 't') {
		bool is_template = d->at[1] >= 'a' ? d->at[2] == 'I' :
						     !strncmp(strchrnul(start, '_'), "_I", 2);

		substitution(c, is_template ? NULL : outer);
		if (!is_template || !eat(d, "I"))
			return false;
		template_arguments(c);
		say_modifiers(c, outer);
	} else {
		name(c);
		say_modifiers(c, outer);
	}
	return true;
}

static void type(struct cxx *c, const struct modifier *outer)
{
	const char *start = c->d->at, *text;

	if (!descend(c->d))
		return;
	text = eat_word(c->d, basic_types);
	if (text) {
		say(c->d, text);
		say_modifiers(c, outer);
	} else if (compound_type(c, outer)) {
		remember(c, start, NULL);
	}
	c->d->depth--;
}
/* NOLINTEND(misc-no-recursion) */

static void skip_offsets(struct demangler *d, int count)
{
	while (count--) {
		d->at = strchrnul(d->at, '_');
		eat(d, "_");
	}
}

void ktrace_demangle_cxx(struct demangler *d)
{
	struct cxx c = { .d = d, .qualifiers = "" };

	if (eat(d, "Th")) {
		say(d, "non-virtual thunk to ");
		skip_offsets(d, 1);
		encoding(&c);
	} else if (eat(d, "Tv")) {
		say(d, "virtual thunk to ");
		skip_offsets(d, 2);
		encoding(&c);
	} else {
		say(d, eat(d, "TW") ? "TLS wrapper function for " : "");
		say(d, eat(d, "TH") ? "TLS init function for " : "");
		name(&c);
	}
}
