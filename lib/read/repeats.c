// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "timeline.h"
#include "util/hash.h"

/* Equal events of one instant. One input may hold several, and then all of them are real. */
struct sighting {
	struct ktrace_feed *giver;
	__u64 nr_given;
	const struct ktrace_feed *last;
	__u64 nr_in_last;
};

/* Of all that merging keeps as it is. It renumbers spans, and may learn a thread's name and pid. */
static __u64 fingerprint(const struct ktrace_read_event *event)
{
	const struct ktrace_read_type *type = event->type;
	const __u64 words[] = {
		type->name_index,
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

/* Two VMs' logs have equal lines by chance: their times are coarse, and they may name no thread. */
static bool are_different_logs(const struct ktrace_feed *a, const struct ktrace_feed *b)
{
	if (a->source->flags != KTRACE_SOURCE_TIDS_ONLY ||
	    b->source->flags != KTRACE_SOURCE_TIDS_ONLY)
		return false;
	return memcmp(a->input->head, b->input->head,
		      ktrace_min(a->input->head_length, b->input->head_length));
}

static struct sighting *find_sighting(struct ktrace_repeats *repeats,
				      const struct ktrace_read_event *event)
{
	__u64 key = fingerprint(event);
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
	if (are_different_logs(feed, sighting->giver))
		return 0;
	if (!feed->has_repeated)
		ktrace_reader_warn(reader, "%s holds events that are in %s too; each counts once",
				   ktrace_feed_name(feed), ktrace_feed_name(sighting->giver));
	feed->has_repeated = true;
	feed->nr_shared++;
	sighting->giver->nr_shared++;
	return 1;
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
			return feed->nr_shared * 2 > feed->nr_events;
	}
	return false;
}
