/* SPDX-License-Identifier: MIT */
/*
 * Turning a symbol into the name that the tools show, so that a name copied from them works as a
 * rule. The tools use libiberty. The hooks cannot: they run in signal handlers and on small stacks,
 * and link with libc alone. selftests/demangle holds the two equal.
 *
 * Both manglings refer back to earlier parts of the symbol. The parsers keep no tree: they print as
 * they go, and follow a reference by parsing that part again.
 */
#ifndef KTRACE_FUNC_DEMANGLE_H
#define KTRACE_FUNC_DEMANGLE_H

#include "common/format/text.h"

#pragma GCC visibility push(hidden)

/* Bounds on the stack and the time that one symbol can take. */
#define DEMANGLE_MAX_DEPTH 48
#define DEMANGLE_MAX_STEPS 4096

struct demangler {
	const char *start; /* after _Z or _R */
	const char *at;
	struct ktrace_text out;
	bool is_plain; /* template arguments are left out */
	bool failed;
	unsigned int quiet; /* while not 0, parts are parsed but not printed */
	unsigned int depth;
	unsigned int steps;
};

/* A table of these ends with a NULL code. */
struct demangle_word {
	const char *code;
	const char *text;
};

static inline void put(struct demangler *d, const char *text, size_t length)
{
	if (!d->quiet && !d->failed)
		ktrace_text_add(&d->out, text, length);
}

static inline void say(struct demangler *d, const char *text)
{
	put(d, text, strlen(text));
}

static inline void say_number(struct demangler *d, __u64 number)
{
	char digits[KTRACE_PUT_MAX];

	put(d, digits, ktrace_put_unsigned(digits, number) - digits);
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_next(const struct demangler *d, const char *letters)
{
	return *d->at && strchr(letters, *d->at);
}

static inline bool eat(struct demangler *d, const char *prefix)
{
	if (*d->at != *prefix || strncmp(d->at, prefix, strlen(prefix)) != 0)
		return false;
	d->at += strlen(prefix);
	return true;
}

static inline const char *eat_word(struct demangler *d, const struct demangle_word *words)
{
	while (words->code && !eat(d, words->code))
		words++;
	return words->text;
}

static inline size_t take_decimal(struct demangler *d)
{
	size_t number = 0;

	if (eat(d, "0"))
		return 0;
	while (is_digit(*d->at))
		number = number * 10 + *d->at++ - '0';
	return number;
}

/* "_" is 0, and otherwise the digits before the "_" give the number less one. */
static inline size_t take_index(struct demangler *d, const char *digits)
{
	size_t number = 0;

	if (eat(d, "_"))
		return 0;
	for (; is_next(d, digits); d->at++)
		number = number * strlen(digits) + (strchr(digits, *d->at) - digits);
	d->failed |= !eat(d, "_");
	return number + 1;
}

/* Whether a list goes on. It takes the E that ends one. */
static inline bool has_more(struct demangler *d)
{
	d->failed |= !*d->at;
	return !d->failed && !eat(d, "E");
}

/* Each rule that can recur starts with this, and if it returns true, lowers .depth at its end. */
static inline bool descend(struct demangler *d)
{
	d->failed |= d->depth == DEMANGLE_MAX_DEPTH || ++d->steps > DEMANGLE_MAX_STEPS;
	d->depth += !d->failed;
	return !d->failed;
}

/* demangle_cxx.c */
void ktrace_demangle_cxx(struct demangler *d);
/* demangle_rust.c. The first returns false, having done nothing, unless the symbol is Rust's. */
bool ktrace_demangle_rust_legacy(struct demangler *d);
void ktrace_demangle_rust(struct demangler *d);

#pragma GCC visibility pop

#endif
