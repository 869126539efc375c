// SPDX-License-Identifier: MIT
/*
 * A disk load with known answers, for a nested guest. The requests are drawn from a seed before
 * any is made. Process P of N makes requests P, P + N, ... one at a time with O_DIRECT, and times
 * each. The timings are printed only at the end, so that the console does not disturb them.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SECTOR 512
#define MAX_BYTES (16 << 20)

static const char usage[] =
	"usage: diskload [OPTION]... DEVICE [INDEX:read|write|flush:SECTOR:BYTES]...\n"
	"Prints 'index pid direction sector bytes start_ns duration_ns' for each request.\n"
	"The arguments after DEVICE take the place of the drawn requests at those indices.\n"
	"  -j N          processes (1)\n"
	"  -n N          requests in all (100)\n"
	"  -s SEED       (1)\n"
	"  -b BYTES      the size of a drawn request (4096)\n"
	"  -r FIRST:END  the sectors that are drawn from (the whole device)\n"
	"  -w PERCENT    writes (0)\n"
	"  -f PERCENT    flushes (0)\n"
	"  -p MICROS     a pause before each request (0)\n"
	"  -q            print only the last line, which is a total";

enum direction {
	READ,
	WRITE,
	FLUSH,
	DIRECTIONS
};
static const char *const direction_names[DIRECTIONS] = { "read", "write", "flush" };

struct request {
	enum direction direction;
	long sector, bytes;
	/* Written by the process that made the request. */
	int pid;
	long start, duration;
};

struct load {
	long processes, count, seed, bytes, first, end, writes, flushes, pause;
	bool quiet;
	int fd;
	struct request *requests;
};

static long number(const char *text, long min, long max)
{
	char *end;
	long value = strtol(text ?: "", &end, 0);

	if (!text || end == text || *end || value < min || value > max)
		errx(2, "'%s' is not a number from %ld to %ld", text ?: "", min, max);
	return value;
}

static void parse_options(struct load *load, int argc, char **argv)
{
	int option;

	while ((option = getopt(argc, argv, "j:n:s:b:r:w:f:p:q")) != -1) {
		switch (option) {
		case 'j':
			load->processes = number(optarg, 1, 256);
			break;
		case 'n':
			load->count = number(optarg, 1, 10000000);
			break;
		case 's':
			load->seed = number(optarg, 0, INT_MAX);
			break;
		case 'b':
			load->bytes = number(optarg, SECTOR, MAX_BYTES);
			break;
		case 'r':
			load->first = number(strsep(&optarg, ":"), 0, LONG_MAX);
			load->end = number(optarg, 1, LONG_MAX);
			break;
		case 'w':
			load->writes = number(optarg, 0, 100);
			break;
		case 'f':
			load->flushes = number(optarg, 0, 100);
			break;
		case 'p':
			load->pause = number(optarg, 0, INT_MAX);
			break;
		case 'q':
			load->quiet = true;
			break;
		default:
			errx(2, "%s", usage);
		}
	}
	if (optind == argc)
		errx(2, "%s", usage);
}

static void draw_requests(struct load *load)
{
	long sectors = load->bytes / SECTOR;
	long places = (load->end - load->first) / sectors;

	if (places < 1)
		errx(2, "sectors %ld to %ld cannot hold a request", load->first, load->end);
	srand48(load->seed);
	for (long i = 0; i < load->count; i++) {
		struct request *request = &load->requests[i];
		long percent = lrand48() % 100;

		if (percent < load->flushes) {
			request->direction = FLUSH;
			continue;
		}
		request->direction = percent < load->flushes + load->writes ? WRITE : READ;
		request->sector = load->first + lrand48() % places * sectors;
		request->bytes = load->bytes;
	}
}

static void plant_request(struct load *load, char *text)
{
	struct request *request = &load->requests[number(strsep(&text, ":"), 0, load->count - 1)];
	const char *name = strsep(&text, ":") ?: "";

	request->direction = READ;
	while (strcmp(name, direction_names[request->direction])) {
		if (++request->direction == DIRECTIONS)
			errx(2, "'%s' is not read, write or flush", name);
	}
	request->sector = number(strsep(&text, ":"), 0, LONG_MAX / SECTOR);
	request->bytes = number(text, 0, MAX_BYTES);
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static bool transfer(int fd, const struct request *request, void *buffer)
{
	off_t offset = request->sector * SECTOR;

	if (request->direction == READ)
		return pread(fd, buffer, request->bytes, offset) == request->bytes;
	if (request->direction == WRITE)
		return pwrite(fd, buffer, request->bytes, offset) == request->bytes;
	return !fdatasync(fd);
}

static void make_requests(const struct load *load, long process)
{
	long bytes = SECTOR;
	int pid = getpid();
	void *buffer;

	for (long i = process; i < load->count; i += load->processes)
		bytes = MAX(bytes, load->requests[i].bytes);
	buffer = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (buffer == MAP_FAILED)
		err(1, "mmap");

	for (long i = process; i < load->count; i += load->processes) {
		struct request *request = &load->requests[i];

		if (load->pause)
			usleep(load->pause);
		request->pid = pid;
		request->start = now();
		errno = ENODATA; /* A short transfer sets none. */
		if (!transfer(load->fd, request, buffer))
			err(1, "request %ld, at sector %ld", i, request->sector);
		request->duration = now() - request->start;
	}
}

static void run_processes(const struct load *load)
{
	int status;

	for (long process = 0; process < load->processes; process++) {
		pid_t pid = fork();

		if (pid < 0)
			err(1, "fork");
		if (!pid) {
			make_requests(load, process);
			_exit(0);
		}
	}
	while (wait(&status) > 0) {
		if (status)
			errx(1, "a process failed");
	}
}

static void print_requests(const struct load *load)
{
	long done = 0;

	for (long i = 0; i < load->count; i++) {
		const struct request *request = &load->requests[i];

		done += request->duration > 0;
		if (!load->quiet)
			printf("%ld %d %s %ld %ld %ld %ld\n", i, request->pid,
			       direction_names[request->direction], request->sector, request->bytes,
			       request->start, request->duration);
	}
	printf("# %ld requests done\n", done);
}

int main(int argc, char **argv)
{
	struct load load = { .processes = 1, .count = 100, .seed = 1, .bytes = 4096 };

	parse_options(&load, argc, argv);
	load.fd = open(argv[optind], O_RDWR | O_DIRECT);
	if (load.fd < 0)
		err(1, "%s", argv[optind]);
	if (!load.end)
		load.end = lseek(load.fd, 0, SEEK_END) / SECTOR;
	load.requests = mmap(NULL, load.count * sizeof(*load.requests), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (load.requests == MAP_FAILED)
		err(1, "mmap");

	draw_requests(&load);
	for (int i = optind + 1; i < argc; i++)
		plant_request(&load, argv[i]);
	run_processes(&load);
	print_requests(&load);
	return 0;
}
