// SPDX-License-Identifier: MIT
/* Jails as crosvm and Firecracker make them. Any system call that is not allowed kills. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "../tick.h"

#define ALLOW(call)                                      \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static unsigned int also_allowed = SYS_write;

/* For the calling thread. */
static void install_filter(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		ALLOW(SYS_exit),
		ALLOW(SYS_exit_group),
		ALLOW(also_allowed),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	const struct sock_fprog program = { sizeof(code) / sizeof(code[0]), code };

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

static void *jailed_thread(void *series)
{
	install_filter();
	ticks((uintptr_t)series, 10);
	KTRACE_PRINT(misc, "first use: %s %.2f %m", "text", 0.5);
	syscall(SYS_exit, 0);
	return NULL;
}

/* What the constructor of an object that is loaded late does. */
static void use_a_late_site(void)
{
	static struct ktrace_site site = KTRACE_SITE_INIT(KTRACE_SITE_INSTANT,
							  KTRACE_SITE_DEFAULT_ON, 0, "late",
							  "misc\0jail.c\0\0", 1);
	static struct ktrace_sites set;

	ktrace_sites_add(&set, &site, &site + 1);
	if (ktrace_site_is_on(&site))
		ktrace_emit0(&site);
}

/* exit() runs the library's destructors under the filter too. */
static void live_in_jail(void)
{
	in_a_thread(jailed_thread, 0);
	install_filter();
	ticks(1, 10);
	use_a_late_site();
	exit(0);
}

static void sealed(void)
{
	CHECK(!ktrace_seal());
	also_allowed = SYS_exit;
	live_in_jail();
}

static void keep_only(const int *fds, int count)
{
	int fd, i;

	for (fd = STDERR_FILENO + 1; fd < 1024; fd++) {
		for (i = 0; i < count && fds[i] != fd; i++) {
		}
		if (i == count)
			close(fd);
	}
}

enum step {
	NOTHING,
	ATTACH,
	SEAL
};

/* Prints the child's pid. The jail's root is $EMPTY. */
static void crosvm(void)
{
	const int namespaces = CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWIPC;
	int fds[KTRACE_MAX_FDS], count = ktrace_fds(fds, KTRACE_MAX_FDS);
	pid_t child;

	CHECK(!ktrace_set_instance("vm"));
	tick(2, 0);
	child = (pid_t)syscall(SYS_clone, SIGCHLD | namespaces, NULL, NULL, NULL, NULL);
	CHECK(child >= 0);
	if (child) {
		reap(child);
		tick(2, 1);
		printf("%d\n", child);
		return;
	}
	keep_only(fds, count);
	CHECK(!chroot(getenv("EMPTY") ?: "") && !chdir("/"));
	if (amount == ATTACH)
		CHECK(!ktrace_attach());
	if (amount == SEAL)
		sealed();
	live_in_jail();
}

static void own_producer(void)
{
	pid_t child;

	CHECK(!ktrace_set_instance("vm"));
	tick(0, 0);
	child = fork();
	if (!child) {
		CHECK(!ktrace_attach());
		ticks(1, 10);
		KTRACE_EVENT(misc, "unwanted");
		_exit(0);
	}
	reap(child);
	tick(0, 1);
}

MAIN_WITH_MODES({ "sealed", sealed }, { "crosvm", crosvm }, { "own-producer", own_producer })
