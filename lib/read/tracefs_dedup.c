// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "common/format/line.h"
#include "threads.h"
#include "tracefs_dedup.h"
#include "util/hash.h"

/* Less than tracefs keeps of the longest line's body. */
#define KEY_BYTES 256

/* A tracefs copy follows its original at once, but for preemption and events from signal handlers. */
#define MAX_NESTED 4
#define MAX_DELAY_NS 2000000000ULL

/* The error between two clocks can move it either way, by this many events and this long. */
#define WINDOW 64
#define MAX_SKEW_NS 1000000

struct original {
	__u64 key; /* 0 once its tracefs copy has come */
	__u64 ts;
	__u64 reach; /* a later copy must be this close, or one that came before it is closer */
};

struct history {
	struct original originals[WINDOW];
	__u64 count;
};

struct slot {
	struct ktrace_read_event event;
	struct ktrace_buffer storage; /* the values, and then all bytes */
	__u64 key; /* 0 if it has no partner to look for */
	bool is_tracefs_copy;
	__u32 tag;
};

struct ktrace_tracefs_dedup {
	struct ktrace_map histories; /* by tid */
	struct slot slots[WINDOW];
	__u64 put;
	__u64 taken;
};

__u64 ktrace_tracefs_copy_key(const struct ktrace_read_type *type, const char *body, size_t length)
{
	/* A print's line is its bare message or, if that is empty, an instant's. */
	bool is_print = type->kind == KTRACE_READ_PRINT;
	__u64 hash = KTRACE_HASH_START + (is_print ? KTRACE_READ_INSTANT : type->kind);

	if (!is_print || !length)
		hash = ktrace_hash_bytes(hash, type->name, strlen(type->name) + 1);
	return ktrace_hash_bytes(hash, body, ktrace_min(length, KEY_BYTES)) | 1;
}

static __u64 key_of_original(const struct ktrace_read_event *event)
{
	struct ktrace_datum data[KTRACE_MAX_FIELDS];
	const struct ktrace_occurrence occurrence = { ktrace_type_desc(event->type), data, 0 };
	char line[KTRACE_MAX_TEXT];
	struct ktrace_text text = { .data = line, .room = sizeof(line) };
	size_t body = 0;

	ktrace_event_data(event, data);
	if (event->text)
		ktrace_text_escaped(&text, event->text, event->text_length);
	else
		body = ktrace_line_crosvm(&text, &occurrence);
	return ktrace_tracefs_copy_key(event->type, line + body, text.length - body);
}

struct ktrace_tracefs_dedup *ktrace_tracefs_dedup_new(void)
{
	return calloc(1, sizeof(struct ktrace_tracefs_dedup));
}

void ktrace_tracefs_dedup_free(struct ktrace_tracefs_dedup *dedup)
{
	size_t i;

	if (!dedup)
		return;
	for (i = 0; i < WINDOW; i++)
		ktrace_buffer_clear(&dedup->slots[i].storage);
	ktrace_map_clear(&dedup->histories, free);
	free(dedup);
}

static const void *keep(char **at, const void *data, size_t length)
{
	const void *kept = *at;

	if (length)
		*at = mempcpy(*at, data, length);
	return kept;
}

static int copy_event(struct slot *slot, const struct ktrace_read_event *event)
{
	const struct ktrace_read_type *type = event->type;
	size_t size = 1 + (event->text ? event->text_length : 0), i;
	struct ktrace_read_value *values;
	char *at;

	for (i = 0; i < type->nr_fields; i++)
		size += ktrace_type_is_variable(type->fields[i].type) ? event->values[i].length : 0;
	values = ktrace_buffer_reserve(&slot->storage, type->nr_fields * sizeof(*values) + size);
	if (!values)
		return -ENOMEM;
	at = (char *)(values + type->nr_fields);
	for (i = 0; i < type->nr_fields; i++) {
		values[i] = event->values[i];
		if (ktrace_type_is_variable(type->fields[i].type))
			values[i].data = keep(&at, values[i].data, values[i].length);
	}
	slot->event = *event;
	slot->event.values = values;
	if (event->text)
		slot->event.text = keep(&at, event->text, event->text_length);
	return 0;
}

static struct history *get_history(struct ktrace_tracefs_dedup *dedup, __u32 tid)
{
	struct history *history = ktrace_map_get(&dedup->histories, tid % KTRACE_MAX_THREADS);

