// SPDX-License-Identifier: MIT
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "clock_watch.h"
#include "collector.h"
#include "common/host.h"
#include "producer_copy.h"
#include "read/file/encoder.h"
#include "store/family.h"

#define MS 1000000ULL

/* Nothing wakes a reader for data. It polls again before the fullest ring is this full. */
#define TARGET_FILL 0.125
#define MIN_PAUSE (MS / 20)
#define IDLE_PAUSE (10 * MS)
#define MAX_PAUSE (40 * MS)
#define IDLE_DUTY 200 /* idle polls take a 200th of the time, if MAX_PAUSE allows */

/*
 * A producer that has been quiet for a second is looked at less often where there are many, so that
 * each such look comes about this long after the one before.
 */
#define QUIET_AFTER (1000 * MS)
#define QUIET_SPACING (MS / 5)
#define MAX_QUIET_PAUSE (500 * MS)

/* Every part of a recording repeats its notes, so only so many missing programs are named. */
#define MAX_NAMED_MISSING 50

/* The encoder's stream for breaks, which no extra uses. */
#define BREAK_STREAM UINT32_MAX

/*
 * A death in a directory shows only once the dying process has run on after the wake-up, so more
 * listings follow each wake-up, at growing distances. Without a watch, they keep the first distance.
 */
#define RELIST_AFTER (20 * MS)
#define RELIST_FOR (2000 * MS)

/* A producer in the listing, or still open. */
struct member {
	struct ktrace_producer_copy *copy; /* NULL if it is finished, or not wanted */
	__u64 listing; /* the last that had it */
	__u64 polled; /* when it was last looked at */
	__u64 active; /* and when that last found records */
	bool seen_alive;
};

struct ktrace_collector {
	struct ktrace_collector_config config;
	struct ktrace_family *families;
	struct ktrace_map members; /* by ID and store */
	struct ktrace_array open; /* members that have a copy */
	struct ktrace_encoder *encoder;
	struct ktrace_collector_totals totals;
	struct ktrace_map pids; /* of all producers that have been admitted */
	struct ktrace_refusals_seen refusals;
	struct ktrace_clock_watch clocks;
	bool wants_all;
	int watch;
	__u64 listings;
	__u64 woken_at;
	__u64 list_at; /* 0 if no listing is due */
	__u64 unmarked; /* the watermark has yet to pass this */
	__u64 pause;
	__u64 idle_cost;
	struct ktrace_copy_shared shared;
};

int ktrace_collector_miss(struct ktrace_collector *collector, const char *comm, __u32 pid,
			  const char *why)
{
	const struct ktrace_stores *stores = collector->config.stores;
	char text[KTRACE_READ_MAX_NOTE];

	if (++collector->totals.missing > MAX_NAMED_MISSING + 1)
		return 0;
	if (collector->totals.missing > MAX_NAMED_MISSING)
		snprintf(text, sizeof(text), "more programs are missing than the %d that are named",
			 MAX_NAMED_MISSING);
	else if (comm)
		snprintf(text, sizeof(text), "%s (pid %u) %s", comm, pid, why);
	else
		snprintf(text, sizeof(text), "%s", why);
	if (stores->warn)
		stores->warn(stores->context, text);
	return ktrace_encoder_note(collector->encoder, KTRACE_READ_NOTE_MISSING, pid, text);
}

static int miss_records(struct ktrace_collector *collector, const struct ktrace_entry *entry,
			const char *problem)
{
	char why[256];

	snprintf(why, sizeof(why), "is not recorded whole: %s", problem);
	return ktrace_collector_miss(collector, entry->info.comm, entry->info.pid, why);
}

static __u64 member_key(__u64 id, bool in_dir)
{
	return in_dir ? ~id : id;
}

bool ktrace_collector_covers(const struct ktrace_collector *collector, __u32 pid)
{
	struct ktrace_family family;
	__u32 i;

	if (ktrace_map_get(&collector->pids, pid))
		return true;
	ktrace_family_find(&family, pid);
	for (i = 0; i < family.nr_mapped; i++) {
		if (ktrace_map_get(&collector->members,
				   member_key(family.mapped[i].id, family.mapped[i].in_dir)))
			return true;
	}
	return false;
}

static bool is_in_family(const struct ktrace_collector *collector, const struct ktrace_entry *entry)
{
	__u32 i;

	for (i = 0; i < collector->config.nr_pids; i++) {
		if (ktrace_family_has(&collector->families[i], entry))
			return true;
	}
	return !collector->config.nr_pids;
}

/*
 * A member that is dropped reports that itself, if it had records left. A refusal from before the start
 * counts while its program runs. A directory's has no ancestors, so once its program has ended it may
 * have been anyone's.
 */
