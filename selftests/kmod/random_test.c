// SPDX-License-Identifier: MIT
/* Seeded calls, whole and malformed, from racing threads. The kernel's log is the judge. */
/* ktrace-test: guest timeout=1300 */
#include <poll.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "abi.h"
#include "harness.h"

/* The debug kernel takes minutes over this on a loaded host. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 1200

#define THREADS 4
#define SLOTS 6
#define SCRATCH 65536

/* All threads use and close these at once, so a number may have come to name another kind. */
static int devices[SLOTS], handles[SLOTS], readers[SLOTS];
static uint64_t ids[SLOTS];
static struct ktrace_layout layout;

struct actor {
	uint64_t state;
	char *scratch; /* the only memory that the kernel is pointed at; a guard page follows it */
	unsigned int slot;
	unsigned int steps;
	unsigned int successes[16];
	pthread_t thread;
};

static uint32_t pick(struct actor *actor, uint64_t limit)
{
	actor->state = actor->state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (actor->state >> 32) % limit;
}

static int load(const int *slots, const struct actor *actor)
{
	return __atomic_load_n(&slots[actor->slot], __ATOMIC_RELAXED);
}

static uint64_t load_id(const struct actor *actor)
{
	return __atomic_load_n(&ids[actor->slot], __ATOMIC_RELAXED);
}

static void replace(int *slots, const struct actor *actor, int fd)
{
	int old = __atomic_exchange_n(&slots[actor->slot], fd, __ATOMIC_RELAXED);

	if (old >= 0)
		close(old);
}

static void spoil_bytes(struct actor *actor, void *data, size_t size)
{
	while (size && !pick(actor, 4))
		((uint8_t *)data)[pick(actor, size)] = pick(actor, 2) ? pick(actor, 256) : 0;
}

/* Mostly @value, and else one near it or at an edge. */
static uint32_t number(struct actor *actor, uint32_t value)
{
	const uint32_t odd[] = { 0, 1, value - 1, value + 8, 4096, 65536, INT32_MAX, UINT32_MAX };

	return pick(actor, 10) ? value : odd[pick(actor, ARRAY_SIZE(odd))];
}

static uint64_t pointer(struct actor *actor, const void *good)
{
	const uint64_t bad[] = { 0, -4096ULL, (uintptr_t)actor->scratch + SCRATCH - 8 };

	return pick(actor, 12) ? (uintptr_t)good : bad[pick(actor, ARRAY_SIZE(bad))];
}

static uint32_t make_rules(struct actor *actor)
{
	static const char *const texts[] = { "", "*", "-*", "c1,-e2", "c?:e*#3", "-@*/*.c,e1,e5" };
	struct ktrace_rules rules = kt_rules(texts[pick(actor, ARRAY_SIZE(texts))]);

	memcpy(actor->scratch, rules.data, rules.bytes);
	free(rules.data);
	spoil_bytes(actor, actor->scratch, rules.bytes);
	return number(actor, rules.bytes);
}

static long call(struct actor *actor, struct ktrace_call *head, uint32_t op, uint32_t size)
{
	int fd = load(handles, actor);
	long result;

	*head = (struct ktrace_call){ number(actor, size), number(actor, op), load_id(actor), 0,
				      0 };
	/* Another op would take this one's numbers for pointers. */
	if (head->op && head->op <= KTRACE_CALL_TEXT)
		head->op = op;
	result = pick(actor, 2) ? syscall(SYS_write, fd, head, 0) :
				  kt_ioctl(fd, KTRACE_IOC_CALL, head);
	return result ?: head->result;
}

static long do_attach(struct actor *actor)
{
	struct ktrace_attach_args args = { .size = number(actor, sizeof(args)),
					   .flags = number(actor, 0),
					   .budget = number(actor, KT_MIB),
					   .spares = number(actor, 4) };
	int error = kt_ioctl(load(pick(actor, 4) ? devices : handles, actor), KTRACE_IOC_ATTACH,
			     &args);

	if (!error) {
		__atomic_store_n(&ids[actor->slot], args.info.id, __ATOMIC_RELAXED);
		replace(handles, actor, args.fd);
	}
	return error;
}

static long do_reopen(struct actor *actor)
{
	int fd = kt_open_reader(load(devices, actor), load_id(actor) - pick(actor, 4));

	replace(readers, actor, fd);
	if (!pick(actor, 3))
		replace(devices, actor, kt_device_open());
	return fd;
}

