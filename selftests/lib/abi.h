/* SPDX-License-Identifier: MIT */
/* The module's ABI, without the libraries. Calls that a test may see fail return -errno. */
#ifndef KTRACE_SELFTEST_ABI_H
#define KTRACE_SELFTEST_ABI_H

#include "common/abi/layout.h"
#include "common/abi/rules.h"
#include "selftest.h"

#define KT_MIB (1ULL << 20)
#define KT_ALICE 1001
#define KT_BOB 1002
#define KT_TRACING "/sys/kernel/tracing/"

struct kt_producer {
	int fd;
	struct ktrace_producer_info info;
	char *memory;
	struct ktrace_header *header;
};

/* Opens the device, and undoes what earlier cases did to the module and to tracefs. */
int kt_device(void);
int kt_device_open(void);
void kt_parameter(const char *name, const char *value);
/* The free memory of the whole machine. */
int64_t kt_free_bytes(void);
int kt_ioctl(int fd, unsigned long request, void *args);

struct ktrace_status_args kt_status(int device);
/* False if the caller's list does not have it. */
bool kt_listed(int device, uint64_t id, struct ktrace_producer_info *info);
uint64_t kt_resident(int device, uint64_t id);
int kt_open_reader(int device, uint64_t id);
int kt_forget(int device, uint64_t id);
ssize_t kt_pread(int reader, void *data, size_t size, uint64_t offset);
/* @text is "a*,-b", and "a#3" is for vCPU 3. */
struct ktrace_rules kt_rules(const char *text);
int kt_tool_rules(int device, const char *text, struct ktrace_rules_args args);
#define KT_RULES(device, text, ...) \
	kt_tool_rules(device, text, (struct ktrace_rules_args){ .size = 0, __VA_ARGS__ })

int kt_try_attach(int device, uint64_t budget, struct kt_producer *producer);
struct kt_producer kt_attach(int device, uint64_t budget);
void kt_detach(struct kt_producer *producer);
void *kt_area(const struct kt_producer *producer, enum ktrace_area_id area);
/* Writes a pattern over the first @bytes of the CPUs' rings. */
void kt_fill(const struct kt_producer *producer, size_t bytes);

/* Makes the call through write(), and returns its result. */
int kt_call(const struct kt_producer *producer, uint32_t op, void *call, size_t size);
int kt_own_rules(const struct kt_producer *producer, const char *text, uint32_t flags);
int kt_pack(void *schema, const char *category, const char *name, uint32_t kind, uint32_t flags);
int kt_register_batch(const struct kt_producer *producer, const void *schemas, size_t bytes,
		      int32_t *ids, uint32_t count);
int kt_register(const struct kt_producer *producer, const char *category, const char *name,
		uint32_t kind, uint32_t flags);
/* An instant event that is off by default. */
int kt_event(const struct kt_producer *producer, const char *category, const char *name);
bool kt_is_on(const struct kt_producer *producer, int id);
int kt_text(const struct kt_producer *producer, int id, uint32_t kind, const char *line);

/* For good, and dumpable as a program that this user started would be. */
void kt_become(uid_t uid);
/* Only the effective user, until the next call; 0 gives root's rights back. */
void kt_act_as(uid_t uid);

/* A child process that holds a producer with one event, "held:event", until it is killed. */
struct kt_holder {
	pid_t pid;
	int socket;
	struct ktrace_producer_info info;
	uint64_t id;
};

typedef long kt_job(struct kt_producer *producer, long argument);

struct kt_holder kt_hold(int device, uid_t uid, uint64_t budget);
long kt_holder_run(const struct kt_holder *holder, kt_job *job, long argument);
bool kt_holder_is_on(const struct kt_holder *holder);
void kt_holder_fill(const struct kt_holder *holder, size_t bytes);
void kt_holder_kill(const struct kt_holder *holder);
/* Leaves a dead producer of @uid's with @bytes in its rings, and returns its ID. */
uint64_t kt_leave_dead(int device, uid_t uid, size_t bytes);

#endif
