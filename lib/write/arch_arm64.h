/* SPDX-License-Identifier: MIT */
/*
 * See arch.h. Stores may become visible in any order here, so the commit is a release, and a block
 * switch has a barrier. No vector register is used: the function hooks run with those live.
 */
#ifndef KTRACE_WRITE_ARCH_ARM64_H
#define KTRACE_WRITE_ARCH_ARM64_H

#define KTRACE_ARCH_HAS_RSEQ 1

KTRACE_ALWAYS_INLINE char *ktrace_arch_thread_pointer(void)
{
	return __builtin_thread_pointer();
}

/* clang-format off */

/*
 * Enters a sequence. Leaves x9 at the CPU's head, x10 at its ring, the commit word in x11,
 * and the ring's mask in x15.
 */
#define SEQUENCE_ENTER									\
	".pushsection __rseq_cs, \"aw\"\n"						\
	".balign 32\n"									\
	"3:	.long	0, 0\n"								\
	"	.quad	1f, 2f - 1f, 4f\n"						\
	".popsection\n"									\
	"	adrp	x13, 3b\n"							\
	"	add	x13, x13, :lo12:3b\n"						\
	"	str	x13, [%[area], 8]\n"						\
	"1:	ldr	w12, [%[area], 4]\n"						\
	"	ldr	w13, [%[hot], %[cpus]]\n"					\
	"	ldr	x14, [%[hot], %[generation]]\n"					\
	"	cmp	w12, w13\n"							\
	"	b.hs	4f\n"								\
	"	ldrh	w14, [x14]\n"							\
	"	cmp	w14, %w[identity], uxth\n"					\
	"	b.ne	4f\n"								\
	"	ldp	x9, x10, [%[hot], %[heads]]\n"					\
	"	ldp	x13, x15, [%[hot], %[ring_bytes]]\n"				\
	"	add	x9, x9, x12, lsl 6\n"						\
	"	madd	x10, x12, x13, x10\n"						\
	"	ldr	x11, [x9]\n"

/*
 * Finds room for a record of %[size] words, in the next block if need be, and writes its header.
 * Leaves x10 at the word after its time, and in x11 the commit word that publishes it.
 *
 * The barrier pairs with the one before a reader's second load of the commit word: whoever sees a
 * store to the next block also sees a commit word in the block before it. The last commit's release
 * does not give that, since it orders only what came before it.
 */
#define SEQUENCE_PLACE									\
	"	and	x13, x15, x11, lsr 12\n"					\
	"	and	x14, x13, %[block_mask]\n"					\
	"	add	x14, x14, %[size]\n"						\
	"	cmp	x14, %[block_room]\n"						\
	"	b.ls	5f\n"								\
	"	dmb	ishst\n"							\
	"	and	x13, x13, ~%[block_mask]\n"					\
	"	add	x14, x10, x13, lsl 3\n"						\
	"	str	x11, [x14, 8]\n"		/* old block's .closed */	\
	"	ldr	x14, [x14]\n"							\
	"	and	x12, x11, 4095\n"						\
	"	add	x14, x14, x12\n"						\
	"	add	x13, x13, %[block_mask] + 1\n"					\
	"	and	x13, x13, x15\n"						\
	"	str	x14, [x10, x13, lsl 3]\n"	/* new block's .before */	\
	"	orr	x11, x11, (%[block_mask] << 12) | 4095\n"			\
	"	add	x11, x11, 1\n"							\
	"5:	add	x10, x10, x13, lsl 3\n"						\
	"	str	%[header], [x10, 16]\n"						\
	"	add	x10, x10, 32\n"							\
	"	add	x11, x11, %[size], lsl 12\n"					\
	"	add	x11, x11, 1\n"

/* Without the isb, the counter could be read ahead of the sequence, and time would go backwards. */
#define SEQUENCE_STAMP									\
	"	isb\n"									\
	"	mrs	x13, cntvct_el0\n"						\
	"	str	x13, [x10, -8]\n"

