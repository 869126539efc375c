// SPDX-License-Identifier: MIT
/* Any format with any values. An input is: kind, flags, room, count, the values, the format. */
#include "common/format/format.h"
#include "common/format/plan.h"
#include "common/format/line.h"
#include "fuzz.h"

/* A value is its type and 8 bytes; a variable one is the bytes from there on. */
#define VALUE_BYTES 9

static void check_line(size_t (*write)(struct ktrace_text *, const struct ktrace_occurrence *),
		       const struct ktrace_occurrence *occurrence, size_t room)
{
	struct ktrace_text text = { .data = malloc(room), .room = room };
	size_t i;

	FUZZ_ASSERT(write(&text, occurrence) <= text.length && text.length <= room);
	for (i = 0; i < text.length; i++)
		FUZZ_ASSERT((unsigned char)text.data[i] >= ' ' && text.data[i] != 0x7f);
	free(text.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct ktrace_desc desc = { .category = "c", .name = "n", .file = "f" };
	struct ktrace_datum values[KTRACE_MAX_FIELDS] = { 0 };
	const struct ktrace_occurrence occurrence = { &desc, values, 1 };
	struct ktrace_format_plan plan;
	size_t at = 4, room;
	char *format;
	__u32 i;

	if (size < at)
		return 0;
	desc.kind = 1 + data[0] % (KTRACE_KIND_COUNT_ - 1);
	desc.flags = data[1] & KTRACE_SCHEMA_FLAGS_;
	room = 1 + data[2] * 8;
	for (i = 0; i < data[3] % (KTRACE_MAX_FIELDS + 1U) && at + VALUE_BYTES <= size; i++) {
		desc.fields[i] = "x";
		desc.types[i] = 1 + data[at] % (KTRACE_TYPE_COUNT_ - 1);
		memcpy(&values[i].word, data + at + 1, 8);
		if (ktrace_type_is_variable(desc.types[i])) {
			values[i].word &= KTRACE_VAR_NULL | KTRACE_VAR_TRUNCATED;
			values[i].word |= ktrace_min(data[at + 1], size - at - 1);
			values[i].data = data + at + 1;
		}
		at += VALUE_BYTES;
	}
	desc.nr_fields = i;
	if (!i && (desc.kind == KTRACE_KIND_COUNTER || desc.flags & KTRACE_SCHEMA_VCPU))
		return 0;
	desc.format = format = strndup((const char *)data + at, size - at);

	ktrace_format_plan(&plan, format);
	for (i = 0; i < KTRACE_MAX_FIELDS; i++)
		FUZZ_ASSERT(plan.uses[i].precision_from < KTRACE_MAX_FIELDS);
	check_line(ktrace_line_crosvm, &occurrence, room);
	check_line(ktrace_line_qemu, &occurrence, room);
	check_line(ktrace_line_stratovirt, &occurrence, room);
	free(format);
	return 0;
}
