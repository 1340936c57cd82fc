/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The generic netlink family "gmpsched". Attributes are named below without their
 * GMP_A_ prefix, and those in brackets are optional.
 *
 * Anyone may read, in any namespace. A client's scheduler exists only for sockets
 * that its user or root opened. A go scheduler's queue lengths and counters are in
 * memory that its program can write.
 *
 * Changes need CAP_SYS_ADMIN in the initial user namespace, else -EPERM. A request
 * that is refused changes nothing, and the extended ack says why.
 *
 * Dumps (NLM_F_DUMP), a message for each object:
 *
 *   GET_SCHED [SCHED]	SCHED KIND PID UID [COMM] AGE_NS PROCS MAX_PROCS IDLE_PROCS
 *			THREADS MAX_THREADS IDLE_THREADS READY_THREADS SPINNING
 *			RUNQUEUE REFUSED CAPPED SNAPSHOT LATENCY LATENCY_SUM_NS
 *   GET_P [SCHED]	SCHED P CPU P_STATUS [M] [RUNG] RUNQ SWITCHES COMPLETED
 *			STEALS HANDOFFS PREEMPTS BUSY_NS IDLE_NS
 *   GET_M [SCHED]	SCHED M TID M_STATE [P], in no order
 *   GET_LADDER		CPUS LADDER
 *
 * Requests:
 *
 *   GET_POLICY [SCHED]	replies with the POLICY of that scheduler, or of the machine
 *   SET_POLICY [SCHED] KNOBS
 *			-ESRCH; -ERANGE for a knob out of its range; -EINVAL for two
 *			that contradict, or a scheduler's P-state knob.
 *   GET_HOOKS		replies with FLOOR THERMAL_ZONE
 *   SET_HOOKS [FLOOR] [THERMAL_ZONE]
 *   SET_SCHED SCHED PROCS
 *			PROCS 0 is the default. -ESRCH; -ERANGE above MAX_PROCS.
 *   SET_PSTATE CPU REQUEST [RUNG] [SLOWEST]
 *			As the ioctls of <gmpsched/pstate.h>; a pin is from RUNG to
 *			SLOWEST. All sockets share one request on each ladder,
 *			which outlives them.
 *   WATCH		Sends the socket every event that it may see, until it is
 *			closed. -EMFILE past GMP_MAX_WATCHERS for one user.
 *
 * A kernel without cpufreq has no commands for ladders and hooks: -EOPNOTSUPP.
 *
 * Events. A socket that falls behind gets ENOBUFS.
 *
 *   CREATED, CLOSED	SCHED KIND PID UID [COMM] PROCS TIME_NS
 *   RESIZED		the same, and REASON PROCS_RECORD
 *   STEP		CPUS FROM_RUNG RUNG KHZ REASON [ERROR] PSTATE_RECORD TIME_NS
 *
 * Multicast cannot tell one user from another, so the group has only the events
 * that anyone may see, in the initial network namespace. WATCH has the rest.
 */
#ifndef GMPSCHED_NETLINK_H
#define GMPSCHED_NETLINK_H

#define GMP_GENL_NAME	 "gmpsched"
#define GMP_GENL_VERSION 1
#define GMP_GENL_GROUP	 "events"

#define GMP_MAX_WATCHERS 32

/* Append only, like the rest. */
enum gmp_cmd {
	GMP_CMD_UNSPEC,
	GMP_CMD_GET_SCHED,
	GMP_CMD_GET_P,
	GMP_CMD_GET_M,
	GMP_CMD_GET_LADDER,
	GMP_CMD_GET_POLICY,
	GMP_CMD_SET_POLICY,
	GMP_CMD_GET_HOOKS,
	GMP_CMD_SET_HOOKS,
	GMP_CMD_SET_SCHED,
	GMP_CMD_SET_PSTATE,
	GMP_CMD_WATCH,
	GMP_CMD_CREATED,
	GMP_CMD_CLOSED,
	GMP_CMD_RESIZED,
	GMP_CMD_STEP,
};

