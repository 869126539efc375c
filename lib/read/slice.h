/* SPDX-License-Identifier: MIT */
/* Scanning text that may not be trusted to end. */
#ifndef KTRACE_READ_SLICE_H
#define KTRACE_READ_SLICE_H

#include "catalog.h"

/* Text that has no NUL after it. */
struct ktrace_slice {
	const char *at;
	const char *end;
};

static inline struct ktrace_slice ktrace_slice_of(const char *string)
{
	return (struct ktrace_slice){ string, string + strlen(string) };
}

static inline size_t ktrace_slice_length(struct ktrace_slice slice)
{
	return slice.end - slice.at;
}

static inline struct ktrace_read_value ktrace_slice_value(struct ktrace_slice slice)
{
	return (struct ktrace_read_value){ .data = slice.at, .length = ktrace_slice_length(slice) };
}

/* Each of these steps over what it finds at the start, or returns false and changes nothing. */
bool ktrace_slice_skip(struct ktrace_slice *slice, const char *text);
bool ktrace_slice_number(struct ktrace_slice *slice, unsigned int base, __u64 *number);
bool ktrace_slice_word(struct ktrace_slice *slice, struct ktrace_slice *word); /* as in C */
/* Such as 1.5, -2e-7 or inf, whatever the locale. */
bool ktrace_slice_real(struct ktrace_slice *slice, double *real);
/* Takes the fraction after the whole @seconds, if there is one. False if the @ns overflow. */
bool ktrace_slice_fraction(struct ktrace_slice *slice, __u64 seconds, __u64 *ns);
/* Returns @to, which holds as much of @slice as fits, and a NUL. */
char *ktrace_slice_copy(char *to, size_t room, struct ktrace_slice slice);
void ktrace_slice_trim(struct ktrace_slice *slice);
/* Returns what stands before @separator, or all of @slice, and steps over both. */
struct ktrace_slice ktrace_slice_split(struct ktrace_slice *slice, const char *separator);

static inline bool ktrace_slice_has(struct ktrace_slice slice, const char *text)
{
	return memmem(slice.at, ktrace_slice_length(slice), text, strlen(text));
}

#endif
