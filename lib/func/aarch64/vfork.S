/* SPDX-License-Identifier: MIT */
/* A child of vfork() runs on its parent's shadow stack, and its rseq area is not served. */
#include <asm/unistd.h>

#include "func/abi.h"

#define VM_VFORK_SIGCHLD 0x4111

	.section .note.GNU-stack, "", %progbits
	.text
	.weak	vfork
	.type	vfork, %function
	.p2align 2
vfork:
	.cfi_startproc
	mrs	x1, tpidr_el0
	adrp	x2, :gottprel:ktrace_stack
	ldr	x2, [x2, #:gottprel_lo12:ktrace_stack]
	add	x1, x1, x2
	ldr	w2, [x1, #STACK_PAUSED]
	add	w2, w2, #1
	str	w2, [x1, #STACK_PAUSED]
	mov	x0, #VM_VFORK_SIGCHLD
	mov	x1, sp
	mov	x8, #__NR_clone
	svc	#0
	cbz	w0, 1f
	b	ktrace_vfork_finish
1:	ret
	.cfi_endproc
	.size	vfork, . - vfork
