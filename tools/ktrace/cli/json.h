/* SPDX-License-Identifier: MIT */
/* Traced text and numbers as Jansson's values. */
#ifndef KTRACE_CLI_JSON_H
#define KTRACE_CLI_JSON_H

#include <jansson.h>

#include "store/control/inventory.h"

/* Bytes that are not UTF-8 become U+FFFD. */
json_t *cli_json_text(const char *text);
/* Stops at INT64_MAX, which only a scribbled counter reaches. */
json_t *cli_json_count(__u64 count);
/* Who a producer is: pid, comm, alive, producer and perhaps instance. */
json_t *cli_json_producer(const struct ktrace_holding *holding);
/* Prints one line of ASCII, and frees @value. */
void cli_json_print(json_t *value);

#endif
