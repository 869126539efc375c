// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdlib.h>

#include "addresses.h"
#include "common/format/format.h"

/* The table does not say where the last function of the kernel or of a module ends. */
#define MAX_FUNCTION_SIZE (1U << 20)

struct entry {
	__u64 address;
	size_t text;
};

static int compare_entries(const void *a, const void *b)
{
	const struct entry *x = a, *y = b;

	if (x->address != y->address)
		return x->address < y->address ? -1 : 1;
	return x->text < y->text ? -1 : 1;
}

/* printk_formats writes a newline, a tab and a quote as C does. */
static int add_entry(struct ktrace_kernel_table *table, __u64 address, struct ktrace_slice text)
{
	const struct entry entry = { address, table->texts.length };
	char *to = ktrace_buffer_reserve(&table->texts, ktrace_slice_length(text) + 1);

	if (!to)
		return -ENOMEM;
	while (text.at < text.end) {
		if (ktrace_slice_skip(&text, "\\n"))
			*to++ = '\n';
		else if (ktrace_slice_skip(&text, "\\t"))
			*to++ = '\t';
		else if (ktrace_slice_skip(&text, "\\\""))
			*to++ = '"';
		else
			*to++ = *text.at++;
	}
	*to++ = '\0';
	table->texts.length = to - (char *)table->texts.data;
	return ktrace_buffer_add(&table->entries, &entry, sizeof(entry));
}

/* "ffffffff81000000 T name", and then perhaps a tab and a module. */
static bool parse_function(struct ktrace_slice *line, __u64 *address)
{
	if (!ktrace_slice_number(line, 16, address) || !*address || ktrace_slice_length(*line) < 4)
		return false;
	line->at += strlen(" T ");
	*line = ktrace_slice_split(line, "\t");
	return true;
}

/* 0xffffffff82000000 : "text" */
static bool parse_constant(struct ktrace_slice *line, __u64 *address)
{
	if (!ktrace_slice_skip(line, "0x") || !ktrace_slice_number(line, 16, address) ||
	    !ktrace_slice_skip(line, " : \"") || line->at == line->end)
		return false;
	line->end--;
	return true;
}

static int add_lines(struct ktrace_kernel_table *table, struct ktrace_slice text,
		     bool (*parse)(struct ktrace_slice *line, __u64 *address))
{
	while (text.at < text.end) {
		struct ktrace_slice line = ktrace_slice_split(&text, "\n");
		__u64 address;

		if (parse(&line, &address) && add_entry(table, address, line))
			return -ENOMEM;
	}
	if (table->entries.length)
		qsort(table->entries.data, table->entries.length / sizeof(struct entry),
		      sizeof(struct entry), compare_entries);
	return 0;
}

int ktrace_kernel_addresses_add_functions(struct ktrace_kernel_addresses *addresses,
					  struct ktrace_slice text)
{
	return add_lines(&addresses->functions, text, parse_function);
}

int ktrace_kernel_addresses_add_constants(struct ktrace_kernel_addresses *addresses,
					  struct ktrace_slice text)
{
	return add_lines(&addresses->constants, text, parse_constant);
}

void ktrace_kernel_addresses_clear(struct ktrace_kernel_addresses *addresses)
{
	ktrace_buffer_clear(&addresses->functions.entries);
	ktrace_buffer_clear(&addresses->functions.texts);
	ktrace_buffer_clear(&addresses->constants.entries);
	ktrace_buffer_clear(&addresses->constants.texts);
}

