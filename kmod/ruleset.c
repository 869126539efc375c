// SPDX-License-Identifier: GPL-2.0-only
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "producer.h"

/* A producer's list holds its user's rules and those for everybody, so each gets half. */
#define MAX_BYTES (KTRACE_MAX_RULE_BYTES / 2)

/* With neither, every producer. With both, those that either names. */
struct scope {
	struct pid *pid;
	u64 producer;
};

struct ruleset {
	struct list_head link;
	struct scope scope;
	struct ktrace_rights author; /* the rules reach only what it may read */
	const struct ktrace_lease *lease;
	struct ktrace_rules rules; /* never empty, and all with one stamp */
};

/* Users only read it, and allocate nothing meanwhile. */
static struct ktrace_rulesets everybody = {
	.lock = __RWSEM_INITIALIZER(everybody.lock),
	.list = LIST_HEAD_INIT(everybody.list),
};

static void catch_up(struct work_struct *work);
static DECLARE_WORK(catch_up_work, catch_up);

/* Copies and checks a list. On success the caller must kvfree() its data. */
int ktrace_rules_from_user(struct ktrace_rules *rules, u64 from, u32 bytes)
{
	int error;

	if (bytes > KTRACE_MAX_RULE_BYTES)
		return -E2BIG;
	rules->bytes = bytes;
	rules->room = bytes;
	rules->data = kvmalloc(bytes, GFP_KERNEL_ACCOUNT);
	if (!rules->data)
		return -ENOMEM;
	if (copy_from_user(rules->data, u64_to_user_ptr(from), bytes))
		error = -EFAULT;
	else
		error = ktrace_rules_check(rules);
	if (error)
		kvfree(rules->data);
	return error;
}

void ktrace_rulesets_init(struct ktrace_rulesets *rulesets)
{
	init_rwsem(&rulesets->lock);
	INIT_LIST_HEAD(&rulesets->list);
}

static bool scope_is_all(const struct scope *scope)
{
	return !scope->pid && !scope->producer;
}

static bool scope_covers(const struct scope *scope, struct ktrace_producer *producer)
{
	return scope_is_all(scope) || scope->producer == producer->info.id ||
	       (scope->pid && ktrace_origin_descends(&producer->origin, scope->pid));
}

/*
 * Whether a ruleset can never apply again: its author's PID namespace has ended, or all that it
 * names has. Orphans do not descend from a dead parent.
 */
static bool ruleset_is_spent(const struct ruleset *ruleset)
{
	const struct scope *scope = &ruleset->scope;
	struct ktrace_producer *producer;

	if ((READ_ONCE(ruleset->author.pid_ns->pid_allocated) & PIDNS_ADDING) &&
	    (scope_is_all(scope) || (scope->pid && pid_has_task(scope->pid, PIDTYPE_PID))))
		return false;
	ktrace_for_each_producer(producer) {
		if (!ktrace_producer_is_dead(producer) && scope_covers(scope, producer) &&
		    ktrace_rights_cover(&ruleset->author, &producer->origin.rights)) {
			ktrace_producer_put(producer);
			return false;
		}
	}
	return true;
}

static int scope_get(struct scope *scope, const struct ktrace_rules_args *args,
		     const struct ktrace_rights *caller)
{
	struct ktrace_producer *producer;
	struct task_struct *task;

	if (args->producer) {
		producer = ktrace_producer_find(args->producer, caller);
		if (IS_ERR(producer))
			return PTR_ERR(producer);
		ktrace_producer_put(producer);
		scope->producer = args->producer;
	}
	if (!args->pid)
		return 0;
	rcu_read_lock();
	task = pid_task(find_vpid(args->pid), PIDTYPE_PID);
	if (task)
		scope->pid = get_task_pid(task, PIDTYPE_TGID);
	rcu_read_unlock();
	return scope->pid ? 0 : -ESRCH;
}

static bool ruleset_reaches(const struct ruleset *ruleset, struct ktrace_producer *producer)
{
	return scope_covers(&ruleset->scope, producer) &&
	       ktrace_origin_admits(&producer->origin, &ruleset->author);
}

static void ruleset_free(struct ruleset *ruleset)
{
	list_del(&ruleset->link);
	put_pid(ruleset->scope.pid);
	ktrace_rights_release(&ruleset->author);
	kvfree(ruleset->rules.data);
	kfree(ruleset);
}

