// SPDX-License-Identifier: MIT
#include "scatter.h"

#define MAX_COLUMNS 512
/* Very many names may yet turn out to be the requests. They make do with fewer columns. */
#define MAX_POINTS (1U << 17)
#define MIN_COLUMNS 64

struct point {
	const struct analysis_name *name;
	const struct ktrace_read_producer *producer;
	__u32 owner;
	__u64 began;
	__u64 duration;
	__u64 number;
	enum analysis_cause_kind cause;
	__u64 count; /* of the requests that it stands for */
	struct analysis_profile time; /* of them all */
};

/* Eight rows to each power of two. */
static __u64 row_of(__u64 ns)
{
	unsigned int shift = ns < 16 ? 0 : 60 - __builtin_clzll(ns);

	return 8ULL * shift + (ns >> shift);
}

/* The columns in use are consecutive and few, so their low bits tell them apart. */
static __u64 spot_of(const struct report_scatter *scatter, const struct point *point)
{
	return ((point->began >> scatter->shift) & 0xffff) << 16 | row_of(point->duration);
}

static __u64 key_of(const struct report_scatter *scatter, const struct point *point)
{
	return analysis_mix(point->producer ? point->producer->index + 1 : 0) ^
	       ((__u64)point->name->index << 32 | spot_of(scatter, point));
}

static void put(struct ktrace_map *points, __u64 key, const struct point *point)
{
	struct point *kept = ktrace_map_get(points, key);
	struct point sum;

	if (!kept) {
		kept = analysis_new(struct point);
		analysis_map_set(points, key, kept);
	}
	sum = *kept;
	if (!kept->count || point->duration > kept->duration)
		*kept = *point;
	kept->count = sum.count + point->count;
	kept->time = sum.time;
	analysis_profile_add(&kept->time, &point->time);
}

static bool is_too_fine(const struct report_scatter *scatter)
{
	__u64 columns = (scatter->last - scatter->first) >> scatter->shift;

	return columns >= (scatter->points.count < MAX_POINTS ? MAX_COLUMNS : MIN_COLUMNS);
}

static void widen_columns(struct report_scatter *scatter)
{
	struct ktrace_map wider = { 0 };
	size_t i;

	do
		scatter->shift++;
	while ((scatter->last - scatter->first) >> scatter->shift >= MAX_COLUMNS);
	for (i = 0; i < scatter->points.room; i++) {
		const struct point *point = scatter->points.slots[i].value;

		if (point)
			put(&wider, key_of(scatter, point), point);
	}
	ktrace_map_clear(&scatter->points, free);
	scatter->points = wider;
}

void report_scatter_add(struct report_scatter *scatter, const struct analysis_request *request)
{
	const struct point point = {
		.name = request->name,
		.producer = analysis_request_producer(request),
		.owner = analysis_request_owner(request),
		.began = request->began,
		.duration = request->duration,
		.number = request->number,
		.count = 1,
		.cause = analysis_find_cause(request->stages, request->nr_stages, NULL, 0).kind,
		.time = analysis_profile_of(request->stages, request->nr_stages),
	};

	if (!scatter->points.count || point.began < scatter->first)
		scatter->first = point.began;
	scatter->last = ktrace_max(scatter->last, point.began);
	if (is_too_fine(scatter))
		widen_columns(scatter);
	put(&scatter->points, key_of(scatter, &point), &point);
}

static int compare_points(const void *left, const void *right)
{
	const struct point *a = *(void *const *)left, *b = *(void *const *)right;

	return analysis_descending(b->duration, a->duration) ?:
		       analysis_descending(b->began, a->began);
}

static json_t *point_json(const struct point *point, __u64 origin)
{
	return json_pack("[ooooos]", cli_json_count(analysis_elapsed(origin, point->began)),
			 cli_json_count(point->duration), cli_json_count(point->count),
			 cli_json_escaped(point->name->type->name), cli_json_count(point->number),
			 analysis_cause_names[point->cause]);
}

/* @band is the sum of some points, with the duration of the slowest. */
static json_t *band_json(const struct point *band)
{
	json_t *object = json_object(), *causes = json_object();
	int kind;

	for (kind = ANALYSIS_CAUSE_UNKNOWN + 1; kind < ANALYSIS_NR_CAUSES; kind++) {
		if (band->time.causes[kind])
			cli_set_number(causes, analysis_cause_names[kind], band->time.causes[kind]);
	}
	cli_set_number(object, "count", band->count);
	cli_set_number(object, "max", band->duration);
	cli_set_number(object, "duration", band->time.duration);
	cli_set(object, "causes", causes);
	return object;
}

/* A point is not divided, so a band is made of whole rows. @sorted has the quickest first. */
static json_t *bands_json(const struct ktrace_array *sorted, __u64 nr_requests)
{
	const __u64 starts[] = { 0, nr_requests / 2, nr_requests - 1 - nr_requests / 100 };
	struct point bands[KTRACE_ARRAY_SIZE(starts)] = { 0 };
	json_t *list = json_array();
	size_t at = KTRACE_ARRAY_SIZE(starts) - 1, i;
	__u64 left = nr_requests, row = UINT64_MAX;

	for (i = sorted->count; i--;) {
		const struct point *point = sorted->items[i];

		while (at && row_of(point->duration) != row && left <= starts[at])
			at--;
		row = row_of(point->duration);
		left -= point->count;
		bands[at].count += point->count;
		bands[at].duration = ktrace_max(bands[at].duration, point->duration);
		analysis_profile_add(&bands[at].time, &point->time);
	}
	for (i = 0; i < KTRACE_ARRAY_SIZE(bands); i++) {
		if (bands[i].count)
			cli_append(list, band_json(&bands[i]));
	}
	return list;
}

json_t *report_scatter_json(struct report_scatter *scatter, const struct report_vms *vms,
			    __u64 origin)
{
	json_t *object = json_object(), *rows = json_array();
	struct ktrace_array sorted = { 0 };
	struct ktrace_map spots = { 0 };
	__u64 nr_requests = 0;
	size_t i;

	for (i = 0; i < scatter->points.room; i++) {
		const struct point *point = scatter->points.slots[i].value;

		if (!point ||
		    !report_vms_is_request(vms, point->name, point->producer, point->owner))
			continue;
		put(&spots, spot_of(scatter, point), point);
		nr_requests += point->count;
	}
	for (i = 0; i < spots.room; i++) {
		if (spots.slots[i].value)
			analysis_array_add(&sorted, spots.slots[i].value);
	}
	analysis_array_sort(&sorted, compare_points);
	for (i = 0; i < sorted.count; i++)
		cli_append(rows, point_json(sorted.items[i], origin));
	cli_set(object, "points", rows);
	cli_set(object, "bands", bands_json(&sorted, nr_requests));
	ktrace_array_clear(&sorted, NULL);
	ktrace_map_clear(&spots, free);
	return object;
}

void report_scatter_clear(struct report_scatter *scatter)
{
	ktrace_map_clear(&scatter->points, free);
}
