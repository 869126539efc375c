// SPDX-License-Identifier: MIT
/* A line is: [properties] name(type argument, ...) "format". */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/format/spec.h"
#include "declarations.h"
#include "read/source.h"
#include "stream.h"

#define MAX_FORMAT 4096

/* The type of a field that is one of the program's own typedefs, until its format has been read. */
#define TYPE_FROM_FORMAT 0

struct parser {
	struct ktrace_catalog *catalog;
	struct ktrace_map *declarations;
	struct ktrace_slice name;
	struct ktrace_slice arguments;
	struct ktrace_slice formats;
	bool vcpu;
};

/* The first of these words that a type has decides what it is, unless it is also unsigned. */
static const struct {
	char word[10];
	__u8 bits;
	__u8 type;
} standard_types[] = {
	{ "bool", 64, KTRACE_TYPE_BOOL },
	/* The simple back end casts a real number to an integer. */
	{ "double", 64, KTRACE_TYPE_SIGNED },
	{ "float", 64, KTRACE_TYPE_SIGNED },
	{ "char", 8, KTRACE_TYPE_SIGNED },
	{ "short", 16, KTRACE_TYPE_SIGNED },
	{ "long", 64, KTRACE_TYPE_SIGNED },
	{ "int", 32, KTRACE_TYPE_SIGNED },
	{ "signed", 32, KTRACE_TYPE_SIGNED },
	{ "unsigned", 32, KTRACE_TYPE_UNSIGNED },
	{ "int8_t", 8, KTRACE_TYPE_SIGNED },
	{ "int16_t", 16, KTRACE_TYPE_SIGNED },
	{ "int32_t", 32, KTRACE_TYPE_SIGNED },
	{ "int64_t", 64, KTRACE_TYPE_SIGNED },
	{ "uint8_t", 8, KTRACE_TYPE_UNSIGNED },
	{ "uint16_t", 16, KTRACE_TYPE_UNSIGNED },
	{ "uint32_t", 32, KTRACE_TYPE_UNSIGNED },
	{ "uint64_t", 64, KTRACE_TYPE_UNSIGNED },
	{ "size_t", 64, KTRACE_TYPE_UNSIGNED },
	{ "uintptr_t", 64, KTRACE_TYPE_UNSIGNED },
	{ "uintmax_t", 64, KTRACE_TYPE_UNSIGNED },
	{ "ssize_t", 64, KTRACE_TYPE_SIGNED },
	{ "intptr_t", 64, KTRACE_TYPE_SIGNED },
	{ "intmax_t", 64, KTRACE_TYPE_SIGNED },
	{ "ptrdiff_t", 64, KTRACE_TYPE_SIGNED },
	{ "off_t", 64, KTRACE_TYPE_SIGNED },
	{ "pid_t", 32, KTRACE_TYPE_SIGNED },
	{ "TCGv", 64, KTRACE_TYPE_UNSIGNED },
	{ "TCGv_i32", 32, KTRACE_TYPE_UNSIGNED },
	{ "TCGv_i64", 64, KTRACE_TYPE_UNSIGNED },
	{ "TCGv_ptr", 64, KTRACE_TYPE_POINTER },
};

static bool has_word(struct ktrace_slice text, const char *wanted)
{
	struct ktrace_slice word;

	while (text.at < text.end) {
		if (!ktrace_slice_word(&text, &word))
			text.at++;
		else if (ktrace_slice_skip(&word, wanted) && word.at == word.end)
			return true;
	}
	return false;
}

/* The simple back end stores the text of "char *" and "const char *", and any other's address. */
static bool is_stored_as_text(struct ktrace_slice type)
{
	ktrace_slice_skip(&type, "const");
	ktrace_slice_trim(&type);
	if (!ktrace_slice_skip(&type, "char"))
		return false;
	ktrace_slice_trim(&type);
	return ktrace_slice_skip(&type, "*") && !memchr(type.at, '*', ktrace_slice_length(type));
}

static __u32 type_of(struct ktrace_slice type, __u8 *bits)
{
	size_t i;

	if (memchr(type.at, '*', ktrace_slice_length(type)))
		return is_stored_as_text(type) ? KTRACE_TYPE_STRING : KTRACE_TYPE_POINTER;
	for (i = 0; i < KTRACE_ARRAY_SIZE(standard_types); i++) {
		if (!has_word(type, standard_types[i].word))
			continue;
		*bits = standard_types[i].bits;
		return has_word(type, "unsigned") ? KTRACE_TYPE_UNSIGNED : standard_types[i].type;
	}
	return TYPE_FROM_FORMAT;
}

