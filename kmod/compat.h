/* SPDX-License-Identifier: GPL-2.0-only */
/* All that differs between kernel versions. */
#ifndef KTRACE_COMPAT_H
#define KTRACE_COMPAT_H

#include <linux/mm.h>
#include <linux/version.h>

#define KTRACE_KERNEL_BEFORE(major, minor) \
	(LINUX_VERSION_MAJOR * 1000 + LINUX_VERSION_PATCHLEVEL < (major)*1000 + (minor))

#if KTRACE_KERNEL_BEFORE(6, 3)
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

#endif
