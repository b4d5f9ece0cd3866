// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* /dev/pfq: each open file is a socket. */
#include "ctl/device.h"

#include <linux/compat.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "ctl/ioctl.h"

static int device_open(struct inode *inode, struct file *file)
{
	if (!file_ns_capable(file, &init_user_ns, CAP_NET_RAW))
		return -EPERM;
	file->private_data = pfq_socket_create(file);
	return file->private_data ? stream_open(inode, file) : -ENOMEM;
}

static int device_flush(struct file *file, fl_owner_t owner)
{
	struct pfq_socket *socket = file->private_data;

	WRITE_ONCE(socket->closed, ktime_get());
	return 0;
}

static int device_release(struct inode *inode, struct file *file)
{
	pfq_socket_destroy(file->private_data);
	return 0;
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	return pfq_socket_poll(file->private_data, table);
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	return pfq_ioctl(file->private_data, command, (void __user *)argument);
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.flush = device_flush,
	.release = device_release,
	.poll = device_poll,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

/* The capability is the guard, as for a packet socket, so anyone may try to open it. */
static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "pfq",
	.fops = &operations,
	.mode = 0666,
};

int __init pfq_device_init(void)
{
	return misc_register(&device);
}

void pfq_device_exit(void)
{
	misc_deregister(&device);
}
