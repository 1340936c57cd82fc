/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A scheduler: Ps, the Ms that take turns holding them, and a keeper that makes
 * more Ms. This layer decides who holds a P and knows nothing about Gs. Each use
 * (root, ring, go) embeds struct gmp_sched and struct gmp_m in its own.
 *
 * C: constant once published.
 * L: gmp_sched.lock. It is taken in hard interrupts and nests outside the run
 *    queue locks, so the switch hook never takes it.
 * M: the M itself, which includes the switch hook and interrupts on its CPU.
 * G: the guard in <gmpsched/state.h>.
 */
#ifndef GMP_SCHED_H
#define GMP_SCHED_H

#include <linux/idr.h>
#include <linux/irq_work.h>
#include <linux/kref.h>
#include <linux/notifier.h>
#include <linux/poll.h>
#include <linux/sched.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include <gmpsched/shared.h>
#include <gmpsched/state.h>

#include "policy.h"
#include "quota.h"

struct gmp_sched;

struct gmp_p {
	struct gmp_sched *sched;     /* C */
	struct gmp_p_shared *shared; /* C */
	unsigned int id;	     /* C */
	int cpu;		     /* C if resident; else where its M was last seen */
	u32 status;		     /* G: enum gmp_p_status, and the id of the M that owns it */
	bool offline;		     /* L: it dies when its M lets go */
	u64 aged_at;		     /* its M: see gmp_p_is_overdue() */
	unsigned int owed;	     /* L: turns that ready Ms get before a spare does */
	unsigned int nr_new;	     /* L: Ms that will first park here */
	struct list_head spares;     /* L: parked Ms that last held it, warmest first */
	struct irq_work retake;	     /* gets the switch hook out from under its locks */
	atomic64_t completed_astray; /* Gs that ended on an M which had lost this P */
} ____cacheline_aligned;

enum gmp_m_state {
	GMP_M_NEW,   /* has not parked yet */
	GMP_M_BUSY,  /* on no list; it may or may not hold a P */
	GMP_M_SPARE, /* parked without a G */
	GMP_M_READY, /* parked with a G that only it can run */
};

struct gmp_m {
	struct hlist_node hash;	     /* the switch hook's, under RCU */
	struct task_struct *task;    /* C */
	struct gmp_sched *sched;     /* C */
	struct gmp_m_shared *shared; /* C */
	unsigned int id;	     /* C */
	struct gmp_p *p;	     /* M, or L while parked: the P it last held. Never NULL */
	bool blocked;		     /* M: it went to sleep in a G */
	bool lent;		     /* M: it moved that P to syscall */
	bool hog;		 /* M, constant while ready: its G has overrun again and again */
	bool dismissed;		 /* L: it must leave */
	u64 due;		 /* L, while ready: when its turn should come */
	enum gmp_m_state state;	 /* L */
	struct list_head parked; /* L: in gmp_p.spares or gmp_sched.ready */
	struct list_head node;	 /* L: in gmp_sched.ms */
	wait_queue_head_t wait;
};

struct gmp_sched_ops {
	const char *kind;
	/* Each P belongs to a CPU, follows its hotplug, and keeps an M even when idle. */
	bool resident;

	/* Optional. From the switch hook, under the run queue lock: no waking, no sleeping. */
	void (*blocked)(struct gmp_m *m);
	void (*resumed)(struct gmp_m *m, bool had_blocked);

	/* The client's file. poll is optional; release must not wait for Ms. */
	long (*ioctl)(struct gmp_sched *s, unsigned int cmd, void __user *arg);
	int (*mmap)(struct gmp_sched *s, struct vm_area_struct *vma);
	__poll_t (*poll)(struct gmp_sched *s, struct file *file, poll_table *pt);
	void (*release)(struct gmp_sched *s);

	/* The last reference is gone. Runs on gmp_wq and ends with gmp_sched_destroy(). */
	void (*free)(struct gmp_sched *s);
};

