// SPDX-License-Identifier: GPL-2.0-only
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "dead.h"
#include "reader.h"

struct reader {
	struct ktrace_producer *producer;
	struct ktrace_rights opener; /* as with any file, the descriptor carries its rights */
};

static ssize_t reader_read(struct kiocb *iocb, struct iov_iter *to)
{
	struct reader *reader = iocb->ki_filp->private_data;
	struct ktrace_producer *producer = reader->producer;
	u64 rings = ktrace_area(producer, KTRACE_AREA_CPU_RINGS);
	u64 start = iocb->ki_pos, at = start, end;
	ssize_t part = 0;

	if (!ktrace_origin_admits(&producer->origin, &reader->opener))
		return -EACCES;
	end = min_t(u64, start + iov_iter_count(to), producer->info.layout.size);

	/*
	 * A reader loads a commit word, then records, then the word again, each with a read of its
	 * own. This keeps them in that order, and pairs with the order of the writer's stores.
	 */
	smp_rmb();
	while (at < end && !fatal_signal_pending(current)) {
		part = ktrace_memory_read(&producer->memory, at, end - at, to, at < rings);
		if (part < 0)
			break;
		at += part;
		cond_resched();
	}
	if (part == -ESTALE || at == start)
		return part;
	iocb->ki_pos = at;
	return at - start;
}

static int write_filters(struct ktrace_producer *producer, u64 offset, const void *data,
			 size_t size)
{
	int error = -ESRCH;

	if (mutex_lock_killable(&producer->lock))
		return -EINTR;
	if (producer->header)
		error = ktrace_memory_populate(&producer->memory, offset, size);
	if (!error) {
		/* Pairs with the program's loads: it sees one write after another. */
		smp_wmb();
		ktrace_memory_write(&producer->memory, offset, data, size);
	}
	mutex_unlock(&producer->lock);
	return error;
}

static ssize_t reader_write(struct kiocb *iocb, struct iov_iter *from)
{
	struct reader *reader = iocb->ki_filp->private_data;
	struct ktrace_producer *producer = reader->producer;
	const struct ktrace_area *area = &producer->info.layout.areas[KTRACE_AREA_FILTERS];
	u64 within = iocb->ki_pos - area->offset;
	size_t size = iov_iter_count(from);
	int error = -EFAULT;
	void *data;

	if (!ktrace_origin_admits(&producer->origin, &reader->opener))
		return -EACCES;
	if (within > area->size || size > area->size - within)
		return -EPERM;
	data = kvmalloc(size, GFP_KERNEL_ACCOUNT);
	if (!data)
		return -ENOMEM;
	if (copy_from_iter_full(data, size, from))
		error = write_filters(producer, iocb->ki_pos, data, size);
	kvfree(data);
	if (error)
		return error;
	iocb->ki_pos += size;
	return size;
}

static loff_t reader_llseek(struct file *file, loff_t offset, int whence)
{
	struct reader *reader = file->private_data;

	return fixed_size_llseek(file, offset, whence, reader->producer->info.layout.size);
}

static int reader_release(struct inode *inode, struct file *file)
{
	struct reader *reader = file->private_data;
	struct ktrace_producer *producer = reader->producer;

	if (atomic_dec_and_test(&producer->readers) && ktrace_producer_is_dead(producer))
		ktrace_dead_reader_left();
	ktrace_producer_put(producer);
	ktrace_rights_release(&reader->opener);
	kfree(reader);
	return 0;
}

static const struct file_operations reader_fops = {
	.owner = THIS_MODULE,
	.read_iter = reader_read,
	.write_iter = reader_write,
	.llseek = reader_llseek,
	.release = reader_release,
};

/* On success the file owns the reference to @producer. */
static struct file *reader_create(struct ktrace_producer *producer,
				  const struct ktrace_rights *opener)
{
	struct reader *reader = kmalloc(sizeof(*reader), GFP_KERNEL_ACCOUNT);
	struct file *file;

	if (!reader)
		return ERR_PTR(-ENOMEM);
	reader->producer = producer;
	file = anon_inode_getfile("[ktrace-reader]", &reader_fops, reader, O_RDWR);
	if (IS_ERR(file)) {
		kfree(reader);
		return file;
	}
	ktrace_rights_hold(&reader->opener, opener);
	file->f_mode |= FMODE_LSEEK | FMODE_PREAD | FMODE_PWRITE;
	atomic_inc(&producer->readers);
	return file;
}

/* Returns a descriptor. */
int ktrace_reader_open(u64 id)
{
	struct ktrace_rights caller = ktrace_rights_current();
	struct ktrace_producer *producer = ktrace_producer_find(id, &caller);
	struct file *file;
	int fd;

	if (IS_ERR(producer))
		return PTR_ERR(producer);
	file = reader_create(producer, &caller);
	if (IS_ERR(file)) {
		ktrace_producer_put(producer);
		return PTR_ERR(file);
	}
	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		fput(file);
	else
		fd_install(fd, file);
	return fd;
}
