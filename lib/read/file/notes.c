// SPDX-License-Identifier: MIT
/* What a trace says about itself and about its gaps. */
#include "read/source.h"

const struct ktrace_read_note *ktrace_reader_note(struct ktrace_reader *reader, size_t index)
{
	return ktrace_array_get(&ktrace_reader_catalog(reader)->notes, index);
}

const char *ktrace_read_reason_text(uint32_t reason)
{
	switch (reason) {
	case KTRACE_READ_LOSS_OVERRUN:
		return "buffer overrun";
	case KTRACE_READ_LOSS_NO_RING:
		return "no free ring";
	case KTRACE_READ_LOSS_DAMAGE:
		return "damaged or missing in the file";
	case KTRACE_READ_LOSS_RATE_CAP:
		return "held back by a rate cap";
	case KTRACE_READ_BREAK_WINDOW:
		return "between trigger windows";
	case KTRACE_READ_BREAK_PART:
		return "a part is missing";
	case KTRACE_READ_BREAK_RUN:
		return "between recordings";
	case KTRACE_READ_BREAK_BOOT:
		return "another boot or machine";
	case KTRACE_READ_BREAK_SUSPEND:
		return "the machine was suspended";
	default:
		return "unknown";
	}
}
