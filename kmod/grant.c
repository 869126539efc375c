// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "args.h"
#include "producer.h"

/* A producer's list holds its user's rules and those for everybody, so each gets half. */
#define MAX_BYTES (KTRACE_MAX_RULE_BYTES / 2)

/* With neither, every producer. With both, those that either names. */
struct scope {
	struct pid *pid;
	u64 producer;
};

struct grant {
	struct list_head link;
	struct scope scope;
	const struct ktrace_lease *lease;
	struct ktrace_rules rules; /* never empty, and all with one stamp */
};

/* Its lock nests inside a user's. Users only read it, and allocate nothing meanwhile. */
static struct ktrace_grants everybody = {
	.lock = __RWSEM_INITIALIZER(everybody.lock),
	.list = LIST_HEAD_INIT(everybody.list),
};

void ktrace_grants_init(struct ktrace_grants *grants)
{
	init_rwsem(&grants->lock);
	INIT_LIST_HEAD(&grants->list);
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

/* Whether no producer can ever be in @scope again: orphans do not descend from a dead parent. */
static bool scope_is_spent(const struct scope *scope)
{
	struct ktrace_producer *producer;

	if (scope_is_all(scope) || (scope->pid && pid_has_task(scope->pid, PIDTYPE_PID)))
		return false;
	ktrace_for_each_producer(producer) {
		if (!ktrace_producer_is_dead(producer) && scope_covers(scope, producer)) {
			ktrace_producer_put(producer);
			return false;
		}
	}
	return true;
}

static int scope_get(struct scope *scope, const struct ktrace_rules_args *args,
		     struct ktrace_caller caller)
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

static void grant_free(struct grant *grant)
{
	list_del(&grant->link);
	put_pid(grant->scope.pid);
	kvfree(grant->rules.data);
	kfree(grant);
}

static bool grant_is_reset(const struct grant *grant, const struct scope *reset)
{
	if (!reset || grant->lease)
		return false;
	return scope_is_all(reset) || (reset->pid && grant->scope.pid == reset->pid) ||
	       (reset->producer && grant->scope.producer == reset->producer);
}

/* Whether @newer applies wherever @old does, and for as long. */
static bool grant_outlasts(const struct grant *newer, const struct grant *old)
{
	if (newer->lease && newer->lease != old->lease)
		return false;
	return scope_is_all(&newer->scope) ||
	       (newer->scope.pid == old->scope.pid && newer->scope.producer == old->scope.producer);
}

/* Also gives memory back, or the limit on rules would not bound it. */
static void grant_prune(struct grant *grant, const struct ktrace_rules *newer)
{
	struct ktrace_rules *rules = &grant->rules;
	void *data;

	ktrace_rules_prune(rules, newer);
	if (!rules->bytes) {
		grant_free(grant);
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

static bool grants_have_room(struct ktrace_grants *grants, const struct grant *newer,
			     const struct scope *reset)
{
	u32 bytes = newer->rules.bytes;
	struct grant *grant, *next;

	list_for_each_entry_safe(grant, next, &grants->list, link) {
		if (scope_is_spent(&grant->scope))
			grant_free(grant);
		else if (grant_is_reset(grant, reset))
			continue;
		else if (grant_outlasts(newer, grant))
			bytes += ktrace_rules_surviving(&grant->rules, &newer->rules);
		else
			bytes += grant->rules.bytes;
	}
	return bytes <= MAX_BYTES;
}

/* Takes over @newer, also if it fails. Then nothing has changed. */
static int grants_add(struct ktrace_grants *grants, struct grant *newer, const struct scope *reset)
{
	struct grant *grant, *next;
	struct ktrace_rule *rule;
	int error = -E2BIG;
	u64 stamp;

	down_write(&grants->lock);
	if (grants_have_room(grants, newer, reset)) {
		list_for_each_entry_safe(grant, next, &grants->list, link) {
			if (grant_is_reset(grant, reset))
				grant_free(grant);
			else if (grant_outlasts(newer, grant))
				grant_prune(grant, &newer->rules);
		}
		stamp = ktime_get_ns();
		ktrace_rules_for_each(rule, &newer->rules)
			rule->stamp = stamp;
		list_add_tail(&newer->link, &grants->list);
		error = 0;
	}
	if (error || !newer->rules.bytes)
		grant_free(newer);
	up_write(&grants->lock);
	return error;
}

/* Drops what @reset resets and what @lease holds; either may be NULL. True if there was any. */
static bool grants_drop(struct ktrace_grants *grants, const struct scope *reset,
			const struct ktrace_lease *lease)
{
	struct grant *grant, *next;
	bool dropped = false;

	down_write(&grants->lock);
	list_for_each_entry_safe(grant, next, &grants->list, link) {
		if (grant_is_reset(grant, reset) || (lease && grant->lease == lease)) {
			grant_free(grant);
			dropped = true;
		}
	}
	up_write(&grants->lock);
	return dropped;
}

/* For the producers of @account, or of everybody for NULL. No list's lock is held meanwhile. */
static int refresh(struct ktrace_account *account, const struct scope *scope)
{
	struct ktrace_producer *producer;
	int error = 0;

	ktrace_for_each_producer(producer) {
		if ((account && producer->account != account) ||
		    ktrace_producer_is_dead(producer) || !scope_covers(scope, producer))
			continue;
		error = ktrace_switch_refresh(producer) ?: error;
		if (error == -ETIME && (account || fatal_signal_pending(current))) {
			ktrace_producer_put(producer);
			break;
		}
	}
	return error;
}

static struct grant *grant_create(const struct ktrace_rules_args *args, const struct scope *scope,
				  const struct ktrace_lease *lease)
{
	struct grant *grant = kzalloc(sizeof(*grant), GFP_KERNEL_ACCOUNT);
	int error;

	if (!grant)
		return ERR_PTR(-ENOMEM);
	error = ktrace_args_get_rules(&grant->rules, args->rules, args->bytes);
	if (error) {
		kfree(grant);
		return ERR_PTR(error);
	}
	INIT_LIST_HEAD(&grant->link);
	grant->scope = (struct scope){ get_pid(scope->pid), scope->producer };
	grant->lease = args->flags & KTRACE_RULES_LEASE ? lease : NULL;
	return grant;
}

static void reset_users(const struct scope *reset)
{
	struct ktrace_account *account;
	unsigned long cursor = 0;

	while ((account = ktrace_account_next(&cursor)))
		grants_drop(&account->grants, reset, NULL);
}

/* A lease remembers where its grants are, so that ending it waits for no other user's lock. */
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
int ktrace_grants_change(const struct ktrace_rules_args *args, struct ktrace_lease *lease)
{
	struct ktrace_caller caller = ktrace_caller_current();
	struct scope scope = {}, all = {}, *reset = NULL;
	struct ktrace_account *account = NULL;
	struct grant *grant;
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
	error = scope_get(&scope, args, caller);
	if (error)
		return error;
	grant = grant_create(args, &scope, lease);
	error = PTR_ERR_OR_ZERO(grant);
	if (!error)
		error = grants_add(account ? &account->grants : &everybody, grant, reset);
	if (!error && reset && caller.perfmon)
		reset_users(reset);
	/* A grant that was reset may have named a producer besides this scope. */
	if (!error)
		error = refresh(account, reset ? &all : &scope);
	put_pid(scope.pid);
	return error;
}

void ktrace_grants_end_lease(const struct ktrace_lease *lease)
{
	struct scope all = {};

	if (lease->account && grants_drop(&lease->account->grants, NULL, lease))
		refresh(lease->account, &all);
	if (lease->for_everybody && grants_drop(&everybody, NULL, lease))
		refresh(NULL, &all);
}

static u64 grant_stamp(const struct grant *grant)
{
	return ktrace_rules_next(&grant->rules, NULL)->stamp;
}

/* Returns the bytes of the grants for @producer, and unless @to is NULL copies them by stamp. */
static u32 gather(struct ktrace_producer *producer, const struct list_head *user, void *to)
{
	const struct list_head *common = &everybody.list;
	struct grant *a = list_first_entry(user, struct grant, link);
	struct grant *b = list_first_entry(common, struct grant, link);
	u32 bytes = 0;

	for (;;) {
		bool more_a = !list_entry_is_head(a, user, link);
		bool more_b = !list_entry_is_head(b, common, link);
		struct grant *grant;

		if (more_a && (!more_b || grant_stamp(a) <= grant_stamp(b))) {
			grant = a;
			a = list_next_entry(a, link);
		} else if (more_b) {
			grant = b;
			b = list_next_entry(b, link);
		} else {
			return bytes;
		}
		if (!scope_covers(&grant->scope, producer))
			continue;
		if (to)
			memcpy(to + bytes, grant->rules.data, grant->rules.bytes);
		bytes += grant->rules.bytes;
	}
}

/* Returns the bytes that @producer's list needs, and fills @into only if it has that room. */
u32 ktrace_grants_collect(struct ktrace_producer *producer, struct ktrace_rules *into)
{
	struct ktrace_grants *user = &producer->account->grants;
	const struct list_head *list = &user->list;
	LIST_HEAD(none);
	u32 bytes;

	if (ktrace_origin_is_privileged(&producer->origin))
		list = &none;
	down_read(&user->lock);
	down_read(&everybody.lock);
	bytes = gather(producer, list, NULL);
	if (bytes <= into->room)
		into->bytes = gather(producer, list, into->data);
	up_read(&everybody.lock);
	up_read(&user->lock);
	return bytes;
}

void ktrace_grants_exit(void)
{
	struct scope all = {};

	reset_users(&all);
	grants_drop(&everybody, &all, NULL);
}
