// SPDX-License-Identifier: MIT
/*
 * Stopping the world, and finding what its goroutines hold. The module does the
 * stopping. The stopper keeps its thread, since that is whom the module lets run.
 */
#include <gmpuser/sync.h>

#include "arch/context.h"
#include "go/pool.h"

#define SIGNAL_FRAME (16 << 10) /* with the largest vector registers */

/* A goroutine that waits for this holds no thread, so it does not delay the stop. */
static struct gmp_mutex one_at_a_time;
static thread_local bool is_stopper;

struct walk {
	void (*visit)(uint64_t id, const void *start, size_t size, void *arg);
	void *arg;
	long count;
};

static void let_go(void)
{
	gmp_unlock_thread();
	gmp_mutex_unlock(&one_at_a_time);
	gmp_unvisit();
}

/* Apart, so that the thread-local's address is not from before a wait. */
static noinline int stop_locked(int64_t deadline)
{
	struct gmp_m *m;
	int err;

	gmp_lock_thread();
	m = gmp_enter();
	err = gmp_rt.backend->stop(deadline);
	gmp_leave(m);
	is_stopper = !err;
	if (err)
		let_go();
	return err;
}

int gmp_world_stop(int64_t deadline)
{
	int err = is_stopper ? -EDEADLK : gmp_visit();

	if (err)
		return err;
	err = gmp_rt.backend->stop ? gmp_mutex_lock_until(&one_at_a_time, deadline) : -EOPNOTSUPP;
	if (!err)
		return stop_locked(deadline);
	gmp_unvisit();
	return err;
}

bool gmp_world_is_mine(void)
{
	return is_stopper;
}

static int check_stopper(void)
{
	return gmp_forked(gmp_this_m) ? -ECHILD : is_stopper ? 0 : -EPERM;
}

int gmp_world_start(void)
{
	int err = check_stopper();

	if (err)
		return err;
	is_stopper = false;
	gmp_rt.backend->start();
	let_go();
	return 0;
}

static void report(struct walk *w, const struct gmp_g *g, const void *start, const void *end)
{
	w->visit(g->id, start, (size_t)((const char *)end - (const char *)start), w->arg);
}

/* From a stack pointer up; or all of it, if the thread is on some stack that is not ours. */
static void report_stack(struct walk *w, const struct gmp_g *g, uintptr_t sp)
{
	char *bottom = g->stack->slot + gmp_stack_guard(gmp_rt.page_size);
	size_t unused = (sp - GMP_RED_ZONE - (uintptr_t)bottom) & -sizeof(void *);

	report(w, g, unused < (size_t)((char *)g->stack - bottom) ? bottom + unused : bottom,
	       g->stack);
}

/*
 * Its thread is in the kernel, or on its way from a system call into our handler.
 * Each step of that way only copies the registers to the signal stack.
 */
static void walk_thread(struct walk *w, const struct gmp_m *m)
{
	struct gmp_go_regs regs = { .tid = m->tid };
	const struct gmp_g *g = m->curg;
	const ucontext_t *context;
	size_t depth;

	gmp_rt.backend->regs(&regs);
	report(w, g, regs.regs, regs.regs + ARRAY_SIZE(regs.regs));
	depth = (uintptr_t)m->signal_stack - regs.sp;
	if (depth > GMP_SIGNAL_STACK_SIZE) {
		/* The kernel may be halfway through replacing the registers with the handler's. */
		report(w, g, m->signal_stack - SIGNAL_FRAME, m->signal_stack);
		report_stack(w, g, regs.sp);
		return;
	}
	report(w, g, m->signal_stack - (depth & -sizeof(void *)), m->signal_stack);
	context = gmp_load_acquire(&m->preempted);
	report_stack(w, g, context ? (uintptr_t)gmp_ucontext_sp(context) : 0);
}

static void walk_g(const struct gmp_g *g, void *arg)
{
	uint32_t status = gmp_load_acquire(&g->status);
	struct walk *w = arg;

	if (status != GMP_G_RUNNABLE && status != GMP_G_WAITING)
		return;
	w->count++;
	if (g->started)
		report(w, g, g->sp, g->stack);
	else
		report(w, g, &g->arg, &g->arg + 1);
}

/* Its caller has pushed the registers that calls preserve. */
static noinline void walk_self(struct walk *w)
{
	report_stack(w, gmp_current(), (uintptr_t)__builtin_frame_address(0));
}

/* Only an M without a G comes or goes, so the next one that has a G stays on the list. */
static struct gmp_m *next_with_g(struct gmp_m *const *link)
{
	struct gmp_m *self = gmp_enter(), *m;

	gmp_lock(&gmp_rt.gate);
	for (m = *link; m && !m->curg;)
		m = m->next;
	gmp_unlock(&gmp_rt.gate);
	gmp_leave(self);
	return m;
}

long gmp_world_walk(void (*visit)(uint64_t id, const void *start, size_t size, void *arg),
		    void *arg)
{
	struct walk w = { .visit = visit, .arg = arg };
	int err = visit ? check_stopper() : -EINVAL;

	if (err)
		return err;
	__builtin_unwind_init();
	for (struct gmp_m *m = next_with_g(&gmp_rt.ms); m; m = next_with_g(&m->next)) {
		if (m == gmp_this_m)
			walk_self(&w);
		else
			walk_thread(&w, m);
		w.count++;
	}
	gmp_pools_each_g(walk_g, &w);
	return w.count;
}
