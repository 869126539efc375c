// SPDX-License-Identifier: MIT
#include "common/abi/glob.h"
#include "pairs.h"

#define MAX_SPANS (1U << 18)

bool analysis_type_matches(const struct ktrace_read_type *type, const char *pattern)
{
	struct ktrace_pattern parts;

	if (!strcmp(pattern, type->name))
		return true;
	ktrace_pattern_split(&parts, pattern);
	return ktrace_pattern_match(&parts, type->category, type->name, type->file);
}

/* Returns how many fields @key names, or 0 if the type lacks one of them. */
static unsigned int find_fields(struct analysis_pair_role *role, const char *key)
{
	char *names = analysis_need(strdup(key)), *rest = names;
	unsigned int count = 0;
	bool has_all = true;

	while (rest && has_all && count < ANALYSIS_MAX_KEYS) {
		role->fields[count] = analysis_find_field(role->type, strsep(&rest, ","));
		has_all = role->fields[count++] >= 0;
	}
	free(names);
	return has_all && !rest ? count : 0;
}

static const struct analysis_pair_role *get_role(struct analysis_pairs *pairs,
						 const struct ktrace_read_type *type)
{
	struct analysis_pair_role *role = ktrace_array_get(&pairs->roles, type->index);
	const struct analysis_pairing *pairing = pairs->pairing;
	unsigned int i;

	if (role)
		return role;
	role = analysis_new(struct analysis_pair_role);
	role->type = type;
	role->is_from = type->kind != KTRACE_READ_END && analysis_type_matches(type, pairing->from);
	role->is_to = analysis_type_matches(type, pairing->to);
	for (i = 0; i < pairing->nr_keys && !role->nr_fields; i++)
		role->nr_fields = find_fields(role, pairing->keys[i]);
	analysis_array_set(&pairs->roles, type->index, role);
	return role;
}

static __u64 key_value(const struct ktrace_read_event *event, int field)
{
	return analysis_value_key(event->type->fields[field].type, &event->values[field]);
}

/* A span's key is among the values of its begin, and it is its end that ends a request. */
static void remember_key(struct analysis_pairs *pairs, __u64 span, __u64 id)
{
	__u64 *kept = analysis_new(__u64);

	if (pairs->spans.count == MAX_SPANS)
		ktrace_map_clear(&pairs->spans, free);
	*kept = id;
	free(ktrace_map_remove(&pairs->spans, span));
	analysis_map_set(&pairs->spans, span, kept);
}

static bool find_key(struct analysis_pairs *pairs, const struct analysis_pair_role *role,
		     const struct ktrace_read_event *event, __u64 *id)
{
	__u64 *kept = NULL;
	unsigned int i;

	if (role->is_to && event->type->kind == KTRACE_READ_END)
		kept = ktrace_map_remove(&pairs->spans, event->span);
	if (kept) {
		*id = *kept;
		free(kept);
		return true;
	}
	if (!role->nr_fields)
		return false;
	*id = key_value(event, role->fields[0]);
	for (i = 1; i < role->nr_fields; i++)
		*id = analysis_mix(*id + 1) ^ key_value(event, role->fields[i]);
	if (role->is_to && event->type->kind == KTRACE_READ_BEGIN)
		remember_key(pairs, event->span, *id);
	return true;
}

void analysis_pairs_event(struct analysis_pairs *pairs, struct analysis_thread *thread,
			  const struct ktrace_read_event *event)
{
	const struct analysis_pair_role *role = get_role(pairs, event->type);
	bool ends = role->is_to && event->type->kind != KTRACE_READ_BEGIN;
	__u64 scope = thread->key, id = 0;
	struct analysis_link *link;
	bool keeps_scope;

	if (pairs->pairing->nr_keys) {
		if (!find_key(pairs, role, event, &id))
			return;
		scope = event->producer ? analysis_producer_scope(event->producer) : thread->pid;
	} else if (!ends && !role->is_from) {
		return;
	}
	/* A vCPU's first entry does not end another's exit. */
	keeps_scope = role->is_from || (!pairs->pairing->nr_keys && thread->vcpu &&
					event->type->source == KTRACE_READ_KERNEL);
	/* An event that is both ends one request, and begins the next. */
	if (ends || !role->is_from) {
		link = analysis_links_add(&pairs->links, event,
					  ends ? ANALYSIS_LINK_END : ANALYSIS_LINK_STEP, scope, id);
		link->crosses_scopes = !keeps_scope;
	}
	if (role->is_from) {
		link = analysis_links_add(&pairs->links, event, ANALYSIS_LINK_BEGIN, scope, id);
		link->crosses_scopes = false;
	}
}

void analysis_pairs_clear(struct analysis_pairs *pairs)
{
	analysis_links_clear(&pairs->links);
	ktrace_array_clear(&pairs->roles, free);
	ktrace_map_clear(&pairs->spans, free);
}
