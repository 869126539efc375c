// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "abi.h"

static void must(long result, const char *what)
{
	if (result < 0)
		kt_die("%s failed: %s", what, strerror((int)-result));
}

int kt_device_open(void)
{
	int device = open("/dev/ktrace", O_RDWR | O_CLOEXEC);

	if (device < 0)
		kt_die("cannot open /dev/ktrace: %m");
	return device;
}

int kt_device(void)
{
	int device = kt_device_open();

	kt_parameter("user_producers", "4096");
	kt_parameter("user_mb", "131072");
	kt_parameter("dead_mb", "512");
	kt_parameter("user_dead_mb", "128");
	kt_parameter("grace_seconds", "3600");
	kt_parameter("follow", "kvm");
	kt_write_file(KT_TRACING "set_event", "");
	must(kt_forget(device, 0), "forgetting");
	must(KT_RULES(device, "", .flags = KTRACE_RULES_RESET), "resetting");
	return device;
}

void kt_parameter(const char *name, const char *value)
{
	kt_write_file(kt_format("/sys/module/ktrace/parameters/%s", name), value);
}

static int64_t sum_after(const char *text, const char *label)
{
	int64_t sum = 0;

	while ((text = strstr(text, label))) {
		text += strlen(label);
		sum += strtol(text, NULL, 10);
	}
	return sum;
}

/* MemFree leaves out the pages on the CPUs' own lists, which can be many megabytes. */
int64_t kt_free_bytes(void)
{
	char *zones = kt_read_file("/proc/zoneinfo", NULL);

	return (sum_after(zones, "pages free") + sum_after(zones, " count:")) * getpagesize();
}

int kt_ioctl(int fd, unsigned long request, void *args)
{
	int result = ioctl(fd, request, args);

	return result < 0 ? -errno : result;
}

struct ktrace_status_args kt_status(int device)
{
	struct ktrace_status_args args = { .size = sizeof(args) };

	must(kt_ioctl(device, KTRACE_IOC_STATUS, &args), "KTRACE_IOC_STATUS");
	return args;
}

bool kt_listed(int device, uint64_t id, struct ktrace_producer_info *info)
{
	static struct ktrace_producer_info infos[2048];
	struct ktrace_list_args args = { .size = sizeof(args),
					 .infos = (uintptr_t)infos,
					 .info_size = sizeof(infos[0]),
					 .capacity = KTRACE_ARRAY_SIZE(infos) };

	must(kt_ioctl(device, KTRACE_IOC_LIST, &args), "KTRACE_IOC_LIST");
	for (uint32_t i = 0; i < ktrace_min(args.count, args.capacity); i++) {
		if (infos[i].id != id)
			continue;
		if (info)
			*info = infos[i];
		return true;
	}
	return false;
}

uint64_t kt_resident(int device, uint64_t id)
{
	struct ktrace_producer_info info;

	if (!kt_listed(device, id, &info))
		kt_die("producer %lu is not listed", id);
	return info.resident;
}

int kt_open_reader(int device, uint64_t id)
{
	struct ktrace_open_args args = { .size = sizeof(args), .id = id };

	return kt_ioctl(device, KTRACE_IOC_OPEN, &args);
}

int kt_forget(int device, uint64_t id)
{
	struct ktrace_forget_args args = { .size = sizeof(args), .id = id };

	return kt_ioctl(device, KTRACE_IOC_FORGET, &args);
}

ssize_t kt_pread(int reader, void *data, size_t size, uint64_t offset)
{
	ssize_t result = pread(reader, data, size, (off_t)offset);

	return result < 0 ? -errno : result;
}

struct ktrace_rules kt_rules(const char *text)
{
	struct ktrace_rules rules = { malloc(KTRACE_MAX_RULE_BYTES), 0, KTRACE_MAX_RULE_BYTES };

	while (*text) {
		struct ktrace_rule head = { .flags = *text == '-' ? 0 : KTRACE_RULE_ENABLE };
		const char *pattern = text + (*text == '-');
		size_t length = strcspn(pattern, ",#");

		if (pattern[length] == '#') {
			head.flags |= KTRACE_RULE_VCPU;
			head.vcpu = strtoul(pattern + length + 1, NULL, 10);
		}
		must(ktrace_rules_append(&rules, &head, pattern, length), "packing a rule");
		text += strcspn(text, ",");
		text += *text == ',';
	}
	return rules;
}

