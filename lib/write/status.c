// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <stdio.h>

#include <ktrace/process.h>

#include "producer.h"

static int failure;
static char reason[512];
static char warning[sizeof(((struct ktrace_header *)0)->warning)];

/* Notes why there is no producer, and returns @error. */
int ktrace_fail(int error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	failure = error;
	return error;
}

/* Notes a setting that was passed over. */
void ktrace_warn(const char *format, ...)
{
	size_t length = strlen(warning);
	va_list args;

	if (length && length + 3 < sizeof(warning)) {
		memcpy(warning + length, "; ", 3);
		length += 2;
	}
	va_start(args, format);
	vsnprintf(warning + length, sizeof(warning) - length, format, args);
	va_end(args);
	ktrace_publish_warning();
}

/* The library never prints, so it leaves the warning where `ktrace status` finds it. */
void ktrace_publish_warning(void)
{
	if (ktrace_producer.store && warning[0])
		memcpy(ktrace_producer.header->warning, warning, sizeof(warning));
}

int ktrace_status(void)
{
	struct ktrace_locked locked = ktrace_lock();
	int status = ktrace_producer.store ? 0 : failure;

	ktrace_unlock(locked);
	return status;
}

static const char *state_text(void)
{
	if (!ktrace_producer.store)
		return reason;
	if (ktrace_producer.is_private)
		return "tracing to private memory, for the program's own back ends";
	if (ktrace_producer.store != &ktrace_device_store)
		return "tracing to a file in the trace directory, without the module";
	if (ktrace_load(&ktrace_quiet) & KTRACE_QUIET_SEALED)
		return "tracing through the module; sealed, so nothing reaches tracefs";
	if (ktrace_load(&ktrace_quiet) & KTRACE_QUIET_FD_LOST)
		return "tracing through the module; the descriptor that ktrace_fds() lists was closed, so nothing reaches tracefs and new sites stay off";
	return "tracing through the module";
}

static const char *refusal_text(int error)
{
	switch (error) {
	case -ENAMETOOLONG:
		return "a name is longer than 255 bytes";
	case -E2BIG:
		return "its names and format take more than 8 KiB";
	case -ENOSPC:
		return "there is no room for more events";
	case -ETIME:
		return "matching it against the rules takes too long";
	case -EPERM:
	case -EBADF:
		return "it came after the seal, or after the descriptor was closed";
	default:
		return strerror(-error);
	}
}

const char *ktrace_status_text(void)
{
	static char text[sizeof(reason) + sizeof(warning) + 160];
	struct ktrace_locked locked = ktrace_lock();
	const struct ktrace_header *header = ktrace_producer.header;
	int length;

	length = snprintf(text, sizeof(text), "%s%s%s", state_text(), warning[0] ? "; " : "",
			  warning);
	if (ktrace_producer.store && header->refused_events)
		snprintf(text + length, sizeof(text) - length,
			 "; %u sites stay off, the last because %s", header->refused_events,
			 refusal_text(header->refused_error));
	ktrace_unlock(locked);
	return text;
}
