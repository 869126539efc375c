// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "file_set.h"
#include "read/repeats.h"

#define for_each_member(member, files, i) \
	for ((i) = 0; ((member) = ktrace_array_get(files, i)); (i)++)

struct ktrace_set_member *ktrace_file_set_add(struct ktrace_reader *reader,
					      const struct ktrace_input *input)
{
	struct ktrace_set_member *member = calloc(1, sizeof(*member));

	if (!member || ktrace_array_add(&ktrace_reader_catalog(reader)->files, member)) {
		free(member);
		return NULL;
	}
	member->name = input->name;
	member->input = input;
	return member;
}

static bool is_known(const struct ktrace_set_member *member)
{
	return member->recording.began.monotonic;
}

static int compare_recordings(const struct ktrace_set_member *a, const struct ktrace_set_member *b)
{
	return memcmp(&a->recording, &b->recording, offsetof(struct ktrace_item_recording, part));
}

/* A file that has no parts is its own first. */
static __u64 first_part(const struct ktrace_set_member *member)
{
	return member->recording.first_merged ?: member->recording.part ?: 1;
}

static __u64 last_part(const struct ktrace_set_member *member)
{
	while (member->next_part)
		member = member->next_part;
	return member->recording.last_merged ?: first_part(member);
}

static void warn_of_missing_parts(struct ktrace_reader *reader,
				  const struct ktrace_set_member *before,
				  const struct ktrace_set_member *after, __u64 missing)
{
	ktrace_reader_warn(reader, "%llu part%s missing between %s and %s", missing,
			   missing == 1 ? " is" : "s are", before->name, after->name);
}

static bool is_same_boot(const struct ktrace_set_member *a, const struct ktrace_set_member *b)
{
	static const __u8 unknown[sizeof(a->recording.boot_id)];
	const __u8 *left = a->recording.boot_id, *right = b->recording.boot_id;

	return !memcmp(left, right, sizeof(unknown)) || !memcmp(left, unknown, sizeof(unknown)) ||
	       !memcmp(right, unknown, sizeof(unknown));
}

static int by_recording_and_part(const void *left, const void *right)
{
	const struct ktrace_set_member *a = *(void *const *)left, *b = *(void *const *)right;
	__u64 part_a = a->recording.part, part_b = b->recording.part;

	return compare_recordings(a, b) ?: (part_a > part_b) - (part_a < part_b);
}

/* A file's header has a random salt, and all that follows depends on that. */
static bool is_copy(const struct ktrace_input *a, const struct ktrace_input *b)
{
	return !memcmp(a->head, b->head, ktrace_min(a->head_length, b->head_length));
}

/* Of two copies, the longer is read: the other may have been made while it was being recorded. */
static void leave_out_copies(struct ktrace_reader *reader, const struct ktrace_array *files)
{
	struct ktrace_set_member *member, *other, *kept, *copy;
	size_t i, j;

	for_each_member(member, files, i)
	{
		for (j = 0; j < i && !member->is_follower; j++) {
			other = files->items[j];
			if (other->is_follower || !is_copy(member->input, other->input))
				continue;
			kept = member->input->stat.st_size > other->input->stat.st_size ? member :
											  other;
			copy = kept == member ? other : member;
			copy->is_follower = true;
			ktrace_reader_warn(
				reader,
				"%s is the same trace as %s; it is given twice, and read once",
				copy->name, kept->name);
		}
	}
}

static void chain_parts(struct ktrace_reader *reader, const struct ktrace_array *files)
{
	struct ktrace_set_member *member, *last = NULL;
	size_t i;

	for_each_member(member, files, i)
	{
		if (member->is_follower || !member->recording.part)
			continue;
		if (last && !compare_recordings(last, member) &&
		    member->recording.part > last->recording.part) {
			__u64 missing = member->recording.part - last->recording.part - 1;

			last->next_part = member;
			member->is_follower = true;
			if (missing)
				warn_of_missing_parts(reader, last, member, missing);
		}
		last = member;
	}
}

static void find_other_boots(struct ktrace_reader *reader, const struct ktrace_array *files)
{
	struct ktrace_set_member *member, *latest = NULL;
	size_t i;

	for_each_member(member, files, i)
	{
		if (!latest || member->recording.began.realtime > latest->recording.began.realtime)
			latest = member;
	}
	for_each_member(member, files, i)
	{
		member->is_other_boot = !is_same_boot(member, latest);
		if (member->is_other_boot && !member->is_follower)
			ktrace_reader_warn(
				reader,
				"%s is from another boot or machine than %s, so their times cannot be compared; it is read first",
				member->name, latest->name);
	}
}

void ktrace_file_set_arrange(struct ktrace_reader *reader)
{
	const struct ktrace_array *files = &ktrace_reader_catalog(reader)->files;
	struct ktrace_set_member *member;
	size_t i;

	leave_out_copies(reader, files);
	qsort(files->items, files->count, sizeof(*files->items), by_recording_and_part);
	chain_parts(reader, files);
	find_other_boots(reader, files);
	for_each_member(member, files, i) member->is_arranged = true;
}

/* Of several recordings, the merged file goes by the latest, which later parts may continue. */
struct ktrace_item_recording ktrace_file_set_merged(struct ktrace_reader *reader)
{
	const struct ktrace_array *files = &ktrace_reader_catalog(reader)->files;
	const struct ktrace_set_member *member, *latest = NULL;
	struct ktrace_item_recording merged = { 0 };
	size_t i;

