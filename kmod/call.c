// SPDX-License-Identifier: GPL-2.0-only
#include <linux/nospec.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "args.h"
#include "call.h"
#include "tracefs.h"

/* Schemas pass through a window, so that no lock is held while user memory is touched. */
#define WINDOW_BYTES (2 * KTRACE_MAX_SCHEMA)
#define WINDOW_IDS (WINDOW_BYTES / sizeof(struct ktrace_schema))

union any_call {
	struct ktrace_call head;
	struct ktrace_call_thread thread;
	struct ktrace_call_register schemas;
	struct ktrace_call_rules rules;
	struct ktrace_call_text text;
	u64 words[sizeof(struct ktrace_call_text) / sizeof(u64)];
};

static_assert(sizeof(union any_call) == sizeof_field(union any_call, words));

/* A thread that is exiting, or a zombie, never returns to its ring. */
static bool thread_runs(u32 tid)
{
	struct task_struct *task;
	bool runs;

	rcu_read_lock();
	task = pid_task(find_pid_ns(tid, &init_pid_ns), PIDTYPE_PID);
	runs = task && !(READ_ONCE(task->flags) & PF_EXITING);
	rcu_read_unlock();
	return runs;
}

static void free_dead_claims(struct ktrace_producer *producer)
{
	const struct ktrace_layout *layout = &producer->info.layout;
	u64 at = ktrace_area(producer, KTRACE_AREA_HEADS) +
		 layout->cpu_rings * sizeof(struct ktrace_head);
	u32 i;

	for (i = 0; i < layout->spare_rings; i++, at += sizeof(struct ktrace_head)) {
		struct ktrace_head *head = ktrace_memory_peek(&producer->memory, at);
		u32 tid = head ? READ_ONCE(head->claim) : 0;

		if (tid && !(tid & KTRACE_CLAIM_FOREIGN) && !thread_runs(tid))
			cmpxchg(&head->claim, tid, 0);
	}
}

static int call_thread(struct ktrace_producer *producer, struct ktrace_call_thread *args,
		       void __user *user)
{
	free_dead_claims(producer);
	args->pid = task_tgid_nr(current);
	args->tid = task_pid_nr(current);
	get_task_comm(args->comm, current);
	return ktrace_args_put(user, args);
}

/*
 * Registers the schemas that lie whole in @window, and moves @args past them. Returns how many, at
 * least one, or -EINVAL if the first one's size does not say where the next begins.
 */
static int register_window(struct ktrace_producer *producer, struct ktrace_call_register *args,
			   const void *window, u32 bytes, s32 *ids)
{
	unsigned long began = jiffies;
	u32 at = 0, count = 0;

	while (count < args->count && at + sizeof(struct ktrace_schema) <= bytes) {
		u32 size = ((const struct ktrace_schema *)(window + at))->size;

		if (size < sizeof(struct ktrace_schema) || size % 8 || size > args->bytes - at)
			break;
		if (size > KTRACE_MAX_SCHEMA)
			ids[count++] = -E2BIG;
		else if (size <= bytes - at)
			ids[count++] = ktrace_registry_add(producer, window + at, size);
		else
			break;
		at += size;
		/* Long lists of rules make each schema slow, and a tool may be waiting. */
		if (time_after(jiffies, began))
			break;
	}
	args->schemas += at;
	args->bytes -= at;
	args->count -= count;
	return count ?: -EINVAL;
}

static int register_some(struct ktrace_producer *producer, struct ktrace_call_register *args,
			 void *window, s32 *ids)
{
	u32 bytes = min_t(u32, args->bytes, WINDOW_BYTES);
	int count;

	if (copy_from_user(window, u64_to_user_ptr(args->schemas), bytes))
		return -EFAULT;
	if (fatal_signal_pending(current) || ktrace_switch_lock(producer))
		return -EINTR;
	count = register_window(producer, args, window, bytes, ids);
	mutex_unlock(&producer->lock);
	if (count < 0)
		return count;
	if (copy_to_user(u64_to_user_ptr(args->ids), ids, count * sizeof(*ids)))
		return -EFAULT;
	args->ids += count * sizeof(*ids);
	cond_resched();
	return 0;
}

