/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Structs from user space. Each starts with its size, and may be older and shorter than the
 * module's. So each caller names the last field of the struct's first release, which must be there.
 */
#ifndef KTRACE_ARGS_H
#define KTRACE_ARGS_H

#include <linux/uaccess.h>

static inline int ktrace_args_copy(void *args, size_t size, size_t least, const void __user *from)
{
	u32 given;
	int error;

	if (get_user(given, (const u32 __user *)from))
		return -EFAULT;
	if (given < least)
		return -EINVAL;
	if (given > PAGE_SIZE)
		return -E2BIG;
	error = copy_struct_from_user(args, size, from, given);
	/* The program may have changed it meanwhile. */
	*(u32 *)args = given;
	return error;
}

#define ktrace_args_get(args, last, from) \
	ktrace_args_copy(args, sizeof(*(args)), offsetofend(typeof(*(args)), last), from)

/* Writes no more than the program has room for. */
#define ktrace_args_put(to, args) \
	(copy_to_user(to, args, min_t(size_t, *(u32 *)(args), sizeof(*(args)))) ? -EFAULT : 0)

#endif
