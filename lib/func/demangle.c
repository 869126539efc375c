// SPDX-License-Identifier: MIT
/*
 * Enough of the Itanium C++ ABI's mangling, and of both of Rust's, to give a function's qualified
 * name. It stops at what it does not know, and keeps what it has.
 */
#include "common/text.h"
#include "names.h"

#define RUST_HASH_LENGTH 17
#define MAX_STEPS 64

struct parser {
	const char *at;
	const char *start; /* what Rust's back references count from */
	struct ktrace_text out;
	struct ktrace_text last; /* the latest identifier: a constructor's name */
	unsigned int steps;
};

struct word {
	const char *code;
	const char *text;
};

static const struct word cxx_words[] = {
	{ "St", "std" },
	{ "Sa", "std::allocator" },
	{ "Sb", "std::basic_string" },
	{ "Ss", "std::string" },
	{ "Si", "std::istream" },
	{ "So", "std::ostream" },
	{ "nw", "operator new" },
	{ "dl", "operator delete" },
	{ "na", "operator new[]" },
	{ "da", "operator delete[]" },
	{ "cl", "operator()" },
	{ "ix", "operator[]" },
	{ "aS", "operator=" },
	{ "eq", "operator==" },
	{ "ne", "operator!=" },
	{ "lt", "operator<" },
	{ "gt", "operator>" },
	{ "le", "operator<=" },
	{ "ge", "operator>=" },
	{ "pl", "operator+" },
	{ "mi", "operator-" },
	{ "ml", "operator*" },
	{ "de", "operator*" },
	{ "dv", "operator/" },
	{ "pL", "operator+=" },
	{ "mI", "operator-=" },
	{ "pp", "operator++" },
	{ "mm", "operator--" },
	{ "ls", "operator<<" },
	{ "rs", "operator>>" },
	{ "pt", "operator->" },
	{ "nt", "operator!" },
	{ 0 },
};

static const struct word rust_words[] = {
	{ "..", "::" },	  { "$LT$", "<" },  { "$GT$", ">" },   { "$LP$", "(" },
	{ "$RP$", ")" },  { "$C$", "," },   { "$RF$", "&" },   { "$BP$", "*" },
	{ "$u20$", " " }, { "$u5b$", "[" }, { "$u5d$", "]" },  { "$u7b$", "{" },
	{ "$u7d$", "}" }, { "_$LT$", "<" }, { "_$u7b$", "{" }, { 0 },
};

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool eat(struct parser *p, const char *prefix)
{
	size_t length = strlen(prefix);

	if (strncmp(p->at, prefix, length) != 0)
		return false;
	p->at += length;
	return true;
}

static bool eat_any(struct parser *p, const char *letters)
{
	if (!*p->at || !strchr(letters, *p->at))
		return false;
	p->at++;
	return true;
}

static const char *eat_word(struct parser *p, const struct word *words)
{
	while (words->code && !eat(p, words->code))
		words++;
	return words->text;
}

static void skip_past(struct parser *p, char end)
{
	p->at = strchrnul(p->at, end);
	p->at += !!*p->at;
}

static size_t take_length(struct parser *p)
{
	size_t length = 0;

	if (eat(p, "0"))
		return 0;
	while (is_digit(*p->at))
		length = length * 10 + *p->at++ - '0';
	return strnlen(p->at, length);
}

static void separate(struct parser *p)
{
	ktrace_text_string(&p->out, p->out.length ? "::" : "");
}

static void add_identifier(struct parser *p)
{
	size_t length = take_length(p);
	const char *end = p->at + length;

	p->last = (struct ktrace_text){ .data = (char *)p->at, .length = length };
	if (length != RUST_HASH_LENGTH || *p->at != 'h' || *end != 'E' ||
	    (end[1] && end[1] != '.')) {
		separate(p);
		if (eat(p, "_GLOBAL__N")) {
			ktrace_text_string(&p->out, "(anonymous namespace)");
			p->at = end;
		}
		while (p->at < end) {
			const char *text = eat_word(p, rust_words);

			if (text)
				ktrace_text_string(&p->out, text);
			else
				ktrace_text_char(&p->out, *p->at++);
		}
	}
	p->at = end;
}

static void skip_identifier(struct parser *p)
{
	size_t length = take_length(p);

	p->at += length;
}

/* Template arguments and parameter lists: only their nesting matters. */
static void skip_to_end(struct parser *p)
{
	unsigned int depth = 1;

	while (depth && *p->at) {
		if (is_digit(*p->at))
			skip_identifier(p);
		else if (eat(p, "L"))
			skip_past(p, 'E');
		else if (eat(p, "DT") || eat(p, "Dt") || eat_any(p, "INXJFZ"))
			depth++;
		else if (eat_any(p, "STA") && (*p->at < 'a' || *p->at > 'z'))
			skip_past(p, '_');
		else if (*p->at)
			depth -= *p->at++ == 'E';
	}
}

