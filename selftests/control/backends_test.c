// SPDX-License-Identifier: MIT
/* The back ends log, syslog and marker. Sockets and files are the test's own. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include "own.h"
#include "write/ring.h"

KTRACE_CATEGORY(dev, KTRACE_ON);

static void kick(int queue)
{
	KTRACE_EVENT(dev, "kick", queue);
}

static void choose(const char *list)
{
	if (ktrace_set_backends(list, note, NULL))
		kt_die("%s", notes);
}

static void log_line(void *context, const struct ktrace_event_info *event, const char *line)
{
	note(NULL, kt_format("%s %s|%s", (char *)context, event->category, line));
	kick(99);
}

static int listen_at(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	unlink(path);
	if (bind(fd, (struct sockaddr *)&address, sizeof(address)))
		kt_die("cannot bind %s: %m", path);
	return fd;
}

static char *received(int fd)
{
	char message[2048];
	ssize_t length = recv(fd, message, sizeof(message), 0);

	return kt_format("%.*s", length < 0 ? 0 : (int)length, message);
}

TEST(the_environment_chooses_with_no_module_and_no_directory)
{
	struct kt_result result = kt_run("KTRACE_BACKENDS=log %s fire", TARGET);

	EXPECT_STREQ("raise line=10\n", result.err);
	EXPECT_STREQ("", kt_run("%s fire", TARGET).err);
	EXPECT_STREQ("1\n", kt_must_run("KTRACE_BACKENDS=' log:time ' %s fire 2>&1 >/dev/null | "
					"grep -Ec '^[0-9]+@[0-9]+\\.[0-9]{6}:raise line=10$'",
					TARGET));
}

TEST(a_bad_item_in_the_environment_costs_only_itself)
{
	setenv("KTRACE_DIR", kt_temp_dir(), 1);
	EXPECT_STREQ("raise line=10\n", kt_run("KTRACE_BACKENDS=lgo,log %s fire", TARGET).err);
	EXPECT_CONTAINS(kt_must_run("ktrace status"), "KTRACE_BACKENDS: 'lgo' is no back end");
	EXPECT_EQ(1, json_array_size(kt_dump("%s", "")));
}

TEST(several_work_at_once_each_in_its_format)
{
	char *log = temp_path("log"), *marker = temp_path("marker"), *daemon = temp_path("dev-log");
	int fd = listen_at(daemon);

	kt_write_file(log, "older\n");
	kt_write_file(marker, "");
	choose(kt_format("log:stratovirt=%s,syslog=%s,marker=%s", log, daemon, marker));
	{
		KTRACE_SCOPE(dev, "reset", KTRACE_ARG("tag", "a\nb"));
	}
	EXPECT_STREQ("older\n[SCOPE_START][reset] tag=\"a\\nb\"\n[SCOPE_END]\n",
		     kt_read_file(log, NULL));
	EXPECT_STREQ("dev Enter: reset - (tag: \"a\\nb\")\ndev Exit: reset\n",
		     kt_must_run("cut -d' ' -f2- %s", marker));
	EXPECT_CONTAINS(received(fd), kt_format("<30>backends_test[%d]: reset ", getpid()));
}

TEST(they_cost_nothing_when_not_chosen)
{
	char *log = temp_path("log");

	ktrace_set_state("dev", KTRACE_ANY_VCPU, 1);
	EXPECT_FALSE(ktrace_hot.diverted);
	choose(kt_format("log=%s", log));
	kick(1);
	choose("");
	kick(2);
	EXPECT_FALSE(ktrace_hot.diverted);
	EXPECT_STREQ("kick queue=1\n", kt_read_file(log, NULL));
}

TEST(a_bad_list_changes_nothing)
{
	static const char *const cases[][2] = {
		{ "log,dtrace", "'dtrace' is no back end" },
		{ "log:json", "log has no option 'json'" },
		{ "file:time", "file has no option 'time'" },
		{ "log=", "the path of log is empty" },
		{ "log,log", "log is given twice" },
	};
	char *log = temp_path("log");
	size_t i;

	choose(kt_format("log=%s", log));
	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(-EINVAL, ktrace_set_backends(cases[i][0], note, NULL));
		EXPECT_CONTAINS(notes, cases[i][1]);
	}
	EXPECT_EQ(-ENOENT,
		  ktrace_set_backends(kt_format("log=%s,marker=%s.x", log, log), note, NULL));
	EXPECT_CONTAINS(notes, "log.x: No such file");
	kick(1);
	EXPECT_STREQ("kick queue=1\n", kt_read_file(log, NULL));
}

TEST(defaults_add_up_and_yield_to_the_environment)
{
	char *log = temp_path("log"), *marker = temp_path("marker");

	kt_write_file(marker, "");
	EXPECT_EQ(0, ktrace_add_default_backends(kt_format("log=%s", log)));
	setenv("KTRACE_BACKENDS", "none", 1);
	EXPECT_EQ(0, ktrace_add_default_backends(kt_format("ftrace=%s", marker)));
	kick(1);
	unsetenv("KTRACE_BACKENDS");
	EXPECT_EQ(0, ktrace_add_default_backends(kt_format("log,ftrace=%s", marker)));
	kick(2);
	EXPECT_STREQ("kick queue=1\nkick queue=2\n", kt_read_file(log, NULL));
	EXPECT_STREQ("kick queue=2\n", kt_read_file(marker, NULL));
}

TEST(the_programs_logger_gets_whole_lines_and_outlives_a_seal)
{
	ASSERT_EQ(0, ktrace_set_logger(log_line, "mine"));
	choose("log");
	errno = ENOTTY;
	kick(1);
	EXPECT_EQ(ENOTTY, errno);
	ktrace_seal();
	kick(2);
	EXPECT_STREQ("mine dev|kick queue=1\nmine dev|kick queue=2\n", notes);
	KTRACE_PRINT(dev, "%5000d", 1);
	EXPECT_STREQ(" ...\n", notes + strlen(notes) - 5);
}

TEST(a_closed_pipe_or_a_size_limit_does_not_end_the_program)
{
	struct rlimit limit = { 0, RLIM_INFINITY };
	int ends[2], saved = dup(STDERR_FILENO);
	char *log = temp_path("log");

	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	ASSERT_EQ(0, pipe(ends));
	choose("log");
	dup2(ends[1], STDERR_FILENO);
	close(ends[0]);
	kick(1);
	dup2(saved, STDERR_FILENO);

	choose(kt_format("log=%s", log));
	setrlimit(RLIMIT_FSIZE, &limit);
	kick(2);
	limit.rlim_cur = RLIM_INFINITY;
	setrlimit(RLIMIT_FSIZE, &limit);
	kick(3);
	EXPECT_STREQ("ktrace_lost count=2\nkick queue=3\n", kt_read_file(log, NULL));
}

TEST(a_reused_descriptor_gets_nothing)
{
	char *log = temp_path("log"), *disk = temp_path("disk");
	int fds[KTRACE_MAX_FDS], fd;

	choose(kt_format("log=%s", log));
	kt_write_file(disk, "");
	/* find fails if one of the pipes to it closes meanwhile, and still prints this one. */
	fd = (int)strtol(
		kt_run("cd /proc/%d/fd && find . -lname %s -printf %%f", getpid(), log).out, NULL,
		10);
	ASSERT_LT(STDERR_FILENO, fd);
	ASSERT_EQ(fd, dup2(open(disk, O_WRONLY), fd));
	kick(1);
	EXPECT_STREQ("", kt_read_file(disk, NULL));

	choose(kt_format("log=%s", log));
	ASSERT_EQ(1, ktrace_fds(fds, KTRACE_MAX_FDS));
	EXPECT_NE(fd, fds[0]);
	kick(2);
	ktrace_seal();
	kick(3);
	EXPECT_STREQ("ktrace_lost count=1\nkick queue=2\n", kt_read_file(log, NULL));
	EXPECT_CONTAINS(ktrace_status_text(), "has ended the back ends");
}