/* The text of the last entry at or before @address, if that is less than @reach before it. */
static const char *find(const struct ktrace_kernel_table *table, __u64 address, __u64 reach)
{
	const struct entry *entries = (const struct entry *)table->entries.data;
	size_t low = 0, high = table->entries.length / sizeof(*entries);

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (entries[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || address - entries[low - 1].address >= reach)
		return "";
	return (const char *)table->texts.data + entries[low - 1].text;
}

const char *ktrace_kernel_function(const struct ktrace_kernel_addresses *addresses, __u64 address)
{
	return find(&addresses->functions, address, MAX_FUNCTION_SIZE);
}

const char *ktrace_kernel_constant(const struct ktrace_kernel_addresses *addresses, __u64 address)
{
	return find(&addresses->constants, address, 1);
}

/* Unpacks what the kernel's vbin_printf() packed, into what ktrace's formatter takes. */
struct unpacker {
	const struct ktrace_kernel_addresses *addresses;
	const struct ktrace_read_value *packed;
	size_t at;
	struct ktrace_desc desc;
	struct ktrace_datum data[KTRACE_MAX_FIELDS];
};

static void add_datum(struct unpacker *unpacker, __u32 type, __u64 word, const void *data)
{
	struct ktrace_desc *desc = &unpacker->desc;

	if (desc->nr_fields == KTRACE_MAX_FIELDS)
		return;
	unpacker->data[desc->nr_fields] = (struct ktrace_datum){ word, data };
	desc->fields[desc->nr_fields] = "";
	desc->types[desc->nr_fields++] = type;
}

/* A number is aligned to its size, but to no more than four bytes. */
static __u64 take_number(struct unpacker *unpacker, size_t size)
{
	size_t alignment = ktrace_min(size, 4);
	size_t at = (unpacker->at + alignment - 1) / alignment * alignment;

	unpacker->at = at + size;
	if (unpacker->at > unpacker->packed->length)
		return 0;
	return ktrace_kernel_word((const __u8 *)unpacker->packed->data + at, size,
				  unpacker->addresses->big_endian);
}

static void unpack_integer(struct unpacker *unpacker, size_t size, bool is_signed)
{
	unsigned int unused = 64 - 8 * size;
	__u64 number = take_number(unpacker, size);

	if (is_signed)
		number = (__s64)(number << unused) >> unused;
	add_datum(unpacker, is_signed ? KTRACE_TYPE_SIGNED : KTRACE_TYPE_UNSIGNED, number, NULL);
}

static void unpack_string(struct unpacker *unpacker)
{
	size_t at = ktrace_min(unpacker->at, unpacker->packed->length);
	const char *string = (const char *)unpacker->packed->data + at;
	size_t length = strnlen(string, unpacker->packed->length - at);

	unpacker->at = at + length + 1;
	add_datum(unpacker, KTRACE_TYPE_STRING, ktrace_min(length, 0xffff), string);
}

/* The kernel has already printed what most %p extensions point to. Returns the conversion to use. */
static char unpack_pointer(struct unpacker *unpacker, char extension)
{
	const char *function = "";
	__u64 address;

	if (isalnum((__u8)extension) && !strchr("sSfFxKe", extension)) {
		unpack_string(unpacker);
		return 's';
	}
	address = take_number(unpacker, unpacker->addresses->long_size);
	if (extension && strchr("sSfF", extension))
		function = ktrace_kernel_function(unpacker->addresses, address);
	if (*function) {
		add_datum(unpacker, KTRACE_TYPE_STRING, strnlen(function, 0xffff), function);
		return 's';
	}
	add_datum(unpacker, KTRACE_TYPE_POINTER, address, NULL);
	return 'p';
}

/* @at follows a percent sign. Copies the conversion to @format, and returns what comes after it. */
static const char *unpack_conversion(struct unpacker *unpacker, const char *at,
				     struct ktrace_text *format)
{
	size_t size = 4;

	for (; *at && strchr("#-+ .*0123456789hlLzt", *at); at++) {
		ktrace_text_char(format, *at);
		if (*at == '*')
			unpack_integer(unpacker, 4, true);
		else if (*at == 'h')
			size = at[-1] == 'h' ? 1 : 2;
		else if (*at == 'L' || (*at == 'l' && at[-1] == 'l'))
			size = 8;
		else if (isalpha((__u8)*at))
			size = unpacker->addresses->long_size;
	}
	if (*at == 'p') {
		ktrace_text_char(format, unpack_pointer(unpacker, at[1]));
		while (isalnum((__u8)*at))
			at++;
		return at;
	}
	if (*at == 's')
		unpack_string(unpacker);
	else if (*at != '%')
		unpack_integer(unpacker, *at == 'c' ? 1 : size, *at == 'd' || *at == 'i');
	ktrace_text_char(format, *at);
	return at + (*at != '\0');
}

void ktrace_kernel_printk(const struct ktrace_kernel_addresses *addresses, const char *format,
			  const struct ktrace_read_value *arguments, struct ktrace_text *text)
{
	struct unpacker unpacker = { .addresses = addresses, .packed = arguments };
	char plain[1024];
	struct ktrace_text copy = { .data = plain, .room = sizeof(plain) - 1 };

	while (*format && !copy.cut) {
		ktrace_text_char(&copy, *format);
		if (*format++ == '%')
			format = unpack_conversion(&unpacker, format, &copy);
	}
	plain[copy.length] = '\0';
	unpacker.desc.format = plain;
	ktrace_format_message(text, &unpacker.desc, unpacker.data);
}
