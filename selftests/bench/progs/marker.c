// SPDX-License-Identifier: MIT
/* In a guest: times an event while tracefs listens, in turn with a line to trace_marker. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ktrace.h>

#include "measure.h"

#define INSTANCE "/sys/kernel/tracing/instances/bench"
#define FOLLOW "/sys/module/ktrace/parameters/follow"
#define ROUNDS 21
#define TURNS 200
#define BATCHES 15

static int marker;

static void set(const char *path, const char *value)
{
	int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);

	REQUIRE(fd >= 0 && write(fd, value, strlen(value)) >= 0);
	close(fd);
}

/* The same line as ktrace's. */
static void mark(uint64_t a, uint64_t b)
{
	char line[96];
	int length = snprintf(line, sizeof(line), "misc two - (a: %" PRIu64 ")(b: %" PRIu64 ")", a,
			      b);

	REQUIRE(write(marker, line, length) == length);
}

LOOP(marks, mark(i, i + 1))
LOOP(events, KTRACE_EVENT(misc, "two", KTRACE_ARG("a", i), KTRACE_ARG("b", i + 1)))

/*
 * The guest's clock also runs while the host does something else, and switching a tracepoint makes
 * the emulator translate code again. The quickest batch has neither in it.
 */
static void sample(const char *name, void (*loop)(uint64_t count))
{
	double least = ns_a_turn(loop, TURNS);
	int batch;

	for (batch = 1; batch < BATCHES; batch++) {
		double ns = ns_a_turn(loop, TURNS);

		least = ns < least ? ns : least;
	}
	printf("%s %.4f\n", name, least);
}

/* Checks that the last turn's line is in @trace, and empties that. */
static void check(const char *trace)
{
	static char text[1 << 20];

	REQUIRE(ktrace_host_read(AT_FDCWD, trace, text, sizeof(text)) > 0);
	REQUIRE(strstr(text, "(a: 199)(b: 200)"));
	set(trace, "");
}

/* Asking for the status makes the module look at the parameter at once. */
static void follow(const char *mode)
{
	struct ktrace_status_args status = { .size = sizeof(status) };
	int device = open("/dev/ktrace", O_RDONLY | O_CLOEXEC);

	set(FOLLOW, mode);
	REQUIRE(!ioctl(device, KTRACE_IOC_STATUS, &status));
	close(device);
}

int main(void)
{
	int round;

	REQUIRE(!ktrace_status() && !mkdir(INSTANCE, 0700));
	marker = open(INSTANCE "/trace_marker", O_WRONLY | O_CLOEXEC);
	ktrace_prefault();
	for (round = 0; round < ROUNDS; round++) {
		sample("ring", events);
		sample("marker", marks);
		check(INSTANCE "/trace");
		set(INSTANCE "/events/ktrace/ktrace_instant/enable", "1");
		sample("tracepoint", events);
		set(INSTANCE "/events/ktrace/ktrace_instant/enable", "0");
		check(INSTANCE "/trace");
		follow("always");
		sample("print", events);
		follow("off");
		check("/sys/kernel/tracing/trace");
	}
	close(marker);
	return rmdir(INSTANCE) != 0;
}
