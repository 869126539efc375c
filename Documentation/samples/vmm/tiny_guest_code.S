/* SPDX-License-Identifier: MIT */
/*
 * Data to the VMM, code to the guest. It uses no memory and no stack.
 *
 * At the start:	esi, the request to delay (0 for none); edi, by how many ms;
 *			esp, TSC cycles in a ms
 * At the halt:		ebp, the number of right answers
 */
#include "ports.h"

	.section .rodata
	.globl	tiny_guest_code, tiny_guest_size
	.code16
tiny_guest_code:
.Lnext:
	in	$PORT_NEXT, %eax
	test	%eax, %eax
	jz	.Ldone
	mov	%eax, %ebx
	cmp	%esi, %ebx
	je	.Ldelay
.Lsubmit:
	mov	%ebx, %eax
	out	%eax, $PORT_SUBMIT
	in	$PORT_RESULT, %eax
	imul	%ebx, %ebx
	cmp	%ebx, %eax
	jne	.Lnext
	inc	%ebp
	jmp	.Lnext

	/* Spin until the TSC has reached edi:ecx, which is now + edi * esp. */
.Ldelay:
	mov	%edi, %eax
	mul	%esp
	mov	%eax, %ecx
	mov	%edx, %edi
	rdtsc
	add	%eax, %ecx
	adc	%edx, %edi
.Lspin:
	rdtsc
	sub	%ecx, %eax
	sbb	%edi, %edx
	js	.Lspin
	jmp	.Lsubmit

.Ldone:
	hlt
.Lend:

	.balign	4
tiny_guest_size:
	.long	.Lend - tiny_guest_code

	.section .note.GNU-stack, "", @progbits
