// SPDX-License-Identifier: GPL-2.0
/*
 * A cpufreq driver and a thermal zone for machines that have neither. It changes
 * no clock, and logs what it is asked to do: the tests' evidence does not come
 * from the code under test. It does not depend on gmpsched.ko, so either can be
 * loaded first.
 *
 * It sends no transition notices, because x86 would answer the first by giving up
 * the TSC for the rest of the boot.
 */
#include <linux/cpufreq.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/thermal.h>
#include <linux/vmalloc.h>

#include "compat.h"
#include "gmp_test_cpufreq.h"
#include "pstate/notifier.h"

#define MAX_ENTRIES 128

static char *kind = "table";
module_param(kind, charp, 0444);
MODULE_PARM_DESC(kind, "table; target, which has no table; or setpolicy, which takes no governor");

static unsigned int mhz[MAX_ENTRIES] = { 3600, 3500, 3000, 2800, 2200, 2000, 1400, 800 };
static int nr_mhz = 8;
module_param_array(mhz, uint, &nr_mhz, 0444);
MODULE_PARM_DESC(mhz, "The frequencies, in any order; 0 is an invalid entry");

static unsigned int shared = 1;
module_param(shared, uint, 0444);
MODULE_PARM_DESC(shared, "CPUs in each policy");

static unsigned int fail_mhz;
module_param(fail_mhz, uint, 0644);
MODULE_PARM_DESC(fail_mhz, "A change to this frequency gives EIO");

static unsigned int delay_ms;
module_param(delay_ms, uint, 0644);
MODULE_PARM_DESC(delay_ms, "How long a change sleeps");

static int temp = 40000;
module_param(temp, int, 0644);
MODULE_PARM_DESC(temp, "What the thermal zone reads, in millidegrees");

static bool notify;
module_param(notify, bool, 0444);
MODULE_PARM_DESC(notify, "Log gmpsched's step notices too");

static unsigned int log_size = 16384;
module_param(log_size, uint, 0444);
MODULE_PARM_DESC(log_size, "Records in the log; once more are made, reading gives EOVERFLOW");

static struct cpufreq_frequency_table table[MAX_ENTRIES + 1];
static unsigned int min_khz = UINT_MAX, max_khz;
static DEFINE_PER_CPU(unsigned int, clock_khz); /* of the policy that starts at this CPU */

static DEFINE_SPINLOCK(log_lock);
static struct freq_record *records;
static size_t nr_records;

static struct proc_dir_entry *log_file;
static struct thermal_zone_device *zone;

static unsigned int first_cpu(unsigned int cpu)
{
	return rounddown(cpu, shared);
}

static void log_add(enum freq_event event, unsigned int cpu, u32 from_khz, u32 to_khz, int err)
{
	spin_lock(&log_lock);
	if (nr_records < log_size)
		records[nr_records] = (struct freq_record){
			.ns = ktime_get_ns(),
			.from_khz = from_khz,
			.to_khz = to_khz,
			.cpu = first_cpu(cpu),
			.event = event,
			.by_root_m = str_has_prefix(current->comm, "gmp0/") > 0,
			.err = err,
		};
	nr_records++;
	spin_unlock(&log_lock);
}

static ssize_t log_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	size_t n;

	spin_lock(&log_lock);
	n = nr_records;
	spin_unlock(&log_lock);
	if (n > log_size)
		return -EOVERFLOW;
	return simple_read_from_buffer(buf, len, pos, records, n * sizeof(*records));
}

static ssize_t log_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	spin_lock(&log_lock);
	nr_records = 0;
	spin_unlock(&log_lock);
	return len;
}

static const struct proc_ops log_ops = {
	.proc_read = log_read,
	.proc_write = log_write,
	.proc_lseek = default_llseek,
};

static int set_clock(struct cpufreq_policy *policy, unsigned int khz)
{
	unsigned int *clock = per_cpu_ptr(&clock_khz, first_cpu(policy->cpu));
	int err = khz == READ_ONCE(fail_mhz) * 1000 ? -EIO : 0;

	if (khz == *clock)
		return 0;
	if (READ_ONCE(delay_ms))
		msleep(delay_ms);
	log_add(FREQ_SET, policy->cpu, *clock, khz, err);
	if (!err) {
		WRITE_ONCE(*clock, khz);
		WRITE_ONCE(policy->cur, khz);
	}
	return err;
}

static int test_target_index(struct cpufreq_policy *policy, unsigned int index)
{
	return set_clock(policy, table[index].frequency);
}

static int test_target(struct cpufreq_policy *policy, unsigned int khz, unsigned int relation)
{
	return set_clock(policy, khz);
}

/* Hardware that runs as slowly as it is allowed to. */
static int test_setpolicy(struct cpufreq_policy *policy)
{
	return set_clock(policy, policy->min);
}

