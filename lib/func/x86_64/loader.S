/* SPDX-License-Identifier: MIT */
/*
 * The loader's functions look at their return address, to learn whose RUNPATH, scope and namespace
 * apply. After a tail call from a traced function, that would be a stub. These wrappers put the real
 * address back, and jump, so that they do not become the caller themselves.
 */
#include <features.h>

#include "asm.h"

#ifdef __GLIBC__

/* A static program has only glibc's inner function, which takes the caller as one more argument. */
.macro	wrap name, caller
	.pushsection .rodata
.Lname\@:
	.asciz	"\name"
	.popsection
	.lcomm	next_\name, 8
	.weak	__\name

begin wrap_\name, local
	save	rdi, rsi, rdx
	lea	24(%rsp), %rdi
	call	ktrace_pg_undivert
	lea	next_\name(%rip), %rdi
	lea	.Lname\@(%rip), %rsi
	call	ktrace_next_symbol
	restore	rdx, rsi, rdi
	test	%rax, %rax
	cmovz	__\name@GOTPCREL(%rip), %rax
	mov	(%rsp), %\caller
	jmp	*%rax
end wrap_\name

	/* With a size it would get debug information, and a static link would warn of its use there. */
	.weak	\name
	.type	\name, @function
	.set	\name, wrap_\name
	.size	\name, 0
.endm

wrap	dlopen, rdx
wrap	dlmopen, rcx
wrap	dlsym, rdx
wrap	dlvsym, rcx

#endif
