// SPDX-License-Identifier: MIT
/* What list, status and enable print, and what they make of bad input and damaged files. */
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include "target.h"

static struct ktrace_stores stores;

static struct target start(const char *settings)
{
	start_afresh(&stores);
	return start_target(settings);
}

static json_t *status(const char *arguments)
{
	return json_array_get(
		kt_parse_events(kt_must_run("ktrace status --format json %s", arguments)), 0);
}

static const char *hint(json_t *report, const char *code)
{
	json_t *found = json_array_get(kt_select(kt_get(report, "hints"), "code", code), 0);

	return found ? kt_string(found, "message") : "";
}

/* The only producer's file, and its header. */
static int open_producer(struct ktrace_header *header)
{
	glob_t found;
	int fd;

	if (glob(kt_format("%s/*.producer", stores.dir_path), 0, NULL, &found))
		kt_die("there is no producer");
	fd = open(found.gl_pathv[0], O_RDWR | O_CLOEXEC);
	if (pread(fd, header, sizeof(*header), 0) != sizeof(*header))
		kt_die("cannot read the producer");
	return fd;
}

TEST(every_command_has_help_with_an_example)
{
	char *names =
		kt_must_run("ktrace --help | sed -n '/^Commands/,/^$/s/^  \\([a-z]*\\).*/\\1/p'");
	char *name;

	EXPECT_CONTAINS(names, "enable\n");
	while ((name = strsep(&names, "\n")) && *name) {
		char *help = kt_must_run("ktrace %s --help", name);

		EXPECT_CONTAINS(help, kt_format("Usage: ktrace %s ", name));
		EXPECT_CONTAINS(help, "\nExamples:\n  ");
		EXPECT_STREQ("ktrace " KTRACE_VERSION "\n",
			     kt_must_run("ktrace %s --version", name));
		EXPECT_EQ(2, kt_run("ktrace %s --no-such-option", name).status);
	}
	EXPECT_CONTAINS(kt_must_run("ktrace-dump -h"), "Usage: ktrace-dump ");
	EXPECT_CONTAINS(kt_run("ktrace --help >/dev/full").err, "No space left");
}

TEST(a_usage_error_names_its_cause)
{
	static const char *const cases[][2] = {
		{ "frobnicate", "no command 'frobnicate'" },
		{ "enable", "name the events" },
		{ "enable ''", "holds no rule" },
		{ "enable --rate 0/s a", "--rate takes 1/s to" },
		{ "enable --rate 10 a", "--rate takes 1/s to" },
		{ "enable --rate -1/s a", "--rate takes 1/s to" },
		{ "enable --rate 1000000001/s a", "--rate takes 1/s to" },
		{ "enable --rate 1/s --rate 2/s a", "only once" },
		{ "enable --rate 1/s --vcpu 0 a", "takes no --vcpu" },
		{ "disable --rate 1/s a", "--rate belongs to" },
		{ "enable a,-", "'-' has no pattern" },
		{ "enable $(printf %01024d 0)", "longer than 1023" },
		{ "enable a -p", "-p needs a value" },
		{ "enable -p 0 a", "not '0'" },
		{ "enable -p '1 2' a", "one process ID" },
		{ "enable --vcpu 4096 a", "from 0 to 4095" },
		{ "list --format xml", "text or json, not 'xml'" },
		{ "list --live=1", "--live takes no value" },
		{ "status -x", "no option '-x'" },
		{ "reset blk", "did not expect 'blk'" },
	};
	size_t i;

	start_afresh(&stores);
	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		struct kt_result result = kt_run("ktrace %s", cases[i][0]);

		EXPECT_EQ(2, result.status);
		EXPECT_CONTAINS(result.err, cases[i][1]);
	}
}

TEST(rules_may_look_like_options)
{
	struct target target = start("");

	kt_must_run("ktrace enable '*' -pci -hw -irq,-net -- -write");
	EXPECT_STREQ("blk:read ", ask(&target, "fire"));
	kt_must_run("ktrace disable '*' -net");
	EXPECT_STREQ(NET, ask(&target, "fire"));
}

TEST(a_name_that_matches_nothing_gets_a_warning_and_stays)
{
	struct target target = start("");
	struct kt_result result = kt_run("ktrace enable blk:wirte guest_gone net");
	json_t *rules = kt_get(json_array_get(kt_get(status(""), "producers"), 0), "tool_rules");

	EXPECT_EQ(0, result.status);
	EXPECT_CONTAINS(result.err,
			"'blk:wirte' matches no event so far; did you mean 'blk:write'?");
	EXPECT_CONTAINS(result.err, "'guest_gone' matches only events that are compiled out");
	EXPECT_STREQ("blk:wirte", kt_string(json_array_get(rules, 0), "pattern"));
	EXPECT_STREQ(DEFAULTS NET, ask(&target, "fire"));
	EXPECT_CONTAINS(kt_run("ktrace enable --vcpu 0 blk").err, "switched for each vCPU");
	EXPECT_CONTAINS(kt_run("ktrace enable -p 4194304 blk").err, "no process 4194304");
}

