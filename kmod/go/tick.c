// SPDX-License-Identifier: GPL-2.0
/*
 * Time slices for goroutines: a timer on each CPU that runs while a program's M
 * does, and lapses at the first tick that finds none.
 *
 * An M that has overrun is sent a signal, whose handler parks it. The signal goes
 * only to a thread that this very interrupt found in user mode, and is handled on
 * the way back, so no system call can ever see EINTR.
 */
#include <linux/percpu.h>
#include <linux/sched/clock.h>
#include <linux/sched/signal.h>
#include <linux/sched/stat.h>

#include <asm/irq_regs.h>

#include "go/client.h"

/* The shortest tick: how soon we look again at an M that could not be signalled. */
#define RETRY_NS (200 * NSEC_PER_USEC)

/* The longest. Clients share the timer, so one with a long slice must not take it away. */
#define MAX_TICK_NS (2 * NSEC_PER_MSEC)

/* In slices: a hog's turn, while only other hogs wait. Switching among them helps nobody. */
#define HOG_TURN 5

/* In place of a time to the next tick: it will only look whether anything has changed. */
#define ON_THE_BEAT 0

struct tick {
	struct hrtimer timer;
	bool armed;
};

static DEFINE_PER_CPU(struct tick, ticks);

static void follow_cpu(struct gmp_p *p)
{
	if (READ_ONCE(p->cpu) != smp_processor_id())
		gmp_p_set_cpu(p, smp_processor_id());
}

/* Would the calling M take our signal now? A blocked one would interrupt some later ppoll(). */
bool gmp_go_takes_signal(const struct gmp_go *go)
{
	/* Only the thread itself replaces this, and it is NULL once the thread has exited. */
	const struct sighand_struct *sighand = rcu_dereference_protected(current->sighand, true);

	return !(current->flags & PF_EXITING) && !sigismember(&current->blocked, SIGURG) &&
	       (unsigned long)READ_ONCE(sighand->action[SIGURG - 1].sa.sa_handler) ==
		       go->preempt_handler;
}

/* Parks the calling M, which is in no system call, if it is in a G and takes the signal. */
bool gmp_go_signal(struct gmp_m *m)
{
	if (!READ_ONCE(m->shared->in_g) || !gmp_go_takes_signal(gmp_go_of(m->sched)))
		return false;
	WRITE_ONCE(m->shared->preempt, 1);
	send_sig(SIGURG, current, 1);
	return true;
}

static bool tick_signal(struct gmp_m *m)
{
	struct pt_regs *regs = get_irq_regs();

	return regs && user_mode(regs) && gmp_go_signal(m);
}

/* Tries to park @gm, whose time is up. Returns the time to the next tick. */
static u64 tick_preempt(struct gmp_go_m *gm)
{
	struct gmp_m *m = &gm->m;
	u64 slice = gmp_sched_slice(m->sched);

	if (tick_signal(m))
		return slice;
	if (gm->g_ns < 2 * slice)
		return RETRY_NS;
	if (!READ_ONCE(m->shared->in_g))
		return slice / 2;
	/* It lives in system calls, or has taken over the signal. Let it run on without a P. */
	gmp_m_lend(m);
	return slice;
}

/* How long until @gm's G has had its slice; 0 if that is too soon to be worth a tick. */
static u64 slice_left(const struct gmp_go_m *gm)
{
	u64 slice = gmp_sched_slice(gm->m.sched);

	return gm->g_ns + RETRY_NS < slice ? slice - gm->g_ns : 0;
}

/* The calling M, which has no P, takes a free one if there is one. Interrupts are off. */
bool gmp_tick_acquire(struct gmp_m *m)
{
	if (!gmp_m_acquire(m))
		return false;
	follow_cpu(m->p);
	gmp_go_m_of(m)->switches = READ_ONCE(m->p->shared->switches);
	return true;
}

/* It woke from a block to find its P gone. A short burst costs less than a handoff would. */
static u64 tick_without_p(struct gmp_go_m *gm)
{
	u64 slice = gmp_sched_slice(gm->m.sched);

	if (READ_ONCE(gm->m.shared->in_g) && gmp_tick_acquire(&gm->m))
		return slice_left(gm) ?: RETRY_NS;
	return gm->g_ns < slice / 2 ? slice / 2 : tick_preempt(gm);
}

