/* SPDX-License-Identifier: GPL-2.0-only */
/* All that differs between kernel versions. */
#ifndef KTRACE_COMPAT_H
#define KTRACE_COMPAT_H

#include <linux/mm.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 10, 0)
#define ktrace_assign_str(field, source) __assign_str(field, source)
#else
#define ktrace_assign_str(field, source) __assign_str(field)
#endif

#endif
