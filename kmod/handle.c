// SPDX-License-Identifier: GPL-2.0-only
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>

#include "args.h"
#include "call.h"
#include "compat.h"
#include "dead.h"
#include "handle.h"
#include "listen.h"

static struct ktrace_producer *vma_producer(const struct vm_area_struct *vma)
{
	return vma->vm_file->private_data;
}

/* A mapping lies within the memory, cannot grow, and keeps the producer open: no SIGBUS. */
static vm_fault_t mapping_fault(struct vm_fault *vmf)
{
	struct page *page = ktrace_memory_page(&vma_producer(vmf->vma)->memory, vmf->pgoff);

	if (!page)
		return VM_FAULT_OOM;
	get_page(page);
	vmf->page = page;
	return 0;
}

static void mapping_open(struct vm_area_struct *vma)
{
	vma->vm_private_data = ktrace_origin_share(&vma_producer(vma)->origin, vma->vm_mm,
						   vma->vm_private_data);
}

static void mapping_close(struct vm_area_struct *vma)
{
	ktrace_origin_unshare(&vma_producer(vma)->origin, vma->vm_private_data);
}

static const struct vm_operations_struct mapping_ops = {
	.open = mapping_open,
	.close = mapping_close,
	.fault = mapping_fault,
};

static int handle_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct ktrace_producer *producer = file->private_data;
	unsigned long pages = producer->info.layout.size >> PAGE_SHIFT;

	if (!(vma->vm_flags & VM_SHARED) || vma->vm_pgoff > pages ||
	    vma_pages(vma) > pages - vma->vm_pgoff)
		return -EINVAL;
	/* Without VM_IO, mlockall() would allocate every ring. */
	vm_flags_set(vma, VM_IO | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &mapping_ops;
	ktrace_origin_check_mapper(&producer->origin);
	mapping_open(vma);
	return 0;
}

/*
 * Whoever sends data, or does not map the producer, has taken this descriptor for another. That may
 * be a setuid program which was given it as its output, and the call would write into its buffer.
 */
static ssize_t handle_write(struct file *file, const char __user *buffer, size_t count, loff_t *pos)
{
	struct ktrace_producer *producer = file->private_data;

	if (count)
		return -EINVAL;
	if (!ktrace_origin_is_mapped_by_caller(&producer->origin))
		return -EBADF;
	return ktrace_call(producer, (void __user *)buffer);
}

static long handle_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	switch (command) {
	case KTRACE_IOC_ATTACH:
		return ktrace_handle_attach((void __user *)arg);
	case KTRACE_IOC_CALL:
		return ktrace_call(file->private_data, (void __user *)arg);
	default:
		return -ENOTTY;
	}
}

static int handle_release(struct inode *inode, struct file *file)
{
	ktrace_producer_close(file->private_data);
	ktrace_dead_admit(file->private_data);
	return 0;
}

static const struct file_operations handle_fops = {
	.owner = THIS_MODULE,
	.mmap = handle_mmap,
	.write = handle_write,
	.unlocked_ioctl = handle_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.release = handle_release,
};

/* Tools find the producer that a process shares by this name in /proc/PID/maps. */
static struct file *handle_create(struct ktrace_producer *producer)
{
	char name[32];

	snprintf(name, sizeof(name), "[ktrace:%llu]", producer->info.id);
	return anon_inode_getfile(name, &handle_fops, producer, O_RDWR);
}

int ktrace_handle_attach(struct ktrace_attach_args __user *user)
{
	struct ktrace_producer *producer;
	struct ktrace_attach_args args;
	struct file *file;
	int error;

	error = ktrace_args_get(&args, info, user);
	if (error)
		return error;
	args.fd = get_unused_fd_flags(O_CLOEXEC);
	if (args.fd < 0)
		return args.fd;
	producer = ktrace_producer_create(&args);
	if (IS_ERR(producer)) {
		error = PTR_ERR(producer);
		goto put_fd;
	}
	ktrace_listen_attach(producer);

	args.info = producer->info;
	file = ktrace_args_put(user, &args) ? ERR_PTR(-EFAULT) : handle_create(producer);
	if (IS_ERR(file)) {
		error = PTR_ERR(file);
		goto remove;
	}
	fd_install(args.fd, file);
	return 0;

remove:
	ktrace_producer_close(producer);
	ktrace_producer_remove(producer);
put_fd:
	put_unused_fd(args.fd);
	return error;
}
