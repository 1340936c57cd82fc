// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping a ladder on every cpufreq policy, as drivers and CPUs come and go, and
 * handing it to the governor.
 *
 * A reference to a policy would keep its driver from unloading. So we hold none,
 * and the notice of a policy's removal waits for whoever is using its ladder.
 */
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/nospec.h>
#include <linux/proc_fs.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "pstate/governor.h"
#include "pstate/ladder.h"
#include "pstate/pstate.h"

/* Set under the policy's lock; cleared under remove_lock. */
static DEFINE_PER_CPU(struct gmp_ladder __rcu *, ladders);
static DEFINE_MUTEX(remove_lock);

static enum cpuhp_state hotplug_state;
static struct proc_dir_entry *proc_file;

/* The ladder of @cpu, which may be any number, or NULL. */
struct gmp_ladder *gmp_ladder_get(unsigned int cpu)
{
	struct gmp_ladder *l;

	if (cpu >= nr_cpu_ids || !cpu_possible(cpu))
		return NULL;
	rcu_read_lock();
	l = rcu_dereference(per_cpu(ladders, array_index_nospec(cpu, nr_cpu_ids)));
	if (l && !refcount_inc_not_zero(&l->ref))
		l = NULL;
	rcu_read_unlock();
	return l;
}

/* The first ladder whose first CPU is @cpu or a later one, or NULL. */
struct gmp_ladder *gmp_ladder_get_from(unsigned int cpu)
{
	for (; cpu < nr_cpu_ids; cpu++) {
		struct gmp_ladder *l = gmp_ladder_get(cpu);

		if (l && l->cpu == cpu)
			return l;
		gmp_ladder_put(l);
	}
	return NULL;
}

/* @l may be NULL. */
void gmp_ladder_put(struct gmp_ladder *l)
{
	if (!l || !refcount_dec_and_test(&l->ref))
		return;
	/* Pairs with the wait in ladder_remove(): it sees the zero, or we see it waiting. */
	smp_mb__after_atomic();
	wake_up_var(&l->ref);
}

int gmp_pstate_rung(int cpu)
{
	struct gmp_ladder *l = gmp_ladder_get(cpu);
	unsigned int khz;
	int rung;

	if (!l)
		return -ENODEV;
	/* Another governor runs anywhere above our floor. A driver that governs does not say. */
	khz = READ_ONCE(l->policy->governor) ? READ_ONCE(l->policy->cur) : 0;
	if (khz && READ_ONCE(l->hook) == GMP_PSTATE_FLOOR)
		rung = gmp_ladder_nearest(l, khz);
	else
		rung = READ_ONCE(l->rung);
	gmp_ladder_put(l);
	return rung;
}

static void publish(struct cpufreq_policy *policy, struct gmp_ladder *l)
{
	unsigned int cpu;

	for_each_cpu(cpu, policy->related_cpus)
		rcu_assign_pointer(per_cpu(ladders, cpu), l);
}

/* The ladder of an active policy, made now if need be. */
static struct gmp_ladder *ladder_adopt(struct cpufreq_policy *policy)
{
	struct gmp_ladder *l = rcu_dereference_protected(per_cpu(ladders, policy->cpu),
							 lockdep_is_held(&policy->rwsem));
	int err;

	if (l)
		return l;
	l = kzalloc(sizeof(*l), GFP_KERNEL);
	if (!l)
		return ERR_PTR(-ENOMEM);
	err = gmp_ladder_init(l, policy);
	if (err) {
		kfree(l);
		return ERR_PTR(err);
	}
	gmp_sample_init(l);
	refcount_set(&l->ref, 1);
	publish(policy, l);
	return l;
}

static void ladder_remove(unsigned int cpu)
{
	struct gmp_ladder *l;

	mutex_lock(&remove_lock);
	l = rcu_dereference_protected(per_cpu(ladders, cpu), lockdep_is_held(&remove_lock));
	if (l) {
		publish(l->policy, NULL);
		gmp_ladder_put(l);
		wait_var_event(&l->ref, !refcount_read(&l->ref));
		gmp_sample_destroy(l);
		gmp_request_free_all(l);
		gmp_ladder_destroy(l);
		kfree_rcu(l, rcu);
	}
	mutex_unlock(&remove_lock);
}

int gmp_governor_init(struct cpufreq_policy *policy)
{
	struct gmp_ladder *l = ladder_adopt(policy);

	if (IS_ERR(l))
		return PTR_ERR(l);
	policy->governor_data = l;
	gmp_ladder_set_hook(l, GMP_PSTATE_GOVERNOR);
	gmp_stepper_get();
	return 0;
}
EXPORT_SYMBOL_GPL(gmp_governor_init);

