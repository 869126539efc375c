// SPDX-License-Identifier: MIT
/* events costs LOG: times each case in turn. events both COUNT: one event for both tracers. */
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <unistd.h>

#include <ktrace.h>
#include <ktrace/read.h>

#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "provider.h"

#include "measure.h"

#define ROUNDS 41
#define TURNS 100000
#define SLOW_TURNS 2000
#define CROWD_TURNS 3200000
#define TAIL_TURNS 100000
#define REQUEST_NS 2000

KTRACE_CATEGORY(On, KTRACE_ON);
KTRACE_CATEGORY(Off, KTRACE_OFF);

const char *sixteen_bytes = "0123456789abcdef";
static uint64_t work_steps = 1000, expected;
static int log_fd;

/* A chain of dependent multiplications, whose time depends on little else. */
static __attribute__((noinline)) void work(void)
{
	uint64_t step, x = 3;

	for (step = 0; step < work_steps; step++) {
		x *= x;
		__asm__ volatile("" : "+r"(x));
	}
}

static void log_line(uint64_t a, uint64_t b)
{
	uint64_t now = ktrace_host_time(CLOCK_REALTIME);
	char line[96];
	int length = snprintf(line, sizeof(line),
			      "%" PRIu64 ".%06" PRIu64 " on a=%" PRIu64 " b=%" PRIu64 "\n",
			      now / 1000000000, now / 1000 % 1000000, a, b);

	REQUIRE(write(log_fd, line, length) == length);
}

#define KTRACE_REQUEST(category)                    \
	KTRACE_SCOPE(category, "request", i);       \
	KTRACE_EVENT(category, "popped", i, i + 1); \
	work();                                     \
	KTRACE_EVENT(category, "done", i, i + 1)

/* LTTng has no spans: a begin and an end are two more events. */
#define LTTNG_REQUEST(name)                          \
	lttng_ust_tracepoint(bench, name, i, 0);     \
	lttng_ust_tracepoint(bench, name, i, i + 1); \
	work();                                      \
	lttng_ust_tracepoint(bench, name, i, i + 1); \
	lttng_ust_tracepoint(bench, name, i, 1)

LOOP(read_clock, READ_CLOCK())
LOOP(two, KTRACE_EVENT(On, "on", KTRACE_ARG("a", i), KTRACE_ARG("b", i * 512)))
LOOP(off, KTRACE_EVENT(Off, "off", i, i + 1))
LOOP(scope, KTRACE_SCOPE(On, "scope"))
LOOP(string, KTRACE_EVENT(On, "string", i, sixteen_bytes))
LOOP(strings, KTRACE_EVENT(On, "strings", i, sixteen_bytes, sixteen_bytes))
LOOP(print, KTRACE_PRINT(On, "%" PRIu64 " %s", i, sixteen_bytes))
LOOP(tail, KTRACE_EVENT(On, "tail", i, i + 1))
LOOP(lttng, lttng_ust_tracepoint(bench, on, i, i * 512))
LOOP(log_lines, log_line(i, i + 1))
LOOP(request, work())
LOOP(ktrace_off, KTRACE_REQUEST(Off))
LOOP(ktrace_on, KTRACE_REQUEST(On))
LOOP(lttng_off, LTTNG_REQUEST(off))
LOOP(lttng_on, LTTNG_REQUEST(on))

struct writer {
	void (*loop)(uint64_t count);
	uint64_t count;
	double ns;
};

static void *write_away(void *argument)
{
	struct writer *writer = argument;

	/* A thread's first event is not what is being compared. */
	writer->loop(1);
	writer->ns = ns_a_turn(writer->loop, writer->count - 1);
	return NULL;
}

static void crowd(const char *name, void (*loop)(uint64_t count), int threads)
{
	struct writer writers[64];
	pthread_t ids[64];
	double sum = 0;
	int i;

	for (i = 0; i < threads; i++) {
		writers[i] = (struct writer){ loop, CROWD_TURNS / threads, 0 };
		REQUIRE(!pthread_create(&ids[i], NULL, write_away, &writers[i]));
	}
	for (i = 0; i < threads; i++) {
		pthread_join(ids[i], NULL);
		sum += writers[i].ns;
	}
	printf("%s%d %.4f\n", name, threads, sum / threads);
}

static int by_value(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Events in a row time one another, with no instrument in between. Also checks the count. */
static void sample_tail(void)
{
	static uint64_t gaps[TAIL_TURNS];
	const struct ktrace_read_event *event;
	uint64_t count = 0, written = 0, last = 0, slow, median;
	uint64_t since = ktrace_host_time(CLOCK_MONOTONIC);
	struct ktrace_reader *reader;

	tail(TAIL_TURNS);
	expected += TAIL_TURNS;
	REQUIRE(!ktrace_reader_new(&reader, NULL) && !ktrace_reader_add(reader, NULL));
	while (ktrace_reader_next(reader, &event) > 0) {
		written += event->type->kind == KTRACE_READ_LOST ? event->count : 1;
		if (event->ts < since || strcmp(event->type->name, "tail") != 0)
			continue;
		if (last && count < TAIL_TURNS)
			gaps[count++] = event->ts - last;
		last = event->ts;
	}
	ktrace_reader_free(reader);
	REQUIRE(written == expected && count > TAIL_TURNS / 2);
	qsort(gaps, count, sizeof(*gaps), by_value);
	slow = gaps[count - count / 1000];
	median = gaps[count / 2];
	printf("tail %.4f\n", (double)slow / (double)median);
}

static void one_round(void)
{
	SAMPLE("clock", read_clock, TURNS);
	SAMPLE("two", two, TURNS);
	SAMPLE("off", off, TURNS);
	SAMPLE("scope", scope, TURNS);
	SAMPLE("string", string, TURNS);
	SAMPLE("print", print, TURNS);
	SAMPLE("strings", strings, TURNS);
	SAMPLE("lttng", lttng, TURNS / 10);
	SAMPLE("log", log_lines, SLOW_TURNS);
	SAMPLE("request", request, SLOW_TURNS);
	SAMPLE("ktrace_off", ktrace_off, SLOW_TURNS);
	SAMPLE("ktrace_on", ktrace_on, SLOW_TURNS);
	SAMPLE("lttng_off", lttng_off, SLOW_TURNS);
	SAMPLE("lttng_on", lttng_on, SLOW_TURNS);
	expected += 6 * TURNS + 4 * SLOW_TURNS;
}

static void costs(const char *log)
{
	int round;

	log_fd = open(log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	work_steps = (uint64_t)((double)work_steps * REQUEST_NS / ns_a_turn(request, 20000));
	ktrace_prefault();
	for (round = 0; round < ROUNDS; round++)
		one_round();
	for (round = 0; round < 11; round++) {
		crowd("writers", two, 1);
		crowd("writers", two, 2);
		crowd("writers", two, 64);
		crowd("clocks", read_clock, 1);
		crowd("clocks", read_clock, 2);
		expected += 3ULL * CROWD_TURNS;
		sample_tail();
	}
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 3 && lttng_ust_tracepoint_enabled(bench, on));
	if (!strcmp(argv[1], "costs")) {
		costs(argv[2]);
	} else {
		two(strtoull(argv[2], NULL, 10));
		lttng(strtoull(argv[2], NULL, 10));
	}
	return 0;
}
