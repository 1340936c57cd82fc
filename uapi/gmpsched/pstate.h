/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * P-state ladders: one for each cpufreq policy, named by any of its CPUs. Rung 0
 * is the fastest. These ioctls work on any open /dev/gmpsched, with no setup.
 *
 * Anyone may read. The rest needs CAP_SYS_ADMIN, and leaves a request that lasts
 * until it is released or the file is closed. A file has one request on a ladder,
 * and the newest file's counts. Heat and the policy's limits override them all.
 *
 *	-ENODEV	the CPU has no ladder
 *	-EINVAL	no such rung, or a step that would skip one; nothing has changed
 *	-ERANGE	heat or the policy's limits forbid that rung; nothing has changed
 *	-EBUSY	cpufreq is suspended
 *
 * Any other error is the driver's. The ladder is then on the last rung that it
 * reached, and the file's earlier request stands.
 */
#ifndef GMPSCHED_PSTATE_H
#define GMPSCHED_PSTATE_H

#include <gmpsched/abi.h>

/* A longer frequency table is thinned evenly. */
#define GMP_PSTATE_MAX_RUNGS 64

#define GMP_PSTATE_NO_TEMP (-274000)

/* What a step does. */
enum gmp_pstate_hook {
	GMP_PSTATE_FLOOR, /* moves a minimum, above which another governor or the driver chooses */
	GMP_PSTATE_GOVERNOR, /* sets the frequency */
};

/* What settled a target. */
enum gmp_pstate_reason {
	GMP_PSTATE_REST,
	GMP_PSTATE_LOAD,
	GMP_PSTATE_BACKLOG,
	GMP_PSTATE_REQUEST,
	GMP_PSTATE_HEAT,
	GMP_PSTATE_LIMIT,
	GMP_PSTATE_PLUGIN,
	GMP_PSTATE_NR_REASONS
};

/* Both ends belong to it, so @fastest <= @slowest. */
struct gmp_pstate_range {
	__u32 fastest;
	__u32 slowest;
};

struct gmp_pstate_rung {
	__u32 khz;
	__u32 pad;
	__u64 time_ns; /* spent here */
	__u64 entries; /* steps and jumps that ended here */
};

struct gmp_pstate_counts {
	__u64 up; /* steps towards P0 */
	__u64 down;
	__u64 kept;    /* steps from a rung to itself */
	__u64 forced;  /* jumps to get inside the policy's limits */
	__u64 refused; /* steps that the graph does not have */
	__u64 failed;  /* errors from the driver */
};

struct gmp_pstate_info {
	__u32 cpu;	 /* in; the rest is out */
	__u32 first_cpu; /* the same for CPUs that share a ladder */
	__u32 hook;	 /* enum gmp_pstate_hook */
	__u32 nr_rungs;
	__u32 rung;			 /* where the ladder is: the frequency, or the floor */
	__u32 target;			 /* where it is going */
	__u32 reason;			 /* enum gmp_pstate_reason */
	__u32 heat_cap;			 /* the fastest rung that the temperature allows */
	struct gmp_pstate_range limits;	 /* the policy's */
	struct gmp_pstate_range request; /* the whole ladder if there is none */
	__u32 util; /* percent; this and the next two are from the last sample */
	__u32 backlog;
	__s32 temp; /* millidegrees Celsius, or GMP_PSTATE_NO_TEMP */
	__u32 pad;
	struct gmp_pstate_counts counts;
	struct gmp_pstate_rung rungs[GMP_PSTATE_MAX_RUNGS];
};

struct gmp_pstate_request {
	__u32 cpu;
	__u32 flags;		       /* 0 */
	struct gmp_pstate_range range; /* a step or walk names its rung in both; a release, 0 */
};

#define GMP_IOC_PSTATE_READ _IOWR(GMP_IOC_TYPE, GMP_NR_PSTATE, struct gmp_pstate_info)
/* Moves to the same or a neighbouring rung, and stays. */
#define GMP_IOC_PSTATE_STEP _IOW(GMP_IOC_TYPE, GMP_NR_PSTATE + 1, struct gmp_pstate_request)
/* Moves to any rung by way of those between, and stays. */
#define GMP_IOC_PSTATE_WALK _IOW(GMP_IOC_TYPE, GMP_NR_PSTATE + 2, struct gmp_pstate_request)
/* Keeps the CPUs inside a range, or as near as heat and the limits allow: never -ERANGE. */
#define GMP_IOC_PSTATE_PIN _IOW(GMP_IOC_TYPE, GMP_NR_PSTATE + 3, struct gmp_pstate_request)
/* Withdraws the file's request, if it has one. */
#define GMP_IOC_PSTATE_RELEASE _IOW(GMP_IOC_TYPE, GMP_NR_PSTATE + 4, struct gmp_pstate_request)

static inline const char *gmp_pstate_reason_name(__u32 reason)
{
	static const char *const names[] = { "rest", "load",  "backlog", "request",
					     "heat", "limit", "plugin" };

	return reason < GMP_PSTATE_NR_REASONS ? names[reason] : "?";
}

#endif
