// SPDX-License-Identifier: MIT
/* Parsing one translation unit, and examining the chosen files in it. */
#include <ctype.h>
#include <fnmatch.h>
#include <limits.h>

#include "source_text.h"

/* The last place to look for the header, so that instrumented files parse wherever this runs. */
#define STAND_IN_DIR "/ktrace-stand-in"
#define STAND_IN "#define " MARKER_NAME "() do { } while (0)\n"

/* A chosen file that is part of the unit. */
struct part {
	const struct file *file;
	CXFile handle;
	struct text text; /* loaded when it is first needed */
	uint32_t first_addition;
};

struct unit {
	const struct job *job;
	FILE *out;
	CXTranslationUnit parsed;
	bool is_cxx;
	struct ktrace_map parts; /* by handle */
};

static void report(const struct unit *unit, const struct file *file, enum finding_kind kind,
		   struct finding *finding)
{
	finding->file = file->index;
	finding->kind = kind;
	fwrite(finding, sizeof(*finding), 1, unit->out);
}

static const struct text *text_of(const struct unit *unit, struct part *part)
{
	if (!part->text.tokens)
		text_load(&part->text, unit->parsed, part->handle);
	return &part->text;
}

/* An error that has no place is about an option that only gcc knows, and does no harm. */
static unsigned int count_errors(CXTranslationUnit parsed, char **first)
{
	unsigned int errors = 0;

	for (unsigned int i = 0; i < clang.getNumDiagnostics(parsed); i++) {
		CXDiagnostic diagnostic = clang.getDiagnostic(parsed, i);
		enum CXDiagnosticSeverity severity = clang.getDiagnosticSeverity(diagnostic);
		CXFile file;

		libclang_offset(clang.getDiagnosticLocation(diagnostic), &file);
		if ((severity == CXDiagnostic_Fatal || (severity == CXDiagnostic_Error && file)) &&
		    !errors++)
			*first = libclang_string(clang.formatDiagnostic(
				diagnostic,
				CXDiagnostic_DisplaySourceLocation | CXDiagnostic_DisplayColumn));
		clang.disposeDiagnostic(diagnostic);
	}
	return errors;
}

/* Returns NULL, or the first error of the attempt that came closest. */
static const char *parse(struct unit *unit, const struct file *file)
{
	struct CXUnsavedFile stand_in = { STAND_IN_DIR "/ktrace.h", STAND_IN, strlen(STAND_IN) };
	const char *problem = "libclang refuses it or its compiler flags";
	CXIndex index = clang.createIndex(0, 0);
	struct ktrace_array flags = { 0 };
	unsigned int fewest = UINT_MAX;

	for (int attempt = 0; flags_for(unit->job, file, attempt, &flags, &unit->is_cxx);
	     attempt++) {
		char *first = NULL;
		unsigned int errors;

		list_add(&flags, "-idirafter" STAND_IN_DIR);
		if (clang.parseTranslationUnit2(index, file->path, (const char **)flags.items,
						flags.count, &stand_in, 1, 0, &unit->parsed))
			continue;
		errors = count_errors(unit->parsed, &first);
		if (!errors)
			return NULL;
		if (errors < fewest)
			problem = first;
		fewest = ktrace_min(fewest, errors);
		clang.disposeTranslationUnit(unit->parsed);
	}
	return problem;
}

static void note_part(CXFile handle, __attribute__((unused)) CXSourceLocation *stack,
		      __attribute__((unused)) unsigned int depth, CXClientData data)
{
	struct unit *unit = data;
	const struct file *file;
	CXFileUniqueID id;
	struct part *part;

	if (clang.getFileUniqueID(handle, &id) || ktrace_map_get(&unit->parts, (uintptr_t)handle))
		return;
	file = files_find(unit->job, id.data[0], id.data[1]);
	if (!file)
		return;
	part = cli_need(malloc(sizeof(*part)));
	*part = (struct part){ .file = file, .handle = handle, .first_addition = UINT32_MAX };
	if (ktrace_map_set(&unit->parts, (uintptr_t)handle, part))
		cli_need(NULL);
	report(unit, file, FINDING_PARSED, &(struct finding){ 0 });
}

static struct part *part_at(const struct unit *unit, CXSourceLocation location, uint32_t *offset)
{
	CXFile handle;

