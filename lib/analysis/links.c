// SPDX-License-Identifier: MIT
#include "analysis.h"

#define OPEN_BUDGET (48U << 20)
#define FIRST_ROOM 4
#define MAX_BEGINNERS (1U << 18)

static __u64 link_key(const struct analysis_link *link)
{
	return analysis_mix(link->scope) ^ link->id;
}

static struct analysis_link *queued(struct analysis_links *links, unsigned int at)
{
	return &links->queue[at % ANALYSIS_LINK_QUEUE];
}

struct analysis_open_request {
	struct analysis_request request;
	__u64 key;
	__u64 serial;
	__u32 room; /* for marks */
	bool is_background; /* as its begin was */
	struct ktrace_buffer values;
};

static size_t open_size(const struct analysis_open_request *open)
{
	return sizeof(*open) + open->room * sizeof(*open->request.marks) + open->values.room;
}

static void free_open(void *item)
{
	struct analysis_open_request *open = item;

	if (!open)
		return;
	free(open->request.marks);
	free(open->values.data);
	free(open);
}

static struct analysis_open_request *find_open(const struct analysis_links *links,
					       const struct analysis_link *link)
{
	struct analysis_open_request *open = ktrace_map_get(&links->open, link_key(link));

	if (open || !link->crosses_scopes || ktrace_map_get(&links->beginners, link->scope))
		return open;
	return ktrace_map_get(&links->latest, link->id);
}

static void close_open(struct analysis_links *links, struct analysis_open_request *open)
{
	ktrace_map_remove(&links->open, open->key);
	if (ktrace_map_get(&links->latest, open->request.id) == open)
		ktrace_map_remove(&links->latest, open->request.id);
	links->open_bytes -= open_size(open);
	free_open(links->spare);
	links->spare = open;
}

static int compare_ages(const void *left, const void *right)
{
	const struct analysis_request *a = *(void *const *)left, *b = *(void *const *)right;

	return analysis_descending(b->marks[0].ordinal, a->marks[0].ordinal);
}

void analysis_links_list(const struct analysis_links *links, struct ktrace_array *list)
{
	size_t i;

	for (i = 0; i < links->open.room; i++) {
		if (links->open.slots[i].value)
			analysis_array_add(list, links->open.slots[i].value);
	}
	analysis_array_sort(list, compare_ages);
}

/* Gives up the oldest requests until the rest take at most @bytes. Returns how many. */
static size_t give_up(struct analysis_links *links, size_t bytes)
{
	struct ktrace_array list = { 0 };
	size_t i;

	analysis_links_list(links, &list);
	for (i = 0; i < list.count && links->open_bytes > bytes; i++)
		close_open(links, list.items[i]);
	ktrace_array_clear(&list, NULL);
	return i;
}

/* Drops the mark between the two shortest stages, or one beside a stage that was merged before. */
static void drop_mark(struct analysis_request *request)
{
	struct analysis_mark *marks = request->marks;
	__u64 least = UINT64_MAX;
	__u32 chosen = 1, i;

	for (i = 1; i + 1 < request->nr_marks; i++) {
		__u64 cost = (marks[i].follows_dropped ? 0 : marks[i].ts - marks[i - 1].ts) +
			     (marks[i + 1].follows_dropped ? 0 : marks[i + 1].ts - marks[i].ts);

		if (cost < least) {
			least = cost;
			chosen = i;
		}
	}
	request->nr_marks--;
	memmove(&marks[chosen], &marks[chosen + 1], (request->nr_marks - chosen) * sizeof(*marks));
	marks[chosen].follows_dropped = true;
}

/* Returns the ordinal of the last mark that @link's thread made before it. */
static __u64 touch_thread(const struct analysis_links *links, const struct analysis_link *link)
{
	struct analysis_thread *thread;
	__u64 last;

	if (!links->analysis->config.slowest && !links->analysis->config.request)
		return 0;
	thread = analysis_threads_find(&links->analysis->threads, link->mark.thread_key);
	last = thread->last_mark;
	thread->last_mark = link->mark.ordinal;
	return last;
}

static void add_mark(struct analysis_links *links, struct analysis_open_request *open,
		     const struct analysis_link *link)
{
	struct analysis_request *request = &open->request;
	struct analysis_mark *mark;

	if (request->nr_marks == ANALYSIS_MAX_MARKS) {
		drop_mark(request);
	} else if (request->nr_marks == open->room) {
		links->open_bytes += open->room * sizeof(*mark);
		open->room *= 2;
		request->marks =
			analysis_need(reallocarray(request->marks, open->room, sizeof(*mark)));
	}
	mark = &request->marks[request->nr_marks++];
	*mark = link->mark;
	mark->ts = ktrace_max(mark->ts, mark[-1].ts);
	mark->ordinal = ktrace_max(mark->ordinal, mark[-1].ordinal);
	mark->is_alone = touch_thread(links, link) <= mark[-1].ordinal;
}

