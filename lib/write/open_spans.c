// SPDX-License-Identifier: MIT
/*
 * Counting a category's open spans. A counted span carries a mark in its serial number, so the end of
 * one that began before the counting did is never taken off.
 */
#include "control.h"
#include "thread.h"

#define MAX_COUNTED 64

/* No serial number has this bit otherwise. */
#define COUNTED KTRACE_SERIAL_GUARD

static struct counter {
	char category[KTRACE_MAX_NAME + 1];
	long open;
} __attribute__((aligned(64))) counters[MAX_COUNTED];

unsigned int ktrace_counted_categories;

static struct counter *find(const char *category)
{
	/* Pairs with the store in watch(), which follows the name and the rerouting. */
	unsigned int count = __atomic_load_n(&ktrace_counted_categories, __ATOMIC_ACQUIRE), i;

	for (i = 0; i < count; i++) {
		if (!strcmp(counters[i].category, category))
			return &counters[i];
	}
	return NULL;
}

/* The category is a schema's first string. */
static struct counter *counter_of(__u32 event)
{
	const struct ktrace_schema *schema;

	return ktrace_find_schema(event, &schema) ? find((const char *)(schema + 1)) : NULL;
}

__u64 ktrace_spans_mark(__u32 event)
{
	return counter_of(event) ? COUNTED : 0;
}

void ktrace_spans_count(__u64 span, bool opens)
{
	struct counter *counter = span & COUNTED ? counter_of(KTRACE_SPAN_EVENT(span)) : NULL;

	if (counter)
		__atomic_fetch_add(&counter->open, opens ? 1 : -1, __ATOMIC_RELAXED);
}

static int watch(const char *category)
{
	unsigned int count = ktrace_counted_categories;
	int err;

	if (find(category))
		return 0;
	if (strlen(category) > KTRACE_MAX_NAME)
		return -ENAMETOOLONG;
	if (count == MAX_COUNTED)
		return -ENOSPC;
	err = ktrace_attach_if_none();
	if (err)
		return err;
	memcpy(counters[count].category, category, strlen(category));
	ktrace_route(true);
	__atomic_store_n(&ktrace_counted_categories, count + 1, __ATOMIC_RELEASE);
	return 0;
}

void ktrace_spans_notice_sites(const struct ktrace_site *first, const struct ktrace_site *end)
{
	for (; first < end; first++) {
		if (first->kind == KTRACE_SITE_GATE && !(first->flags & KTRACE_SITE_IGNORED) &&
		    !strcmp(first->name, KTRACE_OPEN_SPANS_NAME_))
			watch(first->text);
	}
}

long ktrace_open_spans(const char *category)
{
	if (!category)
		return -EINVAL;
	if (!find(category)) {
		struct ktrace_locked locked = ktrace_lock();
		int err = watch(category);

		ktrace_unlock(locked);
		if (err)
			return err;
	}
	return ktrace_load(&find(category)->open);
}
