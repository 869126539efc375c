// SPDX-License-Identifier: MIT
/* The HTML report, in headless Chromium. One page holds every case, as a browser is slow to start. */
#include "harness.h"
#include "script.h"

#define HOSTILE "</script><script>hit=1</script><!--<img/src=x/onerror=hit=1><b>\"'&amp;@DATA@"

static void add_request(double at, int work)
{
	script_exit(at, 101, "io", 20);
	script(at,
	       "2 101 kernel kvm:kvm_pio rw=1 port=0x14\n"
	       "3 101 kernel kvm:kvm_userspace_exit reason=2 errno=0\n"
	       "5 101 begin Vcpu:port_out #1\n10 101 start blk:request #1 path=%s\n"
	       "15 101 end Vcpu:port_out #1\n20 102 begin blk:serve #2\n30 102 step blk:%s #1\n"
	       "31 102 begin blk:%s #3",
	       HOSTILE, HOSTILE, HOSTILE);
	script_switch(at + 18, 0, 0, 102);
	script_switch(at + 40, 102, 1, 0);
	script_switch(at + work - 10, 0, 0, 102);
	script(at + work, "0 102 end blk:%s #3\n10 102 finish blk:done #1\n11 102 end blk:serve #2",
	       HOSTILE);
	script_switch(at + work + 12, 102, 1, 0);
	script_exit(at + work + 20, 101, HOSTILE, 1);
}

/* A span is named with every byte that a name can hold, and a request begins with a NUL. */
static const char *make_trace(void)
{
	struct ktrace_read_event *first = script_parse("0 101 start blk:binary #2 data=xyz");
	char bytes[256] = "", *at = bytes;

	for (int byte = 1; byte < 256; byte++) {
		if (byte != ' ' && byte != '\n')
			*at++ = (char)byte;
	}
	((struct ktrace_read_value *)first->values)->data = "\0\n<";
	script_write(first);
	script(1, "0 101 begin all:%s #1\n1 101 end all:%s #1\n900 101 finish blk:done #2", bytes,
	       bytes);
	for (int i = 1; i <= 5; i++)
		add_request(i * 100000, i == 3 ? 40000 : 100);
	return script_file();
}

static json_t *open_page(const char *page)
{
	const char *dom = kt_must_run(
		"${CHROMIUM:-chromium} --headless --disable-gpu --disable-quic --no-first-run "
		"--disable-background-networking --disable-component-update --disable-sync %s "
		"--user-data-dir=%s --window-size=1200,900 --dump-dom file://%s",
		geteuid() ? "" : "--no-sandbox", kt_temp_dir(), page);
	const char *title = strstr(dom, "<title>");
	json_t *seen = title ? json_loads(title + strlen("<title>"), JSON_DISABLE_EOF_CHECK, NULL) :
			       NULL;

	if (!seen)
		kt_die("the probe did not run: %.2000s", dom);
	return seen;
}

TEST(the_page_draws_itself_and_keeps_text_as_text)
{
	const char *page = kt_format("%s/report.html", kt_temp_dir()), *text;
	json_t *seen;

	kt_must_run("ktrace report --html %s %s", page, make_trace());
	kt_must_run("{ echo '<script>'; cat %s; echo '</script>'; } >>%s",
		    kt_source_path("selftests/report/probe.js"), page);
	seen = open_page(page);
	text = string(seen, "text");

	EXPECT_STREQ("[]", json_dumps(find(seen, "errors"), 0));
	EXPECT_STREQ("notes scatter slowest causes vcpus flows spans flame exits accesses",
		     string(seen, "sections"));
	EXPECT_CONTAINS(text, "The 3rd blk:request of 5 took 40,000 µs");
	EXPECT_CONTAINS(text, "port 0x14 write");
	EXPECT_CONTAINS(string(seen, "culprit"), HOSTILE " → done\n39,980\n80\n");
	EXPECT_CONTAINS(string(seen, "second"), "The 1st blk:binary");
	EXPECT_EQ(2, number(seen, "bins"));

	EXPECT_CONTAINS(string(seen, "tips"), "guest\n40.0 ms");
	EXPECT_CONTAINS(string(seen, "tips"), "blk:serve\n40.0 ms");
	EXPECT_CONTAINS(string(seen, "tips"), "sleeping\n");
	EXPECT_CONTAINS(string(seen, "whole"), "44.0 ms in view");
	EXPECT_CONTAINS(string(seen, "zoomed"), "22.0 ms in view");
	EXPECT_CONTAINS(string(seen, "wheeled"), "44.0 ms in view");
	EXPECT_TRUE(json_is_true(find(seen, "redrawn")));
	EXPECT_STREQ("all\nserve\n" HOSTILE "\nport_out", string(seen, "frames"));
	EXPECT_STREQ("all\nserve\n" HOSTILE, string(seen, "zoomedFrames"));

	EXPECT_CONTAINS(text, "all:\\x01\\x02");
	EXPECT_CONTAINS(text, "\\x1f!\"#$%&'()*+,-./0123456789:;<=>?@ABC");
	EXPECT_CONTAINS(text, "\\xfe\\xff");
	EXPECT_EQ(0, number(seen, "foreign"));
	EXPECT_EQ(0, number(seen, "fetched"));
}

TEST(every_way_to_ask_gives_the_same_page)
{
	const char *trace = make_trace(), *dir = kt_temp_dir();

	kt_must_run("cd %s && ktrace report --html %s >a && ktrace report --html -o b %s && "
		    "ktrace report --html=c %s && ktrace report %s --html d.html && "
		    "ktrace report --format html %s >e",
		    dir, trace, trace, trace, trace, trace);
	EXPECT_STREQ("1\n", kt_must_run("cd %s && cksum * | cut -d' ' -f1 | uniq | wc -l", dir));
	EXPECT_STREQ("3\n", kt_must_run("grep -o '</script' %s/a | wc -l", dir));
}

TEST_HARNESS_MAIN
