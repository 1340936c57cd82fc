// SPDX-License-Identifier: MIT
/* The embedded backend: who holds a P. The counterpart of the module's handoff.c. */
#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/mman.h>

#include "go/embedded/embedded.h"

#define SPARE_TIMEOUT (5 * NSEC_PER_SEC)

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102 /* Linux 6.13 */
#endif

struct gmp_embedded gmp_em;

static struct gmp_m_shared *m_shared(const struct gmp_em_m *em)
{
	return gmp_go_ms(gmp_em.shared, gmp_rt.opts.procs) + (em - gmp_em.m);
}

static struct gmp_em_m *record_of(const struct gmp_m *m)
{
	return gmp_em.m + (m->shared - m_shared(gmp_em.m));
}

static void p_move(struct gmp_em_p *p, uint32_t from, uint32_t to)
{
	if (from == GMP_P_RUNNING)
		gmp_p_busy_end(gmp_em_shared(p), (uint64_t)gmp_now());
	else if (to == GMP_P_RUNNING)
		gmp_store(&gmp_em_shared(p)->busy_since, gmp_now());
	gmp_state_move(GMP_P_GRAPH, &gmp_em_shared(p)->status, from, to, GMP_MOVE_CONTENDED,
		       &gmp_em.shared->refused);
	gmp_store(&gmp_em_shared(p)->brisk, 0);
	gmp_add32(&gmp_em.shared->nr_wakeable, (to == GMP_P_IDLE) - (from == GMP_P_IDLE));
	gmp_fence_after_rmw(); /* the fence that <gmpsched/shared.h> asks for */
}

static struct gmp_em_p *m_release(struct gmp_em_m *em)
{
	struct gmp_em_p *p = em->p;

	if (p) {
		gmp_store(&m_shared(em)->p, 0);
		em->p = NULL;
		p->m = NULL;
		p_move(p, GMP_P_RUNNING, GMP_P_IDLE);
		if (gmp_em_shared(p)->retired)
			p_move(p, GMP_P_IDLE, GMP_P_DEAD);
	}
	return p;
}

/*
 * Takes @p from its M if that is in a G's own code. The M clears in_g and reads p
 * with no fence between; we clear p and read in_g, and membarrier() is the fence
 * for both of us. An M that sees the p we then put back merely parks early.
 */
bool gmp_em_retake(struct gmp_em_p *p)
{
	struct gmp_m_shared *ms = m_shared(p->m);
	uint32_t held = ms->p;

	if (!gmp_load(&ms->in_g))
		return false;
	gmp_store(&ms->p, 0);
	gmp_chaos();
	if (gmp_sys(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED) ||
	    !gmp_load_acquire(&ms->in_g)) {
		gmp_store(&ms->p, held);
		return false;
	}
	m_release(p->m);
	gmp_count(&gmp_em_shared(p)->handoffs, 1);
	return true;
}

bool gmp_em_wants_m(void)
{
	return !gmp_em.nr_spares && !gmp_em.nr_new && gmp_em.nr_ms < gmp_rt.opts.max_threads;
}

static void spare_add(struct gmp_em_m *em)
{
	gmp_chain_add(&gmp_em.spares, em);
	gmp_em.nr_spares++;
	gmp_store(&em->parked, 1);
}

static void spare_remove(struct gmp_em_m *em)
{
	gmp_chain_remove(em);
	gmp_em.nr_spares--;
	gmp_store_release(&em->parked, 0);
}

/* If work waits and nobody is searching, gives an idle P to a spare, which the caller wakes. */
static struct gmp_em_m *dispatch(struct gmp_em_p *p)
{
	struct gmp_em_m *em = gmp_em.spares;

