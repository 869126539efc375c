// SPDX-License-Identifier: MIT
/* ktrace-test: native */
/* The arithmetic of guest clocks, with the scaling that no emulated processor offers. */
#include "harness.h"
#include "record/kernel/kvm.h"

#define PID 70
#define HOST_HZ 2500000000ULL
#define SECOND 1000000000ULL
/* The host's TSC at time 0, after a year up: products pass 64 bits. */
#define TSC_AT_ZERO (HOST_HZ * 86400 * 365)

static struct ktrace_catalog catalog;
static struct ktrace_vcpus vcpus;
static struct ktrace_vcpu_cursor cursor;

static void tell(const char *category, const char *name, __u64 ts, const char *const names[3],
		 const __u64 numbers[3])
{
	struct ktrace_read_field fields[3] = { 0 };
	struct ktrace_read_value values[3] = { 0 };
	struct ktrace_read_type model = { .source = KTRACE_READ_KERNEL,
					  .category = category,
					  .name = name,
					  .fields = fields };
	struct ktrace_read_event event = { .ts = ts,
					   .values = values,
					   .comm = "vcpu",
					   .pid = PID,
					   .tid = PID + 1 };

	for (__u32 i = 0; names && i < 3 && names[i]; i++, model.nr_fields++) {
		fields[i] = (struct ktrace_read_field){ names[i], KTRACE_TYPE_UNSIGNED, 0 };
		values[i].u = numbers[i];
	}
	event.type = ktrace_catalog_type(&catalog, &model);
	event.vcpu = strcmp(name, KTRACE_HOST_CLOCK) ? 0 : -1;
	if (!event.type || ktrace_vcpus_observe(&vcpus, &event))
		kt_die("out of memory");
}

static __u64 host_tsc(__u64 time)
{
	return TSC_AT_ZERO + time * 5 / 2;
}

/* As kvm_read_l1_tsc() has it. */
static __u64 guest_tsc(const struct ktrace_tsc_transform *transform, __u64 time)
{
	return (__u64)((unsigned __int128)host_tsc(time) * transform->ratio >>
		       transform->frac_bits) +
	       transform->offset;
}

static void set_offset(__u64 ts, __u64 offset)
{
	tell("kvm", "kvm_write_tsc_offset", ts, (const char *[3]){ "next_tsc_offset" },
	     (__u64[3]){ offset });
}

static void start(const struct ktrace_tsc_transform *transform)
{
	tell(KTRACE_CLOCK_CATEGORY, KTRACE_HOST_CLOCK, SECOND, (const char *[3]){ "tsc", "tsc_hz" },
	     (__u64[3]){ host_tsc(SECOND), HOST_HZ });
	set_offset(SECOND, transform->offset);
	tell("kvm", "kvm_entry", SECOND + 10, NULL, NULL);
	tell(KTRACE_CLOCK_CATEGORY, KTRACE_VCPU_CLOCK, SECOND + 10,
	     (const char *[3]){ "tsc_offset", "ratio", "frac_bits" },
	     (__u64[3]){ transform->offset, transform->ratio, transform->frac_bits });
}

static void change_offset(__u64 ts, __u64 offset)
{
	tell("kvm", "kvm_exit", ts - 5000, NULL, NULL);
	set_offset(ts, offset);
	tell("kvm", "kvm_entry", ts + 5000, NULL, NULL);
}

/* Whether a record of @time is placed there, but for the rounding of each clock. */
static bool is_placed(const struct ktrace_tsc_transform *transform, __u64 time)
{
	__u64 misfit = ktrace_vcpu_place(&vcpus, ktrace_vcpus_find(&vcpus, PID, 0),
					 guest_tsc(transform, time), &cursor);

	return !misfit && llabs((long long)(cursor.time - time)) <= 3;
}

static bool follows_a_change(__u64 ratio, __u32 frac_bits, __s64 jump)
{
	struct ktrace_tsc_transform first = { 0, ratio, frac_bits }, second;

	first.offset = -guest_tsc(&first, SECOND);
	second = (struct ktrace_tsc_transform){ first.offset + jump, ratio, frac_bits };
	start(&first);
	change_offset(3 * SECOND, second.offset);
	return is_placed(&first, 2 * SECOND) && is_placed(&first, 3 * SECOND - 6000) &&
	       is_placed(&second, 3 * SECOND + 6000) && is_placed(&second, 4 * SECOND);
}

