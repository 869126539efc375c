/* SPDX-License-Identifier: MIT */
/* Keeps the vector and x87 state around code that may use it. */
#include "asm.h"

/* x87, SSE, AVX and AVX-512, and where they end. No function of libc touches AMX. */
#define COMPONENTS 0xe7
#define AVX512_COMPONENTS 0xe0
#define AVX_END 832
#define AVX512_END 2688
#define HEADER 512
#define OSXSAVE (1 << 27)

	.data
	.p2align 3
area:	.quad	AVX_END
	/* An edge's address plus this is its stub's, scaled up to the size of an edge. */
	.globl	ktrace_stub_bias
	.hidden	ktrace_stub_bias
ktrace_stub_bias:
	.quad	0
has_xsave:
	.long	0
	.text

	.hidden	ktrace_func_arch_start
begin ktrace_func_arch_start
	lea	ktrace_stubs(%rip), %rax
	shl	$KTRACE_EDGE_SHIFT - KTRACE_STUB_SHIFT, %rax
	lea	ktrace_edges(%rip), %rdx
	sub	%rdx, %rax
	mov	%rax, ktrace_stub_bias(%rip)
	save	rbx
	mov	$1, %eax
	cpuid
	and	$OSXSAVE, %ecx
	mov	%ecx, has_xsave(%rip)
	jz	1f
	xor	%ecx, %ecx
	xgetbv
	test	$AVX512_COMPONENTS, %eax
	jz	1f
	movq	$AVX512_END, area(%rip)
1:	restore	rbx
	ret
end ktrace_func_arch_start

.macro	call_argument
	mov	%rdi, %rax
	mov	%rsi, %rdi
	call	*%rax
.endm

	.hidden	ktrace_func_preserve
begin ktrace_func_preserve
	save	rbp
	.cfi_offset %rbp, -16
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	sub	area(%rip), %rsp
	and	$-64, %rsp
	cmpl	$0, has_xsave(%rip)
	je	1f
	xor	%edx, %edx
	.irp	word, 0, 1, 2, 3, 4, 5, 6, 7
	mov	%rdx, HEADER + 8 * \word(%rsp)
	.endr
	mov	$COMPONENTS, %eax
	xsave64	(%rsp)
	call_argument
	xor	%edx, %edx
	mov	$COMPONENTS, %eax
	xrstor64 (%rsp)
	jmp	2f
1:	fxsave64 (%rsp)
	call_argument
	fxrstor64 (%rsp)
2:	leave
	.cfi_def_cfa %rsp, 8
	ret
end ktrace_func_preserve
