// SPDX-License-Identifier: MIT
/* Lines that any program may have written to tracefs. */
#include "fuzz.h"
#include "read/import/marker.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct ktrace_read_field field = { "buf", KTRACE_TYPE_STRING, 0 };
	static const struct ktrace_read_type print = {
		.source = KTRACE_READ_KERNEL,
		.category = "ftrace",
		.name = "print",
		.fields = &field,
		.nr_fields = 1,
	};
	const struct ktrace_read_value line = { .data = data, .length = size };
	struct ktrace_read_event event = { .type = &print, .values = &line, .comm = "" };
	struct ktrace_catalog catalog = { 0 };
	struct ktrace_markers markers = { .catalog = &catalog };
	__u64 echo;

	FUZZ_ASSERT(!ktrace_markers_unwrap(&markers, &event, &echo) && echo);
	for (__u32 i = 0; i < event.type->nr_fields; i++)
		FUZZ_ASSERT(event.values[i].length <= size);
	ktrace_markers_clear(&markers);
	ktrace_catalog_clear(&catalog);
	return 0;
}