TEST(unscaled_with_a_jump_forward)
{
	EXPECT_TRUE(follows_a_change(1, 0, 7 * HOST_HZ));
}

TEST(slower_on_intel_with_a_jump_back)
{
	EXPECT_TRUE(follows_a_change((2ULL << 48) / 3, 48, -(__s64)HOST_HZ));
}

TEST(faster_on_amd_with_a_jump_below_zero)
{
	EXPECT_TRUE(follows_a_change((7ULL << 32) / 5, 32, -100 * (__s64)HOST_HZ));
}

TEST(a_jump_back_that_is_shorter_than_the_exit)
{
	EXPECT_TRUE(follows_a_change(1ULL << 32, 32, -20000));
}

TEST(records_after_thousands_of_offsets)
{
	struct ktrace_tsc_transform transform = { 0, 1, 0 };
	__u64 time = 2 * SECOND;

	start(&transform);
	for (int i = 0; i < 5000; i++, time += 100000)
		change_offset(time, transform.offset -= 30000);
	EXPECT_TRUE(is_placed(&transform, time));
}

/* The guest runs for 20 us in each round, and its TSC stands still in between. */
TEST(a_paused_tsc_and_an_exit_that_is_stamped_late)
{
	struct ktrace_tsc_transform transforms[4] = { { 0, 1, 0 } };
	const __u64 round = 2000000;

	start(&transforms[0]);
	for (int i = 1; i < 4; i++) {
		__u64 time = SECOND + i * round, left = time - round + 25000;

		transforms[i] = transforms[i - 1];
		transforms[i].offset -= host_tsc(time) - host_tsc(left);
		tell("kvm", "kvm_exit", left + (i == 3 ? 1500000 : 1000), NULL, NULL);
		set_offset(time, transforms[i].offset);
		tell("kvm", "kvm_entry", time + 5000, NULL, NULL);
	}
	for (int i = 0; i < 4; i++) {
		EXPECT_TRUE(is_placed(&transforms[i], SECOND + i * round + 6000));
		EXPECT_TRUE(is_placed(&transforms[i], SECOND + i * round + 24000));
	}
}

TEST(a_record_from_no_run_has_no_place)
{
	const struct ktrace_tsc_transform transform = { 0, 1, 0 };

	start(&transform);
	tell("kvm", "kvm_exit", 2 * SECOND, NULL, NULL);
	EXPECT_GT(ktrace_vcpu_place(&vcpus, ktrace_vcpus_find(&vcpus, PID, 0),
				    guest_tsc(&transform, 3 * SECOND), &cursor),
		  KTRACE_VCPU_MAX_MISFIT);
	EXPECT_TRUE(is_placed(&transform, 2 * SECOND - 100));
}

static int keep_transform(void *transforms, __u32 creator, __u32 id,
			  const struct ktrace_tsc_transform *transform)
{
	((struct ktrace_tsc_transform *)transforms)[id] = *transform;
	return creator != PID;
}

TEST(debugfs_has_a_signed_offset_and_perhaps_a_ratio)
{
	struct ktrace_tsc_transform transforms[2] = { 0 };
	char *dir = kt_temp_dir();

	kt_must_run("cd %s && touch exits && mkdir -p 70-4/vcpu0 70-4/vcpu1 && cd 70-4 && "
		    "echo -5 >vcpu0/tsc-offset && echo 6 >vcpu1/tsc-offset && "
		    "echo 140737488355328 >vcpu1/tsc-scaling-ratio && "
		    "echo 48 >vcpu1/tsc-scaling-ratio-frac-bits",
		    dir);
	ASSERT_EQ(0, ktrace_kvm_walk(dir, -1, keep_transform, transforms));
	EXPECT_EQ(-5ULL, transforms[0].offset);
	EXPECT_EQ(1, transforms[0].ratio);
	EXPECT_EQ(0, transforms[0].frac_bits);
	EXPECT_EQ(6, transforms[1].offset);
	EXPECT_EQ(1ULL << 47, transforms[1].ratio);
	EXPECT_EQ(48, transforms[1].frac_bits);
}

TEST_HARNESS_MAIN
