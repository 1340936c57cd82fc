// SPDX-License-Identifier: GPL-2.0
/*
 * /dev/gmpsched. A setup ioctl gives the file its scheduler, once, and from then
 * on this file only checks who is calling and passes the call on.
 */
#include <linux/miscdevice.h>
#include <linux/module.h>

#include <gmpsched/abi.h>

#include "dev.h"
#include "go/go.h"
#include "pstate/pstate.h"
#include "ring/ring.h"

/* The file's scheduler. A child or a passed descriptor would run Gs in the wrong memory. */
static struct gmp_sched *sched_of(struct file *file)
{
	/* Pairs with the cmpxchg() in dev_setup(). */
	struct gmp_sched *s = smp_load_acquire(&file->private_data);

	if (!s)
		return ERR_PTR(-ENXIO);
	return s->mm == current->mm ? s : ERR_PTR(-EPERM);
}

static void sched_close(struct gmp_sched *s)
{
	gmp_sched_unpublish(s);
	s->ops->release(s);
	gmp_sched_put(s);
}

static long dev_setup(struct file *file, struct gmp_sched *(*create)(void __user *, size_t),
		      unsigned int cmd, void __user *arg)
{
	struct gmp_sched *s;

	if (READ_ONCE(file->private_data))
		return -EBUSY;
	s = create(arg, _IOC_SIZE(cmd));
	if (IS_ERR(s))
		return PTR_ERR(s);
	gmp_sched_publish(s);
	if (cmpxchg(&file->private_data, NULL, s)) {
		sched_close(s);
		return -EBUSY;
	}
	return 0;
}

static long dev_ioctl(struct file *file, unsigned int cmd, unsigned long argp)
{
	void __user *arg = (void __user *)argp;
	unsigned int nr = _IOC_NR(cmd);
	struct gmp_sched *s;

	if (_IOC_TYPE(cmd) != GMP_IOC_TYPE)
		return -ENOTTY;
	if (cmd == GMP_IOC_VERSION)
		return GMP_ABI_VERSION;
	if (nr == GMP_NR_RING)
		return dev_setup(file, gmp_ring_create, cmd, arg);
	if (nr == GMP_NR_GO)
		return dev_setup(file, gmp_go_create, cmd, arg);
	if (GMP_NR_PART(nr) == GMP_NR_PSTATE)
		return gmp_pstate_ioctl(file, cmd, arg);
	if (GMP_NR_PART(nr) != GMP_NR_RING && GMP_NR_PART(nr) != GMP_NR_GO)
		return -ENOTTY;

	s = sched_of(file);
	return IS_ERR(s) ? PTR_ERR(s) : s->ops->ioctl(s, cmd, arg);
}

static int dev_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct gmp_sched *s = sched_of(file);

	return IS_ERR(s) ? PTR_ERR(s) : s->ops->mmap(s, vma);
}

static __poll_t dev_poll(struct file *file, poll_table *pt)
{
	/* Pairs with the cmpxchg() in dev_setup(). Any mm will do: a ring's M may be asking. */
	struct gmp_sched *s = smp_load_acquire(&file->private_data);

	return s && s->ops->poll ? s->ops->poll(s, file, pt) : EPOLLERR;
}

static int dev_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return nonseekable_open(inode, file);
}

static int dev_release(struct inode *inode, struct file *file)
{
	gmp_pstate_release(file);
	if (file->private_data)
		sched_close(file->private_data);
	return 0;
}

static const struct file_operations dev_fops = {
	.owner = THIS_MODULE,
	.open = dev_open,
	.release = dev_release,
	.unlocked_ioctl = dev_ioctl,
	.mmap = dev_mmap,
	.poll = dev_poll,
};

static struct miscdevice dev = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "gmpsched",
	.fops = &dev_fops,
	.mode = 0600,
};

int gmp_dev_init(void)
{
	return misc_register(&dev);
}

void gmp_dev_exit(void)
{
	misc_deregister(&dev);
}
