// SPDX-License-Identifier: MIT
#include "samples.h"

/* False if the stretch has its event already. */
static bool take_stretch(struct report_samples *samples, int track, __u64 ts)
{
	__u64 key = analysis_mix(ts >> samples->shift) + (__u64)track;

	if (!samples->shift)
		return true;
	if (ktrace_map_get(&samples->taken, key)) {
		samples->nr_omitted++;
		return false;
	}
	analysis_map_set(&samples->taken, key, samples);
	return true;
}

static void widen_stretches(struct report_samples *samples)
{
	struct report_sample *all = (struct report_sample *)samples->kept.data;
	size_t count = samples->kept.length / sizeof(*all), kept = 0, i;

	samples->shift++;
	ktrace_map_clear(&samples->taken, NULL);
	for (i = 0; i < count; i++) {
		if (take_stretch(samples, all[i].track, all[i].note.ts))
			all[kept++] = all[i];
	}
	samples->kept.length = kept * sizeof(*all);
}

void report_samples_add(struct report_samples *samples, int track, struct report_moment *moment)
{
	struct report_sample sample = { .track = track };

	if (!take_stretch(samples, track, moment->event->ts))
		return;
	sample.note = *report_moment_note(moment);
	if (ktrace_buffer_add(&samples->kept, &sample, sizeof(sample)))
		cli_need(NULL);
	while (samples->kept.length > samples->limit * sizeof(sample))
		widen_stretches(samples);
}

void report_samples_clear(struct report_samples *samples)
{
	ktrace_buffer_clear(&samples->kept);
	ktrace_map_clear(&samples->taken, NULL);
}