static bool concerns_trace(const struct ktrace_collector *collector,
			   const struct ktrace_refusal *refusal)
{
	struct ktrace_entry entry = refusal->entry;
	struct ktrace_process_stat process;

	if (!entry.in_dir && refusal->error == -ESTALE)
		return !refusal->is_old && !ktrace_map_get(&collector->members, entry.info.id) &&
		       is_in_family(collector, &entry);
	if (!entry.in_dir && refusal->is_old && ktrace_host_process(entry.info.pid, &process))
		return false;
	if (entry.in_dir)
		ktrace_family_trace(&entry.info);
	if (entry.in_dir && !entry.info.ancestors[0])
		return !refusal->is_old ||
		       (!collector->config.new_only && is_in_family(collector, &entry));
	return is_in_family(collector, &entry);
}

static int note_refusal(void *context, const struct ktrace_refusal *refusal)
{
	const struct ktrace_producer_info *info = &refusal->entry.info;
	struct ktrace_collector *collector = context;
	char why[KTRACE_READ_MAX_NOTE];

	if (!concerns_trace(collector, refusal))
		return 0;
	if (refusal->entry.in_dir)
		snprintf(why, sizeof(why), "is not recorded: its rings needed %llu KiB in %s (%s)",
			 refusal->bytes >> 10, collector->config.stores->dir_path,
			 strerror(-refusal->error));
	else if (refusal->error == -ESTALE)
		return miss_records(collector, &refusal->entry, "dropped before it could be read");
	else
		snprintf(why, sizeof(why), "is not recorded: the module refused its rings (%s)",
			 strerror(-refusal->error));
	return ktrace_collector_miss(collector, info->comm, info->pid, why);
}

static bool is_dead(const struct ktrace_entry *entry)
{
	return entry->info.flags & KTRACE_PRODUCER_DEAD;
}

static void close_copy(struct member *member)
{
	if (!member->copy)
		return;
	ktrace_view_close(&member->copy->view);
	ktrace_producer_copy_clear(member->copy);
	free(member->copy);
	member->copy = NULL;
}

static void free_member(void *member)
{
	close_copy(member);
	free(member);
}

/* A forked child that has ended shows only among the identities. */
static bool is_wanted(const struct ktrace_collector *collector, struct ktrace_producer_copy *copy)
{
	__u32 i;

	if (is_in_family(collector, &copy->view.entry))
		return true;
	for (i = 0; i < collector->config.nr_pids; i++) {
		if (ktrace_producer_copy_has_process(copy, collector->families[i].pid))
			return true;
	}
	return false;
}

static int admit(struct ktrace_collector *collector, struct member *member,
		 const struct ktrace_entry *entry)
{
	bool skips = collector->config.new_only && collector->listings == 1;
	int error;

	if (skips && is_dead(entry))
		return 0;
	member->copy = calloc(1, sizeof(*member->copy));
	if (!member->copy)
		return -ENOMEM;
	ktrace_producer_copy_init(member->copy, &collector->shared);
	error = ktrace_view_open(&member->copy->view, collector->config.stores, entry);
	if (error || !is_wanted(collector, member->copy)) {
		close_copy(member);
		if (!error || !is_in_family(collector, entry))
			return 0;
		return miss_records(collector, entry,
				    error == -ESTALE ? "dropped before it could be read" :
						       strerror(-error));
	}
	if (ktrace_map_set(&collector->pids, entry->info.pid, collector))
		return -ENOMEM;
	member->polled = collector->shared.before;
	member->active = collector->shared.now;
	if (collector->config.found)
		collector->config.found(collector->config.context, &member->copy->view);
	/* The dead are opened again one at a time, since there may be thousands. */
	if (is_dead(entry) && collector->listings == 1)
		ktrace_view_close(&member->copy->view);
	collector->totals.producers++;
	member->seen_alive = !is_dead(entry) || collector->listings > 1;
	return ktrace_array_add(&collector->open, member) ?:
		       skips ? ktrace_producer_copy_skip(member->copy) :
			       0;
}