/*
 * The release pairs with the barrier after a reader's first load of the commit word. The abort label
 * stays in this section, since a conditional branch reaches only 1 MiB. Before it is glibc's
 * signature, a brk.
 */
#define SEQUENCE_COMMIT									\
	"	stlr	x11, [x9]\n"							\
	"2:	str	xzr, [%[area], 8]\n"						\
	".subsection 1\n"								\
	"	.inst	0xd428bc00\n"							\
	"4:	str	xzr, [%[area], 8]\n"						\
	"	b	%l[failed]\n"							\
	".previous\n"

#define HOT_OFFSET(field) [field] "i"(offsetof(struct ktrace_hot, field))

/* @id_and_size is the part of a record's header that does not come from the identity. */
#define SEQUENCE_INPUTS(id_and_size, words)						\
	[area] "r"(ktrace_arch_thread_pointer() + ktrace_hot.rseq_offset),		\
	[hot] "r"(&ktrace_hot), HOT_OFFSET(cpus), HOT_OFFSET(generation),		\
	HOT_OFFSET(heads), HOT_OFFSET(ring_bytes), [identity] "r"(identity),		\
	[header] "r"((identity & ~0xffffULL) | (id_and_size)), [size] "r"((__u64)(words)), \
	[block_mask] "i"(KTRACE_BLOCK_WORDS - 1), [block_room] "i"(KTRACE_BLOCK_ROOM)

#define SEQUENCE_CLOBBERS "x9", "x10", "x11", "x12", "x13", "x14", "x15", "cc", "memory"

#define PUT_WORDS(n, stores, ...)							\
	__asm__ goto(SEQUENCE_ENTER SEQUENCE_PLACE SEQUENCE_STAMP stores SEQUENCE_COMMIT \
		     : : SEQUENCE_INPUTS(id | (2 + (n)), 2 + (n)), ##__VA_ARGS__	\
		     : SEQUENCE_CLOBBERS : failed)

#define STORE_AB "	stp	%[a], %[b], [x10]\n"

KTRACE_ALWAYS_INLINE bool ktrace_arch_put(__u64 identity, const __u32 *site_id, int count, __u64 a, __u64 b,
					  __u64 c, __u64 d)
{
	__u64 id = *site_id;

	if (count == 0)
		PUT_WORDS(0, "");
	else if (count == 1)
		PUT_WORDS(1, "	str	%[a], [x10]\n", [a] "r"(a));
	else if (count == 2)
		PUT_WORDS(2, STORE_AB, [a] "r"(a), [b] "r"(b));
	else if (count == 3)
		PUT_WORDS(3, STORE_AB "	str	%[c], [x10, 16]\n", [a] "r"(a), [b] "r"(b),
			  [c] "r"(c));
	else
		PUT_WORDS(4, STORE_AB "	stp	%[c], %[d], [x10, 16]\n", [a] "r"(a), [b] "r"(b),
			  [c] "r"(c), [d] "r"(d));
	return true;
failed:
	return false;
}

/*
 * Copies x15 bytes from x12 to x10, and reads no byte beyond them. Moves x10 on by whole
 * words. The padding is zeroed, so that recordings pack well.
 */
#define COPY_BYTES									\
	"	b	21f\n"								\
	"20:	ldp	x13, x14, [x12], 16\n"						\
	"	stp	x13, x14, [x10], 16\n"						\
	"21:	subs	x15, x15, 16\n"							\
	"	b.hs	20b\n"								\
	"	tbz	x15, 3, 22f\n"							\
	"	ldr	x13, [x12], 8\n"						\
	"	str	x13, [x10], 8\n"						\
	"22:	ands	x15, x15, 7\n"							\
	"	b.eq	24f\n"								\
	"	str	xzr, [x10]\n"							\
	"23:	subs	x15, x15, 1\n"							\
	"	ldrb	w13, [x12, x15]\n"						\
	"	strb	w13, [x10, x15]\n"						\
	"	b.ne	23b\n"								\
	"	add	x10, x10, 8\n"							\
	"24:\n"

