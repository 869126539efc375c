// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

#include "account.h"
#include "dead.h"
#include "device.h"
#include "listen.h"
#include "missed.h"
#include "producer.h"

static int __init ktrace_init(void)
{
	ktrace_accounts_init();
	ktrace_producers_init();
	ktrace_listen_init();
	return ktrace_device_init();
}

/* Each descriptor pins the module, so only dead producers are left. */
static void __exit ktrace_exit(void)
{
	ktrace_device_exit();
	ktrace_listen_exit();
	ktrace_dead_exit();
	ktrace_rulesets_exit();
	ktrace_missed_exit();
	ktrace_accounts_exit();
	/* For ktrace_dumpable_put(). */
	rcu_barrier();
}

module_init(ktrace_init);
module_exit(ktrace_exit);

MODULE_DESCRIPTION("Tracing for virtual machine monitors");
MODULE_LICENSE("GPL");
#ifdef KTRACE_VERSION
MODULE_VERSION(KTRACE_VERSION);
#endif
