/* SPDX-License-Identifier: MIT */
/* A user's project, in a new folder that becomes the current one. */
#ifndef KTRACE_GEN_PROJECT_H
#define KTRACE_GEN_PROJECT_H

#include "harness.h"

#define DEVICE_DECLARATIONS "data/hw/virtio/trace-events data/gpu.toml"
#define WARNINGS "-Wall -Wextra -Wshadow -Wconversion -Wundef -Werror"

/* It has data/, include/ and libktrace.a, and its programs' events stay in it. */
static inline void project_enter(void)
{
	if (chdir(kt_temp_dir()) || symlink(kt_source_path("selftests/gen/data"), "data") ||
	    symlink(kt_source_path("include"), "include") ||
	    symlink(kt_build_path("libktrace.a"), "libktrace.a") ||
	    setenv("KTRACE_DIR", kt_temp_dir(), 1))
		kt_die("cannot set up a project: %m");
}

/* Makes ./device for these options of ktrace-gen. */
static inline void project_build(const char *options, const char *libraries)
{
	project_enter();
	kt_must_run("ktrace-gen %s -o out " DEVICE_DECLARATIONS, options);
	kt_must_run("cc -O2 " WARNINGS " -Iinclude -Iout -o device data/device.c out/trace.c %s",
		    libraries);
}

#endif