static bool ruleset_is_reset(const struct ruleset *ruleset, const struct scope *reset)
{
	struct ktrace_rights caller;

	if (!reset || ruleset->lease)
		return false;
	caller = ktrace_rights_current();
	if (!ktrace_rights_cover(&caller, &ruleset->author))
		return false;
	return scope_is_all(reset) || (reset->pid && ruleset->scope.pid == reset->pid) ||
	       (reset->producer && ruleset->scope.producer == reset->producer);
}

/* Whether @newer applies wherever @old does, and for as long. */
static bool ruleset_outlasts(const struct ruleset *newer, const struct ruleset *old)
{
	if (newer->lease && newer->lease != old->lease)
		return false;
	if (!ktrace_rights_cover(&newer->author, &old->author))
		return false;
	return scope_is_all(&newer->scope) ||
	       (newer->scope.pid == old->scope.pid && newer->scope.producer == old->scope.producer);
}

/* Also gives memory back, or the limit on rules would not bound it. */
static void ruleset_prune(struct ktrace_rulesets *rulesets, struct ruleset *ruleset,
			  const struct ktrace_rules *newer)
{
	struct ktrace_rules *rules = &ruleset->rules;
	u32 caps = ktrace_rules_count_caps(rules);
	void *data;

	ktrace_rules_prune(rules, newer);
	/* The plain rule that replaces a cap does not undo it. */
	rulesets->drops += ktrace_rules_count_caps(rules) != caps;
	if (!rules->bytes) {
		ruleset_free(ruleset);
		return;
	}
	if (rules->bytes > rules->room / 2)
		return;
	data = kvmalloc(rules->bytes, GFP_KERNEL_ACCOUNT);
	if (!data)
		return;
	memcpy(data, rules->data, rules->bytes);
	kvfree(rules->data);
	rules->data = data;
	rules->room = rules->bytes;
}

static bool rulesets_have_room(struct ktrace_rulesets *rulesets, const struct ruleset *newer,
			       const struct scope *reset)
{
	u32 bytes = newer->rules.bytes;
	struct ruleset *ruleset, *next;

	list_for_each_entry_safe(ruleset, next, &rulesets->list, link) {
		if (ruleset_is_spent(ruleset))
			ruleset_free(ruleset);
		else if (ruleset_is_reset(ruleset, reset))
			continue;
		else if (ruleset_outlasts(newer, ruleset))
			bytes += ktrace_rules_surviving(&ruleset->rules, &newer->rules);
		else
			bytes += ruleset->rules.bytes;
	}
	return bytes <= MAX_BYTES;
}

/* Takes over @newer, also if it fails. Then nothing has changed. */
static int rulesets_add(struct ktrace_rulesets *rulesets, struct ruleset *newer,
			const struct scope *reset)
{
	struct ruleset *ruleset, *next;
	struct ktrace_rule *rule;
	int error = -E2BIG;
	u64 stamp;

	if (down_write_killable(&rulesets->lock)) {
		ruleset_free(newer);
		return -EINTR;
	}
	if (rulesets_have_room(rulesets, newer, reset)) {
		rulesets->drops += !!reset;
		list_for_each_entry_safe(ruleset, next, &rulesets->list, link) {
			if (ruleset_is_reset(ruleset, reset))
				ruleset_free(ruleset);
			else if (ruleset_outlasts(newer, ruleset))
				ruleset_prune(rulesets, ruleset, &newer->rules);
		}
		stamp = ktime_get_ns();
		ktrace_rules_for_each(rule, &newer->rules)
			rule->stamp = stamp;
		list_add_tail(&newer->link, &rulesets->list);
		error = 0;
	}
	if (error || !newer->rules.bytes)
		ruleset_free(newer);
	up_write(&rulesets->lock);
	return error;
}

/*
 * Drops what @reset resets and what @lease holds; either may be NULL. Returns whether there was any,
 * or -EINTR. A lease must not outlive its descriptor, so only a reset can be killed.
 */
static int rulesets_drop(struct ktrace_rulesets *rulesets, const struct scope *reset,
			 const struct ktrace_lease *lease)
{
	struct ruleset *ruleset, *next;
	bool dropped = false;

	if (lease)
		down_write(&rulesets->lock);
	else if (down_write_killable(&rulesets->lock))
		return -EINTR;
	list_for_each_entry_safe(ruleset, next, &rulesets->list, link) {
		if (ruleset_is_reset(ruleset, reset) || (lease && ruleset->lease == lease)) {
			ruleset_free(ruleset);
			dropped = true;
		}
	}
	rulesets->drops += dropped;
	up_write(&rulesets->lock);
	return dropped;
}

