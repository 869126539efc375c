/* SPDX-License-Identifier: MIT */
/* libclang is too large to load for every command, so clang_name() is called as clang.name(). */
#ifndef KTRACE_INSTRUMENT_LIBCLANG_H
#define KTRACE_INSTRUMENT_LIBCLANG_H

#include <clang-c/CXCompilationDatabase.h>
#include <clang-c/Index.h>

/* clang-format off */
#define LIBCLANG_CALLS(X)							\
	X(CompilationDatabase_fromDirectory) X(CompilationDatabase_getCompileCommands) \
	X(CompileCommand_getArg) X(CompileCommand_getDirectory)			\
	X(CompileCommand_getNumArgs) X(CompileCommands_getCommand)		\
	X(CompileCommands_getSize) X(Cursor_isFunctionInlined)			\
	X(PrintingPolicy_dispose) X(PrintingPolicy_setProperty)			\
	X(createIndex) X(disposeDiagnostic) X(disposeString) X(disposeTokens)	\
	X(disposeTranslationUnit) X(formatDiagnostic) X(getCString)		\
	X(getCanonicalCursor) X(getCursorExtent) X(getCursorLinkage)		\
	X(getCursorLocation) X(getCursorPrettyPrinted) X(getCursorPrintingPolicy) \
	X(getCursorSpelling) X(getDiagnostic) X(getDiagnosticLocation)		\
	X(getDiagnosticSeverity) X(getExpansionLocation) X(getFileContents)	\
	X(getFile) X(getFileUniqueID) X(getInclusions) X(getLocationForOffset)	\
	X(getNumDiagnostics) X(getRange) X(getRangeEnd) X(getRangeStart)	\
	X(getTokenExtent) X(getTokenKind) X(getTranslationUnitCursor)		\
	X(parseTranslationUnit2) X(tokenize) X(visitChildren)
/* clang-format on */

#define LIBCLANG_MEMBER(name) __typeof__(clang_##name) *name;

extern struct libclang {
	LIBCLANG_CALLS(LIBCLANG_MEMBER)
} clang;

/* Returns 0, or EXIT_FAILURE after a message. */
int libclang_load(void);
/* Disposes of @string, and returns a copy to free. */
char *libclang_string(CXString string);
/* Where @location is in its file; for what a macro wrote, where the macro was used. */
unsigned int libclang_offset(CXSourceLocation location, CXFile *file);

#endif
