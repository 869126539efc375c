/* SPDX-License-Identifier: MIT */
/* What the assembly and the C code agree on. abi.c checks it. */
#ifndef KTRACE_FUNC_ABI_H
#define KTRACE_FUNC_ABI_H

#define KTRACE_EDGES 131072
#define KTRACE_EDGE_BUCKETS 32768
#define KTRACE_EDGE_SHIFT 6
#define KTRACE_STUB_SHIFT 3
#define KTRACE_STUB_BYTES (1 << KTRACE_STUB_SHIFT)

/* Offsets in structs, named after the struct and the member. */
#define EDGE_RET 0
#define EDGE_FINAL 8
#define EDGE_PC 16
#define EDGE_NEXT 24
#define EDGE_VERDICT 28
#define EDGE_WORD 32
#define EDGE_BODY 40
#define EDGE_CALLER 48
#define EDGE_PLAIN_STAMP 56
#define EDGE_HAS_RETURN_HOOK 63

#define FRAME_SLOT 0
#define FRAME_EDGE 8
#define FRAME_BODY 16
#define FRAME_GENERATION 28
#define FRAME_SIZE 32

#define STACK_PAUSED 0
#define STACK_TOP 8
#define STACK_BASE 16
#define STACK_LAST 24

#define FUNC_OWN_SEQUENCE 0
#define FUNC_TOOL_SEQUENCE 8
#define FUNC_EPOCH 16
#define FUNC_OFF_STAMP 20
#define FUNC_CALL_ID 80
#define FUNC_RETURN_ID 128

#define HOT_DETOUR 0
#define HOT_GENERATION 8
#define HOT_RSEQ_OFFSET 16
#define HOT_HEADS 24
#define HOT_RINGS 32
#define HOT_RING_BYTES 40
#define HOT_RING_MASK 48
#define HOT_CPUS 56

#define THREAD_IDENTITY 0

#define RSEQ_CPU_ID 4
#define RSEQ_CS 8

/* The rings' geometry, in words, and the shifts of a head's size and of a commit word's position. */
#define RING_BLOCK 2048
#define RING_BLOCK_HEADER 2
#define RING_CALL 3
#define RING_HEAD_SHIFT 6
#define RING_POSITION_SHIFT 12

#endif
