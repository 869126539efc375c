// SPDX-License-Identifier: MIT
/*
 * Divides the time between two marks among causes. A stage ends when some thread acts, and from the
 * end of that thread's last sleep the request was surely waiting for it. Before that, the thread was
 * waiting too: for the thread of the first mark, as long as that stayed awake, and after that for
 * something that depends on the stage. So a thread's work on other requests is never the cause.
 */
#include "state.h"

/* QEMU's log is stamped in whole microseconds, and by another clock than the kernel's events. */
#define SKEW_NS 20000
/* How long a kernel worker may run before it completes a bio, or passes it on. */
#define WORKER_TURN_NS 500000
#define MINOR_BITS 20

struct stage_maker {
	const struct analysis_disks *disks;
	const struct analysis_threads *threads;
	struct analysis_stage *stage;
	__u64 most; /* the longest time that any part has given to its thread */
};

static bool is_asleep(const struct analysis_period *period)
{
	return period->cause == ANALYSIS_CAUSE_SLEEPING || period->cause == ANALYSIS_CAUSE_DISK;
}

static bool is_waiting(const struct analysis_period *period)
{
	return period->cause != ANALYSIS_CAUSE_RUNNING;
}

/* The latest period that @matches, of those that overlap the time from @from to @until; or NULL. */
static const struct analysis_period *find_last(const struct analysis_thread *thread, __u64 from,
					       __u64 until,
					       bool (*matches)(const struct analysis_period *))
{
	const struct analysis_history *history = &thread->history;
	__u32 i = analysis_history_before(history, until);

	for (; i && history->periods[i - 1].until > from; i--) {
		if (matches(&history->periods[i - 1]))
			return &history->periods[i - 1];
	}
	return NULL;
}

/* When @thread, once awake after @from, fell asleep again; or @until if that is sooner. */
static __u64 find_next_sleep(const struct analysis_thread *thread, __u64 from, __u64 until)
{
	const struct analysis_history *history = &thread->history;
	struct analysis_period open = analysis_thread_period(thread, until);
	__u32 i;

	for (i = analysis_history_before(history, from); i < history->count; i++) {
		if (history->periods[i].from >= until)
			return until;
		if (history->periods[i].from > from && is_asleep(&history->periods[i]))
			return history->periods[i].from;
	}
	return open.from > from && is_asleep(&open) ? ktrace_min(open.from, until) : until;
}

/* What @thread did from @from to @until. */
static struct analysis_stage measure(const struct stage_maker *maker,
				     const struct analysis_thread *thread, __u64 from, __u64 until)
{
	struct analysis_stage part = { .began = from,
				       .time.duration = analysis_elapsed(from, until) };

	if (thread && part.time.duration)
		analysis_stage_measure(maker->threads, &part, thread, false);
	return part;
}

static void reassign(struct analysis_stage *part, enum analysis_cause_kind old,
		     enum analysis_cause_kind new)
{
	__u64 time = part->time.causes[old];

	part->time.causes[old] = 0;
	if (new != ANALYSIS_CAUSE_UNKNOWN)
		part->time.causes[new] += time;
}

/* The stage's thread is that of the part which explains most of it. */
static void add_part(struct stage_maker *maker, const struct analysis_stage *part)
{
	struct analysis_stage *stage = maker->stage;
	__u64 known = 0;
	int kind;

	for (kind = ANALYSIS_CAUSE_UNKNOWN + 1; kind < ANALYSIS_NR_CAUSES; kind++) {
		stage->time.causes[kind] += part->time.causes[kind];
		known += part->time.causes[kind];
	}
	if (known <= maker->most)
		return;
	maker->most = known;
	stage->thread = part->thread;
	stage->holder = part->holder;
	if (*part->device)
		memcpy(stage->device, part->device, sizeof(stage->device));
}