static struct analysis_open_request *new_open(struct analysis_links *links)
{
	struct analysis_open_request *open = links->spare;

	links->spare = NULL;
	if (!open) {
		open = analysis_new(struct analysis_open_request);
		open->room = FIRST_ROOM;
		open->request.marks =
			analysis_need(calloc(FIRST_ROOM, sizeof(*open->request.marks)));
	}
	return open;
}

static struct analysis_open_request *begin_request(struct analysis_links *links,
						   const struct analysis_link *link)
{
	struct analysis_open_request *open = new_open(links);
	struct analysis_request *request = &open->request;
	struct analysis *analysis = links->analysis;

	request->name = analysis_names_get(&analysis->names, link->mark.type, links->kind);
	open->is_background = link->is_background;
	request->number = open->is_background ? 0 : ++request->name->begun;
	request->id = link->id;
	request->began = link->mark.ts;
	request->instance = link->mark.producer ? link->mark.producer->instance : "";
	request->marks[0] = link->mark;
	request->nr_marks = 1;
	if (analysis->config.keeps_values) {
		request->args = analysis_event_args(&link->event);
		analysis_keep_args(&request->args, &open->values);
	}
	touch_thread(links, link);
	open->key = link_key(link);
	open->serial = ++links->nr_serials;
	links->open_bytes += open_size(open);
	analysis_map_set(&links->open, open->key, open);
	if (links->kind != ANALYSIS_PAIR)
		return open;
	analysis_map_set(&links->latest, link->id, open);
	if (links->beginners.count == MAX_BEGINNERS)
		ktrace_map_clear(&links->beginners, NULL);
	analysis_map_set(&links->beginners, link->scope, links);
	return open;
}

static void end_request(struct analysis_links *links, struct analysis_open_request *open)
{
	struct analysis_request *request = &open->request;

	request->duration = analysis_request_end(request)->ts - request->began;
	if (!open->is_background)
		analysis_add_request(links->analysis, request);
	close_open(links, open);
}

static void apply(struct analysis_links *links, struct analysis_link *link)
{
	struct analysis_open_request *open = find_open(links, link);

	link->is_first = link->role == ANALYSIS_LINK_BEGIN;
	link->is_last = link->role == ANALYSIS_LINK_END;
	link->serial = open ? open->serial : 0;
	if (link->is_first) {
		if (open) {
			links->restarted += !open->is_background;
			close_open(links, open);
		}
		link->serial = begin_request(links, link)->serial;
	} else if (open) {
		add_mark(links, open, link);
		if (link->is_last)
			end_request(links, open);
	} else if (link->is_last || links->kind == ANALYSIS_FLOW) {
		/* A pair's step is left out: it has a field named like the key, and no more. */
		links->unbegun += link->is_last && !link->is_background;
		touch_thread(links, link);
	}
	link->role = ANALYSIS_LINK_DONE;
	if (links->open_bytes > OPEN_BUDGET)
		links->forgotten += give_up(links, OPEN_BUDGET / 2);
}

/*
 * The next queued link of @head's ID that may have come before it in truth: one on another thread,
 * and within the skew. Links of one thread are in their true order.
 */
static struct analysis_link *find_rival(struct analysis_links *links,
					const struct analysis_link *head, unsigned int *at)
{
	while (++*at != links->tail) {
		struct analysis_link *link = queued(links, *at);

		if (link->mark.ts - head->mark.ts > ANALYSIS_SKEW_NS)
			break;
		if (link->role && link->id == head->id && link->scope == head->scope &&
		    link->mark.thread_key != head->mark.thread_key)
			return link;
	}
	return NULL;
}

static bool has_rival(struct analysis_links *links, const struct analysis_link *head,
		      enum analysis_link_role role)
{
	unsigned int at = links->head;
	const struct analysis_link *link;

	while ((link = find_rival(links, head, &at))) {
		if (link->role != ANALYSIS_LINK_STEP)
			return link->role == role;
	}
	return false;
}

/* Applies the steps that must have come before @head, and then a link of the role @last. */
static void apply_rivals(struct analysis_links *links, const struct analysis_link *head,
			 enum analysis_link_role last)
{
	unsigned int at = links->head;
	struct analysis_link *link;

	while ((link = find_rival(links, head, &at))) {
		enum analysis_link_role role = link->role;

		if (role != ANALYSIS_LINK_STEP && role != last)
			return;
		if (head->role == ANALYSIS_LINK_END && last == ANALYSIS_LINK_STEP) {
			link->mark.ts = head->mark.ts;
			link->mark.ordinal = head->mark.ordinal;
		}
		apply(links, link);
		links->nr_early++;
		if (role != ANALYSIS_LINK_STEP)
			return;
	}
}

