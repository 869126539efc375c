// SPDX-License-Identifier: MIT
/* Runs .debug_line (DWARF 2 to 5, section 6.2) for the file of each function's first row. */
#include "names.h"

enum {
	OP_EXTENDED = 0,
	OP_COPY = 1,
	OP_ADVANCE_PC = 2,
	OP_SET_FILE = 4,
	OP_CONST_ADD_PC = 8,
	OP_FIXED_ADVANCE_PC = 9,

	EXTENDED_END_SEQUENCE = 1,
	EXTENDED_SET_ADDRESS = 2,

	CONTENT_PATH = 1,
	CONTENT_DIRECTORY = 2,

	FORM_DATA2 = 0x05,
	FORM_DATA4 = 0x06,
	FORM_DATA8 = 0x07,
	FORM_STRING = 0x08,
	FORM_BLOCK = 0x09,
	FORM_DATA1 = 0x0b,
	FORM_STRP = 0x0e,
	FORM_UDATA = 0x0f,
	FORM_DATA16 = 0x1e,
	FORM_LINE_STRP = 0x1f,
};

struct unit {
	struct ktrace_names *names;
	unsigned int version;
	unsigned int offset_size;
	unsigned int step;
	unsigned int line_range;
	unsigned int opcode_base;
	struct ktrace_slice operand_counts;
	struct ktrace_slice directories;
	struct ktrace_slice files;
};

struct entry {
	const char *path;
	__u64 directory;
};

struct row {
	__u64 address;
	__u64 file;
	struct ktrace_name *next; /* the first function not yet passed; NULL in dropped code */
};

/* Reading moves a slice's start. Past its end, a slice is empty and gives zeros. */
static struct ktrace_slice take(struct ktrace_slice *in, __u64 size)
{
	struct ktrace_slice taken = { in->data, ktrace_min(size, in->size) };

	in->data += taken.size;
	in->size -= taken.size;
	return taken;
}

static __u64 take_number(struct ktrace_slice *in, size_t size)
{
	struct ktrace_slice bytes = take(in, size);
	__u64 number = 0;

	while (bytes.size--)
		number = number << 8 | bytes.data[bytes.size];
	return number;
}

static __u64 take_leb(struct ktrace_slice *in)
{
	__u64 number = 0, byte = 0x80;
	unsigned int shift;

	for (shift = 0; byte & 0x80; shift += 7) {
		byte = take_number(in, 1);
		number |= shift < 64 ? (byte & 0x7f) << shift : 0;
	}
	return number;
}

static const char *take_string(struct ktrace_slice *in)
{
	const char *string = ktrace_slice_string(in, 0);

	take(in, string ? strlen(string) + 1 : in->size);
	return string;
}

static struct entry take_form(const struct unit *unit, struct ktrace_slice *in, __u64 form)
{
	static const __u8 sizes[] = { [FORM_DATA1] = 1,
				      [FORM_DATA2] = 2,
				      [FORM_DATA4] = 4,
				      [FORM_DATA8] = 8,
				      [FORM_DATA16] = 16 };
	struct entry value = { NULL, 0 };

	if (form == FORM_STRING)
		value.path = take_string(in);
	else if (form == FORM_STRP || form == FORM_LINE_STRP)
		value.path = ktrace_slice_string(form == FORM_STRP ? &unit->names->debug_strings :
								     &unit->names->line_strings,
						 take_number(in, unit->offset_size));
	else if (form == FORM_UDATA)
		value.directory = take_leb(in);
	else if (form == FORM_BLOCK)
		take(in, take_leb(in));
	else if (form < sizeof(sizes) && sizes[form])
		value.directory = take_number(in, sizes[form]);
	else
		take(in, in->size);
	return value;
}

/* DWARF 5: a list says what its entries hold, and counts from 0. */
static struct entry take_described(const struct unit *unit, struct ktrace_slice *in, __u64 wanted)
{
	__u64 columns = take_number(in, 1), count, i, j;
	struct ktrace_slice description = *in;
	struct entry entry = { NULL, 0 };

	for (j = 0; j < 2 * columns; j++)
		take_leb(in);
	count = take_leb(in);
	for (i = 0; i < count && i <= wanted && columns && in->size; i++) {
		struct ktrace_slice column = description;

		for (j = 0; j < columns; j++) {
			__u64 content = take_leb(&column);
			struct entry value = take_form(unit, in, take_leb(&column));

			if (i == wanted && content == CONTENT_PATH)
				entry.path = value.path;
			else if (i == wanted && content == CONTENT_DIRECTORY)
				entry.directory = value.directory;
		}
	}
	return entry;
}

