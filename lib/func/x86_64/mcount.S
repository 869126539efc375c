/* SPDX-License-Identifier: MIT */
/*
 * The hooks of -pg. They keep every register but the flags, and leave all but the commonest
 * case, which is fast.h's, to ktrace_pg_enter().
 */
#include "put.h"

#define SAVED (7 * 8)

.macro	load_stamp
	mov	ktrace_func + FUNC_OWN_SEQUENCE(%rip), %rdx
	mov	ktrace_func + FUNC_TOOL_SEQUENCE(%rip), %rax
	mov	(%rdx), %edx
	add	(%rax), %edx
	add	ktrace_func + FUNC_EPOCH(%rip), %edx
.endm

.macro	hook name, slot, may_have_return_hook
begin \name
	save	rdx, rax
	load_stamp
	cmp	ktrace_func + FUNC_OFF_STAMP(%rip), %edx
	je	2f
	save	rdi, rsi, rcx, r8, r9

	/* ktrace_edge_find() */
	mov	\slot, %rax
	mov	SAVED(%rsp), %rsi
	mov	%esi, %ecx
	shr	$2, %ecx
	add	%eax, %ecx
	and	$KTRACE_EDGE_BUCKETS - 1, %ecx
	lea	ktrace_edge_buckets(%rip), %rdi
	mov	(%rdi, %rcx, 4), %ecx
0:	shl	$KTRACE_EDGE_SHIFT, %ecx
	lea	ktrace_edges(%rip), %rdi
	add	%rcx, %rdi
	cmp	EDGE_RET(%rdi), %rax
	jne	3f
	cmp	EDGE_PC(%rdi), %rsi
	jne	3f
	cmp	EDGE_PLAIN_STAMP(%rdi), %edx
	jne	4f

	/* ktrace_frame_try_enter() */
	mov	ktrace_stack@gottpoff(%rip), %rsi
	mov	%fs:STACK_TOP(%rsi), %r8
	cmp	%fs:STACK_LAST(%rsi), %r8
	je	5f
	cmpl	$0, %fs:STACK_PAUSED(%rsi)
	jne	5f
	mov	EDGE_CALLER(%rdi), %rax
	cmp	FRAME_BODY(%r8), %rax
	jne	5f
	lea	\slot, %rax
	cmp	FRAME_SLOT(%r8), %rax
	jae	5f
	put	FUNC_CALL_ID, 1, 5f

	/* ktrace_frame_push() */
	mov	ktrace_stack@gottpoff(%rip), %rsi
	add	$FRAME_SIZE, %r8
	mov	%r8, %fs:STACK_TOP(%rsi)
	mov	%rdi, FRAME_EDGE(%r8)
	mov	EDGE_BODY(%rdi), %rax
	mov	%rax, FRAME_BODY(%r8)
	mov	%edx, FRAME_GENERATION(%r8)
	lea	\slot, %rax
	mov	%rax, FRAME_SLOT(%r8)

	.if	\may_have_return_hook
	cmpb	$0, EDGE_HAS_RETURN_HOOK(%rdi)
	jne	1f
	.endif

	/* ktrace_edge_stub() */
	add	ktrace_stub_bias(%rip), %rdi
	shr	$KTRACE_EDGE_SHIFT - KTRACE_STUB_SHIFT, %rdi
	mov	%rdi, \slot
	.cfi_remember_state
1:	restore	r9, r8, rcx, rsi, rdi
2:	restore	rax, rdx
	ret
	.cfi_restore_state

3:	mov	EDGE_NEXT(%rdi), %ecx
	test	%ecx, %ecx
	jnz	0b
	jmp	5f
4:	add	%edx, %edx
	cmp	EDGE_VERDICT(%rdi), %edx
	je	1b
5:	load_stamp
	lea	\slot, %rdi
	mov	SAVED(%rsp), %rsi
	mov	%r10, %rcx
	mov	%r13, %r8
	save	r10, r11
	call	ktrace_pg_enter
	restore	r11, r10
	jmp	1b
end \name
.endm

/* Called after the prologue, which has set the frame pointer. */
hook	mcount, 8(%rbp), 0

	.globl	_mcount
	.type	_mcount, @function
	.set	_mcount, mcount

/* Called before the prologue. */
hook	__fentry__, (SAVED+8)(%rsp), 1

/*
 * With -minstrument-return=call, gcc calls this before each return and tail call. It ends only a call
 * whose return address was left alone; any other is its stub's business.
 */
begin __return__
	save	rsi, r8
	mov	ktrace_stack@gottpoff(%rip), %rsi
	mov	%fs:STACK_TOP(%rsi), %r8
	cmp	%fs:STACK_BASE(%rsi), %r8
	je	2f
	cmpl	$0, %fs:STACK_PAUSED(%rsi)
	jne	2f
	save	rax, rdx, rdi, rcx, r9
	lea	(SAVED+8)(%rsp), %rax
	cmp	FRAME_SLOT(%r8), %rax
	jne	3f
	mov	FRAME_EDGE(%r8), %rdi
	cmpb	$0, EDGE_HAS_RETURN_HOOK(%rdi)
	je	1f

	/* ktrace_frame_pop() */
	put	FUNC_RETURN_ID, 0, 3f
	movq	$0, FRAME_SLOT(%r8)
	mov	ktrace_stack@gottpoff(%rip), %rsi
	sub	$FRAME_SIZE, %r8
	mov	%r8, %fs:STACK_TOP(%rsi)
	.cfi_remember_state
1:	restore	r9, rcx, rdi, rdx, rax
2:	restore	r8, rsi
	ret
	.cfi_restore_state

3:	lea	(SAVED+8)(%rsp), %rdi
	save	r10, r11
	call	ktrace_frame_return_hook
	restore	r11, r10
	jmp	1b
end __return__

/* The start-up code of -pg calls these, and libc's would start SIGPROF and write gmon.out. */
begin __monstartup
	ret
end __monstartup

	.irp	name, monstartup, moncontrol, _mcleanup
	.globl	\name
	.type	\name, @function
	.set	\name, __monstartup
	.endr
