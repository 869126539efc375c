// SPDX-License-Identifier: GPL-2.0-only
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "args.h"
#include "call.h"
#include "text.h"

/* Schemas pass through a window, so that no lock is held while user memory is touched. */
#define WINDOW_BYTES (2 * KTRACE_MAX_SCHEMA)
#define WINDOW_IDS (WINDOW_BYTES / sizeof(struct ktrace_schema))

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

static int call_thread(struct ktrace_producer *producer, struct ktrace_call_thread __user *user)
{
	struct ktrace_call_thread args;
	int error = ktrace_args_get(&args, sizeof(args), user);

	if (error)
		return error;
	free_dead_claims(producer);
	args.pid = task_tgid_nr(current);
	args.tid = task_pid_nr(current);
	get_task_comm(args.comm, current);
	return copy_to_user(user, &args, sizeof(args)) ? -EFAULT : 0;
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
	if (fatal_signal_pending(current) || mutex_lock_killable(&producer->lock))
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

static int call_register(struct ktrace_producer *producer, const void __user *user)
{
	struct ktrace_call_register args;
	void *window;
	u32 bytes;
	int error;

	error = ktrace_args_get(&args, sizeof(args), user);
	if (error)
		return error;
	bytes = round_up(min_t(u32, args.bytes, WINDOW_BYTES), 8);
	window = kvmalloc(bytes + min_t(u32, args.count, WINDOW_IDS) * sizeof(s32), GFP_KERNEL);
	if (!window)
		return -ENOMEM;
	while (args.count && !error)
		error = register_some(producer, &args, window, window + bytes);
	kvfree(window);
	return error;
}

static int call_rules(struct ktrace_producer *producer, const void __user *user)
{
	struct ktrace_call_rules args;
	struct ktrace_rules rules;
	int error;

	error = ktrace_args_get(&args, sizeof(args), user);
	if (error)
		return error;
	if (args.flags & ~KTRACE_CALL_RULES_STARTUP)
		return -EINVAL;
	error = ktrace_args_get_rules(&rules, args.rules, args.bytes);
	if (error)
		return error;
	error = ktrace_switch_add_own(producer, &rules, args.flags & KTRACE_CALL_RULES_STARTUP);
	kvfree(rules.data);
	return error;
}

static int dispatch(struct ktrace_producer *producer, u32 op, void __user *user)
{
	switch (op) {
	case KTRACE_CALL_THREAD:
		return call_thread(producer, user);
	case KTRACE_CALL_REGISTER:
		return call_register(producer, user);
	case KTRACE_CALL_RULES:
		return call_rules(producer, user);
	case KTRACE_CALL_TEXT:
		return ktrace_text_emit(producer, user);
	default:
		return -EOPNOTSUPP;
	}
}

/*
 * The acknowledgement tells the program that its descriptor is still this producer's. So every call
 * for this producer gets one, however it went, and no other does.
 */
int ktrace_call(struct ktrace_producer *producer, struct ktrace_call __user *user)
{
	struct ktrace_call call;
	int result;

	if (copy_from_user(&call, user, sizeof(call)))
		return -EFAULT;
	if (call.size < sizeof(call))
		return -EINVAL;
	if (call.producer != producer->info.id)
		return -EBADF;
	result = dispatch(producer, call.op, user);
	if (put_user(result, &user->result) || put_user(KTRACE_CALL_ACK, &user->ack))
		return -EFAULT;
	return 0;
}
