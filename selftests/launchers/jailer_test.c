// SPDX-License-Identifier: MIT
/* ktrace-test: guest */
/* The manual's recipe for Firecracker's jailer, and what `ktrace status` says without it. */
#include "harness.h"

static char *new_jail(void)
{
	char *root = kt_format("%s/firecracker/shop/root", kt_temp_dir());

	kt_must_run("install -D %s %s/vm", kt_build_path("selftests/launchers/progs/vm"), root);
	return root;
}

static struct kt_result prepare(const char *root, const char *arguments)
{
	return kt_run("%s %s %s", kt_source_path("tools/integration/jailer/prepare-jail"), root,
		      arguments);
}

/* Returns the VM's pid. The jailer is given a descriptor of the device, which it must lose. */
static int launch(const char *root)
{
	char *folder = kt_temp_dir();
	struct kt_process jailer =
		kt_start("KTRACE_FD=9 exec %s %s shop /vm 9<>/dev/ktrace 2>%s/pid",
			 kt_build_path("selftests/launchers/progs/jailer"), root, folder);
	char *path = kt_format("%s/pid", folder);

	if (!kt_wait_output(&jailer, "ready") || !KT_WAIT_FOR(*kt_read_file(path, NULL)))
		kt_die("the VM did not start: %s", kt_read_file(path, NULL));
	return (int)strtol(kt_read_file(path, NULL), NULL, 10);
}

static char *status_in(const char *root)
{
	return kt_must_run("ktrace status -p %d", launch(root));
}

TEST(a_prepared_jail_is_traced_under_its_id)
{
	char *root = new_jail();
	json_t *events;

	ASSERT_EQ(0, prepare(root, "1234").status);
	events = kt_dump("-p %d", launch(root));
	ASSERT_EQ(1, json_array_size(events));
	EXPECT_STREQ("started", kt_string(json_array_get(events, 0), "text"));
	EXPECT_STREQ("shop", kt_string(json_array_get(events, 0), "instance"));
}

TEST(the_jail_can_only_write_and_the_operator_can_still_switch)
{
	const char *as_vm = "setpriv --reuid 1234 --regid 1234 --clear-groups";
	char *root = new_jail();
	int pid;

	ASSERT_EQ(0, prepare(root, "1234").status);
	pid = launch(root);
	/* A link's mode is its descriptor's. */
	EXPECT_STREQ("", kt_must_run("find /proc/%d/fd -lname '*/dev/ktrace' -perm -u+r", pid));
	EXPECT_CONTAINS(kt_run("cd %s && %s cat dev/ktrace", root, as_vm).err, "Permission denied");
	EXPECT_NE(0, kt_run("cd %s && %s chmod 660 dev/ktrace", root, as_vm).status);

	EXPECT_CONTAINS(kt_must_run("ktrace list --enabled -p %d", pid), "vm:");
	kt_must_run("ktrace disable -p %d vm", pid);
	EXPECT_EQ(NULL, strstr(kt_must_run("ktrace list --enabled -p %d", pid), "vm:"));
}

static unsigned long mapped_bytes(const char *settings)
{
	char *root = new_jail(), *line, *end;
	unsigned long total = 0;

	prepare(root, kt_format("1234 %s", settings));
	line = kt_must_run("grep -F '[ktrace:' /proc/%d/maps", launch(root));
	for (; *line; line = strchr(line, '\n') + 1) {
		total -= strtoul(line, &end, 16);
		total += strtoul(end + 1, NULL, 16);
	}
	return total;
}

TEST(the_operator_chooses_the_size_of_the_rings)
{
	EXPECT_GT(mapped_bytes("KTRACE_BUFFER=64M"), mapped_bytes("KTRACE_BUFFER=4M") + (50 << 20));
}

TEST(status_says_why_a_jailed_vm_is_untraced)
{
	char *root = new_jail();

	EXPECT_CONTAINS(status_in(root), "prepare-jail");

	root = new_jail();
	prepare(root, "4321");
	EXPECT_CONTAINS(status_in(root), "user 1234, may not write");

	root = new_jail();
	kt_must_run("mkdir %s/dev && mknod -m 666 %s/dev/ktrace c 1 3", root, root);
	EXPECT_CONTAINS(status_in(root), "is not the module's device");
}

TEST(status_knows_a_program_without_the_library)
{
	struct kt_process plain = kt_start("echo ready; read -r line");

	ASSERT_TRUE(kt_wait_output(&plain, "ready"));
	EXPECT_CONTAINS(kt_must_run("ktrace status -p %d", plain.pid), "not linked with libktrace");
}

TEST(mistakes_in_preparing_are_refused)
{
	char *root = new_jail(), *elsewhere = kt_temp_dir();

	EXPECT_CONTAINS(prepare(elsewhere, "1234").err, "is no jail");
	EXPECT_CONTAINS(prepare(root, "vms").err, "--gid");
	EXPECT_CONTAINS(prepare(root, "1234 32M").err, "not KTRACE_NAME=VALUE");
	kt_must_run("ln -s %s %s/etc", elsewhere, root);
	EXPECT_CONTAINS(prepare(root, "1234").err, "symbolic link");
	EXPECT_STREQ("", kt_must_run("ls %s", elsewhere));
}

TEST_HARNESS_MAIN