int kt_tool_rules(int device, const char *text, struct ktrace_rules_args args)
{
	struct ktrace_rules rules = kt_rules(text);
	int result;

	args.size = sizeof(args);
	args.rules = (uintptr_t)rules.data;
	args.bytes = rules.bytes;
	result = kt_ioctl(device, KTRACE_IOC_RULES, &args);
	free(rules.data);
	return result;
}

int kt_try_attach(int device, uint64_t budget, struct kt_producer *producer)
{
	struct ktrace_attach_args args = { .size = sizeof(args), .budget = budget };
	int error = kt_ioctl(device, KTRACE_IOC_ATTACH, &args);
	void *memory;

	if (error)
		return error;
	memory = mmap(NULL, args.info.layout.size, PROT_READ | PROT_WRITE, MAP_SHARED, args.fd, 0);
	if (memory == MAP_FAILED) {
		error = -errno;
		close(args.fd);
		return error;
	}
	*producer = (struct kt_producer){ args.fd, args.info, memory, memory };
	return 0;
}

struct kt_producer kt_attach(int device, uint64_t budget)
{
	struct kt_producer producer = {};

	must(kt_try_attach(device, budget, &producer), "attaching");
	return producer;
}

void kt_detach(struct kt_producer *producer)
{
	munmap(producer->memory, producer->info.layout.size);
	close(producer->fd);
}

void *kt_area(const struct kt_producer *producer, enum ktrace_area_id area)
{
	return producer->memory + producer->info.layout.areas[area].offset;
}

void kt_fill(const struct kt_producer *producer, size_t bytes)
{
	uint64_t *words = kt_area(producer, KTRACE_AREA_CPU_RINGS);

	for (size_t at = 0; at < bytes; at += 4096)
		words[at / 8] = at + 1;
}

int kt_call(const struct kt_producer *producer, uint32_t op, void *call, size_t size)
{
	struct ktrace_call *head = call;

	*head = (struct ktrace_call){ .size = size, .op = op, .producer = producer->info.id };
	if (syscall(SYS_write, producer->fd, call, 0))
		return -errno;
	if (head->ack != KTRACE_CALL_ACK)
		kt_die("call %u was not acknowledged", op);
	return head->result;
}

int kt_own_rules(const struct kt_producer *producer, const char *text, uint32_t flags)
{
	struct ktrace_rules rules = kt_rules(text);
	struct ktrace_call_rules call = { .rules = (uintptr_t)rules.data,
					  .bytes = rules.bytes,
					  .flags = flags };
	int result = kt_call(producer, KTRACE_CALL_RULES, &call, sizeof(call));

	free(rules.data);
	return result;
}

int kt_pack(void *schema, const char *category, const char *name, uint32_t kind, uint32_t flags)
{
	struct ktrace_desc desc = { .category = category,
				    .name = name,
				    .file = "hw/virtio/ring.c",
				    .format = "",
				    .fields = { "value" },
				    .types = { KTRACE_TYPE_UNSIGNED },
				    .nr_fields = 1,
				    .kind = kind,
				    .flags = flags };
	int size = ktrace_schema_pack(schema, KTRACE_MAX_SCHEMA, &desc);

	must(size, "packing a schema");
	return size;
}

int kt_register_batch(const struct kt_producer *producer, const void *schemas, size_t bytes,
		      int32_t *ids, uint32_t count)
{
	struct ktrace_call_register call = { .schemas = (uintptr_t)schemas,
					     .ids = (uintptr_t)ids,
					     .bytes = bytes,
					     .count = count };

	return kt_call(producer, KTRACE_CALL_REGISTER, &call, sizeof(call));
}

int kt_register(const struct kt_producer *producer, const char *category, const char *name,
		uint32_t kind, uint32_t flags)
{
	uint64_t schema[KTRACE_MAX_SCHEMA / 8];
	int size = kt_pack(schema, category, name, kind, flags);
	int32_t id = 0;

	return kt_register_batch(producer, schema, size, &id, 1) ?: id;
}

