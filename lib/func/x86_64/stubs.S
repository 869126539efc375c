/* SPDX-License-Identifier: MIT */
/*
 * The return trampoline. A traced function returns to its edge's stub, which is a jump and then the
 * edge's number.
 *
 * To an unwinder, a stub is a frame of no size whose return address is the edge's .final. That is why
 * exceptions, pthread_exit(), backtrace() and debuggers need no help.
 */
#include "put.h"

#define DW_CFA_val_expression 0x16
#define DW_OP_deref 0x06
#define DW_OP_dup 0x12
#define DW_OP_minus 0x1c
#define DW_OP_plus 0x22
#define DW_OP_shl 0x24
#define DW_OP_shr 0x25
#define DW_OP_swap 0x16
#define DW_OP_over 0x14
#define DW_OP_const1u 0x08
#define DW_OP_breg(n) (0x70 + (n))
#define RSP 7
#define RIP 16

#define SLOT 7 * 8(%rsp)

	.p2align 4
	.cfi_startproc
	/* Unwinders tell frames apart by the CFA, so it must differ from the callee's. */
	.cfi_def_cfa %rsp, 8
	.cfi_escape DW_CFA_val_expression, RSP, 2, DW_OP_breg(RSP), 0
	.cfi_escape DW_CFA_val_expression, RIP, 25
	.cfi_escape DW_OP_breg(RIP), 0, DW_OP_dup, DW_OP_deref	/* stub, its bytes */
	.cfi_escape DW_OP_const1u, 40, DW_OP_shr		/* stub, number */
	.cfi_escape DW_OP_swap, DW_OP_over			/* number, stub, number */
	.cfi_escape DW_OP_const1u, 3, DW_OP_shl, DW_OP_minus	/* number, ktrace_stubs */
	.cfi_escape DW_OP_const1u, 8, DW_OP_minus		/* number, the word before */
	.cfi_escape DW_OP_dup, DW_OP_deref, DW_OP_plus		/* number, edge 0's .final */
	.cfi_escape DW_OP_swap, DW_OP_const1u, KTRACE_EDGE_SHIFT, DW_OP_shl
	.cfi_escape DW_OP_plus, DW_OP_deref
	.quad	ktrace_edges + EDGE_FINAL - .

	.globl	ktrace_stubs
	.hidden	ktrace_stubs
	.type	ktrace_stubs, @function
ktrace_stubs:
	.set	number, 0
	.rept	KTRACE_EDGES
	/* jmp ktrace_return, which follows the last stub */
	.quad	0xe9 | ((KTRACE_EDGES - number) * KTRACE_STUB_BYTES - 5) << 8 | number << 40
	.set	number, number + 1
	.endr
end ktrace_stubs

/* The stub's address is still below the stack pointer, where signal frames leave room. */
	.type	ktrace_return, @function
ktrace_return:
	.cfi_startproc
	.cfi_def_cfa_offset 0
	lea	-8(%rsp), %rsp
	.cfi_def_cfa_offset 8
	save	rax, rdx, rdi, rsi, rcx, r8, r9
	mov	ktrace_stack@gottpoff(%rip), %rsi
	mov	%fs:STACK_TOP(%rsi), %r8
	test	%r8, %r8
	jz	2f
	lea	SLOT, %rax
	cmp	FRAME_SLOT(%r8), %rax
	jne	2f
	cmpl	$0, %fs:STACK_PAUSED(%rsi)
	jne	2f
	mov	SLOT, %rdi
	shl	$KTRACE_EDGE_SHIFT - KTRACE_STUB_SHIFT, %rdi
	sub	ktrace_stub_bias(%rip), %rdi
	cmp	FRAME_EDGE(%r8), %rdi
	jne	2f

	/* ktrace_frame_pop() */
	put	FUNC_RETURN_ID, 0, 2f
	movq	$0, FRAME_SLOT(%r8)
	mov	ktrace_stack@gottpoff(%rip), %rsi
	sub	$FRAME_SIZE, %r8
	mov	%r8, %fs:STACK_TOP(%rsi)
	mov	EDGE_RET(%rdi), %rax
	mov	%rax, SLOT
	.cfi_remember_state
1:	restore	r9, r8, rcx, rsi, rdi, rdx, rax
	/* A ret here would put the processor's return predictions out of step. */
	lea	8(%rsp), %rsp
	.cfi_def_cfa_offset 0
	jmp	*-8(%rsp)
	.cfi_restore_state

2:	lea	SLOT, %rdi
	save	r10, r11
	call	ktrace_pg_return
	restore	r11, r10
	jmp	1b
end ktrace_return
