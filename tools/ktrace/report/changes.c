// SPDX-License-Identifier: MIT
/*
 * Two runs of one program differ as wholes: one has a warmer cache, a busier core, or its threads
 * placed otherwise. More samples do not average that away, so a test of significance would find a
 * change in nearly every pair of long runs. A change must instead be larger than a host makes by
 * itself, and matter to the run. Each rule is the same in both directions.
 */
#include <math.h>

#include "changes.h"

#define US 1000.0
#define MS 1000000.0
/* With fewer values than these, only a gross change shows. */
#define LEAST_IN_MEDIAN 15
#define LEAST_IN_TAIL 5
/* A wake-up takes this much longer on another CPU, or on one that was idle. */
#define WAKE_NS (50 * US)
/* A busy host keeps threads waiting for a tick or two, and a few of them for several. */
#define TICKS_NS (8 * MS)
#define STALL_NS (30 * MS)
/* What happens once may have had to read the program from its disk. */
#define COLD_START_NS (100 * MS)
/* What is less than this share of its request, or of the run's largest time, does not matter. */
#define LEAST_SHARE_OF_REQUEST 0.1
#define LEAST_SHARE_OF_RUN 0.02

struct runs {
	const struct report_summary *before;
	const struct report_summary *after;
	double more_time; /* the later run's length over the earlier one's */
	double more_work; /* the same for their requests */
	double noise; /* a tail must grow by this much, for the noisier run's sake */
};

static bool exceeds(__u64 high, __u64 low, double factor, double margin)
{
	return (double)high > (double)low * factor && (double)high > (double)low + margin;
}

/* Whether most of one's values are above most of the other's. */
static bool is_apart(const struct report_figures *high, const struct report_figures *low)
{
	return high->p25 > low->p75;
}

/* The longer something takes, the less of it is the host's doing. */
static bool is_shifted(const struct report_figures *high, const struct report_figures *low,
		       bool is_work)
{
	if (!is_apart(high, low) || high->total / high->count <= low->total / low->count)
		return false;
	if (ktrace_min(high->count, low->count) < LEAST_IN_MEDIAN)
		return exceeds(high->p50, low->max, 1.5, TICKS_NS) &&
		       (double)high->total > COLD_START_NS;
	return exceeds(high->p50, low->p50, 1.25, 10 * WAKE_NS) ||
	       exceeds(high->p50, low->p50, 2, WAKE_NS) ||
	       exceeds(high->p50, low->p50, is_work ? 3 : 10, 0);
}

static bool has_stall(const struct runs *runs, const struct report_figures *high,
		      const struct report_figures *low)
{
	double margin = high->count > 1 ? STALL_NS : COLD_START_NS;

	return exceeds(high->max, low->max, 2, ktrace_max(margin, runs->noise));
}

static bool has_longer_tail(const struct runs *runs, const struct report_figures *high,
			    const struct report_figures *low)
{
	__u64 count = ktrace_min(high->count, low->count);

	if (count >= 10ULL * LEAST_IN_TAIL &&
	    exceeds(high->p90, low->p99, 3, ktrace_max(10 * WAKE_NS, runs->noise / 8)))
		return true;
	if (count >= 100ULL * LEAST_IN_TAIL &&
	    exceeds(high->p99, low->p99, 3, ktrace_max(TICKS_NS, runs->noise)))
		return true;
	return has_stall(runs, high, low);
}

/* Whether @high is half as much again as @low, and by more than chance would give. */
static bool is_more(double high, double low)
{
	return high > 1.5 * low && (high - low) * (high - low) > 25 * (high + low);
}

/*
 * How many requests a run has is the workload's doing. With more of them it has more of everything,
 * and exits may also go by time, as timers do.
 */
static enum report_change_kind judge_count(const struct runs *runs,
					   const struct report_change *change)
{
	enum report_item_kind kind = change->item->kind;
	double before = (double)change->before.count, after = (double)change->after.count;
	double by_work = before * runs->more_work;
	double by_time = kind == REPORT_EXIT ? before * runs->more_time : before;

	if (kind < REPORT_SPAN && before && after)
		return REPORT_SAME;
	if (is_more(after, before) && is_more(after, by_work) && is_more(after, by_time))
		return before ? REPORT_MORE : REPORT_NEW;
	if (is_more(before, after) && is_more(by_work, after) && is_more(by_time, after))
		return after ? REPORT_FEWER : REPORT_GONE;
	return REPORT_SAME;
}

