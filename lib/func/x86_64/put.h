/* SPDX-License-Identifier: MIT */
#ifndef KTRACE_FUNC_X86_64_PUT_H
#define KTRACE_FUNC_X86_64_PUT_H

#include "asm.h"

/* clang-format off */
#ifdef __ASSEMBLER__
/*
 * ktrace_arch_put() for the edge in %rdi and a return's frame in %r8, in few registers and only
 * within a block: all else goes to \failed, with nothing published. Changes %rax, %rcx, %rsi
 * and %r9, and leaves the generation in %edx.
 *
 * The counter is read where that measures quickest.
 */
.macro	put id, is_call, failed
	.pushsection __rseq_cs, "aw"
	.balign	32
.Ldescriptor\@:
	.long	0, 0
	.quad	.Lstart\@, .Lcommitted\@ - .Lstart\@, .Labort\@
	.popsection
	.pushsection .text.ktrace_abort, "ax"
	.byte	0x0f, 0xb9, 0x3d
	.long	0x53053053
.Labort\@:
	mov	ktrace_hot + HOT_RSEQ_OFFSET(%rip), %rax
	movq	$0, %fs:RSEQ_CS(%rax)
	jmp	\failed
	.popsection

	mov	ktrace_hot + HOT_RSEQ_OFFSET(%rip), %rcx
	lea	.Ldescriptor\@(%rip), %rax
	mov	%rax, %fs:RSEQ_CS(%rcx)
.Lstart\@:
	mov	%fs:RSEQ_CPU_ID(%rcx), %ecx
	mov	ktrace_hot + HOT_DETOUR(%rip), %rax
	cmpl	$0, (%rax)
	jne	.Labort\@
	cmp	ktrace_hot + HOT_CPUS(%rip), %ecx
	jae	.Labort\@
	mov	ktrace_hot + HOT_RING_BYTES(%rip), %r9
	imul	%rcx, %r9
	shl	$RING_HEAD_SHIFT, %ecx
	add	ktrace_hot + HOT_HEADS(%rip), %rcx
	add	ktrace_hot + HOT_RINGS(%rip), %r9
	mov	(%rcx), %rsi
	shr	$RING_POSITION_SHIFT, %rsi
	and	ktrace_hot + HOT_RING_MASK(%rip), %rsi
	lea	8 * RING_BLOCK_HEADER(%r9, %rsi, 8), %r9
	and	$RING_BLOCK - 1, %esi
	cmp	$RING_BLOCK - RING_BLOCK_HEADER - RING_CALL, %esi
	ja	.Labort\@
	.if	\is_call
	prefetchw 320(%r9)
	.endif
	rdtsc
	mov	%eax, 8(%r9)
	mov	%edx, 12(%r9)
	mov	ktrace_thread@gottpoff(%rip), %rsi
	mov	ktrace_hot + HOT_GENERATION(%rip), %rax
	mov	%fs:THREAD_IDENTITY(%rsi), %rsi
	movzwl	(%rax), %edx
	cmp	%si, %dx
	jne	.Labort\@
	.if	!\is_call
	cmp	FRAME_GENERATION(%r8), %dx
	jne	.Labort\@
	.endif
	mov	ktrace_func + \id(%rip), %eax
	and	$~0xffff, %rsi
	lea	RING_CALL(%rsi, %rax), %rax
	mov	%rax, (%r9)
	mov	EDGE_WORD(%rdi), %rax
	mov	%rax, 16(%r9)
	addq	$RING_CALL << RING_POSITION_SHIFT | 1, (%rcx)
.Lcommitted\@:
	mov	ktrace_hot + HOT_RSEQ_OFFSET(%rip), %rax
	movq	$0, %fs:RSEQ_CS(%rax)
.endm
#endif
/* clang-format on */

#endif
