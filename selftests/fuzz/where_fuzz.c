// SPDX-License-Identifier: MIT
/* A condition of --where, tried on one event. */
#include "fuzz.h"
#include "read/where.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct ktrace_read_field fields[] = { { "n", KTRACE_TYPE_SIGNED, 0 },
							   { "s", KTRACE_TYPE_STRING, 0 } };
	static const struct ktrace_read_type type = { .fields = fields, .nr_fields = 2 };
	const struct ktrace_read_value values[] = { { .i = -3 }, { .data = "read", .length = 4 } };
	const struct ktrace_read_event event = { .type = &type, .values = values, .comm = "vmm" };
	char *text = strndup((const char *)data, size), problem[KTRACE_WHERE_PROBLEM] = "";
	struct ktrace_where *where;

	if (ktrace_where_parse(&where, text, problem))
		FUZZ_ASSERT(*problem);
	else
		ktrace_where_matches(where, &event);
	ktrace_where_free(where);
	free(text);
	return 0;
}
