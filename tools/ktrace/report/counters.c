// SPDX-License-Identifier: MIT
#include <math.h>

#include "common/abi/schema.h"
#include "counters.h"

#define MAX_COUNTERS 65536

/* A long double holds any 64-bit integer exactly. */
struct counter {
	const struct ktrace_read_type *type;
	const struct ktrace_read_producer *producer;
	__u32 pid;
	json_t *key; /* or NULL */
	__u64 count;
	long double first;
	long double last;
	long double min;
	long double max;
	long double sum;
};

static long double level_of(const struct ktrace_read_event *event)
{
	__u32 type = event->type->fields->type;

	if (type == KTRACE_TYPE_DOUBLE || type == KTRACE_TYPE_FLOAT)
		return event->values->d;
	if (type == KTRACE_TYPE_SIGNED || type == KTRACE_TYPE_ERRNO)
		return event->values->i;
	return event->values->u;
}

static struct counter *get_counter(struct report_counters *counters,
				   const struct ktrace_read_event *event)
{
	const struct ktrace_read_type *type = event->type;
	__u64 key = analysis_mix((__u64)type->name_index << 32 | event->pid) ^
		    (uintptr_t)event->producer;
	struct counter *counter;

	if (type->nr_fields > 1)
		key = analysis_mix(key) ^
		      analysis_value_key(type->fields[1].type, &event->values[1]);
	counter = ktrace_map_get(&counters->by_key, key);
	if (counter || counters->all.count == MAX_COUNTERS)
		return counter;
	counter = analysis_new(struct counter);
	counter->type = type;
	counter->producer = event->producer;
	counter->pid = event->pid;
	if (type->nr_fields > 1)
		counter->key = report_value_text(type->fields[1].type, &event->values[1]);
	analysis_map_set(&counters->by_key, key, counter);
	analysis_array_add(&counters->all, counter);
	return counter;
}

void report_counters_add(struct report_counters *counters, const struct ktrace_read_event *event)
{
	struct counter *counter;
	long double level;

	if (!event->type->nr_fields || ktrace_type_is_variable(event->type->fields->type))
		return;
	level = level_of(event);
	if (!isfinite(level))
		return;
	counter = get_counter(counters, event);
	if (!counter) {
		counters->unlisted++;
		return;
	}
	if (!counter->count++)
		counter->first = counter->min = counter->max = level;
	if (level < counter->min)
		counter->min = level;
	if (level > counter->max)
		counter->max = level;
	counter->last = level;
	counter->sum += level;
}

static json_t *level_json(long double level)
{
	if (level >= INT64_MIN && level <= INT64_MAX && level == (json_int_t)level)
		return json_integer((json_int_t)level);
	return json_real((double)level);
}

static json_t *counter_json(const struct counter *counter)
{
	json_t *row = cli_type_json(counter->type);

	cli_set_instance(row, counter->producer ? counter->producer->instance : "");
	cli_set_number(row, "pid", counter->pid);
	if (counter->key)
		cli_set(row, "key", json_incref(counter->key));
	cli_set_number(row, "count", counter->count);
	cli_set(row, "first", level_json(counter->first));
	cli_set(row, "last", level_json(counter->last));
	cli_set(row, "min", level_json(counter->min));
	cli_set(row, "mean", level_json(counter->sum / counter->count));
	cli_set(row, "max", level_json(counter->max));
	return row;
}

/* By name, and within one the highest first. */
static int compare_counters(const void *left, const void *right)
{
	const struct counter *a = *(void *const *)left, *b = *(void *const *)right;
	int order = strcmp(a->type->category, b->type->category);

	order = order ?: strcmp(a->type->name, b->type->name);
	order = order ?: (a->max < b->max) - (a->max > b->max);
	order = order ?: analysis_descending(b->pid, a->pid);
	return order ?:
		       strverscmp(json_string_value(a->key) ?: "", json_string_value(b->key) ?: "");
}

void report_add_counters(json_t *document, struct report_counters *counters,
			 const struct report_detail *detail)
{
	size_t count = report_count_shown(document, "counters", counters->all.count, detail), i;
	json_t *table = cli_need(json_array());

	analysis_array_sort(&counters->all, compare_counters);
	for (i = 0; i < count; i++)
		cli_append(table, counter_json(counters->all.items[i]));
	cli_set(document, "counters", table);
	if (counters->unlisted)
		report_add_note(document,
				"The table keeps the first %s counters, and lacks %s values.",
				cli_count(MAX_COUNTERS).text, cli_count(counters->unlisted).text);
}

static void free_counter(void *item)
{
	struct counter *counter = item;

	json_decref(counter->key);
	free(counter);
}

void report_counters_clear(struct report_counters *counters)
{
	ktrace_map_clear(&counters->by_key, NULL);
	ktrace_array_clear(&counters->all, free_counter);
}
