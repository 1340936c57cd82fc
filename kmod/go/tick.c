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

#include <asm/irq_regs.h>

#include "go/client.h"

/* The shortest tick: how soon we look again at an M that could not be signalled. */
#define RETRY_NS (200 * NSEC_PER_USEC)

/* The longest. Clients share the timer, so one with a long slice must not take it away. */
#define MAX_TICK_NS (2 * NSEC_PER_MSEC)

struct tick {
	struct hrtimer timer;
	bool armed;
};

static DEFINE_PER_CPU(struct tick, ticks);

static bool can_signal(const struct gmp_go *go)
{
	/* Only the thread itself replaces this, and not from user mode. */
	const struct sighand_struct *sighand = rcu_dereference_protected(current->sighand, true);
	const struct k_sigaction *action = &sighand->action[SIGURG - 1];
	struct pt_regs *regs = get_irq_regs();

	/* A blocked signal would stay pending, and interrupt some later ppoll(). */
	return regs && user_mode(regs) && !sigismember(&current->blocked, SIGURG) &&
	       (unsigned long)READ_ONCE(action->sa.sa_handler) == go->preempt_handler;
}

/* Tries to park @gm, whose time is up. Returns the time to the next tick. */
static u64 tick_preempt(struct gmp_go *go, struct gmp_go_m *gm)
{
	struct gmp_m *m = &gm->m;

	if (!READ_ONCE(m->shared->in_g))
		return gm->g_ns < 2 * go->slice_ns ? RETRY_NS : go->slice_ns / 2;
	if (can_signal(go)) {
		WRITE_ONCE(m->shared->preempt, 1);
		send_sig(SIGURG, current, 1);
		return go->slice_ns;
	}
	if (gm->g_ns < 2 * go->slice_ns)
		return RETRY_NS;
	/* It lives in system calls, or has taken over the signal. Let it run on without a P. */
	gmp_m_lend(m);
	return go->slice_ns;
}

/* How long until @gm's G has had its slice; 0 if that is too soon to be worth a tick. */
static u64 slice_left(const struct gmp_go *go, const struct gmp_go_m *gm)
{
	return gm->g_ns + RETRY_NS < go->slice_ns ? go->slice_ns - gm->g_ns : 0;
}

/* It woke from a block to find its P gone. A short burst costs less than a handoff would. */
static u64 tick_without_p(struct gmp_go *go, struct gmp_go_m *gm)
{
	if (READ_ONCE(gm->m.shared->in_g) && gmp_m_acquire(&gm->m)) {
		gm->switches = READ_ONCE(gm->m.p->shared->switches);
		return slice_left(go, gm) ?: RETRY_NS;
	}
	return gm->g_ns < go->slice_ns / 2 ? go->slice_ns / 2 : tick_preempt(go, gm);
}

static u64 tick_with_p(struct gmp_go *go, struct gmp_go_m *gm, struct gmp_p *p, u64 elapsed)
{
	struct gmp_p_shared *ps = p->shared;
	struct gmp_sched *s = &go->sched;
	u64 switched = READ_ONCE(ps->switches) - gm->switches;
	bool brisk = gmp_p_judge_pace(ps, switched, elapsed);
	bool others_wait;

	WRITE_ONCE(p->cpu, smp_processor_id());
	gm->switches += switched;
	if (switched)
		gm->g_ns = switched > 1 ? 0 : elapsed / 2;
	gmp_p_report_backlog(p);

	others_wait = gmp_p_offers_work(ps) || READ_ONCE(s->shared->global_len) ||
		      READ_ONCE(s->nr_ready) || gmp_orphans_wait(s->shared, s->nr_procs);
	if (others_wait) {
		smp_mb(); /* runnext may be newly on offer: the fence in <gmpsched/shared.h> */
		gmp_sched_wake(s, NULL);
		if (gm->slice_ns + RETRY_NS >= go->slice_ns) {
			gmp_or32(&ps->events, GMP_EV_SLICE);
			gm->slice_ns = 0;
		}
	}

	if (brisk)
		return GMP_BRISK_TICK_NS;
	if (slice_left(go, gm))
		return slice_left(go, gm);
	if (READ_ONCE(p->offline))
		return tick_preempt(go, gm);
	if (!others_wait)
		return go->slice_ns;
	/* A searcher is about to take that work; or there is no thread to give the P to. */
	if (READ_ONCE(s->shared->nr_spinning) ||
	    !(READ_ONCE(s->nr_spares) + READ_ONCE(s->nr_ready)))
		return go->slice_ns / 2;
	return tick_preempt(go, gm);
}

static enum hrtimer_restart tick_fire(struct hrtimer *timer)
{
	struct tick *tick = container_of(timer, struct tick, timer);
	struct gmp_m *m = gmp_m_current(); /* a hard interrupt holds off RCU */
	struct gmp_go_m *gm;
	struct gmp_go *go;
	struct gmp_p *p;
	u64 elapsed, next;

	/* A timer moves off a CPU that goes offline, and an M's thread may exit or exec. */
	if (tick != this_cpu_ptr(&ticks) || !m || m->sched->ops->resumed != gmp_tick_resumed ||
	    current->mm != m->sched->mm) {
		WRITE_ONCE(tick->armed, false);
		return HRTIMER_NORESTART;
	}
	go = gmp_go_of(m->sched);
	gm = gmp_go_m_of(m);
	elapsed = local_clock() - gm->stamp;
	gm->stamp += elapsed;
	gm->g_ns += elapsed;
	gm->slice_ns += elapsed;

	if (READ_ONCE(m->shared->in_g))
		gmp_records_flush(m);
	p = gmp_m_holds(m);
	next = p ? tick_with_p(go, gm, p, elapsed) : tick_without_p(go, gm);
	hrtimer_set_expires(timer, ktime_add_ns(ktime_get(), min_t(u64, next, MAX_TICK_NS)));
	return HRTIMER_RESTART;
}

/* From the switch hook. A timer that is already running is left alone: it is near enough. */
void gmp_tick_resumed(struct gmp_m *m, bool had_blocked)
{
	struct gmp_go_m *gm = gmp_go_m_of(m);
	struct tick *tick = this_cpu_ptr(&ticks);

	gm->stamp = local_clock();
	if (had_blocked)
		gm->g_ns = 0;
	if (!READ_ONCE(tick->armed)) {
		tick->armed = true;
		hrtimer_start(&tick->timer,
			      min_t(u64, gmp_go_of(m->sched)->slice_ns, MAX_TICK_NS) / 2,
			      HRTIMER_MODE_REL_PINNED);
	}
}

/* The calling M has been given a P, perhaps without having slept. */
void gmp_tick_begin_turn(struct gmp_m *m)
{
	struct gmp_go_m *gm = gmp_go_m_of(m);

	local_irq_disable();
	WRITE_ONCE(m->p->cpu, smp_processor_id());
	gm->switches = READ_ONCE(m->p->shared->switches);
	gm->slice_ns = 0;
	gmp_records_flush(m);
	gmp_tick_resumed(m, true);
	local_irq_enable();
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
