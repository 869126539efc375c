// SPDX-License-Identifier: MIT
/*
 * ktrace's own part in reading a trace.dat: its header, and records by their formats. libtracecmd
 * is left out, since a child process guards against it.
 */
#include <fcntl.h>
#include <unistd.h>

#include "fuzz.h"
#include "read/foreign/dat_header.h"
#include "read/kernel/decoder.h"

static const char format[] =
	"name: kvm_exit\nID: 1\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
	"\tfield:unsigned int vcpu_id;\toffset:8;\tsize:4;\tsigned:0;\n"
	"\tfield:int reason;\toffset:12;\tsize:4;\tsigned:1;\n"
	"\tfield:__data_loc char[] name;\toffset:16;\tsize:4;\tsigned:0;\n"
	"\tfield:__rel_loc u8[] bytes;\toffset:20;\tsize:4;\tsigned:0;\n"
	"\tfield:char comm[16];\toffset:24;\tsize:16;\tsigned:0;\n"
	"\tfield:char rest[];\toffset:40;\tsize:0;\tsigned:0;\n\n"
	"print fmt: \"%s\", REC->reason < 0 ? \"error\" : __print_symbolic(REC->reason, { 1, \"a\" })\n";

static void look_up(struct ktrace_kernel_decoder *decoder, __u32 tid,
		    struct ktrace_known_thread *thread)
{
	(void)decoder;
	thread->pid = tid;
}

static void check_bounds(const struct ktrace_read_event *event, const __u8 *data, size_t size)
{
	for (__u32 i = 0; i + 1 < event->type->nr_fields; i++) {
		const __u8 *start = event->values[i].data;

		if (ktrace_type_is_variable(event->type->fields[i].type))
			FUZZ_ASSERT(start >= data &&
				    start + event->values[i].length <= data + size);
	}
}

static void decode(const uint8_t *data, size_t size)
{
	static struct ktrace_kernel_decoder decoder = { .look_up = look_up };
	static struct ktrace_catalog catalog;
	const struct ktrace_kernel_record record = { .data = data, .size = size };

	if (!decoder.tep) {
		decoder.catalog = &catalog;
		decoder.tep = tep_alloc();
		FUZZ_ASSERT(!tep_parse_event(decoder.tep, format, strlen(format), "kvm"));
	}
	if (!ktrace_kernel_decode(&decoder, &record))
		check_bounds(&decoder.event, data, size);
	ktrace_kernel_decoder_clear(&decoder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = open(fuzz_file(data, size), O_RDONLY | O_CLOEXEC);
	struct ktrace_dat_header header;

	ktrace_dat_read_header(fd, size, &header);
	FUZZ_ASSERT(strlen(header.clock) < sizeof(header.clock));
	close(fd);
	decode(data, size);
	return 0;
}
