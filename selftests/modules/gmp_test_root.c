// SPDX-License-Identifier: GPL-2.0
/*
 * A user of the root scheduler, through "gmpsched.h" alone. A run is a source of
 * Gs and a task for each, in any combination; see probe.h.
 */
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "probe.h"
#include "gmpsched.h"

#define PATIENCE (15 * HZ)
#define MAX_GS	 1000000

struct job {
	struct run *run;
	atomic_t times;
};

struct run {
	struct probe_run req;
	struct gmp_group *group;
	unsigned long deadline;
	atomic_t next, started, failed, misplaced, unpinned;
	unsigned long cpus;
	struct completion submitted, all_started;
	struct tasklet_struct tasklet;
	struct irq_work irq;
	struct job jobs[];
};

static struct proc_dir_entry *entry;

static void go(struct run *run, struct gmp_group *group, void (*fn)(void *), void *arg, gfp_t gfp)
{
	if (gmp_group_go(group, fn, arg, gfp))
		atomic_inc(&run->failed);
}

static bool must_wait(struct run *run)
{
	if (atomic_read(&run->started) >= run->req.nr_gs)
		return false;
	if (time_before(jiffies, run->deadline))
		return true;
	atomic_inc(&run->failed);
	return false;
}

static void chain(void *arg)
{
	struct run *run = arg;

	if (must_wait(run))
		go(run, run->group, chain, run, GFP_KERNEL);
}

static void count_down(void *arg)
{
	atomic_dec(arg);
}

static void fork_join(struct run *run)
{
	struct gmp_group *group = gmp_group_create();
	atomic_t left = ATOMIC_INIT(3);
	int i;

	if (!IS_ERR(group)) {
		for (i = 0; i < 3; i++)
			go(run, group, count_down, &left, GFP_KERNEL);
		gmp_group_destroy(group);
	}
	if (atomic_read(&left))
		atomic_inc(&run->failed);
}

static void do_task(struct run *run)
{
	switch (run->req.task) {
	case PROBE_NAP:
		usleep_range(50, 500);
		break;
	case PROBE_MEET_ASLEEP:
		if (!wait_for_completion_timeout(&run->all_started, PATIENCE))
			atomic_inc(&run->failed);
		break;
	case PROBE_MEET_BUSY:
		while (must_wait(run))
			cond_resched();
		break;
	case PROBE_CHAIN:
		chain(run);
		break;
	case PROBE_FORK_JOIN:
		fork_join(run);
		break;
	}
}

static void job_fn(void *arg);

/* Submits up to @n of the jobs that nobody has submitted yet. */
static void submit(struct run *run, unsigned int n, gfp_t gfp)
{
	unsigned int i;

	while (n-- && (i = atomic_fetch_inc(&run->next)) < run->req.nr_gs)
		go(run, run->group, job_fn, &run->jobs[i], gfp);
}

static void job_fn(void *arg)
{
	struct job *job = arg;
	struct run *run = job->run;

	atomic_inc(&job->times);
	set_bit(raw_smp_processor_id() % BITS_PER_LONG, &run->cpus);
	if (!in_task() || irqs_disabled() || !(current->flags & PF_KTHREAD) ||
	    !str_has_prefix(current->comm, "gmp"))
		atomic_inc(&run->misplaced);
	if (current->nr_cpus_allowed != 1)
		atomic_inc(&run->unpinned);
	if (atomic_inc_return(&run->started) == run->req.nr_gs)
		complete_all(&run->all_started);

	if (run->req.source == PROBE_TREE)
		submit(run, 2, GFP_KERNEL);
	else if (run->req.source == PROBE_FIRST_G && job == run->jobs)
		submit(run, MAX_GS, GFP_KERNEL);
	do_task(run);
}

static void submit_atomic(void *run)
{
	submit(run, MAX_GS, GFP_ATOMIC);
}

/* Tells lockdep that PREEMPT_RT, which the module refuses, is not our concern. */
static void from_cross_call(void *run)
{
	lockdep_irq_work_enter(0);
	submit_atomic(run);
	lockdep_irq_work_exit(0);
}

static void from_softirq(struct tasklet_struct *tasklet)
{
	struct run *run = container_of(tasklet, struct run, tasklet);

	submit_atomic(run);
	complete(&run->submitted);
}

static void from_hardirq(struct irq_work *irq)
{
	struct run *run = container_of(irq, struct run, irq);

	submit_atomic(run);
	complete(&run->submitted);
}

static void start(struct run *run)
{
	switch (run->req.source) {
	case PROBE_PROCESS:
		submit(run, MAX_GS, GFP_KERNEL);
		break;
	case PROBE_SOFTIRQ:
		tasklet_setup(&run->tasklet, from_softirq);
		tasklet_schedule(&run->tasklet);
		wait_for_completion(&run->submitted);
		tasklet_kill(&run->tasklet);
		break;
	case PROBE_HARDIRQ:
		run->irq = IRQ_WORK_INIT(from_hardirq);
		irq_work_queue(&run->irq);
		wait_for_completion(&run->submitted);
		irq_work_sync(&run->irq);
		break;
	case PROBE_EVERY_CPU:
		on_each_cpu(from_cross_call, run, true);
		break;
	default:
		submit(run, 1, GFP_KERNEL);
	}
}

static int execute(struct run *run)
{
	struct probe_run *req = &run->req;
	unsigned int i;

	run->group = gmp_group_create();
	if (IS_ERR(run->group))
		return PTR_ERR(run->group);
	run->deadline = jiffies + PATIENCE;
	init_completion(&run->submitted);
	init_completion(&run->all_started);
	for (i = 0; i < req->nr_gs; i++)
		run->jobs[i].run = run;

	start(run);
	gmp_group_destroy(run->group);

	for (i = 0; i < req->nr_gs; i++)
		req->once += atomic_read(&run->jobs[i].times) == 1;
	req->failed = atomic_read(&run->failed);
	req->misplaced = atomic_read(&run->misplaced);
	req->unpinned = atomic_read(&run->unpinned);
	req->cpus = run->cpus;
	return 0;
}

static long root_ioctl(struct file *file, unsigned int cmd, unsigned long argp)
{
	struct probe_run __user *arg = (void __user *)argp;
	struct probe_run req;
	struct run *run;
	int err;

	if (cmd != PROBE_RUN)
		return -ENOTTY;
	if (copy_from_user(&req, arg, sizeof(req)))
		return -EFAULT;
	if (req.nr_gs > MAX_GS)
		return -EINVAL;
	run = kvzalloc(struct_size(run, jobs, req.nr_gs), GFP_KERNEL);
	if (!run)
		return -ENOMEM;
	run->req = req;
	err = execute(run);
	if (!err && copy_to_user(arg, &run->req, sizeof(req)))
		err = -EFAULT;
	kvfree(run);
	return err;
}

static const struct proc_ops root_ops = { .proc_ioctl = root_ioctl };

static int __init root_init(void)
{
	entry = proc_create(KBUILD_MODNAME, 0400, NULL, &root_ops);
	return entry ? 0 : -ENOMEM;
}

static void __exit root_exit(void)
{
	proc_remove(entry);
}

module_init(root_init);
module_exit(root_exit);

MODULE_DESCRIPTION("gmpsched selftests: Gs on the root scheduler");
MODULE_LICENSE("GPL");