static long do_list(struct actor *actor)
{
	struct ktrace_list_args args = { .size = number(actor, sizeof(args)),
					 .infos = pointer(actor, actor->scratch),
					 .info_size = number(actor,
							     sizeof(struct ktrace_producer_info)),
					 .capacity = number(actor, 16) };
	struct ktrace_status_args status = { .size = number(actor, sizeof(status)) };
	struct pollfd entry = { .fd = load(devices, actor), .events = POLLIN };

	poll(&entry, 1, 0);
	kt_ioctl(entry.fd, KTRACE_IOC_STATUS, &status);
	return kt_ioctl(entry.fd, KTRACE_IOC_LIST, &args);
}

static long do_tool_rules(struct actor *actor)
{
	struct ktrace_rules_args args = { .size = number(actor, sizeof(args)),
					  .flags = number(actor, pick(actor, 4)),
					  .rules = pointer(actor, actor->scratch),
					  .bytes = make_rules(actor),
					  .pid = pick(actor, 2) ? 0 : number(actor, gettid()),
					  .producer = pick(actor, 2) ? 0 : load_id(actor) };

	return kt_ioctl(load(devices, actor), KTRACE_IOC_RULES, &args);
}

static long do_forget(struct actor *actor)
{
	return kt_forget(load(devices, actor),
			 pick(actor, 8) ? load_id(actor) - pick(actor, 8) : 0);
}

static long do_register(struct actor *actor)
{
	struct ktrace_call_register args = { .schemas = pointer(actor, actor->scratch),
					     .ids = pointer(actor, actor->scratch + SCRATCH / 2) };
	uint32_t count = 1 + pick(actor, 12), bytes = 0;

	for (uint32_t i = 0; i < count; i++) {
		char category[] = { 'c', (char)('0' + pick(actor, 3)), 0 };
		char name[] = { 'e', (char)('0' + pick(actor, 8)), 0 };

		bytes += kt_pack(actor->scratch + bytes, category, name,
				 1 + pick(actor, KTRACE_KIND_COUNT_ - 1), pick(actor, 8));
	}
	spoil_bytes(actor, actor->scratch, bytes);
	args.bytes = number(actor, bytes);
	args.count = number(actor, count);
	return call(actor, &args.call, KTRACE_CALL_REGISTER, sizeof(args));
}

static long do_own_rules(struct actor *actor)
{
	struct ktrace_call_rules args = { .rules = pointer(actor, actor->scratch),
					  .bytes = make_rules(actor),
					  .flags = number(actor, pick(actor, 2)) };

	return call(actor, &args.call, KTRACE_CALL_RULES, sizeof(args));
}

static long do_thread(struct actor *actor)
{
	struct ktrace_call_thread args = {};

	return call(actor, &args.call, KTRACE_CALL_THREAD, sizeof(args));
}

static long do_text(struct actor *actor)
{
	struct ktrace_call_text args = { .text = pointer(actor, actor->scratch),
					 .length = number(actor, pick(actor, 1100)),
					 .body = number(actor, 3),
					 .event = number(actor, KTRACE_ID_FIRST),
					 .kind = number(actor, pick(actor, KTRACE_KIND_COUNT_)) };

	for (int i = 0; i < 1100; i++)
		actor->scratch[i] = (char)pick(actor, 256);
	return call(actor, &args.call, KTRACE_CALL_TEXT, sizeof(args));
}

static uint64_t offset(struct actor *actor)
{
	return layout.areas[pick(actor, KTRACE_AREA_MAX)].offset + number(actor, pick(actor, 8192));
}

static long do_read(struct actor *actor)
{
	return syscall(SYS_pread64, load(readers, actor), pointer(actor, actor->scratch),
		       (size_t)number(actor, 9000), offset(actor));
}

static long do_write(struct actor *actor)
{
	uint64_t at = pick(actor, 2) ? offset(actor) : layout.areas[KTRACE_AREA_FILTERS].offset;

	return syscall(SYS_pwrite64, load(readers, actor), pointer(actor, actor->scratch),
		       (size_t)number(actor, 5000), at);
}

