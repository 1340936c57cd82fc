// SPDX-License-Identifier: MIT
/*
 * The threads: Ms, and the keeper that makes them.
 *
 * pthread_create() takes locks that a parked goroutine may hold, so it is called
 * only by the keeper, which has no P for anybody to wait on. The keeper makes an M
 * whenever the last spare is taken; the backend dismisses the ones left idle.
 */
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>

#include "go/observe.h"
#include "go/pool.h"

/* An M's own stack only searches for Gs, and runs thread-local destructors at the end. */
#define M_STACK_SIZE (256UL << 10)

/* After a failure to make a thread. Meanwhile work waits for the threads there are. */
#define RETRY_NS (20 * NSEC_PER_MSEC)

thread_local struct gmp_m *gmp_this_m;

/* Defined if the program has a C++ runtime. */
struct gmp_exceptions *__cxa_get_globals(void) __attribute__((__weak__));

static struct {
	pthread_t keeper;
	pthread_attr_t m_attr;
	sem_t born; /* posted by a new M, with birth_error */
	int birth_error;
	uint32_t nr_ms;	       /* futex */
	pthread_t last_exited; /* each M that leaves joins the one before it; or 0 */
	pthread_key_t exit_guard;
	bool quit;
	bool warned;
} threads;

static int m_attach(struct gmp_m *m, char *slot, stack_t *old_signal_stack)
{
	size_t guard = gmp_stack_guard(gmp_rt.page_size);
	stack_t signal_stack = { .ss_sp = slot + guard, .ss_size = GMP_SIGNAL_STACK_SIZE };
	int id;

	if (gmp_rt.backend->guard && gmp_rt.backend->guard(slot, guard))
		return -ENOMEM;
	if (sigaltstack(&signal_stack, old_signal_stack))
		return -errno;
	id = gmp_rt.backend->attach(m);
	if (id < 0)
		return id;
	m->shared = gmp_go_ms(gmp_rt.work.shared, gmp_rt.work.nr_procs) + id;
	m->signal_stack = slot + guard + GMP_SIGNAL_STACK_SIZE;
	gmp_this_m = m;
	return 0;
}

static void on_pthread_exit(void *m)
{
	gmp_fatal("a goroutine called pthread_exit() or its thread was cancelled; it must return");
}

static void join_last_exited(pthread_t successor)
{
	pthread_t last = gmp_xchg(&threads.last_exited, successor);

	if (last)
		pthread_join(last, NULL);
}

static void m_serve(struct gmp_m *m)
{
	m->tid = gettid();
	m->exceptions = __cxa_get_globals ? __cxa_get_globals() : NULL;
	if (gmp_observed() & GMP_OBSERVE_SANITIZE)
		gmp_sanitize_thread(m);
	pthread_setspecific(threads.exit_guard, m);
	gmp_lock(&gmp_rt.gate);
	gmp_chain_add(&gmp_rt.ms, m);
	gmp_unlock(&gmp_rt.gate);

	gmp_m_schedule(m);

	gmp_lock(&gmp_rt.gate);
	gmp_chain_remove(m);
	gmp_unlock(&gmp_rt.gate);
	pthread_setspecific(threads.exit_guard, NULL);
	gmp_this_m = NULL;
	barrier();
	gmp_rt.backend->detach(m);
}

static void *m_main(void *unused)
{
	struct gmp_m m = { .errno_at = __errno_location(), .last_p = gmp_procs, .pinned = -1 };
	unsigned int order = (unsigned int)gmp_stack_order(GMP_SIGNAL_STACK_SIZE);
	char *slot = gmp_rt.backend->map_stacks(order, gmp_slot_size(order));
	stack_t signal_stack = { .ss_flags = SS_DISABLE };
	int err = slot ? m_attach(&m, slot, &signal_stack) : -ENOMEM;

	threads.birth_error = err;
	sem_post(&threads.born);
	if (!err)
		m_serve(&m);
	if (slot) {
		sigaltstack(&signal_stack, NULL);
		munmap(slot, gmp_slot_size(order));
	}
	join_last_exited(pthread_self());
	if (gmp_add32(&threads.nr_ms, -1) == 1)
		gmp_futex_wake(&threads.nr_ms);
	return NULL;
}