/* The first @wanted that is not inside parentheses, or NULL. */
static const char *find_outside(struct ktrace_slice text, char wanted)
{
	int depth = 0;

	for (; text.at < text.end; text.at++) {
		if (*text.at == wanted && !depth)
			return text.at;
		depth += (*text.at == '(') - (*text.at == ')');
	}
	return NULL;
}

static int add_field(struct parser *parser, struct ktrace_declaration *declaration,
		     struct ktrace_slice argument)
{
	struct ktrace_slice type = { argument.at, argument.at }, name;
	__u32 i = declaration->nr_fields++;
	bool is_address;

	/* Something follows the name of an array, a[6], and of a function pointer, (*f)(void). */
	while (type.end < argument.end && *type.end != '[' && *type.end != ')')
		type.end++;
	is_address = type.end < argument.end;
	ktrace_slice_trim(&type);
	while (type.end > type.at && !strchr("* \t", type.end[-1]))
		type.end--;
	argument.at = type.end;
	if (i == KTRACE_MAX_FIELDS || type.at == type.end || !ktrace_slice_word(&argument, &name))
		return -EINVAL;
	declaration->fields[i].name = ktrace_catalog_string(parser->catalog, name.at,
							    ktrace_slice_length(name));
	declaration->bits[i] = 64;
	declaration->fields[i].type = is_address ? KTRACE_TYPE_POINTER :
						   type_of(type, &declaration->bits[i]);
	return declaration->fields[i].name ? 0 : -ENOMEM;
}

/* At translation time, the arguments that are TCG values have none yet. */
static int add_fields(struct parser *parser, struct ktrace_declaration *declaration,
		      bool translating)
{
	static const char cpu[] = "void *cpu";
	struct ktrace_slice rest = parser->arguments;
	int error = 0;

	if (parser->vcpu)
		error = add_field(parser, declaration,
				  (struct ktrace_slice){ cpu, cpu + strlen(cpu) });
	while (!error && rest.at < rest.end) {
		const char *comma = find_outside(rest, ',');
		struct ktrace_slice argument = { rest.at, comma ?: rest.end }, copy;

		rest.at = comma ? comma + 1 : rest.end;
		ktrace_slice_trim(&argument);
		copy = argument;
		if (argument.at < argument.end &&
		    !(ktrace_slice_skip(&copy, "void") && copy.at == copy.end) &&
		    !(translating && ktrace_slice_skip(&copy, "TCGv")))
			error = add_field(parser, declaration, argument);
	}
	return error;
}

/* Takes one format from the parser. A tcg event has two, with a comma between them. */
static int add_format(struct parser *parser, struct ktrace_declaration *declaration)
{
	char data[MAX_FORMAT];
	struct ktrace_text format = { .data = data, .room = sizeof(data) };

	if (parser->vcpu)
		ktrace_text_string(&format, "cpu=%p ");
	if (!ktrace_declaration_read_format(&parser->formats, &format))
		return -EINVAL;
	declaration->format = ktrace_catalog_string(parser->catalog, data, format.length);
	return declaration->format ? 0 : -ENOMEM;
}

static __u32 type_when_printed(__u32 type, char conversion)
{
	if (type == TYPE_FROM_FORMAT && (conversion == 'd' || conversion == 'i'))
		return KTRACE_TYPE_SIGNED;
	if (type == TYPE_FROM_FORMAT && (conversion == 'p' || conversion == 's'))
		return KTRACE_TYPE_POINTER;
	if ((type == TYPE_FROM_FORMAT || type == KTRACE_TYPE_UNSIGNED) &&
	    (conversion | 0x20) == 'x')
		return KTRACE_TYPE_HEX;
	return type;
}

static void fit_types_to_format(struct ktrace_declaration *declaration)
{
	struct ktrace_read_field *fields = declaration->fields;
	const char *at = declaration->format;
	struct ktrace_spec spec;
	int next = 0;
	__u32 i;

	while ((at = strchr(at, '%'))) {
		at = ktrace_spec_parse(&spec, at + 1, &next);
		i = spec.argument;
		if (i < declaration->nr_fields)
			fields[i].type = type_when_printed(fields[i].type, spec.conversion);
	}
	for (i = 0; i < declaration->nr_fields; i++) {
		if (fields[i].type == TYPE_FROM_FORMAT)
			fields[i].type = KTRACE_TYPE_UNSIGNED;
	}
}

