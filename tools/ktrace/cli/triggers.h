/* SPDX-License-Identifier: MIT */
/* The options that ktrace record and ktrace watch share. A mistake ends the program. */
#ifndef KTRACE_CLI_TRIGGERS_H
#define KTRACE_CLI_TRIGGERS_H

#include "record/trigger.h"

#define CLI_DEFAULT_BEFORE 1000000000
#define CLI_DEFAULT_AFTER 200000000

/* "death", RULES, RULES>TIME or RULES>pPERCENTILE. The caller frees .rules. */
struct ktrace_trigger cli_parse_trigger(const char *text);
/* *@where is NULL, unless the option has been given before. */
void cli_parse_where(struct ktrace_where **where, const char *text);
/* A few of these can be added without overflow. */
__u64 cli_parse_period(const char *option, const char *text);

#endif
