// SPDX-License-Identifier: MIT
/*
 * The manual's ./vmm where there is no KVM. It serves 20 reads on two queues, of which one is slow.
 * With an argument, it goes on until it is killed.
 */
#include <ktrace.h>
#include <unistd.h>

KTRACE_CATEGORY(blk, KTRACE_ON);
KTRACE_CATEGORY(virtio, KTRACE_OFF);

static void serve(int id, int queue)
{
	KTRACE_FLOW_BEGIN(blk, "request", id, queue);
	KTRACE_EVENT(virtio, "pop", queue);
	{
		KTRACE_SCOPE(blk, "read", queue);
		usleep(id % 20 == 7 ? 60000 : 100);
	}
	KTRACE_EVENT(virtio, "notify", queue);
	KTRACE_FLOW_END(blk, "completed", id);
}

int main(int argc, char **argv __attribute__((unused)))
{
	for (int id = 0; argc > 1 || id < 20; id++)
		serve(id, id % 2);
	return 0;
}
