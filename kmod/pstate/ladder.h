/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A P-state ladder, of which each cpufreq policy has one.
 *
 *	timers, nudges -> sample.c -> gmp_pstate_decide() -> target
 *	off its target -> stepper.c: a root G --.
 *	ioctl ----------> admin.c: the caller --+-> ladder.c: guard -> hook
 *
 * Deciding never sleeps and wakes no thread, so a steady machine pays for little
 * but a timer. Moving takes the policy's own lock. cpufreq holds that around the
 * governor's callbacks, so the limits, the governor and the set of CPUs all stand
 * still during a walk, and no callback has a thread of ours to wait for.
 *
 * C: constant once published.
 * P: policy->rwsem, for writing.
 * L: gmp_ladder.lock, which is taken in hard interrupts.
 * B: both to write, either to read.
 */
#ifndef GMP_PSTATE_LADDER_H
#define GMP_PSTATE_LADDER_H

#include <linux/cpufreq.h>
#include <linux/irq_work.h>
#include <linux/refcount.h>
#include <linux/timer.h>

#include <gmpsched/decide.h>

struct proc_dir_entry;

struct gmp_ladder {
	struct cpufreq_policy *policy; /* C: outlives every reference */
	unsigned int cpu;	       /* C: the first of the policy's, online or not */
	unsigned int nr_rungs;	       /* C */
	bool even;		       /* C: the driver has no table */
	refcount_t ref;
	struct rcu_head rcu;

	bool stopped;		       /* P: our governor is chosen, but may not call the driver */
	unsigned int seen_khz;	       /* P: policy->cur when @rung was last known to be true */
	struct freq_qos_request floor; /* P */
	struct freq_qos_request ceiling; /* P */

	spinlock_t lock;		 /* L */
	enum gmp_pstate_hook hook;	 /* B */
	u32 rung;			 /* B, through the guard */
	struct list_head requests;	 /* B: struct gmp_request, newest first */
	struct gmp_pstate_counts counts; /* L */
	u64 entered_ns;			 /* L */
	unsigned long backoff;	/* B: jiffies; 0 unless the driver's last answer was an error */
	unsigned long retry_at; /* B */

	struct gmp_pstate_sample sample;     /* L */
	struct gmp_pstate_decision decision; /* L */
	struct gmp_pstate_record record;     /* L: of the decision that set the target */
	struct gmp_pstate_record walked;     /* L: a copy for the walk, as a tick may decide anew */
	u64 sampled_us;			     /* L */
	u64 temp_us;			     /* L: when sample.temp was read */
	bool flat_out;			     /* L, and read without: the work asks for P0 already */
	u32 nudged;			     /* a backlog reported since the last sample */
	struct irq_work nudge;
	struct timer_list settle; /* pending unless an idle CPU would leave the ladder as it is */

	u32 khz[GMP_PSTATE_MAX_RUNGS];	   /* B */
	u64 time_ns[GMP_PSTATE_MAX_RUNGS]; /* L */
	u64 entries[GMP_PSTATE_MAX_RUNGS]; /* L */
};

/* An administrator's. */
struct gmp_request {
	struct list_head node;
	const void *owner;
	struct gmp_pstate_range range;
	bool caps; /* under another governor, it sets a maximum as well as the floor */
};

static inline unsigned int gmp_ladder_last(const struct gmp_ladder *l)
{
	return l->nr_rungs - 1;
}

/* The request that counts, or NULL. */
static inline struct gmp_request *gmp_ladder_request(struct gmp_ladder *l)
{
	return list_first_entry_or_null(&l->requests, struct gmp_request, node);
}

/* policy.c: which ladders there are. Getting and putting suit any context. */

struct gmp_ladder *gmp_ladder_get(unsigned int cpu);
struct gmp_ladder *gmp_ladder_get_from(unsigned int cpu);
void gmp_ladder_put(struct gmp_ladder *l);

/* The body must not break out. */
#define gmp_for_each_ladder(l) for (l = gmp_ladder_get_from(0); l; l = gmp_ladder_next(l))

static inline struct gmp_ladder *gmp_ladder_next(struct gmp_ladder *l)
{
	unsigned int cpu = l->cpu;

	gmp_ladder_put(l);
	return gmp_ladder_get_from(cpu + 1);
}

/* ladder.c: rungs, and moving between them. */

int gmp_ladder_init(struct gmp_ladder *l, struct cpufreq_policy *policy);
void gmp_ladder_destroy(struct gmp_ladder *l);
unsigned int gmp_ladder_nearest(const struct gmp_ladder *l, unsigned int khz);
struct gmp_pstate_range gmp_ladder_limits(const struct gmp_ladder *l);
void gmp_ladder_read(struct gmp_ladder *l, struct gmp_pstate_info *info);
int gmp_ladder_check(struct gmp_ladder *l, unsigned int to);
void gmp_ladder_set_hook(struct gmp_ladder *l, enum gmp_pstate_hook hook);
int gmp_ladder_obey(struct gmp_ladder *l);
int gmp_ladder_step(struct gmp_ladder *l, unsigned int to, enum gmp_pstate_reason reason);
int gmp_ladder_walk(struct gmp_ladder *l, unsigned int to, enum gmp_pstate_reason reason);
int gmp_ladder_drive(struct gmp_ladder *l);

/* sample.c: when and on what to decide. */

extern bool gmp_pstate_floor; /* the module parameter */

void gmp_sample_init(struct gmp_ladder *l);
void gmp_sample_destroy(struct gmp_ladder *l);
void gmp_sample_start(struct gmp_ladder *l);
void gmp_sample_stop(struct gmp_ladder *l);
void gmp_sample_heat(struct gmp_ladder *l);
void gmp_sample_record(struct gmp_ladder *l, struct gmp_pstate_record *r, unsigned int to,
		       enum gmp_pstate_reason reason);
struct gmp_pstate_decision gmp_sample_decide(struct gmp_ladder *l);
void gmp_sample_review(struct gmp_ladder *l);

/* heat.c */

bool gmp_heat_has_zone(void);
int gmp_heat_read(void);
void gmp_heat_set_zone(const char *name);
void gmp_heat_get_zone(char *zone);

/* stepper.c */

void gmp_stepper_kick(struct gmp_ladder *l);
void gmp_stepper_get(void);
void gmp_stepper_put(void);
void gmp_stepper_exit(void);

/* admin.c */

enum gmp_request_kind {
	GMP_REQUEST_STEP,
	GMP_REQUEST_WALK,
	GMP_REQUEST_PIN,
};

int gmp_request_make(struct gmp_ladder *l, const void *owner, enum gmp_request_kind kind,
		     struct gmp_pstate_range range);
void gmp_request_withdraw(struct gmp_ladder *l, const void *owner);
void gmp_request_free_all(struct gmp_ladder *l);

/* proc.c */

struct proc_dir_entry *gmp_pstate_proc_create(struct proc_dir_entry *dir);

#endif
