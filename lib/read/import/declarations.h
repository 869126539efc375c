/* SPDX-License-Identifier: MIT */
/*
 * QEMU's trace-events files. Its logs and simpletrace files do not describe their own events, so
 * these declarations give each event its fields. A simpletrace record is unpacked by the declared
 * types; a log line is matched against the declared format, to get the values back out of the text.
 *
 * ktrace-gen has a reader of the same files, in Python. Whatever that one accepts must mean the same
 * here, and selftests/gen/corpus_test.c holds the two equal. This one checks less, since it only
 * has to read what QEMU has already compiled.
 */
#ifndef KTRACE_READ_IMPORT_DECLARATIONS_H
#define KTRACE_READ_IMPORT_DECLARATIONS_H

#include "common/format/text.h"
#include "fields.h"

/* The reader's setting: the files' paths, one a line. */
#define KTRACE_SETTING_EVENTS "events"
#define KTRACE_QEMU_CATEGORY "qemu"

/* Its strings are the catalog's. */
struct ktrace_declaration {
	const char *name;
	const char *format; /* for printf */
	__u32 nr_fields;
	struct ktrace_read_field fields[KTRACE_MAX_FIELDS];
	__u8 bits[KTRACE_MAX_FIELDS]; /* of each integer's C type */

	/* For the source that loaded it. */
	const struct ktrace_read_type *type;
	bool warned;
};

/*
 * Fills @declarations, a map from a catalog's string to a declaration to free(), from the files
 * that the setting names. Returns 0 or the result of ktrace_reader_fail().
 */
int ktrace_declarations_load(struct ktrace_map *declarations, struct ktrace_reader *reader);

/*
 * Takes string literals and macros from @source, up to a comma, a comment or the end, and adds
 * their value to @format. Returns false if it meets anything else.
 */
bool ktrace_declaration_read_format(struct ktrace_slice *source, struct ktrace_text *format);

/* An integer as the C type of field @index holds it. */
static inline __u64 ktrace_declaration_narrow(const struct ktrace_declaration *declaration,
					      __u32 index, __u64 number)
{
	int unused = 64 - declaration->bits[index];

	if (declaration->fields[index].type == KTRACE_TYPE_SIGNED)
		return (__s64)(number << unused) >> unused;
	return number << unused >> unused;
}

/*
 * scan.c: the inverse of printf. Adds to @fields the arguments that @text shows, and returns false
 * if the format cannot have made @text.
 */
bool ktrace_declaration_scan(const struct ktrace_declaration *declaration, struct ktrace_slice text,
			     struct ktrace_fields *fields);

#endif