static int declare(struct parser *parser, const char *suffix, bool translating)
{
	struct ktrace_declaration *declaration = calloc(1, sizeof(*declaration)), *old;
	char name[KTRACE_MAX_NAME + 1];
	int error = -ENOMEM;

	snprintf(name, sizeof(name), "%.*s%s", (int)ktrace_slice_length(parser->name),
		 parser->name.at, suffix);
	if (declaration)
		declaration->name = ktrace_catalog_string(parser->catalog, name, sizeof(name));
	if (declaration && declaration->name)
		error = add_fields(parser, declaration, translating) ?:
				add_format(parser, declaration);
	if (error) {
		free(declaration);
		return error;
	}
	fit_types_to_format(declaration);
	old = ktrace_map_get(parser->declarations, (uintptr_t)declaration->name);
	error = ktrace_map_set(parser->declarations, (uintptr_t)declaration->name, declaration);
	free(error ? declaration : old);
	return error;
}

static int parse_line(struct parser *parser, struct ktrace_slice line)
{
	const struct ktrace_slice start = line;
	struct ktrace_slice properties;
	const char *close;

	if (!ktrace_slice_word(&line, &parser->name))
		return -EINVAL;
	do
		ktrace_slice_trim(&line);
	while (ktrace_slice_word(&line, &parser->name));
	close = ktrace_slice_skip(&line, "(") ? find_outside(line, ')') : NULL;
	if (!close)
		return -EINVAL;
	properties = (struct ktrace_slice){ start.at, parser->name.at };
	parser->arguments = (struct ktrace_slice){ line.at, close };
	parser->formats = (struct ktrace_slice){ close + 1, line.end };
	parser->vcpu = has_word(properties, "vcpu");
	if (has_word(properties, "tcg"))
		return declare(parser, "_trans", true) ?: declare(parser, "_exec", false);
	return declare(parser, "", false);
}

static int parse_file(struct ktrace_reader *reader, struct parser *parser, const char *path, int fd)
{
	__u64 good = 0, bad = 0, first_bad = 0;
	struct ktrace_stream stream;
	struct ktrace_slice line;
	int error = 0;

	ktrace_stream_start(&stream, fd, NULL, 0);
	while (error != -ENOMEM && ktrace_stream_line(&stream, &line)) {
		ktrace_slice_trim(&line);
		if (line.at == line.end || *line.at == '#')
			continue;
		error = parse_line(parser, line);
		good += !error;
		if (error && !bad++)
			first_bad = stream.line;
	}
	error = error == -ENOMEM ? error : stream.error;
	ktrace_stream_clear(&stream);
	if (error)
		return ktrace_reader_fail(reader, error, "%s: %s", path, strerror(-error));
	if (!good)
		return ktrace_reader_fail(
			reader, -EBADMSG,
			"%s: it has no declaration such as: name(int argument) \"format %%d\"",
			path);
	if (bad)
		ktrace_reader_warn(reader, "%s:%llu: not a declaration; lines skipped: %llu", path,
				   first_bad, bad);
	return 0;
}

static int load_file(struct ktrace_reader *reader, struct parser *parser, const char *path)
{
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY) : -1;
	int error = path ? -errno : -ENOMEM;

	if (fd < 0)
		return ktrace_reader_fail(reader, error, "%s: %s", path ?: "declarations",
					  strerror(-error));
	error = parse_file(reader, parser, path, fd);
	close(fd);
	return error;
}

int ktrace_declarations_load(struct ktrace_map *declarations, struct ktrace_reader *reader)
{
	struct parser parser = { .catalog = ktrace_reader_catalog(reader),
				 .declarations = declarations };
	const char *paths = ktrace_reader_setting(reader, KTRACE_SETTING_EVENTS);
	int error = 0;

	while (!error && paths && *paths) {
		size_t length = strcspn(paths, "\n");

		error = load_file(reader, &parser,
				  ktrace_catalog_string(parser.catalog, paths, length));
		paths += length + (paths[length] == '\n');
	}
	return error;
}
