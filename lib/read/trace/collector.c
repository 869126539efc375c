// SPDX-License-Identifier: MIT
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector.h"
#include "common/host.h"
#include "encoder.h"
#include "read/host/family.h"
#include "tap.h"

#define MS 1000000ULL

/* Nothing wakes a reader for data. It looks again before the fullest ring is this full. */
#define TARGET_FILL 0.125
#define MIN_PAUSE (MS / 20)
#define IDLE_PAUSE (10 * MS)
#define MAX_PAUSE (40 * MS)
#define IDLE_DUTY 200 /* idle looks take a 200th of the time, if MAX_PAUSE allows */

/* A death in a directory shows a moment after its wake-up. Without a watch, list this often too. */
#define RELIST_AFTER (20 * MS)

/* A producer in the listing, or still open. */
struct member {
	struct ktrace_tap *tap; /* NULL if it is finished, or not wanted */
	__u64 listing; /* the last that had it */
	bool seen_alive;
};

struct ktrace_collector {
	struct ktrace_collector_config config;
	struct ktrace_family *families;
	struct ktrace_map members; /* by ID and home */
	struct ktrace_array open; /* members that have a tap */
	struct ktrace_encoder *encoder;
	struct ktrace_collector_totals totals;
	int watch;
	__u64 listings;
	__u64 list_at; /* 0 if no listing is due */
	__u64 unmarked; /* the watermark has yet to pass this */
	__u64 pause;
	__u64 idle_cost;
	struct ktrace_tap_shared shared;
};

static void warn(const struct ktrace_collector *collector, const struct ktrace_entry *entry,
		 const char *problem)
{
	const struct ktrace_homes *homes = collector->config.homes;
	char message[256];

	snprintf(message, sizeof(message), "%s (pid %u): %s", entry->info.comm, entry->info.pid,
		 problem);
	if (homes->warn)
		homes->warn(homes->context, message);
}

static bool is_dead(const struct ktrace_entry *entry)
{
	return entry->info.flags & KTRACE_PRODUCER_DEAD;
}

static void close_tap(struct member *member)
{
	if (!member->tap)
		return;
	ktrace_view_close(&member->tap->view);
	ktrace_tap_clear(member->tap);
	free(member->tap);
	member->tap = NULL;
}

static void free_member(void *member)
{
	close_tap(member);
	free(member);
}

/* A forked child that has ended shows only among the identities. */
static bool is_wanted(const struct ktrace_collector *collector, struct ktrace_tap *tap)
{
	__u32 i;

	for (i = 0; i < collector->config.nr_pids; i++) {
		const struct ktrace_family *family = &collector->families[i];

		if (ktrace_family_has(family, &tap->view.entry) ||
		    ktrace_tap_has_process(tap, family->pid))
			return true;
	}
	return !collector->config.nr_pids;
}

static int admit(struct ktrace_collector *collector, struct member *member,
		 const struct ktrace_entry *entry)
{
	bool skips = collector->config.new_only && collector->listings == 1;
	int error;

	if (skips && is_dead(entry))
		return 0;
	member->tap = calloc(1, sizeof(*member->tap));
	if (!member->tap)
		return -ENOMEM;
	ktrace_tap_init(member->tap, &collector->shared);
	error = ktrace_view_open(&member->tap->view, collector->config.homes, entry);
	if (error && !collector->config.nr_pids)
		warn(collector, entry,
		     error == -ESTALE ? "dropped before it could be read" : strerror(-error));
	if (error || !is_wanted(collector, member->tap)) {
		close_tap(member);
		return 0;
	}
	/* The dead are opened again one at a time, since there may be thousands. */
	if (is_dead(entry) && collector->listings == 1)
		ktrace_view_close(&member->tap->view);
	collector->totals.producers++;
	member->seen_alive = !is_dead(entry) || collector->listings > 1;
	return ktrace_array_add(&collector->open, member) ?:
		       skips				  ? ktrace_tap_skip(member->tap) :
							    0;
}

static int note_entry(struct ktrace_collector *collector, const struct ktrace_entry *entry)
{
	__u64 key = entry->in_dir ? ~entry->info.id : entry->info.id;
	struct member *member = ktrace_map_get(&collector->members, key);

	if (member) {
		member->listing = collector->listings;
		if (member->tap && is_dead(entry)) {
			member->tap->view.entry.info.flags |= KTRACE_PRODUCER_DEAD;
			member->tap->view.entry.info.died = entry->info.died;
		}
		return 0;
	}
	member = calloc(1, sizeof(*member));
	if (!member || ktrace_map_set(&collector->members, key, member)) {
		free(member);
		return -ENOMEM;
	}
	member->listing = collector->listings;
	return admit(collector, member, entry);
}

