// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "history.h"
#include "read/filter.h"
#include "selector.h"

struct death {
	__u64 when;
	__u32 pid;
};

struct ktrace_selector {
	struct ktrace_selection selection;
	struct ktrace_encoder *encoder;
	struct ktrace_history history;
	struct ktrace_buffer deaths; /* that the stream has yet to reach, the latest first */
	bool watches_deaths;
	__u64 budget; /* of events */
	__u64 windows;
	bool in_window;
	__u64 window_end;
	struct ktrace_filter filters[]; /* one a trigger */
};

static int add_trigger(struct ktrace_selector *selector, size_t i)
{
	const struct ktrace_trigger *trigger = &selector->selection.triggers[i];
	struct ktrace_history *history = &selector->history;

	/* How far back a slow span began shows only at its end. */
	history->keeps_more |= trigger->is_slow;
	history->length = ktrace_max(history->length,
				     selector->selection.before + 2 * trigger->threshold);
	selector->watches_deaths |= !trigger->rules;
	return trigger->rules ? ktrace_filter_set_rules(&selector->filters[i], trigger->rules) : 0;
}

int ktrace_selector_new(struct ktrace_selector **result, const struct ktrace_selection *selection,
			struct ktrace_encoder *encoder)
{
	struct ktrace_selector *selector = calloc(
		1, sizeof(*selector) + selection->nr_triggers * sizeof(selector->filters[0]));
	int error = 0;
	size_t i;

	*result = NULL;
	if (!selector)
		return -ENOMEM;
	selector->selection = *selection;
	selector->selection.max_windows = selection->max_windows ?: UINT64_MAX;
	selector->encoder = encoder;
	selector->history.catalog = ktrace_encoder_catalog(encoder);
	selector->budget = selection->max_events ?: UINT64_MAX;
	selector->in_window = !selection->nr_triggers;
	selector->window_end = UINT64_MAX;
	for (i = 0; !error && i < selection->nr_triggers; i++)
		error = add_trigger(selector, i);
	if (error)
		ktrace_selector_free(selector);
	else
		*result = selector;
	return error;
}

void ktrace_selector_free(struct ktrace_selector *selector)
{
	size_t i;

	if (!selector)
		return;
	for (i = 0; i < selector->selection.nr_triggers; i++)
		ktrace_filter_clear(&selector->filters[i]);
	ktrace_history_clear(&selector->history);
	ktrace_buffer_clear(&selector->deaths);
	free(selector);
}

static bool is_armed(const struct ktrace_selector *selector)
{
	return selector->windows < selector->selection.max_windows;
}

/* Windows that overlap run together. */
static int open_window(struct ktrace_selector *selector, __u64 from, __u64 to)
{
	selector->windows++;
	selector->in_window = true;
	selector->window_end = to + selector->selection.after;
	return ktrace_history_replay(&selector->history,
				     from - ktrace_min(from, selector->selection.before),
				     selector->encoder, &selector->budget);
}

static bool fires(struct ktrace_selector *selector, const struct ktrace_read_event *event)
{
	size_t i;

	if (event->type->kind == KTRACE_READ_LOST)
		return false;
	for (i = 0; i < selector->selection.nr_triggers; i++) {
		const struct ktrace_trigger *trigger = &selector->selection.triggers[i];
		bool qualifies = trigger->is_slow ? event->flags & KTRACE_READ_HAS_DURATION &&
							    event->duration > trigger->threshold :
						    event->type->kind != KTRACE_READ_END;

		if (trigger->rules && qualifies &&
		    ktrace_filter_passes(&selector->filters[i], event))
			return true;
	}
	return false;
}

int ktrace_selector_note_death(struct ktrace_selector *selector, __u32 pid, __u64 when)
{
	struct death death = { when, pid }, *deaths;
	size_t at = selector->deaths.length / sizeof(death);

	if (!selector->watches_deaths)
		return 0;
	if (ktrace_buffer_add(&selector->deaths, &death, sizeof(death)))
		return -ENOMEM;
	deaths = (struct death *)selector->deaths.data;
	for (; at && deaths[at - 1].when < when; at--)
		deaths[at] = deaths[at - 1];
	deaths[at] = death;
	return 0;
}

int ktrace_selector_advance(struct ktrace_selector *selector, __u64 watermark)
{
	const struct ktrace_selection *selection = &selector->selection;
	int error = 0;

	while (!error && selector->deaths.length) {
		const struct death *death =
			(struct death *)(selector->deaths.data + selector->deaths.length) - 1;

		if (death->when >= watermark)
			break;
		selector->deaths.length -= sizeof(*death);
		if (!is_armed(selector))
			continue;
		if (selection->fired)
			selection->fired(selection->context, NULL, death->pid);
		error = open_window(selector, death->when, death->when);
	}
	if (watermark > selector->window_end)
		selector->in_window = false;
	return error;
}

int ktrace_selector_put(struct ktrace_selector *selector, const struct ktrace_read_event *event)
{
	const struct ktrace_selection *selection = &selector->selection;
	int error = ktrace_selector_advance(selector, event->ts);

	if (!error && is_armed(selector) && fires(selector, event)) {
		if (selection->fired)
			selection->fired(selection->context, event, event->pid);
		error = open_window(selector, event->ts - event->duration, event->ts);
	}
	if (error || ktrace_selector_is_done(selector))
		return error;
	if (!selector->in_window)
		return ktrace_history_add(&selector->history, event);
	selector->budget -= event->type->kind != KTRACE_READ_LOST;
	return ktrace_encoder_append(selector->encoder, event);
}

bool ktrace_selector_is_done(const struct ktrace_selector *selector)
{
	return !selector->budget || (!selector->in_window && !is_armed(selector));
}

__u64 ktrace_selector_windows(const struct ktrace_selector *selector)
{
	return selector->windows;
}
