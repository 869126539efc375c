/* SPDX-License-Identifier: MIT */
/* Traced strings and values as JSON text, for outputs that are too large for a JSON library. */
#ifndef KTRACE_CLI_JSON_TEXT_H
#define KTRACE_CLI_JSON_TEXT_H

#include <ktrace/read.h>

#include "common/format/text.h"

/*
 * Appends any bytes as a quoted string that is valid UTF-8 and cannot drive a terminal. A byte that
 * is not UTF-8 becomes the four characters \xNN, and then the result is false.
 */
bool ktrace_json_string(struct ktrace_text *out, const void *data, size_t length);

/*
 * Appends a value of a KTRACE_TYPE_: integers exactly, NULL as null, bytes as a string of hex digits,
 * and "NaN", "inf" and "-inf" as strings. False as above.
 */
bool ktrace_json_value(struct ktrace_text *out, __u32 type, const struct ktrace_read_value *value);

#endif
