// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "read/file/file_set.h"
#include "timeline.h"
#include "util/hash.h"

/* So many events of an input, each like one of another's, are no chance. */
#define ENOUGH_ALIKE 3

/* Equal events of one instant. One input may hold several, and then all of them are real. */
struct sighting {
	struct ktrace_feed *giver;
	__u64 nr_given;
	const struct ktrace_feed *last;
	__u64 nr_in_last;
};

/*
 * Of all that merging keeps as it is. It renumbers spans, and may learn a thread's name and pid.
 * Text lacks a kernel event's category and some of its fields.
 */
static __u64 fingerprint(const struct ktrace_repeats *repeats,
			 const struct ktrace_read_event *event)
{
	const struct ktrace_read_type *type = event->type;
	bool by_name = repeats->has_two_forms && type->source == KTRACE_READ_KERNEL;
	const __u64 words[] = {
		by_name ? (uintptr_t)type->name : type->name_index,
		type->kind,
		event->tid,
		event->cpu,
		event->flow,
		event->count,
		event->producer ? event->producer->id : 0,
		type->source == KTRACE_READ_GUEST && event->producer ? event->producer->pid : 0,
	};
	__u64 hash = KTRACE_HASH_START;
	__u32 i;

	for (i = 0; i < KTRACE_ARRAY_SIZE(words); i++)
		hash = ktrace_hash_word(hash, words[i]);
	if (by_name)
		return hash;
	/* A log's values depend on the declarations that it was read with. */
	if (event->text)
		return ktrace_hash_bytes(hash, event->text, event->text_length);
	for (i = 0; i < type->nr_fields; i++) {
		const struct ktrace_read_value *value = &event->values[i];

		if (type->fields[i].type >= KTRACE_TYPE_STRING)
			hash = ktrace_hash_bytes(hash, value->data, value->length);
		else
			hash = ktrace_hash_word(hash, value->u);
	}
	return hash;
}

static bool is_log(const struct ktrace_feed *feed)
{
	return feed->source->flags == KTRACE_SOURCE_TIDS_ONLY;
}

void ktrace_repeats_start(struct ktrace_timeline *timeline)
{
	bool has_text = false, has_records = false;
	const struct ktrace_feed *feed;

	for_each_feed(feed, timeline) {
		const char *clock = feed->source->clock;

		if (clock && !strcmp(clock, KTRACE_TIMELINE_FTRACE))
			has_text = true;
		else if (!is_log(feed))
			has_records = true;
	}
	timeline->repeats.has_two_forms = has_text && has_records;
}

/*
 * Two VMs' logs have equal lines by chance: their times are coarse, and they may name no thread, or
 * the same one in two containers. A copy, or a piece of one, is equal from its very first event.
 */
static bool are_different_logs(struct ktrace_feed *a, struct ktrace_feed *b,
			       const struct ktrace_read_event *event)
{
	if (!is_log(a) || !is_log(b))
		return false;
	if (event->tid) {
		a->is_copy |= a->first == event->ts;
		b->is_copy |= b->first == event->ts;
	}
	if (a->is_copy || b->is_copy)
		return false;
	return memcmp(a->input->head, b->input->head,
		      ktrace_min(a->input->head_length, b->input->head_length));
}

static void warn_of_doubles(struct ktrace_reader *reader, struct ktrace_feed *a,
			    struct ktrace_feed *b)
{
	if (!a->may_double || !b->may_double)
		ktrace_reader_warn(
			reader,
			"%s and %s seem to hold the same events, which may count twice: give only one of them",
			ktrace_feed_name(a < b ? a : b), ktrace_feed_name(a < b ? b : a));
	a->may_double = true;
	b->may_double = true;
}

/* Chance does not make several lines in a row equal. */
static void count_equal_line(struct ktrace_reader *reader, struct ktrace_feed *feed,
			     struct ktrace_feed *other)
{
	if (feed->last_alike + 1 != feed->nr_events)
		feed->nr_alike = 0;
	feed->last_alike = feed->nr_events;
	if (++feed->nr_alike == ENOUGH_ALIKE)
		warn_of_doubles(reader, feed, other);
}

void ktrace_repeats_check_near(struct ktrace_repeats *repeats, struct ktrace_reader *reader,
			       struct ktrace_feed *feed)
{
	const struct ktrace_read_event *event = feed->event;
	const struct ktrace_neighbour last = repeats->neighbour;

	if (event->cpu < 0 || feed->source->copy_key)
		return;
	repeats->neighbour = (struct ktrace_neighbour){ feed, event->type, event->ts, event->tid,
							event->cpu };
	if (!last.feed || last.feed == feed || last.tid != event->tid || last.cpu != event->cpu ||
	    last.type->name != event->type->name || last.type->kind != event->type->kind)
		return;
	if (event->ts - last.ts > ktrace_repeats_play(event) ||
	    (feed->may_double && last.feed->may_double) ||
	    ktrace_file_set_are_apart(reader, feed->source, last.feed->source))
		return;
	if (event->type->source == KTRACE_READ_USER)
		warn_of_doubles(reader, feed, last.feed);
	if (event->type->source == KTRACE_READ_KERNEL && ++feed->nr_alike == ENOUGH_ALIKE)
		warn_of_doubles(reader, feed, last.feed);
}

static struct sighting *find_sighting(struct ktrace_repeats *repeats,
				      const struct ktrace_read_event *event)
{
	__u64 key = fingerprint(repeats, event);
	struct sighting *sighting;

	if (repeats->order != ktrace_event_order(event))
		ktrace_repeats_clear(repeats);
	repeats->order = ktrace_event_order(event);
	sighting = ktrace_map_get(&repeats->seen, key);
	if (sighting)
		return sighting;
	sighting = calloc(1, sizeof(*sighting));
	if (!sighting || ktrace_map_set(&repeats->seen, key, sighting)) {
		free(sighting);
		return NULL;
	}
	return sighting;
}

int ktrace_repeats_check(struct ktrace_repeats *repeats, struct ktrace_reader *reader,
			 struct ktrace_feed *feed)
{
	struct sighting *sighting = find_sighting(repeats, feed->event);

	if (!sighting)
		return ktrace_reader_fail(reader, -ENOMEM, "out of memory");
	if (sighting->last != feed)
		sighting->nr_in_last = 0;
	sighting->last = feed;
	if (++sighting->nr_in_last > sighting->nr_given) {
		sighting->giver = feed;
		sighting->nr_given++;
		return 0;
	}
	if (are_different_logs(feed, sighting->giver, feed->event)) {
		count_equal_line(reader, feed, sighting->giver);
		return 0;
	}
	feed->repeated = feed->repeated ?: ktrace_feed_name(sighting->giver);
	feed->nr_shared++;
	sighting->giver->nr_shared++;
	return 1;
}

void ktrace_repeats_sum_up(struct ktrace_reader *reader, const struct ktrace_feed *feed)
{
	if (feed->repeated && !feed->may_double)
		ktrace_reader_warn(reader, "%s holds events that are in %s too; each counts once",
				   ktrace_feed_name(feed), feed->repeated);
}

void ktrace_repeats_clear(struct ktrace_repeats *repeats)
{
	ktrace_map_clear(&repeats->seen, free);
}

bool ktrace_source_is_repeated(struct ktrace_reader *reader, const struct ktrace_source *source)
{
	const struct ktrace_feed *feed;

	for_each_feed(feed, ktrace_reader_timeline(reader)) {
		if (feed->source == source)
			return feed->may_double || feed->nr_shared * 2 > feed->nr_events;
	}
	return false;
}