/* Returns once the new M has attached, so that the backend does not ask for it twice. */
static int m_create(void)
{
	pthread_t thread;
	int err;

	gmp_add32(&threads.nr_ms, 1);
	err = -pthread_create(&thread, &threads.m_attr, m_main, NULL);
	if (err) {
		gmp_add32(&threads.nr_ms, -1);
		return err;
	}
	while (sem_wait(&threads.born))
		; /* a signal */
	return threads.birth_error;
}

pthread_t gmp_threads_keeper(void)
{
	return threads.keeper;
}

unsigned int gmp_threads_count(void)
{
	return gmp_load(&threads.nr_ms);
}

static void warn_at_cap(int err)
{
	unsigned int nr_ms = gmp_load(&threads.nr_ms);

	if (threads.warned || (!err && nr_ms < gmp_rt.opts.max_threads))
		return;
	threads.warned = true;
	if (err)
		gmp_warn("cannot make more than %u threads (%s); goroutines will wait for one",
			 nr_ms, strerror(-err));
	else
		gmp_warn(
			"reached the cap of %u threads (GMP_MAXTHREADS); goroutines will wait for one",
			nr_ms);
}

static void dismiss_all(void)
{
	uint32_t left;

	gmp_rt.backend->dismiss();
	while ((left = gmp_load_acquire(&threads.nr_ms)))
		gmp_futex_wait(&threads.nr_ms, left, GMP_FOREVER);
	join_last_exited(0); /* so that their thread-local destructors have run */
}

static void *keeper_main(void *unused)
{
	bool failed = false;

	while (!gmp_load(&threads.quit)) {
		int64_t deadline = gmp_earlier(gmp_pools_trim(), gmp_schedtrace());
		bool wanted;

		deadline = gmp_earlier(deadline, gmp_procs_follow());
		if (failed)
			deadline = gmp_earlier(deadline, gmp_after(RETRY_NS));
		wanted = gmp_rt.backend->keep(deadline, failed);
		failed = wanted && gmp_chaos_fail();
		if (wanted && !failed) {
			int err = m_create();

			warn_at_cap(err);
			failed = err;
		}
	}
	dismiss_all();
	return NULL;
}

/* The C library takes a thread's thread-local variables out of its stack. */
static int add_tls_size(struct dl_phdr_info *object, size_t size, void *total)
{
	for (int i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_TLS)
			*(size_t *)total += object->dlpi_phdr[i].p_memsz;
	return 0;
}

static void attr_init(pthread_attr_t *attr)
{
	size_t stack_size = M_STACK_SIZE;

	dl_iterate_phdr(add_tls_size, &stack_size);
	pthread_attr_init(attr);
	pthread_attr_setstacksize(attr, stack_size);
}

static int keeper_create(void)
{
	pthread_attr_t attr;
	int err;

	attr_init(&attr);
	err = gmp_thread_create(&threads.keeper, &attr, keeper_main, NULL);
	pthread_attr_destroy(&attr);
	return err;
}

static void threads_destroy(void)
{
	pthread_attr_destroy(&threads.m_attr);
	sem_destroy(&threads.born);
	pthread_key_delete(threads.exit_guard);
}

/* Ms take the caller's signal mask and affinity, as threads of its own would. */
int gmp_threads_start(void)
{
	sigset_t blocked;
	int err;

	err = -pthread_key_create(&threads.exit_guard, on_pthread_exit);
	if (err)
		return err;
	threads.quit = false;
	sem_init(&threads.born, 0, 0);
	pthread_sigmask(SIG_SETMASK, NULL, &blocked);
	sigdelset(&blocked, SIGURG);
	sigdelset(&blocked, SIGSEGV);

	/* The first M is made here, where failing to make any can still be an error. */
	attr_init(&threads.m_attr);
	err = -pthread_attr_setsigmask_np(&threads.m_attr, &blocked);
	err = err ?: m_create();
	err = err ?: keeper_create();
	if (err) {
		dismiss_all();
		threads_destroy();
	}
	return err;
}

void gmp_threads_stop(void)
{
	gmp_store(&threads.quit, true);
	gmp_rt.backend->poke();
	pthread_join(threads.keeper, NULL);
	threads_destroy();
}
