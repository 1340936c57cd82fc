// SPDX-License-Identifier: MIT
/*
 * Our two signal handlers. Both run on the M's alternate stack, and both pass on
 * to the program's own handler whatever is not ours.
 *
 * SIGURG is preemption. The handler parks the thread together with its G, so the
 * G resumes where its errno, thread-locals and held mutexes still are.
 */
#include <inttypes.h>

#include "go/pool.h"

static struct sigaction old_urg, old_segv;

/* Returns false if the program has no handler. */
static bool pass_on(const struct sigaction *old, int sig, siginfo_t *info, void *context)
{
	if (old->sa_handler == SIG_DFL || old->sa_handler == SIG_IGN)
		return false;
	if (old->sa_flags & SA_SIGINFO)
		old->sa_sigaction(sig, info, context);
	else
		old->sa_handler(sig);
	return true;
}

void gmp_on_preempt(int sig, siginfo_t *info, void *context)
{
	struct gmp_m *m = gmp_this_m;
	bool ours = m && gmp_xchg(&m->shared->preempt, 0);

	if (!ours || info->si_code != SI_KERNEL)
		pass_on(&old_urg, sig, info, context);
	if (ours && gmp_load(&m->shared->in_g)) {
		gmp_enter();
		gmp_store_release(&m->preempted, context);
		gmp_m_take_turn(m, true);
		gmp_store(&m->preempted, NULL);
		gmp_leave(m);
	}
}

static bool in_guard(const struct gmp_g *g, const char *address)
{
	return g && g->started && address >= g->stack->slot &&
	       address < g->stack->slot + gmp_stack_guard(gmp_rt.page_size);
}

/* The goroutine whose guard holds @address. One that is switching out is no longer current. */
static const struct gmp_g *overflowed(const struct gmp_m *m, const char *address)
{
	if (!m)
		return NULL;
	if (in_guard(m->curg, address))
		return m->curg;
	if (!gmp_load(&m->shared->in_g) &&
	    (m->left == GMP_LEFT_WAITING || m->left == GMP_LEFT_YIELDING) &&
	    in_guard(m->left_g, address))
		return m->left_g;
	return NULL;
}

static void on_fault(int sig, siginfo_t *info, void *context)
{
	const struct gmp_g *g = info->si_code > 0 ? overflowed(gmp_this_m, info->si_addr) : NULL;
	char name[4 * GMP_NAME_MAX + 4];

	if (g) {
		gmp_quote(name, gmp_task_name(g));
		gmp_warn("stack overflow in goroutine %" PRIu64 "%s, which has %llu KiB; "
			 "raise GMP_STACKSIZE, or stack_size in gmp_opts or gmp_attr",
			 g->id, name, gmp_stack_size(g->order, gmp_rt.page_size) / 1024);
	} else if (!(old_segv.sa_flags & SA_RESETHAND) && pass_on(&old_segv, sig, info, context)) {
		return;
	}
	/* Step aside. A fault happens again, with its own address in the core file. */
	sigaction(sig, g ? &(struct sigaction){ .sa_handler = SIG_DFL } : &old_segv, NULL);
	if (info->si_code <= 0)
		(void)raise(sig);
}

void gmp_signals_start(void)
{
	struct sigaction action = { .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART };

	/* The program's handlers must not run on a thread that is parked in ours. */
	sigfillset(&action.sa_mask);
	action.sa_sigaction = gmp_on_preempt;
	sigaction(SIGURG, &action, &old_urg);

	sigaction(SIGSEGV, NULL, &old_segv);
	action.sa_mask = old_segv.sa_mask;
	action.sa_flags |= old_segv.sa_flags & SA_NODEFER;
	action.sa_sigaction = on_fault;
	sigaction(SIGSEGV, &action, NULL);
}

/* A handler that the program has installed since is left in place. */
static void restore(int sig, void (*ours)(int, siginfo_t *, void *), const struct sigaction *old)
{
	struct sigaction now;

	if (!sigaction(sig, NULL, &now) && now.sa_sigaction == ours)
		sigaction(sig, old, NULL);
}

void gmp_signals_stop(void)
{
	restore(SIGURG, gmp_on_preempt, &old_urg);
	restore(SIGSEGV, on_fault, &old_segv);
}
