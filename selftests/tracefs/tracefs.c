// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <regex.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <unistd.h>

#include <linux/ktrace.h>

#include "tracefs.h"

enum {
	INSTANCE = 2,
	COMM,
	TID,
	FLAGS,
	SECONDS,
	FRACTION,
	EVENT,
	TEXT,
	NR_GROUPS
};

/* "instance:  comm-tid [cpu] flags 12.345: event: text". A long time touches the flags. */
static const char line_pattern[] =
	"^(([a-z]+):)? *([^ ]+)-([0-9]+) +\\[[0-9]+\\]( [^ :0-9][^ :]{3,4})? *"
	"([0-9]+)\\.?([0-9]*): +([^ :]+): *(.*)$";

static char *group(const char *line, const regmatch_t *match)
{
	return kt_format("%.*s", (int)(match->rm_eo - match->rm_so),
			 match->rm_so < 0 ? "" : line + match->rm_so);
}

static json_t *parse_line(const char *line, const regmatch_t *groups)
{
	char *time = kt_format("%s%s", group(line, &groups[SECONDS]),
			       group(line, &groups[FRACTION]));

	return json_pack("{ss ss sI sI ss ss}", "instance", group(line, &groups[INSTANCE]), "comm",
			 group(line, &groups[COMM]), "tid", atoll(group(line, &groups[TID])),
			 "time", atoll(time), "event", group(line, &groups[EVENT]), "text",
			 group(line, &groups[TEXT]));
}

json_t *trace_parse(const char *text)
{
	char *rest = kt_format("%s", text), *line;
	regmatch_t groups[NR_GROUPS];
	json_t *lines = json_array();
	regex_t pattern;

	if (regcomp(&pattern, line_pattern, REG_EXTENDED))
		kt_die("bad pattern");
	while ((line = strsep(&rest, "\n"))) {
		if (!regexec(&pattern, line, NR_GROUPS, groups, 0))
			json_array_append_new(lines, parse_line(line, groups));
	}
	regfree(&pattern);
	return lines;
}

/* -N: the kvm plugin renames exit reasons. -t: full time stamps. */
json_t *trace_report(void)
{
	return trace_parse(kt_must_run("trace-cmd report -N -t"));
}

json_t *trace_record(const char *arguments)
{
	if (chdir(kt_temp_dir()))
		kt_die("chdir: %m");
	kt_must_run("trace-cmd record %s", arguments);
	return trace_report();
}

json_t *trace_grep(const json_t *lines, const char *part)
{
	json_t *found = json_array(), *line;
	size_t i;

	json_array_foreach(lines, i, line) {
		if (strstr(kt_string(line, "text"), part))
			json_array_append(found, line);
	}
	return found;
}

static uint32_t listeners(void)
{
	struct ktrace_status_args status = { .size = sizeof(status) };
	int fd = open("/dev/ktrace", O_RDWR | O_CLOEXEC);

	if (fd < 0 || ioctl(fd, KTRACE_IOC_STATUS, &status))
		kt_die("cannot get the status of /dev/ktrace: %m");
	close(fd);
	return status.listen;
}

bool tracefs_wait_for_listeners(uint32_t listen)
{
	return KT_WAIT_FOR(listeners() == listen);
}

/* Emulated, trace-cmd takes seconds to copy and parse the kernel's symbols, which no test reads. */
static void hide_kernel_symbols(void)
{
	char *path = kt_format("%s/kallsyms", kt_temp_dir());

	kt_write_file(path, "0000000000001000 T kernel\n");
	if (unshare(CLONE_NEWNS) || mount(path, "/proc/kallsyms", NULL, MS_BIND, NULL))
		kt_die("cannot cover /proc/kallsyms: %m");
}

void tracefs_reset(void)
{
	if (!kt_in_guest())
		kt_die("this test changes the kernel's tracing, so it runs only in a test guest");
	hide_kernel_symbols();
	kt_write_file(TRACEFS "/events/enable", "0");
	kt_write_file(TRACEFS "/events/ktrace/filter", "0");
	kt_write_file(TRACEFS "/trace_clock", "local");
	kt_write_file(TRACEFS "/trace", "");
	kt_write_file(TRACEFS "/tracing_on", "1");
	if (!tracefs_wait_for_listeners(0))
		kt_die("the module still sees a listener");
}
