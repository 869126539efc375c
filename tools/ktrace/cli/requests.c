// SPDX-License-Identifier: MIT
#include "requests.h"

bool cli_requests_option(struct cli_requests *requests, int option, const char *argument)
{
	struct analysis_pairing *pairing = &requests->pairing;

	switch (option) {
	case CLI_OPTION_REQUEST:
		requests->name = argument;
		return true;
	case CLI_OPTION_FROM:
		pairing->from = argument;
		return true;
	case CLI_OPTION_TO:
		pairing->to = argument;
		return true;
	case CLI_OPTION_KEY:
		if (pairing->nr_keys == ANALYSIS_MAX_KEYS)
			cli_usage_error("--key is given more than %d times", ANALYSIS_MAX_KEYS);
		pairing->keys[pairing->nr_keys++] = argument;
		return true;
	default:
		return false;
	}
}

void cli_requests_check(const struct cli_requests *requests)
{
	const struct analysis_pairing *pairing = &requests->pairing;

	if (!pairing->from != !pairing->to)
		cli_usage_error("--from and --to go together");
	if (pairing->nr_keys && !pairing->from)
		cli_usage_error("--key needs --from and --to");
	if (pairing->from && requests->name)
		cli_usage_error("--request and --from both say what a request is; give one");
}
