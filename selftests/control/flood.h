/* SPDX-License-Identifier: MIT */
/* What progs/flood.c and its test agree on. */
#ifndef KTRACE_TEST_CONTROL_FLOOD_H
#define KTRACE_TEST_CONTROL_FLOOD_H

#define FLOOD 320 /* how often a command reaches each of its sites */
#define QUEUE_DEPTH 32

#endif