/* Returns false after a name's last part. */
static bool add_part(struct parser *p)
{
	const char *text = eat_word(p, cxx_words);

	if (text) {
		separate(p);
		ktrace_text_string(&p->out, text);
	} else if (is_digit(*p->at)) {
		add_identifier(p);
	} else if ((*p->at == 'C' || *p->at == 'D') && is_digit(p->at[1]) && p->last.length) {
		ktrace_text_string(&p->out, *p->at == 'C' ? "::" : "::~");
		ktrace_text_add(&p->out, p->last.data, p->last.length);
		p->at += 2;
	} else if (eat(p, "I")) {
		skip_to_end(p);
	} else if (eat(p, "B")) {
		skip_identifier(p);
	} else if (eat(p, "Ul")) {
		skip_to_end(p);
		skip_past(p, '_');
		ktrace_text_string(&p->out, "::{lambda}");
	} else {
		return eat(p, "L");
	}
	return true;
}

static void add_name(struct parser *p)
{
	if (eat(p, "N")) {
		while (eat_any(p, "rVKRO"))
			;
		while (add_part(p))
			;
		eat(p, "E");
		return;
	}
	if (!strncmp(p->at, "St", 2))
		add_part(p);
	eat(p, "L");
	add_part(p);
}

/* What is local to a function has a Z for each function around it. */
static void add_itanium(struct parser *p)
{
	unsigned int around = 0;

	while (eat(p, "Z"))
		around++;
	for (add_name(p); around--; add_name(p))
		skip_to_end(p);
}

static size_t take_base62(struct parser *p)
{
	static const char digits[] =
		"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	size_t number = 0;

	if (eat(p, "_"))
		return 0;
	for (; *p->at && strchr(digits, *p->at); p->at++)
		number = number * 62 + (strchr(digits, *p->at) - digits);
	eat(p, "_");
	return number + 1;
}

static void add_v0_identifier(struct parser *p, const char *separator)
{
	size_t length;

	if (eat(p, "s"))
		take_base62(p);
	eat(p, "u");
	length = take_length(p);
	eat(p, "_");
	length = strnlen(p->at, length);
	ktrace_text_string(&p->out, separator);
	if (length)
		ktrace_text_add(&p->out, p->at, length);
	else
		ktrace_text_string(&p->out, "{closure}");
	p->at += length;
}

/* NOLINTBEGIN(misc-no-recursion): the grammar nests, and MAX_STEPS bounds it */
static bool add_v0_path(struct parser *p);

static bool skip_v0_path(struct parser *p)
{
	size_t length = p->out.length;
	bool known = add_v0_path(p);

	p->out.length = length;
	return known;
}

/* <Type> or <Type as Trait>, after the path of the module that holds the impl. */
static bool add_v0_impl(struct parser *p, char tag)
{
	if (tag != 'Y' && eat(p, "s"))
		take_base62(p);
	if (tag != 'Y' && !skip_v0_path(p))
		return false;
	ktrace_text_char(&p->out, '<');
	if (!add_v0_path(p))
		return false;
	if (tag != 'M') {
		ktrace_text_string(&p->out, " as ");
		if (!add_v0_path(p))
			return false;
	}
	ktrace_text_char(&p->out, '>');
	return true;
}

static bool add_v0_path(struct parser *p)
{
	const char *resume;
	size_t target;
	char tag = *p->at;

	if (!tag || ++p->steps > MAX_STEPS)
		return false;
	p->at++;
	switch (tag) {
	case 'C':
		add_v0_identifier(p, "");
		return true;
	case 'N':
		p->at += !!*p->at;
		if (!add_v0_path(p))
			return false;
		add_v0_identifier(p, "::");
		return true;
	case 'M':
	case 'X':
	case 'Y':
		return add_v0_impl(p, tag);
	case 'I':
		if (!add_v0_path(p))
			return false;
		while (!eat(p, "E")) {
			if (!skip_v0_path(p))
				return false;
		}
		return true;
	case 'B':
		target = take_base62(p);
		resume = p->at;
		p->at = p->start + ktrace_min(target, resume - p->start);
		add_v0_path(p);
		p->at = resume;
		return true;
	default:
		/* A reference or a pointer; a built-in type. */
		return strchr("RQPOS", tag) ? add_v0_path(p) : tag >= 'a' && tag <= 'z';
	}
}
/* NOLINTEND(misc-no-recursion) */

void ktrace_demangle(char *name, size_t room, const char *symbol)
{
	struct parser p = { .at = symbol, .out = { .data = name, .room = room - 1 } };

	if (eat(&p, "_Z")) {
		add_itanium(&p);
	} else if (eat(&p, "_R")) {
		p.start = p.at;
		add_v0_path(&p);
	}
	/* A dot starts a compiler's suffix, such as .constprop.0. */
	if (!p.out.length)
		ktrace_text_add(&p.out, symbol, strchrnul(symbol + 1, '.') - symbol);
	name[p.out.length] = '\0';
}
