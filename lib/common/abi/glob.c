// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "glob.h"

static const char *next_character(const char *text)
{
	do
		text++;
	while ((*text & 0xc0) == 0x80);
	return text;
}

/* Only the latest star is ever retried, so no glob takes more than length x length steps. */
static bool match(struct ktrace_glob glob, const char *text, bool *met_star)
{
	const char *retry = NULL;
	size_t at = 0, after_star = 0;

	while (*text) {
		if (at < glob.length && glob.text[at] == '*') {
			after_star = ++at;
			retry = text;
			*met_star = true;
		} else if (at < glob.length && glob.text[at] == '?') {
			at++;
			text = next_character(text);
		} else if (at < glob.length && glob.text[at] == *text) {
			at++;
			text++;
		} else if (retry) {
			at = after_star;
			text = ++retry;
		} else {
			return false;
		}
	}
	while (at < glob.length && glob.text[at] == '*')
		at++;
	return at == glob.length;
}

bool ktrace_glob_match(struct ktrace_glob glob, const char *text)
{
	bool met_star;

	return match(glob, text, &met_star);
}

void ktrace_pattern_split(struct ktrace_pattern *pattern, const char *text)
{
	const char *at = strchr(text, '@');
	size_t length = at ? (size_t)(at - text) : strlen(text);
	const char *colon = memchr(text, ':', length);

	memset(pattern, 0, sizeof(*pattern));
	if (at)
		pattern->path = (struct ktrace_glob){ at + 1, strlen(at + 1) };
	if (colon) {
		pattern->category = (struct ktrace_glob){ text, colon - text };
		pattern->name = (struct ktrace_glob){ colon + 1, text + length - colon - 1 };
	} else if (length || !at) {
		pattern->name = (struct ktrace_glob){ text, length };
	}
}

/* Builds name their sources from all sorts of places, so leading directories are optional. */
static bool path_match(struct ktrace_glob glob, const char *file)
{
	bool met_star = false;

	while (!match(glob, file, &met_star)) {
		/* A star has already tried all that a later start could. */
		file = met_star ? NULL : strchr(file, '/');
		if (!file)
			return false;
		file++;
	}
	return true;
}

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* Steps over the <...> at @text, with all that is nested in it. */
static const char *skip_angle_brackets(const char *text)
{
	int depth = 0;

	do {
		if (starts_with(text, "->"))
			text++;
		else
			depth += (*text == '<') - (*text == '>');
		text++;
	} while (depth && *text);
	return text;
}

/*
 * Rust names a method <TYPE>::NAME or <TYPE as TRAIT>::NAME. It belongs to its type's module, or to
 * its trait's if the type has no path, as u32 and T have none. Returns where that path starts.
 */
static const char *owner_of_method(const char *name)
{
	const char *end = skip_angle_brackets(name), *word = name;

	for (; name < end && *name != ':'; name++) {
		if (strchr("<&[( ", *name))
			word = name + 1;
	}
	return word;
}

/* How many bytes at @name are kept as they are. The < of operator< opens no bracket. */
static size_t plain_length(const char *name)
{
	const size_t keyword = strlen("operator");

	if (!starts_with(name, "operator"))
		return 1;
	return keyword + strspn(name + keyword, name[keyword] == '<' ? "<=>" : "-=>");
}

/*
 * A function's name as its source spells it: with no template arguments and no ABI tags, and a Rust
 * method as TYPE::NAME. Returns false if that does not fit.
 */
static bool make_plain(char *plain, size_t room, const char *name)
{
	size_t length = 0;

	if (*name == '<') {
		const char *owner = owner_of_method(name);

		length = strcspn(owner, "<>]),; ");
		if (length >= room)
			return false;
		memcpy(plain, owner, length);
		name = skip_angle_brackets(name);
	}
	while (*name) {
		size_t kept = plain_length(name);

		if (*name == '<' || starts_with(name, " <") || starts_with(name, "::<")) {
			name = skip_angle_brackets(strchr(name, '<'));
		} else if (starts_with(name, "[abi:") && strchr(name, ']')) {
			name = strchr(name, ']') + 1;
		} else if (length + kept < room) {
			memcpy(plain + length, name, kept);
			length += kept;
			name += kept;
		} else {
			return false;
		}
	}
	plain[length] = '\0';
	return true;
}

/* A function answers to its plain name too, so that the rule of a module takes its methods. */
static bool name_match(struct ktrace_glob glob, const char *category, const char *name)
{
	char plain[KTRACE_MAX_NAME + 1];

	if (ktrace_glob_match(glob, name))
		return true;
	return !strcmp(category, "func") && strpbrk(name, "<[") &&
	       make_plain(plain, sizeof(plain), name) && ktrace_glob_match(glob, plain);
}

bool ktrace_pattern_match(const struct ktrace_pattern *pattern, const char *category,
			  const char *name, const char *file)
{
	if (pattern->category.text) {
		if (!ktrace_glob_match(pattern->category, category) ||
		    !name_match(pattern->name, category, name))
			return false;
	} else if (pattern->name.text && !name_match(pattern->name, category, name) &&
		   !ktrace_glob_match(pattern->name, category)) {
		return false;
	}
	return !pattern->path.text || path_match(pattern->path, file);
}
