// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <stdio.h>

#include "nearest.h"

static int fold(char c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* Edits from @a to @b, or to the best start of @b. Case is free; a swap of neighbours is one. */
static unsigned int edit_distance(const char *a, const char *b, bool is_prefix)
{
	__u16 rows[3][KTRACE_NEAREST_NAME] = { 0 };
	size_t length = strlen(b), i, j;
	unsigned int best;

	for (j = 0; j <= length; j++)
		rows[0][j] = j;
	for (i = 1; a[i - 1]; i++) {
		__u16 *row = rows[i % 3], *above = rows[(i + 2) % 3], *older = rows[(i + 1) % 3];

		row[0] = i;
		for (j = 1; j <= length; j++) {
			row[j] = ktrace_min(ktrace_min(row[j - 1], above[j]) + 1,
					    above[j - 1] + (fold(a[i - 1]) != fold(b[j - 1])));
			if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
			    fold(a[i - 2]) == fold(b[j - 1]))
				row[j] = ktrace_min(row[j], older[j - 2] + 1);
		}
	}
	best = rows[(i - 1) % 3][length];
	for (j = 0; is_prefix && j < length; j++)
		best = ktrace_min(best, rows[(i - 1) % 3][j]);
	return best;
}

void ktrace_nearest_start(struct ktrace_nearest *nearest, const char *pattern)
{
	size_t length = 0;

	nearest->count = 0;
	nearest->distance = KTRACE_NEAREST_NAME;
	nearest->is_prefix = false;
	for (; *pattern && *pattern != '@' && length < sizeof(nearest->wanted) - 1; pattern++) {
		nearest->is_prefix = *pattern == '*';
		if (*pattern != '*')
			nearest->wanted[length++] = *pattern;
	}
	nearest->wanted[length] = '\0';
}

static void consider(struct ktrace_nearest *nearest, const char *name)
{
	size_t length = strlen(nearest->wanted), limit = (length + 2) / 3;
	unsigned int distance, at;

	if (!length || !*name || strlen(name) >= KTRACE_NEAREST_NAME)
		return;
	distance = edit_distance(nearest->wanted, name, nearest->is_prefix);
	if (distance > limit && length >= 3 && strcasestr(name, nearest->wanted))
		distance = limit;
	if (distance > limit || distance > nearest->distance)
		return;
	if (distance < nearest->distance)
		nearest->count = 0;
	nearest->distance = distance;
	for (at = 0; at < nearest->count; at++) {
		if (!strcmp(nearest->names[at], name))
			return;
	}
	if (at < KTRACE_NEAREST_COUNT)
		memcpy(nearest->names[nearest->count++], name, strlen(name) + 1);
}

void ktrace_nearest_offer(struct ktrace_nearest *nearest, const char *category, const char *name)
{
	char full[KTRACE_NEAREST_NAME];

	if (strchr(nearest->wanted, ':')) {
		snprintf(full, sizeof(full), "%s:%s", category, name);
		consider(nearest, full);
	} else {
		consider(nearest, category);
		consider(nearest, name);
	}
}

char *ktrace_nearest_text(const struct ktrace_nearest *nearest, char text[KTRACE_NEAREST_TEXT])
{
	size_t length = 0;
	unsigned int i;

	text[0] = '\0';
	for (i = 0; i < nearest->count; i++) {
		bool last = i + 1 == nearest->count;
		const char *joint = last ? " or" : ",";

		length += snprintf(text + length, KTRACE_NEAREST_TEXT - length, "%s '%s'%s",
				   i ? joint : "; did you mean", nearest->names[i],
				   last ? "?" : "");
	}
	return text;
}
