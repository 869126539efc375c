// SPDX-License-Identifier: MIT
#include "stages.h"

/* With so many distinct stages, the shorter half are folded into one. */
#define MAX_STAGES 4096

void report_stages_append(struct report_stages *stages, const struct report_stage *stage)
{
	/* The room doubles at each power of two. */
	if (!(stages->count & (stages->count - 1)))
		stages->items = cli_need(
			reallocarray(stages->items, 2 * stages->count ?: 1, sizeof(*stage)));
	stages->items[stages->count++] = *stage;
}

/* Both passes number the names alike. */
static bool is_same_name(const struct ktrace_read_type *a, const struct ktrace_read_type *b)
{
	return a->name_index == b->name_index;
}

static __u64 name_key(const struct report_stage *stage)
{
	const char *name = stage->base.name;
	__u64 key = 0;

	if (stage->is_unattributed)
		return UINT64_MAX;
	if (!name)
		return (2ULL * stage->base.from->name_index + stage->is_span) << 32 |
		       stage->base.to->name_index;
	for (; *name; name++)
		key = analysis_mix(key ^ (__u8)*name);
	return key;
}

const struct report_stage *report_stages_find(const struct report_stages *stages,
					      const struct report_stage *like)
{
	uintptr_t place = (uintptr_t)ktrace_map_get(&stages->by_name, name_key(like));

	return place ? &stages->items[place - 1] : NULL;
}

static void add_piece(struct report_stage *stage, const struct report_stage *piece)
{
	size_t i;

	analysis_profile_add(&stage->base.time, &piece->base.time);
	stage->lost += piece->lost;
	for (i = 0; i < ANALYSIS_NO_STATE; i++)
		stage->times.states[i] += piece->times.states[i];
	for (i = 0; i < ANALYSIS_NO_LAYER; i++)
		stage->times.layers[i] += piece->times.layers[i];
	if (piece->longest <= stage->longest)
		return;
	stage->longest = piece->longest;
	stage->base.thread = piece->base.thread;
	stage->base.holder = piece->base.holder;
	memcpy(stage->base.device, piece->base.device, sizeof(stage->base.device));
	stage->thread = piece->thread;
	stage->host = piece->host;
	stage->span = piece->span;
	stage->aside = piece->aside;
}

static void fold(struct report_stages *stages, const struct report_stage *stage)
{
	struct report_stage *like = (struct report_stage *)report_stages_find(stages, stage);

	if (like) {
		add_piece(like, stage);
		like->count += stage->count;
		like->is_culprit |= stage->is_culprit;
		return;
	}
	report_stages_append(stages, stage);
	analysis_map_set(&stages->by_name, name_key(stage), (void *)stages->count);
}

static int compare_lengths(const void *left, const void *right)
{
	const struct report_stage *a = *(void *const *)left, *b = *(void *const *)right;

	return analysis_descending(a->is_culprit, b->is_culprit) ?:
		       analysis_descending(a->base.time.duration, b->base.time.duration);
}

void report_stages_trim(struct report_stages *stages, size_t count)
{
	struct ktrace_array by_length = { 0 };
	struct report_stages kept = { 0 };
	size_t i;

	if (stages->count <= count)
		return;
	for (i = 0; i < stages->count; i++)
		analysis_array_add(&by_length, &stages->items[i]);
	analysis_array_sort(&by_length, compare_lengths);
	for (i = count; i < by_length.count; i++)
		((struct report_stage *)by_length.items[i])->is_unattributed = true;
	for (i = 0; i < stages->count; i++)
		fold(&kept, &stages->items[i]);
	ktrace_array_clear(&by_length, NULL);
	report_stages_clear(stages);
	*stages = kept;
}

void report_stages_fold(struct report_stages *stages, const struct report_stage *stage)
{
	if (stages->count >= MAX_STAGES)
		report_stages_trim(stages, MAX_STAGES / 2);
	fold(stages, stage);
}

void report_stages_clear(struct report_stages *stages)
{
	free(stages->items);
	ktrace_map_clear(&stages->by_name, NULL);
}

static size_t count_adopted(const struct report_stages *stages, size_t end,
			    const struct ktrace_read_type *type)
{
	size_t count = 0, i;

	for (i = 0; i < end; i++)
		count += stages->items[i].is_adopted &&
			 is_same_name(stages->items[i].base.from, type);
	return count;
}

static bool is_stray(const struct report_stages *stages, size_t at,
		     const struct report_stages *other)
{
	const struct report_stage *stage = &stages->items[at];

	return stage->is_adopted && count_adopted(stages, at, stage->base.from) >=
					    count_adopted(other, other->count, stage->base.from);
}

void report_stages_align(struct report_stages *result, const struct report_stages *stages,
			 const struct report_stages *other)
{
	size_t i = 0;

	while (i < stages->count) {
		struct report_stage stage = stages->items[i];

		while (++i < stages->count && is_stray(stages, i, other)) {
			add_piece(&stage, &stages->items[i]);
			stage.base.to = stages->items[i].base.to;
		}
		report_stages_fold(result, &stage);
	}
}

bool report_stage_has_aside(const struct report_stage *stage)
{
	return stage->aside.thread && 2 * stage->aside.duration > stage->base.time.duration;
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
static bool may_be_polling(const struct report_stage *stage, enum analysis_layer layer)
{
	return !stage->is_handed_over && report_stage_has_aside(stage) &&
	       layer != ANALYSIS_PREEMPTED && (layer != ANALYSIS_VMM || !stage->span);
}

const char *report_stage_where(const struct report_stage *stage)
{
	const struct analysis_times *times = &stage->times;
	enum analysis_layer layer = find_longest(times->layers, ANALYSIS_NO_LAYER,
						 stage->base.time.duration);

	if (!stage->thread)
		return analysis_cause_names[analysis_find_cause(&stage->base, 1, NULL, 0).kind];
	if (stage->is_unattributed || stage->lost)
		return analysis_layer_names[ANALYSIS_NO_LAYER];
	if (layer != ANALYSIS_NO_LAYER)
		return analysis_layer_names[may_be_polling(stage, layer) ? ANALYSIS_NO_LAYER :
									   layer];
	return analysis_state_names[find_longest(times->states, ANALYSIS_NO_STATE,
						 stage->base.time.duration)];
}
