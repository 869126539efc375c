// SPDX-License-Identifier: MIT
/* A line is: [properties] name(type argument, ...) "format". */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/format_spec.h"
#include "declarations.h"
#include "read/source.h"
#include "stream.h"

#define MAX_FORMAT 4096

struct parser {
	struct ktrace_catalog *catalog;
	struct ktrace_map *declarations;
	struct ktrace_slice name;
	struct ktrace_slice arguments;
	struct ktrace_slice formats;
	bool vcpu;
};

/* The first word of a type that is here decides its width. */
static const struct {
	char word[10];
	__u8 bits;
} widths[] = {
	{ "char", 8 },	   { "int8_t", 8 },    { "uint8_t", 8 },   { "short", 16 },
	{ "int16_t", 16 }, { "uint16_t", 16 }, { "int32_t", 32 },  { "uint32_t", 32 },
	{ "long", 64 },	   { "int", 32 },      { "unsigned", 32 }, { "signed", 32 },
	{ "pid_t", 32 },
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

static __u8 bits_of(struct ktrace_slice type)
{
	size_t i;

	for (i = 0; i < KTRACE_ARRAY_SIZE(widths); i++) {
		if (has_word(type, widths[i].word))
			return widths[i].bits;
	}
	return 64;
}

static __u32 type_of(struct ktrace_slice type)
{
	static const char signed_words[][10] = { "char",     "short",	"int",	   "long",
						 "signed",   "int8_t",	"int16_t", "int32_t",
						 "int64_t",  "ssize_t", "off_t",   "ptrdiff_t",
						 "intptr_t", "pid_t" };
	const char *star = memchr(type.at, '*', ktrace_slice_length(type));
	size_t i;

	if (star)
		return has_word(type, "char") && !has_word(type, "unsigned") &&
				       !memchr(star + 1, '*', type.end - star - 1) ?
			       KTRACE_TYPE_STRING :
			       KTRACE_TYPE_POINTER;
	if (has_word(type, "bool"))
		return KTRACE_TYPE_BOOL;
	for (i = 0; i < KTRACE_ARRAY_SIZE(signed_words); i++) {
		if (has_word(type, signed_words[i]) && !has_word(type, "unsigned"))
			return KTRACE_TYPE_SIGNED;
	}
	/* The simple back end casts a double to an integer. */
	return has_word(type, "double") || has_word(type, "float") ? KTRACE_TYPE_SIGNED :
								     KTRACE_TYPE_UNSIGNED;
}

static int add_field(struct parser *parser, struct ktrace_declaration *declaration,
		     struct ktrace_slice argument)
{
	struct ktrace_slice type = argument, name;
	__u32 i = declaration->nr_fields++;

	while (type.end > type.at && !strchr("* \t", type.end[-1]))
		type.end--;
	argument.at = type.end;
	if (i == KTRACE_MAX_FIELDS || type.at == type.end || !ktrace_slice_word(&argument, &name))
		return -EINVAL;
	declaration->fields[i].name = ktrace_catalog_string(parser->catalog, name.at,
							    ktrace_slice_length(name));
	declaration->fields[i].type = type_of(type);
	declaration->bits[i] = declaration->fields[i].type == KTRACE_TYPE_POINTER ? 64 :
										    bits_of(type);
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
		const char *comma = memchr(rest.at, ',', ktrace_slice_length(rest));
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

/* @text follows the opening quote. */
static bool add_literal(struct ktrace_slice *text, struct ktrace_text *format)
{
	while (text->at < text->end && *text->at != '"') {
		char c = *text->at++;

		if (c == '\\' && text->at < text->end) {
			c = *text->at++;
			c = c == 'n' ? '\n' : c == 't' ? '\t' : c == 'r' ? '\r' : c;
		}
		ktrace_text_char(format, c);
	}
	return ktrace_slice_skip(text, "\"");
}

/* PRIx64, or QEMU's own HWADDR_PRIx. */
static bool add_macro(struct ktrace_slice *text, struct ktrace_text *format)
{
	struct ktrace_slice word;
	char conversion;

	if (!ktrace_slice_word(text, &word))
		return false;
	word.at = memmem(word.at, ktrace_slice_length(word), "PRI", 3);
	if (!word.at || ktrace_slice_length(word) < 4)
		return false;
	conversion = word.at[3];
	word.at += 4;
	if (word.at == word.end || !strchr("813", *word.at))
		ktrace_text_char(format, 'l');
	ktrace_text_char(format, conversion);
	return true;
}

/* Takes one format from the parser. A tcg event has two, with a comma between them. */
static int add_format(struct parser *parser, struct ktrace_declaration *declaration)
{
	struct ktrace_slice *text = &parser->formats;
	char data[MAX_FORMAT];
	struct ktrace_text format = { .data = data, .room = sizeof(data) };

	if (parser->vcpu)
		ktrace_text_string(&format, "cpu=%p ");
	for (;;) {
		ktrace_slice_trim(text);
		if (text->at == text->end || ktrace_slice_skip(text, ",") || *text->at == '#')
			break;
		if (!(ktrace_slice_skip(text, "\"") ? add_literal : add_macro)(text, &format))
			return -EINVAL;
	}
	declaration->format = ktrace_catalog_string(parser->catalog, data, format.length);
	return declaration->format ? 0 : -ENOMEM;
}

static void mark_hex_fields(struct ktrace_declaration *declaration)
{
	const char *at = declaration->format;
	struct ktrace_spec spec;
	int next = 0;

	while ((at = strchr(at, '%'))) {
		at = ktrace_spec_parse(&spec, at + 1, &next);
		if ((spec.conversion | 0x20) == 'x' &&
		    (__u32)spec.argument < declaration->nr_fields &&
		    declaration->fields[spec.argument].type == KTRACE_TYPE_UNSIGNED)
			declaration->fields[spec.argument].type = KTRACE_TYPE_HEX;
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
	mark_hex_fields(declaration);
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
	close = memchr(line.at, ')', ktrace_slice_length(line));
	if (!close || !ktrace_slice_skip(&line, "("))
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
