// SPDX-License-Identifier: GPL-2.0
/*
 * Walking ladders from Gs on the root scheduler.
 *
 * A G needs a group, and a group keeps the switch hook attached. So there is one
 * for as long as our governor is in use, and otherwise only during a walk. Making
 * and destroying it takes the CPU hotplug lock, under which cpufreq calls us:
 * that is left to a work item for which cpufreq never waits. For the same reason
 * a G names its ladder by CPU, and holds no reference until it runs.
 */
#include <linux/workqueue.h>

#include "gmpsched.h"
#include "pstate/ladder.h"

static DEFINE_SPINLOCK(group_lock); /* nests inside a ladder's */
static struct gmp_group *group;	    /* group_lock; only the work item changes it */
static atomic_t governed;	    /* ladders under our governor */
static struct cpumask queued;	    /* ladders with a G that has not started, or waiting for one */
static struct cpumask waiting;	    /* group_lock: those of them that the work item must see to */

static void walk_g(void *arg)
{
	unsigned int cpu = (unsigned long)arg;
	struct gmp_ladder *l = gmp_ladder_get(cpu);

	if (l) {
		gmp_sample_heat(l);
		down_write(&l->policy->rwsem);
	}
	/* The ladder's lock orders this before the decision, so a later change kicks again. */
	cpumask_clear_cpu(cpu, &queued);
	if (l) {
		gmp_ladder_drive(l);
		/* The governor's next start will review it; until then no G could help. */
		if (!l->stopped)
			gmp_sample_review(l);
		up_write(&l->policy->rwsem);
		gmp_ladder_put(l);
	}
}

static int launch(unsigned long cpu, gfp_t gfp)
{
	return group ? gmp_group_go(group, walk_g, (void *)cpu, gfp) : -ENOENT;
}

static void set_group(struct gmp_group *new)
{
	spin_lock_irq(&group_lock);
	group = new;
	spin_unlock_irq(&group_lock);
}

static void tend_group(struct work_struct *unused)
{
	static struct cpumask todo; /* a work item never runs twice at once */
	struct gmp_group *mine = group;
	unsigned int cpu;

	spin_lock_irq(&group_lock);
	cpumask_copy(&todo, &waiting);
	cpumask_clear(&waiting);
	spin_unlock_irq(&group_lock);

	if (!mine && (atomic_read(&governed) || !cpumask_empty(&todo))) {
		mine = gmp_group_create();
		if (IS_ERR(mine))
			mine = NULL;
		set_group(mine);
	}
	for_each_cpu(cpu, &todo) {
		/* Out of memory: the ladder's settle timer will ask again. */
		if (launch(cpu, GFP_KERNEL))
			cpumask_clear_cpu(cpu, &queued);
	}
	if (mine && !atomic_read(&governed)) {
		set_group(NULL);
		gmp_group_destroy(mine);
	}
}

static DECLARE_WORK(tend_work, tend_group);

/* Has a G drive @l soon. Any context but the scheduler's own code. */
void gmp_stepper_kick(struct gmp_ladder *l)
{
	unsigned long flags;

	if (cpumask_test_and_set_cpu(l->cpu, &queued))
		return;
	spin_lock_irqsave(&group_lock, flags);
	if (launch(l->cpu, GFP_NOWAIT | __GFP_NOWARN)) {
		cpumask_set_cpu(l->cpu, &waiting);
		queue_work(system_highpri_wq, &tend_work);
	}
	spin_unlock_irqrestore(&group_lock, flags);
}

/* Keeps the group ready until the matching gmp_stepper_put(). */
void gmp_stepper_get(void)
{
	if (atomic_inc_return(&governed) == 1)
		queue_work(system_highpri_wq, &tend_work);
}

void gmp_stepper_put(void)
{
	if (atomic_dec_and_test(&governed))
		queue_work(system_highpri_wq, &tend_work);
}

/* No ladder is left, so the work item's last run destroys the group. */
void gmp_stepper_exit(void)
{
	flush_work(&tend_work);
}
