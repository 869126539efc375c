/* SPDX-License-Identifier: MIT */
/* The traces of other tools, as sources. */
#ifndef KTRACE_READ_IMPORT_IMPORT_H
#define KTRACE_READ_IMPORT_IMPORT_H

#include "read/source.h"

extern const struct ktrace_source_kind ktrace_source_dat;
extern const struct ktrace_source_kind ktrace_source_ftrace_text;
extern const struct ktrace_source_kind ktrace_source_qemu_log;
extern const struct ktrace_source_kind ktrace_source_simpletrace;
extern const struct ktrace_source_kind ktrace_source_uftrace;

#endif
