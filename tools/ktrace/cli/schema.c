// SPDX-License-Identifier: MIT
#include "tables.h"

/* clang-format off */
const struct cli_table cli_schema[CLI_NR_TABLES] = {
	[CLI_EVENTS] = { "events", 12, {
		{ "ts", false }, { "source", true }, { "instance", true }, { "pid", false },
		{ "tid", false }, { "comm", true }, { "category", true }, { "name", true },
		{ "kind", true }, { "text", true }, { "args", true }, { "realtime", false },
	} },
	[CLI_SPANS] = { "spans", 12, {
		{ "id", false }, { "parent", false }, { "ts", false }, { "duration", false },
		{ "self", false }, { "instance", true }, { "pid", false }, { "tid", false },
		{ "category", true }, { "name", true }, { "args", true }, { "realtime", false },
	} },
	[CLI_REQUESTS] = { "requests", 11, {
		{ "id", false }, { "ts", false }, { "duration", false }, { "instance", true },
		{ "kind", true }, { "category", true }, { "name", true }, { "cause", true },
		{ "args", true }, { "number", false }, { "realtime", false },
	} },
	[CLI_STAGES] = { "stages", 12, {
		{ "request", false }, { "position", false }, { "name", true }, { "ts", false },
		{ "duration", false }, { "tid", false }, { "cause", true }, { "comm", true },
		{ "holder", true }, { "device", true }, { "holder_instance", true },
		{ "realtime", false },
	} },
	[CLI_VCPU_PERIODS] = { "vcpu_periods", 7, {
		{ "instance", true }, { "vcpu", false }, { "ts", false }, { "duration", false },
		{ "layer", true }, { "reason", true }, { "realtime", false },
	} },
	[CLI_LOSSES] = { "losses", 6, {
		{ "ts", false }, { "source", true }, { "instance", true }, { "count", false },
		{ "reason", true }, { "realtime", false },
	} },
};
/* clang-format on */