/* Does an M of a higher priority wait for @m's P? */
static bool better_m_waits(const struct gmp_m *m)
{
	const struct list_head *ready = m->sched->ready;
	enum gmp_priority priority = gmp_m_priority(m);

	return (priority != GMP_PRIORITY_HIGH && !list_empty(&ready[GMP_PRIORITY_HIGH])) ||
	       (priority == GMP_PRIORITY_LOW && !list_empty(&ready[GMP_PRIORITY_NORMAL]));
}

/*
 * Or any such work? A G that began since the last tick keeps its turn until the next: it may
 * be about to yield, which is far cheaper than changing threads.
 */
static bool is_outranked(const struct gmp_go_m *gm)
{
	const struct gmp_sched *s = gm->m.sched;
	enum gmp_priority priority = gmp_m_priority(&gm->m);

	if (priority == GMP_PRIORITY_HIGH || gm->g_ns < GMP_BRISK_TICK_NS)
		return false;
	return READ_ONCE(s->shared->high_waits) || better_m_waits(&gm->m) ||
	       (priority == GMP_PRIORITY_LOW && gmp_better_work_waits(s->shared, s->nr_procs));
}

/*
 * Linux ends a turn on a shared CPU only at its own tick, which may be 10 ms off, and whoever
 * waits may be a client with a timer due. This has it look now; the choice is still its own.
 */
static void share_cpu(struct gmp_p_shared *ps)
{
	if (single_task_running()) {
		WRITE_ONCE(ps->crowded, 0);
		return;
	}
	set_tsk_need_resched(current);
	set_preempt_need_resched();
}

static bool only_hogs_wait(const struct gmp_sched *s)
{
	return READ_ONCE(s->nr_ready) == READ_ONCE(s->nr_hogs) &&
	       !gmp_work_waits(s->shared, s->nr_procs);
}

static u64 tick_with_p(struct gmp_go_m *gm, struct gmp_p *p, u64 elapsed)
{
	struct gmp_p_shared *ps = p->shared;
	struct gmp_sched *s = p->sched;
	u64 slice = gmp_sched_slice(s), switched = READ_ONCE(ps->switches) - gm->switches;
	bool brisk = gmp_p_judge_pace(ps, switched, elapsed);
	bool others_wait;

	follow_cpu(p);
	if (READ_ONCE(ps->crowded))
		share_cpu(ps);
	gm->switches += switched;
	if (switched) {
		gm->g_ns = switched > 1 ? 0 : elapsed / 2;
		gm->overran = false;
	}
	gmp_p_report_backlog(p);

	others_wait = gmp_p_offers_work(ps) || READ_ONCE(s->shared->global_len) ||
		      READ_ONCE(s->nr_ready) || gmp_orphans_wait(s->shared, s->nr_procs);
	if (others_wait) {
		smp_mb(); /* runnext may be newly on offer: the fence in <gmpsched/shared.h> */
		gmp_sched_wake(s, NULL);
		if (gm->slice_ns + RETRY_NS >= slice || better_m_waits(&gm->m)) {
			gmp_or32(&ps->events, GMP_EV_SLICE);
			gm->slice_ns = 0;
		}
	}

	if (brisk)
		return GMP_BRISK_TICK_NS;
	if (slice_left(gm) && !is_outranked(gm))
		return slice_left(gm);
	if (READ_ONCE(p->offline))
		return tick_preempt(gm);
	if (!others_wait ||
	    (gm->overran && gm->g_ns < HOG_TURN * slice && !is_outranked(gm) && only_hogs_wait(s)))
		return ON_THE_BEAT;
	/* A searcher is about to take that work; or there is no thread to give the P to. */
	if (READ_ONCE(s->shared->nr_spinning) ||
	    !(READ_ONCE(s->nr_spares) + READ_ONCE(s->nr_ready)))
		return slice / 2;
	return tick_preempt(gm);
}

/* Better work should not wait out a low G's slice, so that is watched more closely. */
static u64 longest_tick(const struct gmp_m *m)
{
	return gmp_m_priority(m) == GMP_PRIORITY_LOW ? GMP_BRISK_TICK_NS : MAX_TICK_NS;
}

