// SPDX-License-Identifier: MIT
/* ktrace top on live programs, in a terminal that tmux provides. */
#include "harness.h"

/* Unescaped, it would clear the screen and set the window's title. */
#define ODD_NAME "z\033[2J\033]2;x\a"

FIXTURE(terminal)
{
	const char *tmux;
	struct kt_process server;
	struct kt_process vms[2];
};

static struct kt_process start_vm(const char *name, int micros)
{
	return kt_start("KTRACE_INSTANCE='%s' exec %s %d", name,
			kt_build_path("selftests/top/progs/vm"), micros);
}

FIXTURE_SETUP(terminal)
{
	const char *dir = kt_temp_dir();

	setenv("KTRACE_DIR", kt_temp_dir(), 1);
	self->vms[0] = start_vm("alpha", 100);
	self->vms[1] = start_vm(ODD_NAME, 100);
	self->tmux = kt_format("cd %s && exec env SHELL=/bin/sh tmux -u -f /dev/null -S ./socket",
			       dir);
	self->server = kt_start("%s -D", self->tmux);
	ASSERT_TRUE(KT_WAIT_FOR(!kt_run("%s show-options -s", self->tmux).status));
}

FIXTURE_TEARDOWN(terminal)
{
	kt_run("%s kill-server", self->tmux);
	kt_finish(&self->server);
	kt_finish(&self->vms[0]);
	kt_finish(&self->vms[1]);
}

static bool shows(const char *tmux, const char *text)
{
	const char *screen = "";

	if (KT_WAIT_FOR(strstr(screen = kt_must_run("%s capture-pane -p", tmux), text)))
		return true;
	fprintf(stderr, "The screen is:\n%s", screen);
	return false;
}

static void start_top(const char *tmux, const char *environment)
{
	kt_must_run("%s new-session -d -x 100 -y 20 "
		    "'%s %s top --no-kernel --sort instance -i 200ms; echo status $?; read line'",
		    tmux, environment, kt_build_path("ktrace"));
}

TEST_F(terminal, keys_sort_and_open_a_vm)
{
	const char *tmux = self->tmux;

	start_top(tmux, "");
	ASSERT_TRUE(shows(tmux, "P99  LOST\nalpha"));
	ASSERT_TRUE(shows(tmux, "\nz\\x1b[2J\\x1b]2;x"));
	kt_must_run("%s send-keys r", tmux);
	ASSERT_TRUE(shows(tmux, "LOST\nz\\x1b"));
	kt_must_run("%s send-keys Down Enter", tmux);
	ASSERT_TRUE(shows(tmux, kt_format("alpha (pid %d)", self->vms[0].pid)));
	ASSERT_TRUE(shows(tmux, "SLOWEST REQUESTS"));
	ASSERT_TRUE(shows(tmux, "MAX\nblk:serve"));
	kt_must_run("%s send-keys BSpace Right", tmux);
	ASSERT_TRUE(shows(tmux, "by events reversed"));

	kt_must_run("%s resize-window -x 34 -y 8", tmux);
	ASSERT_TRUE(shows(tmux, "  P99\n"));
	kt_must_run("%s send-keys q", tmux);
	EXPECT_TRUE(shows(tmux, "status 0"));
}

TEST_F(terminal, a_dumb_terminal_gets_tables)
{
	start_top(self->tmux, "TERM=dumb");
	ASSERT_TRUE(shows(self->tmux, "\n\n2 VMs, by instance"));
	kt_must_run("%s send-keys C-c", self->tmux);
}

TEST(an_idle_host_still_gets_its_intervals)
{
	const json_t *frames = kt_parse_events(kt_must_run(
		"KTRACE_DIR=%s ktrace top --no-kernel -n 2 --interval 50ms --format json",
		kt_temp_dir()));

	ASSERT_EQ(2, json_array_size(frames));
	EXPECT_EQ(50000000, kt_int(json_array_get(frames, 1), "duration"));
	EXPECT_EQ(0, json_array_size(kt_get(json_array_get(frames, 1), "vms")));
}

TEST_HARNESS_MAIN
