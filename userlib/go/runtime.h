/* SPDX-License-Identifier: MIT */
/*
 * The goroutine runtime: its G, P and M, and the rule that holds them together.
 *
 * A thread is either in a G's own code, where it may block or be preempted and so
 * lose its P at any instruction, or in the runtime, where whatever P it has stays
 * put. Every call goes in with gmp_enter() and out with gmp_leave(), and passes
 * its M along rather than look it up again: after a wait it is another one.
 *
 * An M may be without a P, and a plain thread has no M. Both use the global queue
 * and the central pools, so every function here takes a NULL for either.
 *
 * C: constant while the runtime runs.  M: the M itself.  P: the M that holds the P.
 */
#ifndef GMP_RUNTIME_H
#define GMP_RUNTIME_H

#include <signal.h>

#include <gmpsched/state.h>

#include "go/backend.h"
#include "go/sanitize.h"
#include "go/timer.h"

#include <gmpsched/work.h> /* after os.h, which supplies its lock */

#pragma GCC visibility push(hidden)

/* The top of a stack. The stack itself begins below it. */
struct gmp_stack {
	struct gmp_link link; /* in a free list */
	char *slot;	      /* the lowest address of its guard */
	unsigned int order;
	uint32_t born; /* its goroutine's, by gmp_rt.seconds */
	uint64_t origin;
	bool sanitized; /* fiber is in use */
	struct gmp_fiber fiber;
} __aligned(16);

/* All that a goroutine costs until it first runs. The memory is a G until the runtime stops. */
struct gmp_g {
	struct gmp_link link;
	union {
		uint64_t origin; /* see gmp_origin() */
		void *sp;	 /* once started: its context while it is switched out */
	};
	void (*fn)(void *arg);
	union {
		void *arg;
		struct gmp_stack *stack; /* once started */
	};
	uint64_t id;
	struct gmp_scope *scope; /* holds a reference; or NULL */
	struct gmp_task *task;	 /* made on demand; holds a reference */
	uint32_t status;	 /* enum gmp_g_status */
	uint8_t order;		 /* of its stack, for as long as the memory is a G */
	uint8_t reason;		 /* enum gmp_reason */
	uint8_t probe;		 /* nonzero while its wait for a P is being timed */
	bool started : 1;
	bool forking : 1;     /* has neither waited nor yielded: what it starts is nested work */
	uint8_t priority : 2; /* enum gmp_priority */
} __aligned(GMP_CACHE_LINE);

static_assert(sizeof(struct gmp_g) == GMP_CACHE_LINE, "a G is one cache line");

#define GMP_G_BATCH   128U
#define GMP_SIZE_STEP 32
#define GMP_NR_BINS   (GMP_SMALL_MAX / GMP_SIZE_STEP)

struct gmp_p {
	struct gmp_p_shared *shared;	      /* C */
	unsigned int id;		      /* C */
	int cpu;			      /* C: where GMP_PIN_THREADS puts its M */
	unsigned int nr_gfree;		      /* P */
	struct gmp_list stacks;		      /* P: of the default order, warmest first */
	uint64_t next_id, last_id;	      /* P: its batch of goroutine numbers */
	__u64 started;			      /* P */
	unsigned int until_probe;	      /* P */
	uint32_t io_tail;		      /* P: its queue's tail, when I/O last added to that */
	uint64_t io_next;		      /* P: what I/O last made its runnext */
	int64_t last_steal;		      /* P */
	struct gmp_g *gfree[2 * GMP_G_BATCH]; /* P: of the default stack order */
	struct gmp_list objects[GMP_NR_BINS]; /* P: see alloc.c */

	struct gmp_timers timers __aligned(GMP_CACHE_LINE);
} __aligned(GMP_CACHE_LINE);

/* Why a G left its M. What follows from that is done once the M is off its stack. */
enum gmp_leaving {
	GMP_LEFT_NOTHING,
	GMP_LEFT_WAITING,
	GMP_LEFT_YIELDING,
	GMP_LEFT_DEAD,
};

