// SPDX-License-Identifier: MIT
/* Globs, lists of rules and their text, with no producer. */
#include <fnmatch.h>

#include "common/abi/glob.h"
#include "common/nearest.h"
#include "target.h"

static const struct ktrace_rules none;

static void random_word(char *word, const char *letters, unsigned int *seed)
{
	int length = rand_r(seed) % 8;

	while (length--)
		*word++ = letters[rand_r(seed) % strlen(letters)];
	*word = '\0';
}

static bool globs(const char *glob, const char *text)
{
	return ktrace_glob_match((struct ktrace_glob){ glob, strlen(glob) }, text);
}

TEST(globs_agree_with_fnmatch)
{
	unsigned int seed = 1;
	char glob[8], text[8];
	int i;

	for (i = 0; i < 200000; i++) {
		random_word(glob, "ab*?", &seed);
		random_word(text, "ab", &seed);
		ASSERT_EQ(!fnmatch(glob, text, 0), globs(glob, text))
		TH_LOG("'%s' on '%s'", glob, text);
	}
	EXPECT_TRUE(globs("gr??e", "größe"));
	EXPECT_TRUE(globs("[a]\\", "[a]\\"));
	EXPECT_FALSE(globs("*0*0*0*0*0*0*0*0*0*0*0*0*0*0*0*0*1", kt_format("%0255d", 0)));
}

static bool matches(const char *text)
{
	struct ktrace_pattern pattern;

	ktrace_pattern_split(&pattern, text);
	return ktrace_pattern_match(&pattern, "blk", "Disk::read", "../hw/virtio/blk.c");
}

TEST(a_pattern_has_a_category_a_name_and_a_path)
{
	static const char *const yes[] = { "blk",    "Disk*",	     "blk:Disk::read", "*:*read",
					   "@blk.c", "@hw/virtio/*", "b*@*.c" };
	static const char *const no[] = { "bl",	   "BLK",	 "blk:",    ":blk", "*:blk",
					  "@lk.c", "@hw/virtio", "net@*.c", "@" };
	size_t i;

	for (i = 0; i < ARRAY_SIZE(yes); i++) {
		EXPECT_TRUE(matches(yes[i])) TH_LOG("%s", yes[i]);
	}
	for (i = 0; i < ARRAY_SIZE(no); i++) {
		EXPECT_FALSE(matches(no[i])) TH_LOG("%s", no[i]);
	}
}

static char *scan(const char *text, bool is_file)
{
	struct ktrace_rules_scanner scanner;
	char *found = "";

	ktrace_rules_scan_start(&scanner, text, strlen(text), is_file);
	while (ktrace_rules_scan(&scanner))
		found = kt_format("%s%u%c%.*s|", found, scanner.line, scanner.negated ? '-' : '+',
				  (int)scanner.length, scanner.pattern);
	return found;
}

TEST(a_file_reads_the_same_however_it_was_saved)
{
	static const char *const files[] = {
		"a*\n\n-b\n",
		"a*\r\n\r\n-b\r\n",
		"a*\r\r-b",
		"\357\273\277a*\n# c\n-b",
		" a*\t\n \n\t- b  \n\n",
		"a* # c\n  # d\n-b\xc2\xa0",
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(files); i++)
		EXPECT_STREQ("1+a*|3-b|", scan(files[i], true));
	EXPECT_STREQ("1+a,b#c|", scan("a,b#c", true));
	EXPECT_STREQ("1+a|2-b c|4+#d|", scan("a, -b c,,#d,", false));
}

/* Dropping superseded rules must never change a state. */
TEST(merging_decides_as_appending_does)
{
	static const char *const patterns[] = { "*", "a", "b", "c:a", "?", "@x.c" };
	static __u64 rooms[2][KTRACE_MAX_RULE_BYTES / 8];
	struct ktrace_rules all = { rooms[0], 0, sizeof(rooms[0]) };
	struct ktrace_rules merged = { rooms[1], 0, sizeof(rooms[1]) };
	unsigned int seed = 2, i;

	for (i = 1; i < 1000; i++) {
		struct ktrace_desc desc = { .category = "c",
					    .name = i % 2 ? "a" : "b",
					    .file = "x.c",
					    .flags = i % 3 ? KTRACE_SCHEMA_VCPU : 0 };
		struct ktrace_rule head = { .flags = rand_r(&seed) % 4, .stamp = i };
		const char *pattern = patterns[rand_r(&seed) % ARRAY_SIZE(patterns)];
		__u8 maps[2][KTRACE_VCPU_MAP_BYTES] = { 0 };
		struct ktrace_rules *one = rules_of("");

		head.vcpu = head.flags & KTRACE_RULE_VCPU ? rand_r(&seed) % 3 : 0;
		ASSERT_EQ(0, ktrace_rules_append(&all, &head, pattern, strlen(pattern)));
		ASSERT_EQ(0, ktrace_rules_append(one, &head, pattern, strlen(pattern)));
		ASSERT_EQ(0, ktrace_rules_merge(&merged, one, i));
		ASSERT_EQ(ktrace_rules_decide(&all, &none, &desc, maps[0]),
			  ktrace_rules_decide(&none, &merged, &desc, maps[1]));
		ASSERT_EQ(0, memcmp(maps[0], maps[1], sizeof(maps[0])));
		ASSERT_LE(merged.bytes, 4 * ARRAY_SIZE(patterns) * (sizeof(head) + 8));
	}
}

TEST(damaged_rules_fail_their_check)
{
	struct ktrace_rules *rules = rules_of("abc,defghijk");
	struct ktrace_rule *first = rules->data;

	ASSERT_EQ(0, ktrace_rules_check(rules));
	rules->bytes -= 8;
	EXPECT_EQ(-EINVAL, ktrace_rules_check(rules));
	rules->bytes += 8;
	first->flags = 0x80;
	EXPECT_EQ(-EINVAL, ktrace_rules_check(rules));
	*first = (struct ktrace_rule){ .size = 0 };
	EXPECT_EQ(-EINVAL, ktrace_rules_check(rules));
}

static char *nearest_to(const char *pattern)
{
	static char text[KTRACE_NEAREST_TEXT];
	struct ktrace_nearest nearest;

	ktrace_nearest_start(&nearest, pattern);
	ktrace_nearest_offer(&nearest, "VirtioFs", "process_queue");
	ktrace_nearest_offer(&nearest, "VirtioFs", "kick");
	ktrace_nearest_offer(&nearest, "net", "kick");
	return ktrace_nearest_text(&nearest, text);
}

TEST(the_nearest_names_are_found)
{
	EXPECT_STREQ("; did you mean 'VirtioFs'?", nearest_to("virtiofs"));
	EXPECT_STREQ("; did you mean 'kick'?", nearest_to("kcik"));
	EXPECT_STREQ("; did you mean 'process_queue'?", nearest_to("porcess*"));
	EXPECT_STREQ("; did you mean 'process_queue'?", nearest_to("queue"));
	EXPECT_STREQ("; did you mean 'net:kick'?", nearest_to("net:kik"));
	EXPECT_STREQ("", nearest_to("balloon"));
	EXPECT_STREQ("", nearest_to(kt_format("%01000d", 0)));
}

TEST_HARNESS_MAIN
