/* SPDX-License-Identifier: MIT */
#ifndef VMM_OPTIONS_H
#define VMM_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

enum stage {
	STAGE_NONE,
	STAGE_GUEST,
	STAGE_HANDLER,
	STAGE_WORKER
};

struct options {
	uint32_t requests;
	uint32_t interval_ms;
	bool wait;
	bool until_input;
	enum stage delay_stage;
	uint32_t delay_request;
	uint32_t delay_ms;
	int64_t tsc_jump;
	uint32_t tsc_jump_request;
	const char *guest; /* NULL for the tiny one, which the rest does not apply to */
	const char *guest_buffer;
	const char *guest_dump;
	uint32_t guest_ring_kib;
	bool guest_stop;
	uint32_t crash_request;
};

void options_parse(struct options *options, int argc, char **argv);

#endif /* VMM_OPTIONS_H */
