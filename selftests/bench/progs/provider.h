/* SPDX-License-Identifier: MIT */
/* The LTTng-UST side of events.c. The session enables "on" and not "off". */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "provider.h"

#if !defined(KTRACE_BENCH_PROVIDER_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define KTRACE_BENCH_PROVIDER_H

#include <lttng/tracepoint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT_CLASS(bench, two, LTTNG_UST_TP_ARGS(uint64_t, a, uint64_t, b),
	LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint64_t, a, a)
			    lttng_ust_field_integer(uint64_t, b, b)))
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(bench, two, bench, on, LTTNG_UST_TP_ARGS(uint64_t, a, uint64_t, b))
LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(bench, two, bench, off, LTTNG_UST_TP_ARGS(uint64_t, a, uint64_t, b))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