/* Reads a list of directories or files as far as entry @wanted. */
static struct entry take_list(const struct unit *unit, struct ktrace_slice *in, __u64 wanted,
			      bool of_files)
{
	struct entry entry = { NULL, 0 };
	__u64 i;

	if (unit->version >= 5)
		return take_described(unit, in, wanted);
	for (i = 1; i <= wanted; i++) {
		entry.path = take_string(in);
		if (!entry.path || !*entry.path)
			return (struct entry){ NULL, 0 };
		if (of_files) {
			entry.directory = take_leb(in);
			take_leb(in);
			take_leb(in);
		}
	}
	return entry;
}

static struct entry look_up(const struct unit *unit, __u64 index, bool of_files)
{
	struct ktrace_slice list = of_files ? unit->files : unit->directories;

	return take_list(unit, &list, index, of_files);
}

static void add_row(const struct unit *unit, struct row *row)
{
	const struct ktrace_name *end = unit->names->table + unit->names->count;
	struct entry file;

	while (row->next && row->next < end && row->next->address < row->address)
		row->next++;
	if (!row->next || row->next == end || row->next->address != row->address)
		return;
	file = look_up(unit, row->file, true);
	row->next->path[0] = file.directory ? look_up(unit, 0, false).path : NULL;
	row->next->path[1] = look_up(unit, file.directory, false).path;
	row->next->path[2] = file.path;
	row->next++;
}

static void run_extended(const struct unit *unit, struct row *row, struct ktrace_slice operation)
{
	__u64 code = take_number(&operation, 1);

	if (code == EXTENDED_END_SEQUENCE) {
		*row = (struct row){ .file = 1 };
	} else if (code == EXTENDED_SET_ADDRESS) {
		row->address = take_number(&operation, operation.size);
		if (!row->next && row->address)
			row->next = ktrace_names_from(unit->names, row->address);
	}
}

static void run(const struct unit *unit, struct ktrace_slice program)
{
	struct row row = { .file = 1 };

	while (program.size) {
		__u64 code = take_number(&program, 1), i;

		if (code >= unit->opcode_base) {
			row.address += (code - unit->opcode_base) / unit->line_range * unit->step;
			add_row(unit, &row);
		} else if (code == OP_EXTENDED) {
			run_extended(unit, &row, take(&program, take_leb(&program)));
		} else if (code == OP_COPY) {
			add_row(unit, &row);
		} else if (code == OP_ADVANCE_PC) {
			row.address += take_leb(&program) * unit->step;
		} else if (code == OP_SET_FILE) {
			row.file = take_leb(&program);
		} else if (code == OP_CONST_ADD_PC) {
			row.address += (255ULL - unit->opcode_base) / unit->line_range * unit->step;
		} else if (code == OP_FIXED_ADVANCE_PC) {
			row.address += take_number(&program, 2);
		} else {
			for (i = 0; i < unit->operand_counts.data[code - 1]; i++)
				take_leb(&program);
		}
	}
}

static void read_unit(struct unit *unit, struct ktrace_slice in)
{
	struct ktrace_slice header;

	unit->version = take_number(&in, 2);
	take(&in, unit->version >= 5 ? 2 : 0); /* the sizes of an address and a segment */
	header = take(&in, take_number(&in, unit->offset_size));
	unit->step = take_number(&header, 1);
	take(&header, unit->version >= 4 ? 3 : 2); /* operations, default_is_stmt, line_base */
	unit->line_range = take_number(&header, 1);
	unit->opcode_base = take_number(&header, 1);
	unit->operand_counts = take(&header, unit->opcode_base - 1);
	if (unit->version < 2 || unit->version > 5 || !unit->line_range || !header.size)
		return;
	unit->directories = header;
	take_list(unit, &header, UINT64_MAX, false);
	unit->files = header;
	run(unit, in);
}

void ktrace_names_read_lines(struct ktrace_names *names)
{
	struct ktrace_slice in = names->lines;

	while (in.size) {
		struct unit unit = { .names = names, .offset_size = 4 };
		__u64 length = take_number(&in, 4);

		if (length == UINT32_MAX) {
			unit.offset_size = 8;
			length = take_number(&in, 8);
		}
		read_unit(&unit, take(&in, length));
	}
}
