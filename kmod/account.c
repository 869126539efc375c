// SPDX-License-Identifier: GPL-2.0-only
#include <linux/capability.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>
#include <linux/xarray.h>

#include "account.h"

static unsigned int user_producers = CONFIG_KTRACE_USER_PRODUCERS;
module_param(user_producers, uint, 0644);
MODULE_PARM_DESC(user_producers, "Live producers that one user may have");

static unsigned int user_mb = CONFIG_KTRACE_USER_MB;
module_param(user_mb, uint, 0644);
MODULE_PARM_DESC(user_mb, "Address space that one user's live producers may reserve, in MiB");

/* The limit that the module chose at load, or 0 if it was given one. */
static unsigned int scaled_mb;

static DEFINE_XARRAY(accounts);

void ktrace_accounts_init(void)
{
	if (user_mb)
		return;
	scaled_mb = totalram_pages() / 2 / (SZ_1M / PAGE_SIZE);
	user_mb = scaled_mb;
}

/* A process that may lock all of memory anyway is held only to a limit that an operator chose. */
static u64 caller_quota(void)
{
	unsigned int mb = READ_ONCE(user_mb);

	if (mb && mb == scaled_mb && ns_capable_noaudit(&init_user_ns, CAP_IPC_LOCK))
		return U64_MAX;
	return (u64)mb * SZ_1M;
}

/* Returns NULL if there is no memory. */
struct ktrace_account *ktrace_account_get(kuid_t uid)
{
	struct ktrace_account *account = xa_load(&accounts, __kuid_val(uid)), *old;

	if (account)
		return account;
	account = kzalloc(sizeof(*account), GFP_KERNEL_ACCOUNT);
	if (!account)
		return NULL;
	spin_lock_init(&account->lock);
	ktrace_rulesets_init(&account->rulesets);
	INIT_LIST_HEAD(&account->dead);
	INIT_LIST_HEAD(&account->holder_link);
	old = xa_cmpxchg(&accounts, __kuid_val(uid), NULL, account, GFP_KERNEL);
	if (!old)
		return account;
	kfree(account);
	return xa_is_err(old) ? NULL : old;
}

/* Walks all accounts, from a @cursor of 0. */
struct ktrace_account *ktrace_account_next(unsigned long *cursor)
{
	struct ktrace_account *account = xa_find(&accounts, cursor, ULONG_MAX, XA_PRESENT);

	++*cursor;
	return account;
}

/* The whole size counts from the start, so that no page fault ever meets a limit. */
int ktrace_account_charge(struct ktrace_account *account, u64 bytes)
{
	u64 quota = caller_quota();
	int error = -EDQUOT;

	spin_lock(&account->lock);
	if (account->producers < READ_ONCE(user_producers) &&
	    account->live_bytes + bytes <= quota) {
		account->producers++;
		account->live_bytes += bytes;
		error = 0;
	}
	spin_unlock(&account->lock);
	return error;
}

void ktrace_account_refund(struct ktrace_account *account, u32 producers, u64 bytes)
{
	spin_lock(&account->lock);
	account->producers -= producers;
	account->live_bytes -= bytes;
	spin_unlock(&account->lock);
}

void ktrace_account_status(struct ktrace_account *account, struct ktrace_status_args *status)
{
	spin_lock(&account->lock);
	status->producers = account->producers;
	status->live_bytes = account->live_bytes;
	spin_unlock(&account->lock);
	status->max_producers = READ_ONCE(user_producers);
	status->max_live_bytes = (u64)READ_ONCE(user_mb) * SZ_1M;
}

void ktrace_accounts_exit(void)
{
	struct ktrace_account *account;
	unsigned long uid;

	xa_for_each(&accounts, uid, account)
		kfree(account);
	xa_destroy(&accounts);
}