/* The exceptions that a thread has in flight, as the Itanium C++ ABI lays them out. */
struct gmp_exceptions {
	void *caught;
	unsigned int nr_uncaught;
};

/* All M. */
struct gmp_m {
	struct gmp_m_shared *shared;
	struct gmp_g *curg; /* NULL while it is on its own stack, looking for one */
	int *errno_at;
	struct gmp_exceptions *exceptions; /* or NULL */
	enum gmp_leaving left;
	union {
		struct gmp_g *left_g;
		struct gmp_stack *left_stack; /* GMP_LEFT_DEAD */
	};
	void *arg;		     /* for the G that it is starting on a new stack */
	void *g0;		     /* its own context while it runs a G */
	struct gmp_p *last_p;	     /* never NULL */
	unsigned int locked;	     /* depth of gmp_lock_thread() */
	int pinned;		     /* the CPU it has pinned itself to, or -1 */
	bool after_io;		     /* the Gs that it is readying have waited for I/O */
	char *signal_stack;	     /* its top */
	const ucontext_t *preempted; /* where its G was, while our handler has parked it */
	struct gmp_fiber own_fiber, *fiber, *left_fiber;

	/* For debuggers. */
	pid_t tid;
	struct gmp_m *next, **prevp;
};

enum gmp_phase {
	GMP_STOPPED,
	GMP_RUNNING,
	GMP_FORKED, /* in the child of a process where it was running */
};

struct gmp_runtime {
	const struct gmp_backend *backend; /* C */
	struct gmp_opts opts;	  /* C: with defaults filled in; procs counts the dead too */
	unsigned int stack_order; /* C: the default */
	size_t page_size;	  /* C */
	enum gmp_phase phase;	  /* written under gate */
	uint32_t seconds;	  /* a coarse clock, for ages; an M sets it whenever it wakes */
	struct gmp_m *ms;	  /* under gate */
	struct gmp_work work;

	/* For those without a P. */
	struct gmp_lock gate __aligned(GMP_CACHE_LINE);
	uint32_t visitors; /* plain threads that are using the runtime */
	uint64_t started, completed, next_id;

	uint32_t stopping __aligned(GMP_CACHE_LINE); /* futex: 1 while gmp_stop() waits */
};

extern struct gmp_runtime gmp_rt;
extern struct gmp_p gmp_procs[GMP_MAX_PROCS]; /* never freed, so alarms may outlive a runtime */
extern thread_local struct gmp_m *gmp_this_m;

/* Returns the caller's M, or NULL on a plain thread. Not twice in one function. */
static inline struct gmp_m *gmp_enter(void)
{
	struct gmp_m *m = gmp_this_m;

	if (likely(m))
		gmp_store(&m->shared->in_g, 0);
	barrier();
	return m;
}

/* gmp_enter() for a function that may have changed thread, and would reuse the old address. */
struct gmp_m *gmp_reenter(void);

static inline void gmp_leave(struct gmp_m *m)
{
	/* Pairs with whoever takes the P: it must see the queue as we left it. */
	if (likely(m))
		gmp_store_release(&m->shared->in_g, 1);
	barrier();
}

/* Ask this straight after gmp_enter(), and return -ECHILD before touching any lock. */
static inline bool gmp_forked(const struct gmp_m *m)
{
	return unlikely(!m) && gmp_load(&gmp_rt.phase) == GMP_FORKED;
}

/* The P that @m holds until it leaves the runtime or waits, or NULL. */
static inline struct gmp_p *gmp_p_of(const struct gmp_m *m)
{
	uint32_t p = likely(m) ? gmp_load_acquire(&m->shared->p) : 0;

	return likely(p) ? &gmp_procs[p - 1] : NULL;
}

/* Some P for timers and descriptors, which need only its locks: @m's own if it has one. */
static inline struct gmp_p *gmp_p_near(const struct gmp_m *m)
{
	return gmp_p_of(m) ?: m ? m->last_p : gmp_procs;
}

/* The calling goroutine, or NULL. Usable outside the runtime. */
static inline struct gmp_g *gmp_current(void)
{
	struct gmp_m *m = gmp_this_m;

	return m ? m->curg : NULL;
}

