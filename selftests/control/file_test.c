// SPDX-License-Identifier: MIT
/* The program's own trace file, read back by ktrace-dump. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "own.h"

#define THREADS 3
#define MANY 30000

KTRACE_CATEGORY(dev, KTRACE_ON);

static void kick(int n)
{
	KTRACE_EVENT(dev, "kick", n);
}

static void *kick_many(void *unused)
{
	int i;

	for (i = 0; i < MANY; i++)
		kick(i);
	return unused;
}

/* The events of a file that must open without a warning. */
static json_t *events_in(const char *path)
{
	struct kt_result result = kt_run("ktrace-dump --format json %s", path);

	if (result.status || *result.err)
		kt_die("%s", result.err);
	return kt_parse_events(result.out);
}

static char *kicks_in(const char *path)
{
	json_t *events = events_in(path), *event;
	char *list = "";
	size_t i;

	json_array_foreach(events, i, event)
		list = kt_format("%s%d ", list, (int)kt_int(event, "args.n"));
	return list;
}

static char *start_file(void)
{
	char *path = temp_path("trace");

	if (ktrace_file_set(path) || ktrace_file_enable(1))
		kt_die("cannot start %s", path);
	return path;
}

TEST(set_on_off_and_flush)
{
	char *first = start_file(), *second = temp_path("second"), name[256];

	kick(1);
	EXPECT_EQ(0, ktrace_file_flush());
	EXPECT_STREQ("1 ", kicks_in(first));
	kick(2);
	EXPECT_EQ(0, ktrace_file_enable(0));
	EXPECT_EQ(0, ktrace_file_status(name, sizeof(name)));
	EXPECT_STREQ(first, name);
	kick(3);
	EXPECT_EQ(0, ktrace_file_enable(1));
	kick(4);
	EXPECT_EQ(0, ktrace_file_set(first));
	EXPECT_EQ(0, ktrace_file_set(second));
	kick(5);
	EXPECT_EQ(-ENOENT, ktrace_file_set(kt_format("%s.d/x", second)));
	kick(6);
	EXPECT_EQ(0, ktrace_file_enable(0));
	EXPECT_STREQ("1 2 4 ", kicks_in(first));
	EXPECT_STREQ("5 6 ", kicks_in(second));
}

TEST(it_is_complete_at_exit_and_an_older_one_is_kept)
{
	char *dir = kt_temp_dir();
	json_t *event;

	kt_must_run("cd %s && KTRACE_BACKENDS=simple KTRACE_INSTANCE=vm1 %s fire && mv trace-* t",
		    dir, TARGET);
	kt_must_run("cd %s && KTRACE_BACKENDS=file=t %s seal", dir, TARGET);
	kt_must_run("cd %s && KTRACE_BACKENDS=file=t %s fire", dir, TARGET);
	EXPECT_EQ(0, json_array_size(events_in(kt_format("%s/t.old2", dir))));
	event = json_array_get(events_in(kt_format("%s/t.old", dir)), 0);
	EXPECT_STREQ("raise", kt_string(event, "name"));
	EXPECT_STREQ("target", kt_string(event, "comm"));
	EXPECT_STREQ("vm1", kt_string(event, "instance"));
}

TEST(times_are_on_the_monotonic_clock)
{
	char *path = start_file();
	uint64_t before = kt_now_ns(), after, ts;

	kick(1);
	after = kt_now_ns();
	ktrace_file_flush();
	ts = kt_u64(json_array_get(events_in(path), 0), "ts");
	EXPECT_GE(ts + 100000, before);
	EXPECT_LE(ts, after + 100000);
}

TEST(one_thread_loses_nothing_through_tiny_rings)
{
	char *path;

	setenv("KTRACE_BUFFER", "1K", 1);
	path = start_file();
	kick_many(NULL);
	ktrace_file_flush();
	EXPECT_STREQ(kt_format("%d\n", MANY),
		     kt_must_run("ktrace-dump --format json %s | grep -c '\"kick\"'", path));
}