int kt_event(const struct kt_producer *producer, const char *category, const char *name)
{
	int id = kt_register(producer, category, name, KTRACE_KIND_INSTANT, 0);

	must(id, "registering");
	return id;
}

bool kt_is_on(const struct kt_producer *producer, int id)
{
	return ((volatile uint8_t *)kt_area(producer, KTRACE_AREA_STATES))[id];
}

int kt_text(const struct kt_producer *producer, int id, uint32_t kind, const char *line)
{
	struct ktrace_call_text call = { .text = (uintptr_t)line,
					 .length = strlen(line),
					 .event = id,
					 .kind = kind };

	return kt_call(producer, KTRACE_CALL_TEXT, &call, sizeof(call));
}

void kt_become(uid_t uid)
{
	if (setresuid(0, 0, 0) || setgroups(0, NULL) || setresgid(uid, uid, uid) ||
	    setresuid(uid, uid, uid) || prctl(PR_SET_DUMPABLE, 1))
		kt_die("cannot become user %u: %m", uid);
}

void kt_act_as(uid_t uid)
{
	if (seteuid(0) || seteuid(uid))
		kt_die("cannot act as user %u: %m", uid);
}

struct request {
	kt_job *job;
	long argument;
};

static void __attribute__((noreturn)) serve(int device, int socket, uint64_t budget)
{
	struct kt_producer producer = kt_attach(device, budget);
	struct request request;

	/* Inherited descriptors would keep the parent's producers, readers and leases alive. */
	for (int fd = STDERR_FILENO + 1; fd < 64; fd++) {
		if (fd != socket && fd != producer.fd)
			close(fd);
	}
	kt_event(&producer, "held", "event");
	send(socket, &producer.info, sizeof(producer.info), 0);
	while (recv(socket, &request, sizeof(request), 0) == sizeof(request)) {
		long result = request.job(&producer, request.argument);

		send(socket, &result, sizeof(result), 0);
	}
	_exit(0);
}

struct kt_holder kt_hold(int device, uid_t uid, uint64_t budget)
{
	struct kt_holder holder;
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		kt_die("cannot create a socket pair: %m");
	holder.socket = sockets[0];
	holder.pid = fork();
	if (!holder.pid) {
		kt_become(uid);
		serve(device, sockets[1], budget);
	}
	close(sockets[1]);
	if (recv(holder.socket, &holder.info, sizeof(holder.info), 0) != sizeof(holder.info))
		kt_die("a child could not attach");
	holder.id = holder.info.id;
	return holder;
}

long kt_holder_run(const struct kt_holder *holder, kt_job *job, long argument)
{
	struct request request = { job, argument };
	long result;

	if (send(holder->socket, &request, sizeof(request), MSG_NOSIGNAL) < 0 ||
	    recv(holder->socket, &result, sizeof(result), 0) != sizeof(result))
		kt_die("the child that held producer %lu has died", holder->id);
	return result;
}

static long job_is_on(struct kt_producer *producer, long id)
{
	return kt_is_on(producer, (int)id);
}

bool kt_holder_is_on(const struct kt_holder *holder)
{
	return kt_holder_run(holder, job_is_on, KTRACE_ID_FIRST);
}

static long job_fill(struct kt_producer *producer, long bytes)
{
	kt_fill(producer, bytes);
	return 0;
}

void kt_holder_fill(const struct kt_holder *holder, size_t bytes)
{
	kt_holder_run(holder, job_fill, (long)bytes);
}

void kt_holder_kill(const struct kt_holder *holder)
{
	if (kill(holder->pid, SIGKILL) || waitpid(holder->pid, NULL, 0) != holder->pid)
		kt_die("cannot end process %d: %m", holder->pid);
	close(holder->socket);
}

uint64_t kt_leave_dead(int device, uid_t uid, size_t bytes)
{
	struct kt_holder holder = kt_hold(device, uid, 64 * KT_MIB);

	kt_holder_fill(&holder, bytes);
	kt_holder_kill(&holder);
	return holder.id;
}