/* Here and below, an @account of NULL stands for the rulesets for everybody. */
static enum ktrace_source source_of(const struct ktrace_account *account)
{
	return account ? KTRACE_SOURCE_USER : KTRACE_SOURCE_PERFMON;
}

static bool is_subject(struct ktrace_producer *producer, const struct ktrace_account *account)
{
	return (!account || producer->account == account) && !ktrace_producer_is_dead(producer);
}

static void invalidate(const struct ktrace_account *account, const struct scope *scope)
{
	struct ktrace_producer *producer;

	ktrace_for_each_producer(producer) {
		if (is_subject(producer, account) && scope_covers(scope, producer))
			ktrace_switch_invalidate(producer, source_of(account));
	}
}

/* With a @deadline in jiffies it waits for no lock, and starts nothing after that time. */
static int update_one(struct ktrace_producer *producer, enum ktrace_source source,
		      const unsigned long *deadline)
{
	int error;

	if (!ktrace_switch_is_stale(producer, source))
		return 0;
	if (deadline) {
		if (time_after(jiffies, *deadline) || !mutex_trylock(&producer->lock))
			return -EINTR;
	} else if (fatal_signal_pending(current) || mutex_lock_killable(&producer->lock)) {
		return -EINTR;
	}
	error = ktrace_switch_update(producer, source);
	mutex_unlock(&producer->lock);
	return error;
}

/* Brings the lists from @source up to date. What the caller cannot wait for is left to a worker. */
static int update(const struct ktrace_account *account, enum ktrace_source source,
		  const unsigned long *deadline)
{
	struct ktrace_producer *producer;
	int result = 0, error;

	ktrace_for_each_producer(producer) {
		error = is_subject(producer, account) ? update_one(producer, source, deadline) : 0;
		if (error == -EINTR)
			queue_work(system_dfl_wq, &catch_up_work);
		result = error ?: result;
	}
	return result;
}

static void catch_up(struct work_struct *work)
{
	update(NULL, KTRACE_SOURCE_PERFMON, NULL);
	update(NULL, KTRACE_SOURCE_USER, NULL);
}

/* Returns -ETIME if a user's new ruleset is too slow for a producer that it would reach. */
static int check_cost(const struct ktrace_account *account, const struct ruleset *ruleset)
{
	struct ktrace_producer *producer;
	int error = 0;

	ktrace_for_each_producer(producer) {
		if (!error && is_subject(producer, account) && ruleset_reaches(ruleset, producer))
			error = ktrace_switch_check(producer, &ruleset->rules);
	}
	return error;
}

static struct ruleset *ruleset_create(const struct ktrace_rules_args *args,
				      const struct scope *scope, const struct ktrace_rights *author,
				      const struct ktrace_lease *lease)
{
	struct ruleset *ruleset = kzalloc(sizeof(*ruleset), GFP_KERNEL_ACCOUNT);
	int error;

	if (!ruleset)
		return ERR_PTR(-ENOMEM);
	error = ktrace_rules_from_user(&ruleset->rules, args->rules, args->bytes);
	if (error) {
		kfree(ruleset);
		return ERR_PTR(error);
	}
	INIT_LIST_HEAD(&ruleset->link);
	ktrace_rights_hold(&ruleset->author, author);
	ruleset->scope = (struct scope){ get_pid(scope->pid), scope->producer };
	ruleset->lease = args->flags & KTRACE_RULES_LEASE ? lease : NULL;
	return ruleset;
}

static int reset_users(const struct scope *reset)
{
	struct ktrace_account *account;
	unsigned long cursor = 0;
	struct scope all = {};
	int dropped = 0, error;

	while (dropped >= 0 && (account = ktrace_account_next(&cursor))) {
		dropped = rulesets_drop(&account->rulesets, reset, NULL);
		if (dropped > 0)
			invalidate(account, &all);
	}
	error = update(NULL, KTRACE_SOURCE_USER, NULL);
	/* A user's rules that are too slow are that user's affair. */
	return dropped < 0 ? dropped : error == -ETIME ? 0 : error;
}

/* A lease remembers where its rulesets are, so that ending it waits for no other user's lock. */
static int lease_bind(struct ktrace_lease *lease, struct ktrace_account *account)
{
	struct ktrace_account *bound;

	if (!account) {
		WRITE_ONCE(lease->for_everybody, true);
		return 0;
	}
	bound = cmpxchg(&lease->account, NULL, account);
	return !bound || bound == account ? 0 : -EBUSY;
}