enum gmp_nl_attr {
	GMP_A_UNSPEC,
	GMP_A_PAD,
	GMP_A_TIME_NS, /* u64: CLOCK_REALTIME */

	GMP_A_SCHED,	      /* u64: its id, which is never reused; the root's is 0 */
	GMP_A_KIND,	      /* string: "root", "ring" or "go" */
	GMP_A_PID,	      /* u32: 0 for the root, or outside the reader's namespace */
	GMP_A_UID,	      /* u32 */
	GMP_A_COMM,	      /* string: any bytes */
	GMP_A_AGE_NS,	      /* u64 */
	GMP_A_PROCS,	      /* u32 */
	GMP_A_MAX_PROCS,      /* u32 */
	GMP_A_IDLE_PROCS,     /* u32 */
	GMP_A_THREADS,	      /* u32 */
	GMP_A_MAX_THREADS,    /* u32 */
	GMP_A_IDLE_THREADS,   /* u32: parked without a G */
	GMP_A_READY_THREADS,  /* u32: parked with a G, waiting for a P */
	GMP_A_SPINNING,	      /* u32 */
	GMP_A_RUNQUEUE,	      /* u64: the global one */
	GMP_A_REFUSED,	      /* u64: state changes that no graph allows */
	GMP_A_CAPPED,	      /* u64: times that no M could be made */
	GMP_A_SNAPSHOT,	      /* u64: the number of its policy */
	GMP_A_LATENCY,	      /* u64[GMP_LATENCY_BUCKETS]: see <gmpsched/shared.h> */
	GMP_A_LATENCY_SUM_NS, /* u64 */

	GMP_A_P,	 /* u32: of an M, the one that it holds or has lent */
	GMP_A_CPU,	 /* u32 */
	GMP_A_P_STATUS,	 /* string: "idle", "running", "syscall", ... */
	GMP_A_RUNG,	 /* u32 */
	GMP_A_RUNQ,	 /* u32 */
	GMP_A_SWITCHES,	 /* u64: Gs started or resumed */
	GMP_A_COMPLETED, /* u64 */
	GMP_A_STEALS,	 /* u64 */
	GMP_A_HANDOFFS,	 /* u64 */
	GMP_A_PREEMPTS,	 /* u64 */
	GMP_A_BUSY_NS,	 /* u64: in status running */
	GMP_A_IDLE_NS,	 /* u64: the rest of the scheduler's age */

	GMP_A_M,       /* u32: of a P, its owner */
	GMP_A_TID,     /* u32 */
	GMP_A_M_STATE, /* string: "new", "busy", "blocked", "spare" or "ready" */

	GMP_A_CPUS,	 /* string: a list such as "0-3,8" */
	GMP_A_LADDER,	 /* struct gmp_pstate_info */
	GMP_A_REQUEST,	 /* u32: enum gmp_nl_request */
	GMP_A_SLOWEST,	 /* u32 */
	GMP_A_FROM_RUNG, /* u32 */
	GMP_A_KHZ,	 /* u32 */
	GMP_A_REASON,	 /* string */
	GMP_A_ERROR,	 /* u32: the driver's errno; the step was not made */

	/* The module parameters pstate_floor and thermal_zone. */
	GMP_A_FLOOR,	    /* u32: 0 or 1 */
	GMP_A_THERMAL_ZONE, /* string */

	GMP_A_POLICY, /* struct gmp_policy */
	GMP_A_KNOBS,  /* nested: the type is a knob's number plus 1; a u32, or empty to unset it */
	GMP_A_PROCS_RECORD,  /* struct gmp_procs_record */
	GMP_A_PSTATE_RECORD, /* struct gmp_pstate_record */

	GMP_NR_ATTRS
};

enum gmp_nl_request {
	GMP_NL_RELEASE,
	GMP_NL_STEP,
	GMP_NL_WALK,
	GMP_NL_PIN,
};

#endif