/* A request lacks a stage when an event happens not to come, and a cause when it takes no time. */
static enum report_change_kind judge_missing(const struct runs *runs,
					     const struct report_change *change)
{
	const struct report_figures *there = change->after.count ? &change->after : &change->before;
	enum report_change_kind kind = change->after.count ? REPORT_NEW : REPORT_GONE;
	const struct report_figures none = { .count = there->count };

	if (change->item->kind != REPORT_STAGE && change->item->kind != REPORT_CAUSE)
		return (double)there->total > COLD_START_NS || has_stall(runs, there, &none) ?
			       kind :
			       judge_count(runs, change);
	if (there->count >= LEAST_IN_MEDIAN && (double)there->p25 > WAKE_NS)
		return kind;
	return has_longer_tail(runs, there, &none) ? kind : REPORT_SAME;
}

/* Of many VMs, one is unlucky in every run. So no tail counts, and the median must move further. */
static bool is_vm_shifted(const struct report_figures *high, const struct report_figures *low)
{
	return is_shifted(high, low, false) && (exceeds(high->p50, low->p50, 3, 10 * WAKE_NS) ||
						exceeds(high->p50, low->p50, 10, WAKE_NS));
}

static enum report_change_kind judge_vm(const struct report_change *change)
{
	if (!change->before.count || !change->after.count)
		return REPORT_SAME;
	if (is_vm_shifted(&change->after, &change->before))
		return REPORT_SLOWER;
	return is_vm_shifted(&change->before, &change->after) ? REPORT_FASTER : REPORT_SAME;
}

static enum report_change_kind judge(const struct runs *runs, const struct report_change *change)
{
	const struct report_figures *before = &change->before, *after = &change->after;
	bool is_work = change->item->kind >= REPORT_SPAN;

	if (change->item->instance)
		return judge_vm(change);
	if (!before->count || !after->count)
		return judge_missing(runs, change);
	if (is_shifted(after, before, is_work))
		return REPORT_SLOWER;
	if (is_shifted(before, after, is_work))
		return REPORT_FASTER;
	if (has_longer_tail(runs, after, before))
		return REPORT_SLOWER_TAIL;
	if (has_longer_tail(runs, before, after))
		return REPORT_FASTER_TAIL;
	return judge_count(runs, change);
}

/* The effect is the time that the slower run spent beyond what the other would have needed. */
static void weigh(const struct runs *runs, struct report_change *change)
{
	const struct report_figures *before = &change->before, *after = &change->after;
	double scale = runs->more_work;

	if (change->kind < REPORT_MORE && before->count && after->count)
		scale = (double)after->count / (double)before->count;
	change->effect = (double)after->total - scale * (double)before->total;
	change->own_effect = (double)after->self - scale * (double)before->self;
	if (change->effect < 0) {
		change->effect /= scale;
		change->own_effect /= scale;
	}
}

/* What one run could not have seen has not changed. One VM of several has a row if it has changed. */
static bool has_row(const struct runs *runs, const struct report_change *change)
{
	const struct report_item *item = change->item;

	if (item->instance)
		return ktrace_max(runs->before->nr_vms, runs->after->nr_vms) > 1 &&
		       judge_vm(change) != REPORT_SAME;
	if (item->kind == REPORT_CAUSE)
		return runs->before->has_scheduler && runs->after->has_scheduler;
	return item->kind != REPORT_EXIT || (runs->before->has_exits && runs->after->has_exits);
}

static void pair_items(const struct runs *runs, struct ktrace_array *changes)
{
	size_t i = 0, j = 0;

	while (i < runs->before->items.count || j < runs->after->items.count) {
		const struct report_item *old = ktrace_array_get(&runs->before->items, i);
		const struct report_item *new = ktrace_array_get(&runs->after->items, j);
		int order = old && new ? report_item_compare(old, new) : !old - !new;
		struct report_change *change = analysis_new(struct report_change);

		if (old && order <= 0) {
			change->item = old;
			change->before = old->figures;
			i++;
		}
		if (new &&order >= 0) {
			change->item = new;
			change->after = new->figures;
			j++;
		}
		if (change->item && has_row(runs, change))
			analysis_array_add(changes, change);
		else
			free(change);
	}
}