	*offset = libclang_offset(location, &handle);
	return ktrace_map_get(&unit->parts, (uintptr_t)handle);
}

/* The block of a function-try-block is the first inside its try statement. */
static enum CXChildVisitResult find_body(CXCursor cursor, __attribute__((unused)) CXCursor parent,
					 CXClientData body)
{
	if (cursor.kind == CXCursor_CXXTryStmt)
		return CXChildVisit_Recurse;
	if (cursor.kind == CXCursor_CompoundStmt || cursor.kind == CXCursor_UnexposedStmt) {
		*(CXCursor *)body = cursor;
		return CXChildVisit_Break;
	}
	return CXChildVisit_Continue;
}

static bool is_word_byte(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

/* libclang tells specifiers and attributes only by printing the declaration, macros expanded. */
static bool is_declared(CXCursor function, const char *word)
{
	CXPrintingPolicy policy = clang.getCursorPrintingPolicy(function);
	bool found = false;
	char *text;

	clang.PrintingPolicy_setProperty(policy, CXPrintingPolicy_TerseOutput, true);
	text = libclang_string(clang.getCursorPrettyPrinted(function, policy));
	for (const char *at = text; !found && (at = strstr(at, word)); at++)
		found = (at == text || !is_word_byte(at[-1])) && !is_word_byte(at[strlen(word)]);
	clang.PrintingPolicy_dispose(policy);
	free(text);
	return found;
}

static bool has_attribute(CXCursor function, const char *printed)
{
	return is_declared(function, printed) ||
	       is_declared(clang.getCanonicalCursor(function), printed);
}

static const char *reason_to_skip(const struct unit *unit, CXCursor function, const char *name)
{
	const struct ktrace_array *excluded = &unit->job->excluded_functions;

	for (size_t i = 0; i < excluded->count; i++) {
		if (!fnmatch(excluded->items[i], name, 0))
			return "it is excluded";
	}
	if (is_declared(function, "constexpr") || is_declared(function, "consteval"))
		return "it is constexpr";
	if (has_attribute(function, "__attribute__((naked") ||
	    has_attribute(function, "gnu::naked"))
		return "it is naked";
	if (has_attribute(function, "no_instrument_function"))
		return "it is marked no_instrument_function";
	if (!unit->is_cxx && clang.Cursor_isFunctionInlined(function) &&
	    clang.getCursorLinkage(function) == CXLinkage_External)
		return "C allows no static variable in an inline function that is not static";
	return NULL;
}

static void examine_body(const struct unit *unit, CXCursor function, CXCursor body)
{
	CXSourceRange extent = clang.getCursorExtent(body);
	uint32_t brace, end = libclang_offset(clang.getRangeEnd(extent), NULL);
	struct finding finding = { 0 };
	struct part *part = part_at(unit, clang.getRangeStart(extent), &finding.place);
	const struct text *text;
	const char *reason;
	char *name;

	if (!part)
		return;
	text = text_of(unit, part);
	brace = text_token_at(text, finding.place);
	/* To libclang, "= default" has a body too. */
	if (text_is(text, brace, "{") ? marker_is_in(text, brace, end) :
					is_declared(function, "= default"))
		return;
	name = libclang_string(clang.getCursorSpelling(function));
	snprintf(finding.function, sizeof(finding.function), "%s", name);
	clang.getExpansionLocation(clang.getCursorLocation(function), NULL, &finding.line, NULL,
				   NULL);
	if (body.kind != CXCursor_CompoundStmt)
		reason = "it is a coroutine";
	else if (!text_is(text, brace, "{"))
		reason = "a macro writes its body";
	else
		reason = reason_to_skip(unit, function, name) ?: marker_obstacle(text, brace, end);
	free(name);
	if (reason) {
		finding.offset = finding.place;
		snprintf(finding.text, sizeof(finding.text), "%s", reason);
	} else {
		marker_add(text, brace, &finding);
		part->first_addition = ktrace_min(part->first_addition, finding.place);
	}
	report(unit, part->file, reason ? FINDING_SKIP : FINDING_ADD_LINE, &finding);
}

static bool is_function(CXCursor cursor)
{
	return cursor.kind == CXCursor_FunctionDecl || cursor.kind == CXCursor_CXXMethod ||
	       cursor.kind == CXCursor_Constructor || cursor.kind == CXCursor_Destructor ||
	       cursor.kind == CXCursor_ConversionFunction ||
	       cursor.kind == CXCursor_FunctionTemplate;
}

static enum CXChildVisitResult visit(CXCursor cursor, __attribute__((unused)) CXCursor parent,
				     CXClientData unit)
{
	CXCursor body = { .kind = CXCursor_InvalidCode };
	uint32_t offset;

	if (!is_function(cursor))
		return CXChildVisit_Recurse;
	if (!part_at(unit, clang.getCursorLocation(cursor), &offset))
		return CXChildVisit_Continue;
	clang.visitChildren(cursor, find_body, &body);
	if (body.kind != CXCursor_InvalidCode)
		examine_body(unit, cursor, body);
	return CXChildVisit_Recurse;
}

static void add_include(const struct unit *unit, struct part *part)
{
	struct finding edit = { 0 };

	if (part->first_addition != UINT32_MAX &&
	    include_add(&part->text, part->first_addition, &edit))
		report(unit, part->file, FINDING_ADD_INCLUDE, &edit);
}

static void strip(const struct unit *unit, struct part *part)
{
	const struct text *text = text_of(unit, part);
	struct finding edit = { 0 };
	struct finding warning = {
		.text = "other ktrace macros are used here, and may need an #include of their own"
	};

	for (uint32_t i = 0; i < text->count; i++) {
		if (marker_remove(text, i, &edit))
			report(unit, part->file, FINDING_REMOVE_LINE, &edit);
		if (!include_remove(text, i, &edit))
			continue;
		report(unit, part->file, FINDING_REMOVE_INCLUDE, &edit);
		if (include_is_relied_on(text))
			report(unit, part->file, FINDING_WARNING, &warning);
	}
}

/* Whether the file has a line that fix cannot have written, since it would have added an #include. */
static bool has_typed_line(const struct text *text)
{
	struct finding edit;

	if (include_is_present(text))
		return false;
	for (uint32_t i = 0; i < text->count; i++) {
		if (marker_remove(text, i, &edit))
			return true;
	}
	return false;
}

/*
 * Undoing a fix takes only the file's own tokens, so it works with any flags, and however the file
 * has been broken since. A source whose lines were typed by hand must parse, as it must for a fix.
 */
static const char *strip_file(struct unit *unit, const struct file *file)
{
	const char *flags[] = { "-x", file->language == LANGUAGE_C ? "c" : "c++", "-w",
				file->language == LANGUAGE_C ? "-std=gnu17" : "-std=gnu++20" };
	struct part part = { .file = file };
	struct unit whole = *unit;
	const char *problem = NULL;

	if (clang.parseTranslationUnit2(
		    clang.createIndex(0, 0), file->path, flags, KTRACE_ARRAY_SIZE(flags), NULL, 0,
		    CXTranslationUnit_SingleFileParse | CXTranslationUnit_SkipFunctionBodies,
		    &unit->parsed))
		return "libclang cannot read it";
	part.handle = clang.getFile(unit->parsed, file->path);
	if (has_typed_line(text_of(unit, &part)) && !file->is_header)
		problem = parse(&whole, file);
	if (!problem) {
		report(unit, file, FINDING_PARSED, &(struct finding){ 0 });
		strip(unit, &part);
	}
	free(part.text.tokens);
	return problem;
}

static const char *examine_unit(struct unit *unit, const struct file *file)
{
	const char *problem = parse(unit, file);

	if (problem)
		return problem;
	clang.getInclusions(unit->parsed, note_part, unit);
	clang.visitChildren(clang.getTranslationUnitCursor(unit->parsed), visit, unit);
	for (size_t i = 0; i < unit->parts.room; i++) {
		if (unit->parts.slots[i].value)
			add_include(unit, unit->parts.slots[i].value);
	}
	return NULL;
}

void unit_examine(const struct job *job, const struct file *file, FILE *out)
{
	struct unit unit = { .job = job, .out = out };
	const char *problem = job->action == ACTION_STRIP ? strip_file(&unit, file) :
							    examine_unit(&unit, file);
	struct finding error = { 0 };

	if (problem) {
		snprintf(error.text, sizeof(error.text), "%s", problem);
		report(&unit, file, FINDING_ERROR, &error);
	}
}
