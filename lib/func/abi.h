/* SPDX-License-Identifier: MIT */
/* What the assembly and the C code agree on. */
#ifndef KTRACE_FUNC_ABI_H
#define KTRACE_FUNC_ABI_H

#define KTRACE_EDGES 131072
#define KTRACE_EDGE_SHIFT 6
#define KTRACE_EDGE_FINAL 8
#define KTRACE_STUB_BYTES 8

#define KTRACE_FUNC_OWN_SEQUENCE 0
#define KTRACE_FUNC_TOOL_SEQUENCE 8
#define KTRACE_FUNC_EPOCH 16
#define KTRACE_FUNC_OFF_STAMP 20

#define KTRACE_STACK_PAUSED 0

#endif
