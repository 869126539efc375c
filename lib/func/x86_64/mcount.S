/* SPDX-License-Identifier: MIT */
/* The entry hooks of -pg. They keep every register but the flags. */
#include "asm.h"

#define SAVED (9 * 8)

.macro	hook name, slot
begin \name
	save	rdx, rax
	mov	ktrace_func + KTRACE_FUNC_OWN_SEQUENCE(%rip), %rdx
	mov	ktrace_func + KTRACE_FUNC_TOOL_SEQUENCE(%rip), %rax
	mov	(%rdx), %edx
	add	(%rax), %edx
	add	ktrace_func + KTRACE_FUNC_EPOCH(%rip), %edx
	cmp	ktrace_func + KTRACE_FUNC_OFF_STAMP(%rip), %edx
	je	1f
	save	rdi, rsi, rcx, r8, r9, r10, r11
	lea	\slot, %rdi
	mov	SAVED(%rsp), %rsi
	mov	%r10, %rcx
	mov	%r13, %r8
	call	ktrace_pg_enter
	restore	r11, r10, r9, r8, rcx, rsi, rdi
1:	restore	rax, rdx
	ret
end \name
.endm

/* Called after the prologue, which has set the frame pointer. */
hook	mcount, 8(%rbp)

	.globl	_mcount
	.type	_mcount, @function
	.set	_mcount, mcount

/* Called before the prologue. */
hook	__fentry__, (SAVED+8)(%rsp)

/* The start-up code of -pg calls these, and libc's would start SIGPROF and write gmon.out. */
begin __monstartup
	ret
end __monstartup

	.irp	name, monstartup, moncontrol, _mcleanup
	.globl	\name
	.type	\name, @function
	.set	\name, __monstartup
	.endr