/* Nothing that @thread did bears on the request, except that it was stopped. */
static void add_idle_part(struct stage_maker *maker, const struct analysis_thread *thread,
			  __u64 from, __u64 until, enum analysis_cause_kind idle)
{
	struct analysis_stage part = measure(maker, thread, from, until);
	__u64 stopped = part.time.causes[ANALYSIS_CAUSE_STOPPED];

	memset(part.time.causes, 0, sizeof(part.time.causes));
	*part.device = '\0';
	part.time.causes[ANALYSIS_CAUSE_STOPPED] = stopped;
	if (idle != ANALYSIS_CAUSE_UNKNOWN)
		part.time.causes[idle] = part.time.duration - stopped;
	add_part(maker, &part);
}

/*
 * When @thread's last sleep ended. A thread that is newer than @from slept until it began. One that
 * had no CPU for most of the time before that sleep was not idle, but has only met a lock since.
 */
static __u64 find_waking(const struct stage_maker *maker, const struct analysis_thread *thread,
			 __u64 from, __u64 until)
{
	const struct analysis_period *sleep = find_last(thread, from, until, is_asleep);
	__u64 first = thread->history.count ? thread->history.periods->from : thread->since;
	__u64 woken = ktrace_min(sleep ? sleep->until : ktrace_max(first, from), until);
	struct analysis_profile before = measure(maker, thread, from, woken).time;

	return 2 * before.causes[ANALYSIS_CAUSE_CPU_WAIT] > before.duration ? from : woken;
}

/* @idle is the cause while neither thread is awake. @busy is what @thread's running counts as. */
static void add_handover(struct stage_maker *maker, const struct analysis_thread *giver,
			 const struct analysis_thread *thread, enum analysis_cause_kind idle,
			 enum analysis_cause_kind busy)
{
	__u64 from = maker->stage->began, until = from + maker->stage->time.duration;
	__u64 woken = find_waking(maker, thread, from, until), given = from;
	struct analysis_stage part;

	if (giver && giver != thread) {
		given = find_next_sleep(giver, from, woken);
		part = measure(maker, giver, from, given);
		reassign(&part, ANALYSIS_CAUSE_SLEEPING, idle);
		reassign(&part, ANALYSIS_CAUSE_RUNNING, idle);
		add_part(maker, &part);
	}
	add_idle_part(maker, thread, given, woken, idle);
	part = measure(maker, thread, woken, until);
	if (busy != ANALYSIS_CAUSE_RUNNING)
		reassign(&part, ANALYSIS_CAUSE_RUNNING, busy);
	add_part(maker, &part);
}

/* The I/O is out of sight, so only the thread's very last wait is known to have delayed its end. */
static void add_unseen_io(struct stage_maker *maker, const struct analysis_thread *thread)
{
	__u64 from = maker->stage->began, until = from + maker->stage->time.duration;
	const struct analysis_period *wait = find_last(thread, from, until, is_waiting);
	struct analysis_stage part;

	if (wait && wait->cause == ANALYSIS_CAUSE_CPU_WAIT) {
		part = measure(maker, thread, ktrace_max(wait->from, from),
			       ktrace_min(wait->until, until));
		add_part(maker, &part);
	}
	add_idle_part(maker, thread, from, until, ANALYSIS_CAUSE_UNKNOWN);
}

static __u64 time_blocked(const struct analysis_thread *vcpu, __u64 from, __u64 until)
{
	const struct analysis_history *history = &vcpu->history;
	__u32 i = analysis_history_before(history, until);
	__u64 total = 0;

	for (; i && history->periods[i - 1].until > from; i--) {
		const struct analysis_period *period = &history->periods[i - 1];

		if (period->cause == ANALYSIS_CAUSE_SLEEPING && period->detail == ANALYSIS_BLOCKED)
			total += ktrace_min(period->until, until) - ktrace_max(period->from, from);
	}
	return total;
}

/* @asleep is what the thread's sleep counts as, unless it is a vCPU that the host has blocked. */
static void add_own_time(struct stage_maker *maker, const struct analysis_thread *thread,
			 enum analysis_cause_kind asleep)
{
	__u64 from = maker->stage->began, until = from + maker->stage->time.duration;
	struct analysis_stage part = measure(maker, thread, from, until);
	__u64 *sleeping = &part.time.causes[ANALYSIS_CAUSE_SLEEPING];

