// SPDX-License-Identifier: MIT
/* A stand-in for a VMM. It obeys lines of "WORD A B", and answers each with an empty one. */
#include <ktrace.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

KTRACE_CATEGORY(blk, KTRACE_ON);

static void request(long us, long queue)
{
	KTRACE_SCOPE(blk, "request", queue);

	if (us)
		usleep(us);
}

/* No trigger has this span's name. */
static void work(long us, long id)
{
	KTRACE_SCOPE(blk, "work", id);

	usleep(us);
}

/* QEMU's events for one read or write. */
static void disk_request(bool is_read, long us, long sector)
{
	unsigned long vq = 0x1000, elem = 0x2000, req = elem, vdev = 0x3000;
	unsigned int in_num = 2, out_num = 1, nsectors = 8, status = 0;

	KTRACE_EVENT(blk, "virtqueue_pop", vq, elem, in_num, out_num);
	if (is_read)
		KTRACE_EVENT(blk, "virtio_blk_handle_read", vdev, req, sector, nsectors);
	else
		KTRACE_EVENT(blk, "virtio_blk_handle_write", vdev, req, sector, nsectors);
	usleep(us);
	KTRACE_EVENT(blk, "virtio_blk_req_complete", vdev, req, status);
	KTRACE_EVENT(blk, "virtqueue_fill", vq, elem, KTRACE_ARG("len", 4097));
}

/* So many events of 200 bytes. */
static void bulk(long count)
{
	char text[200];

	snprintf(text, sizeof(text), "%199s", "");
	while (count--)
		KTRACE_EVENT(blk, "bulk", text);
}

/* So many requests every 10 ms. */
static void serve(long requests, long seconds)
{
	struct timespec due;
	long round, i;

	clock_gettime(CLOCK_MONOTONIC, &due);
	for (round = 0; round < 100 * seconds; round++) {
		for (i = 0; i < requests; i++)
			request(0, i);
		due.tv_sec += (due.tv_nsec + 10000000) / 1000000000;
		due.tv_nsec = (due.tv_nsec + 10000000) % 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
	}
}

static void obey(const char *word, long a, long b)
{
	if (!strcmp(word, "request")) {
		request(a, b);
	} else if (!strcmp(word, "requests")) {
		while (b--)
			request(a, 0);
	} else if (!strcmp(word, "work")) {
		work(a, b);
	} else if (!strcmp(word, "read") || !strcmp(word, "write")) {
		disk_request(*word == 'r', a, b);
	} else if (!strcmp(word, "serve")) {
		serve(a, b);
	} else if (!strcmp(word, "fault")) {
		KTRACE_EVENT(blk, "fault", KTRACE_ARG("id", a));
	} else if (!strcmp(word, "noise")) {
		while (a--)
			KTRACE_EVENT(blk, "noise", KTRACE_ARG("n", random()));
	} else if (!strcmp(word, "bulk")) {
		bulk(a);
	} else if (!strcmp(word, "sleep")) {
		usleep(a);
	} else if (!strcmp(word, "begin")) {
		KTRACE_FLOW_BEGIN(blk, "begin", a);
	} else if (!strcmp(word, "end")) {
		KTRACE_FLOW_END(blk, "end", a);
	} else if (!strcmp(word, "crash")) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
		raise(SIGSEGV);
	} else if (!strcmp(word, "daemonize")) {
		if (fork())
			_exit(0);
	} else if (!strcmp(word, "exit")) {
		exit((int)a);
	}
}

int main(void)
{
	char line[128];

	KTRACE_EVENT(blk, "start");
	while (fgets(line, sizeof(line), stdin)) {
		char *rest = line + strcspn(line, " \n");
		long a = strtol(rest, &rest, 10), b = strtol(rest, NULL, 10);

		line[strcspn(line, " \n")] = '\0';
		obey(line, a, b);
		puts("");
		fflush(stdout);
	}
	return 0;
}
