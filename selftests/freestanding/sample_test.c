// SPDX-License-Identifier: MIT
/* ktrace-test: guest */
/* The recorder in the sample VMM's 64-bit guest, under KVM. */
#include <fcntl.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>

#include "decode.h"

#define GUEST kt_build_path("ktrace-sample-guest")

static struct kt_result run_guest(const char *arguments, char **path)
{
	*path = kt_format("%s/buffer", kt_temp_dir());
	return kt_run("ktrace-sample-vmm --guest %s --guest-buffer %s --guest-dump %s.dump %s",
		      GUEST, *path, *path, arguments);
}

static char *without(char *text, const char *part)
{
	for (char *at; (at = strstr(text, part));)
		memmove(at, at + strlen(part), strlen(at + strlen(part)) + 1);
	return text;
}

/* Ticks come anywhere, and each must be whole. */
static char *between_ticks(const struct trace *trace, uint32_t vcpu)
{
	return without(outline(trace, vcpu), "timer_tick(tick write_msr()write_msr())");
}

#define READ "device_read(before after )"
#define REQUEST READ "make_request(device_write(before after )" READ ")"

TEST(both_vcpus_and_their_interrupts_are_traced)
{
	char *path;
	struct kt_result result = run_guest("-n 2", &path);
	struct trace trace, dumped;

	ASSERT_STREQ("requests served: 4\n", result.out);
	trace = decode(path, kt_format("%s.elf", path));
	for (uint32_t vcpu = 0; vcpu < 2; vcpu++) {
		EXPECT_CONTAINS(outline(&trace, vcpu), "cpu_wait_for_tick(timer_tick(tick ");
		/* Recording may start in the middle of the other vCPU's tick. */
		EXPECT_STREQ("run(cpu_wait_for_tick()" REQUEST REQUEST READ
			     "cpu_stop_timer(write_msr()))",
			     strstr(between_ticks(&trace, vcpu), "run(") ?: "");
	}
	EXPECT_EQ(0, trace.lost);

	dumped = decode(kt_format("%s.dump", path), GUEST);
	ASSERT_EQ(trace.count, dumped.count);
	EXPECT_EQ(0, memcmp(trace.events, dumped.events, trace.count * sizeof(struct seen)));
}

TEST(many_interrupts_lose_nothing)
{
	char *path;
	struct trace trace;

	ASSERT_EQ(0, run_guest("-n 200", &path).status);
	trace = decode(path, GUEST);
	EXPECT_EQ(0, trace.lost);
	EXPECT_EQ(400, count_events(&trace, KTRACE_READ_END, "make_request"));
	for (uint32_t vcpu = 0; vcpu < 2; vcpu++)
		EXPECT_EQ(NULL, strchr(strstr(outline(&trace, vcpu), "run("), '?'));
}

TEST(a_crash_leaves_the_calls_that_led_to_it)
{
	char *path, *calls;
	struct kt_result result = run_guest("-n 80 --guest-crash 70 --guest-ring 16", &path);
	struct trace trace = decode(path, GUEST);

	EXPECT_CONTAINS(result.err, "the guest has crashed on vCPU 0");
	EXPECT_EQ(KTRACE_READ_LOST, trace.events[0].type->kind);
	calls = strstr(between_ticks(&trace, 0), "make_request(cpu_crash(");
	ASSERT_NE(NULL, calls);
	EXPECT_STREQ("make_request(cpu_crash(cpu_stop_timer(write_msr())load_gates()", calls);
}

static bool can_set_tsc_offset(void)
{
	int kvm = open("/dev/kvm", O_RDWR | O_CLOEXEC);

	if (kvm < 0)
		kt_die("cannot open /dev/kvm");
	return ioctl(kvm, KVM_CHECK_EXTENSION, KVM_CAP_VCPU_ATTRIBUTES) > 0;
}

TEST(the_tsc_jumps_on_request)
{
	uint64_t longest[2] = { 0 };
	struct trace trace;
	char *path;

	if (!can_set_tsc_offset())
		SKIP(return, "before Linux 5.16, a VMM cannot set a vCPU's TSC offset");
	ASSERT_EQ(0, run_guest("--tsc-jump 1000000000000000", &path).status);
	trace = decode(path, NULL);
	for (const struct seen *seen = trace.events + 1; seen < trace.events + trace.count;
	     seen++) {
		if (seen->ring == seen[-1].ring)
			longest[seen->ring] = ktrace_max(longest[seen->ring],
							 seen->ts - seen[-1].ts);
	}
	EXPECT_EQ(1000, (longest[0] + 500000000000) / 1000000000000);
	EXPECT_EQ(2000, (longest[1] + 500000000000) / 1000000000000);
}

TEST_HARNESS_MAIN