	if (asleep != ANALYSIS_CAUSE_SLEEPING) {
		__u64 blocked = ktrace_min(time_blocked(thread, from, until), *sleeping);

		*sleeping -= blocked;
		reassign(&part, ANALYSIS_CAUSE_SLEEPING, asleep);
		*sleeping = blocked;
	}
	add_part(maker, &part);
}

static const struct analysis_thread *thread_of(const struct stage_maker *maker, __u32 tid)
{
	return tid ? ktrace_map_get(&maker->threads->by_key, tid) : NULL;
}

/*
 * No event ties a kernel worker to a bio. But if one has waited long for a CPU, and the bio is done
 * as soon as it gets one, then the bio was waiting for it; and so on backwards. Returns that time.
 */
static __u64 add_worker_waits(struct stage_maker *maker)
{
	const struct analysis_disks *disks = maker->disks;
	__u64 from = maker->stage->began, until = from + maker->stage->time.duration, total = 0;
	size_t age;

	for (age = 1; age <= ktrace_min(disks->nr_worker_waits, (size_t)DISK_WORKER_WAITS); age++) {
		const struct analysis_period *wait =
			&disks->worker_waits[(disks->nr_worker_waits - age) % DISK_WORKER_WAITS];
		__u64 began = ktrace_max(wait->from, from);
		struct analysis_stage part;

		if (wait->until > until)
			continue;
		if (wait->until <= from || until - wait->until > WORKER_TURN_NS)
			break;
		part = measure(maker, thread_of(maker, wait->detail), began, wait->until);
		add_part(maker, &part);
		total += part.time.causes[ANALYSIS_CAUSE_CPU_WAIT];
		until = began;
	}
	return total;
}

static void add_disk(struct stage_maker *maker, __u32 device)
{
	const char *name = ktrace_map_get(&maker->disks->device_names, device);
	struct analysis_stage *stage = maker->stage;

	stage->time.causes[ANALYSIS_CAUSE_DISK] = stage->time.duration - add_worker_waits(maker);
	if (name)
		strcpy(stage->device, name);
	else
		snprintf(stage->device, sizeof(stage->device), "%u:%u", device >> MINOR_BITS,
			 device % (1U << MINOR_BITS));
}

/* A round, or a request of which the VMM shows nothing. */
static void add_unseen_vmm(struct stage_maker *maker, const struct analysis_thread *giver,
			   const struct analysis_thread *thread, enum disk_point from)
{
	const struct analysis_stage *stage = maker->stage;
	__u64 until = stage->began + stage->time.duration;
	struct analysis_stage part;

	if (from == DISK_AT_BIO_DONE && !thread->vcpu) {
		add_handover(maker, giver, thread, ANALYSIS_CAUSE_UNKNOWN, ANALYSIS_CAUSE_UNKNOWN);
	} else if (from == DISK_AT_DOORBELL && giver) {
		/* The thread that the doorbell woke is the giver, until it first falls asleep. */
		part = measure(maker, giver, stage->began,
			       find_next_sleep(giver, stage->began, until));
		reassign(&part, ANALYSIS_CAUSE_RUNNING, ANALYSIS_CAUSE_UNKNOWN);
		reassign(&part, ANALYSIS_CAUSE_SLEEPING, ANALYSIS_CAUSE_UNKNOWN);
		add_part(maker, &part);
	}
}

static void divide(struct stage_maker *maker, const struct disk_request *request,
		   enum disk_point from, enum disk_point to)
{
	const struct disk_mark *start = &request->marks[from], *end = &request->marks[to];
	const struct analysis_thread *giver = thread_of(maker, start->tid);
	const struct analysis_thread *thread = thread_of(maker, end->tid);
	/* A thread that has finished other requests meanwhile was not working on this one. */
	bool has_moved_on = start->tid != end->tid || start->nr_done != end->nr_done;

