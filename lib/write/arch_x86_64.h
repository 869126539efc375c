/* SPDX-License-Identifier: MIT */
/*
 * See arch.h. Stores become visible in order here, so a reader that sees a commit word sees the
 * record, and one that sees a scribble sees the commit word that came before it.
 */
#ifndef KTRACE_WRITE_ARCH_X86_64_H
#define KTRACE_WRITE_ARCH_X86_64_H

#define KTRACE_ARCH_HAS_RSEQ 1
#define KTRACE_ARCH_PUTS_STRINGS 1

/* clang-format off */

/*
 * Enters a sequence. Leaves %r9 at the CPU's head, %r10 at its ring, and the commit word in %r11.
 * Checking the generation also clears it from the identity, which leaves the top of a record's header.
 * The four bytes before the abort label are glibc's signature, inside an undefined instruction.
 */
#define SEQUENCE_ENTER									\
	".pushsection __rseq_cs, \"aw\"\n"						\
	".balign 32\n"									\
	"3:	.long	0, 0\n"								\
	"	.quad	1f, 2f - 1f, 4f\n"						\
	".popsection\n"									\
	".pushsection .text.ktrace_abort, \"ax\"\n"					\
	"	.byte	0x0f, 0xb9, 0x3d\n"						\
	"	.long	0x53053053\n"							\
	"4:	movq	%[offset], %%rax\n"						\
	"	movq	$0, %%fs:8(%%rax)\n"						\
	"	jmp	%l[failed]\n"							\
	".popsection\n"									\
	"	movq	%[offset], %%rdx\n"						\
	"	leaq	3b(%%rip), %%rax\n"						\
	"	movq	%%rax, %%fs:8(%%rdx)\n"						\
	"1:	movl	%%fs:4(%%rdx), %%r9d\n"						\
	"	movq	%[generation], %%rax\n"						\
	"	cmpl	%[cpus], %%r9d\n"						\
	"	jae	4b\n"								\
	"	xorw	(%%rax), %w[identity]\n"					\
	"	jne	4b\n"								\
	"	movq	%[ring_bytes], %%r10\n"						\
	"	imulq	%%r9, %%r10\n"							\
	"	shll	$6, %%r9d\n"							\
	"	addq	%[heads], %%r9\n"						\
	"	addq	%[rings], %%r10\n"						\
	"	movq	(%%r9), %%r11\n"

/* After a pause the ring's lines are cold, or a reader's. A prefetch past the ring's end is harmless. */
#define SEQUENCE_PREFETCH "	prefetchw 320(%%r10)\n"

/*
 * Finds room for a record, in the next block if need be. Leaves %r10 a block header's size before that
 * room, and in %r11 the commit word to add the record to. @compare is one of the two below.
 */
#define SEQUENCE_PLACE(compare)								\
	"	movq	%%r11, %%rax\n"							\
	"	shrq	$12, %%rax\n"							\
	"	movl	%%eax, %%edx\n"							\
	"	andq	%[ring_mask], %%rax\n"						\
	"	andl	%[block_mask], %%edx\n"						\
	compare										\
	"	jbe	5f\n"								\
	"	andq	$~%c[block_mask], %%rax\n"					\
	"	movq	%%r11, 8(%%r10, %%rax, 8)\n"	/* old block's .closed */	\
	"	movl	%%r11d, %%edx\n"						\
	"	andl	$4095, %%edx\n"							\
	"	addq	(%%r10, %%rax, 8), %%rdx\n"					\
	"	addq	$%c[block_mask] + 1, %%rax\n"					\
	"	andq	%[ring_mask], %%rax\n"						\
	"	movq	%%rdx, (%%r10, %%rax, 8)\n"	/* new block's .before */	\
	"	orq	$(%c[block_mask] << 12) | 4095, %%r11\n"			\
	"	incq	%%r11\n"							\
	"5:	leaq	(%%r10, %%rax, 8), %%r10\n"					\
	SEQUENCE_PREFETCH

#define FITS_CONSTANT(words) "	cmpl	$%c[block_room] - (" words "), %%edx\n"
#define FITS_REGISTER(words) "	addl	" words ", %%edx\n	cmpl	%[block_room], %%edx\n"

#define SEQUENCE_STAMP									\
	"	rdtsc\n"								\
	"	movl	%%eax, 24(%%r10)\n"						\
	"	movl	%%edx, 28(%%r10)\n"

