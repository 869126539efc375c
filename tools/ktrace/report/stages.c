// SPDX-License-Identifier: MIT
#include "stages.h"

#define MAX_STAGES 192

void report_stages_append(struct report_stages *stages, const struct report_stage *stage)
{
	stages->items = cli_need(reallocarray(stages->items, stages->count + 1, sizeof(*stage)));
	stages->items[stages->count++] = *stage;
}

/* Both passes number the names alike. */
static bool is_same_name(const struct ktrace_read_type *a, const struct ktrace_read_type *b)
{
	return a->name_index == b->name_index;
}

static bool is_like(const struct report_stage *a, const struct report_stage *b)
{
	if (a->is_unattributed || b->is_unattributed)
		return a->is_unattributed == b->is_unattributed;
	return a->is_span == b->is_span && is_same_name(a->from, b->from) &&
	       is_same_name(a->to, b->to);
}

const struct report_stage *report_stages_find(const struct report_stages *stages,
					      const struct report_stage *like)
{
	size_t i;

	for (i = 0; i < stages->count; i++) {
		if (is_like(&stages->items[i], like))
			return &stages->items[i];
	}
	return NULL;
}

static void add_piece(struct report_stage *stage, const struct report_stage *piece)
{
	size_t i;

	stage->duration += piece->duration;
	stage->lost += piece->lost;
	for (i = 0; i < REPORT_NO_STATE; i++)
		stage->times.states[i] += piece->times.states[i];
	for (i = 0; i < REPORT_NO_LAYER; i++)
		stage->times.layers[i] += piece->times.layers[i];
	if (piece->longest <= stage->longest)
		return;
	stage->longest = piece->longest;
	stage->thread = piece->thread;
	stage->host = piece->host;
	stage->span = piece->span;
	stage->aside = piece->aside;
}

void report_stages_fold(struct report_stages *stages, const struct report_stage *stage)
{
	const struct report_stage *like = report_stages_find(stages, stage);
	struct report_stage piece = *stage;

	if (!like && stages->count >= MAX_STAGES) {
		piece.is_unattributed = true;
		like = report_stages_find(stages, &piece);
	}
	if (like) {
		struct report_stage *whole = &stages->items[like - stages->items];

		add_piece(whole, &piece);
		whole->count += piece.count;
	} else {
		report_stages_append(stages, &piece);
	}
}

static size_t count_adopted(const struct report_stages *stages, size_t end,
			    const struct ktrace_read_type *type)
{
	size_t count = 0, i;

	for (i = 0; i < end; i++)
		count += stages->items[i].is_adopted && is_same_name(stages->items[i].from, type);
	return count;
}

static bool is_stray(const struct report_stages *stages, size_t at,
		     const struct report_stages *other)
{
	const struct report_stage *stage = &stages->items[at];

	return stage->is_adopted && count_adopted(stages, at, stage->from) >=
					    count_adopted(other, other->count, stage->from);
}

void report_stages_align(struct report_stages *result, const struct report_stages *stages,
			 const struct report_stages *other)
{
	size_t i = 0;

	while (i < stages->count) {
		struct report_stage stage = stages->items[i];

		while (++i < stages->count && is_stray(stages, i, other)) {
			add_piece(&stage, &stages->items[i]);
			stage.to = stages->items[i].to;
		}
		report_stages_fold(result, &stage);
	}
}

bool report_stage_has_aside(const struct report_stage *stage)
{
	return stage->aside.thread && 2 * stage->aside.duration > stage->duration;
}

/* The index of the longest time, or @count if more is unknown. */
static size_t find_longest(const __u64 *times, size_t count, __u64 duration)
{
	size_t longest = 0, i;

	for (i = 0; i < count; i++) {
		duration -= ktrace_min(times[i], duration);
		if (times[i] > times[longest])
			longest = i;
	}
	return times[longest] > duration ? longest : count;
}

/*
 * A vCPU that polls looks like one that works. So a stage that never leaves its vCPU is not put
 * down to it while another thread was busy for most of that time.
 */
static bool may_be_polling(const struct report_stage *stage, enum report_layer layer)
{
	return !stage->is_handed_over && report_stage_has_aside(stage) &&
	       layer != REPORT_PREEMPTED && (layer != REPORT_VMM || !stage->span);
}

const char *report_stage_where(const struct report_stage *stage)
{
	const struct report_times *times = &stage->times;
	enum report_layer layer = find_longest(times->layers, REPORT_NO_LAYER, stage->duration);

	if (stage->is_unattributed || stage->lost)
		return report_layer_names[REPORT_NO_LAYER];
	if (layer != REPORT_NO_LAYER)
		return report_layer_names[may_be_polling(stage, layer) ? REPORT_NO_LAYER : layer];
	return report_state_names[find_longest(times->states, REPORT_NO_STATE, stage->duration)];
}