/* The beat is a multiple of the period, where Linux's own tick often pays for the interrupt. */
static ktime_t next_tick(const struct gmp_m *m, u64 delay)
{
	u64 now = ktime_get_ns(), period = min(gmp_sched_slice(m->sched), longest_tick(m));

	if (delay == ON_THE_BEAT)
		return (div64_u64(now, period) + 1) * period;
	return now + min(delay, longest_tick(m));
}

static enum hrtimer_restart tick_fire(struct hrtimer *timer)
{
	struct tick *tick = container_of(timer, struct tick, timer);
	struct gmp_m *m = gmp_m_current(); /* a hard interrupt holds off RCU */
	struct gmp_go_m *gm;
	struct gmp_p *p;
	u64 elapsed, next = MAX_TICK_NS;

	/* A timer moves off a CPU that goes offline, and an M's thread may exit or exec. */
	if (tick != this_cpu_ptr(&ticks) || !m || m->sched->ops != &gmp_go_ops ||
	    current->mm != m->sched->mm) {
		WRITE_ONCE(tick->armed, false);
		return HRTIMER_NORESTART;
	}
	gm = gmp_go_m_of(m);
	elapsed = local_clock() - gm->stamp;
	gm->stamp += elapsed;
	gm->g_ns += elapsed;
	gm->slice_ns += elapsed;

	if (READ_ONCE(m->shared->in_g))
		gmp_records_flush(m);
	p = gmp_m_holds(m);
	if (!READ_ONCE(m->sched->stopped))
		next = p ? tick_with_p(gm, p, elapsed) : tick_without_p(gm);
	else if (!gmp_world_is_stopper(gmp_go_of(m->sched)))
		tick_signal(m);
	hrtimer_set_expires(timer, next_tick(m, next));
	return HRTIMER_RESTART;
}

/* From the switch hook. A timer that is already running is left alone: it is near enough. */
void gmp_tick_resumed(struct gmp_m *m, bool had_blocked)
{
	struct gmp_go_m *gm = gmp_go_m_of(m);
	struct tick *tick = this_cpu_ptr(&ticks);

	gm->stamp = local_clock();
	if (had_blocked) {
		gm->g_ns = 0;
		gmp_world_set_loose(m, true);
	}
	if (!READ_ONCE(tick->armed)) {
		WRITE_ONCE(tick->armed, true);
		hrtimer_start(&tick->timer, min(gmp_sched_slice(m->sched), longest_tick(m)) / 2,
			      HRTIMER_MODE_REL_PINNED);
	}
}

/* The calling M is about to park. */
void gmp_tick_end_turn(struct gmp_m *m, bool preempted)
{
	struct gmp_go_m *gm = gmp_go_m_of(m);

	local_irq_disable();
	m->hog = preempted && gm->overran;
	gm->overran = preempted;
	local_irq_enable();
}

/* The calling M has been given a P, perhaps without having slept. */
void gmp_tick_begin_turn(struct gmp_m *m)
{
	struct gmp_go_m *gm = gmp_go_m_of(m);

	local_irq_disable();
	follow_cpu(m->p);
	gm->switches = READ_ONCE(m->p->shared->switches);
	gm->slice_ns = 0;
	gmp_records_flush(m);
	gmp_tick_resumed(m, true);
	local_irq_enable();
}

static bool runs_sched(int cpu, void *s)
{
	return READ_ONCE(per_cpu(gmp_cpu_user, cpu)) == s && cpu != smp_processor_id();
}

static void tick_now(void *unused)
{
	struct tick *tick = this_cpu_ptr(&ticks);

	WRITE_ONCE(tick->armed, true);
	hrtimer_start(&tick->timer, 0, HRTIMER_MODE_REL_PINNED);
}

/* Ticks at once on the other CPUs that run @s. A cross-call itself is not told the registers. */
void gmp_tick_kick(const struct gmp_sched *s)
{
	on_each_cpu_cond(runs_sched, tick_now, (void *)s, true);
}

void gmp_tick_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct hrtimer *timer = &per_cpu(ticks, cpu).timer;

		hrtimer_init(timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED);
		timer->function = tick_fire;
	}
}

/* No program's M is left to start a timer. */
void gmp_tick_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		hrtimer_cancel(&per_cpu(ticks, cpu).timer);
}
