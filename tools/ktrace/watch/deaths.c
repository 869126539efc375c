// SPDX-License-Identifier: MIT
/*
 * How a process ended that is not our child. Until its parent has collected it, /proc has its status.
 * After that a pidfd has, from Linux 6.15 on. With the kernel's events, its process connector tells
 * on any kernel. If none of the three knows, the incident says so.
 */
#include <fcntl.h>
#include <linux/cn_proc.h>
#include <linux/connector.h>
#include <linux/netlink.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/host.h"
#include "watch.h"

/* The first version of struct pidfd_info, which older headers lack. */
struct pidfd_exit {
	__u64 mask;
	__u64 cgroup;
	__u32 ids[11];
	__s32 status;
};

#define PIDFD_GET_EXIT _IOWR(0xff, 11, struct pidfd_exit)
#define PIDFD_HAS_EXIT (1U << 3)

/* Fields of /proc/PID/stat, and PF_EXITING among the flags. */
#define STAT_FLAGS 9
#define STAT_EXIT_CODE 52
#define TASK_IS_EXITING 4

/* The connector tells of every fork and exec on the host too. */
#define CONNECTOR_BUFFER (4 << 20)

union connector_message {
	struct nlmsghdr header;
	char bytes[NLMSG_SPACE(sizeof(struct cn_msg) + sizeof(struct proc_event))];
};

static int status_from_pidfd(const struct watch_process *process)
{
	struct pidfd_exit info = { .mask = PIDFD_HAS_EXIT };

	if (ioctl(process->pidfd, PIDFD_GET_EXIT, &info) || !(info.mask & PIDFD_HAS_EXIT))
		return WATCH_NO_STATUS;
	return info.status;
}

static int status_from_proc(const struct watch_process *process)
{
	char path[32], text[2048];
	int status;

	snprintf(path, sizeof(path), "/proc/%u/stat", process->pid);
	if (ktrace_host_read(AT_FDCWD, path, text, sizeof(text)) <= 0 ||
	    !(ktrace_host_stat_field(text, STAT_FLAGS) & TASK_IS_EXITING))
		return WATCH_NO_STATUS;
	/* The pid may be another's by now. */
	if (syscall(SYS_pidfd_send_signal, process->pidfd, 0, NULL, 0) && errno == ESRCH)
		return WATCH_NO_STATUS;
	/* Whoever may not trace the process reads 0, and may not read this link either. */
	status = (int)ktrace_host_stat_field(text, STAT_EXIT_CODE);
	snprintf(path, sizeof(path), "/proc/%u/ns/user", process->pid);
	return status || readlink(path, text, sizeof(text)) > 0 ? status : WATCH_NO_STATUS;
}

void watch_learn_status(struct watch_process *process)
{
	int status;

	if (process->pidfd < 0)
		return;
	status = status_from_proc(process);
	if (status == WATCH_NO_STATUS)
		status = status_from_pidfd(process);
	if (status != WATCH_NO_STATUS)
		process->status = status;
}

static void tell_connector(int fd, enum proc_cn_mcast_op order)
{
	union connector_message message = { 0 };
	struct cn_msg *body = NLMSG_DATA(&message.header);

	message.header.nlmsg_len = NLMSG_LENGTH(sizeof(*body) + sizeof(order));
	message.header.nlmsg_type = NLMSG_DONE;
	body->id = (struct cb_id){ CN_IDX_PROC, CN_VAL_PROC };
	body->len = sizeof(order);
	memcpy(body->data, &order, sizeof(order));
	send(fd, &message, message.header.nlmsg_len, 0);
}

void watch_listen_for_exits(struct watch *watch)
{
	const struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = CN_IDX_PROC };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_CONNECTOR);

	if (fd < 0)
		return;
	if (bind(fd, (const struct sockaddr *)&address, sizeof(address))) {
		close(fd);
		return;
	}
	setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ CONNECTOR_BUFFER }, sizeof(int));
	tell_connector(fd, PROC_CN_MCAST_LISTEN);
	watch->exits = fd;
}

void watch_stop_listening(struct watch *watch)
{
	if (watch->exits < 0)
		return;
	tell_connector(watch->exits, PROC_CN_MCAST_IGNORE);
	close(watch->exits);
}

/* All threads end with their process's status, but one may also end by itself, with 0. */
static void see_exit(struct watch *watch, const struct exit_proc_event *end)
{
	struct watch_process *process = ktrace_map_get(&watch->pids, end->process_tgid);

	if (process && (end->exit_code || end->process_pid == end->process_tgid))
		process->status = (int)end->exit_code;
}

static void read_exits(struct watch *watch)
{
	union connector_message message;
	const struct cn_msg *body = NLMSG_DATA(&message.header);
	struct proc_event event;

	while (watch->exits >= 0) {
		if (recv(watch->exits, &message, sizeof(message), 0) < 0) {
			if (errno == ENOBUFS)
				continue;
			return;
		}
		memcpy(&event, body->data, sizeof(event));
		if (event.what == PROC_EVENT_EXIT)
			see_exit(watch, &event.event_data.exit);
	}
}

static void fire(struct watch *watch, struct watch_process *process,
		 const struct ktrace_trigger *trigger)
{
	struct watch_vm *vm = watch_process_vm(watch, process);
	struct watch_firing firing = {
		.trigger = trigger,
		.kind = WATCH_DEATH,
		.is_past = true,
		.ts = process->ended,
		.producer = process->producer,
		.pid = process->pid,
		.tid = process->pid,
	};

	if (!watch_admit(watch, vm, &firing))
		return;
	watch_learn_status(process);
	firing.details = watch_describe_death(process);
	watch_open_incident(watch, vm, &firing);
}

void watch_settle_deaths(struct watch *watch, __u64 watermark)
{
	const struct watch_options *options = &watch->options;
	const struct ktrace_trigger *trigger = NULL;
	size_t kept = 0, i;

	read_exits(watch);
	for (i = 0; i < options->nr_triggers; i++) {
		if (!options->triggers[i].rules)
			trigger = &options->triggers[i];
	}
	for (i = 0; i < watch->ending.count; i++) {
		struct watch_process *process = watch->ending.items[i];

		/* By then the VM's open incident is saved, which needs to know its processes. */
		if (process->ended + options->after >= watermark) {
			watch->ending.items[kept++] = process;
			continue;
		}
		if (trigger && !process->is_old_news)
			fire(watch, process, trigger);
		watch_forget_process(watch, process, process->ended);
	}
	watch->ending.count = kept;
}
