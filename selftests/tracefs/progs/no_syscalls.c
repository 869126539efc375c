// SPDX-License-Identifier: MIT
/*
 * Prints "ready", waits for a line, and then emits events under a filter that kills the process
 * at any system call but exit_group.
 */
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ktrace.h>

#define ROUNDS 100

static void forbid_system_calls(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		err(1, "seccomp");
}

int main(void)
{
	/* A thread's first event introduces it to the module. */
	KTRACE_EVENT(misc, "first");
	puts("ready");
	fflush(stdout);
	getchar();

	forbid_system_calls();
	for (int round = 0; round < ROUNDS; round++) {
		KTRACE_SCOPE(misc, "scope", round);
		KTRACE_EVENT(misc, "event", round, KTRACE_ARG("text", "abc"));
		KTRACE_PRINT(misc, "round %d", round);
		KTRACE_COUNTER(misc, "counter", round);
		KTRACE_FLOW_BEGIN(misc, "flow", round + 1);
		KTRACE_FLOW_END(misc, "flow", round + 1);
	}
	_exit(0);
}
