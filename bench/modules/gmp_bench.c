// SPDX-License-Identifier: GPL-2.0
/*
 * Work submitted inside the kernel, as Gs or to a workqueue. Writing "WAY TASKS ROUNDS
 * SPIN SLEEP" to /proc/gmp_bench runs ROUNDS batches of TASKS, each of which computes
 * for SPIN steps and sleeps for SLEEP microseconds. The writer does the timing.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "gmpsched.h"

#define MAX_TASKS 256

struct task {
	struct work_struct work;
	struct bench *bench;
	unsigned int runs;
} ____cacheline_aligned;

/* One for each open file, which one thread uses at a time. */
struct bench {
	struct gmp_group *group;
	struct workqueue_struct *bound, *unbound;
	unsigned int spin, sleep;
	struct task tasks[MAX_TASKS];
};

static void task_run(void *arg)
{
	struct task *task = arg;

	for (unsigned int i = task->bench->spin; i; i--)
		OPTIMIZER_HIDE_VAR(i);
	if (task->bench->sleep)
		usleep_range(task->bench->sleep, task->bench->sleep);
	task->runs++;
}

static void task_work(struct work_struct *work)
{
	task_run(container_of(work, struct task, work));
}

/* A task that cannot be submitted is missed by the count of runs. */
static void run_batch(struct bench *b, struct workqueue_struct *wq, unsigned int tasks)
{
	for (struct task *task = b->tasks; task < b->tasks + tasks; task++) {
		if (wq)
			queue_work(wq, &task->work);
		else
			gmp_group_go(b->group, task_run, task, GFP_KERNEL);
	}
	if (wq)
		__flush_workqueue(wq);
	else
		gmp_group_wait(b->group);
}

static ssize_t bench_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	static const char *const ways[] = { "gmpsched", "bound", "unbound" };
	struct bench *b = file->private_data;
	struct workqueue_struct *queues[] = { NULL, b->bound, b->unbound };
	unsigned int tasks, rounds;
	char line[64] = "", name[16];
	int way;

	if (copy_from_user(line, from, min(len, sizeof(line) - 1)))
		return -EFAULT;
	if (sscanf(line, "%15s %u %u %u %u", name, &tasks, &rounds, &b->spin, &b->sleep) != 5)
		return -EINVAL;
	way = match_string(ways, ARRAY_SIZE(ways), name);
	if (way < 0 || tasks > MAX_TASKS)
		return -EINVAL;
	for (unsigned int i = 0; i < tasks; i++)
		b->tasks[i].runs = 0;
	for (unsigned int i = 0; i < rounds && !fatal_signal_pending(current); i++)
		run_batch(b, queues[way], tasks);
	for (unsigned int i = 0; i < tasks; i++) {
		if (b->tasks[i].runs != rounds)
			return -EIO;
	}
	return len;
}

static int bench_release(struct inode *inode, struct file *file)
{
	struct bench *b = file->private_data;

	if (!IS_ERR(b->group))
		gmp_group_destroy(b->group);
	if (b->bound)
		destroy_workqueue(b->bound);
	if (b->unbound)
		destroy_workqueue(b->unbound);
	kfree(b);
	return 0;
}

static int bench_open(struct inode *inode, struct file *file)
{
	struct bench *b = kzalloc(sizeof(*b), GFP_KERNEL);

	if (!b)
		return -ENOMEM;
	for (struct task *task = b->tasks; task < b->tasks + MAX_TASKS; task++) {
		INIT_WORK(&task->work, task_work);
		task->bench = b;
	}
	b->bound = alloc_workqueue("gmp_bench", 0, 0);
	b->unbound = alloc_workqueue("gmp_bench_unbound", WQ_UNBOUND, 0);
	b->group = gmp_group_create();
	file->private_data = b;
	if (b->bound && b->unbound && !IS_ERR(b->group))
		return 0;
	bench_release(inode, file);
	return -ENOMEM;
}

static const struct proc_ops bench_ops = {
	.proc_open = bench_open,
	.proc_write = bench_write,
	.proc_release = bench_release,
};

static int __init bench_init(void)
{
	return proc_create("gmp_bench", 0200, NULL, &bench_ops) ? 0 : -ENOMEM;
}
module_init(bench_init);

static void __exit bench_exit(void)
{
	remove_proc_entry("gmp_bench", NULL);
}
module_exit(bench_exit);

MODULE_DESCRIPTION("Times gmpsched's in-kernel submission beside workqueues");
MODULE_LICENSE("GPL");