TEST(syslog_survives_a_stalled_and_a_restarted_daemon)
{
	char *path = temp_path("dev-log");
	int fd = listen_at(path), count = 0, i;

	choose(kt_format("syslog=%s", path));
	for (i = 0; i < 5000; i++)
		kick(i);
	while (*received(fd))
		count++;
	close(fd);
	fd = listen_at(path);
	kick(-1);
	EXPECT_CONTAINS(received(fd), kt_format("]: ktrace_lost count=%d", 5000 - count));
	EXPECT_CONTAINS(received(fd), "]: kick queue=-1");
}

static int handled;

static void on_signal(int number)
{
	kick(number);
	__atomic_fetch_add(&handled, 1, __ATOMIC_RELAXED);
}

static void *kick_often(void *unused)
{
	int i;

	for (i = 0; i < 20000; i++)
		kick(i);
	return unused;
}

TEST(threads_and_signal_handlers_tear_no_line)
{
	char *log = temp_path("log");
	pthread_t thread;

	choose(kt_format("log=%s", log));
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL);
	ASSERT_EQ(0, pthread_create(&thread, NULL, kick_often, NULL));
	while (pthread_tryjoin_np(thread, NULL)) {
		pthread_kill(thread, SIGUSR1);
		choose(kt_format("log=%s", log));
		on_signal(0);
	}
	EXPECT_STREQ(kt_format("%d\n", 20000 + handled),
		     kt_must_run("grep -Ec '^kick queue=[0-9]+$' %s", log));
}

TEST_HARNESS_MAIN
