// SPDX-License-Identifier: GPL-2.0-only
#include "missed.h"

/* Each holds a reference to a closed producer, which keeps its description and none of its pages. */
static struct miss {
	struct ktrace_producer *producer;
	int error;
} misses[KTRACE_MAX_MISSED]; /* by serial number, modulo their count */

static u64 last_serial;
static DEFINE_MUTEX(missed_lock); /* for both; only an origin's lock is taken under it */

/* The caller announces the change. */
void ktrace_missed_add(struct ktrace_producer *producer, int error)
{
	struct miss miss = { producer, error };

	kref_get(&producer->ref);
	mutex_lock(&missed_lock);
	last_serial++;
	swap(miss, misses[last_serial % KTRACE_MAX_MISSED]);
	mutex_unlock(&missed_lock);
	if (miss.producer)
		ktrace_producer_put(miss.producer);
}

void ktrace_missed_next(struct ktrace_missed_args *args)
{
	struct ktrace_rights caller = ktrace_rights_current();
	u64 serial = args->serial;

	*args = (struct ktrace_missed_args){ .size = args->size };
	mutex_lock(&missed_lock);
	serial = min(serial, last_serial);
	if (last_serial - serial > KTRACE_MAX_MISSED)
		args->forgotten = last_serial - serial - KTRACE_MAX_MISSED;
	serial += args->forgotten;
	while (serial < last_serial && !args->error) {
		const struct miss *miss = &misses[++serial % KTRACE_MAX_MISSED];

		if (ktrace_origin_admits(&miss->producer->origin, &caller)) {
			args->error = miss->error;
			ktrace_producer_describe(miss->producer, &args->info);
		}
	}
	mutex_unlock(&missed_lock);
	args->serial = serial;
	if (args->error != -ESTALE) {
		args->info.id = 0;
		memset(&args->info.layout, 0, sizeof(args->info.layout));
	}
}

void ktrace_missed_exit(void)
{
	int i;

	for (i = 0; i < KTRACE_MAX_MISSED; i++) {
		if (misses[i].producer)
			ktrace_producer_put(misses[i].producer);
	}
}
