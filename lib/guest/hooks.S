/* SPDX-License-Identifier: MIT */
/*
 * The hooks of -pg. They keep every register but the flags; the C code behind them touches no
 * vector or x87 register.
 */

	/* Leaves the caller's %rbp at (%rbp), with the return address above it. */
	.macro	save
	push	%rbp
	mov	%rsp, %rbp
	.irp	register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	push	%\register
	.endr
	and	$-16, %rsp
	.endm

	.macro	restore_and_return
	lea	-9 * 8(%rbp), %rsp
	.irp	register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rbp
	pop	%\register
	.endr
	ret
	.endm

	.macro	function name
	.globl	\name
	.type	\name, @function
	.balign	16
\name:
	.endm

	.macro	return_unless_recording
	endbr64
	cmpl	$0, ktrace_guest_off_(%rip)
	je	1f
	ret
1:
	.endm

	.text
	.hidden	ktrace_guest_off_, ktrace_guest_return

	/* Called after the prologue, so the traced function's frame leads to its return address. */
function mcount
	return_unless_recording
	save
	mov	8(%rbp), %rdi
	mov	(%rbp), %rsi
	add	$8, %rsi
	call	ktrace_guest_entered
	restore_and_return
	.size	mcount, . - mcount

	/* Called first of all, so the traced function's return address is just above ours. */
function __fentry__
	return_unless_recording
	save
	mov	8(%rbp), %rdi
	lea	16(%rbp), %rsi
	cmpw	$0x5a41, (%rdi)		/* pop %r10: a nested function has pushed its static chain */
	jne	2f
	add	$8, %rsi
2:
	call	ktrace_guest_entered
	restore_and_return
	.size	__fentry__, . - __fentry__

	/* Returned to. It takes back the place of the return address, and has that filled in. */
function ktrace_guest_return
	sub	$8, %rsp
	save
	lea	8(%rbp), %rdi
	call	ktrace_guest_returned
	restore_and_return
	.size	ktrace_guest_return, . - ktrace_guest_return

	.section .note.GNU-stack, "", @progbits
