// SPDX-License-Identifier: MIT
/* Each back end, with the real program that consumes it. */
#include <sys/socket.h>
#include <sys/un.h>

#include "project.h"

#define UST_LIBRARIES "$(pkg-config --cflags --libs lttng-ust)"

TEST(nop_and_ktrace_disable_need_no_library)
{
	project_build("--backend nop", "");
	EXPECT_STREQ("enabled 1 0 state 0 0 backends 0\n",
		     kt_must_run("KTRACE_EVENTS='*' ./device"));
	project_build("", "-O0 -DKTRACE_DISABLE");
	EXPECT_STREQ("enabled 1 0 state 0 0 backends 0\n",
		     kt_must_run("KTRACE_EVENTS='*' ./device"));
}

TEST(gdb_stops_at_a_dtrace_probe_and_reads_its_arguments)
{
	char *out;

	project_build("--backend dtrace --provider vmm --binary /usr/bin/vmm", "");
	EXPECT_STREQ("enabled 1 0 state 0 0 backends 0\n", kt_must_run("./device"));
	kt_write_file("commands",
		      "break -probe-stap vmm:queue_notify\n"
		      "break -probe-stap vmm:queue_name\n"
		      "break -probe-stap vmm:queue_bare\n"
		      "break -probe-stap vmm:gpu_flush_end\n"
		      "run\n"
		      "printf \"[%lx %d %lx]\\n\", $_probe_arg0, $_probe_arg1, $_probe_arg2\n"
		      "continue\n"
		      "printf \"[%s %d]\\n\", $_probe_arg0, $_probe_arg2\n"
		      "continue\n"
		      "printf \"[%lx]\\n\", $_probe_arg2\n"
		      "continue\n"
		      "printf \"[%d arguments]\\n\", $_probe_argc\n"
		      "delete\n"
		      "continue\n");
	out = kt_must_run("gdb -nx -batch -x commands ./device");
	EXPECT_CONTAINS(out, "[1000 -2 fee00000]\n");
	EXPECT_CONTAINS(out, "[rx 171]\n");
	EXPECT_CONTAINS(out, "[3fe0000000000000]\n");
	EXPECT_CONTAINS(out, "[0 arguments]\n");
	EXPECT_CONTAINS(out, "state 0 0 backends 1\n");
	EXPECT_CONTAINS(
		kt_read_file("out/trace.stp", NULL),
		"probe vmm.queue_notify = process(\"/usr/bin/vmm\").provider(\"vmm\")"
		".mark(\"queue_notify\")? {\n\tvdev = $arg1;\n\tn = $arg2;\n\taddr = $arg3;\n}\n");
}

/* In namespaces of its own it meets none of the machine's daemons, and leaves none behind. */
static char *run_isolated(const char *script)
{
	kt_write_file("script", script);
	return kt_must_run(
		"unshare --map-user=1000 --map-group=1000 --keep-caps --mount --pid --fork --kill-child sh -ec "
		"'mount -t tmpfs none /run; mount -t tmpfs none /dev/shm; . ./script'");
}

/* The program's /dev/log and trace_marker are this test's: it is about the choice, not the kernel. */
TEST(libktraces_back_ends_become_the_default)
{
	const struct sockaddr_un address = { AF_UNIX, "socket" };
	const char *line = "queue_name rx=00ab";
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
	char message[256] = "";

	project_build("--backend log,syslog,ftrace,simple", "libktrace.a");
	ASSERT_EQ(0, bind(fd, (const struct sockaddr *)&address, sizeof(address)));
	run_isolated("mount -t tmpfs none /dev; ln -s $PWD/socket /dev/log\n"
		     "mount -t tmpfs none /sys/kernel; mkdir /sys/kernel/tracing\n"
		     ": >/sys/kernel/tracing/trace_marker\n"
		     "export KTRACE_EVENTS=queue_name\n"
		     "./device 2>log\n"
		     "KTRACE_BACKENDS=none ./device 2>>log\n"
		     "cp /sys/kernel/tracing/trace_marker .\n");
	EXPECT_STREQ(kt_format("%s\n", line), kt_read_file("log", NULL));
	EXPECT_CONTAINS(kt_read_file("trace_marker", NULL), line);
	EXPECT_LT(0, recv(fd, message, sizeof(message) - 1, 0));
	EXPECT_CONTAINS(message, line);
	EXPECT_EQ(-1, recv(fd, message, sizeof(message) - 1, 0));
	EXPECT_STREQ(kt_format("%s\n", line),
		     kt_must_run("ktrace-dump --format qemu trace-[0-9]*"));
}

TEST(lttng_records_while_the_other_back_ends_do)
{
	char *out;

	project_build("--backend ktrace,dtrace --backend ust", "libktrace.a " UST_LIBRARIES);
	out = run_isolated("export LTTNG_HOME=$PWD LTTNG_UST_REGISTER_TIMEOUT=-1\n"
			   "lttng-sessiond --no-kernel --daemonize\n"
			   "lttng -n create session -o recording\n"
			   "lttng -n enable-event -u 'ktrace:*'\n"
			   "lttng -n start\n"
			   "KTRACE_EVENTS='*,-queue_notify' ./device\n"
			   "lttng -n destroy\n");
	EXPECT_CONTAINS(out, "state 0 0 backends 1\n");
	EXPECT_EQ(15, json_array_size(kt_dump("%s", "")));

	out = kt_must_run("babeltrace2 recording | sed 's/{ cpu_id = [0-9]* }, //'");
	EXPECT_CONTAINS(out, "ktrace:queue_notify: { vdev = 0x1000, n = -2, addr = 0xFEE00000 }\n");
	EXPECT_CONTAINS(out, "ktrace:queue_bare: { count = 7, tag = \"tag\", load = 0.5 }\n");
	EXPECT_CONTAINS(out,
			"ktrace:int: { class = 1, errno_ = 1, linux_ = 1.5, default = 0x0 }\n");
	EXPECT_CONTAINS(out, "ktrace:cpu_syscall: { vcpu = 1, num = 61 }\n");
	EXPECT_CONTAINS(out, "data = [ [0] = 1, [1] = 255 ]");
	EXPECT_CONTAINS(out, "ktrace:gpu_flush_end: ");
}

TEST_HARNESS_MAIN