#define PUT_ARRAY(store_span, ...)							\
	__asm__ goto(SEQUENCE_ENTER SEQUENCE_PLACE SEQUENCE_STAMP			\
		     store_span								\
		     "	mov	x12, 0\n"						\
		     "	b	11f\n"							\
		     "10:	ldr	x13, [%[words], x12, lsl 3]\n"			\
		     "	cmp	x12, %[slot]\n"						\
		     "	csel	x13, %[length], x13, eq\n"				\
		     "	str	x13, [x10], 8\n"					\
		     "	add	x12, x12, 1\n"						\
		     "11:	cmp	x12, %[count]\n"				\
		     "	b.lo	10b\n"							\
		     "	mov	x12, %[bytes]\n"					\
		     "	mov	x15, %[length]\n"					\
		     COPY_BYTES								\
		     SEQUENCE_COMMIT							\
		     : : SEQUENCE_INPUTS(id | size, size), [words] "r"(words), [count] "r"(count), \
		       [slot] "r"(slot), [bytes] "r"(bytes), [length] "r"(length), ##__VA_ARGS__ \
		     : SEQUENCE_CLOBBERS : failed)

KTRACE_ALWAYS_INLINE bool ktrace_arch_put_array(__u64 identity, __u64 id, bool has_span, __u64 span,
						const uint64_t *words, __u64 count, __u64 slot,
						const void *bytes, __u64 length)
{
	__u64 size = KTRACE_RECORD_FIXED_WORDS + has_span + count + (length + 7) / 8;

	if (has_span)
		PUT_ARRAY("	str	%[span], [x10], 8\n", [span] "r"(span));
	else
		PUT_ARRAY("");
	return true;
failed:
	return false;
}

KTRACE_ALWAYS_INLINE bool ktrace_arch_put_draft(__u64 identity, const struct ktrace_draft *draft)
{
	__asm__ goto(SEQUENCE_ENTER
		     "	cbz	%[time], 6f\n"
		     "	ldp	x13, x14, [%[as_it_was]]\n"
		     "	cmp	x13, x9\n"
		     "	ccmp	x14, x11, 0, eq\n"
		     "	b.ne	4f\n"
		     "6:\n"
		     SEQUENCE_PLACE
		     "	str	%[time], [x10, -8]\n"
		     "	cbnz	%[time], 7f\n"
		     SEQUENCE_STAMP
		     /* Each datum's word, and then each one's bytes. */
		     "7:	mov	x16, %[data]\n"
		     "	b	11f\n"
		     "10:	ldr	x13, [x16], 16\n"
		     "	str	x13, [x10], 8\n"
		     "11:	cmp	x16, %[end]\n"
		     "	b.lo	10b\n"
		     "	mov	x16, %[data]\n"
		     "	b	13f\n"
		     "12:	ldp	x15, x12, [x16], 16\n"
		     "	cbz	x12, 13f\n"
		     "	and	x15, x15, 0xffff\n"
		     COPY_BYTES
		     "13:	cmp	x16, %[end]\n"
		     "	b.lo	12b\n"
		     SEQUENCE_COMMIT
		     : : SEQUENCE_INPUTS(draft->header, KTRACE_RECORD_WORDS(draft->header)),
		       [time] "r"(draft->time), [as_it_was] "r"(&draft->head),
		       [data] "r"(draft->data), [end] "r"(draft->data + draft->count)
		     : SEQUENCE_CLOBBERS, "x16" : failed);
	return true;
failed:
	return false;
}
/* clang-format on */

_Static_assert(offsetof(struct ktrace_draft, commit) == offsetof(struct ktrace_draft, head) + 8,
	       "a sequence loads them as a pair");
_Static_assert(offsetof(struct ktrace_hot, rings) == offsetof(struct ktrace_hot, heads) + 8 &&
		       offsetof(struct ktrace_hot, ring_mask) ==
			       offsetof(struct ktrace_hot, ring_bytes) + 8,
	       "and these as two pairs");

#define ktrace_arch_measure(string, limit) strnlen(string, limit)

/* No plain instruction adds to memory. Nobody else has the cache line, so this is not contended. */
#define ktrace_arch_increment(counter) __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED)

#endif