static inline struct gmp_g *gmp_g_of(struct gmp_link *link)
{
	return (struct gmp_g *)link;
}

/* Returns false if @g is not in @from. Every edge that a goroutine takes has one owner. */
static inline bool gmp_g_try_move(struct gmp_g *g, uint32_t from, uint32_t to)
{
	return !gmp_state_move(GMP_G_GRAPH, &g->status, from, to, GMP_MOVE_OWNED,
			       &gmp_rt.work.shared->refused);
}

[[noreturn]] void gmp_g_corrupt(const struct gmp_g *g, uint32_t expected) __cold;

static inline void gmp_g_move(struct gmp_g *g, uint32_t from, uint32_t to)
{
	if (unlikely(!gmp_g_try_move(g, from, to)))
		gmp_g_corrupt(g, from);
}

/* Who started a goroutine and when, in the one word that a G has to spare until it runs. */
static inline uint64_t gmp_origin(const void *pc)
{
	return (uintptr_t)pc << 16 | (uint16_t)gmp_load(&gmp_rt.seconds);
}

static inline const void *gmp_origin_pc(uint64_t origin)
{
	return (const void *)(uintptr_t)(origin >> 16);
}

static inline uint32_t gmp_origin_age(uint64_t origin, uint32_t now)
{
	return (uint16_t)(now - origin);
}

/* alloc.c */
void gmp_objects_flush(struct gmp_p *p);

/* config.c */
int gmp_config_load(struct gmp_opts *opts, const struct gmp_opts *given);
int gmp_config_word(const char *variable, char *word, size_t size);

/* run.c: a plain thread brackets its use of the queues, pools and backend with these. */
int gmp_visit(void);
void gmp_unvisit(void);
void gmp_check_finished(void);
uint64_t gmp_live_count(void);
uint32_t gmp_seconds_update(void);

/* procs.c */
unsigned int gmp_procs_plan(struct gmp_opts *opts);
void gmp_procs_stir(void);
int64_t gmp_procs_follow(void);

/* sched.c */
struct gmp_birth {
	void (*fn)(void *arg);
	void *arg;
	int order; /* of its stack; negative for the default */
	enum gmp_priority priority;
	struct gmp_scope *scope;
	struct gmp_task *task; /* this reference becomes the G's */
	const void *creator;
};

int gmp_g_start(const struct gmp_birth *birth);
struct gmp_m *gmp_g_suspend(struct gmp_m *m);
void gmp_g_resume(struct gmp_m *m, struct gmp_g *g);
void gmp_m_run(struct gmp_m *m, struct gmp_g *g);

/* search.c */
void gmp_m_schedule(struct gmp_m *m);
void gmp_m_take_turn(struct gmp_m *m, bool preempted);

/* thread.c */
int gmp_threads_start(void);
void gmp_threads_stop(void);
pthread_t gmp_threads_keeper(void);
unsigned int gmp_threads_count(void);

/* stats.c */
int gmp_stats_start(void);
int64_t gmp_schedtrace(void);

/* signal.c */
#define GMP_SIGNAL_STACK_SIZE (128UL << 10)

void gmp_signals_start(void);
void gmp_signals_stop(void);
void gmp_on_preempt(int sig, siginfo_t *info, void *context);

/* task.c and scope.c, outside the runtime */
void gmp_task_finish(struct gmp_g *g);
void gmp_task_describe(const struct gmp_g *g, struct gmp_info *info);
const char *gmp_task_name(const struct gmp_g *g);
void *gmp_task_fn(const struct gmp_g *g);
void gmp_scope_get(struct gmp_scope *scope);

/* world.c */
bool gmp_world_is_mine(void);

/* io/sets.c */
void gmp_poller_run(struct gmp_m *m, struct gmp_p *p); /* @p need not be @m's */
void gmp_poller_stop(void); /* no goroutine is left, or this is a forked child */

/* dump.c */
void gmp_quote(char out[4 * GMP_NAME_MAX + 4], const char *name);

#pragma GCC visibility pop

#endif
