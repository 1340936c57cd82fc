/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Everything that differs between the kernels we support, and the kernels we
 * do not. The wrappers have names of our own, so a backport cannot collide.
 */
#ifndef GMP_COMPAT_H
#define GMP_COMPAT_H

#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "gmpsched needs Linux 6.1 or later"
#endif
#ifdef CONFIG_PREEMPT_RT
#error "gmpsched cannot run on PREEMPT_RT: it wakes and signals threads from hard interrupts"
#endif
#ifndef CONFIG_TRACEPOINTS
#error "gmpsched needs CONFIG_TRACEPOINTS: it sees threads block through sched_switch"
#endif
#ifndef CONFIG_64BIT
#error "gmpsched needs a 64-bit kernel: run queues hold 64-bit atomic words"
#endif

#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/sched/task_stack.h>
#include <linux/thermal.h>
#include <linux/topology.h>
#include <linux/uio.h>

#include <asm/syscall.h>

/* For the task being switched out: has it left the run queue, or was it preempted? */
static inline bool gmp_task_sleeps(struct task_struct *task)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
	return !task_is_runnable(task);
#else
	return !task->on_rq;
#endif
}

/* U16_MAX if unknown. Older x86 kernels know, but do not export it. */
static inline u16 gmp_cpu_cluster_id(int cpu)
{
#if defined(CONFIG_X86) && LINUX_VERSION_CODE < KERNEL_VERSION(6, 7, 0)
	return U16_MAX;
#else
	return topology_cluster_id(cpu);
#endif
}

/* The same for CPUs that share a last-level cache. The generic cacheinfo is not exported. */
static inline u16 gmp_cpu_cache_id(int cpu)
{
#ifndef CONFIG_X86
	return cpumask_first(topology_llc_cpumask(cpu));
#elif LINUX_VERSION_CODE >= KERNEL_VERSION(6, 7, 0)
	return per_cpu_llc_id(cpu);
#else
	return get_llc_id(cpu);
#endif
}

/* The start of struct pt_regs that is the program's own, as ptrace would show it. */
#ifdef CONFIG_X86
#define GMP_USER_REGS_SIZE offsetof(struct pt_regs, orig_ax)
#else
#define GMP_USER_REGS_SIZE offsetof(struct pt_regs, sp)
#endif

/* Is the thread in a system call that has yet to store its result? */
static inline bool gmp_syscall_in_progress(struct task_struct *task)
{
	struct pt_regs *regs = task_pt_regs(task);

	if (syscall_get_nr(task, regs) < 0)
		return false;
#ifdef CONFIG_X86
	return syscall_get_return_value(task, regs) == -ENOSYS;
#else
	return syscall_get_return_value(task, regs) == regs->orig_x0;
#endif
}

static inline void gmp_vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
	vm_flags_set(vma, flags);
#else
	vma->vm_flags |= flags;
#endif
}

/* vfs_iter_write() under freeze protection, which must be taken exactly once. */
static inline ssize_t gmp_iter_write(struct file *file, struct iov_iter *iter, loff_t *pos,
				     rwf_t flags)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 8, 0)
	return vfs_iter_write(file, iter, pos, flags);
#else
	ssize_t ret;

	file_start_write(file);
	ret = vfs_iter_write(file, iter, pos, flags);
	file_end_write(file);
	return ret;
#endif
}

/* A thermal zone that is only a sensor. */
static inline struct thermal_zone_device *
gmp_thermal_sensor_register(const char *name, struct thermal_zone_device_ops *ops)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 6, 0)
	return thermal_tripless_zone_device_register(name, NULL, ops, NULL);
#else
	return thermal_zone_device_register(name, 0, 0, NULL, ops, NULL, 0, 0);
#endif
}

#endif