	for_each_member(member, files, i)
	{
		if (!is_known(member) || member->is_follower || member->is_other_boot)
			continue;
		if (latest && !compare_recordings(member, latest)) {
			merged.first_merged = ktrace_min(merged.first_merged, first_part(member));
			merged.last_merged = ktrace_max(merged.last_merged, last_part(member));
		} else if (!latest || member->recording.began.monotonic > merged.began.monotonic) {
			latest = member;
			merged = member->recording;
			merged.part = 0;
			merged.first_merged = first_part(member);
			merged.last_merged = last_part(member);
		}
	}
	return merged;
}

static const struct ktrace_set_member *member_of(struct ktrace_reader *reader,
						 const struct ktrace_source *source)
{
	const struct ktrace_set_member *member;
	size_t i;

	for_each_member(member, &ktrace_reader_catalog(reader)->files, i)
	{
		if (member->source == source)
			break;
	}
	return member;
}

bool ktrace_file_set_are_apart(struct ktrace_reader *reader, const struct ktrace_source *one,
			       const struct ktrace_source *other)
{
	const struct ktrace_set_member *a = member_of(reader, one), *b = member_of(reader, other);

	return a && b && is_known(a) && !compare_recordings(a, b) &&
	       (last_part(a) < first_part(b) || last_part(b) < first_part(a));
}

/*
 * A recording may have been idle at first, and a snapshot holds events from before it was made. A
 * later part, or a merged file, may lack the recording's start.
 */
static __u64 start_of(const struct ktrace_set_member *member)
{
	__u64 began = ktrace_min(member->recording.began.monotonic, INT64_MAX) |
		      (member->first_event & KTRACE_ORDER_THIS_BOOT);

	if (!is_known(member) || member->recording.part > 1 || member->recording.first_merged)
		return member->first_event;
	return ktrace_min(member->first_event, began);
}

bool ktrace_file_set_covers(struct ktrace_reader *reader, __u64 order)
{
	const struct ktrace_set_member *member;
	size_t i;

	for_each_member(member, &ktrace_reader_catalog(reader)->files, i)
	{
		if (is_known(member) && member->first_event && start_of(member) <= order &&
		    (!member->has_ended || member->end >= order))
			return true;
	}
	return false;
}

/* Two recorders of one program give its events slightly different times, which hides the repeats. */
static void warn_of_shared_events(struct ktrace_reader *reader,
				  const struct ktrace_set_member *ended,
				  const struct ktrace_set_member *other)
{
	size_t i;

	if (is_known(ended) && !compare_recordings(ended, other))
		return;
	if (ktrace_source_is_repeated(reader, ended->source) ||
	    ktrace_source_is_repeated(reader, other->source))
		return;
	for (i = 0; i < ended->producers.room; i++) {
		const struct ktrace_map_slot *slot = &ended->producers.slots[i];
		const struct ktrace_read_producer *producer = slot->value;

		if (!producer || !producer->id || !ktrace_map_get(&other->producers, slot->key))
			continue;
		ktrace_reader_warn(
			reader,
			"%s and %s both hold %s (pid %u) over the same time, so its events may count twice",
			ended->name, other->name, producer->comm, producer->pid);
		return;
	}
}

/* The chain that starts next, if none goes on until then. */
static const struct ktrace_set_member *find_next_run(const struct ktrace_array *files)
{
	const struct ktrace_set_member *member, *next = NULL;
	__u64 covered = 0;
	size_t i;

	for_each_member(member, files, i)
	{
		if (!member->first_event)
			continue;
		if (member->has_ended)
			covered = ktrace_max(covered, member->end);
		else if (!next || start_of(member) < start_of(next))
			next = member;
	}
	return next && start_of(next) > covered ? next : NULL;
}

int ktrace_file_set_end(struct ktrace_reader *reader, struct ktrace_set_member *member,
			__u64 last_event, struct ktrace_read_event *event)
{
	struct ktrace_catalog *catalog = ktrace_reader_catalog(reader);
	const struct ktrace_set_member *other;
	__u32 reason;
	size_t i;

	member->has_ended = true;
	if (!member->first_event)
		return 0;
	for_each_member(other, &catalog->files, i)
	{
		if (!other->has_ended && other->first_event && other->first_event <= last_event)
			warn_of_shared_events(reader, member, other);
	}
	other = find_next_run(&catalog->files);
	if (!other || !is_known(member) || !is_known(other))
		return 0;
	if (!is_same_boot(member, other)) {
		reason = KTRACE_READ_BREAK_BOOT;
	} else if (compare_recordings(member, other)) {
		reason = KTRACE_READ_BREAK_RUN;
		ktrace_reader_warn(reader, "%s and %s are separate recordings, %.3f s apart",
				   member->name, other->name,
				   (double)((start_of(other) - member->end) & INT64_MAX) / 1e9);
	} else if (first_part(other) > last_part(member) + 1) {
		reason = KTRACE_READ_BREAK_PART;
		warn_of_missing_parts(reader, member, other,
				      first_part(other) - last_part(member) - 1);
	} else {
		/* The recording went on between one part and the next, however long it was idle. */
		if (first_part(other) > last_part(member))
			member->end = start_of(other);
		return 0;
	}
	if (ktrace_catalog_break(catalog, event, (start_of(other) - 1) & INT64_MAX, reason))
		return -ENOMEM;
	event->flags = start_of(other) & KTRACE_ORDER_THIS_BOOT ? 0 : KTRACE_READ_OTHER_BOOT;
	event->realtime = event->ts + other->recording.began.realtime -
			  other->recording.began.monotonic;
	return 1;
}
