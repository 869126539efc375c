/* SPDX-License-Identifier: MIT */
/* The KTRACE_* settings. A setuid program sees none of them. The lock is held. */
#ifndef KTRACE_WRITE_SETTINGS_H
#define KTRACE_WRITE_SETTINGS_H

#include "common/rules_text.h"

/* From the environment, or else from the file. NULL for one that is unset or empty. */
const char *ktrace_setting(const char *name);
bool ktrace_setting_is_on(const char *name);
int ktrace_setting_fd(const char *text);
void ktrace_settings_geometry(struct ktrace_attach_args *args);
/* A size for the rings that may be lowered to fit, or 0. */
__u64 ktrace_settings_wished_budget(void);
void ktrace_settings_apply_rules(void);

/* settings_file.c */
const char *ktrace_file_setting(const char *name);

/* Reads a file of rules, which may be a pipe. The caller frees *@text. Returns its length. */
long ktrace_read_rules_file(const char *path, char **text);

#endif
