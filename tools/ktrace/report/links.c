// SPDX-License-Identifier: MIT
#include "links.h"

#define OPEN_BUDGET (32U << 20)
#define FIRST_ROOM 4
#define MAX_BEGINNERS (1U << 18)

static __u64 link_key(const struct report_link *link)
{
	return report_mix(link->scope) ^ link->id;
}

static struct report_link *queued(struct report_links *links, unsigned int at)
{
	return &links->queue[at % REPORT_LINK_QUEUE];
}

/* An open request, with the key that finds it. */
struct open_request {
	__u64 key;
	struct report_request *request;
};

static struct open_request *find_open(const struct report_links *links,
				      const struct report_link *link)
{
	struct open_request *open = ktrace_map_get(&links->open, link_key(link));

	if (open || !links->crosses_scopes || link->keeps_scope ||
	    ktrace_map_get(&links->beginners, link->scope))
		return open;
	return ktrace_map_get(&links->latest, link->id);
}

static void close_open(struct report_links *links, struct open_request *open)
{
	struct report_request *request = open->request;

	ktrace_map_remove(&links->open, open->key);
	if (ktrace_map_get(&links->latest, request->id) == open)
		ktrace_map_remove(&links->latest, request->id);
	links->open_bytes -= report_request_size(request->room);
	free(links->spare);
	links->spare = request;
	free(open);
}

static int compare_ages(const void *left, const void *right)
{
	const struct open_request *a = *(void *const *)left, *b = *(void *const *)right;

	return report_descending(b->request->marks[0].ordinal, a->request->marks[0].ordinal);
}

/* The oldest first. */
static void list_open(const struct report_links *links, struct ktrace_array *list)
{
	size_t i;

	for (i = 0; i < links->open.room; i++) {
		if (links->open.slots[i].value)
			report_array_add(list, links->open.slots[i].value);
	}
	report_array_sort(list, compare_ages);
}

static void forget_old(struct report_links *links)
{
	struct ktrace_array list = { 0 };
	size_t i;

	list_open(links, &list);
	for (i = 0; i < list.count && links->open_bytes > OPEN_BUDGET / 2; i++)
		close_open(links, list.items[i]);
	links->forgotten += i;
	ktrace_array_clear(&list, NULL);
}