static unsigned int test_get(unsigned int cpu)
{
	return READ_ONCE(per_cpu(clock_khz, first_cpu(cpu)));
}

static int test_verify(struct cpufreq_policy_data *data)
{
	if (data->freq_table)
		return cpufreq_generic_frequency_table_verify(data);
	cpufreq_verify_within_cpu_limits(data);
	return 0;
}

static struct cpufreq_driver driver;

static int test_init(struct cpufreq_policy *policy)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		if (first_cpu(cpu) == first_cpu(policy->cpu))
			cpumask_set_cpu(cpu, policy->cpus);
	}
	if (driver.target_index)
		policy->freq_table = table;
	if (driver.setpolicy)
		policy->policy = CPUFREQ_POLICY_POWERSAVE;
	policy->cpuinfo.min_freq = min_khz;
	policy->cpuinfo.max_freq = max_khz;
	policy->min = min_khz;
	policy->max = max_khz;
	policy->cpuinfo.transition_latency = 10 * NSEC_PER_USEC;
	policy->transition_delay_us = 500;
	policy->dvfs_possible_from_any_cpu = true;
	return 0;
}

static struct cpufreq_driver driver = {
	.name = "gmp_test",
	.flags = CPUFREQ_CONST_LOOPS | CPUFREQ_ASYNC_NOTIFICATION,
	.init = test_init,
	.verify = test_verify,
	.get = test_get,
};

static int zone_get_temp(struct thermal_zone_device *tz, int *out)
{
	*out = READ_ONCE(temp);
	return 0;
}

static struct thermal_zone_device_ops zone_ops = { .get_temp = zone_get_temp };

static int on_step(struct notifier_block *nb, unsigned long event, void *data)
{
	const struct gmp_pstate_step *step = data;

	log_add(event == GMP_PSTATE_BEFORE ? FREQ_BEFORE : FREQ_AFTER, cpumask_first(step->cpus),
		step->from_khz, step->to_khz, step->err);
	return NOTIFY_OK;
}

static struct notifier_block step_nb = { .notifier_call = on_step };
static typeof(gmp_pstate_unregister_notifier) *unsubscribe;

static int subscribe(void)
{
	typeof(gmp_pstate_register_notifier) *add = symbol_get(gmp_pstate_register_notifier);

	if (!add)
		return -ENOENT;
	unsubscribe = symbol_get(gmp_pstate_unregister_notifier);
	add(&step_nb);
	symbol_put(gmp_pstate_register_notifier);
	return 0;
}

static int configure(void)
{
	unsigned int cpu;
	int i;

	for (i = 0; i < nr_mhz; i++) {
		table[i].frequency = mhz[i] ? mhz[i] * 1000 : CPUFREQ_ENTRY_INVALID;
		min_khz = min_not_zero(min_khz, mhz[i] * 1000);
		max_khz = max(max_khz, mhz[i] * 1000);
	}
	table[i].frequency = CPUFREQ_TABLE_END;
	for_each_possible_cpu(cpu)
		per_cpu(clock_khz, cpu) = min_khz;

	if (!strcmp(kind, "table"))
		driver.target_index = test_target_index;
	else if (!strcmp(kind, "target"))
		driver.target = test_target;
	else if (!strcmp(kind, "setpolicy"))
		driver.setpolicy = test_setpolicy;
	else
		return -EINVAL;
	return shared && max_khz ? 0 : -EINVAL;
}

/* Undoes as much of test_load() as has been done, but for the driver. */
static void clean_up(void)
{
	if (unsubscribe) {
		unsubscribe(&step_nb);
		symbol_put(gmp_pstate_unregister_notifier);
	}
	if (!IS_ERR_OR_NULL(zone))
		thermal_zone_device_unregister(zone);
	proc_remove(log_file);
	vfree(records);
}

static int __init test_load(void)
{
	int err = configure();

	if (err)
		return err;
	records = vmalloc(array_size(log_size, sizeof(*records)));
	if (!records)
		return -ENOMEM;
	log_file = proc_create(FREQ_LOG_NAME, 0600, NULL, &log_ops);
	zone = gmp_thermal_sensor_register(FREQ_ZONE, &zone_ops);
	err = log_file ? PTR_ERR_OR_ZERO(zone) : -ENOMEM;
	err = err ?: thermal_zone_device_enable(zone);
	if (!err && notify)
		err = subscribe();
	err = err ?: cpufreq_register_driver(&driver);
	if (err)
		clean_up();
	return err;
}

static void __exit test_unload(void)
{
	cpufreq_unregister_driver(&driver);
	clean_up();
}

module_init(test_load);
module_exit(test_unload);

MODULE_DESCRIPTION("A logging cpufreq driver and a settable thermal zone, for gmpsched's tests");
MODULE_LICENSE("GPL");
