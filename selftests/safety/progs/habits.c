// SPDX-License-Identifier: MIT
/* Things that programs do, with no thought for a tracer. */
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "../tick.h"

static void status(void)
{
	ticks(0, 5);
	printf("%d %s\n", ktrace_status(), ktrace_status_text());
}

static void *ten_ticks(void *series)
{
	ticks((uintptr_t)series, 10);
	return NULL;
}

/* Every number comes to name one socket, on which even an empty write shows. */
static void close_all(void)
{
	int pair[2], fd, datagrams = 0;
	char byte;

	tick(0, 0);
	closefrom(STDERR_FILENO + 1);
	CHECK(!socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, pair));
	for (fd = pair[1] + 1; fd < 1020; fd++)
		CHECK(dup2(pair[1], fd) == fd);
	in_a_thread(ten_ticks, 1);
	in_a_thread(ten_ticks, 2);
	tick(0, 1);
	for (; (fd = (int)recv(pair[0], &byte, 1, 0)) >= 0; datagrams++)
		CHECK(fd == 0);
	CHECK(datagrams <= 1);
}

static void lock_memory(void)
{
	if (mlockall(MCL_CURRENT | MCL_FUTURE))
		puts("refused");
	ticks(0, 10);
}

/* Nothing of a plugin may stay behind. */
static void plugins(void)
{
	long n;

	for (n = 0; n < amount; n++) {
		void *plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
		void (*run)(long);

		CHECK(plugin);
		run = (void (*)(long))dlsym(plugin, "plugin_run");
		run(n);
		CHECK(!dlclose(plugin));
		CHECK(n || !dlopen(getenv("PLUGIN"), RTLD_NOW | RTLD_NOLOAD));
	}
	/* The kernel looks at the rseq area after a sleep. */
	usleep(1000);
	printf("%d\n", dup(0));
}

static void *short_life(void *n)
{
	char name[16];

	snprintf(name, sizeof(name), "worker-%lu", (uintptr_t)n % 8);
	prctl(PR_SET_NAME, name);
	KTRACE_EVENT(misc, "life", KTRACE_ARG("n", (uintptr_t)n), KTRACE_ARG("tid", gettid()));
	return NULL;
}

static void threads(void)
{
	long n;

	for (n = 0; n < amount; n++)
		in_a_thread(short_life, n);
}

/* More names than there is room for. */
static void names(void)
{
	char name[16];
	long n;

	for (n = 0; n < amount; n++) {
		snprintf(name, sizeof(name), "n%d", (int)n);
		ktrace_name_thread(name);
	}
	KTRACE_EVENT(misc, "parent", KTRACE_ARG("pid", getpid()));
}

/* Touches every growing area for the first time after the last block has gone. */
static void fill_disk(void)
{
	static struct ktrace_site sites[3000];
	static struct ktrace_sites set;
	static char block[4096];
	char *path;
	int fd, i;

	CHECK(asprintf(&path, "%s/filler", getenv("KTRACE_DIR")) > 0);
	fd = open(path, O_WRONLY | O_CREAT, 0600);
	while (write(fd, block, sizeof(block)) > 0) {
	}
	for (i = 0; i < 3000; i++)
		sites[i] = (struct ktrace_site)KTRACE_SITE_INIT(KTRACE_SITE_INSTANT, 0, 0, "late",
								"misc\0habits.c\0\0", i);
	ktrace_sites_add(&set, sites, sites + 3000);
	amount = 3000;
	names();
	ktrace_name_thread(NULL);
	ticks(0, 50000);
	puts(ktrace_status_text());
}

MAIN_WITH_MODES({ "status", status }, { "close-all", close_all }, { "lock-memory", lock_memory },
		{ "plugins", plugins }, { "threads", threads }, { "names", names },
		{ "fill-disk", fill_disk })
