// SPDX-License-Identifier: MIT
/* Unwinding through traced frames. */
#include <pthread.h>

#include "subject.h"

static int destroyed;

namespace disk
{
struct Guard {
	TRACED ~Guard()
	{
		destroyed++;
	}
};

template <typename T> struct Queue {
	TRACED void fail(T value)
	{
		if (value)
			throw value;
		pthread_exit(nullptr);
	}
};
} // namespace disk

static TRACED void relay(int value)
{
	static disk::Queue<int> queue;

	queue.fail(value);
}

static TRACED void guarded(int value)
{
	disk::Guard guard;

	relay(value);
}

static TRACED void after()
{
	KEEP();
}

static TRACED void rethrower()
{
	try {
		guarded(7);
	} catch (...) {
		after();
		throw;
	}
}

static TRACED void catcher()
{
	int caught = 0;

	try {
		rethrower();
	} catch (int value) {
		caught = value;
	}
	after();
	CHECK(caught == 7 && destroyed == 1);
}

static TRACED void *quitter(void *)
{
	guarded(0);
	KEEP();
	return nullptr;
}

static TRACED void thread_exit()
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, nullptr, quitter, nullptr));
	CHECK(!pthread_join(thread, nullptr) && destroyed == 1);
}

static const scenario scenarios[] = {
	{ "catcher", catcher },
	{ "thread_exit", thread_exit },
	{},
};

UNTRACED int main(int argc, char **argv)
{
	return run_scenario(scenarios, argv[argc > 0]);
}
