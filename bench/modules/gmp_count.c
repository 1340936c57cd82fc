// SPDX-License-Identifier: GPL-2.0
/*
 * Where the counted gmpsched.ko reports to. /proc/gmp_count is a struct counts: opening
 * it clears that, writing to it starts the counting, and reading it stops it.
 */
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/proc_fs.h>

#include "count.h"

static __always_inline void count_access(enum count_kind kind, const void *at, void *pc)
{
	const int cpu = raw_smp_processor_id();

	/* An address that is not the kernel's is an offset into this CPU's own area. */
	if ((long)at < 0)
		count(&counts, kind, cpu, cpu + 1, at, pc);
}

#define COUNT_LOCK_CALL(type, name, real, lock_type) \
	COUNT_CALL(type, name, return (note(COUNT_LOCK, lock), real(lock)), lock_type * lock)

COUNT_CALL(void, counted_atomic, note(COUNT_ATOMIC, at), const void *at, size_t size);
COUNT_LOCK_CALL(void, counted_raw_spin_lock, _raw_spin_lock, raw_spinlock_t);
COUNT_LOCK_CALL(void, counted_raw_spin_lock_bh, _raw_spin_lock_bh, raw_spinlock_t);
COUNT_LOCK_CALL(void, counted_raw_spin_lock_irq, _raw_spin_lock_irq, raw_spinlock_t);
COUNT_LOCK_CALL(unsigned long, counted_raw_spin_lock_irqsave, _raw_spin_lock_irqsave,
		raw_spinlock_t);
COUNT_LOCK_CALL(int, counted_raw_spin_trylock, _raw_spin_trylock, raw_spinlock_t);
COUNT_LOCK_CALL(void, counted_mutex_lock, mutex_lock, struct mutex);

static int counts_open(struct inode *inode, struct file *file)
{
	memset(&counts, 0, sizeof(counts));
	return 0;
}

static ssize_t counts_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	WRITE_ONCE(counts.on, 1);
	return len;
}

static ssize_t counts_read(struct file *file, char __user *to, size_t len, loff_t *pos)
{
	WRITE_ONCE(counts.on, 0);
	return simple_read_from_buffer(to, len, pos, &counts, sizeof(counts));
}

static const struct proc_ops counts_ops = {
	.proc_open = counts_open,
	.proc_write = counts_write,
	.proc_read = counts_read,
};

static int __init counts_init(void)
{
	return proc_create("gmp_count", 0600, NULL, &counts_ops) ? 0 : -ENOMEM;
}
module_init(counts_init);

static void __exit counts_exit(void)
{
	remove_proc_entry("gmp_count", NULL);
}
module_exit(counts_exit);

MODULE_DESCRIPTION("Counts gmpsched's writes, atomics and locks");
MODULE_LICENSE("GPL");
