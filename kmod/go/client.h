/* SPDX-License-Identifier: GPL-2.0 */
/* A scheduler of goroutines, as the module sees it. Field tags are as in sched.h. */
#ifndef GMP_GO_CLIENT_H
#define GMP_GO_CLIENT_H

#include <linux/hrtimer.h>

#include <gmpsched/go.h>

#include "go/go.h"

struct gmp_go_p {
	struct gmp_p *p; /* C */
	struct hrtimer deadline;
	struct file *epoll; /* set once */
	wait_queue_head_t *epoll_queue;
	wait_queue_entry_t epoll_wait;
	struct page *blank; /* C: what new stack pages are copied from */
};

struct gmp_go {
	struct gmp_sched sched;
	unsigned long preempt_handler; /* C */
	atomic_t poked;

	/* See world.c. */
	atomic_t nr_loose ____cacheline_aligned;
	struct pid *stopper; /* the thread that has stopped the world, or is doing so */

	struct gmp_go_p p[];
};

/* All M. Times are CPU time, as the tick samples it. */
struct gmp_go_m {
	struct gmp_m m;
	u64 stamp;    /* local_clock() at the last tick or switch in */
	u64 switches; /* the P's count at the last tick */
	u64 g_ns;     /* since the current G began or last blocked */
	u64 slice_ns; /* since the current slice began */
	bool overran; /* the current G has been preempted since it began or last blocked */
	bool loose;   /* it could run its G's code without our knowing first */
	struct rcu_head rcu;
};

static inline struct gmp_go *gmp_go_of(struct gmp_sched *s)
{
	return container_of(s, struct gmp_go, sched);
}

static inline struct gmp_go_m *gmp_go_m_of(struct gmp_m *m)
{
	return container_of(m, struct gmp_go_m, m);
}

extern const struct gmp_sched_ops gmp_go_ops;

/* mmap.c */
int gmp_go_mmap(struct gmp_sched *s, struct vm_area_struct *vma);

/* records.c */
void gmp_records_flush(struct gmp_m *m);

/* tick.c */
void gmp_tick_resumed(struct gmp_m *m, bool had_blocked);
bool gmp_tick_acquire(struct gmp_m *m);
void gmp_tick_end_turn(struct gmp_m *m, bool preempted);
void gmp_tick_begin_turn(struct gmp_m *m);
void gmp_tick_kick(const struct gmp_sched *s);
bool gmp_go_signal(struct gmp_m *m);
bool gmp_go_takes_signal(const struct gmp_go *go);

/* watch.c */
void gmp_watch_init(struct gmp_go_p *gp);
void gmp_watch_stop(struct gmp_go_p *gp);
int gmp_watch_timer(struct gmp_go *go, const struct gmp_go_timer *req);
int gmp_watch_epoll(struct gmp_go *go, const struct gmp_go_watch *req);

/* world.c */
void gmp_world_set_loose(struct gmp_m *m, bool loose);
void gmp_world_blocked(struct gmp_m *m);
bool gmp_world_is_stopper(const struct gmp_go *go);
int gmp_world_stop(struct gmp_go *go, struct gmp_m *caller, const struct gmp_go_stop *req);
int gmp_world_start(struct gmp_go *go);
int gmp_world_regs(struct gmp_go *go, struct gmp_go_regs __user *arg, size_t size);
void gmp_world_release(struct gmp_go *go);

#endif
