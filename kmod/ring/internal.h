/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A ring: the kthread scheduler of one client. A G's way through the files is
 *
 *	submit.c -> run.c -> ops.c (mem.c, file.c, hash.c, wait.c, cancel.c) -> cq.c
 *
 * C: constant once published.
 * S: gmp_ring.lock. It nests inside mmap_lock, so its holder never faults, and
 *    outside keeper_lock.
 * Q: gmp_ring.cq.lock.
 * T: gmp_ring.sleepers.lock. It nests outside the timer's.
 * G: set by the submitter, then the G's owner's.
 */
#ifndef GMP_RING_INTERNAL_H
#define GMP_RING_INTERNAL_H

#include <linux/hrtimer.h>
#include <linux/sizes.h>

#include <gmpsched/ring.h>

#include "kthread/kthread.h"

/* The most that a G allocates for itself while it runs. */
#define GMP_OP_STATE_MAX 192

/* One step moves or hashes no more than this, so that others get a turn and a cancel is seen. */
#define GMP_OP_STEP SZ_256K

/* How many brief Gs may end before an M posts their completions. */
#define GMP_HELD_MAX 16

#define GMP_BOUNCE_SIZE (PAGE_SIZE << PAGE_ALLOC_COSTLY_ORDER)

/* A submitting thread's rights and limits, at the time. Gs share it while they stay the same. */
struct gmp_caller {
	struct gmp_ring *ring;			 /* C */
	u64 id;					 /* C: never 0, never reused */
	const struct cred *cred;		 /* C */
	unsigned long fsize;			 /* C: RLIMIT_FSIZE */
	int nice;				 /* C */
	unsigned int policy;			 /* C */
	int ioprio;				 /* C */
	unsigned int refs ____cacheline_aligned; /* S */
};

/* G: the entry's fields, and the progress made. */
struct gmp_op_args {
	struct file *file;
	struct file *file_out;
	u64 src;
	u64 dst;
	u64 len;
	u64 done;
	void *state; /* freed with the G */
	u32 arg;
};

/* Two cache lines. An idle G keeps its caller and its node, which saves the submitter work. */
struct gmp_ring_g {
	struct gmp_g g;
	struct hlist_node node;	   /* S: see cancel.c */
	struct gmp_caller *caller; /* S, and constant while in flight */
	struct gmp_ring_g *next;   /* G: the rest of its chain, which is idle */
	u64 user_data;		   /* S */
	u8 op;			   /* S: enum gmp_op */
	u8 error;		   /* G: the errno of a bad entry, which has no args */
	bool brief;		   /* G: it is over before another M could wake */
	bool armed;		   /* G: its operation must be disarmed */
	bool in_flight;		   /* cleared just before it completes */
	bool cancelled;
	union {
		struct gmp_op_args args;
		struct timerqueue_node alarm; /* T: an armed sleep */
	};
};

/* All of it is the M's own. */
struct gmp_ring_m {
	struct gmp_worker worker;
	s64 res;		     /* of the G that it has just run */
	u64 caller_id;		     /* whom it acts for, or 0 */
	const struct cred *own_cred; /* while it acts for somebody */
	const void *cgroups;	     /* the keeper's, when it last joined them */
	struct mem_cgroup *memcg;
	void *bounce;
	bool evicted;			   /* under gmp_ring.cgroup_lock */
	struct gmp_cqe held[GMP_HELD_MAX]; /* worker.nr_held completions, yet to be posted */
};

struct gmp_cq {
	spinlock_t lock; /* Q */
	u32 tail;	 /* Q */
	u32 wake_at;	 /* Q: the tail that the first of the waiters wants */
	bool awaited;	 /* Q: wake_at counts */
	wait_queue_head_t waiters;
	wait_queue_head_t pollers;
};

struct gmp_sleepers {
	spinlock_t lock;	      /* T */
	struct timerqueue_head queue; /* T */
	struct hrtimer timer;	      /* T: set whenever the queue has a G */
};