/* KTRACE_IOC_RULES. When it returns, the producers that it covers have been switched. */
int ktrace_rulesets_change(const struct ktrace_rules_args *args, struct ktrace_lease *lease)
{
	struct ktrace_rights caller = ktrace_rights_current();
	struct scope scope = {}, all = {}, *reset = NULL;
	struct ktrace_account *account = NULL;
	struct ruleset *ruleset;
	int error;

	if (args->flags & KTRACE_RULES_RESET)
		reset = &scope;
	if (!caller.perfmon) {
		account = ktrace_account_get(caller.uid);
		if (!account)
			return -ENOMEM;
	}
	if (args->flags & KTRACE_RULES_LEASE) {
		error = lease_bind(lease, account);
		if (error)
			return error;
	}
	error = scope_get(&scope, args, &caller);
	if (error)
		return error;
	ruleset = ruleset_create(args, &scope, &caller, lease);
	error = PTR_ERR_OR_ZERO(ruleset);
	if (error)
		goto put_pid;
	error = account ? check_cost(account, ruleset) : 0;
	if (error)
		ruleset_free(ruleset);
	else
		error = rulesets_add(account ? &account->rulesets : &everybody, ruleset, reset);
	if (error)
		goto put_pid;
	/* A ruleset that was reset may have named a producer besides this scope. */
	invalidate(account, reset ? &all : &scope);
	if (reset && !account)
		error = reset_users(reset);
	error = update(account, source_of(account), NULL) ?: error;
put_pid:
	put_pid(scope.pid);
	return error;
}

/* A process that is exiting cannot be killed, so this switches producers for a second at most. */
static void end_lease(const struct ktrace_lease *lease, struct ktrace_account *account)
{
	unsigned long deadline = jiffies + HZ;
	struct scope all = {};

	if (rulesets_drop(account ? &account->rulesets : &everybody, NULL, lease)) {
		invalidate(account, &all);
		update(account, source_of(account), &deadline);
	}
}

void ktrace_rulesets_end_lease(const struct ktrace_lease *lease)
{
	if (lease->account)
		end_lease(lease, lease->account);
	if (lease->for_everybody)
		end_lease(lease, NULL);
}

/* Overwrites @into, which has room for all of @list that reached the producer a moment ago. */
static bool copy_rules(struct ktrace_producer *producer, const struct list_head *list,
		       struct ktrace_rules *into)
{
	const struct ruleset *ruleset;
	bool changed = false;
	u32 bytes = 0;

	list_for_each_entry(ruleset, list, link) {
		const struct ktrace_rules *rules = &ruleset->rules;

		if (rules->bytes > into->room - bytes || !ruleset_reaches(ruleset, producer))
			continue;
		changed = changed || bytes + rules->bytes > into->bytes ||
			  memcmp(into->data + bytes, rules->data, rules->bytes);
		memcpy(into->data + bytes, rules->data, rules->bytes);
		bytes += rules->bytes;
	}
	changed |= bytes != into->bytes;
	into->bytes = bytes;
	return changed;
}

/* Puts @producer's rules from @source in the place of @into's. -ENOSPC asks for @found->bytes. */
int ktrace_rulesets_collect(struct ktrace_producer *producer, enum ktrace_source source,
			    struct ktrace_rules *into, struct ktrace_collected *found)
{
	struct ktrace_rulesets *rulesets = &everybody;
	const struct ruleset *ruleset;

	if (source == KTRACE_SOURCE_USER)
		rulesets = &producer->account->rulesets;
	if (down_read_killable(&rulesets->lock))
		return -EINTR;
	*found = (struct ktrace_collected){ .drops = rulesets->drops };
	list_for_each_entry(ruleset, &rulesets->list, link) {
		if (ruleset_reaches(ruleset, producer))
			found->bytes += ruleset->rules.bytes;
	}
	if (found->bytes <= into->room)
		found->changed = copy_rules(producer, &rulesets->list, into);
	up_read(&rulesets->lock);
	return found->bytes <= into->room ? 0 : -ENOSPC;
}

static void rulesets_free(struct ktrace_rulesets *rulesets)
{
	struct ruleset *ruleset, *next;

	list_for_each_entry_safe(ruleset, next, &rulesets->list, link)
		ruleset_free(ruleset);
}

void ktrace_rulesets_exit(void)
{
	struct ktrace_account *account;
	unsigned long cursor = 0;

	cancel_work_sync(&catch_up_work);
	while ((account = ktrace_account_next(&cursor)))
		rulesets_free(&account->rulesets);
	rulesets_free(&everybody);
}
