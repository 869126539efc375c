/* SPDX-License-Identifier: MIT */
/* The source that reads live producers: a collector that feeds a decoder. */
#ifndef KTRACE_READ_LIVE_LIVE_H
#define KTRACE_READ_LIVE_LIVE_H

#include "collector.h"
#include "read/source.h"

/*
 * Adds it to @reader, whose options say what to read. @config is NULL, or gives the .stores, .pids,
 * .extras, callbacks and times to use. @collector, unless NULL, gets the collector.
 */
int ktrace_live_add(struct ktrace_reader *reader, const struct ktrace_collector_config *config,
		    struct ktrace_collector **collector);

#endif
