// SPDX-License-Identifier: MIT
/* Loading and unloading, with things left behind, while tracefs is switched. */
/* ktrace-test: debug timeout=1300 */
#include <fcntl.h>
#include <sys/syscall.h>

#include "abi.h"
#include "harness.h"

/* The debug kernel takes minutes over this on a loaded host. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 1200

static void __attribute__((noreturn)) switch_tracefs(void)
{
	static const char *const events[] = {
		"ktrace:*",	 "kvm:kvm_exit", "!ktrace:ktrace_print",
		"!kvm:kvm_exit", "ktrace:*",	 "!ktrace:*"
	};
	int fd = open(KT_TRACING "set_event", O_WRONLY | O_APPEND);

	for (size_t i = 0;; i = (i + 1) % ARRAY_SIZE(events)) {
		/* It fails while the module is out. */
		dprintf(fd, "%s\n", events[i]);
		usleep(50000);
	}
}

/* Leaves rules, a kept producer, one that waits for room, and pending work. */
static void use(void)
{
	int device = kt_device_open(), reader;
	struct kt_producer first = kt_attach(device, 0), second = kt_attach(device, 0);

	kt_parameter("dead_mb", "1");
	if (KT_RULES(device, "a", .pid = getpid()) ||
	    kt_text(&first, kt_event(&first, "a", "b"), KTRACE_KIND_PRINT, "text"))
		kt_die("a fresh module refused a call");
	kt_fill(&first, KT_MIB / 2);
	kt_fill(&second, KT_MIB / 2);
	reader = kt_open_reader(device, first.info.id);
	kt_detach(&first);
	kt_detach(&second);
	close(device);
	close(reader);
}

TEST(a_hundred_rounds)
{
	size_t size;
	char *image = kt_read_file(getenv("KTRACE_TEST_KO"), &size);
	pid_t switcher = fork();

	if (!switcher)
		switch_tracefs();
	for (int round = 0; round < 100; round++) {
		use();
		ASSERT_EQ(0, syscall(SYS_delete_module, "ktrace", O_NONBLOCK));
		ASSERT_EQ(0, syscall(SYS_init_module, image, size, ""));
	}
	kill(switcher, SIGKILL);
	EXPECT_EQ(switcher, wait(NULL));
}

TEST_HARNESS_MAIN
