// SPDX-License-Identifier: MIT
#include "analysis.h"

#define MAX_ROWS 4096
#define KVM_TRACE_MMIO_WRITE 2

/* The exit that a vCPU is in. */
struct analysis_exit {
	struct analysis_exit_row *reason; /* NULL in the guest */
	struct analysis_exit_row *access;
	__u64 began;
	__u64 epoch;
	bool to_vmm;
	const struct analysis_name *server;
	__u64 served; /* the length of that span */
};

static struct analysis_exit_row *get_row(struct analysis_exits *exits, struct ktrace_map *rows,
					 const char *reason, __u64 address, bool is_write)
{
	struct analysis_exit_row *row;
	__u64 key = is_write;
	const char *c;

	for (c = reason; *c; c++)
		key = key * 257 + (__u8)*c;
	key = analysis_mix(key) ^ address;
	row = ktrace_map_get(rows, key);
	if (row)
		return row;
	if (rows->count == MAX_ROWS) {
		exits->unlisted++;
		return NULL;
	}
	row = analysis_new(struct analysis_exit_row);
	snprintf(row->reason, sizeof(row->reason), "%s", reason);
	row->address = address;
	row->is_write = is_write;
	analysis_map_set(rows, key, row);
	return row;
}

/* A new name takes the rarest one's place, so a count is never too high. */
static void count_server(struct analysis_exit_row *row, const struct analysis_exit *exit)
{
	struct analysis_server *server = row->servers;

	while (server->name && server->name != exit->server &&
	       server < row->servers + ANALYSIS_SERVERS - 1)
		server++;
	if (server->name != exit->server)
		*server = (struct analysis_server){ .name = exit->server };
	server->count++;
	server->total += exit->served;
	for (; server > row->servers && server->count > server[-1].count; server--) {
		struct analysis_server passed = server[-1];

		server[-1] = *server;
		*server = passed;
	}
}

static void count_exit(struct analysis_exit_row *row, const struct analysis_exit *exit, __u64 ts)
{
	if (!row)
		return;
	analysis_latency_add(&row->latency, analysis_elapsed(exit->began, ts));
	row->to_vmm += exit->to_vmm;
	if (exit->server)
		count_server(row, exit);
}

/* Across a loss, the entry may be that of a later exit. */
static void close_exit(const struct analysis_threads *threads, const struct analysis_thread *thread,
		       __u64 ts)
{
	const struct analysis_config *config = threads->config;
	struct analysis_exit *exit = thread->vcpu->exit;

	if (exit->epoch == threads->epoch) {
		count_exit(exit->reason, exit, ts);
		count_exit(exit->access, exit, ts);
		if (exit->reason && config->exit)
			config->exit(config->context, thread, exit->reason->reason,
				     analysis_elapsed(exit->began, ts));
	}
	*exit = (struct analysis_exit){ 0 };
}

/* An exit goes by its first access. KVM traces a read when the VMM has answered it. */
static void note_access(struct analysis_exits *exits, struct analysis_exit *exit, const char *space,
			__u64 address, bool is_write)
{
	if (exit->reason && !exit->access)
		exit->access = get_row(exits, &exits->accesses, space, address, is_write);
}

void analysis_exits_kernel_event(struct analysis_exits *exits,
				 const struct analysis_threads *threads,
				 struct analysis_thread *thread,
				 const struct analysis_kernel_event *decoded, bool is_chosen)
{
	struct analysis_vcpu *vcpu = thread->vcpu;
	const __u64 *values = decoded->values;
	struct analysis_exit *exit;

	if (!vcpu->exit)
		vcpu->exit = analysis_new(struct analysis_exit);
	exit = vcpu->exit;
	switch (decoded->role) {
	case ANALYSIS_EXIT:
		/* Without the entry, the last exit is counted and takes no time. */
		close_exit(threads, thread, exit->began);
		if (is_chosen)
			exit->reason = get_row(exits, &exits->reasons, vcpu->reason, 0, false);
		exit->began = thread->last;
		exit->epoch = threads->epoch;
		break;
	case ANALYSIS_ENTRY:
		close_exit(threads, thread, thread->last);
		break;
	case ANALYSIS_USER_EXIT:
		exit->to_vmm = true;
		break;
	case ANALYSIS_PIO:
		note_access(exits, exit, "port", values[0], values[1]);
		break;
	case ANALYSIS_MMIO:
		note_access(exits, exit, "mmio", values[0], values[1] == KVM_TRACE_MMIO_WRITE);
		break;
	case ANALYSIS_FAST_MMIO:
		note_access(exits, exit, "mmio", values[0], true);
		break;
	case ANALYSIS_MSR:
		note_access(exits, exit, "msr", values[0], values[1]);
		break;
	default:
		break;
	}
}

/* The longest span inside an exit served it. A function counts only where no other span does. */
void analysis_exits_span(const struct analysis_thread *thread, const struct analysis_span *span)
{
	struct analysis_exit *exit = thread->vcpu->exit;
	__u64 duration = span->duration;

	if (!exit || !exit->reason || span->begin.ts < exit->began || span->thread != thread)
		return;
	if (exit->server &&
	    (exit->server->kind == span->name->kind ? duration < exit->served :
						      span->name->kind == ANALYSIS_FUNCTION))
		return;
	exit->server = span->name;
	exit->served = duration;
}

void analysis_exits_finish(const struct analysis_threads *threads)
{
	size_t i;

	for (i = 0; i < threads->vcpus.count; i++) {
		struct analysis_thread *thread = threads->vcpus.items[i];

		if (thread->vcpu->exit)
			close_exit(threads, thread, thread->last);
	}
}

static void free_row(void *item)
{
	struct analysis_exit_row *row = item;

	analysis_latency_clear(&row->latency);
	free(row);
}

void analysis_exits_clear(struct analysis_exits *exits)
{
	ktrace_map_clear(&exits->reasons, free_row);
	ktrace_map_clear(&exits->accesses, free_row);
}