/* A file can be removed while its program goes on writing. */
static void forget_unlisted(struct ktrace_collector *collector)
{
	size_t i = 0;

	while (i < collector->members.room) {
		const struct ktrace_map_slot *slot = &collector->members.slots[i];
		struct member *member = slot->value;
		bool unlisted = member && member->listing != collector->listings;

		if (unlisted && !member->tap) {
			free(ktrace_map_remove(&collector->members, slot->key));
			continue;
		}
		if (unlisted && ktrace_view_is_alive(&member->tap->view, collector->config.homes))
			collector->list_at = collector->shared.now + 50 * RELIST_AFTER;
		i++;
	}
}

static int list(struct ktrace_collector *collector)
{
	struct ktrace_roster roster;
	int error = ktrace_homes_list(collector->config.homes, &roster);
	size_t i;

	collector->listings++;
	for (i = 0; !error && i < roster.count; i++)
		error = note_entry(collector, &roster.entries[i]);
	if (!error)
		forget_unlisted(collector);
	ktrace_roster_free(&roster);
	return error;
}

static int list_if_due(struct ktrace_collector *collector)
{
	struct pollfd watch = { .fd = collector->watch, .events = POLLIN };
	bool woken = poll(&watch, 1, 0) > 0;
	int error;

	if (!woken && (!collector->list_at || collector->shared.now < collector->list_at))
		return 0;
	collector->list_at = 0;
	error = list(collector);
	if (woken || collector->watch < 0)
		collector->list_at = collector->shared.now + RELIST_AFTER;
	return error;
}

static int retire(struct ktrace_collector *collector, struct member *member)
{
	const struct ktrace_producer_info *info = &member->tap->view.entry.info;
	const struct ktrace_item_gone gone = { .producer = member->tap->number };
	int error = 0;

	if (member->tap->introduced)
		error = ktrace_sink_put(collector->shared.sink, GONE, &gone, NULL, 0);
	if (member->seen_alive && collector->config.died && is_dead(&member->tap->view.entry))
		collector->config.died(collector->config.context, info,
				       ktrace_min(info->died.monotonic - 1, collector->shared.now) +
					       1);
	close_tap(member);
	return error;
}

/* A producer that was dead before this copy has nothing more to give. */
static int copy_member(struct ktrace_collector *collector, struct member *member)
{
	struct ktrace_tap *tap = member->tap;
	const struct ktrace_entry entry = tap->view.entry;
	bool was_damaged = tap->rings.damaged;
	int error = 0;

	if (tap->view.fd < 0)
		tap->error = ktrace_view_open(&tap->view, collector->config.homes, &entry);
	if (!tap->error)
		error = ktrace_tap_copy(tap);
	if (tap->error)
		warn(collector, &entry,
		     tap->error == -ESTALE ?
			     "dropped before all of it could be read" :
		     tap->error == -ENODATA ?
			     "its file has been cut short, and records are missing" :
			     strerror(-tap->error));
	else if (tap->rings.damaged && !was_damaged)
		warn(collector, &entry, "its rings are damaged, and records may be missing");
	return error ?: tap->error || is_dead(&entry) ? retire(collector, member) : 0;
}

static int copy_members(struct ktrace_collector *collector)
{
	size_t kept = 0, i;
	int error = 0;

	for (i = 0; i < collector->open.count; i++) {
		struct member *member = collector->open.items[i];

		error = error ?: copy_member(collector, member);
		if (member->tap)
			collector->open.items[kept++] = member;
	}
	collector->open.count = kept;
	return error;
}

static int copy_extras(struct ktrace_collector *collector, __u64 *watermark)
{
	struct ktrace_extra *extra;
	int error = 0;

	for (extra = collector->config.extras; extra && !error; extra = extra->next)
		error = extra->collect(extra, collector->encoder, watermark,
				       &collector->shared.fill);
	return error ?: ktrace_encoder_flush(collector->encoder);
}

/* An idle trace gets no marks, once the watermark has passed its last record. */
static int mark(struct ktrace_collector *collector, __u64 watermark, bool busy)
{
	bool needed = busy || collector->totals.watermark <= collector->unmarked;
	struct ktrace_item_mark mark;

	collector->totals.watermark = ktrace_max(collector->totals.watermark, watermark);
	if (!needed)
		return 0;
	mark.watermark = collector->totals.watermark;
	ktrace_host_sample(&mark.sample);
	if (busy)
		collector->unmarked = mark.sample.monotonic + 2 * MS;
	return ktrace_sink_put(collector->shared.sink, MARK, &mark, NULL, 0);
}