static int note_entry(struct ktrace_collector *collector, const struct ktrace_entry *entry)
{
	__u64 key = member_key(entry->info.id, entry->in_dir);
	struct member *member = ktrace_map_get(&collector->members, key);

	if (member) {
		member->listing = collector->listings;
		if (member->copy && is_dead(entry)) {
			member->copy->view.entry.info.flags |= KTRACE_PRODUCER_DEAD;
			member->copy->view.entry.info.died = entry->info.died;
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

		if (unlisted && !member->copy) {
			free(ktrace_map_remove(&collector->members, slot->key));
			continue;
		}
		if (unlisted &&
		    ktrace_view_is_alive(&member->copy->view, collector->config.stores) &&
		    !collector->list_at)
			collector->list_at = collector->shared.now + 50 * RELIST_AFTER;
		i++;
	}
}

static int list(struct ktrace_collector *collector)
{
	struct ktrace_listing listing;
	int error = ktrace_stores_list(collector->config.stores, &listing);
	size_t i;

	collector->listings++;
	for (i = 0; !error && i < listing.count; i++)
		error = note_entry(collector, &listing.entries[i]);
	if (!error)
		error = ktrace_stores_refusals(collector->config.stores, &collector->refusals,
					       note_refusal, collector);
	if (!error)
		forget_unlisted(collector);
	collector->totals.hidden = ktrace_max(collector->totals.hidden, listing.hidden);
	ktrace_listing_free(&listing);
	return error;
}

static int list_if_due(struct ktrace_collector *collector)
{
	struct pollfd watch = { .fd = collector->watch, .events = POLLIN };
	bool woken = poll(&watch, 1, 0) > 0;
	__u64 now = collector->shared.now, age;

	if (!woken && (!collector->list_at || now < collector->list_at))
		return 0;
	if (woken || collector->watch < 0)
		collector->woken_at = now;
	age = now - collector->woken_at;
	collector->list_at = age < RELIST_FOR ? now + ktrace_max(3 * age, RELIST_AFTER) : 0;
	return list(collector);
}

/* A death whose time is unknown may have come, with the last records, after this poll began. */
static int retire(struct ktrace_collector *collector, struct member *member)
{
	const struct ktrace_producer_info *info = &member->copy->view.entry.info;
	const struct ktrace_item_gone gone = { .producer = member->copy->number };
	__u64 now = ktrace_host_time(CLOCK_MONOTONIC);
	int error = 0;

	if (member->copy->introduced)
		error = ktrace_sink_put(collector->shared.sink, GONE, &gone, NULL, 0);
	if (member->seen_alive && collector->config.died && is_dead(&member->copy->view.entry))
		collector->config.died(collector->config.context, info,
				       ktrace_min(info->died.monotonic - 1, now) + 1);
	if (collector->config.trims_dead)
		ktrace_stores_trim(collector->config.stores, &member->copy->view.entry);
	close_copy(member);
	return error;
}

static const char *describe_failure(int error)
{
	if (error == -ESTALE)
		return "dropped before all of it could be read";
	if (error == -ENODATA)
		return "its file has been cut short, and records are missing";
	return strerror(-error);
}

/* A producer that was dead before this copy has nothing more to give. */
static int copy_member(struct ktrace_collector *collector, struct member *member, bool is_quiet)
{
	struct ktrace_producer_copy *copy = member->copy;
	const struct ktrace_entry entry = copy->view.entry;
	bool was_damaged = copy->rings.damaged;
	int error = 0;

	if (copy->view.fd < 0)
		copy->error = ktrace_view_open(&copy->view, collector->config.stores, &entry);
	if (!copy->error)
		error = ktrace_producer_copy_update(copy, is_quiet);
	if (!error && copy->error)
		error = miss_records(collector, &entry, describe_failure(copy->error));
	else if (!error && copy->rings.damaged && !was_damaged)
		error = miss_records(collector, &entry,
				     "its rings are damaged, and records may be missing");
	return error ?: copy->error || is_dead(&entry) ? retire(collector, member) : 0;
}

/* One that is passed over holds the watermark back, since it may have written meanwhile. */
static int poll_member(struct ktrace_collector *collector, struct member *member, __u64 quiet_pause)
{
	struct ktrace_copy_shared *shared = &collector->shared;
	__u64 records = shared->events + shared->lost, before = shared->before;
	bool is_quiet = quiet_pause && shared->now - member->active > QUIET_AFTER &&
			!is_dead(&member->copy->view.entry);
	int error;

	if (is_quiet && shared->now - member->polled < quiet_pause) {
		shared->hold = ktrace_min(shared->hold, member->polled);
		return 0;
	}
	shared->before = member->polled;
	error = copy_member(collector, member, is_quiet);
	shared->before = before;
	member->polled = shared->now;
	if (records != shared->events + shared->lost || (member->copy && member->copy->is_claimed))
		member->active = shared->now;
	return error;
}

static int copy_members(struct ktrace_collector *collector)
{
	__u64 quiet_pause = ktrace_min(collector->open.count * QUIET_SPACING, MAX_QUIET_PAUSE);
	size_t kept = 0, i;
	int error = 0;

	if (collector->wants_all || quiet_pause <= MAX_PAUSE)
		quiet_pause = 0;
	for (i = 0; i < collector->open.count; i++) {
		struct member *member = collector->open.items[i];

		error = error ?: poll_member(collector, member, quiet_pause);
		if (member->copy)
			collector->open.items[kept++] = member;
	}
	collector->open.count = kept;
	collector->wants_all = false;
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

/* A sample from each side of a change keeps the times right, however long the trace has been idle. */
static int mark_clock_change(struct ktrace_collector *collector)
{
	enum ktrace_clock_change change = ktrace_clock_watch_check(&collector->clocks);
	struct ktrace_item_mark before = { collector->totals.watermark, collector->clocks.before };
	struct ktrace_item_mark after = { collector->totals.watermark, collector->clocks.now };
	struct ktrace_read_event event;
	int error;

	if (change == KTRACE_CLOCK_STEADY)
		return 0;
	error = ktrace_sink_put(collector->shared.sink, MARK, &before, NULL, 0);
	error = error ?: ktrace_sink_put(collector->shared.sink, MARK, &after, NULL, 0);
	if (error || change != KTRACE_CLOCK_SUSPENDED)
		return error;
	collector->unmarked = after.sample.monotonic;
	error = ktrace_catalog_break(ktrace_encoder_catalog(collector->encoder), &event,
				     after.sample.monotonic, KTRACE_READ_BREAK_SUSPEND);
	return error ?: ktrace_encoder_put(collector->encoder, BREAK_STREAM, &event);
}

/* The pause shrinks at once and grows slowly, since a burst is likely to be followed by another. */
static void pace(struct ktrace_collector *collector, bool busy)
{
	const struct ktrace_copy_shared *shared = &collector->shared;
	__u64 cost = ktrace_host_time(CLOCK_MONOTONIC) - shared->now;
	double wanted = (double)(shared->now - shared->before) * TARGET_FILL /
			(shared->fill + 1e-9);
	__u64 longest;

	if (!busy)
		collector->idle_cost = (7 * collector->idle_cost + ktrace_min(cost, MS)) / 8;
	longest = ktrace_min(ktrace_max(IDLE_DUTY * collector->idle_cost, IDLE_PAUSE), MAX_PAUSE);
	longest = collector->config.pause ?: longest;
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
int ktrace_collector_poll(struct ktrace_collector *collector)
{
	struct ktrace_copy_shared *shared = &collector->shared;
	__u64 before = activity(collector), watermark;
	int error;

	shared->before = shared->now;
	shared->now = ktrace_host_time(CLOCK_MONOTONIC);
	shared->hold = shared->now;
	shared->fill = 0;
	error = mark_clock_change(collector) ?: list_if_due(collector);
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

void ktrace_collector_want_all(struct ktrace_collector *collector)
{
	collector->wants_all = true;
}

void ktrace_collector_wait(struct ktrace_collector *collector)
{
	struct pollfd watches[] = { { .fd = collector->watch, .events = POLLIN },
				    { .fd = collector->clocks.fd, .events = POLLIN } };
	__u64 spent = ktrace_host_time(CLOCK_MONOTONIC) - collector->shared.now;
	struct timespec left = { .tv_nsec = (long)(collector->pause - spent) };

	/* A newcomer's rate is unknown, so the pause starts short again. */
	if (spent < collector->pause && ppoll(watches, 2, &left, NULL) > 0)
		collector->pause = ktrace_min(collector->pause, MS);
}

struct ktrace_collector_totals ktrace_collector_totals(const struct ktrace_collector *collector)
{
	struct ktrace_collector_totals totals = collector->totals;

	ktrace_encoder_totals(collector->encoder, &totals.events, &totals.extra_lost);
	totals.events += collector->shared.events;
	totals.lost = collector->shared.lost + totals.extra_lost;
	totals.unclaimed = collector->shared.unclaimed;
	totals.too_deep = collector->shared.too_deep;
	totals.capped = collector->shared.capped;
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
	collector->shared.before = collector->shared.now;
	collector->pause = MS;
	collector->watch = collector->config.once ? -1 :
						    ktrace_stores_watch(collector->config.stores);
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
	ktrace_clock_watch_start(&collector->clocks);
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
	ktrace_map_clear(&collector->pids, NULL);
	ktrace_map_clear(&collector->refusals.files, NULL);
	ktrace_clock_watch_end(&collector->clocks);
	ktrace_array_clear(&collector->open, NULL);
	ktrace_buffer_clear(&collector->shared.heads);
	ktrace_namer_clear(&collector->shared.namer);
	ktrace_encoder_free(collector->encoder);
	free(collector->families);
	free(collector);
}
