// SPDX-License-Identifier: GPL-2.0-only
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "args.h"
#include "dead.h"
#include "device.h"
#include "handle.h"
#include "listen.h"
#include "reader.h"

/* It carries no rights: each call is judged by who makes it, so a launcher can pass it on. */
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
	struct ktrace_caller caller = ktrace_caller_current();
	struct ktrace_producer *producer;
	struct ktrace_list_args args;
	int error;

	error = ktrace_args_get(&args, sizeof(args), user);
	if (error)
		return error;
	if (args.flags || (args.capacity && !args.info_size) || args.info_size > PAGE_SIZE)
		return -EINVAL;
	WRITE_ONCE(client->changes_seen, ktrace_producers_changes());
	args.count = 0;
	args.hidden = 0;
	ktrace_for_each_producer(producer) {
		if (!ktrace_origin_admits(&producer->origin, caller)) {
			args.hidden++;
			continue;
		}
		if (args.count < args.capacity && !error)
			error = put_info(producer, &args);
		args.count++;
	}
	return error ?: copy_to_user(user, &args, sizeof(args)) ? -EFAULT : 0;
}

static int device_open_reader(const void __user *user)
{
	struct ktrace_open_args args;
	int error = ktrace_args_get(&args, sizeof(args), user);

	if (error)
		return error;
	return args.flags ? -EINVAL : ktrace_reader_open(args.id);
}

static int device_rules(struct client *client, const void __user *user)
{
	struct ktrace_rules_args args;
	int error = ktrace_args_get(&args, sizeof(args), user);

	if (error)
		return error;
	if (args.flags & ~(KTRACE_RULES_LEASE | KTRACE_RULES_RESET))
		return -EINVAL;
	return ktrace_grants_change(&args, &client->lease);
}

static int device_forget(const void __user *user)
{
	struct ktrace_caller caller = ktrace_caller_current();
	struct ktrace_producer *producer;
	struct ktrace_forget_args args;
	int error;

	error = ktrace_args_get(&args, sizeof(args), user);
	if (error)
		return error;
	if (args.flags)
		return -EINVAL;
	if (!args.id) {
		ktrace_for_each_producer(producer) {
			if (ktrace_origin_admits(&producer->origin, caller))
				ktrace_dead_forget(producer);
		}
		return 0;
	}
	producer = ktrace_producer_find(args.id, caller);
	if (IS_ERR(producer))
		return PTR_ERR(producer);
	error = ktrace_dead_forget(producer);
	ktrace_producer_put(producer);
	return error;
}

static int device_status(void __user *user)
{
	struct ktrace_caller caller = ktrace_caller_current();
	struct ktrace_account *account;
	struct ktrace_status_args args;
	int error;

	error = ktrace_args_get(&args, sizeof(args), user);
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
	return copy_to_user(user, &args, sizeof(args)) ? -EFAULT : 0;
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	void __user *user = (void __user *)arg;

	switch (command) {
	case KTRACE_IOC_ATTACH:
		return ktrace_handle_attach(user);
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
	default:
		return -ENOTTY;
	}
}

static __poll_t device_poll(struct file *file, poll_table *wait)
{
	struct client *client = file->private_data;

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

	ktrace_grants_end_lease(&client->lease);
	kfree(client);
	return 0;
}

static const struct file_operations device_fops = {
	.owner = THIS_MODULE,
	.open = device_open,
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
