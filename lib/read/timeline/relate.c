// SPDX-License-Identifier: MIT
/* Relates each input's clock to CLOCK_MONOTONIC from what is known, and never by an estimate. */
#include <stdio.h>
#include <stdlib.h>

#include "guest.h"
#include "timeline.h"

static bool is_clock(const char *clock, const char *name)
{
	return clock && !strcmp(clock, name);
}

/* The kernel's trace clocks that do not count in ns. */
static bool counts_ticks(const char *clock)
{
	return is_clock(clock, "x86-tsc") || is_clock(clock, "counter") ||
	       is_clock(clock, "uptime") || is_clock(clock, "ppc-tb");
}

/* Returns 1 if the user has given it, 0 if not, or an error. */
static int get_offset(struct ktrace_reader *reader, const char *clock, __u64 *ahead)
{
	char key[64], *end;
	const char *text;

	snprintf(key, sizeof(key), KTRACE_SETTING_OFFSET "%s", clock);
	text = ktrace_reader_setting(reader, key);
	if (!text)
		return 0;
	errno = 0;
	*ahead = strtoll(text, &end, 10);
	if (errno || end == text || *end)
		return ktrace_reader_fail(reader, -EINVAL, "%s is '%s', not a whole number of ns",
					  key, text);
	return 1;
}

/* The user's word comes first. A ktrace file has sampled both clocks. */
static int find_realtime(struct ktrace_timeline *timeline)
{
	int given = get_offset(timeline->reader, KTRACE_TIMELINE_REALTIME,
			       &timeline->realtime_ahead);
	const struct ktrace_feed *feed;

	timeline->has_realtime = given > 0;
	for_each_feed(feed, timeline) {
		const struct ktrace_read_event *event = feed->event;

		if (timeline->has_realtime || !event || feed->source->clock || !event->realtime ||
		    event->flags & KTRACE_READ_OTHER_BOOT)
			continue;
		timeline->has_realtime = true;
		timeline->realtime_ahead = event->realtime - event->ts;
	}
	return given < 0 ? given : 0;
}

static int relate_ticks(struct ktrace_timeline *timeline, struct ktrace_feed *feed)
{
	bool is_tsc = is_clock(feed->source->clock, "x86-tsc");
	const struct ktrace_feed *other;

	for_each_feed(other, timeline) {
		struct ktrace_clock *counter = other->source->counter;

		if (is_tsc && counter && counter->rate && counter->samples.length) {
			feed->counter = counter;
			return 1;
		}
	}
	return ktrace_reader_fail(
		timeline->reader, -EDOM,
		"%s: its clock '%s' does not count in ns: record it with 'trace-cmd record -C mono'%s",
		ktrace_feed_name(feed), feed->source->clock,
		is_tsc ? ", or add a file that 'ktrace record' wrote meanwhile" : "");
}

/* Returns 1 if its times can be put on CLOCK_MONOTONIC, 0 if not, or an error. */
static int relate_feed(struct ktrace_timeline *timeline, struct ktrace_feed *feed)
{
	const char *clock = feed->source->clock;
	bool is_realtime = is_clock(clock, KTRACE_TIMELINE_REALTIME);
	int known = timeline->has_realtime;

	if (!clock)
		return 1;
	if (counts_ticks(clock))
		return relate_ticks(timeline, feed);
	if (is_realtime)
		feed->ahead = timeline->realtime_ahead;
	else
		known = get_offset(timeline->reader, clock, &feed->ahead);
	if (known > 0 && (__s64)(feed->event->ts - feed->ahead) < 0)
		return ktrace_reader_fail(
			timeline->reader, -EDOM,
			"%s: it begins at %llu ns, so an offset of %lld ns puts it before the boot: check %s",
			ktrace_feed_name(feed), (__u64)feed->event->ts, (__s64)feed->ahead,
			is_realtime ? "--realtime-offset" : "--clock-offset");
	return known;
}

static int refuse(struct ktrace_timeline *timeline, const struct ktrace_feed *feed,
		  const struct ktrace_feed *other)
{
	const char *clock = feed->source->clock;

	if (is_clock(clock, KTRACE_TIMELINE_REALTIME))
		return ktrace_reader_fail(
			timeline->reader, -EDOM,
			"%s is on CLOCK_REALTIME, and nothing relates that to the clock of %s: give --realtime-offset NS, how far CLOCK_REALTIME was ahead of CLOCK_MONOTONIC",
			ktrace_feed_name(feed), ktrace_feed_name(other));
	if (is_clock(clock, KTRACE_TIMELINE_GUEST))
		return ktrace_reader_fail(
			timeline->reader, -EDOM,
			"%s is on a guest's clock, and nothing relates that to the clock of %s: add a file that 'ktrace record --vm' wrote while the guest ran, or give --clock-offset guest=NS",
			ktrace_feed_name(feed), ktrace_feed_name(other));
	return ktrace_reader_fail(
		timeline->reader, -EDOM,
		"%s is on the clock '%s', and nothing relates that to the clock of %s: record it with 'trace-cmd record -C mono', or give --clock-offset %s=NS, how far it was ahead of CLOCK_MONOTONIC (--realtime-offset NS is for wall-clock times)",
		ktrace_feed_name(feed), clock, ktrace_feed_name(other), clock);
}

/* Inputs that are all on one other clock need no relating. Each guest has its own. */
static int adopt_clock(struct ktrace_timeline *timeline, const struct ktrace_feed *stray)
{
	bool is_guest = is_clock(stray->source->clock, KTRACE_TIMELINE_GUEST);
	const struct ktrace_feed *feed;

	for_each_feed(feed, timeline) {
		if (feed->event && feed != stray &&
		    (is_guest || !is_clock(feed->source->clock, stray->source->clock)))
			return refuse(timeline, stray, feed);
	}
	timeline->clock = stray->source->clock;
	timeline->has_realtime = is_clock(timeline->clock, KTRACE_TIMELINE_REALTIME);
	timeline->realtime_ahead = 0;
	if (!timeline->has_realtime && !is_guest)
		ktrace_reader_warn(
			timeline->reader,
			"%s: times are on its clock '%s', not on CLOCK_MONOTONIC ('trace-cmd record -C mono')",
			ktrace_feed_name(stray), timeline->clock);
	return 0;
}

int ktrace_timeline_relate(struct ktrace_timeline *timeline)
{
	struct ktrace_feed *feed, *stray = NULL;
	int result = find_realtime(timeline);

	for_each_feed(feed, timeline) {
		if (result < 0 || !feed->event)
			continue;
		result = relate_feed(timeline, feed);
		if (!result && !stray)
			stray = feed;
	}
	if (result < 0)
		return result;
	return stray ? adopt_clock(timeline, stray) : 0;
}