struct gmp_sched {
	const struct gmp_sched_ops *ops; /* C */
	struct gmp_shared *shared;	 /* C; its contents may be hostile */
	struct page **pages;		 /* C: see shared.c */
	unsigned long nr_pages;		 /* C */
	struct gmp_p *p;		 /* C */
	unsigned int nr_procs;		 /* C: dead ones too */
	unsigned int max_ms;		 /* C */
	u64 id;				 /* C: counts up from 0, the root */
	u64 born;			 /* C: CLOCK_MONOTONIC */

	/* C: the client; all NULL for the root. */
	struct mm_struct *mm; /* an identity: holds mm_count, not mm_users */
	struct pid *pid;
	struct gmp_quota *quota;
	kuid_t uid;
	size_t bytes; /* charged to the quota for the life of the scheduler */

	spinlock_t lock ____cacheline_aligned;	   /* L */
	unsigned int nr_live;			   /* L: Ps that are not offline */
	unsigned int nr_ms;			   /* L: the dismissed too, until they are gone */
	unsigned int nr_new;			   /* L */
	unsigned int nr_dismissed;		   /* L */
	unsigned int nr_spares;			   /* L */
	unsigned int nr_ready;			   /* L */
	unsigned int nr_hogs;			   /* L: among the ready */
	struct list_head ms;			   /* L */
	struct list_head ready[GMP_NR_PRIORITIES]; /* L: longest wait first */
	bool stopped;				   /* L: no M is given a P */
	u64 capped;	    /* L: times that work had a P, and no M could be made to run it */
	bool keeper_failed; /* the keeper's last attempt to make an M failed */
	struct ida m_ids;
	wait_queue_head_t still;  /* woken, while it is stopped, when an M parks */
	wait_queue_head_t keeper; /* woken when an M is wanted, has first parked, or has left */

	struct list_head node;		/* in gmp_scheds */
	struct gmp_procs_sample wishes; /* gmp_scheds_lock */
	struct gmp_overlay overlay;	/* gmp_scheds_lock */
	struct gmp_policy policy;	/* see policy.c; a single knob may be read with no lock */
	struct kref ref;
	struct work_struct free_work;
};

/* sched.c */

extern struct list_head gmp_scheds; /* the root first; RCU, or gmp_scheds_lock */
extern struct mutex gmp_scheds_lock;
extern struct workqueue_struct *gmp_wq; /* clean-up; drained before the module goes */

/* Called under gmp_scheds_lock, with the scheduler. */
enum gmp_sched_event {
	GMP_SCHED_CREATED,
	GMP_SCHED_RESIZED,
	GMP_SCHED_CLOSED
};

extern struct blocking_notifier_head gmp_sched_notifier;

struct gmp_sched_params {
	const struct gmp_sched_ops *ops;
	bool client;		    /* it belongs to the calling process */
	const struct cpumask *cpus; /* resident: one P on each of these */
	unsigned int nr_procs;	    /* not resident: this many Ps */
	unsigned int nr_live;	    /* how many to begin with; 0 for all */
	unsigned int max_ms;
	size_t shared_tail; /* bytes to add to the end of shared */
	size_t sparse;	    /* and after those, for gmp_shared_page() */
	size_t bytes;	    /* what else the caller allocates for it, to be charged */
};

int gmp_scheds_init(void);
void gmp_scheds_exit(void);
void gmp_scheds_settle(void);
int gmp_sched_init(struct gmp_sched *s, const struct gmp_sched_params *params);
void gmp_sched_destroy(struct gmp_sched *s);
void gmp_sched_publish(struct gmp_sched *s);
void gmp_sched_unpublish(struct gmp_sched *s);
void gmp_sched_put(struct gmp_sched *s);

static inline void gmp_sched_get(struct gmp_sched *s)
{
	kref_get(&s->ref);
}

static inline u64 gmp_sched_slice(const struct gmp_sched *s)
{
	return READ_ONCE(s->policy.slice_us) * NSEC_PER_USEC;
}

#define gmp_for_each_p(pos, s) for (pos = (s)->p; pos < (s)->p + (s)->nr_procs; pos++)

static inline bool gmp_p_is_unwanted(const struct gmp_p *p)
{
	return READ_ONCE(p->offline) || READ_ONCE(p->sched->stopped);
}

