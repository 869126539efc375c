// SPDX-License-Identifier: MIT
#include "cli.h"
#include "common/format/text.h"
#include "json.h"

json_t *cli_json_text(const char *text)
{
	size_t left = strlen(text), length = 0;
	char *clean = cli_need(malloc(3 * left + 1));
	json_t *value;

	while (left) {
		__u32 code;
		unsigned int step = ktrace_utf8_decode(text, left, &code);

		length += ktrace_utf8_encode(clean + length, step ? code : 0xfffd);
		text += step ? step : 1;
		left -= step ? step : 1;
	}
	clean[length] = '\0';
	value = json_string_nocheck(clean);
	free(clean);
	return cli_need(value);
}

json_t *cli_json_count(__u64 count)
{
	return cli_need(json_integer((json_int_t)ktrace_min(count, INT64_MAX)));
}

json_t *cli_json_producer(const struct ktrace_holding *holding)
{
	const struct ktrace_header *header = &holding->header;

	return cli_need(json_pack("{sI so sb so so*}", "pid", (json_int_t)header->info.pid, "comm",
				  cli_json_text(header->info.comm), "alive",
				  ktrace_holding_is_alive(holding), "producer",
				  json_sprintf("%016llx", (unsigned long long)header->info.id),
				  "instance",
				  *header->instance ? cli_json_text(header->instance) : NULL));
}

void cli_json_print(json_t *value)
{
	json_dumpf(cli_need(value), stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
	putchar('\n');
	json_decref(value);
}
