// SPDX-License-Identifier: MIT
#include "func.h"
#include "write/thread.h"

#define SAME(a, b) _Static_assert((a) == (b), #a)
#define AT(constant, type, member) SAME(constant, offsetof(struct type, member))

SAME(1 << KTRACE_EDGE_SHIFT, sizeof(struct ktrace_edge));
AT(EDGE_RET, ktrace_edge, ret);
AT(EDGE_FINAL, ktrace_edge, final);
AT(EDGE_PC, ktrace_edge, pc);
AT(EDGE_NEXT, ktrace_edge, next);
AT(EDGE_VERDICT, ktrace_edge, verdict);
AT(EDGE_WORD, ktrace_edge, word);
AT(EDGE_BODY, ktrace_edge, body);
AT(EDGE_CALLER, ktrace_edge, caller);
AT(EDGE_PLAIN_STAMP, ktrace_edge, plain_stamp);
AT(EDGE_HAS_RETURN_HOOK, ktrace_edge, has_return_hook);

SAME(FRAME_SIZE, sizeof(struct ktrace_frame));
AT(FRAME_SLOT, ktrace_frame, slot);
AT(FRAME_EDGE, ktrace_frame, edge);
AT(FRAME_BODY, ktrace_frame, body);
AT(FRAME_GENERATION, ktrace_frame, generation);

AT(STACK_PAUSED, ktrace_stack, paused);
AT(STACK_TOP, ktrace_stack, top);
AT(STACK_BASE, ktrace_stack, base);
AT(STACK_LAST, ktrace_stack, last);

AT(FUNC_OWN_SEQUENCE, ktrace_func, own_sequence);
AT(FUNC_TOOL_SEQUENCE, ktrace_func, tool_sequence);
AT(FUNC_EPOCH, ktrace_func, epoch);
AT(FUNC_OFF_STAMP, ktrace_func, off_stamp);
AT(FUNC_CALL_ID, ktrace_func, sites[0].id);
AT(FUNC_RETURN_ID, ktrace_func, sites[1].id);

AT(HOT_DETOUR, ktrace_hot, detour);
AT(HOT_GENERATION, ktrace_hot, generation);
AT(HOT_RSEQ_OFFSET, ktrace_hot, rseq_offset);
AT(HOT_HEADS, ktrace_hot, heads);
AT(HOT_RINGS, ktrace_hot, rings);
AT(HOT_RING_BYTES, ktrace_hot, ring_bytes);
AT(HOT_RING_MASK, ktrace_hot, ring_mask);
AT(HOT_CPUS, ktrace_hot, cpus);

AT(THREAD_IDENTITY, ktrace_thread, identity);

AT(RSEQ_CPU_ID, ktrace_rseq, cpu_id);
AT(RSEQ_CS, ktrace_rseq, rseq_cs);

SAME(RING_BLOCK, KTRACE_BLOCK_WORDS);
SAME(RING_BLOCK_HEADER, KTRACE_BLOCK_HEADER_WORDS);
SAME(RING_CALL, KTRACE_RECORD_FIXED_WORDS + 1);
SAME(1 << RING_HEAD_SHIFT, sizeof(struct ktrace_head));
SAME(RING_POSITION_SHIFT, KTRACE_COMMIT_COUNT_BITS);
