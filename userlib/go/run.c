// SPDX-License-Identifier: MIT
/*
 * Starting and stopping the runtime, of which a process has one at a time.
 *
 * There is no count of live goroutines for every start and end to fight over.
 * Each P counts its own, and an M adds them up when it is about to park.
 */
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include "go/observe.h"
#include "go/pool.h"

struct gmp_runtime gmp_rt = { .next_id = 1 };
struct gmp_p gmp_procs[GMP_MAX_PROCS];

/* From the start of gmp_start() to the end of gmp_stop(); and for the length of a gmp_stop(). */
static uint32_t in_use, in_stop;

int gmp_visit(void)
{
	int err = 0;

	if (gmp_forked(NULL))
		return -ECHILD;
	/* A goroutine keeps the runtime going by itself, and may not take a lock out here. */
	if (gmp_this_m) {
		gmp_add32(&gmp_rt.visitors, 1);
		return 0;
	}
	gmp_lock(&gmp_rt.gate);
	if (gmp_rt.phase == GMP_RUNNING)
		gmp_add32(&gmp_rt.visitors, 1);
	else
		err = -ESRCH;
	gmp_unlock(&gmp_rt.gate);
	return err;
}

void gmp_unvisit(void)
{
	gmp_add32(&gmp_rt.visitors, -1);
}

/* Ends are read before starts, so this is 0 only if, at some moment, no G was alive. */
uint64_t gmp_live_count(void)
{
	uint64_t live = -gmp_load_acquire(&gmp_rt.completed);
	unsigned int n = gmp_rt.work.nr_procs;

	for (unsigned int i = 0; i < n; i++)
		live -= gmp_load_acquire(&gmp_procs[i].shared->completed);
	for (unsigned int i = 0; i < n; i++)
		live += gmp_load(&gmp_procs[i].started);
	return live + gmp_load(&gmp_rt.started);
}

static bool all_finished(void)
{
	return !gmp_live_count();
}

/* Only ever forward, or a G could be born after the time that its age is taken at. */
uint32_t gmp_seconds_update(void)
{
	uint32_t seen = gmp_load(&gmp_rt.seconds), now = (uint32_t)(gmp_now() / NSEC_PER_SEC);

	if (seen < now)
		gmp_cas(&gmp_rt.seconds, seen, now);
	return now;
}

/* For an M that has run out of Gs. */
void gmp_check_finished(void)
{
	/* Pairs with the exchange in wait_for_all(), and with itself on other Ms. */
	gmp_fence();
	if (gmp_load(&gmp_rt.stopping) && all_finished() && gmp_xchg(&gmp_rt.stopping, 0))
		gmp_futex_wake(&gmp_rt.stopping);
}

/* Shuts out plain threads, unless one has slipped in a goroutine or may be about to. */
static bool try_close_gate(void)
{
	bool closed;

	gmp_lock(&gmp_rt.gate);
	closed = !gmp_load_acquire(&gmp_rt.visitors) && all_finished() &&
		 !gmp_load_acquire(&gmp_rt.visitors);
	if (closed)
		gmp_store(&gmp_rt.phase, GMP_STOPPED);
	gmp_unlock(&gmp_rt.gate);
	return closed;
}

static int wait_for_all(int64_t deadline)
{
	unsigned int round = 0;

	for (;;) {
		gmp_xchg(&gmp_rt.stopping, 1);
		gmp_fence_after_rmw();
		if (try_close_gate())
			return 0;
		if (all_finished() && gmp_time_left(deadline))
			gmp_backoff(&round);
		else if (!gmp_futex_wait(&gmp_rt.stopping, 1, deadline))
			return try_close_gate() ? 0 : -ETIMEDOUT;
	}
}

/* The first of @cpus from @cpu on. There is one. */
static int next_cpu(const cpu_set_t *cpus, int cpu)
{
	while (!CPU_ISSET(cpu, cpus))
		cpu++;
	return cpu;
}

/*
 * The table has room for far more Ps than are used. The first touch of any variable
 * near it could be given a huge page of zeroes, so this cannot wait for gmp_start().
 */
[[gnu::constructor]] static void procs_keep_sparse(void)
{
	size_t mask = (size_t)getpagesize() - 1, skip = -(uintptr_t)gmp_procs & mask;

	gmp_sys(SYS_madvise, (char *)gmp_procs + skip, (sizeof(gmp_procs) - skip) & ~mask,
		MADV_NOHUGEPAGE);
}

