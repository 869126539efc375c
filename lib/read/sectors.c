// SPDX-License-Identifier: MIT
#include "kernel/event.h"
#include "sectors.h"

static struct ktrace_sector_range range_of(const struct ktrace_read_event *event,
					   const char *device, const char *sector)
{
	__u64 first = ktrace_event_value(event, sector)->u;

	return (struct ktrace_sector_range){
		.first = first,
		.end = first + ktrace_event_value(event, "nr_sector")->u,
		.device = ktrace_event_value(event, device)->u,
	};
}

/* A flush has no sectors. Nor has a bio that is complete, which may then stand at its own end. */
static bool concerns(const struct ktrace_sector_range *work, const struct ktrace_sector_range *own)
{
	if (work->device != own->device)
		return false;
	if (work->first != work->end)
		return work->first < own->end && work->end > own->first;
	return own->first == own->end || (work->first >= own->first && work->first <= own->end);
}

/* With @is_completion, the ranges that @work reaches the end of are done. */
static bool find(struct ktrace_sectors *sectors, const struct ktrace_sector_range *work,
		 bool is_completion)
{
	struct ktrace_sector_range *own;
	bool found = false;

	for (own = sectors->ranges; own < sectors->ranges + sectors->count; own++) {
		if (!concerns(work, own))
			continue;
		found = true;
		if (is_completion && (work->end >= own->end || own->first == own->end))
			own->is_done = true;
	}
	return found;
}

static void add(struct ktrace_sectors *sectors, const struct ktrace_sector_range *work)
{
	struct ktrace_sector_range *own, *place = NULL;

	for (own = sectors->ranges; own < sectors->ranges + sectors->count; own++) {
		if (own->is_done)
			place = own;
		else if (own->device == work->device && own->first == work->first &&
			 own->end == work->end)
			return;
	}
	if (!place && sectors->count < KTRACE_MAX_SECTOR_RANGES)
		place = &sectors->ranges[sectors->count++];
	if (!place)
		place = &sectors->ranges[sectors->nr_replaced++ % KTRACE_MAX_SECTOR_RANGES];
	*place = *work;
}

bool ktrace_sectors_judge(struct ktrace_sectors *sectors, const struct ktrace_read_event *event,
			  bool is_own)
{
	const struct ktrace_sector_range work = range_of(event, "dev", "sector");
	const struct ktrace_sector_range old = range_of(event, "old_dev", "old_sector");
	bool is_completion = strstr(event->type->name, "_complete");

	if (!work.device)
		return is_own;
	if (!is_completion && (is_own || (old.device && find(sectors, &old, false))))
		add(sectors, &work);
	return find(sectors, &work, is_completion) || is_own;
}
