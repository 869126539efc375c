/* SPDX-License-Identifier: MIT */
/* Programs to trace. Each runs the scenario that its argument names, and fails if it was disturbed. */
#ifndef SUBJECT_H
#define SUBJECT_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
#define TRACED __attribute__((noinline))
#else
#define TRACED __attribute__((noipa))
#endif
#define UNTRACED __attribute__((no_instrument_function))

/* After a call, keeps it from becoming a jump. In an empty function, keeps its calls. */
#define KEEP() __asm__ volatile("" : : : "memory")

#define CHECK(condition)                                                                \
	do {                                                                            \
		if (!(condition)) {                                                     \
			fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
			exit(1);                                                        \
		}                                                                       \
	} while (0)

struct scenario {
	const char *name;
	void (*run)(void);
};

static inline UNTRACED int run_scenario(const struct scenario *scenario, const char *name)
{
	while (scenario->name && strcmp(scenario->name, name ? name : "") != 0)
		scenario++;
	CHECK(scenario->name);
	scenario->run();
	return 0;
}

#endif
