// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "dat_contents.h"

static void free_samples(void *samples)
{
	ktrace_buffer_clear(samples);
	free(samples);
}

void ktrace_dat_contents_clear(struct ktrace_dat_contents *contents)
{
	ktrace_kernel_formats_clear(&contents->formats);
	ktrace_kernel_addresses_clear(&contents->addresses);
	ktrace_map_clear(&contents->thread_names, free);
	ktrace_buffer_clear(&contents->cpus);
	ktrace_array_clear(&contents->shifts, free_samples);
}

int ktrace_dat_add_thread_names(struct ktrace_dat_contents *contents, struct ktrace_slice text)
{
	while (text.at < text.end) {
		struct ktrace_slice line = ktrace_slice_split(&text, "\n");
		char *name;
		__u64 tid;

		if (!ktrace_slice_number(&line, 10, &tid) || !ktrace_slice_skip(&line, " ") ||
		    ktrace_map_get(&contents->thread_names, tid))
			continue;
		name = strndup(line.at, ktrace_slice_length(line));
		if (!name || ktrace_map_set(&contents->thread_names, tid, name)) {
			free(name);
			return -ENOMEM;
		}
	}
	return 0;
}

int ktrace_dat_expand(const struct ktrace_dat_contents *contents, int fd, __u64 offset,
		      size_t stored, void *to, size_t length)
{
	void *from = malloc(stored + 1);
	uLongf made = length;
	bool is_sound;

	if (!from)
		return -ENOMEM;
	if (pread(fd, from, stored, (off_t)offset) != (ssize_t)stored)
		is_sound = false;
	else if (!strcmp(contents->compression, "zlib"))
		is_sound = uncompress(to, &made, from, stored) == Z_OK && made == length;
	else
		is_sound = ZSTD_decompress(to, length, from, stored) == length;
	free(from);
	return is_sound ? 0 : -EBADMSG;
}

/* The agent measures by KVM's own numbers, or by messages whose offsets are then interpolated. */
static __u64 host_time(const struct ktrace_buffer *list, bool interpolates, __u64 time)
{
	const struct ktrace_dat_shift *samples = (const void *)list->data, *sample;
	size_t count = list->length / sizeof(*samples), low = 0, high = count;
	__u64 offset;

	while (high - low > 1) {
		size_t middle = (low + high) / 2;

		if (samples[middle].time <= time)
			low = middle;
		else
			high = middle;
	}
	if (interpolates && low && low + 1 == count)
		low--;
	sample = &samples[low];
	offset = sample->offset;
	if (interpolates && low + 1 < count && sample[1].time > sample->time)
		offset += (__u64)((__int128)(__s64)(time - sample->time) *
				  (__s64)(sample[1].offset - offset) /
				  (sample[1].time - sample->time));
	return ((unsigned __int128)(time + offset) << sample->fraction_bits % 64) /
	       (sample->ratio ?: 1);
}

__u64 ktrace_dat_time(const struct ktrace_dat_contents *contents, __u32 cpu, __u64 time)
{
	const struct ktrace_buffer *samples = ktrace_array_get(&contents->shifts, cpu);

	if (samples && samples->length)
		time = host_time(samples, contents->interpolates, time);
	if (contents->tsc_multiplier)
		time = (unsigned __int128)time * contents->tsc_multiplier >>
		       contents->tsc_shift % 64;
	return time + contents->time_offset;
}
