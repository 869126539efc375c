// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "exits.h"
#include "tracefs.h"

#define REQUEST                                \
	"entry exit <port_in:0x10 port_in> "   \
	"entry exit <port_out:0x14 port_out> " \
	"entry exit <port_in:0x18 port_in> "
#define LAST_EXITS "entry exit <port_in:0x10 port_in> entry exit <halt: halt> "

struct handler {
	char name[32];
	unsigned long long span;
	bool begins;
};

int64_t exits_vcpu_tid(const json_t *lines)
{
	return kt_int(json_array_get(kt_select(lines, "event", "kvm_entry"), 0), "tid");
}

/* A begin or an end in the category Vcpu, as a print line or as a tracepoint. */
static bool parse_handler(const char *event, const char *text, struct handler *handler)
{
	char word[8];

	if (!strcmp(event, "print")) {
		if (sscanf(text, "%*[^:]: %llu Vcpu %7[^:]: %31s", &handler->span, word,
			   handler->name) != 3)
			return false;
		handler->begins = !strcmp(word, "Enter");
		return true;
	}
	handler->begins = !strcmp(event, "ktrace_begin");
	return (handler->begins || !strcmp(event, "ktrace_end")) &&
	       sscanf(text, "producer=%*u id=%llu Vcpu:%31s", &handler->span, handler->name) == 2;
}

static void add_handler(FILE *out, const struct handler *handler, const char *text,
			unsigned long long *open_span)
{
	const char *port = strstr(text, "(port: ");

	if (handler->begins) {
		fprintf(out, "<%s:%.4s ", handler->name, port ? port + strlen("(port: ") : "");
		*open_span = handler->span;
	} else {
		fprintf(out, "%s%s> ", handler->name, handler->span == *open_span ? "" : "?");
	}
}

char *exits_seen(const json_t *lines)
{
	int64_t tid = exits_vcpu_tid(lines);
	unsigned long long open_span = 0;
	struct handler handler;
	bool in_guest = false;
	size_t size, i;
	json_t *line;
	char *seen;
	FILE *out;

	out = open_memstream(&seen, &size);
	json_array_foreach(lines, i, line) {
		const char *event = kt_string(line, "event"), *text = kt_string(line, "text");

		if (kt_int(line, "tid") != tid)
			continue;
		/* KVM enters again by itself after an exit that it handles, or a signal. */
		if (!strcmp(event, "kvm_entry")) {
			fputs(in_guest ? "" : "entry ", out);
			in_guest = true;
		} else if (!strcmp(event, "kvm_userspace_exit") &&
			   (strstr(text, "KVM_EXIT_IO") || strstr(text, "KVM_EXIT_HLT"))) {
			fputs("exit ", out);
			in_guest = false;
		} else if (parse_handler(event, text, &handler)) {
			add_handler(out, &handler, text, &open_span);
			in_guest = false;
		}
	}
	fclose(out);
	return seen;
}

char *exits_expected(unsigned int requests)
{
	char *expected;
	size_t size;
	FILE *out;

	out = open_memstream(&expected, &size);
	while (requests--)
		fputs(REQUEST, out);
	fputs(LAST_EXITS, out);
	fclose(out);
	return expected;
}

/*
 * Looks at the kernel's buffer and at what the recorder has taken from it. Asking the module would
 * make it look at tracefs, and it must notice the recorder by itself.
 */
static bool has_recorded_requests(void)
{
	const char *count = "grep -aohm20 port_out " TRACEFS "/trace trace.dat.cpu* | wc -l";

	return atoi(kt_run("%s", count).out) >= 20;
}

struct exits exits_of_running_vmm(const char *arguments)
{
	struct kt_process vmm, recorder;
	struct exits exits;
	unsigned int requests;
	const char *first;

	if (chdir(kt_temp_dir()))
		kt_die("chdir: %m");
	vmm = kt_start("exec ktrace-sample-vmm --wait --until-input --interval 20");
	if (!kt_wait_output(&vmm, "ready"))
		kt_die("the VMM did not start: %s", kt_finish(&vmm).err);
	kt_send(&vmm, "\n");
	recorder = kt_start("exec trace-cmd record %s cat", arguments);
	if (!KT_WAIT_FOR(has_recorded_requests()))
		kt_die("the VMM's events were not recorded: %s", kt_finish(&recorder).err);
	if (sscanf(kt_finish(&vmm).out, "ready requests served: %u", &requests) != 1 ||
	    kt_finish(&recorder).status)
		kt_die("the VMM or trace-cmd failed");

	first = strchr(exits_seen(trace_report()), '>');
	exits.seen = first ? first + strlen("> ") : "";
	exits.expected = exits_expected(requests);
	if (strlen(exits.seen) > strlen(REQUEST LAST_EXITS) &&
	    strlen(exits.seen) < strlen(exits.expected))
		exits.expected += strlen(exits.expected) - strlen(exits.seen);
	return exits;
}
