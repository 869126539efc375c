// SPDX-License-Identifier: MIT
/* ktrace-test: native */
/* A program whose launcher leaves it no environment, or little room. */
#include "../write/store.h"
#include "common/dir.h"
#include "common/instance.h"

#define PLAIN kt_build_path("selftests/safety/plain-musl")
#define HABITS kt_build_path("selftests/safety/progs/habits")

#define NAME_OF(arguments) name_of("vmm\0" arguments, sizeof("vmm\0" arguments))

static char *name_of(const char *arguments, size_t size)
{
	char name[KTRACE_MAX_INSTANCE + 1];

	ktrace_instance_from_arguments(name, arguments, size);
	return strdup(name);
}

static void need_namespaces(struct __test_metadata *_metadata)
{
	if (kt_run("unshare -rm true").status)
		SKIP(exit(KSFT_SKIP), "this machine allows no user namespaces");
}

static struct ktrace_header *header_in(const char *dir)
{
	return (void *)kt_read_file(kt_must_run("printf %%s %s/*.producer", dir), NULL);
}

TEST(a_command_line_names_the_vm)
{
	EXPECT_STREQ("web1", NAME_OF("-m\0001G\0-name\0guest=web1,debug-threads=on"));
	EXPECT_STREQ("a,b", NAME_OF("-name\0a,,b,process=qemu"));
	EXPECT_STREQ("db", NAME_OF("--name\0process=x,,guest=y,guest=db"));
	EXPECT_STREQ("", NAME_OF("-name\0debug-threads=on"));
	EXPECT_STREQ("551e,x", NAME_OF("--id\000551e,x\0--start-time-us\0007"));
	EXPECT_STREQ("fc", NAME_OF("--id=fc"));
	EXPECT_STREQ("", NAME_OF("--\0-name\0x"));
	EXPECT_STREQ("", NAME_OF("-name"));
	EXPECT_STREQ("", name_of("vmm\0-name\0cut", 12));
}

TEST(long_names_stay_apart)
{
#define LONG "a-virtual-machine-whose-name-goes-on-for-longer-than-the-limit-allows-"
	EXPECT_EQ(KTRACE_MAX_INSTANCE, strlen(NAME_OF("-name\0" LONG "1")));
	EXPECT_STRNE(NAME_OF("-name\0" LONG "1"), NAME_OF("-name\0" LONG "2"));
}

TEST(another_process_is_named)
{
	static const char *const ways[][2] = { { "", "" },
					       { "KTRACE_INSTANCE=mine", "-name other" },
					       { "", "-name guest=mine" } };
	char name[KTRACE_MAX_INSTANCE + 1];
	size_t i;

	for (i = 0; i < KTRACE_ARRAY_SIZE(ways); i++) {
		struct kt_process shell = kt_start("%s exec sh -c 'echo up; read x' sh %s",
						   ways[i][0], ways[i][1]);

		ASSERT_TRUE(kt_wait_output(&shell, "up"));
		EXPECT_EQ(0, ktrace_instance_of(name, shell.pid));
		EXPECT_STREQ(i ? "mine" : kt_format("sh-%d", shell.pid), name);
		kt_finish(&shell);
		EXPECT_EQ(-ESRCH, ktrace_instance_of(name, shell.pid));
	}
}

/* The jail has no /proc, and the file is as an editor on Windows saves it. */
TEST(a_jail_has_its_own_settings)
{
	char *jail = kt_temp_dir();
	struct ktrace_header *header;

	need_namespaces(_metadata);
	kt_must_run("mkdir %s/etc && cp %s %s/vmm", jail, PLAIN, jail);
	kt_write_file(kt_format("%s/etc/ktrace.conf", jail),
		      "\xef\xbb\xbfKTRACE_DIR = /trace # here\r\n\r\n"
		      "export KTRACE_BUFFER=\"1 MiB\"\r\nKTRACE_SPARES=4\r\nKTRACE_BUFER=2M");
	kt_must_run("env -i /usr/bin/unshare -r --root=%s /vmm ticks 1 --id fc-7", jail);
	header = header_in(kt_format("%s/trace", jail));
	EXPECT_STREQ("fc-7", header->instance);
	EXPECT_EQ(4, header->info.layout.spare_rings);
	EXPECT_LE(header->info.layout.areas[KTRACE_AREA_SPARE_RINGS].size, 1 << 20);
	EXPECT_STREQ("/etc/ktrace.conf:5: 'KTRACE_BUFER' is no setting for this file",
		     header->warning);
}

/* The names of the files that @count programs leave in a file system of @size. */
static char *files_after(const char *size, int count, const char *settings)
{
	return kt_must_run("export KTRACE_DIR=%s; unshare -rm sh -c '"
			   "mount -t tmpfs -o size=%s,mode=700 none $KTRACE_DIR && "
			   "for i in $(seq %d); do %s %s status >/dev/null || exit; done; "
			   "ls $KTRACE_DIR'",
			   kt_temp_dir(), size, count, settings, HABITS);
}

TEST(many_programs_share_a_file_system)
{
	need_namespaces(_metadata);
	EXPECT_EQ(10 * strlen("0123456789abcdef.producer\n"),
		  strlen(files_after("64M", 10, "KTRACE_BUFFER_UP_TO=64M")));
	EXPECT_EQ(50 * strlen("0123456789abcdef.producer\n"),
		  strlen(files_after("1G", 50, "KTRACE_BUFFER_UP_TO=64M")));
}

TEST(a_refusal_is_left_where_nothing_else_fits)
{
	struct ktrace_dir_refusal refusal;

	need_namespaces(_metadata);
	ASSERT_TRUE(ktrace_dir_parse_refusal(
		strtok(files_after("4k", 1, "KTRACE_BUFFER=128M"), "\n"), &refusal));
	EXPECT_EQ(-ENOSPC, refusal.error);
	EXPECT_GT(refusal.bytes, 64 << 20);
	EXPECT_STREQ("habits", refusal.comm);
}

TEST_HARNESS_MAIN