/* Drops the mark between the two shortest stages, or one beside a stage that was merged before. */
static void drop_mark(struct report_request *request)
{
	struct report_mark *marks = request->marks;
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
static __u64 touch_thread(const struct report_links *links, const struct report_link *link)
{
	struct report_thread *thread;
	__u64 last;

	if (!links->slowest)
		return 0;
	thread = report_threads_find(links->threads, link->mark.thread_key);
	last = thread->last_mark;
	thread->last_mark = link->mark.ordinal;
	return last;
}

static void add_mark(struct report_links *links, struct open_request *open,
		     const struct report_link *link)
{
	struct report_request *request = open->request;
	struct report_mark *mark;

	if (request->nr_marks == REPORT_MAX_MARKS) {
		drop_mark(request);
	} else if (request->nr_marks == request->room) {
		links->open_bytes += request->room * sizeof(*mark);
		request->room *= 2;
		request = cli_need(realloc(request, report_request_size(request->room)));
		open->request = request;
	}
	mark = &request->marks[request->nr_marks++];
	*mark = link->mark;
	mark->ts = ktrace_max(mark->ts, mark[-1].ts);
	mark->ordinal = ktrace_max(mark->ordinal, mark[-1].ordinal);
	mark->is_alone = touch_thread(links, link) <= mark[-1].ordinal;
}

static struct report_request *new_request(struct report_links *links)
{
	struct report_request *request = links->spare;

	links->spare = NULL;
	if (!request) {
		request = cli_need(malloc(report_request_size(FIRST_ROOM)));
		request->room = FIRST_ROOM;
	}
	links->open_bytes += report_request_size(request->room);
	return request;
}

static void begin_request(struct report_links *links, const struct report_link *link)
{
	struct open_request *open = report_new(struct open_request);
	struct report_request *request = new_request(links);

	request->name = report_names_get(links->names, link->mark.type, links->kind);
	request->number = ++request->name->begun;
	request->id = link->id;
	request->marks[0] = link->mark;
	request->nr_marks = 1;
	touch_thread(links, link);
	*open = (struct open_request){ link_key(link), request };
	report_map_set(&links->open, open->key, open);
	if (!links->crosses_scopes)
		return;
	report_map_set(&links->latest, link->id, open);
	if (links->beginners.count == MAX_BEGINNERS)
		ktrace_map_clear(&links->beginners, NULL);
	report_map_set(&links->beginners, link->scope, links);
}

static void end_request(struct report_links *links, struct open_request *open)
{
	struct report_request *request = open->request;
	__u64 duration = report_request_duration(request);
	struct report_name *name = request->name;

	report_latency_add(&name->latency, duration);
	name->total += duration;
	name->self += duration;
	if (links->slowest)
		report_picks_add(request, links->slowest);
	close_open(links, open);
}

static void apply(struct report_links *links, struct report_link *link)
{
	struct open_request *open = find_open(links, link);

	if (link->role == REPORT_LINK_BEGIN) {
		if (open) {
			links->restarted++;
			close_open(links, open);
		}
		begin_request(links, link);
	} else if (open) {
		add_mark(links, open, link);
		if (link->role == REPORT_LINK_END)
			end_request(links, open);
	} else if (link->role == REPORT_LINK_END || links->kind == REPORT_FLOW) {
		/* A pair's stray step is no request's: its field only has the key's name. */
		links->unbegun += link->role == REPORT_LINK_END;
		touch_thread(links, link);
	}
	link->role = REPORT_LINK_DONE;
	if (links->open_bytes > OPEN_BUDGET)
		forget_old(links);
}

/*
 * The next queued link of @head's ID that may have come before it in truth: one on another thread,
 * and within the skew. Links of one thread are in their true order.
 */
static struct report_link *find_rival(struct report_links *links, const struct report_link *head,
				      unsigned int *at)
{
	while (++*at != links->tail) {
		struct report_link *link = queued(links, *at);

		if (link->mark.ts - head->mark.ts > REPORT_SKEW_NS)
			break;
		if (link->role && link->id == head->id && link->scope == head->scope &&
		    link->mark.thread_key != head->mark.thread_key)
			return link;
	}
	return NULL;
}

static bool has_rival(struct report_links *links, const struct report_link *head,
		      enum report_link_role role)
{
	unsigned int at = links->head;
	const struct report_link *link;

	while ((link = find_rival(links, head, &at))) {
		if (link->role != REPORT_LINK_STEP)
			return link->role == role;
	}
	return false;
}

/* Applies the steps that must have come before @head, and then a link of the role @last. */
static void apply_rivals(struct report_links *links, const struct report_link *head,
			 enum report_link_role last)
{
	unsigned int at = links->head;
	struct report_link *link;

	while ((link = find_rival(links, head, &at))) {
		enum report_link_role role = link->role;

		if (role != REPORT_LINK_STEP && role != last)
			return;
		if (head->role == REPORT_LINK_END && last == REPORT_LINK_STEP) {
			link->mark.ts = head->mark.ts;
			link->mark.ordinal = head->mark.ordinal;
		}
		apply(links, link);
		if (role != REPORT_LINK_STEP)
			return;
	}
}

static void apply_head(struct report_links *links)
{
	struct report_link *head = queued(links, links->head);

	if (head->role && links->head + 1 != links->tail) {
		bool is_open = find_open(links, head);

		if (head->role == REPORT_LINK_BEGIN) {
			if (is_open && has_rival(links, head, REPORT_LINK_END))
				apply_rivals(links, head, REPORT_LINK_END);
		} else if (!is_open && has_rival(links, head, REPORT_LINK_BEGIN)) {
			apply_rivals(links, head, REPORT_LINK_BEGIN);
		}
		if (head->role == REPORT_LINK_END)
			apply_rivals(links, head, REPORT_LINK_STEP);
	}
	if (head->role)
		apply(links, head);
	links->head++;
}

void report_links_add(struct report_links *links, const struct ktrace_read_event *event,
		      struct report_link link)
{
	while (links->head != links->tail &&
	       (links->tail - links->head == REPORT_LINK_QUEUE ||
		event->ts - queued(links, links->head)->mark.ts > REPORT_SKEW_NS))
		apply_head(links);
	link.mark.ts = event->ts;
	link.mark.thread_key = report_thread_key(event);
	link.mark.type = event->type;
	link.mark.producer = event->producer;
	*queued(links, links->tail++) = link;
}

void report_links_finish(struct report_links *links)
{
	struct ktrace_array list = { 0 };
	size_t i;

	while (links->head != links->tail)
		apply_head(links);
	list_open(links, &list);
	for (i = 0; i < list.count; i++) {
		struct open_request *open = list.items[i];
		const struct report_request *request = open->request;

		if (i < REPORT_MAX_UNFINISHED)
			links->oldest[links->nr_oldest++] =
				(struct report_unfinished){ request->name, request->number,
							    request->marks[0].ts,
							    *report_request_end(request) };
		close_open(links, open);
	}
	ktrace_array_clear(&list, NULL);
	ktrace_map_clear(&links->open, NULL);
	ktrace_map_clear(&links->latest, NULL);
	ktrace_map_clear(&links->beginners, NULL);
	free(links->spare);
	links->spare = NULL;
}
