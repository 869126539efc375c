// SPDX-License-Identifier: MIT
#include <math.h>

#include "common/format/format.h"
#include "read/catalog.h"
#include "values.h"

static json_t *escaped_json(const char *text, size_t length)
{
	struct ktrace_text safe = { .room = length * KTRACE_ESCAPE_GROWTH + 1 };
	json_t *value;

	safe.data = cli_need(malloc(safe.room));
	ktrace_text_escaped(&safe, text, length);
	value = json_stringn_nocheck(safe.data, safe.length);
	free(safe.data);
	return cli_need(value);
}

json_t *cli_json_escaped(const char *text)
{
	return escaped_json(text, strlen(text));
}

void cli_set(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new(object, key, value))
		cli_need(NULL);
}

void cli_append(json_t *array, json_t *value)
{
	if (json_array_append_new(array, value))
		cli_need(NULL);
}

void cli_set_number(json_t *object, const char *key, __u64 number)
{
	cli_set(object, key, cli_json_count(number));
}

void cli_set_times(json_t *object, const char *const *names, const __u64 *times, size_t count,
		   __u64 total)
{
	size_t i;

	for (i = 0; i < count; i++) {
		cli_set_number(object, names[i], times[i]);
		total -= ktrace_min(times[i], total);
	}
	cli_set_number(object, names[count], total);
}

void cli_set_instance(json_t *object, const char *instance)
{
	if (*instance)
		cli_set(object, "instance", cli_json_escaped(instance));
}

json_t *cli_who_json(const struct analysis_who *who)
{
	json_t *object = json_object();

	cli_set_number(object, "pid", who->pid);
	cli_set_number(object, "tid", who->tid);
	cli_set(object, "comm", cli_json_escaped(who->comm ?: ""));
	cli_set_instance(object, who->instance ?: "");
	if (who->comm && who->vcpu >= 0)
		cli_set_number(object, "vcpu", who->vcpu);
	if (who->in_guest)
		cli_set(object, "in_guest", json_true());
	return object;
}

json_t *cli_thread_json(const struct analysis_thread *thread)
{
	struct analysis_who who = analysis_who(thread);

	return cli_who_json(&who);
}

json_t *cli_cause_json(struct analysis_cause cause)
{
	const struct analysis_stage *stage = cause.stage;
	json_t *object = json_object();

	cli_set(object, "kind", json_string(analysis_cause_names[cause.kind]));
	cli_set_number(object, "duration", cause.duration);
	if (analysis_cause_has_thread(cause.kind) && stage->thread.comm)
		cli_set(object, "thread", cli_who_json(&stage->thread));
	if (cause.kind == ANALYSIS_CAUSE_CPU_WAIT && stage->holder.comm)
		cli_set(object, "holder", cli_who_json(&stage->holder));
	if (cause.kind == ANALYSIS_CAUSE_DISK && *stage->device)
		cli_set(object, "device", cli_json_escaped(stage->device));
	return object;
}

/* What JSON has no form for is written as ktrace-dump's text has it. */
json_t *cli_value_json(__u32 type, const struct ktrace_read_value *value)
{
	struct ktrace_datum datum = ktrace_value_datum(type, value);
	bool is_real = type == KTRACE_TYPE_DOUBLE || type == KTRACE_TYPE_FLOAT;
	bool is_signed = type == KTRACE_TYPE_SIGNED || type == KTRACE_TYPE_ERRNO;
	char room[1024];
	struct ktrace_text text = { .data = room, .room = sizeof(room) };

	if (value->flags & KTRACE_READ_VALUE_NULL)
		return json_null();
	if (type == KTRACE_TYPE_STRING)
		return escaped_json(value->data, value->length);
	if (type == KTRACE_TYPE_BOOL)
		return json_boolean(value->u);
	if (is_real && isfinite(value->d))
		return json_real(value->d);
	if (!is_real && !ktrace_type_is_variable(type) && (is_signed || value->i >= 0))
		return json_integer(value->i);
	ktrace_format_value(&text, type, &datum);
	return escaped_json(text.data, text.length);
}

json_t *cli_args_json(struct analysis_args args)
{
	json_t *object = cli_need(json_object());
	__u32 i;

	for (i = 0; i < args.count; i++) {
		json_t *name = cli_json_escaped(args.fields[i].name);

		cli_set(object, json_string_value(name),
			cli_value_json(args.fields[i].type, &args.values[i]));
		json_decref(name);
	}
	return object;
}

json_t *cli_type_json(const struct ktrace_read_type *type)
{
	return cli_need(json_pack("{so so}", "category", cli_json_escaped(type->category), "name",
				  cli_json_escaped(type->name)));
}

__u64 cli_get_number(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

const char *cli_get_string(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

struct cli_word cli_count(__u64 count)
{
	struct cli_word word;
	char digits[24], *at = word.text;
	int left = snprintf(digits, sizeof(digits), "%llu", count);
	const char *digit;

	for (digit = digits; *digit; digit++) {
		*at++ = *digit;
		if (--left && left % 3 == 0)
			*at++ = ',';
	}
	*at = '\0';
	return word;
}

struct cli_word cli_ordinal(__u64 number)
{
	static const char suffixes[][3] = { "th", "st", "nd", "rd" };
	struct cli_word word = cli_count(number);
	bool is_regular = number % 10 > 3 || number % 100 / 10 == 1;

	memcpy(word.text + strlen(word.text), suffixes[is_regular ? 0 : number % 10], 3);
	return word;
}

/* Three digits, for a value from 1 to 1000. */
static int decimals(double value)
{
	return value < 9.995 ? 2 : value < 99.95;
}

struct cli_word cli_micros(__u64 ns)
{
	double micros = (double)ns / 1000;
	struct cli_word word;

	if (ns >= 100000 || ns % 1000 == 0)
		return cli_count(ns / 1000 + (ns % 1000 >= 500));
	snprintf(word.text, sizeof(word.text), "%.*f", ns < 1000 ? 3 : decimals(micros), micros);
	return word;
}

struct cli_word cli_fine_duration(__u64 ns, int more_digits)
{
	static const char *const units[] = { "ns", "µs", "ms", "s" };
	double value = (double)ns;
	struct cli_word word;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < KTRACE_ARRAY_SIZE(units); unit++)
		value /= 1000;
	snprintf(word.text, sizeof(word.text), "%.*f %s", unit ? decimals(value) + more_digits : 0,
		 value, units[unit]);
	return word;
}

struct cli_word cli_duration(__u64 ns)
{
	return cli_fine_duration(ns, 0);
}

struct cli_word cli_percent(__u64 part, __u64 whole)
{
	struct cli_word word;

	snprintf(word.text, sizeof(word.text), "%.1f%%",
		 whole ? 100.0 * (double)part / (double)whole : 0);
	return word;
}
