/* SPDX-License-Identifier: MIT */
/* What the addresses in a kernel's records stand for: its functions, and its constant strings. */
#ifndef KTRACE_READ_KERNEL_ADDRESSES_H
#define KTRACE_READ_KERNEL_ADDRESSES_H

#include "common/format/text.h"
#include "formats.h"

/* Zeroed, it is empty. */
struct ktrace_kernel_table {
	struct ktrace_buffer entries; /* by address */
	struct ktrace_buffer texts;
};

/* Zeroed, it knows nothing. */
struct ktrace_kernel_addresses {
	struct ktrace_kernel_table functions;
	struct ktrace_kernel_table constants;
	__u32 long_size;
	bool big_endian;
};

/* These take the text of /proc/kallsyms and of tracefs's printk_formats. They return 0 or -ENOMEM. */
int ktrace_kernel_addresses_add_functions(struct ktrace_kernel_addresses *addresses,
					  struct ktrace_slice text);
int ktrace_kernel_addresses_add_constants(struct ktrace_kernel_addresses *addresses,
					  struct ktrace_slice text);
void ktrace_kernel_addresses_clear(struct ktrace_kernel_addresses *addresses);

/* The function that holds @address, and the constant that starts there. Empty if there is none. */
const char *ktrace_kernel_function(const struct ktrace_kernel_addresses *addresses, __u64 address);
const char *ktrace_kernel_constant(const struct ktrace_kernel_addresses *addresses, __u64 address);

/* Appends a trace_printk()'s message, from its format and its packed @arguments. */
void ktrace_kernel_printk(const struct ktrace_kernel_addresses *addresses, const char *format,
			  const struct ktrace_read_value *arguments, struct ktrace_text *text);

#endif
