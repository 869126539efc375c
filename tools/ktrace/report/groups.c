// SPDX-License-Identifier: MIT
#include "common/format/text.h"
#include "groups.h"

#define MAX_GROUPS 65536

struct group {
	const struct analysis_name *name;
	json_t *value;
	struct analysis_latency latency;
	__u64 p99;
	size_t place; /* in order of appearance */
};

/* What is timed, with all that it can be grouped by. */
struct member {
	const struct analysis_name *name;
	__u64 duration;
	struct analysis_args args;
	const struct analysis_thread *thread; /* of its begin, or NULL */
	const char *instance; /* only if that is the field */
};

static __u32 text_value(const char *text, struct ktrace_read_value *value)
{
	*value = (struct ktrace_read_value){ .data = text, .length = strlen(text) };
	return KTRACE_TYPE_STRING;
}

/* Returns the type of @member's value for the field, or 0 if it has none. */
static __u32 find_value(const char *field, const struct member *member,
			struct ktrace_read_value *value)
{
	const struct analysis_thread *thread = member->thread;
	__u32 i;

	for (i = 0; i < member->args.count; i++) {
		if (!strcmp(member->args.fields[i].name, field)) {
			*value = member->args.values[i];
			return member->args.fields[i].type;
		}
	}
	if (member->instance)
		return text_value(member->instance, value);
	if (!thread)
		return 0;
	if (!strcmp(field, "comm"))
		return text_value(thread->comm, value);
	if (!strcmp(field, "pid"))
		value->u = thread->pid;
	else if (!strcmp(field, "tid"))
		value->u = thread->tid;
	else
		return 0;
	return KTRACE_TYPE_UNSIGNED;
}

static struct group *get_group(struct report_groups *groups, const struct analysis_name *name,
			       __u32 type, const struct ktrace_read_value *value)
{
	__u64 key = analysis_mix(analysis_name_key(name)) ^ analysis_value_key(type, value);
	struct group *group = ktrace_map_get(&groups->by_key, key);

	if (group || groups->all.count == MAX_GROUPS)
		return group;
	group = analysis_new(struct group);
	group->name = name;
	group->value = report_value_text(type, value);
	group->place = groups->all.count;
	analysis_map_set(&groups->by_key, key, group);
	analysis_array_add(&groups->all, group);
	return group;
}

static void add_member(struct report_groups *groups, const struct member *member)
{
	struct ktrace_read_value value = { 0 };
	__u32 type = find_value(groups->field, member, &value), i;
	struct group *group = type ? get_group(groups, member->name, type, &value) : NULL;

	if (group)
		analysis_latency_add(&group->latency, member->duration);
	else if (type)
		groups->unlisted++;
	for (i = 0; !groups->all.count && i < member->args.count; i++) {
		const char *other = member->args.fields[i].name;

		analysis_map_set(&groups->other_fields, (uintptr_t)other, (void *)other);
	}
}

void report_groups_span(struct report_groups *groups, const struct analysis_span *span)
{
	struct member member = { span->name, span->duration, analysis_event_args(&span->begin),
				 span->thread, NULL };

	if (!strcmp(groups->field, "instance"))
		member.instance = report_vms_name(groups->vms, span->begin.producer,
						  span->begin.pid);
	add_member(groups, &member);
}

void report_groups_request(struct report_groups *groups, const struct analysis_request *request)
{
	struct member member = { request->name, request->duration, request->args, NULL, NULL };

	if (request->nr_marks)
		member.thread = ktrace_map_get(&groups->vms->totals->threads.by_key,
					       request->marks->thread_key);
	if (!strcmp(groups->field, "instance"))
		member.instance = report_vms_name_of(groups->vms, request);
	add_member(groups, &member);
}

static int complain_of_field(const struct report_groups *groups)
{
	char fields[512];
	struct ktrace_text text = { .data = fields, .room = sizeof(fields) - 1 };
	size_t i;

	for (i = 0; i < groups->other_fields.room; i++) {
		const char *other = groups->other_fields.slots[i].value;

		if (!other)
			continue;
		ktrace_text_escaped(&text, other, strlen(other));
		ktrace_text_string(&text, ", ");
	}
	fields[text.length] = '\0';
	return cli_error("--by: no span or request that ended has a field '%s'; try: %sinstance",
			 groups->field, fields);
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = *(void *const *)left, *b = *(void *const *)right;

	return analysis_descending(a->p99, b->p99) ?: analysis_descending(b->place, a->place);
}

static json_t *group_json(struct group *group, const struct analysis_config *question,
			  const struct report_detail *detail)
{
	json_t *row = report_name_json(group->name, question);

	json_object_del(row, "instance");
	cli_set(row, "kind", json_string(report_kind_name(group->name)));
	cli_set(row, "value", json_incref(group->value));
	report_put_latency(row, &group->latency, detail);
	return row;
}

int report_add_groups(json_t *document, struct report_groups *groups,
		      const struct report_detail *detail)
{
	struct ktrace_array *all = &groups->all;
	json_t *table;
	size_t count, i;

	if (!all->count)
		return complain_of_field(groups);
	for (i = 0; i < all->count; i++) {
		struct group *group = all->items[i];

		group->p99 = analysis_latency_percentile(&group->latency, 99);
	}
	analysis_array_sort(all, compare_groups);
	count = report_count_shown(document, "groups", all->count, detail);
	table = cli_need(json_array());
	for (i = 0; i < count; i++)
		cli_append(table, group_json(all->items[i], &groups->vms->totals->config, detail));
	cli_set(document, "by", cli_json_escaped(groups->field));
	cli_set(document, "groups", table);
	if (groups->unlisted)
		report_add_note(
			document,
			"--by keeps the first %s groups, and %s spans or requests are in none.",
			cli_count(MAX_GROUPS).text, cli_count(groups->unlisted).text);
	return 0;
}

static void free_group(void *item)
{
	struct group *group = item;

	analysis_latency_clear(&group->latency);
	json_decref(group->value);
	free(group);
}

void report_groups_clear(struct report_groups *groups)
{
	ktrace_map_clear(&groups->by_key, NULL);
	ktrace_map_clear(&groups->other_fields, NULL);
	ktrace_array_clear(&groups->all, free_group);
}
