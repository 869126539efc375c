// SPDX-License-Identifier: MIT
#include "exits.h"

#define MAX_ROWS 4096
#define KVM_TRACE_MMIO_WRITE 2

/* The exit that a vCPU is in. */
struct report_exit {
	struct report_exit_row *reason; /* NULL in the guest */
	struct report_exit_row *access;
	__u64 began;
	__u64 epoch;
	bool to_vmm;
	const struct report_name *server;
	__u64 served; /* the length of that span */
};

static struct report_exit_row *get_row(struct report_exits *exits, struct ktrace_map *rows,
				       const char *reason, __u64 address, bool is_write)
{
	struct report_exit_row *row;
	__u64 key = is_write;
	const char *c;

	for (c = reason; *c; c++)
		key = key * 257 + (__u8)*c;
	key = report_mix(key) ^ address;
	row = ktrace_map_get(rows, key);
	if (row)
		return row;
	if (rows->count == MAX_ROWS) {
		exits->unlisted++;
		return NULL;
	}
	row = report_new(struct report_exit_row);
	snprintf(row->reason, sizeof(row->reason), "%s", reason);
	row->address = address;
	row->is_write = is_write;
	report_map_set(rows, key, row);
	return row;
}

/* A new name takes the rarest one's place, so a count is never too high. */
static void count_server(struct report_exit_row *row, const struct report_exit *exit)
{
	struct report_server *server = row->servers;

	while (server->name && server->name != exit->server &&
	       server < row->servers + REPORT_SERVERS - 1)
		server++;
	if (server->name != exit->server)
		*server = (struct report_server){ .name = exit->server };
	server->count++;
	server->total += exit->served;
	for (; server > row->servers && server->count > server[-1].count; server--) {
		struct report_server passed = server[-1];

		server[-1] = *server;
		*server = passed;
	}
}

static void count_exit(struct report_exit_row *row, const struct report_exit *exit, __u64 ts)
{
	if (!row)
		return;
	report_latency_add(&row->latency, report_elapsed(exit->began, ts));
	row->to_vmm += exit->to_vmm;
	if (exit->server)
		count_server(row, exit);
}

/* Across a loss, the entry may be that of a later exit. */
static void close_exit(struct report_exit *exit, const struct report_threads *threads, __u64 ts)
{
	if (exit->epoch == threads->epoch) {
		count_exit(exit->reason, exit, ts);
		count_exit(exit->access, exit, ts);
	}
	*exit = (struct report_exit){ 0 };
}

/* An exit goes by its first access. KVM traces a read when the VMM has answered it. */
static void note_access(struct report_exits *exits, struct report_exit *exit, const char *space,
			__u64 address, bool is_write)
{
	if (exit->reason && !exit->access)
		exit->access = get_row(exits, &exits->accesses, space, address, is_write);
}

void report_exits_kernel_event(struct report_exits *exits, const struct report_threads *threads,
			       struct report_thread *thread,
			       const struct report_kernel_event *decoded)
{
	struct report_vcpu *vcpu = thread->vcpu;
	const __u64 *values = decoded->values;
	struct report_exit *exit;

	if (!vcpu->exit)
		vcpu->exit = report_new(struct report_exit);
	exit = vcpu->exit;
	switch (decoded->role) {
	case REPORT_EXIT:
		/* Without the entry, the last exit is counted and takes no time. */
		close_exit(exit, threads, exit->began);
		exit->reason = get_row(exits, &exits->reasons, vcpu->reason, 0, false);
		exit->began = thread->last;
		exit->epoch = threads->epoch;
		break;
	case REPORT_ENTRY:
		close_exit(exit, threads, thread->last);
		break;
	case REPORT_USER_EXIT:
		exit->to_vmm = true;
		break;
	case REPORT_PIO:
		note_access(exits, exit, "port", values[0], values[1]);
		break;
	case REPORT_MMIO:
		note_access(exits, exit, "mmio", values[0], values[1] == KVM_TRACE_MMIO_WRITE);
		break;
	case REPORT_FAST_MMIO:
		note_access(exits, exit, "mmio", values[0], true);
		break;
	case REPORT_MSR:
		note_access(exits, exit, "msr", values[0], values[1]);
		break;
	default:
		break;
	}
}

/* The longest span inside an exit served it. A function counts only where no other span does. */
void report_exits_span(const struct report_thread *thread, const struct report_span *span)
{
	struct report_exit *exit = thread->vcpu->exit;
	__u64 duration = report_elapsed(span->began, thread->last);

	if (!exit || !exit->reason || span->began < exit->began || span->thread_key != thread->key)
		return;
	if (exit->server &&
	    (exit->server->kind == span->name->kind ? duration < exit->served :
						      span->name->kind == REPORT_FUNCTION))
		return;
	exit->server = span->name;
	exit->served = duration;
}

void report_exits_finish(const struct report_threads *threads)
{
	size_t i;

	for (i = 0; i < threads->vcpus.count; i++) {
		struct report_thread *thread = threads->vcpus.items[i];

		if (thread->vcpu->exit)
			close_exit(thread->vcpu->exit, threads, thread->last);
		free(thread->vcpu->exit);
		thread->vcpu->exit = NULL;
	}
}

static void free_row(void *item)
{
	struct report_exit_row *row = item;

	report_latency_clear(&row->latency);
	free(row);
}

void report_exits_clear(struct report_exits *exits)
{
	ktrace_map_clear(&exits->reasons, free_row);
	ktrace_map_clear(&exits->accesses, free_row);
}
