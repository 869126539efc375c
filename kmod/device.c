// SPDX-License-Identifier: GPL-2.0-only
#include <linux/file.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "args.h"
#include "dead.h"
#include "device.h"
#include "handle.h"
#include "listen.h"
#include "missed.h"
#include "reader.h"

/* Opened write-only, it can only attach. Beyond that, each call is judged by who makes it. */
struct client {
	u64 changes_seen;
	struct ktrace_lease lease;
};

static int put_info(struct ktrace_producer *producer, const struct ktrace_list_args *args)
{
	void __user *to = u64_to_user_ptr(args->infos + (u64)args->count * args->info_size);
	struct ktrace_producer_info info;
	size_t size = min_t(size_t, args->info_size, sizeof(info));

	ktrace_producer_describe(producer, &info);
	if (copy_to_user(to, &info, size) || clear_user(to + size, args->info_size - size))
		return -EFAULT;
	return 0;
}

static int device_list(struct client *client, void __user *user)
{
	struct ktrace_rights caller = ktrace_rights_current();
	struct ktrace_producer *producer;
	struct ktrace_list_args args;
	int error;

	error = ktrace_args_get(&args, hidden, user);
	if (error)
		return error;
	if (args.flags || (args.capacity && !args.info_size) || args.info_size > PAGE_SIZE)
		return -EINVAL;
	WRITE_ONCE(client->changes_seen, ktrace_producers_changes());
	args.count = 0;
	args.hidden = 0;
	ktrace_for_each_producer(producer) {
		if (!ktrace_origin_admits(&producer->origin, &caller)) {
			args.hidden++;
			continue;
		}
		if (args.count < args.capacity && !error)
			error = put_info(producer, &args);
		args.count++;
	}
	return error ?: ktrace_args_put(user, &args);
}

static int device_open_reader(const void __user *user)
{
	struct ktrace_open_args args;
	int error = ktrace_args_get(&args, id, user);

	if (error)
		return error;
	return args.flags ? -EINVAL : ktrace_reader_open(args.id);
}

static int device_rules(struct client *client, const void __user *user)
{
	struct ktrace_rules_args args;
	int error = ktrace_args_get(&args, producer, user);

	if (error)
		return error;
	if (args.flags & ~(KTRACE_RULES_LEASE | KTRACE_RULES_RESET))
		return -EINVAL;
	return ktrace_rulesets_change(&args, &client->lease);
}

static int device_forget(const void __user *user)
{
	struct ktrace_rights caller = ktrace_rights_current();
	struct ktrace_producer *producer;
	struct ktrace_forget_args args;
	int error;

	error = ktrace_args_get(&args, id, user);
	if (error)
		return error;
	if (args.flags)
		return -EINVAL;
	if (!args.id) {
		ktrace_for_each_producer(producer) {
			if (ktrace_origin_admits(&producer->origin, &caller))
				ktrace_dead_forget(producer);
		}
		return 0;
	}
	producer = ktrace_producer_find(args.id, &caller);
	if (IS_ERR(producer))
		return PTR_ERR(producer);
	error = ktrace_dead_forget(producer);
	ktrace_producer_put(producer);
	return error;
}

static int device_status(void __user *user)
{
	struct ktrace_rights caller = ktrace_rights_current();
	struct ktrace_account *account;
	struct ktrace_status_args args;
	int error;

	error = ktrace_args_get(&args, evicted, user);
	if (error)
		return error;
	account = ktrace_account_get(caller.uid);
	if (!account)
		return -ENOMEM;
	args = (struct ktrace_status_args){
		.size = args.size,
		.flags = caller.perfmon ? KTRACE_STATUS_PERFMON : 0,
		.version = KTRACE_ABI_VERSION,
	};
	ktrace_account_status(account, &args);
	ktrace_dead_status(account, &args);
	ktrace_listen_status(&args);
	return ktrace_args_put(user, &args);
}

static int device_missed(void __user *user)
{
	struct ktrace_missed_args args;
	int error = ktrace_args_get(&args, info, user);

	if (error)
		return error;
	if (args.flags)
		return -EINVAL;
	ktrace_missed_next(&args);
	return ktrace_args_put(user, &args);
}

/* Needs no path, so that it works in a jail. */
static int device_narrow(struct file *file)
{
	int fd = get_unused_fd_flags(O_CLOEXEC);
	struct file *narrow;

	if (fd < 0)
		return fd;
	narrow = dentry_open(&file->f_path, O_WRONLY, current_cred());
	if (IS_ERR(narrow)) {
		put_unused_fd(fd);
		return PTR_ERR(narrow);
	}
	fd_install(fd, narrow);
	return fd;
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	void __user *user = (void __user *)arg;

	if (command == KTRACE_IOC_ATTACH)
		return ktrace_handle_attach(user);
	if (command == KTRACE_IOC_NARROW)
		return device_narrow(file);
	if (!(file->f_mode & FMODE_READ))
		return -EACCES;
	switch (command) {
	case KTRACE_IOC_LIST:
		return device_list(file->private_data, user);
	case KTRACE_IOC_OPEN:
		return device_open_reader(user);
	case KTRACE_IOC_RULES:
		return device_rules(file->private_data, user);
	case KTRACE_IOC_FORGET:
		return device_forget(user);
	case KTRACE_IOC_STATUS:
		return device_status(user);
	case KTRACE_IOC_MISSED:
		return device_missed(user);
	default:
		return -ENOTTY;
	}
}

static ssize_t device_read(struct file *file, char __user *buffer, size_t count, loff_t *pos)
{
	static const char hint[] = "This device holds binary records. To see them, run:\n"
				   "  ktrace-dump /dev/ktrace   to print the events\n"
				   "  ktrace record -o FILE     to record them into a file\n"
				   "  ktrace status             to list the traced programs\n";

	return simple_read_from_buffer(buffer, count, pos, hint, sizeof(hint) - 1);
}

static __poll_t device_poll(struct file *file, poll_table *wait)
{
	struct client *client = file->private_data;

	if (!(file->f_mode & FMODE_READ))
		return 0;
	ktrace_producers_poll(file, wait);
	if (READ_ONCE(client->changes_seen) == ktrace_producers_changes())
		return 0;
	return EPOLLIN | EPOLLRDNORM;
}

static int device_open(struct inode *inode, struct file *file)
{
	file->private_data = kzalloc(sizeof(struct client), GFP_KERNEL_ACCOUNT);
	return file->private_data ? nonseekable_open(inode, file) : -ENOMEM;
}

static int device_release(struct inode *inode, struct file *file)
{
	struct client *client = file->private_data;

	ktrace_rulesets_end_lease(&client->lease);
	kfree(client);
	return 0;
}

static const struct file_operations device_fops = {
	.owner = THIS_MODULE,
	.open = device_open,
	.read = device_read,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.poll = device_poll,
	.release = device_release,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ktrace",
	.fops = &device_fops,
	.mode = 0600,
};

int ktrace_device_init(void)
{
	return misc_register(&device);
}

void ktrace_device_exit(void)
{
	misc_deregister(&device);
}
