// SPDX-License-Identifier: GPL-2.0-only
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "args.h"

/* Whether a struct of @given bytes will do for one of @size. A longer one must end in zeros. */
int ktrace_args_check(size_t size, u32 given, const void __user *from)
{
	int zeroed;

	if (given < size)
		return -EINVAL;
	if (given > PAGE_SIZE)
		return -E2BIG;
	zeroed = check_zeroed_user(from + size, given - size);
	return zeroed > 0 ? 0 : zeroed ?: -E2BIG;
}

/* Copies a struct that starts with its size. */
int ktrace_args_get(void *args, size_t size, const void __user *from)
{
	u32 given;
	int error;

	if (get_user(given, (const u32 __user *)from))
		return -EFAULT;
	error = ktrace_args_check(size, given, from);
	if (error)
		return error;
	return copy_from_user(args, from, size) ? -EFAULT : 0;
}

/* Copies and checks a list. On success the caller must kvfree() its data. */
int ktrace_args_get_rules(struct ktrace_rules *rules, u64 from, u32 bytes)
{
	int error;

	if (bytes > KTRACE_MAX_RULE_BYTES)
		return -E2BIG;
	rules->bytes = bytes;
	rules->room = bytes;
	rules->data = kvmalloc(bytes, GFP_KERNEL_ACCOUNT);
	if (!rules->data)
		return -ENOMEM;
	if (copy_from_user(rules->data, u64_to_user_ptr(from), bytes))
		error = -EFAULT;
	else
		error = ktrace_rules_check(rules);
	if (error)
		kvfree(rules->data);
	return error;
}