/* @head has no open request. Applies a begin that must have come before it, if there is one. */
static void apply_late_begin(struct analysis_links *links, const struct analysis_link *head)
{
	const struct analysis_link *end = NULL;
	unsigned int at = links->head;
	struct analysis_link *link;

	while ((link = find_rival(links, head, &at)) && link->role != ANALYSIS_LINK_BEGIN) {
		if (link->role == ANALYSIS_LINK_END)
			end = link;
	}
	if (!link || (end && (head->role == ANALYSIS_LINK_END ||
			      end->mark.thread_key == link->mark.thread_key)))
		return;
	apply(links, link);
	links->nr_early++;
}

/* Viewers draw a flow in order of time, so its first event starts it, whatever its kind. */
static void tell_step(struct analysis_links *links, struct analysis_link *head)
{
	const struct analysis_config *config = &links->analysis->config;
	unsigned int at;

	for (at = links->head + 1; links->nr_early && at != links->tail; at++) {
		struct analysis_link *later = queued(links, at);

		if (later->role || later->serial != head->serial)
			continue;
		head->is_first |= later->is_first;
		later->is_first = false;
		later->is_last |= head->is_last;
		head->is_last = false;
	}
	config->flow_step(config->context, head);
}

static void apply_head(struct analysis_links *links)
{
	struct analysis_link *head = queued(links, links->head);

	links->nr_early -= !head->role;
	if (head->role && links->tail - links->head > links->nr_alike) {
		bool is_open = find_open(links, head);

		if (head->role == ANALYSIS_LINK_BEGIN) {
			if (is_open && has_rival(links, head, ANALYSIS_LINK_END))
				apply_rivals(links, head, ANALYSIS_LINK_END);
		} else if (!is_open) {
			apply_late_begin(links, head);
		}
		if (head->role == ANALYSIS_LINK_END)
			apply_rivals(links, head, ANALYSIS_LINK_STEP);
	}
	if (head->role)
		apply(links, head);
	if (links->kind == ANALYSIS_FLOW && links->analysis->config.flow_step)
		tell_step(links, head);
	links->head++;
}

void analysis_links_expire(struct analysis_links *links, __u64 now)
{
	while (analysis_links_are_queued(links) &&
	       now > queued(links, links->head)->mark.ts + ANALYSIS_SKEW_NS)
		apply_head(links);
}

struct analysis_link *analysis_links_add(struct analysis_links *links,
					 const struct ktrace_read_event *event,
					 enum analysis_link_role role, __u64 scope, __u64 id)
{
	const struct analysis_config *config = &links->analysis->config;
	__u64 key = analysis_thread_key(event);
	struct analysis_link *link;

	if (links->tail - links->head == ANALYSIS_LINK_QUEUE)
		apply_head(links);
	if (queued(links, links->tail - 1)->mark.thread_key != key)
		links->nr_alike = 0;
	links->nr_alike = ktrace_min(links->nr_alike + 1, ANALYSIS_LINK_QUEUE);
	link = queued(links, links->tail++);
	link->role = role;
	link->is_background = analysis_is_background(event);
	link->scope = scope;
	link->id = id;
	link->mark = (struct analysis_mark){ .ts = event->ts,
					     .ordinal = links->analysis->ordinal,
					     .thread_key = key,
					     .type = event->type,
					     .producer = event->producer };
	if (config->flow_step || (config->keeps_values && role == ANALYSIS_LINK_BEGIN)) {
		link->event = *event;
		if (event->type->nr_fields || event->text)
			analysis_keep_event(&link->event, &link->kept);
	}
	return link;
}

static void apply_all(struct analysis_links *links)
{
	while (analysis_links_are_queued(links))
		apply_head(links);
}

void analysis_links_cut(struct analysis_links *links)
{
	apply_all(links);
	links->cut += give_up(links, 0);
}

void analysis_links_finish(struct analysis_links *links)
{
	struct ktrace_array list = { 0 };
	size_t i;

	apply_all(links);
	analysis_links_list(links, &list);
	for (i = 0; i < list.count && links->nr_oldest < ANALYSIS_MAX_UNFINISHED; i++) {
		const struct analysis_open_request *open = list.items[i];
		const struct analysis_request *request = &open->request;

		if (open->is_background)
			continue;
		links->oldest[links->nr_oldest++] =
			(struct analysis_unfinished){ request->name, request->number,
						      request->began,
						      *analysis_request_end(request) };
	}
	ktrace_array_clear(&list, NULL);
	analysis_links_clear(links);
}

void analysis_links_clear(struct analysis_links *links)
{
	unsigned int i;

	for (i = 0; i < ANALYSIS_LINK_QUEUE; i++)
		ktrace_buffer_clear(&links->queue[i].kept);
	ktrace_map_clear(&links->open, free_open);
	ktrace_map_clear(&links->latest, NULL);
	ktrace_map_clear(&links->beginners, NULL);
	free_open(links->spare);
	links->spare = NULL;
}