	if (!em || !gmp_wants_p(gmp_em.shared) || !gmp_work_waits(gmp_em.shared, gmp_rt.opts.procs))
		return NULL;
	if (!p || gmp_em_shared(p)->status != GMP_P_IDLE)
		for (p = gmp_em.p; gmp_em_shared(p)->status != GMP_P_IDLE;)
			p++;
	p->m = em;
	em->p = p;
	m_shared(em)->spinning = 1;
	gmp_add32(&gmp_em.shared->nr_spinning, 1);
	p_move(p, GMP_P_IDLE, GMP_P_RUNNING);
	gmp_store(&m_shared(em)->p, (uint32_t)(p - gmp_em.p) + 1);
	spare_remove(em);

	gmp_monitor_p_started();
	if (gmp_em_wants_m())
		gmp_monitor_wake_by(0);
	return em;
}

/* Puts an idle P, @near if possible, to work if there is any; and unlocks. */
void gmp_em_dispatch_unlock(struct gmp_em_p *near)
{
	struct gmp_em_m *em = dispatch(near);

	gmp_unlock(&gmp_em.lock);
	if (em)
		gmp_futex_wake(&em->parked);
}

static void embedded_wake(void)
{
	gmp_lock(&gmp_em.lock);
	gmp_em_dispatch_unlock(NULL);
}

static int embedded_park(struct gmp_m *m)
{
	struct gmp_em_m *em = record_of(m);
	int64_t deadline = GMP_FOREVER;
	struct gmp_em_p *p;

	gmp_lock(&gmp_em.lock);
	p = m_release(em);
	gmp_em.nr_new -= em->is_new;
	em->is_new = false;
	if (!gmp_em.dismissed)
		spare_add(em);
	dispatch(p); /* to nobody but us, the warmest spare */
	if (em->parked && p)
		gmp_monitor_rewatch();
	if (em->parked && gmp_em.nr_spares > 1)
		deadline = gmp_after(SPARE_TIMEOUT);
	gmp_unlock(&gmp_em.lock);

	while (gmp_load_acquire(&em->parked)) {
		gmp_monitor_check();
		if (gmp_futex_wait(&em->parked, 1, deadline))
			continue;
		gmp_lock(&gmp_em.lock);
		if (em->parked && gmp_em.nr_spares > 1)
			spare_remove(em);
		gmp_unlock(&gmp_em.lock);
		deadline = GMP_FOREVER;
	}
	return gmp_load(&em->p) ? 0 : -ECANCELED;
}

static void give_up_p(struct gmp_m *m)
{
	gmp_lock(&gmp_em.lock);
	gmp_em_dispatch_unlock(m_release(record_of(m)));
}

/* Nothing here can park a thread with its G, so it goes on without a P. */
static void embedded_yield(struct gmp_m *m, bool preempted)
{
	give_up_p(m);
	gmp_sys(SYS_sched_yield);
}

static int embedded_attach(struct gmp_m *m)
{
	struct gmp_em_m *em;

	gmp_lock(&gmp_em.lock);
	em = gmp_em.unused;
	if (em)
		gmp_em.unused = em->next;
	else
		em = &gmp_em.m[gmp_em.nr_records++];
	*em = (struct gmp_em_m){ .is_new = true, .tid = gettid() };
	pthread_getcpuclockid(pthread_self(), &em->cpu_clock);
	gmp_em.nr_ms++;
	gmp_em.nr_new++;
	gmp_unlock(&gmp_em.lock);
	return (int)(em - gmp_em.m);
}

static void embedded_detach(struct gmp_m *m)
{
	struct gmp_em_m *em = record_of(m);
	struct gmp_em_p *p;

	gmp_lock(&gmp_em.lock);
	p = m_release(em);
	em->next = gmp_em.unused;
	gmp_em.unused = em;
	gmp_em.nr_ms--;
	if (gmp_em_wants_m())
		gmp_monitor_wake_by(0);
	gmp_em_dispatch_unlock(p);
}

