// SPDX-License-Identifier: MIT
/* The temporary file in which a trigger's history waits, for weeks if need be. */
#include <sys/stat.h>

#include "harness.h"
#include "util/spill.h"

#define HELD 100
#define ITEM_BYTES 3000

TEST(a_queue_of_small_items_takes_no_more_disk_as_it_moves_on)
{
	struct ktrace_spill spill = { .in_memory = KTRACE_SPILL_BUDGET + 1 };
	struct ktrace_spilled items[HELD] = { 0 };
	char bytes[ITEM_BYTES];
	struct stat file;
	int i;

	setenv("TMPDIR", "/dev/shm", 1);
	for (i = 0; i < 100 * HELD; i++) {
		struct ktrace_spilled *item = &items[i % HELD];

		if (i >= HELD) {
			memset(bytes, i - HELD, sizeof(bytes));
			ASSERT_EQ(NULL, item->data);
			ASSERT_EQ(0, ktrace_spill_load(&spill, item));
			ASSERT_EQ(0, memcmp(bytes, item->data, sizeof(bytes)));
			ktrace_spill_drop(&spill, item);
		}
		memset(bytes, i, sizeof(bytes));
		ASSERT_EQ(0, ktrace_spill_put(&spill, item, bytes, sizeof(bytes)));
	}
	ASSERT_EQ(0, fstat(spill.fd, &file));
	EXPECT_GT(file.st_size, 100 * HELD * ITEM_BYTES);
	EXPECT_LT(file.st_blocks * 512, 10 * HELD * ITEM_BYTES);

	for (i = 0; i < HELD; i++)
		ktrace_spill_drop(&spill, &items[i]);
	ASSERT_EQ(0, fstat(spill.fd, &file));
	EXPECT_EQ(0, file.st_size);
	ktrace_spill_clear(&spill);
}

TEST_HARNESS_MAIN