/* Scribbles, splits the mapping, and now and then shares it with a child. */
static long do_map(struct actor *actor)
{
	const size_t size = 16 * 4096UL;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, load(handles, actor),
			    (off_t)(offset(actor) & ~4095ULL));
	pid_t child;

	if (memory == MAP_FAILED)
		return -1;
	for (int i = 0; i < 200; i++)
		memory[pick(actor, i % 8 ? 4096 : size)] = (char)pick(actor, 256);
	mprotect(memory + 4096, 4096, PROT_READ);
	if (!pick(actor, 16)) {
		child = fork();
		if (!child)
			_exit(memory[8192]++ & 0);
		waitpid(child, NULL, 0);
	}
	return munmap(memory, size);
}

static long (*const actions[])(struct actor *actor) = {
	do_attach,    do_reopen, do_list, do_tool_rules, do_forget, do_register,
	do_own_rules, do_thread, do_text, do_read,	 do_write,  do_map,
};

static void *act(void *argument)
{
	struct actor *actor = argument;

	actor->scratch = mmap(NULL, SCRATCH + 4096, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (actor->scratch == MAP_FAILED || mprotect(actor->scratch + SCRATCH, 4096, PROT_NONE))
		kt_die("cannot map scratch memory: %m");
	for (unsigned int step = 0; step < actor->steps; step++) {
		unsigned int action = pick(actor, ARRAY_SIZE(actions));

		actor->slot = pick(actor, SLOTS);
		actor->successes[action] += actions[action](actor) >= 0;
	}
	return NULL;
}

/* Returns whether every kind of call got through at least once. */
static bool race(uint64_t seed, unsigned int steps)
{
	struct actor actors[THREADS] = {};
	bool all = true;

	for (int i = 0; i < SLOTS; i++) {
		devices[i] = kt_device_open();
		handles[i] = -1;
		readers[i] = -1;
	}
	for (int i = 0; i < THREADS; i++) {
		actors[i].state = seed * THREADS + i;
		actors[i].steps = steps;
		if (pthread_create(&actors[i].thread, NULL, act, &actors[i]))
			kt_die("cannot start a thread");
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(actors[i].thread, NULL);
	for (size_t action = 0; action < ARRAY_SIZE(actions); action++) {
		unsigned int successes = 0;

		for (int i = 0; i < THREADS; i++)
			successes += actors[i].successes[action];
		all &= successes > 0;
	}
	return all;
}

TEST(root_and_a_user_race_while_tracefs_is_switched)
{
	const char *given = getenv("SEED");
	uint64_t seed = given ? strtoull(given, NULL, 0) : 1;
	bool switching = !strcmp(getenv("KTRACE_TEST_KERNEL"), "debug");
	struct ktrace_list_args list = { .size = sizeof(list) };
	struct kt_producer model;
	int device = kt_device(), status, running = 2;

	model = kt_attach(device, KT_MIB);
	layout = model.info.layout;
	kt_detach(&model);
	kt_parameter("dead_mb", "1");
	kt_parameter("grace_seconds", "1");
	kt_parameter("follow", "always");
	kt_write_file(KT_TRACING "events/ktrace/enable", "1");
	ASSERT_EQ(0, chmod("/dev/ktrace", 0666));
	for (int i = 0; i < running; i++) {
		if (fork())
			continue;
		kt_become(i ? KT_ALICE : 0);
		_exit(!race(2 * seed + i, 1200));
	}
	for (int round = 0; running; round++) {
		/* Only the debug kernel is emulated in a way that stands so much patching of code. */
		if (switching)
			kt_write_file(KT_TRACING "events/ktrace/enable", round % 2 ? "1" : "0");
		usleep(200000);
		if (waitpid(-1, &status, WNOHANG) > 0) {
			EXPECT_EQ(0, status);
			running--;
		}
	}
	ASSERT_EQ(0, chmod("/dev/ktrace", 0600));

	ASSERT_EQ(0, kt_forget(device, 0));
	ASSERT_EQ(0, kt_ioctl(device, KTRACE_IOC_LIST, &list));
	EXPECT_EQ(0, list.count);
	for (int i = 0; i < 2; i++) {
		kt_act_as(i ? KT_ALICE : 0);
		EXPECT_EQ(0, kt_status(device).live_bytes);
		EXPECT_EQ(0, kt_status(device).dead_bytes);
	}
}

TEST_HARNESS_MAIN