static void embedded_resize(unsigned int nr_live)
{
	gmp_lock(&gmp_em.lock);
	gmp_store(&gmp_em.shared->nr_live, nr_live);
	for (unsigned int i = 0; i < gmp_rt.opts.procs; i++) {
		struct gmp_p_shared *ps = &gmp_em.shared->p[i];
		bool retired = i >= nr_live;

		gmp_p_set_retired(ps, retired);
		if (ps->status == (retired ? GMP_P_IDLE : GMP_P_DEAD))
			p_move(&gmp_em.p[i], ps->status, retired ? GMP_P_DEAD : GMP_P_IDLE);
	}
	gmp_em_dispatch_unlock(NULL);
}

static void embedded_dismiss(void)
{
	gmp_lock(&gmp_em.lock);
	gmp_em.dismissed = true;
	while (gmp_em.spares) {
		struct gmp_em_m *em = gmp_em.spares;

		spare_remove(em);
		gmp_futex_wake(&em->parked);
	}
	gmp_unlock(&gmp_em.lock);
}

static void *embedded_map_stacks(unsigned int order, size_t size)
{
	void *slots = gmp_map(size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	/* One huge page would pay for six stacks in full. */
	if (slots)
		gmp_sys(SYS_madvise, slots, size, MADV_NOHUGEPAGE);
	return slots;
}

/* An older kernel has only mprotect(), which costs two mappings for each stack. */
static int embedded_guard(void *slot, size_t size)
{
	if (!gmp_sys(SYS_madvise, slot, size, MADV_GUARD_INSTALL))
		return 0;
	return (int)gmp_sys(SYS_mprotect, slot, size, PROT_NONE);
}

static void embedded_close(bool forked)
{
	gmp_monitor_close();
	munmap(gmp_em.shared, gmp_em.size);
}

static int embedded_open(const struct gmp_opts *opts, unsigned int nr_live,
			 struct gmp_shared **shared)
{
	const struct gmp_policy policy = GMP_DEFAULT_POLICY;
	size_t shared_size = gmp_go_shared_size(opts->procs, opts->max_threads);
	int err = (int)gmp_sys(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);

	if (err)
		return err;
	gmp_em = (struct gmp_embedded){ .next_look = GMP_FOREVER, .alarm = GMP_FOREVER };
	gmp_em.size = shared_size + opts->procs * sizeof(*gmp_em.p) +
		      opts->max_threads * sizeof(*gmp_em.m);
	gmp_em.shared = gmp_map(gmp_em.size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!gmp_em.shared)
		return -ENOMEM;
	gmp_em.p = (struct gmp_em_p *)((char *)gmp_em.shared + shared_size);
	gmp_em.m = (struct gmp_em_m *)(gmp_em.p + opts->procs);
	for (unsigned int i = 0; i < opts->procs; i++)
		gmp_em.p[i] = (struct gmp_em_p){ .deadline = GMP_FOREVER, .epoll_fd = -1 };
	gmp_em.slice_ns = opts->slice_ns ?: policy.slice_us * NSEC_PER_USEC;
	gmp_em.shared->spin_ns = policy.spin_us * NSEC_PER_USEC;
	gmp_em.shared->steal_gap_ns = policy.steal_gap_us * NSEC_PER_USEC;
	embedded_resize(nr_live);
	*shared = gmp_em.shared;

	err = gmp_monitor_open();
	if (err)
		embedded_close(false);
	return err;
}

const struct gmp_backend gmp_embedded_backend = {
	.name = "embedded",
	.open = embedded_open,
	.close = embedded_close,
	.attach = embedded_attach,
	.detach = embedded_detach,
	.park = embedded_park,
	.yield = embedded_yield,
	.will_block = give_up_p,
	.self_poll = gmp_monitor_self_poll,
	.wake = embedded_wake,
	.poke = gmp_monitor_poke,
	.arm = gmp_monitor_arm,
	.watch = gmp_monitor_watch,
	.keep = gmp_monitor_keep,
	.resize = embedded_resize,
	.dismiss = embedded_dismiss,
	.map_stacks = embedded_map_stacks,
	.guard = embedded_guard,
};
