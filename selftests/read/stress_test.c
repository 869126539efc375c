// SPDX-License-Identifier: MIT
/* ktrace-test: native guest parallel */
/* Tiny rings, many threads and two slow readers: nothing torn, all in order, all accounted for. */
#include <ktrace/read.h>
#include <pthread.h>

#include "emit.h"
#include "stress.h"

struct tally {
	struct ktrace_reader *reader;
	pthread_t thread;
	unsigned int nap_every;
	uint64_t read;
	uint64_t lost;
	uint64_t torn;
	uint64_t disordered;
	uint64_t spare;
	uint64_t warnings;
	uint64_t next[STRESS_THREADS];
	int result;
};

static void check_event(struct tally *tally, const struct ktrace_read_event *event)
{
	const struct ktrace_read_value *values = event->values;
	uint64_t check = stress_check(values[0].u, values[1].u);

	tally->read++;
	tally->spare += event->cpu < 0;
	if (event->type->nr_fields != 4 || values[0].u >= STRESS_THREADS || values[3].u != check ||
	    values[2].length != strlen(stress_text(check)) ||
	    memcmp(values[2].data, stress_text(check), values[2].length) != 0) {
		tally->torn++;
		return;
	}
	tally->disordered += values[1].u < tally->next[values[0].u];
	tally->next[values[0].u] = values[1].u + 1;
}

static void *read_slowly(void *argument)
{
	struct tally *tally = argument;
	const struct ktrace_read_event *event;
	uint64_t ts = 0;

	while ((tally->result = ktrace_reader_next(tally->reader, &event)) > 0) {
		tally->disordered += event->ts < ts;
		ts = event->ts;
		if (event->type->kind == KTRACE_READ_LOST)
			tally->lost += event->count;
		else
			check_event(tally, event);
		if (tally->read % tally->nap_every == 0)
			usleep(2000);
	}
	return NULL;
}

static void count_warning(void *tally, const char *message)
{
	fprintf(stderr, "# %s\n", message);
	((struct tally *)tally)->warnings++;
}

static void start_reader(struct tally *tally)
{
	const struct ktrace_read_options options = { .size = sizeof(options),
						     .flags = KTRACE_READ_FOLLOW,
						     .warn = count_warning,
						     .context = tally };

	if (ktrace_reader_new(&tally->reader, &options) || ktrace_reader_add(tally->reader, NULL) ||
	    pthread_create(&tally->thread, NULL, read_slowly, tally))
		kt_die("cannot start a reader");
}

FIXTURE(rings)
{
	int unused;
};

FIXTURE_VARIANT(rings)
{
	const char *settings;
	bool spare;
};

FIXTURE_VARIANT_ADD(rings, rseq){ "", false };
FIXTURE_VARIANT_ADD(rings, spare){ "GLIBC_TUNABLES=glibc.pthread.rseq=0", true };
FIXTURE_VARIANT_ADD(rings, one_spare){ "GLIBC_TUNABLES=glibc.pthread.rseq=0 KTRACE_SPARES=1",
				       true };

FIXTURE_SETUP(rings)
{
	emit_prepare();
}

FIXTURE_TEARDOWN(rings)
{
}

TEST_F(rings, read_plus_lost_is_written)
{
	struct tally tallies[] = { { .nap_every = 500 }, { .nap_every = 5000 } }, *tally;
	uint64_t count = kt_in_guest() ? 10000 : 100000;

	start_reader(&tallies[0]);
	start_reader(&tallies[1]);
	kt_must_run("KTRACE_BUFFER=64K %s emit stress=%lu", variant->settings, count);
	for (tally = tallies; tally < tallies + 2; tally++) {
		ktrace_reader_stop(tally->reader);
		pthread_join(tally->thread, NULL);
		TH_LOG("%lu read, %lu lost", tally->read, tally->lost);
		EXPECT_EQ(0, tally->result);
		EXPECT_EQ(0, tally->torn);
		EXPECT_EQ(0, tally->disordered);
		EXPECT_EQ(0, tally->warnings);
		EXPECT_EQ(count * STRESS_THREADS, tally->read + tally->lost);
		EXPECT_LT(0, tally->read);
		EXPECT_EQ(variant->spare, tally->spare == tally->read);
		ktrace_reader_free(tally->reader);
	}
}

TEST_HARNESS_MAIN
