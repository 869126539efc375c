// SPDX-License-Identifier: MIT
/* Makes and judges edges, with no lock: threads that race get an edge each, which does no harm. */
#include "func.h"
#include "objects.h"

/* Where the call of __fentry__ ends at the latest: after endbr64 and a push, through the GOT. */
#define MAX_FENTRY_OFFSET 12

struct ktrace_edge ktrace_edges[KTRACE_EDGES];
__u32 ktrace_edge_buckets[KTRACE_EDGE_BUCKETS];

/* Edge 0 stands for none. */
static __u32 nr_edges = 1;

bool ktrace_edges_are_scarce(void)
{
	return ktrace_load(&nr_edges) > KTRACE_EDGES / 2;
}

static struct ktrace_edge *add_edge(uintptr_t pc, uintptr_t ret, uintptr_t function)
{
	const struct ktrace_edge *previous = function ? NULL : ktrace_stub_edge(ret);
	__u32 *bucket = ktrace_edge_bucket(pc, ret);
	__u32 index = ktrace_load(&nr_edges);
	struct ktrace_edge *edge;

	if (index < KTRACE_EDGES)
		index = __atomic_fetch_add(&nr_edges, 1, __ATOMIC_RELAXED);
	if (index >= KTRACE_EDGES)
		return NULL;
	edge = &ktrace_edges[index];
	edge->pc = pc;
	edge->ret = ret;
	edge->is_pg = !function;
	edge->tail_calls = previous ? previous->tail_calls + 1 : 0;
	if (function)
		edge->function = function;
	else
		edge->final = previous ? previous->final : ret;
	edge->next = ktrace_load(bucket);
	/* Pairs with the load in ktrace_edge_find(). */
	while (!__atomic_compare_exchange_n(bucket, &edge->next, index, true, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED))
		;
	return edge;
}

/* Not memcmp(), which is libc's and uses vector registers. */
static bool starts_with(const __u8 *code, const char *bytes)
{
	while (*bytes && *code == (__u8)*bytes) {
		code++;
		bytes++;
	}
	return !*bytes;
}

static enum ktrace_realign realignment(const __u8 *code)
{
	if (starts_with(code, "\xf3\x0f\x1e\xfa")) /* endbr64 */
		code += 4;
	if (starts_with(code, "\x4c\x8d\x54\x24\x08")) /* lea 8(%rsp), %r10 */
		return KTRACE_REALIGN_R10;
	if (starts_with(code, "\x41\x55\x4c\x8d\x6c\x24\x10")) /* push %r13; lea 16(%rsp), %r13 */
		return KTRACE_REALIGN_R13;
	return KTRACE_REALIGN_NONE;
}

static uintptr_t find_caller(uintptr_t ret)
{
	const struct ktrace_edge *previous = ktrace_stub_edge(ret);

	return previous ? previous->body :
			  ktrace_object_body(ktrace_object_at(ret, false), ret - 1, NULL);
}

static bool is_chosen(struct ktrace_object *object, uintptr_t address, __u32 stamp)
{
	struct ktrace_question question = { object, address, false };

	if (stamp == __atomic_load_n(&ktrace_func.on_stamp, __ATOMIC_ACQUIRE))
		return true;
	ktrace_func_preserve(ktrace_choice_ask, &question);
	return question.chosen;
}

static bool is_plain(const struct ktrace_edge *edge)
{
	return !edge->realign && !edge->tail_calls && !ktrace_func.entries_only &&
	       ktrace_load(&ktrace_func.depth) == UINT32_MAX;
}

static bool judge(struct ktrace_edge *edge, __u32 stamp)
{
	bool may_keep = !ktrace_objects_are_changing();
	struct ktrace_object *object = ktrace_object_at(edge->pc, true);
	size_t size = 0;
	uintptr_t body = ktrace_object_body(object, edge->pc - 1, &size), address;
	bool chosen;

	may_keep &= !object || !ktrace_load(&object->is_leaving);
	edge->realign = body && edge->is_pg ? realignment((const __u8 *)body) : 0;
	edge->has_return_hook = edge->is_pg && edge->pc - body <= MAX_FENTRY_OFFSET &&
				ktrace_calls_return_hook((const __u8 *)body, size);
	edge->body = body ?: edge->pc;
	edge->caller = find_caller(edge->ret);
	address = edge->is_pg ? edge->body : edge->function;
	/* A function's address may be that of another object's PLT entry, or of its own copy. */
	if (object && !ktrace_object_holds(object, address))
		address = ktrace_object_body(ktrace_object_at(address, true), address, NULL) ==
					  address ?
				  address :
				  edge->body;
	object = ktrace_object_at(address, true);
	edge->word = ktrace_object_word(object, address);
	chosen = is_chosen(object, address, stamp);
	if (!may_keep)
		return chosen;
	/* Both pair with the hooks' loads. */
	__atomic_store_n(&edge->verdict, ktrace_verdict(stamp, chosen), __ATOMIC_RELEASE);
	if (chosen && is_plain(edge))
		__atomic_store_n(&edge->plain_stamp, stamp, __ATOMIC_RELEASE);
	return chosen;
}

const struct ktrace_edge *ktrace_edge_get(uintptr_t pc, uintptr_t ret, uintptr_t function,
					  __u32 stamp)
{
	struct ktrace_edge *edge;
	__u32 verdict;

	if (ktrace_stack.paused)
		return NULL;
	edge = ktrace_edge_find(pc, ret, function) ?: add_edge(pc, ret, function);
	if (!edge) {
		if (is_chosen(ktrace_object_at(function ?: pc, true), function ?: pc, stamp))
			ktrace_func_lose_call();
		return NULL;
	}
	verdict = __atomic_load_n(&edge->verdict, __ATOMIC_ACQUIRE);
	if (verdict >> 1 == ktrace_verdict(stamp, false) >> 1)
		return verdict & 1 ? edge : NULL;
	return judge(edge, stamp) ? edge : NULL;
}
