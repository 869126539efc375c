/* SPDX-License-Identifier: MIT */
#ifndef KTRACE_FUNC_X86_64_ASM_H
#define KTRACE_FUNC_X86_64_ASM_H

#include "func/abi.h"

/* clang-format off */
#ifdef __ASSEMBLER__
.macro	begin name, binding=globl
	.\binding \name
	.type	\name, @function
	.p2align 4
\name:
	.cfi_startproc
.endm

.macro	end name
	.cfi_endproc
	.size	\name, . - \name
.endm

.macro	save registers:vararg
	.irp	register, \registers
	push	%\register
	.cfi_adjust_cfa_offset 8
	.endr
.endm

.macro	restore registers:vararg
	.irp	register, \registers
	pop	%\register
	.cfi_adjust_cfa_offset -8
	.endr
.endm

	/* No property note: diverted returns and a hardware shadow stack rule each other out. */
	.section .note.GNU-stack, "", @progbits
	.text
#endif
/* clang-format on */

#endif
