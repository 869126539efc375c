/* SPDX-License-Identifier: MIT */
/* A child of vfork() runs on its parent's shadow stack, and its rseq area is not served. */
#include <asm/unistd.h>

#include "asm.h"

begin vfork, weak
	mov	ktrace_stack@gottpoff(%rip), %rsi
	incl	%fs:STACK_PAUSED(%rsi)
	/* The child overwrites the stack. */
	restore	rdi
	.cfi_register %rip, %rdi
	mov	$__NR_vfork, %eax
	syscall
	save	rdi
	.cfi_offset %rip, -8
	test	%eax, %eax
	jz	1f
	mov	%eax, %edi
	jmp	ktrace_vfork_finish
1:	ret
end vfork
