/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The ABI under goroutines. The program's threads are the Ms, and run Gs from
 * shared memory without system calls; they come here to sleep and to wake others.
 *
 * Offset 0 maps (MAP_SHARED) struct gmp_shared, a struct gmp_p_shared for each P, a
 * struct gmp_trace for each P, and a struct gmp_m_shared for each possible M.
 * gmp_stack_offset() maps stacks.
 */
#ifndef GMPSCHED_GO_H
#define GMPSCHED_GO_H

#include <gmpsched/abi.h>
#include <gmpsched/policy.h>
#include <gmpsched/trace.h>

#define GMP_MAX_THREADS 100000

struct gmp_go_setup {
	__u32 version;		/* GMP_ABI_VERSION */
	__u32 flags;		/* 0 */
	__u32 nr_procs;		/* 1 to GMP_MAX_PROCS */
	__u32 max_ms;		/* 1 to GMP_MAX_THREADS */
	__aligned_u64 slice_ns; /* 0 for the machine's */
	/* An M is sent SIGURG only while this is the handler; else it just loses its P. */
	__aligned_u64 preempt_handler;
	__u32 nr_live; /* of the Ps, to begin with; 0 for all */
	__u32 pad;     /* 0 */
};

struct gmp_go_keep {
	__s64 timeout_ns; /* negative: none */
	__u32 failed;	  /* 1: the last M could not be made, so wait out the timeout */
	__u32 pad;
};

struct gmp_go_timer {
	__u32 p;
	__u32 pad;
	__s64 ns; /* from now, so that time namespaces do not matter */
};

struct gmp_go_watch {
	__u32 p;
	__s32 fd; /* an epoll descriptor */
};

struct gmp_go_stop {
	__s64 timeout_ns;
};

struct gmp_go_regs {
	__s32 tid; /* in */
	__u32 pad;
	__u64 sp;
	__u64 regs[31]; /* the general ones, in no promised order */
};

#define GMP_GO_SETUP _IOW(GMP_IOC_TYPE, GMP_NR_GO, struct gmp_go_setup)

/* Makes the calling thread an M, and returns its id. -EAGAIN at max_ms. */
#define GMP_GO_ATTACH GMP_IO(GMP_NR_GO + 1)
#define GMP_GO_DETACH GMP_IO(GMP_NR_GO + 2)

/*
 * For Ms; others get -ESRCH. Each gives up the caller's P and returns 0 when it
 * has one again, or -ECANCELED if it should detach. PARK waits as a spare, and
 * returns spinning. YIELD waits its turn with its G; the argument is 1 if the G
 * was preempted.
 */
#define GMP_GO_PARK  GMP_IO(GMP_NR_GO + 3)
#define GMP_GO_YIELD GMP_IO(GMP_NR_GO + 4)

/* Work has been queued and gmp_wants_p(). An M that calls without a P may return with one. */
#define GMP_GO_WAKE GMP_IO(GMP_NR_GO + 5)

/* The keeper's wait. Returns 1 if another M is wanted; 0 on a timeout or GMP_GO_POKE. */
#define GMP_GO_KEEP _IOW(GMP_IOC_TYPE, GMP_NR_GO + 6, struct gmp_go_keep)
#define GMP_GO_POKE GMP_IO(GMP_NR_GO + 7)

/* Has every M's wait end in -ECANCELED. */
#define GMP_GO_DISMISS GMP_IO(GMP_NR_GO + 8)

/* Raises GMP_EV_TIMER on a P once, in place of any earlier request. */
#define GMP_GO_TIMER _IOW(GMP_IOC_TYPE, GMP_NR_GO + 9, struct gmp_go_timer)

/* Raises GMP_EV_POLL on a P whenever the set gets an event. Once per P, or -EBUSY. */
#define GMP_GO_WATCH _IOW(GMP_IOC_TYPE, GMP_NR_GO + 10, struct gmp_go_watch)

/* For an M: empties the trace buffer of its P. */
#define GMP_GO_FLUSH GMP_IO(GMP_NR_GO + 11)

/* The argument is how many Ps to keep alive. An administrator may overrule it. */
#define GMP_GO_RESIZE GMP_IO(GMP_NR_GO + 12)

/*
 * Returns when every P has stopped and no M can run a G's code but the caller, which
 * then has no P. -EBUSY if another thread has; -ETIMEDOUT or -EINTR, having undone it.
 * The other two are for the thread that stopped the world; else -EPERM.
 */
#define GMP_GO_STOP  _IOW(GMP_IOC_TYPE, GMP_NR_GO + 13, struct gmp_go_stop)
#define GMP_GO_START GMP_IO(GMP_NR_GO + 14)
#define GMP_GO_REGS  _IOWR(GMP_IOC_TYPE, GMP_NR_GO + 15, struct gmp_go_regs)

/*
 * A P whose Gs run for less than GMP_BRISK_NS each keeps its runnext to itself: a
 * thread wake-up for each message would cost more than the G it fetched. Should
 * one of them settle down to compute, two ticks of GMP_BRISK_TICK_NS find out.
 */
#define GMP_BRISK_NS	  5000
#define GMP_BRISK_TICK_NS 400000

/* For a tick: the P has switched Gs @switched times in @ns. Returns whether that is brisk. */
static inline bool gmp_p_judge_pace(struct gmp_p_shared *ps, __u64 switched, __u64 ns)
{
	bool brisk = switched > ns / GMP_BRISK_NS + 1;

	if (gmp_load(&ps->brisk) != brisk)
		gmp_store(&ps->brisk, brisk);
	return brisk;
}

static inline struct gmp_trace *gmp_go_traces(struct gmp_shared *sh, __u32 nr_procs)
{
	return (struct gmp_trace *)&sh->p[nr_procs];
}

/* Also the offset of M number @max_ms, which is aligned and so lies within one page. */
static inline __u64 gmp_go_shared_size(__u32 nr_procs, __u32 max_ms)
{
	return sizeof(struct gmp_shared) +
	       nr_procs * (sizeof(struct gmp_p_shared) + sizeof(struct gmp_trace)) +
	       max_ms * sizeof(struct gmp_m_shared);
}

static inline struct gmp_m_shared *gmp_go_ms(struct gmp_shared *sh, __u32 nr_procs)
{
	return (struct gmp_m_shared *)(gmp_go_traces(sh, nr_procs) + nr_procs);
}

/*
 * A private mapping at gmp_stack_offset(order) is a row of slots, each a guard
 * below a stack. Touching a guard is a segmentation fault; the rest is ordinary
 * anonymous memory. However many stacks it holds, it is one mapping.
 */
#define GMP_STACK_ORDERS       17 /* 16 KiB to 1 GiB */
#define GMP_STACK_OFFSET_SHIFT 44

static inline __u64 gmp_stack_offset(unsigned int order)
{
	return (__u64)(order + 1) << GMP_STACK_OFFSET_SHIFT;
}

static inline __u64 gmp_stack_size(unsigned int order, __u64 page_size)
{
	__u64 size = 16384ULL << order;

	return size > page_size ? size : page_size;
}

/* The extra page makes slots an odd number of pages, which spreads their tops over the TLB. */
static inline __u64 gmp_stack_guard(__u64 page_size)
{
	return 65536 + page_size;
}

#endif
