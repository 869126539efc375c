// SPDX-License-Identifier: MIT
#include "values.h"
#include "common/text.h"

json_t *report_text(const char *text)
{
	size_t length = strlen(text);
	struct ktrace_text safe = { .room = length * KTRACE_ESCAPE_GROWTH + 1 };
	json_t *value;

	safe.data = cli_need(malloc(safe.room));
	ktrace_text_escaped(&safe, text, length);
	value = json_stringn_nocheck(safe.data, safe.length);
	free(safe.data);
	return cli_need(value);
}

void report_set(json_t *object, const char *key, json_t *value)
{
	if (json_object_set_new(object, key, value))
		cli_need(NULL);
}

void report_append(json_t *array, json_t *value)
{
	if (json_array_append_new(array, value))
		cli_need(NULL);
}

void report_set_number(json_t *object, const char *key, __u64 number)
{
	report_set(object, key, cli_json_count(number));
}

void report_set_times(json_t *object, const char *const *names, const __u64 *times, size_t count,
		      __u64 total)
{
	size_t i;

	for (i = 0; i < count; i++) {
		report_set_number(object, names[i], times[i]);
		total -= ktrace_min(times[i], total);
	}
	report_set_number(object, names[count], total);
}

json_t *report_thread_json(const struct report_thread *thread)
{
	const char *comm = thread->comm;
	json_t *object = json_object();

	if (!*comm && thread->producer)
		comm = thread->producer->comm;
	report_set_number(object, "pid", thread->pid);
	report_set_number(object, "tid", thread->tid);
	report_set(object, "comm", report_text(comm));
	if (thread->vcpu && thread->vcpu->index >= 0)
		report_set_number(object, "vcpu", thread->vcpu->index);
	if (report_key_is_guest(thread->key))
		report_set(object, "in_guest", json_true());
	return object;
}

json_t *report_type_json(const struct ktrace_read_type *type)
{
	return cli_need(json_pack("{so so}", "category", report_text(type->category), "name",
				  report_text(type->name)));
}

__u64 report_number(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

const char *report_string(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

struct report_word report_count(__u64 count)
{
	struct report_word word;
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

struct report_word report_ordinal(__u64 number)
{
	static const char suffixes[][3] = { "th", "st", "nd", "rd" };
	struct report_word word = report_count(number);
	bool is_regular = number % 10 > 3 || number % 100 / 10 == 1;

	memcpy(word.text + strlen(word.text), suffixes[is_regular ? 0 : number % 10], 3);
	return word;
}

/* Three digits, for a value from 1 to 1000. */
static int decimals(double value)
{
	return value < 9.995 ? 2 : value < 99.95;
}

struct report_word report_micros(__u64 ns)
{
	double micros = (double)ns / 1000;
	struct report_word word;

	if (ns >= 100000 || ns % 1000 == 0)
		return report_count(ns / 1000 + (ns % 1000 >= 500));
	snprintf(word.text, sizeof(word.text), "%.*f", ns < 1000 ? 3 : decimals(micros), micros);
	return word;
}

struct report_word report_duration(__u64 ns)
{
	static const char *const units[] = { "ns", "µs", "ms", "s" };
	double value = (double)ns;
	struct report_word word;
	size_t unit = 0;

	for (; value >= 999.5 && unit + 1 < KTRACE_ARRAY_SIZE(units); unit++)
		value /= 1000;
	snprintf(word.text, sizeof(word.text), "%.*f %s", unit ? decimals(value) : 0, value,
		 units[unit]);
	return word;
}

struct report_word report_percent(__u64 part, __u64 whole)
{
	struct report_word word;

	snprintf(word.text, sizeof(word.text), "%.1f%%",
		 whole ? 100.0 * (double)part / (double)whole : 0);
	return word;
}
