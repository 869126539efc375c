/* SPDX-License-Identifier: MIT */
/* The options that say what a request is. */
#ifndef KTRACE_CLI_REQUESTS_H
#define KTRACE_CLI_REQUESTS_H

#include "analysis/pairs.h"
#include "cli.h"

enum {
	CLI_OPTION_REQUEST = 0x4800,
	CLI_OPTION_FROM,
	CLI_OPTION_TO,
	CLI_OPTION_KEY,
};

/* clang-format off */
#define CLI_REQUEST_OPTIONS                                         \
	{ "request", required_argument, NULL, CLI_OPTION_REQUEST }, \
	{ "from", required_argument, NULL, CLI_OPTION_FROM },       \
	{ "to", required_argument, NULL, CLI_OPTION_TO },           \
	{ "key", required_argument, NULL, CLI_OPTION_KEY }
#define CLI_REQUEST_HELP                                                       \
	"      --request NAME, or --from EVENT --to EVENT [--key FIELD,...]\n" \
	"                       what a request is in the tables, as for ktrace report\n"
/* clang-format on */

/* As in struct analysis_config. Zeroed, the analysis chooses. */
struct cli_requests {
	const char *name;
	struct analysis_pairing pairing;
};

/* Takes one of CLI_REQUEST_OPTIONS; false for any other. A mistake ends the program. */
bool cli_requests_option(struct cli_requests *requests, int option, const char *argument);
/* After the last option: ends the program unless they go together. */
void cli_requests_check(const struct cli_requests *requests);

#endif
