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

bool ktrace_pattern_match(const struct ktrace_pattern *pattern, const char *category,
			  const char *name, const char *file)
{
	if (pattern->category.text) {
		if (!ktrace_glob_match(pattern->category, category) ||
		    !ktrace_glob_match(pattern->name, name))
			return false;
	} else if (pattern->name.text && !ktrace_glob_match(pattern->name, name) &&
		   !ktrace_glob_match(pattern->name, category)) {
		return false;
	}
	return !pattern->path.text || path_match(pattern->path, file);
}