TEST(rules_come_from_a_file)
{
	struct target target = start("");
	char *path = kt_format("%s/events", kt_temp_dir());

	kt_write_file(path, "\xef\xbb\xbf# mine\r\n blk \r\n\r\nnte\r\n-write");
	EXPECT_CONTAINS(kt_run("ktrace enable --file %s", path).err,
			"events:4: 'nte' matches no event so far; did you mean 'net'?");
	EXPECT_STREQ("blk:read " DEFAULTS, ask(&target, "fire"));

	EXPECT_CONTAINS(kt_run("printf 'net\\n-\\n' | ktrace enable --file -").err, "input:2: ");
	EXPECT_CONTAINS(kt_run("printf 'n\\0e\\0t\\0' | ktrace enable --file -").err, "UTF-16");
	EXPECT_CONTAINS(kt_run("seq 20000 | ktrace enable net --file -").err, "256 KiB");
	EXPECT_CONTAINS(kt_run("ktrace enable net --file /dev/zero").err, "4 MiB");
	EXPECT_CONTAINS(kt_run("ktrace enable net --file %s.x", path).err, "No such file");
	EXPECT_CONTAINS(kt_run("ktrace enable net --file /").err, "Is a directory");
	EXPECT_STREQ("blk:read " DEFAULTS, ask(&target, "fire"));
}

TEST(list_shows_states_kinds_and_sources)
{
	struct target target =
		start("KTRACE_EVENTS=queued KTRACE_INSTANCE=\"$(printf 'a\\n\\033\\377')\"");
	json_t *events = kt_parse_events(kt_must_run("ktrace list --format json"));
	json_t *event = json_array_get(kt_select(events, "name", "queued"), 0);

	ASSERT_EQ(7, json_array_size(events));
	EXPECT_EQ(target.process.pid, kt_int(event, "pid"));
	EXPECT_STREQ("a\n\033\xef\xbf\xbd", kt_string(event, "instance"));
	EXPECT_TRUE(json_is_true(kt_get(event, "enabled")));
	EXPECT_STREQ("signed", kt_string(json_array_get(kt_get(event, "fields"), 0), "type"));
	EXPECT_STREQ(kt_format("target (pid %d, instance a\\n\\x1b\\xff)\n"
			       "  on    net:queued      counter  ../hw/virtio/net.c:4  (count)\n"
			       "  off   net:read        instant  ../hw/virtio/net.c:3  (size)\n"
			       "  never old:guest_gone  instant  trace-events:2  unavailable\n",
			       target.process.pid),
		     kt_must_run("ktrace list net old"));
	EXPECT_STREQ("1\n", kt_must_run("ktrace list --format json --enabled -- -irq | wc -l"));

	kt_finish(&target.process);
	EXPECT_CONTAINS(kt_must_run("ktrace list"), ", ended)");
	EXPECT_STREQ("", kt_must_run("ktrace list --live"));
}

TEST(status_says_why_nothing_appears)
{
	struct target target;
	json_t *report;

	start_afresh(&stores);
	EXPECT_CONTAINS(hint(status(""), "no-producers"), stores.dir_path);
	EXPECT_CONTAINS(kt_must_run("KTRACE_DIR= KTRACE_DEVICE=%s/node ktrace status",
				    kt_temp_dir()),
			"insmod ktrace.ko");

	target = start_target("KTRACE_EVENTS=irq,bkl");
	ask(&target, "seal");
	ask(&target, "fire");
	report = status("");
	EXPECT_CONTAINS(hint(report, "category-off"), "ktrace enable '");
	EXPECT_CONTAINS(hint(report, "unmatched-rule"),
			"'bkl', that matches no event; did you mean 'blk'?");
	EXPECT_CONTAINS(hint(report, "sealed"), "not tracefs");
	EXPECT_EQ(1, kt_int(json_array_get(kt_get(report, "producers"), 0), "written"));
	EXPECT_CONTAINS(kt_must_run("ktrace status"), "1 of 7 events on, 1 records written");
	EXPECT_CONTAINS(hint(status("-p 4194304"), "no-process"), "4194304");
	EXPECT_CONTAINS(kt_must_run("KTRACE_DIR=%s ktrace status -p %d", kt_temp_dir(),
				    target.process.pid),
			kt_format("was started with KTRACE_DIR=%s", stores.dir_path));
}