/* The pause shrinks at once and grows slowly, since a burst is likely to be followed by another. */
static void pace(struct ktrace_collector *collector, bool busy)
{
	const struct ktrace_tap_shared *shared = &collector->shared;
	__u64 cost = ktrace_host_time(CLOCK_MONOTONIC) - shared->now;
	double wanted = (double)(shared->now - shared->before) * TARGET_FILL /
			(shared->fill + 1e-9);
	__u64 longest;

	if (!busy)
		collector->idle_cost = (7 * collector->idle_cost + ktrace_min(cost, MS)) / 8;
	longest = ktrace_min(ktrace_max(IDLE_DUTY * collector->idle_cost, IDLE_PAUSE), MAX_PAUSE);
	longest = ktrace_min(longest, collector->pause + collector->pause / 4 + MIN_PAUSE);
	collector->pause = wanted < (double)longest ? ktrace_max((__u64)wanted, MIN_PAUSE) :
						      longest;
}

static __u64 activity(const struct ktrace_collector *collector)
{
	struct ktrace_collector_totals totals = ktrace_collector_totals(collector);

	return totals.events + totals.lost;
}

/*
 * The watermark is from before the commit words are read. So if a record is older than it, all that
 * its thread wrote earlier, to any ring, has been copied.
 */
int ktrace_collector_look(struct ktrace_collector *collector)
{
	struct ktrace_tap_shared *shared = &collector->shared;
	__u64 before = activity(collector), watermark;
	int error;

	shared->before = shared->now;
	shared->now = ktrace_host_time(CLOCK_MONOTONIC);
	shared->hold = shared->now;
	shared->fill = 0;
	error = list_if_due(collector);
	if (!error)
		error = copy_members(collector);
	watermark = shared->hold - ktrace_min(collector->config.patience, shared->hold);
	if (!error)
		error = copy_extras(collector, &watermark);
	if (!error)
		error = mark(collector, watermark, activity(collector) != before);
	pace(collector, activity(collector) != before);
	return error;
}

void ktrace_collector_want_mark(struct ktrace_collector *collector)
{
	collector->unmarked = collector->totals.watermark + 1000 * MS;
}

void ktrace_collector_wait(struct ktrace_collector *collector)
{
	struct pollfd watch = { .fd = collector->watch, .events = POLLIN };
	__u64 spent = ktrace_host_time(CLOCK_MONOTONIC) - collector->shared.now;
	struct timespec left = { .tv_nsec = (long)(collector->pause - spent) };

	/* A newcomer's rate is unknown, so the pause starts short again. */
	if (spent < collector->pause && ppoll(&watch, 1, &left, NULL) > 0)
		collector->pause = ktrace_min(collector->pause, MS);
}

struct ktrace_collector_totals ktrace_collector_totals(const struct ktrace_collector *collector)
{
	struct ktrace_collector_totals totals = collector->totals;

	ktrace_encoder_totals(collector->encoder, &totals.events, &totals.extra_lost);
	totals.events += collector->shared.events;
	totals.lost = collector->shared.lost + totals.extra_lost;
	totals.unclaimed = collector->shared.unclaimed;
	return totals;
}

static int start(struct ktrace_collector *collector)
{
	struct ktrace_item_machine machine;
	__u32 i;

	collector->families = calloc(collector->config.nr_pids + 1ULL,
				     sizeof(*collector->families));
	collector->encoder = ktrace_encoder_new(collector->shared.sink, NULL);
	if (!collector->families || !collector->encoder)
		return -ENOMEM;
	for (i = 0; i < collector->config.nr_pids; i++)
		ktrace_family_find(&collector->families[i], collector->config.pids[i]);
	ktrace_item_machine_init(&machine);
	collector->shared.now = machine.samples[1].monotonic;
	collector->pause = MS;
	collector->watch = collector->config.once ? -1 :
						    ktrace_homes_watch(collector->config.homes);
	if (!collector->config.once)
		collector->list_at = collector->shared.now + RELIST_AFTER;
	return ktrace_sink_put(collector->shared.sink, MACHINE, &machine, NULL, 0) ?:
										     list(collector);
}

int ktrace_collector_new(struct ktrace_collector **result,
			 const struct ktrace_collector_config *config, struct ktrace_sink *sink)
{
	struct ktrace_collector *collector = calloc(1, sizeof(*collector));
	int error;

	*result = NULL;
	if (!collector)
		return -ENOMEM;
	collector->config = *config;
	collector->shared.sink = sink;
	error = start(collector);
	if (error)
		ktrace_collector_free(collector);
	else
		*result = collector;
	return error;
}

void ktrace_collector_free(struct ktrace_collector *collector)
{
	if (!collector)
		return;
	ktrace_map_clear(&collector->members, free_member);
	ktrace_array_clear(&collector->open, NULL);
	ktrace_buffer_clear(&collector->shared.heads);
	ktrace_namer_clear(&collector->shared.namer);
	ktrace_encoder_free(collector->encoder);
	free(collector->families);
	free(collector);
}