/* Its time in the slower run. */
static double size_of(const struct report_change *change)
{
	return (double)(change->effect < 0 ? change->before.total : change->after.total);
}

static const struct report_change *find_request(const struct ktrace_array *changes,
						const char *name)
{
	size_t i;

	for (i = 0; i < changes->count; i++) {
		const struct report_change *change = changes->items[i];

		if (!*change->item->of && !change->item->instance &&
		    !strcmp(change->item->name, name))
			return change;
	}
	return NULL;
}

/*
 * Time moves between stages and causes with the order in which threads happen to run. That is no
 * change unless the request has moved too. One that is new or gone speaks for its parts.
 */
static bool moves_request(const struct runs *runs, const struct report_change *part,
			  const struct report_change *request)
{
	bool is_slower = part->effect > 0;

	if (request->kind >= REPORT_NEW ||
	    fabs(part->effect) < LEAST_SHARE_OF_REQUEST * size_of(request))
		return false;
	if (request->kind != REPORT_SAME && is_slower == (request->effect > 0))
		return true;
	if (is_slower)
		return is_apart(&request->after, &request->before) ||
		       has_stall(runs, &part->after, &part->before);
	return is_apart(&request->before, &request->after) ||
	       has_stall(runs, &part->before, &part->after);
}

static bool matters(const struct runs *runs, const struct ktrace_array *changes,
		    const struct report_change *change, double largest)
{
	const char *of = change->item->of;
	const struct report_change *request = *of ? find_request(changes, of) : NULL;

	if (request)
		return moves_request(runs, change, request);
	return change->item->kind == REPORT_REQUEST ||
	       fabs(change->effect) >= LEAST_SHARE_OF_RUN * largest;
}

static int compare_changes(const void *left, const void *right)
{
	const struct report_change *a = *(void *const *)left, *b = *(void *const *)right;
	double x = fabs(a->effect), y = fabs(b->effect);

	return analysis_descending(a->kind != REPORT_SAME, b->kind != REPORT_SAME) ?:
		       (x < y) - (x > y)					   ?:
		       report_item_compare(a->item, b->item);
}

/* A fault strikes one stage or two, and a busy host all: this is the third longest delay. */
static __u64 find_jitter(const struct report_summary *run)
{
	__u64 longest[3] = { 0 };
	size_t i, place;

	for (i = 0; i < run->items.count; i++) {
		const struct report_item *item = run->items.items[i];
		__u64 excess = item->figures.max - item->figures.p50;

		for (place = 0; item->kind == REPORT_STAGE && place < 3; place++) {
			__u64 shorter = ktrace_min(excess, longest[place]);

			longest[place] = ktrace_max(excess, longest[place]);
			excess = shorter;
		}
	}
	return longest[2];
}

static double ratio(__u64 after, __u64 before, double otherwise)
{
	return after && before ? (double)after / (double)before : otherwise;
}

__u64 report_find_changes(const struct report_summary *before, const struct report_summary *after,
			  struct ktrace_array *changes)
{
	struct runs runs = { before, after, ratio(after->duration, before->duration, 1), 0, 0 };
	double largest = 0;
	size_t i;

	runs.more_work = ratio(after->nr_requests, before->nr_requests, runs.more_time);
	runs.noise = 3 * (double)ktrace_max(find_jitter(before), find_jitter(after));
	pair_items(&runs, changes);
	for (i = 0; i < changes->count; i++) {
		struct report_change *change = changes->items[i];

		change->kind = judge(&runs, change);
		weigh(&runs, change);
		largest = ktrace_max(largest, size_of(change));
	}
	for (i = 0; i < changes->count; i++) {
		struct report_change *change = changes->items[i];

		if (change->kind != REPORT_SAME && !matters(&runs, changes, change, largest))
			change->kind = REPORT_SAME;
	}
	analysis_array_sort(changes, compare_changes);
	return runs.noise > STALL_NS ? (__u64)runs.noise : 0;
}
