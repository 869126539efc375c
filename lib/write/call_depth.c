// SPDX-License-Identifier: MIT
/* The scopes of KTRACE_FUNCTION(), which heed the rule func:depth=N. All of this is async-signal-safe. */
#include "common/function_rules.h"
#include "site.h"
#include "thread.h"

static __u32 limit = UINT32_MAX;
static __u64 known_stamp;

/* Changes with the rules, and with the producer. */
static __u64 rules_stamp(void)
{
	const struct ktrace_rule_list *own = ktrace_area(KTRACE_AREA_OWN_RULES);
	const struct ktrace_rule_list *tool = ktrace_area(KTRACE_AREA_TOOL_RULES);

	return (ktrace_producer.id << 32) + ktrace_load(&own->sequence) +
	       ktrace_load(&tool->sequence);
}

/* A site never waits: while another thread is here, the old limit holds. */
static __attribute__((noinline, cold)) void read_limit(__u64 stamp)
{
	static __u64 memory[2][KTRACE_MAX_RULE_BYTES / 8];
	static __u16 holder; /* its process's generation, so that no child finds it held */
	struct ktrace_rules own = { .data = memory[0], .room = KTRACE_MAX_RULE_BYTES };
	struct ktrace_rules tool = { .data = memory[1], .room = KTRACE_MAX_RULE_BYTES };
	struct ktrace_function_choice choice;
	int saved_errno = errno;
	__u16 generation = ktrace_thread_identity();

	errno = saved_errno;
	if (__atomic_exchange_n(&holder, generation, __ATOMIC_ACQUIRE) == generation)
		return;
	if (ktrace_try_copy_both_rules(&own, &tool)) {
		ktrace_function_choice(&choice, &own, &tool);
		ktrace_store(&limit, choice.depth ?: UINT32_MAX);
	}
	/* A list that was being changed gets a new sequence when that is done. */
	ktrace_store(&known_stamp, stamp);
	__atomic_store_n(&holder, 0, __ATOMIC_RELEASE);
}

struct ktrace_call_span ktrace_begin_call(const struct ktrace_site *site)
{
	struct ktrace_call_span call = { .outer_depth = ktrace_thread.call_depth };
	__u64 stamp = rules_stamp();

	if (ktrace_unlikely(stamp != ktrace_load(&known_stamp)))
		read_limit(stamp);
	if (call.outer_depth < ktrace_load(&limit))
		call.span = ktrace_begin0(site);
	if (call.span)
		ktrace_thread.call_depth = call.outer_depth + 1;
	return call;
}

/* Setting the depth, and not lowering it, makes up for inner ends that longjmp() has skipped. */
void ktrace_end_call(struct ktrace_call_span call)
{
	ktrace_thread.call_depth = call.outer_depth;
	ktrace_end0(call.span);
}