struct gmp_ring {
	struct gmp_ksched ks;
	u32 entries;			  /* C */
	size_t map_size;		  /* C */
	struct gmp_ring_indices *indices; /* C; these three are mapped, and hostile */
	struct gmp_sqe *sqes;
	struct gmp_cqe *cqes;

	struct mutex lock ____cacheline_aligned; /* S */
	u32 sq_head;				 /* S */
	u32 cq_head;				 /* S: the program's, as last checked */
	u32 accepted;				 /* S: wraps as the indices do */
	unsigned int mappings;			 /* S */
	bool closed;				 /* S */
	struct gmp_caller *caller;		 /* S: the latest */
	struct gmp_list gfree;			 /* S */
	struct hlist_head unindexed;		 /* S */
	struct hlist_head *index;		 /* S: NULL until the first cancel */

	struct gmp_cq cq ____cacheline_aligned;
	struct gmp_sleepers sleepers ____cacheline_aligned;

	bool drained ____cacheline_aligned; /* closed, and every G has completed */
	struct mutex cgroup_lock;	    /* outside the kernel's cgroup locks and keeper_lock */
};

static inline struct gmp_ring *gmp_ring_of(struct gmp_sched *s)
{
	return container_of(s, struct gmp_ring, ks.sched);
}

static inline struct gmp_ring_g *gmp_ring_g_of(struct gmp_g *g)
{
	return container_of(g, struct gmp_ring_g, g);
}

static inline struct gmp_ring_m *gmp_ring_m_of(struct gmp_worker *w)
{
	return container_of(w, struct gmp_ring_m, worker);
}

/* ops.c */

/* What a step may return besides a result. */
#define GMP_OP_YIELD S64_MIN
#define GMP_OP_WAIT  (S64_MIN + 1)

enum {
	/* The fields of an entry that the operation uses. */
	GMP_USES_ARG = BIT(0),
	GMP_USES_FD = BIT(1),
	GMP_USES_FD_OUT = BIT(2),
	GMP_USES_SRC = BIT(3),
	GMP_USES_DST = BIT(4),
	GMP_USES_LEN = BIT(5),
	GMP_USES_ALL = BIT(6) - 1,

	GMP_OP_FILE_IO = BIT(6), /* a seccomp filter might have forbidden it */
	GMP_OP_SHORT = BIT(7),	 /* it can do less than len, which breaks a chain */
	GMP_OP_PARTIAL = BIT(8), /* bytes already moved are reported in place of an error */
	GMP_OP_BRIEF = BIT(9),	 /* a step is quick, whatever len is */
};

struct gmp_op_def {
	const char *name;
	unsigned int flags;
	/* If it uses any field. In the submitter, with the files looked up. */
	int (*check)(struct gmp_ring_g *g);
	/* Optional. On an M, as the caller. May be called again after a failure. */
	s64 (*step)(struct gmp_ring_m *m, struct gmp_ring_g *g);
	/* If g->armed: on return nothing will ready @g any more. Must not sleep. */
	void (*disarm)(struct gmp_ring_g *g);
};

extern const struct gmp_op_def gmp_ops[GMP_NR_OPS];

int gmp_op_prepare(struct gmp_ring_g *g, const struct gmp_sqe *sqe);
void gmp_op_args_release(struct gmp_op_args *a, bool on_m);

/* Lets go of all that @g's operation holds. May sleep if @on_m: in a step, with no lock held. */
static inline void gmp_op_release(struct gmp_ring_g *g, bool on_m)
{
	const struct gmp_op_def *def = &gmp_ops[g->op];

	if (g->error || !(def->flags & GMP_USES_ALL))
		return;
	if (g->armed)
		def->disarm(g);
	gmp_op_args_release(&g->args, on_m);
}

/* How much of what is left to do in this step, @max at most. */
static inline size_t gmp_op_chunk(const struct gmp_op_args *a, size_t max)
{
	return min_t(u64, a->len - a->done, max);
}

/* A brief step that faults starts again, which it cannot if it may have written over its input. */
static inline void gmp_op_check_overlap(struct gmp_ring_g *g, u64 output_len)
{
	const struct gmp_op_args *a = &g->args;

	if (a->dst - a->src < a->len || a->src - a->dst < output_len)
		g->brief = false;
}

