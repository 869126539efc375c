// SPDX-License-Identifier: MIT
/*
 * percentile(x, p), by nearest rank. Each value is kept as a 64-bit key that sorts as the value
 * does, so integers stay exact. The wanted key is then found byte by byte, without sorting.
 */
#include "query.h"

#define SIGN (1ULL << 63)
/* p is kept in millionths, so that the rank of 99.9 suffers no rounding. */
#define MILLION 1000000ULL

struct sample {
	struct ktrace_buffer keys;
	__u64 p;
	bool is_real;
};

static __u64 real_key(double value)
{
	__u64 bits;

	memcpy(&bits, &value, sizeof(bits));
	return bits & SIGN ? ~bits : bits | SIGN;
}

static double real_value(__u64 key)
{
	__u64 bits = key & SIGN ? key ^ SIGN : ~key;
	double value;

	memcpy(&value, &bits, sizeof(value));
	return value;
}

static void make_real(struct sample *sample)
{
	__u64 *keys = (__u64 *)sample->keys.data;

	for (size_t i = 0; i < sample->keys.length / sizeof(*keys); i++)
		keys[i] = real_key((double)(__s64)(keys[i] ^ SIGN));
	sample->is_real = true;
}

static bool is_number(int type)
{
	return type == SQLITE_INTEGER || type == SQLITE_FLOAT;
}

static void step(sqlite3_context *context, int count, sqlite3_value **values)
{
	struct sample *sample = cli_need(sqlite3_aggregate_context(context, sizeof(*sample)));
	int type = sqlite3_value_numeric_type(values[0]);
	double p = sqlite3_value_double(values[1]);
	__u64 key;

	(void)count;
	if (!is_number(sqlite3_value_numeric_type(values[1])) || p < 0 || p > 100) {
		sqlite3_result_error(context, "percentile(x, p): p must be from 0 to 100", -1);
		return;
	}
	if (type == SQLITE_NULL)
		return;
	if (!is_number(type)) {
		sqlite3_result_error(context, "percentile(x, p): x must be a number", -1);
		return;
	}
	sample->p = (__u64)(p * 2 * MILLION + 1) / 2;
	if (type == SQLITE_FLOAT && !sample->is_real)
		make_real(sample);
	if (sample->is_real)
		key = real_key(sqlite3_value_double(values[0]));
	else
		key = (__u64)sqlite3_value_int64(values[0]) ^ SIGN;
	if (ktrace_buffer_add(&sample->keys, &key, sizeof(key)))
		sqlite3_result_error_nomem(context);
}

/* The key that would be at @index if they were sorted. It overwrites the others. */
static __u64 select_key(__u64 *keys, size_t count, size_t index)
{
	for (int shift = 56; shift >= 0 && count > 1; shift -= 8) {
		size_t counts[256] = { 0 }, kept = 0, byte = 0;

		for (size_t i = 0; i < count; i++)
			counts[keys[i] >> shift & 255]++;
		for (; byte < 255 && index >= counts[byte]; byte++)
			index -= counts[byte];
		for (size_t i = 0; i < count; i++) {
			if ((keys[i] >> shift & 255) == byte)
				keys[kept++] = keys[i];
		}
		count = kept;
	}
	return keys[0];
}

static void finish(sqlite3_context *context)
{
	struct sample *sample = sqlite3_aggregate_context(context, 0);
	__u64 count, rank, key;

	if (!sample || !sample->keys.length)
		return;
	count = sample->keys.length / sizeof(key);
	rank = (count * sample->p + 100 * MILLION - 1) / (100 * MILLION);
	key = select_key((__u64 *)sample->keys.data, count, rank ? rank - 1 : 0);
	if (sample->is_real)
		sqlite3_result_double(context, real_value(key));
	else
		sqlite3_result_int64(context, (__s64)(key ^ SIGN));
	ktrace_buffer_clear(&sample->keys);
}

void query_add_percentile(sqlite3 *db)
{
	if (sqlite3_create_function(db, "percentile", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL,
				    NULL, step, finish))
		cli_need(NULL);
}
