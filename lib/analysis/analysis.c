// SPDX-License-Identifier: MIT
#include "analysis.h"
#include "disk/disk.h"

__attribute__((weak)) void analysis_out_of_memory(void)
{
	abort();
}

struct analysis *analysis_create(const struct analysis_config *wanted)
{
	struct analysis *analysis = analysis_new(struct analysis);
	struct analysis_config *config = &analysis->config;

	*config = *wanted;
	config->counts |= config->request || config->slowest;
	if (config->counts && !config->pairing.from && !config->splits_producers)
		analysis->disks = analysis_disks_create(analysis);
	config->keeps_history |= (config->request || analysis->disks) && !config->only_times;
	analysis->wants_flows = config->counts || config->flow_step;
	analysis->wants_span_requests = (config->request || config->slowest) &&
					!config->pairing.from && !config->only_times;
	analysis->threads.config = config;
	analysis->flows.analysis = analysis;
	analysis->flows.kind = ANALYSIS_FLOW;
	analysis->pairs.pairing = &config->pairing;
	analysis->pairs.links.analysis = analysis;
	analysis->pairs.links.kind = ANALYSIS_PAIR;
	analysis_spans_init(&analysis->spans);
	analysis_stacks_init(&analysis->stacks);
	return analysis;
}

/* The kernel loses events of all VMs alike. */
static size_t loss_index(__u32 source, const struct ktrace_read_producer *producer)
{
	if (!producer || source == KTRACE_READ_KERNEL)
		return source;
	return producer->index + KTRACE_READ_GUEST + 1;
}

const struct analysis_loss *analysis_find_loss(const struct analysis *analysis, __u32 source,
					       const struct ktrace_read_producer *producer)
{
	return ktrace_array_get(&analysis->losses, loss_index(source, producer));
}

static void count_loss(struct analysis *analysis, const struct ktrace_read_event *event)
{
	size_t index = loss_index(event->type->source, event->producer);
	struct analysis_loss *loss = ktrace_array_get(&analysis->losses, index);

	if (!loss) {
		loss = analysis_new(struct analysis_loss);
		loss->source = event->type->source;
		loss->producer = event->producer;
		loss->first = event->ts;
		analysis_array_set(&analysis->losses, index, loss);
	}
	loss->count += event->count;
	loss->last = event->ts;
	if (event->reason == KTRACE_READ_LOSS_RATE_CAP)
		loss->capped += event->count;
	analysis->lost += event->count;
}

/* Spans that are no calls have IDs of their own, and so stay right within one run. */
static void see_break(struct analysis *analysis, __u32 reason)
{
	analysis_links_cut(&analysis->flows);
	analysis_links_cut(&analysis->pairs.links);
	analysis_threads_catch_up(&analysis->threads, analysis->last);
	analysis_threads_go_blind(&analysis->threads, analysis->threads.last_kernel);
	if (reason == KTRACE_READ_BREAK_RUN || reason == KTRACE_READ_BREAK_BOOT)
		analysis_spans_finish(analysis);
	if (reason <= KTRACE_READ_BREAK_SUSPEND)
		analysis->breaks[reason - KTRACE_READ_BREAK_WINDOW]++;
}

static void see_loss(struct analysis *analysis, const struct ktrace_read_event *event)
{
	const struct analysis_config *config = &analysis->config;

	if (analysis->disks)
		analysis_disks_lose(analysis->disks, event);
	if (event->type->source == KTRACE_READ_KERNEL && analysis_is_background(event))
		analysis_threads_lose(&analysis->threads, event->cpu);
	if (analysis_is_background(event))
		return;
	analysis->nr_losses++;
	if (ktrace_read_is_break(event))
		see_break(analysis, event->reason);
	else
		count_loss(analysis, event);
	if (event->type->source == KTRACE_READ_KERNEL)
		analysis_threads_lose(&analysis->threads, event->cpu);
	/* A rate cap, or a call that is too deep, drops a begin together with its end. */
	if (event->reason != KTRACE_READ_LOSS_RATE_CAP && event->reason != KTRACE_READ_LOSS_NO_RING)
		analysis_spans_lose(analysis, event);
	analysis->last = event->ts;
	if (config->event)
		config->event(config->context, event, NULL);
	if (config->loss)
		config->loss(config->context, event);
}

/* Older files and live producers may go from one boot to the next without a break. */
static void start_boot(struct analysis *analysis, const struct ktrace_read_event *event)
{
	if (analysis->ordinal && !ktrace_read_is_break(event))
		see_break(analysis, KTRACE_READ_BREAK_BOOT);
	if (!analysis->ordinal || event->ts < analysis->first)
		analysis->first = event->ts;
	analysis->is_other_boot = event->flags & KTRACE_READ_OTHER_BOOT;
}

static void link_flow(struct analysis *analysis, const struct ktrace_read_event *event)
{
	enum analysis_link_role role = ANALYSIS_LINK_BEGIN +
				       (event->type->kind - KTRACE_READ_FLOW_BEGIN);

	analysis_links_add(&analysis->flows, event, role, analysis_producer_scope(event->producer),
			   event->flow);
}

static bool is_plain(const struct ktrace_read_event *event)
{
	return event->type->source == KTRACE_READ_USER && event->type->kind != KTRACE_READ_LOST &&
	       event->flags <= KTRACE_READ_HAS_DURATION;
}