/* What a step returns that has gone well so far. */
static inline s64 gmp_op_progress(const struct gmp_op_args *a)
{
	return a->done < a->len ? GMP_OP_YIELD : a->done;
}

/* mem.c */

int gmp_copy_check(struct gmp_ring_g *g);
s64 gmp_copy_step(struct gmp_ring_m *m, struct gmp_ring_g *g);
int gmp_fill_check(struct gmp_ring_g *g);
s64 gmp_fill_step(struct gmp_ring_m *m, struct gmp_ring_g *g);

/* file.c */

bool gmp_file_is_plain(const struct file *file);
int gmp_file_check(const struct file *file, fmode_t mode, u64 offset);
int gmp_read_check(struct gmp_ring_g *g);
s64 gmp_read_step(struct gmp_ring_m *m, struct gmp_ring_g *g);
int gmp_write_check(struct gmp_ring_g *g);
s64 gmp_write_step(struct gmp_ring_m *m, struct gmp_ring_g *g);
int gmp_fsync_check(struct gmp_ring_g *g);
s64 gmp_fsync_step(struct gmp_ring_m *m, struct gmp_ring_g *g);
int gmp_copy_file_check(struct gmp_ring_g *g);
s64 gmp_copy_file_step(struct gmp_ring_m *m, struct gmp_ring_g *g);

/* hash.c */

int gmp_hash_init(void);
void gmp_hash_exit(void);
int gmp_hash_check(struct gmp_ring_g *g);
int gmp_digest_check(struct gmp_ring_g *g);
s64 gmp_hash_step(struct gmp_ring_m *m, struct gmp_ring_g *g);

/* wait.c */

void gmp_sleepers_init(struct gmp_sleepers *sleepers);
int gmp_sleep_check(struct gmp_ring_g *g);
s64 gmp_sleep_step(struct gmp_ring_m *m, struct gmp_ring_g *g);
void gmp_sleep_disarm(struct gmp_ring_g *g);
int gmp_poll_check(struct gmp_ring_g *g);
s64 gmp_poll_step(struct gmp_ring_m *m, struct gmp_ring_g *g);
s64 gmp_poll_await(struct gmp_ring_g *g, __poll_t events);
void gmp_poll_disarm(struct gmp_ring_g *g);

/* cancel.c */

int gmp_cancel_check(struct gmp_ring_g *g);
s64 gmp_cancel_step(struct gmp_ring_m *m, struct gmp_ring_g *g);
void gmp_index_move(struct gmp_ring *ring, struct gmp_ring_g *g);
void gmp_index_for_each(struct gmp_ring *ring, void (*fn)(struct gmp_ring_g *g));
void gmp_cancel(struct gmp_ring_g *g);

/* submit.c */

long gmp_submit_mapped(struct gmp_ring *ring);
long gmp_submit_direct(struct gmp_ring *ring, const struct gmp_ring_batch *batch);

/* run.c */

extern const struct gmp_ksched_ops gmp_ring_ksched_ops;

/* cq.c */

void gmp_cq_init(struct gmp_cq *cq);
void gmp_cq_post(struct gmp_ring *ring, const struct gmp_cqe *cqes, unsigned int count);
int gmp_cq_room(struct gmp_ring *ring);
long gmp_cq_wait(struct gmp_ring *ring, const struct gmp_ring_wait *wait);
__poll_t gmp_cq_poll(struct gmp_sched *s, struct file *file, poll_table *pt);

/* client.c */

int gmp_caller_update(struct gmp_ring *ring);
void gmp_caller_put(struct gmp_caller *caller);
int gmp_client_join(struct gmp_worker *w);
void gmp_client_follow(struct gmp_worker *w);
void gmp_client_leave(struct gmp_worker *w);
int gmp_client_act_for(struct gmp_ring_m *m, const struct gmp_caller *caller);
void *gmp_client_bounce(struct gmp_ring_m *m);
void gmp_client_evict_stuck(struct gmp_ring *ring);

#endif