void gmp_governor_exit(struct cpufreq_policy *policy)
{
	struct gmp_ladder *l = policy->governor_data;

	policy->governor_data = NULL;
	gmp_ladder_set_hook(l, GMP_PSTATE_FLOOR);
	/* Requests carry over to the other hook. */
	if (gmp_ladder_request(l))
		gmp_stepper_kick(l);
	gmp_sample_decide(l);
	gmp_stepper_put();
}
EXPORT_SYMBOL_GPL(gmp_governor_exit);

int gmp_governor_start(struct cpufreq_policy *policy)
{
	struct gmp_ladder *l = policy->governor_data;

	l->stopped = false;
	gmp_sample_start(l);
	return 0;
}
EXPORT_SYMBOL_GPL(gmp_governor_start);

void gmp_governor_stop(struct cpufreq_policy *policy)
{
	struct gmp_ladder *l = policy->governor_data;

	l->stopped = true;
	gmp_sample_stop(l);
}
EXPORT_SYMBOL_GPL(gmp_governor_stop);

void gmp_governor_limits(struct cpufreq_policy *policy)
{
	struct gmp_ladder *l = policy->governor_data;

	/* The clock may be between rungs, and some drivers need a call to learn of new limits. */
	if (!gmp_ladder_obey(l))
		gmp_ladder_step(l, l->rung, GMP_PSTATE_LIMIT);
	gmp_sample_review(l);
}
EXPORT_SYMBOL_GPL(gmp_governor_limits);

static int policy_created(struct notifier_block *nb, unsigned long event, void *policy)
{
	if (event == CPUFREQ_CREATE_POLICY)
		ladder_adopt(policy);
	return NOTIFY_OK;
}

static int policy_removed(struct notifier_block *nb, unsigned long event, void *data)
{
	struct cpufreq_policy *policy = data;

	if (event == CPUFREQ_REMOVE_POLICY)
		ladder_remove(cpumask_first(policy->related_cpus));
	return NOTIFY_OK;
}

/* Two, since on the way out we must stop making ladders before we stop hearing of removals. */
static struct notifier_block create_nb = { .notifier_call = policy_created };
static struct notifier_block remove_nb = { .notifier_call = policy_removed };

/* Policies older than the module. One whose CPUs are offline is out of reach until they return. */
static void adopt_all(struct work_struct *unused)
{
	struct cpufreq_policy *policy;
	unsigned int cpu;

	cpus_read_lock();
	for_each_online_cpu(cpu) {
		policy = cpufreq_cpu_get(cpu);
		if (!policy)
			continue;
		down_write(&policy->rwsem);
		if (!policy_is_inactive(policy))
			ladder_adopt(policy);
		up_write(&policy->rwsem);
		cpufreq_cpu_put(policy);
	}
	cpus_read_unlock();
}

static DECLARE_WORK(adopt_work, adopt_all);

/* cpufreq's own callback may come after this one; the work waits for them all. */
static int cpu_came(unsigned int cpu)
{
	if (!rcu_access_pointer(per_cpu(ladders, cpu)))
		schedule_work(&adopt_work);
	return 0;
}

int gmp_pstate_init(struct proc_dir_entry *dir)
{
	int ret;

	proc_file = gmp_pstate_proc_create(dir);
	if (!proc_file)
		return -ENOMEM;
	ret = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "gmpsched:pstate", cpu_came, NULL);
	if (ret < 0) {
		proc_remove(proc_file);
		return ret;
	}
	hotplug_state = ret;

	/* These fail only under cpufreq.off=1, and then there will never be a policy. */
	cpufreq_register_notifier(&remove_nb, CPUFREQ_POLICY_NOTIFIER);
	cpufreq_register_notifier(&create_nb, CPUFREQ_POLICY_NOTIFIER);
	adopt_all(NULL);
	return 0;
}

/* The governor's module depends on this one, so every ladder is a floor by now. */
void gmp_pstate_exit(void)
{
	unsigned int cpu;

	proc_remove(proc_file);
	cpuhp_remove_state_nocalls(hotplug_state);
	cancel_work_sync(&adopt_work);
	cpufreq_unregister_notifier(&create_nb, CPUFREQ_POLICY_NOTIFIER);
	for_each_possible_cpu(cpu)
		ladder_remove(cpu);
	cpufreq_unregister_notifier(&remove_nb, CPUFREQ_POLICY_NOTIFIER);
	gmp_stepper_exit();
}
