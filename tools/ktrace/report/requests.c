// SPDX-License-Identifier: MIT
#include "requests.h"

/* All samples share a budget. Once it is spent, each still keeps SURE_SAMPLE requests. */
#define MAX_SAMPLE 16384
#define SURE_SAMPLE 16
#define SAMPLE_BUDGET (24U << 20)

struct report_picks {
	struct ktrace_array slowest; /* a heap, with the quickest of them first */
	__u64 floor; /* a request must take this long to enter it */
	struct ktrace_array sample;
	__u64 mask; /* the sample has the requests whose mixed number has none of these bits */
};

static size_t sample_bytes;

static bool is_sampled(const struct report_picks *picks, __u64 number)
{
	return !(report_mix(number) & picks->mask);
}

bool report_picks_want(const struct report_name *name, __u64 number, __u64 duration)
{
	return !name->picks || duration >= name->picks->floor || is_sampled(name->picks, number);
}

static struct report_request *copy_request(const struct report_request *request)
{
	size_t size = report_request_size(request->nr_marks);

	return memcpy(cli_need(malloc(size)), request, size);
}

static __u64 duration_at(const struct ktrace_array *requests, size_t index)
{
	return report_request_duration(requests->items[index]);
}

/* Puts @request in the heap's hole at @at, which is its first or its last place. */
static void fill_hole(struct ktrace_array *heap, size_t at, struct report_request *request)
{
	__u64 duration = report_request_duration(request);
	size_t child;

	for (; at && duration < duration_at(heap, (at - 1) / 2); at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	for (; (child = 2 * at + 1) < heap->count; at = child) {
		if (child + 1 < heap->count &&
		    duration_at(heap, child + 1) < duration_at(heap, child))
			child++;
		if (duration <= duration_at(heap, child))
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = request;
}

static void add_slow(struct report_picks *picks, struct report_request *request, unsigned int limit)
{
	struct ktrace_array *heap = &picks->slowest;

	if (heap->count < limit) {
		report_array_add(heap, request);
		fill_hole(heap, heap->count - 1, request);
	} else {
		free(heap->items[0]);
		fill_hole(heap, 0, request);
	}
	if (heap->count == limit)
		picks->floor = duration_at(heap, 0) + 1;
}

static void free_sampled(void *item)
{
	struct report_request *request = item;

	sample_bytes -= report_request_size(request->nr_marks);
	free(request);
}

static void halve_sample(struct report_picks *picks)
{
	struct ktrace_array *sample = &picks->sample;
	size_t kept = 0, i;

	picks->mask = 2 * picks->mask + 1;
	for (i = 0; i < sample->count; i++) {
		struct report_request *request = sample->items[i];

		if (is_sampled(picks, request->number))
			sample->items[kept++] = request;
		else
			free_sampled(request);
	}
	sample->count = kept;
}

void report_picks_add(const struct report_request *request, unsigned int limit)
{
	struct report_picks *picks = request->name->picks;

	if (!picks)
		picks = request->name->picks = report_new(struct report_picks);
	if (report_request_duration(request) >= picks->floor)
		add_slow(picks, copy_request(request), limit);
	if (!is_sampled(picks, request->number))
		return;
	report_array_add(&picks->sample, copy_request(request));
	sample_bytes += report_request_size(request->nr_marks);
	if (picks->sample.count > (sample_bytes < SAMPLE_BUDGET ? MAX_SAMPLE : SURE_SAMPLE))
		halve_sample(picks);
}

const struct report_request *report_picks_median(struct report_name *name)
{
	__u64 median = report_latency_percentile(&name->latency, 50), least = UINT64_MAX;
	const struct report_request *nearest = NULL;
	size_t i;

	for (i = 0; name->picks && i < name->picks->sample.count; i++) {
		__u64 duration = duration_at(&name->picks->sample, i);
		__u64 distance = duration > median ? duration - median : median - duration;

		if (distance < least) {
			least = distance;
			nearest = name->picks->sample.items[i];
		}
	}
	return nearest;
}

static int compare_requests(const void *left, const void *right)
{
	const struct report_request *a = *(void *const *)left, *b = *(void *const *)right;

	return report_descending(report_request_duration(a), report_request_duration(b)) ?:
		       report_descending(b->marks[0].ordinal, a->marks[0].ordinal);
}

void report_picks_slowest(const struct report_names *names, unsigned int limit,
			  struct ktrace_array *slowest)
{
	size_t i, j;

	for (i = 0; i < names->by_index.count; i++) {
		const struct report_name *name = names->by_index.items[i];

		if (!name || !name->is_request || !name->picks)
			continue;
		for (j = 0; j < name->picks->slowest.count; j++)
			report_array_add(slowest, name->picks->slowest.items[j]);
	}
	report_array_sort(slowest, compare_requests);
	slowest->count = ktrace_min(slowest->count, limit);
}

void report_picks_clear(struct report_name *name)
{
	if (!name->picks)
		return;
	ktrace_array_clear(&name->picks->slowest, free);
	ktrace_array_clear(&name->picks->sample, free_sampled);
	free(name->picks);
	name->picks = NULL;
}
