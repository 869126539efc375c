// SPDX-License-Identifier: MIT
/* Relates each input's clock to CLOCK_MONOTONIC from what is known, or refuses. */
#include <stdio.h>
#include <stdlib.h>

#include "read/guest/guest.h"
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
		__u64 realtime;

		if (timeline->has_realtime || !event || feed->source->clock ||
		    event->flags & KTRACE_READ_OTHER_BOOT)
			continue;
		realtime = event->realtime;
		if (!realtime && feed->source->counter)
			realtime = ktrace_clock_realtime(feed->source->counter, event->ts);
		timeline->has_realtime = realtime;
		timeline->realtime_ahead = realtime - event->ts;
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
		is_tsc ?
			", or add a file that 'ktrace record' wrote meanwhile; if it was recorded inside a VM, give it with --guest-trace" :
			"");
}

/* Returns 1 if its times can be put on CLOCK_MONOTONIC, 0 if not, or an error. */
static int relate_feed(struct ktrace_timeline *timeline, struct ktrace_feed *feed)
{
	const char *clock = feed->source->clock;
	bool is_realtime = is_clock(clock, KTRACE_TIMELINE_REALTIME);
	int known = timeline->has_realtime;

	if (!clock)
		return 1;
	if (is_clock(clock, KTRACE_TIMELINE_NONE))
		return 0;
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
	if (is_clock(clock, KTRACE_TIMELINE_NONE))
		return ktrace_reader_fail(
			timeline->reader, -EDOM,
			"%s has no times, so it cannot be merged with %s: run QEMU with -msg timestamp=on",
			ktrace_feed_name(feed), ktrace_feed_name(other));
	if (is_clock(clock, KTRACE_TIMELINE_FTRACE))
		return ktrace_reader_fail(
			timeline->reader, -EDOM,
			"%s does not say its clock, so nothing relates it to %s: if tracefs's trace_clock was mono, give --clock-offset ftrace=0",
			ktrace_feed_name(feed), ktrace_feed_name(other));
	if (is_clock(clock, KTRACE_TIMELINE_GUEST))
		return ktrace_reader_fail(
			timeline->reader, -EDOM,
			"%s is on a guest's clock, and nothing relates that to the clock of %s: add a file that 'ktrace record --vm' wrote while the guest ran (a trace.dat needs 'trace-cmd record -C x86-tsc' or '-e block -e irq' in the guest), or give --clock-offset guest=NS",
			ktrace_feed_name(feed), ktrace_feed_name(other));
	return ktrace_reader_fail(
		timeline->reader, -EDOM,
		"%s is on the clock '%s', and nothing relates that to the clock of %s: record it with 'trace-cmd record -C mono', or give --clock-offset %s=NS, how far it was ahead of CLOCK_MONOTONIC (--realtime-offset NS is for wall-clock times, and --guest-trace for a trace from inside a VM)",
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
	if (is_clock(timeline->clock, KTRACE_TIMELINE_NONE))
		ktrace_reader_warn(
			timeline->reader,
			"%s: its lines have no times, so all times and durations show as 0: run QEMU with -msg timestamp=on",
			ktrace_feed_name(stray));
	else if (!timeline->has_realtime && !is_guest &&
		 !is_clock(timeline->clock, KTRACE_TIMELINE_FTRACE))
		ktrace_reader_warn(
			timeline->reader,
			"%s: times are on its clock '%s', not on CLOCK_MONOTONIC ('trace-cmd record -C mono')",
			ktrace_feed_name(stray), timeline->clock);
	return 0;
}

/* Whether some input's times, or its dates, change with the offset of @clock. */
static bool uses_offset(const struct ktrace_timeline *timeline, const char *clock)
{
	const struct ktrace_feed *feed;

	for_each_feed(feed, timeline) {
		if (is_clock(feed->source->clock, clock) && !counts_ticks(clock) &&
		    !is_clock(clock, KTRACE_TIMELINE_NONE))
			return true;
		if (feed->source->flags && is_clock(clock, KTRACE_TIMELINE_REALTIME))
			return true;
	}
	return false;
}

static void warn_of_unused_offsets(const struct ktrace_timeline *timeline)
{
	const char *key, *value;
	size_t at = 0;

	while (ktrace_reader_next_setting(timeline->reader, KTRACE_SETTING_OFFSET, &at, &key,
					  &value)) {
		const char *clock = key + strlen(KTRACE_SETTING_OFFSET);

		if (!uses_offset(timeline, clock))
			ktrace_reader_warn(
				timeline->reader,
				"the offset of the clock '%s' is ignored: no input needs it (a trace from inside a VM takes --guest-trace, and its clock is called 'guest')",
				clock);
	}
}

static bool is_log(const struct ktrace_feed *feed)
{
	return is_clock(feed->source->clock, KTRACE_TIMELINE_REALTIME) &&
	       feed->source->flags == KTRACE_SOURCE_TIDS_ONLY;
}

/* An offset from CLOCK_MONOTONIC is of no use beside an input that nothing relates to that clock. */
static bool has_unrelated_feed(const struct ktrace_timeline *timeline)
{
	const struct ktrace_feed *feed;
	__u64 ahead;

	for_each_feed(feed, timeline) {
		const char *clock = feed->source->clock;

		if (feed->event && clock && !counts_ticks(clock) &&
		    !is_clock(clock, KTRACE_TIMELINE_REALTIME) &&
		    !is_clock(clock, KTRACE_TIMELINE_GUEST) &&
		    !get_offset(timeline->reader, clock, &ahead))
			return true;
	}
	return false;
}

static int align_log(struct ktrace_timeline *timeline, struct ktrace_feed *feed)
{
	int error;

	if (timeline->has_realtime && !has_unrelated_feed(timeline))
		return 0;
	error = ktrace_timeline_align_log(timeline, feed);
	if (!error && timeline->has_realtime && feed->counter && feed->source->clock)
		ktrace_reader_warn(
			timeline->reader,
			"%s: --realtime-offset is ignored: it counts from CLOCK_MONOTONIC, and the kernel's events are on the clock '%s'",
			ktrace_feed_name(feed), feed->source->clock);
	return error;
}

int ktrace_timeline_relate(struct ktrace_timeline *timeline)
{
	struct ktrace_feed *feed, *stray = NULL;
	int result = find_realtime(timeline);

	for_each_feed(feed, timeline) {
		if (!result && timeline->nr_feeds > 1 && is_log(feed))
			result = align_log(timeline, feed);
	}
	for_each_feed(feed, timeline) {
		if (result < 0 || !feed->event)
			continue;
		result = relate_feed(timeline, feed);
		if (!result && !stray)
			stray = feed;
	}
	if (result < 0)
		return result;
	warn_of_unused_offsets(timeline);
	return stray ? adopt_clock(timeline, stray) : 0;
}