static void procs_init(struct gmp_shared *shared)
{
	unsigned int nr_cpus;
	cpu_set_t cpus;
	int cpu = -1;

	nr_cpus = sched_getaffinity(0, sizeof(cpus), &cpus) ? 0 : (unsigned int)CPU_COUNT(&cpus);
	for (unsigned int i = 0; i < gmp_rt.opts.procs; i++) {
		struct gmp_p *p = &gmp_procs[i];

		/* With more Ps than CPUs, go round again. */
		if (nr_cpus)
			cpu = next_cpu(&cpus, i % nr_cpus ? cpu + 1 : 0);
		p->shared = &shared->p[i];
		p->id = i;
		p->cpu = cpu;
		p->nr_gfree = 0;
		p->stacks.len = 0;
		p->started = 0;
		gmp_timers_reset(&p->timers);
	}
}

/* The child has our memory but none of our threads, and perhaps locks that they held. */
static void after_fork(void)
{
	if (!gmp_load(&in_use) || gmp_rt.phase == GMP_FORKED)
		return;
	gmp_this_m = NULL;
	if (gmp_rt.phase == GMP_RUNNING) {
		gmp_poller_stop();
		gmp_rt.backend->close(true);
	}
	gmp_rt.phase = GMP_FORKED;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, after_fork);
}

static void runtime_close(void)
{
	for (unsigned int i = 0; i < gmp_rt.opts.procs; i++) {
		gmp_timers_reset(&gmp_procs[i].timers);
		gmp_objects_flush(&gmp_procs[i]);
	}
	gmp_poller_stop();
	gmp_signals_stop();
	gmp_pools_free();
	gmp_rt.backend->close(false);
}

static int runtime_open(const struct gmp_opts *opts)
{
	struct gmp_shared *shared;
	int err;

	err = gmp_config_load(&gmp_rt.opts, opts);
	err = err ?: gmp_stats_start();
	err = err ?: gmp_backend_open(gmp_procs_plan(&gmp_rt.opts), &shared);
	if (err)
		return err;
	gmp_rt.page_size = (size_t)getpagesize();
	gmp_rt.stack_order = (unsigned int)gmp_stack_order(gmp_rt.opts.stack_size);
	gmp_rt.work.shared = shared;
	gmp_rt.work.nr_procs = gmp_rt.opts.procs;
	gmp_rt.started = 0;
	gmp_rt.completed = 0;
	shared->observe = gmp_sanitize_start() ? GMP_OBSERVE_SANITIZE : 0;
	procs_init(shared);
	gmp_signals_start();

	err = gmp_threads_start();
	if (err)
		runtime_close();
	return err;
}

int gmp_start(const struct gmp_opts *opts)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int err, saved = errno;

	if (gmp_forked(NULL))
		return -ECHILD;
	pthread_once(&once, watch_forks);
	if (gmp_xchg(&in_use, 1))
		return -EBUSY;
	err = runtime_open(opts);
	if (err) {
		gmp_store_release(&in_use, 0);
	} else {
		gmp_lock(&gmp_rt.gate);
		gmp_store(&gmp_rt.phase, GMP_RUNNING);
		gmp_unlock(&gmp_rt.gate);
	}
	errno = saved;
	return err;
}

int gmp_stop(int64_t deadline, FILE *stragglers)
{
	int err, saved = errno;

	if (gmp_this_m)
		return -EDEADLK;
	if (gmp_forked(NULL))
		return -ECHILD;
	if (gmp_xchg(&in_stop, 1))
		return -EBUSY;
	err = gmp_load_acquire(&gmp_rt.phase) == GMP_RUNNING ? wait_for_all(deadline) : -ESRCH;
	gmp_store(&gmp_rt.stopping, 0);
	if (err == -ETIMEDOUT && stragglers)
		gmp_dump(stragglers);
	if (!err) {
		gmp_hb_acquire(&gmp_rt);
		gmp_threads_stop();
		runtime_close();
	}
	gmp_store_release(&in_stop, 0);
	if (!err)
		gmp_store_release(&in_use, 0);
	errno = saved;
	return err;
}

int gmp_run(void (*fn)(void *), void *arg, const struct gmp_opts *opts)
{
	int err = fn ? gmp_start(opts) : -EINVAL;
	int stop_err;

	if (err)
		return err;
	err = gmp_g_start(&(struct gmp_birth){
		.fn = fn, .arg = arg, .order = -1, .creator = __builtin_return_address(0) });
	stop_err = gmp_stop(GMP_FOREVER, NULL);
	return err ?: stop_err;
}