#define SEQUENCE_COMMIT									\
	"	movq	%%r11, (%%r9)\n"						\
	"2:	movq	%[offset], %%rax\n"						\
	"	movq	$0, %%fs:8(%%rax)\n"

#define SEQUENCE_OUTPUTS [identity] "+&r"(identity)

#define SEQUENCE_INPUTS									\
	[offset] "m"(ktrace_hot.rseq_offset), [generation] "m"(ktrace_hot.generation),	\
	[cpus] "m"(ktrace_hot.cpus), [heads] "m"(ktrace_hot.heads),			\
	[rings] "m"(ktrace_hot.rings), [ring_bytes] "m"(ktrace_hot.ring_bytes),		\
	[ring_mask] "m"(ktrace_hot.ring_mask),					\
	[block_mask] "i"(KTRACE_BLOCK_WORDS - 1), [block_room] "i"(KTRACE_BLOCK_ROOM)

#define SEQUENCE_CLOBBERS "rax", "rdx", "r9", "r10", "r11", "cc", "memory"

/* The counter is read where that measures quickest: before several stores, and after a few. */
#define PUT_WORDS(n, stores, ...)							\
	__asm__ volatile goto(SEQUENCE_ENTER						\
		     SEQUENCE_PLACE(FITS_CONSTANT("2 + " #n))					\
		     ".if " #n " >= 2\n" SEQUENCE_STAMP ".endif\n"			\
		     "	movl	%[id], %%eax\n"						\
		     "	leaq	2 + " #n "(%[identity], %%rax), %%rax\n"		\
		     "	movq	%%rax, 16(%%r10)\n"					\
		     stores								\
		     "	addq	$((2 + " #n ") << 12) | 1, %%r11\n"			\
		     ".if " #n " < 2\n" SEQUENCE_STAMP ".endif\n"			\
		     SEQUENCE_COMMIT							\
		     : SEQUENCE_OUTPUTS : SEQUENCE_INPUTS, [id] "m"(*id), ##__VA_ARGS__	\
		     : SEQUENCE_CLOBBERS : failed)

#define STORE_A "	movq	%[a], 32(%%r10)\n"
#define STORE_B "	movq	%[b], 40(%%r10)\n"
#define STORE_C "	movq	%[c], 48(%%r10)\n"
#define STORE_D "	movq	%[d], 56(%%r10)\n"

KTRACE_ALWAYS_INLINE bool ktrace_arch_put(__u64 given, const __u32 *id, int count, __u64 a, __u64 b,
					  __u64 c, __u64 d)
{
	/* Left to choose, gcc takes an argument's register, and then has to save another. */
	register __u64 identity __asm__("r8") = given;

	if (count == 0)
		PUT_WORDS(0, "");
	else if (count == 1)
		PUT_WORDS(1, STORE_A, [a] "r"(a));
	else if (count == 2)
		PUT_WORDS(2, STORE_A STORE_B, [a] "r"(a), [b] "r"(b));
	else if (count == 3)
		PUT_WORDS(3, STORE_A STORE_B STORE_C, [a] "r"(a), [b] "r"(b), [c] "r"(c));
	else
		PUT_WORDS(4, STORE_A STORE_B STORE_C STORE_D, [a] "r"(a), [b] "r"(b), [c] "r"(c),
			  [d] "r"(d));
	return true;
failed:
	return false;
}

/*
 * Copies %ecx bytes, not 0, from %rsi to %r10, and reads no byte beyond them. Moves %r10 on by whole
 * words. The padding is zeroed, so that recordings pack well.
 */
#define COPY_BYTES									\
	"	leal	7(%%rcx), %%edx\n"						\
	"	andl	$~7, %%edx\n"							\
	"	movq	$0, -8(%%r10, %%rdx)\n"						\
	"	cmpl	$16, %%ecx\n"							\
	"	jae	22f\n"								\
	"	cmpl	$8, %%ecx\n"							\
	"	jae	21f\n"								\
	"20:	movzbl	-1(%%rsi, %%rcx), %%eax\n"					\
	"	movb	%%al, -1(%%r10, %%rcx)\n"					\
	"	decl	%%ecx\n"							\
	"	jnz	20b\n"								\
	"	jmp	24f\n"								\
	"21:	movq	(%%rsi), %%rax\n"						\
	"	movq	%%rax, (%%r10)\n"						\
	"	movq	-8(%%rsi, %%rcx), %%rax\n"					\
	"	movq	%%rax, -8(%%r10, %%rcx)\n"					\
	"	jmp	24f\n"								\
	"22:	movdqu	-16(%%rsi, %%rcx), %%xmm15\n"					\
	"	movdqu	%%xmm15, -16(%%r10, %%rcx)\n"					\
	"	subl	$16, %%ecx\n"							\
	"	cmpl	$16, %%ecx\n"							\
	"	ja	22b\n"								\
	"	movdqu	(%%rsi), %%xmm15\n"						\
	"	movdqu	%%xmm15, (%%r10)\n"						\
	"24:	addq	%%rdx, %%r10\n"

/* Here COPY_BYTES may use up %rcx: an aborted sequence is never tried again with these operands. */
#define PUT_ARRAY(first, store_span, ...)						\
	__asm__ volatile goto(SEQUENCE_ENTER						\
		     SEQUENCE_PLACE(FITS_REGISTER("%k[size]"))				\
		     SEQUENCE_STAMP							\
		     "	leaq	(%[identity], %[size]), %%rax\n"			\
		     "	orq	%[id], %%rax\n"						\
		     "	movq	%%rax, 16(%%r10)\n"					\
		     "	imull	$1 << 12, %k[size], %%eax\n"				\
		     "	leaq	1(%%r11, %%rax), %%r11\n"				\
		     store_span								\
		     "	movq	%[count], %%rdx\n"					\
		     "	testq	%%rdx, %%rdx\n"						\
		     "	jz	11f\n"							\
		     "10:	movq	-8(%[words], %%rdx, 8), %%rax\n"		\
		     "	cmpq	%[slot], %%rdx\n"					\
		     "	cmoveq	%%rcx, %%rax\n"						\
		     "	movq	%%rax, " first " - 8(%%r10, %%rdx, 8)\n"		\
		     "	decq	%%rdx\n"						\
		     "	jnz	10b\n"							\
		     "11:\n"								\
		     "	testl	%%ecx, %%ecx\n"						\
		     "	jz	13f\n"							\
		     "	leaq	" first "(%%r10, %[count], 8), %%r10\n"			\
		     COPY_BYTES								\
		     "13:\n"								\
		     SEQUENCE_COMMIT							\
		     : SEQUENCE_OUTPUTS, "+&c"(length)					\
		     : SEQUENCE_INPUTS, [id] "rm"(id), [size] "r"(size), [words] "r"(words), \
		       [count] "r"(count), [slot] "rm"(slot + 1), "S"(bytes), ##__VA_ARGS__ \
		     : SEQUENCE_CLOBBERS, "xmm15" : failed)

KTRACE_ALWAYS_INLINE bool ktrace_arch_put_array(__u64 identity, __u64 id, bool has_span, __u64 span,
						const uint64_t *words, __u64 count, __u64 slot,
						const void *bytes, __u64 length)
{
	__u64 size = KTRACE_RECORD_FIXED_WORDS + has_span + count + (length + 7) / 8;

	if (has_span)
		PUT_ARRAY("40", "	movq	%[span], %%rax\n	movq	%%rax, 32(%%r10)\n", [span] "rm"(span));
	else
		PUT_ARRAY("32", "");
	return true;
failed:
	return false;
}

/*
 * Measures and copies each string in one pass, 32 bytes at a time, so the size is known only at the end.
 * It therefore asks for the room of the largest such record, and leaves a block's end to the other
 * sequences. No load crosses into another page, and zeros cover what was copied from beyond the NUL.
 */
#define STRINGS_ROOM (3 + KTRACE_SHORT_VALUES + (KTRACE_SHORT_STRINGS * KTRACE_SHORT_BYTES + 32) / 8)

#define PUT_STRINGS(first, store_span, ...)						\
	__asm__ volatile goto(SEQUENCE_ENTER						\
		     "	shrq	$12, %%r11\n"						\
		     "	andq	%[ring_mask], %%r11\n"					\
		     "	leaq	(%%r10, %%r11, 8), %%r10\n"				\
		     "	andl	%[block_mask], %%r11d\n"				\
		     "	cmpl	$%c[block_room] - %c[room], %%r11d\n"			\
		     "	ja	4b\n"							\
		     SEQUENCE_PREFETCH							\
		     SEQUENCE_STAMP							\
		     store_span								\
		     "	leaq	" first "(%%r10, %[end], 8), %[end]\n"			\
		     "	xorl	%%edx, %%edx\n"						\
		     "	pxor	%%xmm13, %%xmm13\n"					\
		     "10:	movq	(%[words], %%rdx, 8), %%rcx\n"			\
		     "	testb	$8, %b[types]\n"					\
		     "	jz	13f\n"							\
		     "	movq	%%rcx, %[from]\n"					\
		     "	xorl	%%ecx, %%ecx\n"						\
		     "11:	leal	-1(%[from], %%rcx), %%eax\n"	/* catches NULL too */	\
		     "	andl	$4095, %%eax\n"						\
		     "	cmpl	$4095 - 32, %%eax\n"					\
		     "	ja	4b\n"							\
		     "	movdqu	(%[from], %%rcx), %%xmm14\n"				\
		     "	movdqu	16(%[from], %%rcx), %%xmm15\n"				\
		     "	movdqu	%%xmm14, (%[end], %%rcx)\n"				\
		     "	movdqu	%%xmm15, 16(%[end], %%rcx)\n"				\
		     "	pcmpeqb	%%xmm13, %%xmm14\n"					\
		     "	pcmpeqb	%%xmm13, %%xmm15\n"					\
		     "	pmovmskb %%xmm14, %%eax\n"					\
		     "	pmovmskb %%xmm15, %%r11d\n"					\
		     "	shll	$16, %%r11d\n"						\
		     "	orl	%%r11d, %%eax\n"					\
		     "	jnz	12f\n"							\
		     "	addl	$32, %%ecx\n"						\
		     "	cmpl	%[longest], %%ecx\n"					\
		     "	jb	11b\n"							\
		     "	jmp	4b\n"							\
		     "12:	rep bsfl %%eax, %%eax\n"				\
		     "	addl	%%eax, %%ecx\n"						\
		     "	movdqu	%%xmm13, (%[end], %%rcx)\n"				\
		     "	movdqu	%%xmm13, 16(%[end], %%rcx)\n"				\
		     "	leaq	7(%[end], %%rcx), %[end]\n"				\
		     "	andq	$~7, %[end]\n"						\
		     "13:	movq	%%rcx, " first "(%%r10, %%rdx, 8)\n"		\
		     "	incl	%%edx\n"						\
		     "	shrl	$4, %k[types]\n"					\
		     "	jnz	10b\n"							\
		     "	subq	%%r10, %[end]\n"					\
		     "	shrl	$3, %k[end]\n"						\
		     "	subl	$2, %k[end]\n"		/* the size in words */		\
		     "	movl	%[id], %%eax\n"						\
		     "	orl	%k[end], %%eax\n"					\
		     "	orq	%[identity], %%rax\n"					\
		     "	movq	%%rax, 16(%%r10)\n"					\
		     "	shll	$12, %k[end]\n"						\
		     "	incl	%k[end]\n"						\
		     "	addq	%[end], (%%r9)\n"					\
		     "2:	movq	%[offset], %%rax\n"				\
		     "	movq	$0, %%fs:8(%%rax)\n"					\
		     : SEQUENCE_OUTPUTS, [end] "+&r"(count), [types] "+&r"(types),	\
		       [from] "=&r"(from)						\
		     : SEQUENCE_INPUTS, [id] "m"(*id), [words] "r"(words),		\
		       [room] "i"(STRINGS_ROOM), [longest] "i"(KTRACE_SHORT_BYTES), ##__VA_ARGS__ \
		     : SEQUENCE_CLOBBERS, "rcx", "xmm13", "xmm14", "xmm15" : failed)

KTRACE_ALWAYS_INLINE bool ktrace_arch_put_strings(__u64 identity, const __u32 *id, bool has_span,
						  __u64 span, const uint64_t *words, __u64 count,
						  __u64 types)
{
	const char *from;

	if (has_span)
		PUT_STRINGS("40", "	movq	%[span], %%rax\n	movq	%%rax, 32(%%r10)\n", [span] "rm"(span));
	else
		PUT_STRINGS("32", "");
	return true;
failed:
	return false;
}

KTRACE_ALWAYS_INLINE bool ktrace_arch_put_draft(__u64 identity, const struct ktrace_draft *draft)
{
	__asm__ volatile goto(SEQUENCE_ENTER
		     "	cmpq	$0, %c[time](%[draft])\n"
		     "	je	6f\n"
		     "	cmpq	%c[head](%[draft]), %%r9\n"
		     "	jne	4b\n"
		     "	cmpq	%c[commit](%[draft]), %%r11\n"
		     "	jne	4b\n"
		     "6:	movl	(%[draft]), %%ecx\n"
		     "	andl	$0x1ff, %%ecx\n"
		     SEQUENCE_PLACE(FITS_REGISTER("%%ecx"))
		     "	shll	$12, %%ecx\n"
		     "	leaq	1(%%r11, %%rcx), %%r11\n"
		     "	orq	(%[draft]), %[identity]\n"
		     "	movq	%[identity], 16(%%r10)\n"
		     "	movq	%c[time](%[draft]), %%rax\n"
		     "	movq	%%rax, 24(%%r10)\n"
		     "	testq	%%rax, %%rax\n"
		     "	jnz	7f\n"
		     SEQUENCE_STAMP
		     "7:	addq	$32, %%r10\n"
		     /* Each datum's word, and then each one's bytes. */
		     "	leaq	%c[data](%[draft]), %%r8\n"
		     "	jmp	11f\n"
		     "10:	movq	(%%r8), %%rax\n"
		     "	movq	%%rax, (%%r10)\n"
		     "	addq	$8, %%r10\n"
		     "	addq	$16, %%r8\n"
		     "11:	cmpq	%[end], %%r8\n"
		     "	jb	10b\n"
		     "	leaq	%c[data](%[draft]), %%r8\n"
		     "	jmp	14f\n"
		     "12:	movq	8(%%r8), %%rsi\n"
		     "	testq	%%rsi, %%rsi\n"
		     "	jz	13f\n"
		     "	movzwl	(%%r8), %%ecx\n"
		     "	testl	%%ecx, %%ecx\n"
		     "	jz	13f\n"
		     COPY_BYTES
		     "13:	addq	$16, %%r8\n"
		     "14:	cmpq	%[end], %%r8\n"
		     "	jb	12b\n"
		     SEQUENCE_COMMIT
		     : SEQUENCE_OUTPUTS
		     : SEQUENCE_INPUTS, [draft] "r"(draft), [end] "r"(draft->data + draft->count),
		       [time] "i"(offsetof(struct ktrace_draft, time)),
		       [head] "i"(offsetof(struct ktrace_draft, head)),
		       [commit] "i"(offsetof(struct ktrace_draft, commit)),
		       [data] "i"(offsetof(struct ktrace_draft, data))
		     : SEQUENCE_CLOBBERS, "rcx", "rsi", "r8", "xmm15" : failed);
	return true;
failed:
	return false;
}
/* clang-format on */

/* A bit for each NUL in 16 aligned bytes. In assembly, as C may not read past a string's end. */
KTRACE_ALWAYS_INLINE unsigned int nuls_in(const char *at)
{
	unsigned int nuls;

	__asm__ volatile("pxor %%xmm15, %%xmm15; pcmpeqb (%1), %%xmm15; pmovmskb %%xmm15, %0"
			 : "=r"(nuls)
			 : "r"(at)
			 : "xmm15", "memory");
	return nuls;
}

/* An aligned load never reaches into a page that the string does not. */
KTRACE_ALWAYS_INLINE __u64 ktrace_arch_measure(const char *string, __u64 limit)
{
	const char *at = (const char *)((uintptr_t)string & ~15UL);
	unsigned int nuls = nuls_in(at) >> (string - at);

	if (nuls)
		return __builtin_ctz(nuls);
	do {
		at += 16;
		nuls = nuls_in(at);
	} while (!nuls && (__u64)(at - string) < limit);
	return at - string + __builtin_ctz(nuls | 1 << 16);
}

/* One instruction, so no signal splits it; no other thread looks, so it needs no lock prefix. */
KTRACE_ALWAYS_INLINE __u64 ktrace_arch_increment(__u64 *counter)
{
	__u64 old = 1;

	__asm__ volatile("xaddq %0, %1" : "+r"(old), "+m"(*counter) : : "cc", "memory");
	return old;
}

KTRACE_ALWAYS_INLINE char *ktrace_arch_thread_pointer(void)
{
	char *pointer;

	__asm__("movq %%fs:0, %0" : "=r"(pointer));
	return pointer;
}

#endif