TEST(status_passes_on_what_the_program_noted)
{
	struct target target = start("");
	struct ktrace_header header;
	int fd = open_producer(&header);
	json_t *report;

	header.notices = KTRACE_NOTICE_FD_LOST;
	header.refused_events = 3;
	header.refused_error = -ENAMETOOLONG;
	ASSERT_EQ(sizeof(header), pwrite(fd, &header, sizeof(header), 0));
	report = status(kt_format("-p %d", target.process.pid));
	EXPECT_CONTAINS(hint(report, "descriptor-closed"), "ktrace_fds()");
	EXPECT_CONTAINS(hint(report, "refused-events"), "3 sites refused");
	EXPECT_CONTAINS(hint(report, "refused-events"), "too long");
}

TEST(bad_files_are_named_and_skipped)
{
	struct target target = start("");
	struct kt_result result;

	kt_must_run("cd $KTRACE_DIR && cp --sparse=always *.producer 0000000000000001.producer && "
		    "echo >short.producer && mkfifo pipe.producer && ln -s rules link.producer && "
		    "seq 2000 >text.producer && mkfifo pipe.lease");
	result = kt_run("ktrace enable blk");
	EXPECT_EQ(0, result.status);
	EXPECT_CONTAINS(result.err, "01.producer: its name is not its ID");
	EXPECT_CONTAINS(result.err, "short.producer: it is too short");
	EXPECT_CONTAINS(result.err, "pipe.producer: it is not a regular file");
	EXPECT_CONTAINS(result.err, "link.producer: it is a symbolic link");
	EXPECT_CONTAINS(result.err, "text.producer: it does not start as");
	EXPECT_STREQ(BLK DEFAULTS, ask(&target, "fire"));

	EXPECT_CONTAINS(kt_run("seq 99 >$KTRACE_DIR/rules; ktrace enable net").err, "is damaged");
	kt_must_run("ktrace reset && ktrace enable net");
	EXPECT_STREQ(DEFAULTS NET, ask(&target, "fire"));

	ASSERT_EQ(0, chmod(stores.dir_path, 0777));
	result = kt_run("ktrace enable blk");
	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.err, "chmod 700");
}

static void scribble(int fd, __u64 offset, size_t size, unsigned int *seed)
{
	int count = 1 + rand_r(seed) % 20;

	while (count--) {
		__u8 byte = rand_r(seed) % 2 ? 0xff : rand_r(seed);

		if (pwrite(fd, &byte, 1, offset + rand_r(seed) % size) != 1)
			kt_die("cannot scribble");
	}
}

TEST(scribbled_memory_costs_only_its_own_producer)
{
	struct target victim = start("KTRACE_EVENTS=a,b,c"), bystander;
	unsigned int seed = 3, round, area;
	struct ktrace_header header;
	int fd = open_producer(&header);

	bystander = start_target("");
	for (round = 0; round < 40; round++) {
		ASSERT_EQ(sizeof(header), pwrite(fd, &header, sizeof(header), 0));
		if (round % 2)
			scribble(fd, 0, sizeof(header), &seed);
		for (area = 0; area <= KTRACE_AREA_HEADS; area++) {
			if (rand_r(&seed) % 4 == 0)
				scribble(fd, header.info.layout.areas[area].offset,
					 area == KTRACE_AREA_SCHEMAS ? 2000 : 80, &seed);
		}
		if (round == 38)
			ASSERT_EQ(0, ftruncate(fd, 100000));
		kt_must_run("ktrace list && ktrace status --format json && ktrace %s blk",
			    round % 2 ? "disable" : "enable");
		ASSERT_STREQ(round % 2 ? DEFAULTS : BLK DEFAULTS, ask(&bystander, "fire"));
	}
	kt_finish(&victim.process);
}

TEST(tools_that_run_at_once_lose_no_rule)
{
	struct target target = start("");
	json_t *producer;

	kt_must_run("for i in $(seq 16); do ktrace enable name$i & done; ktrace enable blk; wait");
	producer = json_array_get(kt_get(status(""), "producers"), 0);
	EXPECT_EQ(17, json_array_size(kt_get(producer, "tool_rules")));
	EXPECT_STREQ(BLK DEFAULTS, ask(&target, "fire"));
}

TEST(the_rules_of_a_process_go_when_it_has_gone)
{
	struct target target = start("");

	add_rules(&stores, "ephemeral", target.process.pid);
	kt_finish(&target.process);
	EXPECT_EQ(0, kt_run("grep -q ephemeral $KTRACE_DIR/rules").status);
	add_rules(&stores, "blk", 0);
	EXPECT_EQ(1, kt_run("grep -q ephemeral $KTRACE_DIR/rules").status);
}

TEST_HARNESS_MAIN