static inline void dispatch(struct analysis *analysis, struct analysis_thread *thread,
			    const struct ktrace_read_event *event)
{
	__u32 kind = event->type->kind;

	if (kind == KTRACE_READ_BEGIN)
		analysis_spans_begin(analysis, thread, event);
	else if (kind == KTRACE_READ_END)
		analysis_spans_end(analysis, thread, event);
	else if (kind >= KTRACE_READ_FLOW_BEGIN && analysis->wants_flows)
		link_flow(analysis, event);
}

static void expire_links(struct analysis *analysis, __u64 now)
{
	if (analysis_links_are_queued(&analysis->flows))
		analysis_links_expire(&analysis->flows, now);
	if (analysis_links_are_queued(&analysis->pairs.links))
		analysis_links_expire(&analysis->pairs.links, now);
}

static void see_kernel_event(struct analysis *analysis, struct analysis_thread *thread,
			     const struct ktrace_read_event *event)
{
	analysis_kernel_decode(&analysis->kernel, event, &analysis->decoded);
	analysis_threads_kernel_event(&analysis->threads, &analysis->kernel, event,
				      &analysis->decoded);
	if (thread->vcpu && analysis->config.counts)
		analysis_exits_kernel_event(&analysis->exits, &analysis->threads, thread,
					    &analysis->decoded, !analysis_is_background(event));
}

__attribute__((noinline)) static void see_event(struct analysis *analysis,
						const struct ktrace_read_event *event)
{
	const struct analysis_config *config = &analysis->config;
	__u32 kind = event->type->kind;
	struct analysis_thread *thread;

	analysis->caller = NULL;
	if (!analysis->ordinal || event->ts < analysis->last ||
	    analysis->is_other_boot != !!(event->flags & KTRACE_READ_OTHER_BOOT))
		start_boot(analysis, event);
	expire_links(analysis, event->ts);
	analysis->ordinal++;
	analysis->nr_background += analysis_is_background(event);
	if (config->run)
		config->run(config->context, event);
	if (kind == KTRACE_READ_LOST) {
		see_loss(analysis, event);
		return;
	}
	analysis->last = event->ts;
	analysis->restamped += event->flags & KTRACE_READ_RESTAMPED &&
			       !analysis_is_background(event);
	thread = analysis_threads_see(&analysis->threads, event, config->splits_producers);
	if (event->type->source == KTRACE_READ_KERNEL && !config->splits_producers)
		see_kernel_event(analysis, thread, event);
	if (analysis->disks && kind == KTRACE_READ_INSTANT)
		analysis_disks_event(analysis->disks, event, thread);
	if (config->event && (config->sees_background || !analysis_is_background(event)))
		config->event(config->context, event, thread);
	if (event->flags & KTRACE_READ_OTHER_VM)
		return;
	dispatch(analysis, thread, event);
	if (config->pairing.from)
		analysis_pairs_event(&analysis->pairs, thread, event);
	else if (is_plain(event) && !config->event)
		analysis->caller = thread;
}

/* Kept apart, so that a trace of functions saves no registers. */
__attribute__((noinline)) static void dispatch_after_links(struct analysis *analysis,
							   struct analysis_thread *thread,
							   const struct ktrace_read_event *event)
{
	analysis_links_expire(&analysis->flows, event->ts);
	dispatch(analysis, thread, event);
}

/*
 * A program's trace is mostly runs of one thread's events, which leave that thread as it is. An
 * instant may be a step of a disk request, and so takes the long way.
 */
void analysis_feed(struct analysis *analysis, const struct ktrace_read_event *event)
{
	struct analysis_thread *thread = analysis->caller;

	if (!thread || thread->tid != event->tid || thread->producer != event->producer ||
	    thread->comm != event->comm || !is_plain(event) ||
	    event->type->kind <= KTRACE_READ_COUNTER) {
		see_event(analysis, event);
		return;
	}
	analysis->ordinal++;
	analysis->last = event->ts;
	thread->last = event->ts;
	if (analysis_links_are_queued(&analysis->flows))
		dispatch_after_links(analysis, thread, event);
	else
		dispatch(analysis, thread, event);
}

void analysis_snapshot(struct analysis *analysis, __u64 now)
{
	expire_links(analysis, now);
	analysis_threads_catch_up(&analysis->threads, analysis->last);
}

void analysis_finish(struct analysis *analysis)
{
	if (analysis->disks)
		analysis_disks_cut(analysis->disks);
	if (analysis->config.chooses)
		analysis_requests_drop_unchosen(analysis);
	analysis_links_finish(&analysis->flows);
	analysis_links_finish(&analysis->pairs.links);
	analysis_exits_finish(&analysis->threads);
	analysis_spans_finish(analysis);
	analysis_spans_clear(&analysis->spans);
	analysis_threads_finish(&analysis->threads, analysis->last);
}

void analysis_free(struct analysis *analysis)
{
	size_t i;

	if (!analysis)
		return;
	analysis_disks_free(analysis->disks);
	for (i = 0; i < analysis->names.all.count; i++)
		analysis_picks_clear(analysis->names.all.items[i]);
	ktrace_array_clear(&analysis->losses, free);
	analysis_pairs_clear(&analysis->pairs);
	analysis_links_clear(&analysis->flows);
	analysis_exits_clear(&analysis->exits);
	analysis_stacks_clear(&analysis->stacks);
	analysis_spans_clear(&analysis->spans);
	analysis_threads_clear(&analysis->threads);
	analysis_kernel_clear(&analysis->kernel);
	analysis_names_clear(&analysis->names);
	free(analysis);
}