static int call_register(struct ktrace_producer *producer, struct ktrace_call_register *args)
{
	u32 bytes = round_up(min_t(u32, args->bytes, WINDOW_BYTES), 8);
	int error = 0;
	void *window;

	window = kvmalloc(bytes + min_t(u32, args->count, WINDOW_IDS) * sizeof(s32), GFP_KERNEL);
	if (!window)
		return -ENOMEM;
	while (args->count && !error)
		error = register_some(producer, args, window, window + bytes);
	kvfree(window);
	return error;
}

static int call_rules(struct ktrace_producer *producer, const struct ktrace_call_rules *args)
{
	struct ktrace_rules rules;
	int error;

	if (args->flags & ~KTRACE_CALL_RULES_STARTUP)
		return -EINVAL;
	error = ktrace_rules_from_user(&rules, args->rules, args->bytes);
	if (error)
		return error;
	error = ktrace_switch_add_own(producer, &rules, args->flags & KTRACE_CALL_RULES_STARTUP);
	kvfree(rules.data);
	return error;
}

/*
 * While tracefs listens every event is a call, and opening user memory costs more than copying it.
 * So this takes the head and what follows it in one go. Returns how many bytes it got.
 */
static u32 fetch(union any_call *args, const u64 __user *user)
{
	/* Indexing the array itself would let UBSAN make a call while user memory is open. */
	u64 *words = args->words;
	u32 i = 0, count;

	if (!user_read_access_begin(user, sizeof(*args)))
		return 0;
	unsafe_get_user(words[0], user, done);
	count = clamp_t(u32, args->head.size, sizeof(args->head), sizeof(*args)) / sizeof(u64);
	for (i = 1; i < count; i++)
		unsafe_get_user(words[i], user + i, done);
done:
	user_read_access_end();
	return i * sizeof(u64);
}

#define SIZES(type, last)                             \
	{                                             \
		sizeof(type), offsetofend(type, last) \
	}

static int dispatch(struct ktrace_producer *producer, union any_call *args, u32 fetched,
		    void __user *user)
{
	/* Each struct's size now, and in its first release. */
	static const struct {
		u32 size, least;
	} sizes[] = {
		[KTRACE_CALL_THREAD] = SIZES(struct ktrace_call_thread, comm),
		[KTRACE_CALL_REGISTER] = SIZES(struct ktrace_call_register, count),
		[KTRACE_CALL_RULES] = SIZES(struct ktrace_call_rules, flags),
		[KTRACE_CALL_TEXT] = SIZES(struct ktrace_call_text, values),
	};
	u32 op = args->head.op;
	int error;

	if (!op || op >= ARRAY_SIZE(sizes))
		return -EOPNOTSUPP;
	op = array_index_nospec(op, ARRAY_SIZE(sizes));
	if (args->head.size != sizes[op].size || fetched != sizes[op].size) {
		error = ktrace_args_copy(args, min_t(size_t, sizes[op].size, sizeof(*args)),
					 sizes[op].least, user);
		if (error)
			return error;
		/* The program may have changed it since it was checked. */
		args->head.producer = producer->info.id;
	}

	switch (op) {
	case KTRACE_CALL_THREAD:
		return call_thread(producer, &args->thread, user);
	case KTRACE_CALL_REGISTER:
		return call_register(producer, &args->schemas);
	case KTRACE_CALL_RULES:
		return call_rules(producer, &args->rules);
	default:
		return ktrace_tracefs_emit(producer, &args->text);
	}
}

static int acknowledge(struct ktrace_call __user *user, int result)
{
	if (!user_write_access_begin(user, sizeof(*user)))
		return -EFAULT;
	unsafe_put_user(result, &user->result, fault);
	unsafe_put_user(KTRACE_CALL_ACK, &user->ack, fault);
	user_write_access_end();
	return 0;
fault:
	user_write_access_end();
	return -EFAULT;
}

/*
 * The acknowledgement tells the program that its descriptor is still this producer's. So every call
 * for this producer gets one, however it went, and no other does.
 */
int ktrace_call(struct ktrace_producer *producer, void __user *user)
{
	union any_call args;
	u32 fetched = fetch(&args, user);

	if (fetched < sizeof(args.head))
		return -EFAULT;
	if (args.head.size < sizeof(args.head))
		return -EINVAL;
	if (args.head.producer != producer->info.id)
		return -EBADF;
	return acknowledge(user, dispatch(producer, &args, fetched, user));
}