TEST(what_many_threads_lose_is_counted)
{
	pthread_t threads[THREADS];
	json_t *events, *event;
	int64_t total = 0;
	char *path;
	size_t i;

	setenv("KTRACE_BUFFER", "1K", 1);
	path = start_file();
	for (i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, kick_many, NULL));
	for (i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	ktrace_file_flush();
	events = kt_dump("%s", path);
	json_array_foreach(events, i, event)
		total += strcmp(kt_string(event, "kind"), "lost") ? 1 : kt_int(event, "count");
	EXPECT_EQ(THREADS * MANY, total);
}

TEST(a_forked_child_shares_the_file_and_others_take_their_own)
{
	char *path = start_file();
	pid_t child;

	kick(1);
	child = fork();
	if (!child) {
		kick(2);
		exit(0);
	}
	ASSERT_EQ(0, status_of(child));
	child = fork();
	if (!child) {
		ktrace_attach();
		kick(3);
		exit(0);
	}
	ASSERT_EQ(0, status_of(child));
	kt_must_run("KTRACE_BACKENDS=file=%s %s fire", path, TARGET);
	kick(4);
	ktrace_file_flush();
	EXPECT_STREQ("1 2 4 ", kicks_in(path));
	EXPECT_STREQ("3 ", kicks_in(kt_format("%s.%d", path, child)));
	EXPECT_STREQ("2\n", kt_must_run("ls %s.[0-9]* | wc -l", path));
}

static void allow_only_write_and_exit(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
		/* Only where the vDSO cannot tell the time. */
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(code), code };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		kt_die("cannot install a seccomp filter: %m");
}

/* The parent has gone by then, as a daemon's has. */
TEST(a_jailed_orphan_goes_on_with_write_alone)
{
	char *path = temp_path("trace"), *log = temp_path("log");
	int fds[KTRACE_MAX_FDS], gate[2], status = -1;

	ASSERT_EQ(0, prctl(PR_SET_CHILD_SUBREAPER, 1) || pipe(gate));
	if (!fork()) {
		if (ktrace_set_backends(kt_format("file=%s,log=%s", path, log), NULL, NULL) ||
		    fork())
			exit(0);
		if (read(gate[0], fds, 1) != 1 || ktrace_fds(fds, KTRACE_MAX_FDS) != 2)
			exit(1);
		allow_only_write_and_exit();
		kick_many(NULL);
		exit(0);
	}
	wait(NULL);
	ASSERT_EQ(1, write(gate[1], "", 1));
	wait(&status);
	EXPECT_EQ(0, status);
	EXPECT_EQ(MANY, json_array_size(events_in(path)));
	EXPECT_STREQ(kt_format("%d\n", MANY), kt_must_run("wc -l <%s", log));
}

TEST(a_seal_ends_it_whole)
{
	char *path = start_file();

	kick(1);
	ktrace_seal();
	kick(2);
	EXPECT_EQ(0, ktrace_file_status(NULL, 0));
	EXPECT_STREQ("1 ", kicks_in(path));
}

TEST(a_failed_write_is_reported_and_leaves_a_file_that_opens)
{
	struct rlimit limit = { 300000, RLIM_INFINITY };
	char *path = start_file();
	struct kt_result result;

	signal(SIGXFSZ, SIG_DFL);
	setrlimit(RLIMIT_FSIZE, &limit);
	kick_many(NULL);
	limit.rlim_cur = RLIM_INFINITY;
	setrlimit(RLIMIT_FSIZE, &limit);
	EXPECT_EQ(-EFBIG, ktrace_file_flush());
	EXPECT_EQ(-EFBIG, ktrace_file_status(NULL, 0));
	result = kt_run("ktrace-dump %s", path);
	EXPECT_CONTAINS(result.out, "kick");
	EXPECT_CONTAINS(result.err, "warning");

	path = start_file();
	kick(1);
	EXPECT_EQ(0, ktrace_file_flush());
	EXPECT_STREQ("1 ", kicks_in(path));
}

TEST_HARNESS_MAIN
