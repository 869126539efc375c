// SPDX-License-Identifier: MIT
/* Calls each event of hw/virtio/trace-events and gpu.toml. It is also valid C++. */
#include <errno.h>
#include <stdio.h>

#include "trace.h"

struct CPUState {
	int halted;
	int cpu_index;
};

static void fire_qemu_events(void)
{
	static const char unended[] = { 'a', 'b', 'c' };
	struct CPUState cpus[] = { { 0, 0 }, { 0, 1 } };
	char tag[] = "tag";

	trace_queue_notify((void *)0x1000, -2, 0xfee00000);
	trace_queue_name("rx", 4, 0xab);
	trace_queue_reset();
	trace_queue_bare(7, tag, 0.5);
	errno = ENOENT;
	trace_open_failed();
	trace_unread((char *)8, 3, unended);
	trace_never(1);
	trace_int(1, true, 1.5f, NULL);
	trace_cpu_reset(&cpus[1]);
	trace_cpu_syscall(&cpus[0], 60);
	trace_cpu_syscall(&cpus[1], 61);
	trace_cpu_never(&cpus[0]);
}

static void fire_stratovirt_events(void)
{
	uint64_t span = trace_gpu_flush_begin_async(1);
	trace_scope_start(gpu_flush, 2);

	trace_gpu_cursor(-2, 0xab, "a\"b", true, 1);
	trace_gpu_flush_end(&span);
	trace_gpu_blob("Rect { w: 0001 }", "\1\xff", 2, (__uint128_t)1 << 64, 0xe9);
	trace_gpu_never();
}

int main(int argc, char **argv)
{
	(void)argv;
	if (argc > 1 && (puts("ready") < 0 || fflush(stdout) || getchar() < 0))
		return 1;
	printf("enabled %d %d state %d %d backends %d\n", TRACE_QUEUE_NOTIFY_ENABLED,
	       TRACE_NEVER_ENABLED, trace_event_get_state(TRACE_QUEUE_NOTIFY),
	       trace_event_get_state(TRACE_NEVER),
	       trace_event_get_state_backends(TRACE_QUEUE_NOTIFY));
	fire_qemu_events();
	fire_stratovirt_events();
	return 0;
}
