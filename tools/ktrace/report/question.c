// SPDX-License-Identifier: MIT
/* Settles which names are the requests, or says which option the trace cannot answer. */
#include "common/format/text.h"
#include "common/nearest.h"
#include "document.h"

static int complain_of_key(const char *key, const struct ktrace_read_type *type)
{
	char fields[1024];
	struct ktrace_text text = { .data = fields, .room = sizeof(fields) - 1 };
	__u32 i;

	for (i = 0; i < type->nr_fields; i++) {
		ktrace_text_string(&text, i ? ", " : "it has: ");
		ktrace_text_string(&text, type->fields[i].name);
	}
	fields[text.length] = '\0';
	return cli_error("--key: %s:%s %s '%s'; %s", type->category, type->name,
			 strchr(key, ',') ? "lacks one of the fields" : "has no field", key,
			 text.length ? fields : "it has none");
}

static int check_side(const struct analysis_pairs *pairs, bool is_from)
{
	const char *pattern = is_from ? pairs->pairing->from : pairs->pairing->to;
	const struct ktrace_read_type *keyless = NULL;
	char hint[KTRACE_NEAREST_TEXT];
	struct ktrace_nearest nearest;
	size_t i;

	ktrace_nearest_start(&nearest, pattern);
	for (i = 0; i < pairs->roles.count; i++) {
		const struct analysis_pair_role *role = pairs->roles.items[i];

		if (!role)
			continue;
		ktrace_nearest_offer(&nearest, role->type->category, role->type->name);
		if (!(is_from ? role->is_from : role->is_to))
			continue;
		if (role->nr_fields || !pairs->pairing->nr_keys)
			return 0;
		keyless = keyless ?: role->type;
	}
	if (keyless)
		return complain_of_key(pairs->pairing->keys[0], keyless);
	return cli_error("%s: the trace has no event '%s'%s", is_from ? "--from" : "--to", pattern,
			 ktrace_nearest_text(&nearest, hint));
}

static int complain_of_request(const struct analysis_names *names, const char *pattern)
{
	char hint[KTRACE_NEAREST_TEXT];
	struct ktrace_nearest nearest;
	size_t i;

	ktrace_nearest_start(&nearest, pattern);
	for (i = 0; i < names->all.count; i++) {
		const struct analysis_name *name = names->all.items[i];

		ktrace_nearest_offer(&nearest, name->type->category, name->type->name);
	}
	return cli_error("--request: the trace has no flow, span or function '%s'%s", pattern,
			 ktrace_nearest_text(&nearest, hint));
}

int report_choose_requests(struct analysis *totals)
{
	bool found = analysis_choose_requests(totals);

	if (totals->config.pairing.from)
		return check_side(&totals->pairs, true) ?: check_side(&totals->pairs, false);
	if (totals->config.request_name && !found)
		return complain_of_request(&totals->names, totals->config.request_name);
	return 0;
}