	if (thread)
		maker->stage->thread = analysis_who(thread);
	if (maker->threads->config->only_times)
		return;
	if (to == DISK_AT_BIO_DONE) {
		add_disk(maker, request->device);
	} else if (!thread || !maker->threads->is_scheduled || start->ts < request->lost_at) {
		return;
	} else if (request->kind >= DISK_GUEST_ONLY && to != DISK_AT_INJECT) {
		if (from == DISK_AT_DOORBELL)
			giver = thread_of(maker, request->answerer);
		add_unseen_vmm(maker, giver, thread, from);
	} else if (to == DISK_AT_DOORBELL || to >= DISK_AT_INJECT) {
		/* A vCPU that stays halted has masked the interrupt, or it would have been woken. */
		add_own_time(maker, thread, ANALYSIS_CAUSE_GUEST);
	} else if (from == DISK_AT_GUEST_ISSUE) {
		add_own_time(maker, thread, ANALYSIS_CAUSE_UNKNOWN);
	} else if (to == DISK_AT_DONE && from < DISK_AT_BIO_DONE) {
		add_unseen_io(maker, thread);
	} else if (to == DISK_AT_DONE) {
		add_handover(maker, giver, thread, ANALYSIS_CAUSE_UNKNOWN, ANALYSIS_CAUSE_RUNNING);
	} else if (to >= DISK_AT_SUBMIT && from <= DISK_AT_SUBMIT) {
		/* Without its own mark, the way to the disk may hide another I/O, as for qcow2. */
		bool is_sure = to == DISK_AT_SUBMIT || to == DISK_AT_CALL ||
			       (from < DISK_AT_SUBMIT && !has_moved_on);
		enum analysis_cause_kind idle = is_sure ? ANALYSIS_CAUSE_HELD :
							  ANALYSIS_CAUSE_UNKNOWN;

		add_handover(maker, giver, thread, idle,
			     has_moved_on && start->tid == end->tid ? idle :
								      ANALYSIS_CAUSE_RUNNING);
	} else {
		add_own_time(maker, thread, ANALYSIS_CAUSE_SLEEPING);
	}
}

static void drop_doubtful_marks(struct disk_request *request)
{
	struct disk_mark *marks = request->marks;
	const struct disk_mark *issue = &marks[DISK_AT_GUEST_ISSUE], *bio = &marks[DISK_AT_BIO];

	if (issue->type ? marks[DISK_AT_DOORBELL].ts < issue->ts : request->shares_doorbell)
		marks[DISK_AT_DOORBELL].type = NULL;
	/* The system call was that of another of its I/Os than the longest. */
	if (bio->type &&
	    (bio->tid != marks[DISK_AT_CALL].tid || bio->ts > marks[DISK_AT_CALL_DONE].ts)) {
		marks[DISK_AT_CALL].type = NULL;
		marks[DISK_AT_CALL_DONE].type = NULL;
	}
	if (marks[DISK_AT_BLOCK].type == marks[DISK_AT_POP].type)
		marks[DISK_AT_BLOCK].type = NULL;
}

__u32 disk_make_stages(const struct analysis_disks *disks, struct disk_request *request,
		       struct analysis_stage *stages)
{
	struct stage_maker maker = { .disks = disks, .threads = &disks->analysis->threads };
	enum disk_point from = DISK_NR_POINTS, to;
	struct disk_mark *marks = request->marks;
	__u32 count = 0;

	drop_doubtful_marks(request);
	for (to = 0; to < DISK_NR_POINTS; to++) {
		if (!marks[to].type)
			continue;
		if (from != DISK_NR_POINTS) {
			if (marks[to].ts + SKEW_NS < marks[from].ts && to != DISK_AT_DONE)
				continue;
			marks[to].ts = ktrace_max(marks[to].ts, marks[from].ts);
			maker.stage = &stages[count++];
			maker.most = 0;
			*maker.stage = (struct analysis_stage){
				.from = marks[from].type,
				.to = marks[to].type,
				.began = marks[from].ts,
				.time.duration = marks[to].ts - marks[from].ts,
			};
			divide(&maker, request, from, to);
		}
		from = to;
	}
	return count;
}
