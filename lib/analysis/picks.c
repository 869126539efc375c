// SPDX-License-Identifier: MIT
/* The requests of each name that are kept: the slowest, and a sample that has the median. */
#include "analysis.h"

/* All samples share a budget. Once it is spent, each still keeps SURE_SAMPLE requests. */
#define MAX_SAMPLE 16384
#define SURE_SAMPLE 16
#define SAMPLE_BUDGET (24U << 20)

struct slowest {
	struct ktrace_array heap; /* with the quickest of them first */
	__u64 floor; /* a request must take this long to enter it */
};

struct analysis_picks {
	struct ktrace_map slowest; /* by producer, as a name may be a request in only some VMs */
	struct ktrace_array sample;
	__u64 mask; /* the sample has the requests whose mixed number has none of these bits */
};

static size_t sample_bytes;

static bool is_sampled(const struct analysis_picks *picks, __u64 number)
{
	return !(analysis_mix(number) & picks->mask);
}

bool analysis_picks_want(const struct analysis_span *span)
{
	const struct analysis_picks *picks = span->name->picks;
	const struct slowest *slowest;

	if (!picks)
		return true;
	slowest = ktrace_map_get(&picks->slowest, (uintptr_t)span->begin.producer);
	return !slowest || span->duration >= slowest->floor || is_sampled(picks, span->number);
}

/* A request with all that it points to: its marks or its stages follow. */
struct copy {
	struct analysis_request request;
	struct ktrace_buffer values;
};

static size_t copy_size(const struct analysis_request *request)
{
	return sizeof(struct copy) + request->nr_marks * sizeof(*request->marks) +
	       request->nr_stages * sizeof(*request->stages);
}

static struct analysis_request *copy_request(const struct analysis_request *request)
{
	struct copy *copy = analysis_need(malloc(copy_size(request)));
	size_t size = copy_size(request) - sizeof(*copy);

	*copy = (struct copy){ .request = *request };
	if (request->nr_marks)
		copy->request.marks = memcpy(copy + 1, request->marks, size);
	else
		copy->request.stages = memcpy(copy + 1, request->stages, size);
	analysis_keep_args(&copy->request.args, &copy->values);
	return &copy->request;
}

static void free_copy(void *item)
{
	struct copy *copy = item;

	free(copy->values.data);
	free(copy);
}

static __u64 duration_at(const struct ktrace_array *requests, size_t index)
{
	return ((const struct analysis_request *)requests->items[index])->duration;
}

/* Puts @request in the heap's hole at @at, which is its first or its last place. */
static void fill_hole(struct ktrace_array *heap, size_t at, struct analysis_request *request)
{
	__u64 duration = request->duration;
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

static void add_slow(struct slowest *slowest, struct analysis_request *request, unsigned int limit)
{
	struct ktrace_array *heap = &slowest->heap;

	if (!heap->count || heap->count < limit) {
		analysis_array_add(heap, request);
		fill_hole(heap, heap->count - 1, request);
	} else {
		free_copy(heap->items[0]);
		fill_hole(heap, 0, request);
	}
	if (heap->count == limit)
		slowest->floor = duration_at(heap, 0) + 1;
}

static void free_sampled(void *item)
{
	struct analysis_request *request = item;

	sample_bytes -= copy_size(request);
	free_copy(request);
}

static void halve_sample(struct analysis_picks *picks)
{
	struct ktrace_array *sample = &picks->sample;
	size_t kept = 0, i;

	picks->mask = 2 * picks->mask + 1;
	for (i = 0; i < sample->count; i++) {
		struct analysis_request *request = sample->items[i];

		if (is_sampled(picks, request->number))
			sample->items[kept++] = request;
		else
			free_sampled(request);
	}
	sample->count = kept;
}

void analysis_picks_add(const struct analysis_request *request, unsigned int limit)
{
	uintptr_t producer = (uintptr_t)analysis_request_producer(request);
	struct analysis_picks *picks = request->name->picks;
	struct slowest *slowest;

	if (!picks)
		picks = request->name->picks = analysis_new(struct analysis_picks);
	slowest = ktrace_map_get(&picks->slowest, producer);
	if (!slowest) {
		slowest = analysis_new(struct slowest);
		analysis_map_set(&picks->slowest, producer, slowest);
	}
	if (request->duration >= slowest->floor)
		add_slow(slowest, copy_request(request), limit);
	if (!is_sampled(picks, request->number))
		return;
	analysis_array_add(&picks->sample, copy_request(request));
	sample_bytes += copy_size(request);
	if (picks->sample.count > (sample_bytes < SAMPLE_BUDGET ? MAX_SAMPLE : SURE_SAMPLE))
		halve_sample(picks);
}

const struct analysis_request *analysis_picks_median(struct analysis_name *name)
{
	__u64 median = analysis_latency_percentile(&name->latency, 50), least = UINT64_MAX;
	const struct analysis_request *nearest = NULL;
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
	const struct analysis_request *a = *(void *const *)left, *b = *(void *const *)right;

	return analysis_descending(a->duration, b->duration)   ?:
		       analysis_descending(b->began, a->began) ?:
		       analysis_descending(b->number, a->number);
}

static void list_slowest(const struct analysis_picks *picks, struct ktrace_array *list)
{
	size_t i, j;

	for (i = 0; picks && i < picks->slowest.room; i++) {
		const struct slowest *slowest = picks->slowest.slots[i].value;

		for (j = 0; slowest && j < slowest->heap.count; j++)
			analysis_array_add(list, slowest->heap.items[j]);
	}
}

void analysis_picks_slowest(const struct analysis_names *names, struct ktrace_array *slowest)
{
	size_t i;

	for (i = 0; i < names->all.count; i++)
		list_slowest(((const struct analysis_name *)names->all.items[i])->picks, slowest);
	analysis_array_sort(slowest, compare_requests);
}

static void free_slowest(void *item)
{
	struct slowest *slowest = item;

	ktrace_array_clear(&slowest->heap, free_copy);
	free(slowest);
}

void analysis_picks_clear(struct analysis_name *name)
{
	if (!name->picks)
		return;
	ktrace_map_clear(&name->picks->slowest, free_slowest);
	ktrace_array_clear(&name->picks->sample, free_sampled);
	free(name->picks);
	name->picks = NULL;
}
