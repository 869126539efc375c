// SPDX-License-Identifier: MIT
/* What the document's tables share. */
#include "common/format/format.h"
#include "document.h"
#include "read/catalog.h"

void report_put_latency(json_t *row, struct analysis_latency *latency,
			const struct report_detail *detail)
{
	cli_set_number(row, "count", latency->count);
	cli_set_number(row, "total", latency->total);
	cli_set_number(row, "min", latency->min);
	cli_set_number(row, "p50", analysis_latency_percentile(latency, 50));
	cli_set_number(row, "p99", analysis_latency_percentile(latency, 99));
	cli_set_number(row, "max", latency->max);
	cli_set(row, "exact", json_boolean(!latency->octaves));
	if (detail->has_pictures && latency->count)
		cli_set(row, "histogram", report_histogram_json(latency));
}

size_t report_count_shown(json_t *document, const char *key, size_t count,
			  const struct report_detail *detail)
{
	if (!detail->rows || count <= detail->rows)
		return count;
	cli_set_number(json_object_get(document, "omitted"), key, count - detail->rows);
	return detail->rows;
}

json_t *report_value_text(__u32 type, const struct ktrace_read_value *value)
{
	struct ktrace_datum datum = ktrace_value_datum(type, value);
	char room[256];
	struct ktrace_text text = { .data = room, .room = sizeof(room) - 1 };

	if (type == KTRACE_TYPE_STRING && !(value->flags & KTRACE_READ_VALUE_NULL))
		return cli_value_json(type, value);
	ktrace_format_value(&text, type, &datum);
	room[text.length] = '\0';
	return cli_json_escaped(room);
}