static inline bool gmp_p_is(const struct gmp_p *p, enum gmp_p_status status)
{
	return GMP_STATE(READ_ONCE(p->status)) == status && !gmp_p_is_unwanted(p);
}

/* procs.c */

int gmp_procs_init(void);
void gmp_procs_exit(void);
void gmp_sched_set_live(struct gmp_sched *s);			 /* under gmp_scheds_lock */
int gmp_sched_resize(struct gmp_sched *s, unsigned int nr_live); /* under gmp_scheds_lock */
int gmp_sched_request(struct gmp_sched *s, unsigned long nr_live);
void gmp_sched_stop(struct gmp_sched *s, struct gmp_m *caller);
void gmp_sched_start(struct gmp_sched *s);
bool gmp_sched_is_stopped(struct gmp_sched *s);

/* m.c */

int gmp_m_init(struct gmp_m *m, struct gmp_sched *s);
void gmp_m_add(struct gmp_m *m, struct task_struct *task, struct gmp_m_shared *shared);
void gmp_m_remove(struct gmp_m *m);
void gmp_m_destroy(struct gmp_m *m);
int gmp_m_park(struct gmp_m *m);
int gmp_m_yield(struct gmp_m *m, bool preempted);
void gmp_sched_dismiss(struct gmp_sched *s);

/* backlog.c */

unsigned int gmp_p_backlog(const struct gmp_p *p);
bool gmp_p_is_overdue(struct gmp_p *p);
void gmp_p_report_backlog(const struct gmp_p *p);

/* choose.c */

struct gmp_p *gmp_p_choose(struct gmp_sched *s, struct gmp_p *near);
struct gmp_m *gmp_m_choose(struct gmp_p *p, bool new_work, bool here);
int gmp_cpu_choose(const struct gmp_m *m, const struct gmp_p *p, bool here);
bool gmp_only_low_work_waits(struct gmp_sched *s);

/* handoff.c */

void gmp_p_init(struct gmp_p *p, struct gmp_sched *s, unsigned int id);
void gmp_p_notify(struct gmp_p *p, u32 event);
void gmp_sched_wake(struct gmp_sched *s, struct gmp_p *near);
bool gmp_sched_wants_m(struct gmp_sched *s);
bool gmp_m_acquire(struct gmp_m *m);
void gmp_m_lend(struct gmp_m *m);
void gmp_m_reclaim(struct gmp_m *m);
void gmp_m_descheduled(struct gmp_m *m);

static inline enum gmp_priority gmp_m_priority(const struct gmp_m *m)
{
	return READ_ONCE(m->shared->priority) % GMP_NR_PRIORITIES;
}

/* The P that @m holds, by the word that counts. */
static inline struct gmp_p *gmp_m_holds(const struct gmp_m *m)
{
	struct gmp_p *p = READ_ONCE(m->p);

	return READ_ONCE(p->status) == GMP_OWNED(GMP_P_RUNNING, m->id) ? p : NULL;
}

/* topology.c */

void gmp_p_set_cpu(struct gmp_p *p, int cpu);

/* shared.c */

int gmp_shared_alloc(struct gmp_sched *s, size_t size, size_t sparse);
struct page *gmp_shared_page(struct gmp_sched *s, unsigned long index);
void gmp_shared_free(struct gmp_sched *s);
int gmp_p_memory_node(const struct gmp_p *p);

/* hook.c */

/* Whose M is running on each CPU, or NULL. Only ever compared. */
DECLARE_PER_CPU(const struct gmp_sched *, gmp_cpu_user);

int gmp_hook_init(void);
void gmp_hook_exit(void);
int gmp_hook_get(void);
void gmp_hook_put(void);
void gmp_hook_watch(struct gmp_m *m);
void gmp_hook_unwatch(struct gmp_m *m);
struct gmp_m *gmp_m_of(const struct task_struct *task);
struct gmp_m *gmp_m_current(void);

struct gmp_m_cursor {
	unsigned int bucket, done;
};

void gmp_hook_each_m(struct gmp_m_cursor *at, int (*visit)(const struct gmp_m *m, void *arg),
		     void *arg);

#endif
