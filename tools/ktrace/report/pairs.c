// SPDX-License-Identifier: MIT
#include "pairs.h"
#include "common/glob.h"
#include "common/nearest.h"
#include "common/schema.h"
#include "common/text.h"

#define MAX_SPANS (1U << 18)

struct role {
	const struct ktrace_read_type *type;
	bool is_from;
	bool is_to;
	int key; /* a field, or -1 */
};

bool report_type_matches(const struct ktrace_read_type *type, const char *pattern)
{
	struct ktrace_pattern parts;

	if (!strcmp(pattern, type->name))
		return true;
	ktrace_pattern_split(&parts, pattern);
	return ktrace_pattern_match(&parts, type->category, type->name, type->file);
}

static const struct role *get_role(struct report_pairs *pairs, const struct ktrace_read_type *type)
{
	struct role *role = ktrace_array_get(&pairs->roles, type->index);
	const struct report_pairing *pairing = pairs->pairing;
	unsigned int i;

	if (role)
		return role;
	role = report_new(struct role);
	role->type = type;
	role->is_from = type->kind != KTRACE_READ_END && report_type_matches(type, pairing->from);
	role->is_to = report_type_matches(type, pairing->to);
	role->key = -1;
	for (i = 0; i < pairing->nr_keys && role->key < 0; i++)
		role->key = report_find_field(type, pairing->keys[i]);
	report_array_set(&pairs->roles, type->index, role);
	return role;
}

static __u64 key_value(const struct ktrace_read_event *event, int field)
{
	const struct ktrace_read_value *value = &event->values[field];
	__u64 hash = value->length;
	__u32 i;

	if (!ktrace_type_is_variable(event->type->fields[field].type))
		return value->u;
	for (i = 0; i < value->length; i++)
		hash = report_mix(hash + 1) ^ ((const __u8 *)value->data)[i];
	return hash;
}

/* A span's key is among the values of its begin, and it is its end that ends a request. */
static void remember_key(struct report_pairs *pairs, __u64 span, __u64 id)
{
	__u64 *kept = report_new(__u64);

	if (pairs->spans.count == MAX_SPANS)
		ktrace_map_clear(&pairs->spans, free);
	*kept = id;
	free(ktrace_map_remove(&pairs->spans, span));
	report_map_set(&pairs->spans, span, kept);
}

static bool find_key(struct report_pairs *pairs, const struct role *role,
		     const struct ktrace_read_event *event, __u64 *id)
{
	__u64 *kept = NULL;

	if (role->is_to && event->type->kind == KTRACE_READ_END)
		kept = ktrace_map_remove(&pairs->spans, event->span);
	if (kept) {
		*id = *kept;
		free(kept);
		return true;
	}
	if (role->key < 0)
		return false;
	*id = key_value(event, role->key);
	if (role->is_to && event->type->kind == KTRACE_READ_BEGIN)
		remember_key(pairs, event->span, *id);
	return true;
}

void report_pairs_event(struct report_pairs *pairs, struct report_thread *thread,
			const struct ktrace_read_event *event, __u64 ordinal)
{
	const struct role *role = get_role(pairs, event->type);
	bool ends = role->is_to && event->type->kind != KTRACE_READ_BEGIN;
	struct report_link link = { .scope = thread->key, .mark.ordinal = ordinal };

	if (pairs->pairing->nr_keys) {
		if (!find_key(pairs, role, event, &link.id))
			return;
		link.scope = event->producer ? report_producer_scope(event->producer) : thread->pid;
	} else if (!ends && !role->is_from) {
		return;
	}
	/* A vCPU's first entry does not end another's exit. */
	link.keeps_scope = role->is_from || (!pairs->pairing->nr_keys && thread->vcpu &&
					     event->type->source == KTRACE_READ_KERNEL);
	/* An event that is both ends one request, and begins the next. */
	if (ends || !role->is_from) {
		link.role = ends ? REPORT_LINK_END : REPORT_LINK_STEP;
		report_links_add(&pairs->links, event, link);
	}
	if (role->is_from) {
		link.role = REPORT_LINK_BEGIN;
		report_links_add(&pairs->links, event, link);
	}
}

static int complain_of_key(const struct report_pairing *pairing,
			   const struct ktrace_read_type *type)
{
	char fields[1024];
	struct ktrace_text text = { .data = fields, .room = sizeof(fields) - 1 };
	__u32 i;

	for (i = 0; i < type->nr_fields; i++) {
		ktrace_text_string(&text, i ? ", " : "it has: ");
		ktrace_text_string(&text, type->fields[i].name);
	}
	fields[text.length] = '\0';
	return cli_error("--key: %s:%s has no field '%s'; %s", type->category, type->name,
			 pairing->keys[0], text.length ? fields : "it has none");
}

static int check_side(const struct report_pairs *pairs, bool is_from)
{
	const char *pattern = is_from ? pairs->pairing->from : pairs->pairing->to;
	const struct ktrace_read_type *keyless = NULL;
	char hint[KTRACE_NEAREST_TEXT];
	struct ktrace_nearest nearest;
	size_t i;

	ktrace_nearest_start(&nearest, pattern);
	for (i = 0; i < pairs->roles.count; i++) {
		const struct role *role = pairs->roles.items[i];

		if (!role)
			continue;
		ktrace_nearest_offer(&nearest, role->type->category, role->type->name);
		if (!(is_from ? role->is_from : role->is_to))
			continue;
		if (role->key >= 0 || !pairs->pairing->nr_keys)
			return 0;
		keyless = keyless ?: role->type;
	}
	if (keyless)
		return complain_of_key(pairs->pairing, keyless);
	return cli_error("%s: the trace has no event '%s'%s", is_from ? "--from" : "--to", pattern,
			 ktrace_nearest_text(&nearest, hint));
}

int report_pairs_check(const struct report_pairs *pairs)
{
	return check_side(pairs, true) ?: check_side(pairs, false);
}

void report_pairs_clear(struct report_pairs *pairs)
{
	ktrace_array_clear(&pairs->roles, free);
	ktrace_map_clear(&pairs->spans, free);
}
