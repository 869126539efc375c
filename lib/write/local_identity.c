// SPDX-License-Identifier: MIT
/* Who a thread is, without the module to say. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/host.h"
#include "local.h"
#include "ring.h"

/* Where claims' tids have their meaning; 0 if unknown. */
static ino_t claims_namespace;

static ino_t pid_namespace(void)
{
	struct stat st;

	return stat("/proc/self/ns/pid", &st) ? 0 : st.st_ino;
}

static __u32 parse_id(const char **at)
{
	__u32 id = 0;

	for (; **at >= '0' && **at <= '9'; ++*at)
		id = id * 10 + (**at - '0');
	return id;
}

/*
 * /proc numbers a thread as the namespace that mounted it does. For a child in a new PID namespace
 * that is still the outer one, in which the tools run.
 */
static void ask_proc(struct ktrace_who *who)
{
	char link[48] = "";
	const char *at = link;
	__u32 pid;

	if (readlink("/proc/thread-self", link, sizeof(link) - 1) < 0)
		return;
	pid = parse_id(&at);
	if (pid && !strncmp(at, "/task/", 6)) {
		at += 6;
		who->pid = pid;
		who->tid = parse_id(&at);
	}
}

static void ask_kernel(struct ktrace_who *who)
{
	__u32 tid = syscall(SYS_gettid);

	who->pid = syscall(SYS_getpid);
	who->tid = tid;
	ask_proc(who);
	who->foreign = who->tid != tid || !claims_namespace || pid_namespace() != claims_namespace;
	prctl(PR_GET_NAME, who->comm);
}

int ktrace_local_identify(struct ktrace_who *who)
{
	if (ktrace_load(&ktrace_quiet))
		return -EPERM;
	ask_kernel(who);
	return 0;
}

/* False if an ancestor has vanished on the way, after which its children have another parent. */
static bool find_ancestors(struct ktrace_header *header)
{
	struct ktrace_process_stat process;
	__u32 i, pid = header->info.pid;

	memset(header->start_times, 0, sizeof(header->start_times));
	memset(header->info.ancestors, 0, sizeof(header->info.ancestors));
	for (i = 0; i <= KTRACE_MAX_ANCESTORS && pid; i++, pid = process.parent) {
		int err = ktrace_host_process(pid, &process);

		if (err)
			return !i || err != -ESRCH;
		header->start_times[i] = process.start_time;
		if (i)
			header->info.ancestors[i - 1] = pid;
	}
	return true;
}

void ktrace_local_describe_process(struct ktrace_header *header)
{
	struct ktrace_who who = { 0 };
	int tries = 3; /* under hidepid, another user's ancestor never shows */

	claims_namespace = pid_namespace();
	ask_kernel(&who);
	header->info.pid = who.pid;
	header->info.uid = geteuid();
	memcpy(header->info.comm, who.comm, sizeof(who.comm));
	ktrace_host_boot_id(header->boot_id);
	while (!find_ancestors(header) && --tries)
		;
}

void ktrace_local_free_dead_claims(void)
{
	const struct ktrace_layout *layout = &ktrace_producer.layout;
	__u32 ring;

	if (ktrace_load(&ktrace_quiet) || !claims_namespace || pid_namespace() != claims_namespace)
		return;
	for (ring = layout->cpu_rings; ring < ktrace_layout_rings(layout); ring++) {
		__u32 *claim = &ktrace_hot.heads[ring].claim;
		__u32 tid = ktrace_load(claim);

		/* Signal 0 only asks whether the thread is there. */
		if (tid && !(tid & KTRACE_CLAIM_FOREIGN) && kill((pid_t)tid, 0) && errno == ESRCH)
			__atomic_compare_exchange_n(claim, &tid, 0, false, __ATOMIC_ACQ_REL,
						    __ATOMIC_RELAXED);
	}
}