	if (history)
		return history;
	history = calloc(1, sizeof(*history));
	if (history && ktrace_map_set(&dedup->histories, tid % KTRACE_MAX_THREADS, history)) {
		free(history);
		return NULL;
	}
	return history;
}

/* Marks the queued original as answered, so that no earlier tracefs copy can claim it. */
static void answer(struct ktrace_tracefs_dedup *dedup, __u32 tid, struct original *original)
{
	__u64 at;

	for (at = dedup->put; at > dedup->taken; at--) {
		struct slot *slot = &dedup->slots[(at - 1) % WINDOW];

		if (!slot->is_tracefs_copy && slot->key == original->key &&
		    slot->event.tid == tid && slot->event.ts == original->ts) {
			slot->key = 0;
			break;
		}
	}
	original->key = 0;
}

/* Looks among a thread's last originals for one with @key, from @since to @until. */
static bool claim(struct ktrace_tracefs_dedup *dedup, __u32 tid, __u64 key, __u64 since,
		  __u64 until)
{
	struct history *history = ktrace_map_get(&dedup->histories, tid % KTRACE_MAX_THREADS);
	size_t age;

	for (age = 1; history && age <= WINDOW; age++) {
		struct original *original = &history->originals[(history->count - age) % WINDOW];

		if (age == MAX_NESTED + 1)
			since = ktrace_max(since, until - ktrace_min(until, MAX_SKEW_NS));
		if (original->key == key && original->ts >= since && original->ts <= until &&
		    until - original->ts <= original->reach) {
			answer(dedup, tid, original);
			return true;
		}
	}
	return false;
}

static __u64 reach_of(const struct ktrace_tracefs_dedup *dedup, const struct slot *original)
{
	__u64 at;

	for (at = dedup->put; at > dedup->taken; at--) {
		const struct slot *slot = &dedup->slots[(at - 1) % WINDOW];
		__u64 lead = original->event.ts - slot->event.ts;

		if (slot->is_tracefs_copy && slot->key == original->key &&
		    slot->event.tid == original->event.tid && lead <= MAX_SKEW_NS)
			return lead;
	}
	return UINT64_MAX;
}

int ktrace_tracefs_dedup_put(struct ktrace_tracefs_dedup *dedup,
			     const struct ktrace_read_event *event, __u64 copy_key, __u32 tag)
{
	struct slot *slot = &dedup->slots[dedup->put % WINDOW];
	struct history *history;

	if (copy_key && claim(dedup, event->tid, copy_key,
			      event->ts - ktrace_min(event->ts, MAX_DELAY_NS), event->ts))
		return 0;
	if (copy_event(slot, event))
		return -ENOMEM;
	slot->key = copy_key;
	slot->is_tracefs_copy = copy_key;
	slot->tag = tag;
	if (!copy_key && event->type->source == KTRACE_READ_USER &&
	    event->type->kind != KTRACE_READ_LOST) {
		history = get_history(dedup, event->tid);
		if (!history)
			return -ENOMEM;
		slot->key = key_of_original(event);
		history->originals[history->count++ % WINDOW] =
			(struct original){ slot->key, event->ts, reach_of(dedup, slot) };
	}
	dedup->put++;
	return 0;
}

static bool claim_later(struct ktrace_tracefs_dedup *dedup, const struct slot *copy)
{
	__u64 at;

	for (at = dedup->taken; at < dedup->put; at++) {
		struct slot *slot = &dedup->slots[at % WINDOW];
		__u64 ts = slot->event.ts;

		if (slot->is_tracefs_copy || slot->key != copy->key ||
		    slot->event.tid != copy->event.tid || ts - copy->event.ts > MAX_SKEW_NS)
			continue;
		/* It may have left its thread's history by now. */
		claim(dedup, slot->event.tid, slot->key, ts, ts);
		slot->key = 0;
		return true;
	}
	return false;
}

struct ktrace_read_event *ktrace_tracefs_dedup_take(struct ktrace_tracefs_dedup *dedup, bool at_end,
						    __u32 *tag)
{
	while (dedup->put - dedup->taken >= (at_end ? 1 : WINDOW)) {
		struct slot *slot = &dedup->slots[dedup->taken++ % WINDOW];

		if (slot->is_tracefs_copy && claim_later(dedup, slot))
			continue;
		*tag = slot->tag;
		return &slot->event;
	}
	return NULL;
}
