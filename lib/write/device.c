// SPDX-License-Identifier: MIT
/* The module as a store. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/abi/layout.h"
#include "producer.h"
#include "settings.h"

/* Below FD_SETSIZE, and above what a program that closes everything soon uses again. */
#define HIGH_FD 960
#define MIN_WISHED_RING (2 << 20)

/*
 * A raw write is no cancellation point, and sanitizers do not see it. If the program has closed the
 * descriptor, the number may be another file's: nothing is written to it, and we never try again.
 */
int ktrace_device_call(struct ktrace_call *call, __u32 op, __u32 size)
{
	unsigned int quiet = ktrace_load(&ktrace_quiet);

	if (quiet & (KTRACE_QUIET_SEALED | KTRACE_QUIET_FD_LOST))
		return quiet & KTRACE_QUIET_SEALED ? -EPERM : -EBADF;
	*call = (struct ktrace_call){ .size = size, .op = op, .producer = ktrace_producer.id };
	syscall(SYS_write, ktrace_producer.fd, call, 0);
	if (call->ack == KTRACE_CALL_ACK && call->result != -EBADF)
		return call->result;
	__atomic_fetch_or(&ktrace_quiet, KTRACE_QUIET_FD_LOST, __ATOMIC_RELAXED);
	ktrace_notice(KTRACE_NOTICE_FD_LOST);
	return -EBADF;
}

static int identify(struct ktrace_who *who)
{
	struct ktrace_call_thread call = { 0 };
	int err = ktrace_device_call(&call.call, KTRACE_CALL_THREAD, sizeof(call));

	who->pid = call.pid;
	who->tid = call.tid;
	memcpy(who->comm, call.comm, sizeof(who->comm));
	return err;
}

static void free_dead_claims(void)
{
	struct ktrace_who who;

	identify(&who);
}

static bool back(int area, __u64 offset, __u64 size)
{
	return offset + size <= ktrace_producer.layout.areas[area].size;
}

static int add_schemas(const void *schemas, __u32 bytes, __u32 count, __s32 *ids)
{
	struct ktrace_call_register call = {
		.schemas = (uintptr_t)schemas,
		.ids = (uintptr_t)ids,
		.bytes = bytes,
		.count = count,
	};

	return ktrace_device_call(&call.call, KTRACE_CALL_REGISTER, sizeof(call));
}

static int add_rules(const struct ktrace_rules *rules, bool startup)
{
	struct ktrace_call_rules call = {
		.rules = (uintptr_t)rules->data,
		.bytes = rules->bytes,
		.flags = startup ? KTRACE_CALL_RULES_STARTUP : 0,
	};

	return ktrace_device_call(&call.call, KTRACE_CALL_RULES, sizeof(call));
}

const struct ktrace_store ktrace_device_store = {
	.identify = identify,
	.free_dead_claims = free_dead_claims,
	.back = back,
	.add_schemas = add_schemas,
	.add_rules = add_rules,
};

/* Leaves the program's own numbering as it would be without us. */
int ktrace_move_fd_high(int fd)
{
	struct rlimit limit;
	int high = -1;

	if (!getrlimit(RLIMIT_NOFILE, &limit) && limit.rlim_cur > 16)
		high = fcntl(fd, F_DUPFD_CLOEXEC, (int)ktrace_min(limit.rlim_cur - 8, HIGH_FD));
	if (high < 0)
		return fd;
	close(fd);
	return high;
}

/* A wish is for larger rings. With many CPUs, the module's default is the larger. */
static __u64 wished_budget(void)
{
	__u64 wish = ktrace_settings_wished_budget();

	return wish && wish / sysconf(_SC_NPROCESSORS_CONF) >= MIN_WISHED_RING ? wish : 0;
}

static int ask_for_producer(struct ktrace_producer *producer, struct ktrace_attach_args *args,
			    int device)
{
	*args = producer->args;
	if (!args->budget && !ktrace_producer.store) {
		args->budget = wished_budget();
		if (args->budget && !ioctl(device, KTRACE_IOC_ATTACH, args)) {
			producer->args.budget = args->budget;
			return 0;
		}
		*args = producer->args;
	}
	return ioctl(device, KTRACE_IOC_ATTACH, args) ? -errno : 0;
}

/* Makes and maps a producer as @producer->args say. @device may be another producer. */
int ktrace_device_attach(struct ktrace_producer *producer, int device)
{
	struct ktrace_attach_args args;
	int err = ask_for_producer(producer, &args, device);

	if (err)
		return err;
	err = -EPROTO;
	producer->layout = args.info.layout;
	if (!ktrace_layout_check(&producer->layout) && producer->layout.spare_rings &&
	    producer->layout.block_size == KTRACE_BLOCK_SIZE)
		err = ktrace_memory_map(producer, args.fd);
	if (err) {
		close(args.fd);
		return err;
	}
	producer->store = &ktrace_device_store;
	producer->id = args.info.id;
	producer->clock = args.info.clock;
	producer->pid = args.info.pid;
	producer->fd = args.fd;
	if (!ktrace_producer.store)
		producer->fd = ktrace_move_fd_high(args.fd);
	return 0;
}
